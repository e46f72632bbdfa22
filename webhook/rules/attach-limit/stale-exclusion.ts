import { hasRequirements, withoutRequirements } from '../../kube/index.js';
import { backingsOf, disksByDriver, isMissing, nodesReaching, usedSlots } from '../../view/index.js';
import type { PodRecord, View } from '../../view/index.js';
import { AFFINITY_FIELD, clip, eviction, type Eviction } from '../kit.js';
import { RECORD, type Settings } from './declarations.js';
import { effectiveLimit, nodeLimits } from './limits.js';
import { asRequirement } from './steer.js';

/**
 * Finds a waiting pod that was steered away from nodes of which one has since turned out to have room for it. This
 * cannot loop: no label value is excluded while a node that has it is known to be large enough.
 */
export function findStaleExclusion(pod: PodRecord, view: View, config: Settings): Eviction | undefined {
  const { name, patched } = pod;
  const added = { matchExpressions: RECORD.parse(patched?.record)?.excluded?.map(asRequirement) ?? [] };
  if (!patched || added.matchExpressions.length === 0 || !hasRequirements(patched.terms, added)) return undefined;

  const { nodes } = view;
  const backings = backingsOf(view, pod);
  const demands = [...disksByDriver(backings)];
  // A claim that is missing may add to what the pod needs.
  if (demands.length === 0 || backings.some(isMissing)) return undefined;
  const allowed = nodes.meeting([withoutRequirements(patched.terms, added)]);
  let excluded = nodesReaching(backings, nodes, allowed).without(nodes.matching([added]));
  for (const [driver, { size }] of demands) {
    for (const { value, nodes: alike } of nodeLimits(nodes, config, driver).groups)
      if ((effectiveLimit(value).max ?? 0) < size) excluded = excluded.without(alike);
  }
  const node = [...nodes.each(excluded)].find((each) =>
    demands.every(([driver, { size }]) => {
      const { max = 0 } = effectiveLimit(nodeLimits(nodes, config, driver).of(each));
      return usedSlots(view.usage(each.name), driver) + size <= max;
    }),
  );
  if (!node) return undefined;

  const cause = `was kept off nodes like ${clip(node.name)}, which has turned out to have room for its volumes`;
  const remedy = 'To let it use that node, delete the pod, and create it again from its manifest if nothing else does.';
  return {
    obstacle: config.learn.evictStuckPods ? undefined : '`evictStuckPods` is off',
    evicted: eviction('attach-limit/evicted', `evicted the unscheduled pod ${name}: it ${cause}.`),
    notEvicted: { id: 'attach-limit/stale-exclusion', text: `pod ${name} ${cause}.`, remedy, field: AFFINITY_FIELD },
  };
}
