import { bindingTerms } from '../../cluster/local-volumes.js';
import type { NodeSet } from '../../cluster/nodes/node-set.js';
import { labelRequirements } from '../../cluster/nodes/selectors.js';
import { isPassingTaint, repels } from '../../cluster/nodes/taints.js';
import type { Term } from '../../cluster/schema/common.js';
import type { Pod } from '../../cluster/schema/pod.js';
import { requiredTerms, usesStockScheduler } from '../affinity.js';
import { repellingNodes, type Repelling } from '../availability.js';
import type { Subject } from '../rule.js';
import { allPools, mayMatch, type Pool } from './pools.js';

/** Where a pod could ever run, attach limits aside. */
export interface Targets {
  nodes: NodeSet;
  pools: Pool[];
  /** The nodes that the pod's own name, selector, affinity and topology spread allow. */
  selected: NodeSet;
  /** Those of `selected` that its volumes can reach. */
  reachable: NodeSet;
  repelling: Repelling;
}

/** Each list of terms must be met. */
type Constraints = (readonly Term[])[];

export function findTargets(subject: Subject): Targets {
  const { pod, view, config } = subject;
  const { nodeName, tolerations } = pod.spec;
  const [own, ofVolumes] = [ownConstraints(pod), volumeConstraints(subject)];
  const narrow = (nodes: NodeSet, terms: readonly Term[]): NodeSet => nodes.and(view.nodes.matching(terms));
  const candidates = nodeName ? view.nodes.named(nodeName) : spreadConstraints(pod).reduce(narrow, view.nodes.all);
  const selected = own.reduce(narrow, candidates);
  const reachable = ofVolumes.reduce(narrow, selected);
  const repelling = repellingNodes(subject);

  const admits = (pool: Pool): boolean =>
    pool.taints.every((taint) => !repels(taint, tolerations) || isPassingTaint(taint.key)) &&
    [...own, ...ofVolumes].every((terms) => mayMatch(pool, terms));
  const pools = nodeName ? [] : allPools(view, config).filter(admits);
  return { nodes: reachable.without(repelling.tainted), pools, selected, reachable, repelling };
}

function ownConstraints(pod: Pod): Constraints {
  const selector = labelRequirements(pod.spec.nodeSelector ?? {});
  return [selector.length > 0 ? [{ matchExpressions: selector }] : undefined, requiredTerms(pod)].filter((t) => !!t);
}

/** The stock scheduler passes over a node that lacks the key of a required spread. A pool may not list all its keys. */
function spreadConstraints(pod: Pod): Constraints {
  if (!usesStockScheduler(pod)) return [];
  const keys = (pod.spec.topologySpreadConstraints ?? []).flatMap(({ topologyKey, whenUnsatisfiable }) =>
    topologyKey && whenUnsatisfiable === 'DoNotSchedule' ? topologyKey : [],
  );
  return keys.length > 0 ? [[{ matchExpressions: keys.map((key) => ({ key, operator: 'Exists' })) }]] : [];
}

function volumeConstraints({ volumes, view }: Subject): Constraints {
  const constraints = new Set<readonly Term[] | undefined>();
  for (const { claim, volume, storageClass } of volumes) {
    if (claim?.isTerminating) continue;
    if (volume) constraints.add(bindingTerms(volume, view.nodes));
    // allowedTopologies binds only what is provisioned. A volume that already exists may be anywhere.
    else if (storageClass && claim?.volumeName === undefined && !view.hasAvailableVolume(storageClass.name)) {
      constraints.add(storageClass.allowedTopologies);
    }
  }
  return [...constraints].filter((terms) => !!terms);
}
