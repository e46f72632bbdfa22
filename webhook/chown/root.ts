// The root is the only record on the volume. Its group says whose turn it is, and its setgid bit, the kubelet's own
// test for OnRootMismatch, says that a walk has ended. So either walker completes what the other began.
import { chmodSync, chownSync, closeSync, fstatSync, lstatSync, type Stats } from 'node:fs';
import { FOLDER_ACCESS, MODE_BITS, SAME_OWNER, SETGID, type Goal } from './entry.js';
import { openListing } from './folder.js';
import { hold, pathOf } from './handle.js';
import type { Takeover } from './rival.js';

const SETUID = 0o4000;
/** The kernel stamps files from a clock that lags by up to one tick. */
const CLOCK_TICK_MS = 20;

const MARKS = {
  unfinished: 0,
  finished: SETGID,
  /** New files get the group, and the next walk tries again. Setuid on a folder means nothing to Linux. */
  incomplete: SETGID | SETUID,
} as const;

export type Mark = keyof typeof MARKS;

export interface Root {
  readonly path: string;
  readonly fd: number;
  readonly goal: Goal;
  readonly takeover: Takeover;
}

/** The root has another group than the walk is giving. */
export class Overtaken extends Error {
  constructor(
    group: number,
    /** Whether this walk may have undone some of the newer one's work. */
    readonly interfered = false,
  ) {
    super(`the root now has group ${group}, and the newest group wins`);
  }
}

export function lookAtRoot(path: string): Stats {
  return requireFolder(lstatSync(path));
}

export function markOf(stats: Stats, group: number): Mark {
  const usable = SETGID | FOLDER_ACCESS;
  if (stats.gid !== group || (stats.mode & usable) !== usable) return 'unfinished';
  return (stats.mode & SETUID) === 0 ? 'finished' : 'incomplete';
}

/**
 * Gives the root the group, makes it usable and marks it unfinished, unless a retry can leave its setgid bit on.
 * `since` is given after a restart, when the app is running and the root's mode is its own.
 */
export function takeRoot(path: string, group: number, since: number | undefined, full: boolean): Root {
  const fd = hold(path);
  try {
    const stats = requireFolder(fstatSync(fd));
    const marks = !full && markOf(stats, group) === 'incomplete' ? MARKS.incomplete : MARKS.unfinished;
    const before = Date.now();
    regroup(fd, stats, group, marks | (since === undefined ? FOLDER_ACCESS : 0));
    const at = fstatSync(fd).ctimeMs;
    const goal = { group, device: stats.dev, since: since ?? processStartByVolumeClock(at, before) };
    return { path, fd, goal, takeover: { at, from: stats.gid } };
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

/** A root that was taken before a restart. It is not taken again, since a newer walk may have it by now. */
export function resumeRoot(path: string, group: number, since: number, takeover: Takeover): Root {
  const { dev } = lookAtRoot(path);
  return { path, fd: hold(path), goal: { group, device: dev, since }, takeover };
}

/** The same root, for a walk to the group that it has now. */
export function followRoot(root: Root): Root {
  const { gid, ctimeMs } = fstatSync(root.fd);
  return { ...root, goal: { ...root.goal, group: gid }, takeover: { at: ctimeMs, from: root.goal.group } };
}

export function requireTurn({ fd, goal }: Root): Stats {
  const stats = fstatSync(fd);
  if (stats.gid !== goal.group) throw new Overtaken(stats.gid);
  return stats;
}

/** Leaves the other bits alone: if the app has narrowed the root, as PostgreSQL needs, it stays narrow. */
export function mark(root: Root, state: Mark): void {
  setMarks(root.fd, requireTurn(root), MARKS[state]);
  const stats = fstatSync(root.fd);
  if (stats.gid !== root.goal.group) {
    // Linux has no conditional chmod, so the mark may have replaced the newer walk's.
    setMarks(root.fd, stats, MARKS.unfinished);
    throw new Overtaken(stats.gid, true);
  }
  if (state !== 'unfinished' && (stats.mode & SETGID) === 0) {
    throw new Error('the filesystem did not keep the setgid bit');
  }
}

/** An emptyDir is finished before the app starts, as under the kubelet, and costs no threads. */
export function finishIfEmpty(root: Root): boolean {
  if (!isEmpty(root)) return false;
  mark(root, 'finished');
  if (isEmpty(root)) return true;
  mark(root, 'unfinished');
  return false;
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

function setMarks(fd: number, stats: Stats, bits: number): void {
  chmodSync(pathOf(fd), (stats.mode & MODE_BITS & ~MARKS.incomplete) | bits);
}

/** Setgid goes before the group changes, or the root would look finished in between. */
function regroup(fd: number, stats: Stats, group: number, bits: number): void {
  setMarks(fd, stats, bits);
  if (stats.gid === group) return;
  try {
    chownSync(pathOf(fd), SAME_OWNER, group);
    const changed = fstatSync(fd);
    if (changed.gid === stats.gid) throw new Error('the filesystem ignores changes of group');
    // An older walk may have finished just now.
    if ((changed.mode & SETGID) !== 0) setMarks(fd, changed, bits);
  } catch (error) {
    chmodSync(pathOf(fd), stats.mode & MODE_BITS);
    throw error;
  }
}

/** A file server stamps ctimes by its own clock, which the root's fresh ctime reveals. */
function processStartByVolumeClock(stamped: number, beforeChange: number): number {
  const now = Date.now();
  const clocksAgree = stamped >= beforeChange - CLOCK_TICK_MS && stamped <= now + CLOCK_TICK_MS;
  return performance.timeOrigin + (clocksAgree ? 0 : stamped - now);
}
