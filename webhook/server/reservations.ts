import { objectKey } from '../cluster/kinds.js';
import { resolvePlacedPod } from '../cluster/pod-volumes.js';
import type { PlacedPod } from '../cluster/records/pod.js';
import type { ClusterStore } from '../cluster/store.js';
import { Grouping } from '../cluster/table.js';
import type { ClusterView } from '../cluster/view.js';

export interface Reservation {
  pod: PlacedPod;
  /** Undefined once the binding is known to have failed. */
  nodeName?: string;
  /** By this time the binding has been stored, or has failed. */
  settlesAt: number;
}

/**
 * Slots held for bindings that were allowed but that the watch has not shown yet. None ends by time alone: during a long
 * relist the watch shows nothing, and only a live read tells that from a binding that failed.
 */
export class Reservations {
  private readonly byPod = new Map<string, Reservation>();
  private readonly byNode = new Grouping<Reservation>((reservation) => reservation.nodeName);

  constructor(
    private readonly store: ClusterStore,
    private readonly timing: { settleMs: number; retrySettleMs: number },
  ) {}

  /** Replaces an earlier reservation of the same pod. `view` may know more of its claims than the store. */
  hold(pod: PlacedPod, nodeName: string, view: ClusterView = this.store): void {
    const key = objectKey(pod);
    // A pod that is bound a second time failed the first, and its retries must not keep the slot from others.
    const isRetry = this.byPod.has(key) && this.byPod.get(key)?.pod.uid === pod.uid;
    const settlesAt = performance.now() + (isRetry ? this.timing.retrySettleMs : this.timing.settleMs);
    this.release(key);
    const reservation = { pod: withKnownDisks(pod, view), nodeName, settlesAt };
    this.byPod.set(key, reservation);
    this.byNode.replace(undefined, reservation);
    this.store.podChanges.on(key, this.releaseIfShown);
  }

  on(nodeName: string): Reservation[] {
    return [...this.byNode.get(nodeName)];
  }

  /** Frees the slots of a binding that a live read did not find. A pod that still exists is remembered for its retry. */
  fail(reservation: Reservation, podExists: boolean): void {
    const key = objectKey(reservation.pod);
    if (this.byPod.get(key) !== reservation) return;
    this.byNode.replace(reservation, undefined);
    reservation.nodeName = undefined;
    if (!podExists) this.release(key);
  }

  /** A lagging view may still be working through an earlier pod of the same name, whose news says nothing of this one. */
  private readonly releaseIfShown = (before?: PlacedPod, after?: PlacedPod): void => {
    const shown = after ? this.isCounted(after) && after : before;
    if (shown && this.byPod.get(objectKey(shown))?.pod.uid === shown.uid) this.release(objectKey(shown));
  };

  /** A placed pod takes no slot in the view for as long as the view lacks its claims or their volumes. */
  private isCounted(pod: PlacedPod): boolean {
    return pod.nodeName !== undefined && resolvePlacedPod(this.store, pod).every(({ volume, disk }) => volume ?? disk);
  }

  private release(key: string): void {
    this.byNode.replace(this.byPod.get(key), undefined);
    this.byPod.delete(key);
    this.store.podChanges.off(key, this.releaseIfShown);
  }
}

/** Replaces bound claims by their disks, which then count in any view. */
function withKnownDisks(pod: PlacedPod, view: ClusterView): PlacedPod {
  const backings = resolvePlacedPod(view, pod);
  return {
    ...pod,
    claimNames: backings.flatMap(({ claimName, volume }) => (volume ? [] : (claimName ?? []))),
    inlineDisks: [...pod.inlineDisks, ...backings.flatMap(({ volume }) => volume?.disk ?? [])],
  };
}
