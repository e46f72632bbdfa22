import { isEmptyTerm, namesNodes, requirementsOf, type Requirement, type Term } from '../kube/index.js';
import type { Backing } from './backings.js';
import type { Volume } from './kinds/volumes.js';
import type { NodeIndex } from './node-index.js';
import type { NodeSet } from './node-set.js';

/** Whether a volume's affinity names single nodes. A zonal disk's does not. */
export function isLocal({ affinity = [], type, annotation }: Volume, nodes: NodeIndex): boolean {
  const terms = affinity.filter((term) => !isEmptyTerm(term));
  if (terms.length === 0) return false;
  if (annotation) return true;
  if (terms.every((term) => requirementsOf(term).some((each) => namesSingleNodes(each, nodes)))) return true;
  return (type === 'local' || type === 'hostPath') && nodes.matching(terms).size <= 1;
}

/** False for a label that is named like a node's but that many nodes share, such as `example.com/node: storage`. */
export function namesSingleNodes(requirement: Requirement, nodes: NodeIndex): boolean {
  const { key, values = [] } = requirement;
  return namesNodes(requirement) && values.every((value) => nodes.labelled(key, value).size <= 1);
}

/** Whether the scheduler would let a pod land elsewhere: it reads neither `matchFields` nor the old annotation. */
export function schedulerIgnores({ affinity = [], annotation }: Volume): boolean {
  return annotation !== undefined || affinity.some(({ matchFields }) => matchFields?.length);
}

/** The terms that a pod using this volume must meet, or undefined if any node will do. */
export function bindingTerms(volume: Volume, nodes: NodeIndex): readonly Term[] | undefined {
  // The translation of an in-tree disk's keys matters only if some node has the driver's labels without the old ones.
  const { affinity = [], migratedAffinity: migrated } = volume;
  if (migrated && !schedulerIgnores(volume) && !nodes.matching(migrated).without(nodes.matching(affinity)).isEmpty)
    return migrated;
  if (!schedulerIgnores(volume) || isLocal(volume, nodes)) return volume.affinity;
  const terms = affinity.filter((term) => !isEmptyTerm(term));
  const byLabel = terms.map(({ matchExpressions }) => ({ matchExpressions }));
  return byLabel.length === 0 || byLabel.some(isEmptyTerm) ? undefined : byLabel;
}

/** Those of the nodes from which all these volumes can be reached, whether they are local or not. */
export function nodesReaching(backings: readonly Backing[], nodes: NodeIndex, among?: NodeSet): NodeSet {
  return nodes.meeting(
    backings.map(({ volume }) => volume && bindingTerms(volume, nodes)),
    among,
  );
}
