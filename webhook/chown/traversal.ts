import { closeSync, fstatSync, type Stats } from 'node:fs';
import { repairFile, repairHeld, UNTOUCHED, type Goal, type Repair } from './entry.js';
import { Folder, type Task } from './folder.js';
import { hasVanished, hold, pathIn, type RawName } from './handle.js';
import { isRivals, mayBeRivals, type Takeover } from './rival.js';
import type { Tally } from './tally.js';

const FILES_PER_STEP = 64;
const HELD_LEVELS = 32;
const LONGEST_PATH_SHOWN = 300;
/** A folder's link count is two plus its subfolders, on filesystems that count them. */
const LINKS_OF_A_LEAF = 2;

export interface Pass extends Goal {
  /** Whether to look below folders that are already right. */
  readonly deep: boolean;
  /** The root's descriptor, whose group says whether it is still this walk's turn. */
  readonly root: number;
  readonly takeover: Takeover;
}

export type FailureListener = (path: RawName, error: unknown) => void;

/**
 * One thread's depth-first walk of a task. A folder is repaired before it is listed, so whatever the app creates
 * in it is either in the listing or inherits the group.
 */
export class Traversal {
  /** Groups that another walk may have given to entries while this one had the root. */
  readonly rivals = new Set<number>();
  private readonly suspects = new Set<number>();
  private readonly stack: Folder[];

  constructor(
    task: Task,
    private readonly pass: Pass,
    private readonly tally: Tally,
    private readonly onFailure: FailureListener,
  ) {
    this.stack = [new Folder(task, true)];
  }

  /** Does a little work. False once there is none left. */
  step(): boolean {
    const folder = this.stack.at(-1);
    if (!folder) return false;
    if (folder.files.length > 0) {
      this.repairFiles(folder);
      return true;
    }
    const name = folder.folders.pop();
    if (name !== undefined) this.enter(folder, name);
    else if (folder.isListed) this.leave(folder);
    else this.list(folder);
    return true;
  }

  /** Work for another thread, from as high up as possible, where it is likely to be largest. */
  split(): Task | undefined {
    for (const folder of this.stack.slice(-HELD_LEVELS)) {
      const task = folder.split();
      if (task) return task;
    }
    return undefined;
  }

  close(): void {
    for (const folder of this.stack.splice(0)) folder.close();
  }

  private list(folder: Folder): void {
    try {
      folder.listMore();
    } catch (error) {
      if (hasVanished(error)) this.tally.add('lost');
      else this.onFailure(folder.path, error);
    }
  }

  private repairFiles(folder: Folder): void {
    const repairs: Repair[] = [];
    const changed: RawName[] = [];
    const veto = (stats: Stats): boolean => this.cedes(stats, folder);
    for (const name of folder.files.splice(-FILES_PER_STEP)) {
      try {
        const repair = repairFile(pathIn(folder.fd, name), this.pass, repairs.at(-1), veto);
        if (repair === 'folder') folder.folders.push(name);
        else repairs.push(repair);
        if (repair !== 'folder' && repair.changed) changed.push(name);
      } catch (error) {
        if (!hasVanished(error)) this.onFailure(shownPath(folder, name), error);
      }
    }
    this.count(repairs);
    this.confirmTurn(changed, (name, goal) => repairFile(pathIn(folder.fd, name), goal, undefined));
  }

  private enter(parent: Folder, name: RawName): void {
    const path = shownPath(parent, name);
    let fd: number | undefined;
    try {
      fd = hold(pathIn(parent.fd, name));
      const stats = fstatSync(fd);
      if (stats.dev !== this.pass.device) return;
      const thorough = this.repair(fd, stats, parent, path) || parent.thorough;
      const listsFiles = thorough || stats.mtimeMs >= this.pass.since;
      const worthListing = thorough || (this.pass.deep && (listsFiles || stats.nlink !== LINKS_OF_A_LEAF));
      if (!stats.isDirectory() || !worthListing) return;
      this.stack.push(new Folder({ fd, path, thorough }, listsFiles));
      fd = undefined;
      this.stack.at(-1 - HELD_LEVELS)?.release();
    } catch (error) {
      if (!hasVanished(error)) this.onFailure(path, error);
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }

  /** True if the entry was changed. A folder that cannot be changed may still hold entries that can. */
  private repair(fd: number, stats: Stats, parent: Folder, path: RawName): boolean {
    try {
      const repair = this.cedes(stats, parent) ? UNTOUCHED : repairHeld(fd, stats, this.pass);
      this.count([repair]);
      this.confirmTurn(repair.changed ? [fd] : [], (held, goal) => repairHeld(held, fstatSync(held), goal));
      return repair.changed;
    } catch (error) {
      if (!hasVanished(error)) this.onFailure(path, error);
      return false;
    }
  }

  private cedes(stats: Stats, folder: Folder): boolean {
    if (!mayBeRivals(stats, this.pass)) return false;
    this.suspects.add(stats.gid);
    if (!isRivals(stats, folder.fd, this.pass, this.pass.takeover)) return false;
    this.tally.add('ceded');
    return true;
  }

  /**
   * Looks at the root after changing entries, since a look before could be stale by the time a chown lands. If the root
   * is still ours, any newer sidecar has yet to pass them. If not, it may have, so they get the root's group from us.
   */
  private confirmTurn<Entry>(changed: readonly Entry[], redo: (entry: Entry, goal: Goal) => unknown): void {
    if (changed.length === 0 && this.suspects.size === 0) return;
    let given = this.pass.group;
    for (let group = this.rootGroup(); group !== given; group = this.rootGroup()) {
      given = group;
      this.tally.add('stopped');
      this.suspects.clear();
      for (const entry of changed) {
        try {
          redo(entry, { ...this.pass, group });
        } catch {
          // Renamed or refused: only another walk can tell.
          this.rivals.add(group);
        }
      }
    }
    for (const group of this.suspects) this.rivals.add(group);
    this.suspects.clear();
  }

  private rootGroup(): number {
    return fstatSync(this.pass.root).gid;
  }

  private leave(folder: Folder): void {
    this.stack.pop();
    const parent = this.stack.at(-1);
    if (parent && !parent.isHeld && !this.regain(parent, folder)) {
      this.tally.add('lost');
      while (this.stack.at(-1)?.isHeld === false) this.stack.pop();
    }
    folder.close();
  }

  private regain(parent: Folder, child: Folder): boolean {
    try {
      return parent.regain(child, this.pass.device);
    } catch (error) {
      if (!hasVanished(error)) this.onFailure(parent.path, error);
      return false;
    }
  }

  private count(repairs: readonly Repair[]): void {
    this.tally.add('entries', repairs.length);
    this.tally.add('changed', repairs.filter((repair) => repair.changed).length);
    this.tally.add('spared', repairs.filter((repair) => repair.spared).length);
  }
}

function shownPath(folder: Folder, name: RawName): RawName {
  const path = `${folder.path}/${name}`;
  return path.length > LONGEST_PATH_SHOWN ? `...${path.slice(-LONGEST_PATH_SHOWN)}` : path;
}
