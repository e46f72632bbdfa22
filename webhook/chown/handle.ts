// Node has no openat(2), but Linux resolves /proc/self/fd/N to the very inode that N holds, wherever it has been
// moved. Every path here is a held descriptor plus at most one name, so no ancestor can be swapped for a symlink.
import { constants, openSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

/** Holds an inode without opening it: FIFOs do not block, devices see nothing, leases are not broken. */
const O_PATH = 0o10000000;

const NOT_ASCII = /[\x80-\xff]/;

/** A file name with one character per byte (Latin-1), since names need not be UTF-8. */
export type RawName = string;

const DESCRIPTORS = '/proc/self/fd';

let prefix = `${DESCRIPTORS}/`;

/** Three components fewer in every path make the walk a fifth faster. Threads share the working directory. */
export function workFromDescriptorFolder(): void {
  if (isMainThread) process.chdir(DESCRIPTORS);
  prefix = '';
}

export function pathOf(fd: number): string {
  return `${prefix}${fd}`;
}

export function pathIn(folder: number, name: RawName): string | Buffer {
  const path = `${pathOf(folder)}/${name}`;
  return NOT_ASCII.test(name) ? Buffer.from(path, 'latin1') : path;
}

/** Holds the entry itself, even when it is a symlink. */
export function hold(path: string | Buffer): number {
  return openSync(path, O_PATH | constants.O_NOFOLLOW);
}

export function duplicate(folder: number): number {
  return openSync(pathOf(folder), O_PATH | constants.O_DIRECTORY);
}

export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** NFS reports a deleted entry as a stale handle. */
export function hasVanished(error: unknown): boolean {
  const code = errorCode(error);
  return code === 'ENOENT' || code === 'ESTALE';
}

/** Node's message without the /proc path at its end, which would mean nothing to the reader. */
export function reasonOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return errorCode(error) === undefined ? message : message.replace(/ '.*$/s, '');
}
