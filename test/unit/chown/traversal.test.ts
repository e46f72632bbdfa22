// Drives one thread's walk step by step, so that the app's change lands at an exact moment.
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { repairHeld } from '../../../webhook/chown/entry.js';
import { hold } from '../../../webhook/chown/handle.js';
import { Tally } from '../../../webhook/chown/tally.js';
import { Traversal } from '../../../webhook/chown/traversal.js';
import { files, GROUP, make, owned, ownership, scratchFolder, survey } from './tree.js';

const goalFor = (root) => ({ group: GROUP, since: Infinity, device: fs.statSync(root).dev });

function start(root, { thorough = true, ...pass } = {}) {
  const tally = new Tally();
  const task = { fd: hold(root), path: root, thorough };
  fs.chownSync(root, -1, GROUP);
  const turn = { root: hold(root), takeover: { at: Infinity, from: 0 } };
  const traversal = new Traversal(task, { ...goalFor(root), ...turn, deep: true, ...pass }, tally, (path, error) => {
    throw new Error(`failed on ${path}`, { cause: error });
  });
  return {
    tally,
    list: () => traversal.step(),
    until(entries) {
      while (tally.get('entries') < entries) expect(traversal.step()).toBe(true);
    },
    finish() {
      while (traversal.step());
      fs.closeSync(turn.root);
    },
  };
}

function swapForSymlink(path, target) {
  fs.renameSync(path, `${path}.away`);
  fs.symlinkSync(target, path);
}

describe('a symlink swapped in', () => {
  it('for a file or folder that is already listed is not followed', () => {
    const outside = make(scratchFolder(), { secret: 0o600 });
    const root = make(scratchFolder(), { file: 0o600, 'folder/': 0o700 });
    const before = survey(outside);
    const walk = start(root);

    walk.list();
    swapForSymlink(join(root, 'file'), join(outside, 'secret'));
    swapForSymlink(join(root, 'folder'), outside);
    walk.finish();

    expect(survey(outside)).toEqual(before);
    expect([ownership(root, 'file'), ownership(root, 'folder')]).toEqual([owned(0o777), owned(0o777)]);
  });

  it('for the folder being walked is not followed, and the walk goes on in the real one', () => {
    const outside = make(scratchFolder(), files('file', 200));
    const root = make(scratchFolder(), { 'folder/': 0o700, ...files('folder/file', 200) });
    const before = survey(outside);
    const walk = start(root);

    walk.until(2);
    swapForSymlink(join(root, 'folder'), outside);
    walk.finish();

    expect(survey(outside)).toEqual(before);
    expect(walk.tally.get('changed')).toBe(201);
  });

  it('between the stat and the chmod is not followed', () => {
    const root = make(scratchFolder(), { file: 0o600, secret: 0o600 });
    const before = ownership(root, 'secret');
    const fd = hold(join(root, 'file'));
    const stats = fs.fstatSync(fd);

    swapForSymlink(join(root, 'file'), 'secret');
    repairHeld(fd, stats, goalFor(root));
    fs.closeSync(fd);

    expect([ownership(root, 'file.away'), ownership(root, 'secret')]).toEqual([owned(0o660), before]);
  });
});

describe('a tree that changes under the walk', () => {
  it('may lose entries, or have a file become a folder', () => {
    const root = make(scratchFolder(), { gone: 0o600, 'gone-too/': 0o700, turns: 0o600 });
    const walk = start(root);

    walk.list();
    for (const name of ['gone', 'gone-too', 'turns']) fs.rmSync(join(root, name), { recursive: true });
    make(root, { 'turns/': 0o700, 'turns/file': 0o600 });
    walk.finish();

    expect(survey(join(root, 'turns'))).toEqual({ '': owned(0o2770), file: owned(0o660) });
  });

  it('asks for another pass when the way back up from a deep folder leads elsewhere', () => {
    const root = make(scratchFolder(), { [`top/${'d/'.repeat(60)}`]: 0o700 });
    const walk = start(root);

    walk.until(61);
    fs.renameSync(join(root, 'top/d/d'), join(root, 'moved'));
    walk.finish();

    expect(walk.tally.get('lost')).toBe(1);
  });

  it('is swept for what was renamed behind its back, in the folders that were written to and no others', () => {
    const root = make(scratchFolder(), { 'a/': 0o700, 'a/busy/': 0o700, 'a/quiet/': 0o700, ...files('a/quiet/', 100) });
    const late = make(scratchFolder(), { 'folder/': 0o700, 'folder/file': 0o600 });
    start(root).finish();
    const since = Date.now() + 3_600_000;

    fs.renameSync(join(late, 'folder'), join(root, 'a/busy/folder'));
    make(root, { 'a/busy/file': 0o600 });
    fs.utimesSync(join(root, 'a/busy'), new Date(), new Date(since + 1000));
    const sweep = start(root, { thorough: false, since });
    sweep.finish();

    expect(new Set(Object.values(survey(join(root, 'a'))))).toEqual(new Set([owned(0o660), owned(0o2770)]));
    expect(sweep.tally.get('entries')).toBe(6);
  });
});

it('gives back every descriptor', () => {
  const root = make(scratchFolder(), { [`${'d/'.repeat(60)}`]: 0o700, ...files('d/file', 1500) });
  const open = () => fs.readdirSync('/proc/self/fd').length;
  const before = open();

  start(root).finish();

  expect(open()).toBe(before);
});
