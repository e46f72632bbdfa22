import { chmodSync, chownSync, closeSync, fstatSync, lchownSync, lstatSync, type Stats } from 'node:fs';
import { hold, pathOf } from './handle.js';

export const SETGID = 0o2000;
export const FOLDER_ACCESS = 0o770;
export const MODE_BITS = 0o7777;
export const SAME_OWNER = -1;
const FILE_ACCESS = 0o660;
const SETUID_AND_SETGID = 0o6000;

export interface Goal {
  readonly group: number;
  /** When the app could first have run, in milliseconds by the volume's clock. Later changes are the app's. */
  readonly since: number;
  /** The volume's filesystem. */
  readonly device: number;
}

export interface Repair {
  readonly changed: boolean;
  readonly modeChanged: boolean;
  /** The mode stays narrower than the kubelet's, because the app has touched the entry. */
  readonly spared: boolean;
}

/** Asked before an entry is changed. True leaves it as it is. */
export type Veto = (stats: Stats) => boolean;

export const UNTOUCHED: Repair = { changed: false, modeChanged: false, spared: false };
const REGROUPED: Repair = { changed: true, modeChanged: false, spared: false };

export function kubeletMode(stats: Stats): number {
  const mode = stats.mode & MODE_BITS;
  if (stats.isSymbolicLink()) return mode;
  return mode | (stats.isDirectory() ? SETGID | FOLDER_ACCESS : FILE_ACCESS);
}

/** Setgid on a folder grants no access, and the app's own folders would have inherited it under the kubelet. */
function wantedMode(stats: Stats, goal: Goal): number {
  if (stats.ctimeMs < goal.since) return kubeletMode(stats);
  return (stats.mode & MODE_BITS) | (stats.isDirectory() ? SETGID : 0);
}

/**
 * Gives a held entry its group and mode. The mode goes first: chown moves the ctime too, so a walk killed between
 * the two in the other order would come back to an entry that looks like the app's, and never widen it.
 * Linux has no conditional chmod, so a mode that the app sets between the stat and this call is overwritten.
 */
export function repairHeld(fd: number, stats: Stats, goal: Goal): Repair {
  const path = pathOf(fd);
  const mode = wantedMode(stats, goal);
  const needsMode = mode !== (stats.mode & MODE_BITS);
  const needsGroup = stats.gid !== goal.group;
  if (needsMode) chmodSync(path, mode);
  if (needsGroup) {
    chownSync(path, SAME_OWNER, goal.group);
    restoreBits(fd, mode & SETUID_AND_SETGID);
  }
  return { changed: needsMode || needsGroup, modeChanged: needsMode, spared: mode !== kubeletMode(stats) };
}

/** The kernel drops setuid and setgid on chown, and the kubelet puts them back. */
function restoreBits(fd: number, bits: number): void {
  if (bits === 0) return;
  const mode = fstatSync(fd).mode & MODE_BITS;
  if ((mode & bits) !== bits) chmodSync(pathOf(fd), mode | bits);
}

/**
 * Repairs anything but a folder, which is left to the caller to enter. Neighbours tend to be alike, so after an entry
 * whose mode was wrong the next is held at once, without a first look by name.
 */
export function repairFile(
  path: string | Buffer,
  goal: Goal,
  previous: Repair | undefined,
  veto?: Veto,
): Repair | 'folder' {
  const byName = previous?.modeChanged ? undefined : repairByName(path, goal, veto);
  if (byName) return byName;
  const fd = hold(path);
  try {
    const stats = fstatSync(fd);
    if (stats.isDirectory()) return 'folder';
    return stats.dev === goal.device && !veto?.(stats) ? repairHeld(fd, stats, goal) : UNTOUCHED;
  } finally {
    closeSync(fd);
  }
}

/** Settles the entries that need no chmod. That would follow a symlink swapped in just now; lchown never does. */
function repairByName(path: string | Buffer, goal: Goal, veto: Veto | undefined): Repair | undefined {
  const stats = lstatSync(path);
  if (stats.isDirectory() || stats.dev !== goal.device) return undefined;
  if (kubeletMode(stats) !== (stats.mode & MODE_BITS)) return undefined;
  if (stats.gid === goal.group) return UNTOUCHED;
  if ((stats.mode & SETUID_AND_SETGID) !== 0) return undefined;
  if (veto?.(stats)) return UNTOUCHED;
  lchownSync(path, SAME_OWNER, goal.group);
  return REGROUPED;
}
