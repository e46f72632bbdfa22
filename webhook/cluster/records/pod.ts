import { readPatched, type PinRecord } from '../patched.js';
import type { OwnerReference, Term } from '../schema/common.js';
import type { PlacedPodObject, Pod } from '../schema/pod.js';
import { writerOf, type Writer } from '../writers.js';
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
  isRunning: boolean;
  isTerminating: boolean;
  /** Empty, and without a `writer`, until the pod has a node. */
  writtenClaims: readonly string[];
  writer?: Writer;
  /** Kept only while the pod waits for a node. */
  skip?: string;
  /** Kept only while the pod waits for a node, and is not being deleted. */
  pin?: { record: PinRecord; terms: readonly Term[] };
}

const NONE: readonly never[] = [];

export function toPlacedPod(pod: PlacedPodObject): PlacedPod {
  const { name = '', namespace = 'default', uid, deletionTimestamp, annotations } = pod.metadata ?? {};
  const { nodeName, volumes = [], affinity } = pod.spec;
  const claimsOf = (some: typeof volumes): readonly string[] => {
    const names = some.flatMap((volume) =>
      volume.ephemeral ? `${name}-${volume.name}` : (volume.persistentVolumeClaim?.claimName ?? []),
    );
    // A copy has no spare capacity, which adds up over 50,000 pods.
    return names.length > 0 ? names.slice() : NONE;
  };
  const claimNames = claimsOf(volumes);
  const inlineDisks = volumes.flatMap((volume) => inTreeDisk(volume) ?? []);
  const { writer, writable } = nodeName && claimNames.length > 0 ? writerOf(pod) : {};
  const record = nodeName || deletionTimestamp ? undefined : readPatched(pod)?.['local-volume'];
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return {
    name,
    namespace,
    uid,
    nodeName: nodeName || undefined,
    claimNames,
    inlineDisks: inlineDisks.length > 0 ? inlineDisks : NONE,
    workload: workloadOf(pod, namespace),
    isRunning: pod.status?.phase === 'Running',
    isTerminating: deletionTimestamp !== undefined,
    writtenClaims:
      writable?.size === claimNames.length ? claimNames : claimsOf(volumes.filter((each) => writable?.has(each.name))),
    writer,
    skip: nodeName ? undefined : annotations?.['stowage.dev/skip'],
    pin: record && terms && { record, terms },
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

export function workloadOf(pod: Pick<Pod, 'metadata'>, namespace: string): string | undefined {
  const controller = controllerOf(pod);
  if (!controller) return undefined;
  const suffix = `-${pod.metadata?.labels?.['pod-template-hash'] ?? ''}`;
  return controller.kind === 'ReplicaSet' && controller.name.endsWith(suffix)
    ? workloadKey(namespace, 'Deployment', controller.name.slice(0, -suffix.length))
    : workloadKey(namespace, controller.kind, controller.name);
}
