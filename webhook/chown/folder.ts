import { closeSync, fstatSync, opendirSync, type Dir } from 'node:fs';
import { duplicate, hold, pathIn, pathOf, type RawName } from './handle.js';

const BATCH = 1024;
const FEWEST_FILES_TO_SHARE = 128;

/** Work that can pass between threads, which share their descriptors. Whoever receives it closes `fd`. */
export interface Task {
  readonly fd: number;
  /** For messages only. */
  readonly path: RawName;
  /** Whether every entry below is examined, or only those of folders that the app has written to. */
  readonly thorough: boolean;
  /** Absent when the folder has yet to be listed. */
  readonly names?: { readonly files: RawName[]; readonly folders: RawName[] };
}

/** A folder that is being walked. It is listed a batch at a time, so its size costs no memory. */
export class Folder {
  readonly path: RawName;
  readonly thorough: boolean;
  readonly files: RawName[];
  readonly folders: RawName[];
  private held: number | undefined;
  private inode: bigint | undefined;
  private listing: Dir | 'unopened' | 'ended';

  constructor(
    task: Task,
    private readonly listsFiles: boolean,
  ) {
    this.held = task.fd;
    this.path = task.path;
    this.thorough = task.thorough;
    this.files = task.names?.files ?? [];
    this.folders = task.names?.folders ?? [];
    this.listing = task.names ? 'ended' : 'unopened';
  }

  get isHeld(): boolean {
    return this.held !== undefined;
  }

  get fd(): number {
    if (this.held === undefined) throw new Error('the folder is not held');
    return this.held;
  }

  get isListed(): boolean {
    return this.listing === 'ended';
  }

  listMore(): void {
    try {
      if (this.listing === 'unopened') this.listing = openListing(this.fd);
      for (let read = 0; read < BATCH && this.listing !== 'ended'; read++) {
        const entry = this.listing.readSync();
        if (!entry) this.endListing();
        else if (entry.isDirectory()) this.folders.push(rawName(entry.name));
        else if (this.listsFiles) this.files.push(rawName(entry.name));
      }
    } catch (error) {
      this.endListing();
      throw error;
    }
  }

  /** Splits off work for another thread, if there is enough to be worth a message. */
  split(): Task | undefined {
    if (!this.isHeld || (this.files.length < FEWEST_FILES_TO_SHARE && this.folders.length < 2)) return undefined;
    const fd = duplicate(this.fd);
    const take = (names: RawName[]): RawName[] => names.splice(this.isListed ? Math.ceil(names.length / 2) : 0);
    return {
      fd,
      path: this.path,
      thorough: this.thorough,
      names: { files: take(this.files), folders: take(this.folders) },
    };
  }

  /** Gives up the descriptor while the walk is far below, so that depth cannot exhaust them. */
  release(): void {
    if (!this.isHeld || !this.isListed) return;
    this.inode = fstatSync(this.fd, { bigint: true }).ino;
    this.close();
  }

  /** Comes back up through `..`. False if the child has been moved, so that `..` is now some other folder. */
  regain(child: Folder, device: number): boolean {
    const fd = hold(pathIn(child.fd, '..'));
    const parent = fstatSync(fd, { bigint: true });
    if (parent.ino === this.inode && Number(parent.dev) === device) this.held = fd;
    else closeSync(fd);
    return this.isHeld;
  }

  close(): void {
    this.endListing();
    if (this.held !== undefined) closeSync(this.held);
    this.held = undefined;
  }

  private endListing(): void {
    if (typeof this.listing === 'object') this.listing.closeSync();
    this.listing = 'ended';
  }
}

// Where a filesystem lists no types, Node stats each name itself, and only bytes survive that round trip.
// It supports this encoding, though its typings leave it out.
export function openListing(fd: number): Dir {
  return opendirSync(Buffer.from(pathOf(fd)), { encoding: 'buffer' as BufferEncoding, bufferSize: 128 });
}

function rawName(name: string | Buffer): RawName {
  return name.toString('latin1');
}
