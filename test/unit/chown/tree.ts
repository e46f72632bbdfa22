import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { onTestFinished } from 'vitest';

/** Groups that no new file has, so that a missing chown always shows. */
export const [GROUP, NEWER_GROUP, FORMER_GROUP] = [4242, 4343, 4444, 4545].filter((gid) => gid !== process.getgid());

/** Root changes groups for real. Other users cannot, and keep them in a ledger. */
export const ledger = process.getuid() === 0 ? undefined : createRequire(import.meta.url)('./groups.cjs');

export function scratchFolder() {
  if (ledger && !process.env.GROUP_LEDGER) {
    // One for each test, since inode numbers are used again.
    process.env.GROUP_LEDGER = temporaryFolder();
    onTestFinished(() => void delete process.env.GROUP_LEDGER);
  }
  return temporaryFolder();
}

function temporaryFolder() {
  const path = fs.mkdtempSync(join(tmpdir(), 'stowage-chown-'));
  // fs.rm cannot reach below PATH_MAX.
  onTestFinished(() => void execFileSync('sh', ['-c', 'chmod -R u+rwx "$0" && rm -rf "$0"', path]));
  return path;
}

/** Makes entries with exact modes, whatever the umask. A name that ends in a slash is a folder. */
export function make(root, entries) {
  for (const [name, mode] of Object.entries(entries)) {
    if (name.endsWith('/')) fs.mkdirSync(join(root, name), { recursive: true });
    else fs.writeFileSync(join(root, name), '');
    fs.chmodSync(join(root, name), mode);
  }
  return root;
}

export function files(prefix, count, mode = 0o600) {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`${prefix}${index}`, mode]));
}

/** Group and mode, as in `4242 2770`. */
export function ownership(...path) {
  const { gid, mode } = fs.lstatSync(path.length > 1 ? join(...path) : path[0]);
  return owned(mode & 0o7777, gid);
}

export function owned(mode, group = GROUP) {
  return `${group} ${mode.toString(8)}`;
}

/** The ownership of everything in a tree, by relative path with one character per byte. */
export function survey(root) {
  const format = '%P\\0%i %G %m\\0';
  const listing = execFileSync('find', [root, '-printf', format], { encoding: 'latin1', maxBuffer: 2 ** 28 });
  const entries = Array.from(listing.matchAll(/([^\0]*)\0(\d+) (\d+) (\d+)\0/g), ([, path, inode, group, mode]) => {
    return [path, `${ledger?.groupOf(inode, group) ?? group} ${mode}`];
  });
  return Object.fromEntries(entries);
}

const NAMES = ['plain', 'with space', 'line\nbreak', '-rf', '\xff\xfe', 'caf\xc3\xa9', '.hidden', 'x'.repeat(200)];

/** Builds the same tree for the same seed: every kind of entry, every mode bit, and names that are not UTF-8. */
export function generateTree(root, { seed, size, highestMode = 0o7777 }) {
  const recipe = fc.record({
    kind: fc.constantFrom('file', 'file', 'file', 'folder', 'folder', 'symlink', 'dangling', 'link', 'fifo'),
    name: fc.constantFrom(...NAMES),
    mode: fc.nat(highestMode),
    pick: fc.nat(),
  });
  const bytes = (path) => Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, 'latin1')]);
  const entries = [];
  const choose = (kind, pick) => {
    const candidates = entries.filter((entry) => entry.kind === kind && entry.path.length < 2000);
    return candidates[pick % candidates.length];
  };
  for (const [index, { kind, name, mode, pick }] of fc
    .sample(recipe, { seed, numRuns: size, unbiased: true })
    .entries()) {
    const path = `${choose('folder', pick)?.path.concat('/') ?? ''}${name}${index}`;
    const original = choose('file', pick);
    if (kind === 'link' && !original) continue;
    if (kind === 'file') fs.writeFileSync(bytes(path), '');
    if (kind === 'folder') fs.mkdirSync(bytes(path));
    if (kind === 'symlink') fs.symlinkSync('..', bytes(path));
    if (kind === 'dangling') fs.symlinkSync('nowhere', bytes(path));
    if (kind === 'link') fs.linkSync(bytes(original.path), bytes(path));
    if (kind === 'fifo') {
      execFileSync('mkfifo', [join(root, 'fifo')]);
      fs.renameSync(join(root, 'fifo'), bytes(path));
    }
    const isSymlink = kind === 'symlink' || kind === 'dangling';
    entries.push({ path, kind, mode: isSymlink ? 0o777 : kind === 'link' ? original.mode : mode });
  }
  // Children first, since a folder's new mode may lock its owner out.
  for (const { path, kind, mode } of entries.toReversed()) {
    if (['file', 'folder', 'fifo'].includes(kind)) fs.chmodSync(bytes(path), mode);
  }
  return entries;
}
