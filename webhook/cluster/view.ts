import type { NodeIndex } from './nodes/node-index.js';
import type { NodePool } from './records/node.js';
import type { PlacedPod } from './records/pod.js';
import type { Claim, CsiDriver, StorageClass } from './records/storage.js';
import type { Volume } from './records/volume.js';
import type { Namespace } from './schema/nodes.js';
import type { Usage } from './usage.js';
import type { WriteHistory } from './writers.js';

/** Everything that the rules may know of the cluster. */
export interface ClusterView {
  readonly nodes: NodeIndex;
  nodePools(): Iterable<NodePool>;
  namespace(name: string): Namespace | undefined;
  claim(namespace: string, name: string): Claim | undefined;
  claimNames(namespace: string): Iterable<string>;
  volume(name: string): Volume | undefined;
  /** Whether a claim of this class could take a volume that already exists. */
  hasAvailableVolume(className: string): boolean;
  storageClasses(): ReadonlyMap<string, StorageClass>;
  csiDriver(name: string): CsiDriver | undefined;
  usage(nodeName: string): Usage;
  pod(namespace: string, name: string): PlacedPod | undefined;
  podsOn(nodeName: string): Iterable<PlacedPod>;
  writeHistory(namespace: string, claimName: string): WriteHistory | undefined;
  /** How many of a workload's pods with volumes already have a node. */
  placedReplicas(workload: string): number;
}

/** Objects that replace the view's. An entry whose value is undefined says that the object does not exist. */
export interface Overlay {
  namespaces?: ReadonlyMap<string, Namespace | undefined>;
  /** By namespace, then name. */
  claims?: ReadonlyMap<string, ReadonlyMap<string, Claim | undefined>>;
  volumes?: ReadonlyMap<string, Volume | undefined>;
}

export function withOverlay(base: ClusterView, { namespaces, claims, volumes }: Overlay): ClusterView {
  return {
    nodes: base.nodes,
    namespace: (name) => (namespaces?.has(name) ? namespaces.get(name) : base.namespace(name)),
    claim(namespace, name) {
      const laid = claims?.get(namespace);
      return laid?.has(name) ? laid.get(name) : base.claim(namespace, name);
    },
    claimNames(namespace) {
      const laid = claims?.get(namespace);
      if (!laid) return base.claimNames(namespace);
      return [...new Set([...base.claimNames(namespace), ...laid.keys()])].filter((n) => this.claim(namespace, n));
    },
    volume: (name) => (volumes?.has(name) ? volumes.get(name) : base.volume(name)),
    nodePools: () => base.nodePools(),
    hasAvailableVolume: (className) => base.hasAvailableVolume(className),
    storageClasses: () => base.storageClasses(),
    csiDriver: (name) => base.csiDriver(name),
    usage: (nodeName) => base.usage(nodeName),
    pod: (namespace, name) => base.pod(namespace, name),
    podsOn: (nodeName) => base.podsOn(nodeName),
    writeHistory: (namespace, claimName) => base.writeHistory(namespace, claimName),
    placedReplicas: (workload) => base.placedReplicas(workload),
  };
}
