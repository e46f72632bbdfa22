import { union } from '../../cluster/nodes/node-index.js';
import { canAllHold, isNodeScopedKey, labelRequirements } from '../../cluster/nodes/selectors.js';
import { readPatched, type Exclusion } from '../../cluster/patched.js';
import type { Requirement } from '../../cluster/schema/common.js';
import type { Pod } from '../../cluster/schema/pod.js';
import { own } from '../../shape.js';
import { requiredTerms } from '../affinity.js';
import type { Subject } from '../rule.js';
import { placesWhere, type Fit, type Places } from './fit.js';
import { isBelow, type Limit } from './limits.js';

/** Keeps the patch small where a NodePool lists hundreds of types. */
const MAX_EXCLUDED_VALUES = 32;

interface Label {
  key: string;
  value: string;
}

export interface ExclusionPlan {
  exclusions: Exclusion[];
  /** The targets that are too small and that the exclusions leave open. */
  remaining: Places;
}

export function recordedExclusions(pod: Pod): Exclusion[] {
  return readPatched(pod)?.['attach-limit']?.excluded ?? [];
}

export function asRequirement({ key, values }: Exclusion): Requirement {
  return { key, operator: 'NotIn', values };
}

/** The label values to keep the pod away from: only those whose every target is too small. */
export function planExclusions({ pod, view }: Subject, fit: Fit, tooSmall: Places): ExclusionPlan {
  const { demands, possible, roomy } = fit;
  // A large node that a taint or a label closes today may open, and the exclusion would still be there.
  const knownLarge = demands.reduce(
    (nodes, demand) => placesWhere(demand, { nodes, pools: [] }, ({ max }) => max !== undefined).nodes,
    roomy,
  );
  const toKeep = possible.nodes.or(knownLarge);
  const isAllTooSmall = ({ key, value }: Label): boolean =>
    !view.nodes.labelled(key, value).intersects(toKeep) &&
    !possible.pools.some(({ labels }) => own(labels, key) === value);
  const labelsFor = (places: Places): Label[] =>
    demands
      .flatMap((demand) => placesWhere(demand, places, (limit) => isBelow(limit, demand.needed)).limits)
      .flatMap((limit) => candidates(limit).find(isAllTooSmall) ?? [])
      .sort((a, b) => (a.key === b.key ? (a.value < b.value ? -1 : 1) : a.key < b.key ? -1 : 1));

  // Nodes that exist come first, should there be more values than fit.
  const ranked = [...labelsFor({ ...tooSmall, pools: [] }), ...labelsFor(tooSmall)];
  const distinct = [...new Map(ranked.map((label) => [`${label.key}=${label.value}`, label])).values()];
  const alreadyExcluded = recordedExclusions(pod).flatMap(({ values }) => values).length;
  const labels = distinct.slice(0, Math.max(MAX_EXCLUDED_VALUES - alreadyExcluded, 0));
  const exclusions = [...new Set(labels.map(({ key }) => key))].map((key) => ({
    key,
    values: labels.flatMap((label) => (label.key === key ? label.value : [])).sort(),
  }));
  if (!leavesAChoice(pod, exclusions)) return { exclusions: [], remaining: tooSmall };

  const nodes = tooSmall.nodes.without(union(labels.map(({ key, value }) => view.nodes.labelled(key, value))));
  const pools = tooSmall.pools.filter((pool) => !labels.some(({ key, value }) => own(pool.labels, key) === value));
  return { exclusions, remaining: { nodes, pools } };
}

/** Never a hostname: Karpenter will not provision for a pod that mentions one. */
function candidates({ instanceType, selector = {} }: Limit): Label[] {
  const selected = Object.entries(selector).flatMap(([key, value]) => (isNodeScopedKey(key) ? [] : { key, value }));
  const ofType = instanceType ? [instanceType] : [];
  // A limit's only label names exactly the nodes that it is about, future ones included.
  return Object.keys(selector).length === 1 ? [...selected, ...ofType] : [...ofType, ...selected];
}

/** A pod may itself insist on the excluded values, and count on a pool to bring a node of that kind with more room. */
function leavesAChoice(pod: Pod, exclusions: Exclusion[]): boolean {
  const selector = labelRequirements(pod.spec.nodeSelector ?? {});
  return (requiredTerms(pod) ?? [{}]).some(({ matchExpressions = [] }) =>
    exclusions.every((exclusion) =>
      canAllHold([...selector, ...matchExpressions, asRequirement(exclusion)].filter((r) => r.key === exclusion.key)),
    ),
  );
}
