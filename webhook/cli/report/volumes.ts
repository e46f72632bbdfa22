import { objectKey } from '../../cluster/kinds.js';
import { isLocal } from '../../cluster/local-volumes.js';
import type { ClusterStore } from '../../cluster/store.js';
import { isNodeGone, namedNodes } from '../../rules/local-volume/homes.js';

/** A VolumeAttachment that no pod on its node uses. */
export interface Leftover {
  name: string;
  node: string;
  driver: string;
  volume?: string;
  isNodeGone: boolean;
}

/** A local PersistentVolume whose node is not in the cluster. */
export interface StrandedVolume {
  name: string;
  /** The nodes that its affinity names. */
  nodes: string[];
  /** As `namespace/name`. */
  claim?: string;
}

const byName = (a: { name: string }, b: { name: string }): number => (a.name < b.name ? -1 : 1);

export function findLeftovers(store: ClusterStore): Leftover[] {
  const nodeNames = new Set(Array.from(store.tables.VolumeAttachment.records.values(), ({ nodeName }) => nodeName));
  const leftovers = [...nodeNames].flatMap((node) => store.usage(node).leftovers);
  return leftovers.sort(byName).map(({ name, nodeName: node, driver, volumeName: volume }) => {
    return { name, node, driver, volume, isNodeGone: store.nodes.size > 0 && !store.nodes.get(node) };
  });
}

/** Their kubelets run with `enableControllerAttachDetach: false`. */
export function findSelfAttachingNodes({ nodes }: ClusterStore): string[] {
  return [...nodes.each()].flatMap(({ name, attachedByController }) => (attachedByController ? [] : name)).sort();
}

export function findStrandedVolumes({ nodes, tables }: ClusterStore): StrandedVolume[] {
  const stranded = new Map<string | undefined, StrandedVolume>();
  for (const volume of tables.PersistentVolume.records.values()) {
    const { name } = volume;
    if (isLocal(volume, nodes) && isNodeGone(volume, nodes)) stranded.set(name, { name, nodes: namedNodes(volume) });
  }
  for (const claim of tables.PersistentVolumeClaim.records.values()) {
    const volume = stranded.get(claim.volumeName);
    if (volume) volume.claim = objectKey(claim);
  }
  return [...stranded.values()].sort(byName);
}
