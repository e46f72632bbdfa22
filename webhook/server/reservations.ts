import { objectKey } from '../cluster/kinds.js';
import { resolvePlacedPod } from '../cluster/pod-volumes.js';
import type { PlacedPod } from '../cluster/records/pod.js';
import type { ClusterStore } from '../cluster/store.js';
import { Grouping } from '../cluster/table.js';
import type { ClusterView } from '../cluster/view.js';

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

  /** Replaces an earlier reservation of the same pod. `view` may know more of its claims than the store. */
  hold(pod: PlacedPod, nodeName: string, view: ClusterView = this.store): void {
    const key = objectKey(pod);
    this.release(key);
    const reservation = { pod: withKnownDisks(pod, view), nodeName, expires: performance.now() + this.lifetimeMs };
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
