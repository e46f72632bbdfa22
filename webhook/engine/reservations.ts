import { setTimeout as sleep } from 'node:timers/promises';
import { objectKey } from '../kube/index.js';
import { backingsOf, Grouping, type PodRecord, type View, type WritableView } from '../view/index.js';

/** How long an allowed binding may take to be stored, since other webhooks still have to admit it. */
const SETTLE_MS = 2_000;
/** The same, for a pod whose earlier binding failed. A binding that needs its slot waits up to this long. */
const RETRY_SETTLE_MS = 400;

export interface Reservation {
  pod: PodRecord;
  /** Undefined once the binding is known to have failed. */
  nodeName?: string;
  /** By this time the binding has been stored, or has failed. */
  settlesAt: number;
}

/**
 * Slots held for bindings that were allowed but that the watch has not shown yet. They never expire: during a long
 * relist the watch shows nothing, and only a live read can tell that from a failed binding.
 */
export class Reservations {
  private readonly byPod = new Map<string, Reservation>();
  private readonly byNode = new Grouping<Reservation>((reservation) => reservation.nodeName);

  constructor(private readonly view: WritableView) {}

  /** Replaces an earlier reservation of the same pod. `view` may be a fork with fresher claims. */
  hold(pod: PodRecord, nodeName: string, view: View = this.view): void {
    const key = objectKey(pod);
    // A second binding means that the first failed. Retries must not keep the slot from other pods.
    const isRetry = this.byPod.has(key) && this.byPod.get(key)?.pod.uid === pod.uid;
    const settlesAt = performance.now() + (isRetry ? RETRY_SETTLE_MS : SETTLE_MS);
    this.release(key);
    const reservation = { pod: withKnownDisks(pod, view), nodeName, settlesAt };
    this.byPod.set(key, reservation);
    this.byNode.replace(undefined, reservation);
    this.view.podChanges.on(key, this.releaseIfShown);
  }

  on(nodeName: string): Reservation[] {
    return [...this.byNode.get(nodeName)];
  }

  /** The node's reservations that are past `settlesAt`. Waits for those that are within RETRY_SETTLE_MS of it. */
  async settled(nodeName: string): Promise<Reservation[]> {
    const now = performance.now();
    const settling = this.on(nodeName).filter(({ settlesAt }) => settlesAt <= now + RETRY_SETTLE_MS);
    const wait = Math.max(...settling.map(({ settlesAt }) => settlesAt)) - now;
    if (wait > 0) await sleep(wait);
    return settling;
  }

  /** Frees the slots of a binding that a live read did not find. A pod that still exists is kept, to detect a retry. */
  fail(reservation: Reservation, podExists: boolean): void {
    const key = objectKey(reservation.pod);
    if (this.byPod.get(key) !== reservation) return;
    this.byNode.replace(reservation, undefined);
    reservation.nodeName = undefined;
    if (!podExists) this.release(key);
  }

  /** Compares UIDs, since a lagging view may still get events for an earlier pod of the same name. */
  private readonly releaseIfShown = (before?: PodRecord, after?: PodRecord): void => {
    const shown = after ? this.isCounted(after) && after : before;
    if (shown && this.byPod.get(objectKey(shown))?.pod.uid === shown.uid) this.release(objectKey(shown));
  };

  /** A placed pod takes no slot in the view for as long as the view lacks its claims or their volumes. */
  private isCounted(pod: PodRecord): boolean {
    return pod.nodeName !== undefined && backingsOf(this.view, pod).every(({ volume, disk }) => volume ?? disk);
  }

  private release(key: string): void {
    this.byNode.replace(this.byPod.get(key), undefined);
    this.byPod.delete(key);
    this.view.podChanges.off(key, this.releaseIfShown);
  }
}

/** Replaces bound claims by their disks, which then count in any view. */
function withKnownDisks(pod: PodRecord, view: View): PodRecord {
  const backings = backingsOf(view, pod);
  return {
    ...pod,
    claimNames: backings.flatMap(({ claimName, volume }) => (volume ? [] : (claimName ?? []))),
    inlineDisks: [...pod.inlineDisks, ...backings.flatMap(({ volume }) => volume?.disk ?? [])],
  };
}
