import { timeOf } from './fields.js';
import type { Pod, WatchedPod } from './pod.js';
import { isReady, statusesOf, type StoredPod, type Termination } from './stored-pod.js';

/** The kubelet forgets a container's crashes once it has run for so long. */
const RECOVERED_MS = 10 * 60_000;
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
  const { phase, conditions = [] } = pod.status ?? {};
  const states = statusesOf(pod).map(({ state }) => state ?? {});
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

export interface Crash extends Termination {
  container?: string;
  /** The kubelet has started it again since, or waits to. */
  isRestarted: boolean;
}

/** The containers that have failed, and have not been running well since. */
export function crashesOf(pod: StoredPod, now: number): Crash[] {
  return statusesOf(pod).flatMap(({ name, state, lastState }) => {
    const ended = state?.terminated ?? lastState?.terminated;
    if (!ended?.exitCode) return [];
    const hasRecovered =
      state?.running && isReady(pod) !== false && now - (timeOf(ended.finishedAt) ?? 0) > RECOVERED_MS;
    return hasRecovered ? [] : { ...ended, container: name, isRestarted: !state?.terminated };
  });
}

/** For how long the pod has had a node, in milliseconds. */
export function timeOnNode({ metadata, status }: StoredPod, now: number): number {
  const scheduled = status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'True');
  return now - (timeOf(scheduled?.lastTransitionTime) ?? timeOf(metadata?.creationTimestamp) ?? now);
}

/** The kubelet's reason, if it evicted the pod for its use of the node's disk. A stored pod keeps no other message. */
export function diskEviction({ status }: StoredPod): string | undefined {
  return status?.reason === 'Evicted' ? status.message : undefined;
}
