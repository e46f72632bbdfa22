import { readPatched, type PinRecord } from '../patched.js';
import type { OwnerReference } from '../schema/common.js';
import type { PlacedPodObject, Pod } from '../schema/pod.js';
import { inTreeDisk, type Disk } from './in-tree.js';

/** What the view keeps of a pod. */
export interface PlacedPod {
  name: string;
  namespace: string;
  uid?: string;
  nodeName?: string;
  claimNames: readonly string[];
  inlineDisks: readonly Disk[];
  /** The workload that the pod is a replica of, as `workloadKey` gives it. */
  workload?: string;
  /** Kept only while the pod waits for a node, and is not being deleted. */
  pin?: PinRecord;
}

const NONE: readonly never[] = [];

export function toPlacedPod(pod: PlacedPodObject): PlacedPod {
  const { name = '', namespace = 'default', uid, deletionTimestamp } = pod.metadata ?? {};
  const { nodeName, volumes = [] } = pod.spec;
  const claimNames = volumes.flatMap((volume) =>
    volume.ephemeral ? `${name}-${volume.name}` : (volume.persistentVolumeClaim?.claimName ?? []),
  );
  const inlineDisks = volumes.flatMap((volume) => inTreeDisk(volume) ?? []);
  return {
    name,
    namespace,
    uid,
    nodeName: nodeName || undefined,
    // A copy has no spare capacity, which adds up over 50,000 pods.
    claimNames: claimNames.length > 0 ? claimNames.slice() : NONE,
    inlineDisks: inlineDisks.length > 0 ? inlineDisks : NONE,
    workload: workloadOf(pod, namespace),
    pin: nodeName || deletionTimestamp ? undefined : readPatched(pod)?.['local-volume'],
  };
}

export function hasVolumes({ claimNames, inlineDisks }: PlacedPod): boolean {
  return claimNames.length > 0 || inlineDisks.length > 0;
}

export function hasFinished({ status }: Pick<Pod, 'status'>): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

export function controllerOf({ metadata }: Pick<Pod, 'metadata'>): OwnerReference | undefined {
  return metadata?.ownerReferences?.find(({ controller }) => controller);
}

export function workloadKey(namespace: string, kind: string, name: string): string {
  return [namespace, kind, name].join('/');
}

function workloadOf(pod: PlacedPodObject, namespace: string): string | undefined {
  const controller = controllerOf(pod);
  if (!controller) return undefined;
  const suffix = `-${pod.metadata?.labels?.['pod-template-hash'] ?? ''}`;
  return controller.kind === 'ReplicaSet' && controller.name.endsWith(suffix)
    ? workloadKey(namespace, 'Deployment', controller.name.slice(0, -suffix.length))
    : workloadKey(namespace, controller.kind, controller.name);
}
