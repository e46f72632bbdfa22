import type { Pod, StoredPod, WatchedPod } from './pod.js';

const STILL_MOUNTING = ['ContainerCreating', 'PodInitializing', 'CreateContainerError'];

export function hasFinished({ status }: Pick<Pod, 'status'>): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

/** Why the scheduler has not placed the pod, if it says. */
export function schedulerMessage({ spec, status }: StoredPod | WatchedPod): string | undefined {
  const { message } = status?.conditions?.find(({ type }) => type === 'PodScheduled') ?? {};
  // The rest of the message is about preemption, and only repeats the reasons.
  return spec.nodeName ? undefined : message?.split(/\.? (?:no new claims to deallocate|preemption:)/)[0];
}

/** Whether the kubelet has finished setting up the pod's volumes. */
export function hasItsVolumes(pod: StoredPod): boolean {
  const { phase, conditions = [], initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const states = [...initContainerStatuses, ...containerStatuses].map(({ state }) => state ?? {});
  // A container that cannot be created may be waiting for a relabel.
  if (states.some(({ waiting }) => waiting?.reason === 'CreateContainerError')) return phase === 'Running';
  return (
    phase === 'Running' ||
    hasFinished(pod) ||
    conditions.some(({ type, status }) => type === 'PodReadyToStartContainers' && status === 'True') ||
    states.some(
      ({ waiting, running, terminated }) =>
        running ?? terminated ?? (waiting?.reason && !STILL_MOUNTING.includes(waiting.reason)),
    )
  );
}

export function isWaitingToStart(pod: StoredPod): boolean {
  return !hasItsVolumes(pod) && pod.metadata?.deletionTimestamp === undefined;
}
