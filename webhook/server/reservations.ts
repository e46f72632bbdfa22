import { objectKey } from '../cluster/kinds.js';
import type { PlacedPod } from '../cluster/records/pod.js';
import type { ClusterStore } from '../cluster/store.js';
import { Grouping } from '../cluster/table.js';

interface Reservation {
  pod: PlacedPod;
  nodeName: string;
  expires: number;
}

/** Slots held for bindings that were allowed but that the watch has not shown yet. */
export class Reservations {
  /** In order of expiry. */
  private readonly byPod = new Map<string, Reservation>();
  private readonly byNode = new Grouping<Reservation>((reservation) => reservation.nodeName);

  constructor(
    private readonly store: ClusterStore,
    /** A binding can still fail after it is allowed, and then the watch never shows it. */
    private readonly lifetimeMs: number,
  ) {}

  /** Replaces an earlier reservation of the same pod. */
  hold(pod: PlacedPod, nodeName: string): void {
    const key = objectKey(pod);
    this.release(key);
    const reservation = { pod, nodeName, expires: performance.now() + this.lifetimeMs };
    this.byPod.set(key, reservation);
    this.byNode.replace(undefined, reservation);
    this.store.podChanges.on(key, this.releaseIfShown);
  }

  podsOn(nodeName: string): PlacedPod[] {
    const now = performance.now();
    for (const [key, { expires }] of this.byPod) {
      if (expires > now) break;
      this.release(key);
    }
    return Array.from(this.byNode.get(nodeName), ({ pod }) => pod);
  }

  /** A lagging view may still be working through an earlier pod of the same name, whose news says nothing of this one. */
  private readonly releaseIfShown = (before?: PlacedPod, after?: PlacedPod): void => {
    const shown = after ? after.nodeName && after : before;
    if (shown && this.byPod.get(objectKey(shown))?.pod.uid === shown.uid) this.release(objectKey(shown));
  };

  private release(key: string): void {
    this.byNode.replace(this.byPod.get(key), undefined);
    this.byPod.delete(key);
    this.store.podChanges.off(key, this.releaseIfShown);
  }
}
