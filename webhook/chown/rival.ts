// The kubelet changes the root last, so while it walks for a newer pod, only the entries it has passed give it away.
// That fails for an entry that the app has written to, and when the kubelet brings back the volume's former group. Those
// are repaired once the kubelet reaches the root, if this process still runs.
import { fstatSync, type Stats } from 'node:fs';
import { kubeletMode, MODE_BITS, type Goal } from './entry.js';

/** How this walk took the root. */
export interface Takeover {
  /** By the volume's clock. */
  readonly at: number;
  /** The group that the root had until then. */
  readonly from: number;
}

/** Whether another walk may have regrouped the entry since the app began. The app's chmod or rename looks the same. */
export function mayBeRivals(stats: Stats, goal: Goal): boolean {
  return (
    stats.gid !== goal.group &&
    stats.ctimeMs >= goal.since &&
    stats.ctimeMs > stats.mtimeMs &&
    (stats.mode & MODE_BITS) === kubeletMode(stats)
  );
}

/**
 * Whether the app's everyday work cannot explain it either: the entry is older than the app, has not been written to,
 * is not of the volume's former group, and was not renamed or linked, which would have stamped its folder.
 */
export function isRivals(stats: Stats, folder: number, goal: Goal, takeover: Takeover): boolean {
  return (
    stats.gid !== takeover.from &&
    stats.ctimeMs >= takeover.at &&
    Math.max(stats.mtimeMs, stats.birthtimeMs) < goal.since &&
    fstatSync(folder).mtimeMs < stats.ctimeMs
  );
}
