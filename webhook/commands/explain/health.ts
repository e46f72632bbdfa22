// When an object may be called healthy. Whatever cannot be seen counts against that.
import { crashesOf, diskEviction, isReady, statusesOf, timeOf, type StoredPod } from '../../kube/index.js';
import { age, clip, named } from '../../rules/index.js';
import { CLAIMS, followClaim, isBeingDeleted, isUnknown, ownsItsVolume, VOLUMES } from '../../view/index.js';
import type { Claim, View, Volume } from '../../view/index.js';

const RECENT_EVICTION_MS = 60 * 60_000;

export type Answer = 'healthy' | 'cause' | 'no-cause-found';

/** How an object is doing, apart from any cause. */
export interface Condition {
  /** Such as "has waited 14m" or "is running and ready". */
  state: string;
  /** `idle` is neither at work nor in trouble, as a pod that has succeeded. `unclear` is as far as the source shows. */
  health: 'healthy' | 'idle' | 'unclear' | 'unwell';
}

export function conditionOfPod(pod: StoredPod, now: number): Condition {
  const { phase, reason } = pod.status ?? {};
  if (pod.metadata?.deletionTimestamp !== undefined) return { state: 'is being deleted', health: 'unwell' };
  if (phase === 'Succeeded') return { state: 'has succeeded', health: 'idle' };
  if (phase === 'Failed') return { state: `has failed${reason ? ` (${clip(reason)})` : ''}`, health: 'unwell' };
  const isLooping = statusesOf(pod).some(({ state }) => state?.waiting?.reason === 'CrashLoopBackOff');
  const crashes = crashesOf(pod, now);
  if (isLooping || crashes.some(({ container }) => restartsOf(container, pod) > 1 && !isReady(pod)))
    return { state: 'is crash-looping', health: 'unwell' };
  if (crashes.length > 0) return { state: 'has just crashed', health: 'unwell' };
  if (phase !== 'Running') {
    const since = timeOf(pod.metadata?.creationTimestamp);
    return { state: since === undefined ? 'is waiting' : `has waited ${age(since, now)}`, health: 'unwell' };
  }
  const ready = isReady(pod);
  if (ready === undefined) return { state: 'has started', health: 'unclear' };
  return ready ? { state: 'is running and ready', health: 'healthy' } : { state: 'is not ready', health: 'unwell' };
}

/** A controller replaces an evicted pod at once, so a loop of evictions looks healthy but for the pods that it leaves. */
export function wasJustEvicted(pod: StoredPod, now: number): boolean {
  const ends = statusesOf(pod).map(({ state }) => timeOf(state?.terminated?.finishedAt) ?? 0);
  const evictedAt = Math.max(timeOf(pod.metadata?.creationTimestamp) ?? 0, ...ends);
  return diskEviction(pod) !== undefined && now - evictedAt < RECENT_EVICTION_MS;
}

function restartsOf(container: string | undefined, pod: StoredPod): number {
  return statusesOf(pod).find(({ name }) => name === container)?.restartCount ?? 0;
}

export function conditionOfClaim(claim: Claim, view: View): Condition {
  const backing = followClaim(view, claim);
  const { volume, storageClass } = backing;
  const { isPending, grantedBytes, conditions = [] } = claim.progress ?? {};
  const unwell = (state: string): Condition => ({ state, health: 'unwell' });
  if (isBeingDeleted(claim, view)) return unwell('is being deleted');
  if (claim.isLost) return unwell('is Lost');
  if (claim.volumeName === undefined) {
    const isWaiting = storageClass?.waitsForConsumer && claim.selectedNode === undefined;
    return isWaiting ? { state: 'waits for its first pod', health: 'idle' } : unwell('is not bound');
  }
  if (!volume && !isPending && isUnknown(view, VOLUMES)) return { state: 'names a volume', health: 'unclear' };
  if (isPending || !ownsItsVolume(backing)) return unwell('is not bound');
  if (grantedBytes !== undefined || (claim.hasUnknownSize && backing.volume.bytes < claim.bytes))
    return unwell('is being resized');
  if (conditions.length > 0)
    return unwell(
      `is bound, with ${named(
        'the condition',
        conditions.map(({ type }) => type),
      )}`,
    );
  if (backing.volume.isTerminating) return unwell('is bound');
  return claim.hasUnknownSize
    ? { state: 'is bound', health: 'unclear' }
    : { state: 'is bound at its full size', health: 'healthy' };
}

export function conditionOfVolume(
  { isTerminating, failure, releasedBy, offer, claimKey }: Volume,
  view: View,
): Condition {
  const claim = view.get(CLAIMS, claimKey ?? '');
  if (isTerminating) return { state: 'is being deleted', health: 'unwell' };
  if (failure ?? releasedBy) return { state: failure ? 'has failed' : 'is Released', health: 'unwell' };
  if (offer && claim?.volumeName === undefined)
    return {
      state: claimKey === undefined ? 'is Available' : `is reserved for claim ${clip(claimKey)}`,
      health: 'idle',
    };
  return {
    state: `is bound to claim ${clip(claimKey ?? '')}`,
    health: claim ? conditionOfClaim(claim, view).health : 'unclear',
  };
}

/** A claim that waits for a pod, while no pod asks for it, is in nobody's way. */
export function isSound(claim: Claim, view: View): boolean {
  return conditionOfClaim(claim, view).health !== 'unwell';
}
