import { isLocal } from '../../cluster/local-volumes.js';
import type { NodeIndex } from '../../cluster/nodes/node-index.js';
import type { NodeSet } from '../../cluster/nodes/node-set.js';
import { namesNodes, requirementsOf } from '../../cluster/nodes/selectors.js';
import type { Backing } from '../../cluster/pod-volumes.js';
import type { Volume } from '../../cluster/records/volume.js';
import { named } from '../wording.js';

/** A claim that is bound to a local volume, and the nodes that have that volume. */
export interface Home {
  claimName: string;
  volume: Volume;
  /** Empty when the node is gone. */
  nodes: NodeSet;
}

/** Terminating claims are left out: their replacement may be anywhere. */
export function findHomes(backings: readonly Backing[], nodes: NodeIndex): Home[] {
  const homes: Home[] = [];
  for (const { claim, volume } of backings) {
    if (!claim || claim.isTerminating || !volume || !isLocal(volume, nodes)) continue;
    homes.push({ claimName: claim.name, volume, nodes: nodes.matching(volume.affinity ?? []) });
  }
  return homes;
}

export function describeClaims(homes: readonly Home[]): string {
  const names = homes.map(({ claimName }) => claimName);
  return named('claim', names);
}

export function describeNodes(nodes: NodeSet, index: NodeIndex): string {
  return named(
    'node',
    Array.from(index.each(nodes), ({ name }) => name),
  );
}

/** Where the volume is, or where its affinity says that it was. */
export function describeHome({ volume, nodes }: Home, index: NodeIndex): string {
  if (!nodes.isEmpty) return describeNodes(nodes, index);
  const requirements = (volume.affinity ?? []).flatMap(requirementsOf);
  const names = requirements.filter(namesNodes).flatMap(({ values = [] }) => values);
  return names.length > 0 ? named('node', names) : 'a node';
}
