// The root's setgid bit is the kubelet's own test for OnRootMismatch, so it doubles as the record that a walk has
// finished: nothing is written into the volume, and either walker completes what the other began.
import { chmodSync, chownSync, closeSync, fstatSync, lstatSync, type Stats } from 'node:fs';
import { FOLDER_ACCESS, MODE_BITS, SAME_OWNER, SETGID, type Goal } from './entry.js';
import { openListing } from './folder.js';
import { hold, pathOf } from './handle.js';

const FINISHED = SETGID | FOLDER_ACCESS;
/** The kernel stamps files from a clock that lags by up to one tick. */
const CLOCK_TICK_MS = 20;

export interface Root {
  readonly path: string;
  readonly fd: number;
  readonly goal: Goal;
}

/**
 * Makes the root usable and marks it unfinished; returns nothing for a volume that is already finished.
 * `since` is given after a restart, when the app is running and the root's mode is its own.
 */
export function openRoot(path: string, group: number, since: number | undefined): Root | undefined {
  const found = requireFolder(lstatSync(path));
  if (found.gid === group && (found.mode & FINISHED) === FINISHED) return undefined;

  const fd = hold(path);
  try {
    const stats = requireFolder(fstatSync(fd));
    const before = Date.now();
    regroup(fd, stats, group, since === undefined ? FOLDER_ACCESS : 0);
    return { path, fd, goal: { group, device: stats.dev, since: since ?? processStartByVolumeClock(fd, before) } };
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

/** Adds only the setgid bit: if the app has narrowed the root, as PostgreSQL needs, it stays narrow. */
export function markFinished({ fd }: Root): void {
  chmodSync(pathOf(fd), (fstatSync(fd).mode & MODE_BITS) | SETGID);
  if ((fstatSync(fd).mode & SETGID) === 0) throw new Error('the filesystem did not keep the setgid bit');
}

/** An emptyDir is finished before the app starts, as under the kubelet, and costs no threads. */
export function finishIfEmpty(root: Root): boolean {
  if (!isEmpty(root)) return false;
  markFinished(root);
  if (isEmpty(root)) return true;
  markUnfinished(root);
  return false;
}

export function markUnfinished({ fd }: Root): void {
  chmodSync(pathOf(fd), fstatSync(fd).mode & MODE_BITS & ~SETGID);
}

function isEmpty({ fd }: Root): boolean {
  const listing = openListing(fd);
  try {
    return listing.readSync() === null;
  } catch {
    // The walk will meet the same error, and report it.
    return false;
  } finally {
    listing.closeSync();
  }
}

function requireFolder(stats: Stats): Stats {
  if (stats.isSymbolicLink()) throw new Error('it is a symlink, and symlinks are never followed');
  if (!stats.isDirectory()) throw new Error('it is not a folder');
  return stats;
}

/** Setgid goes before the group changes, or the root would look finished in between. */
function regroup(fd: number, stats: Stats, group: number, access: number): void {
  const mode = stats.mode & MODE_BITS;
  chmodSync(pathOf(fd), (mode | access) & ~SETGID);
  try {
    if (stats.gid !== group) chownSync(pathOf(fd), SAME_OWNER, group);
    if (fstatSync(fd).gid !== group) throw new Error('the filesystem ignores changes of group');
  } catch (error) {
    chmodSync(pathOf(fd), mode);
    throw error;
  }
}

/** A file server stamps ctimes by its own clock, which the root's fresh ctime reveals. */
function processStartByVolumeClock(fd: number, beforeChange: number): number {
  const stamped = fstatSync(fd).ctimeMs;
  const now = Date.now();
  const clocksAgree = stamped >= beforeChange - CLOCK_TICK_MS && stamped <= now + CLOCK_TICK_MS;
  return performance.timeOrigin + (clocksAgree ? 0 : stamped - now);
}
