import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { chown, refusing, startChown, startHeld, startPaused } from './command.js';
import { files, FORMER_GROUP, make, owned, ownership, scratchFolder, survey } from './tree.js';

describe('stowage chown beside an app', () => {
  it('opens every root, and clears its setgid bit, before it walks any', async () => {
    const roots = [0, 1].map(() => make(scratchFolder(), { file: 0o600, './': 0o2700 }));
    const before = ownership(roots[0], 'file');

    const walk = await startPaused(roots);
    await walk.says(`"${roots[1]}": the root is usable`);

    expect(roots.map((root) => ownership(root))).toEqual([owned(0o770), owned(0o770)]);
    expect(ownership(roots[0], 'file')).toBe(before);
    await walk.resume();
    expect((await walk.ended).code).toBe(0);
  });

  it('finishes an empty volume before the app starts, however long the others take', async () => {
    const [empty, full] = [scratchFolder(), make(scratchFolder(), { file: 0o600 })];
    const walk = await startPaused([full, empty]);

    await walk.says(`"${empty}": finished: it is empty`);

    expect([ownership(empty), ownership(full)]).toEqual([owned(0o2770), owned(0o770)]);
  });

  it('gives the group to what the app has made or changed, but never widens it', async () => {
    const root = make(scratchFolder(), { 'pgdata/': 0o755, 'pgdata/old': 0o600, narrowed: 0o644 });
    const walk = await startPaused([root]);

    make(root, { key: 0o600, 'private/': 0o700, 'private/key': 0o400, 'pgdata/': 0o700, narrowed: 0o600, './': 0o750 });
    await walk.resume();

    expect((await walk.ended).output).toContain("5 left with the app's own mode");
    expect(survey(root)).toEqual({
      '': owned(0o2750),
      key: owned(0o600),
      narrowed: owned(0o600),
      private: owned(0o2700),
      'private/key': owned(0o400),
      pgdata: owned(0o2700),
      'pgdata/old': owned(0o660),
    });
  });

  it("still knows the app's changes after it is killed and restarted", async () => {
    const root = make(scratchFolder(), { old: 0o600, stuck: 0o600 });
    const state = join(scratchFolder(), 'state');
    const first = startChown(['--stay', '--state', state, root], refusing('stuck'));
    await first.says('idle');
    make(root, { key: 0o600, './': 0o700 });
    first.child.kill('SIGKILL');

    expect((await chown(['--state', state, root])).code).toBe(0);

    expect(survey(root)).toEqual({ '': owned(0o2700), key: owned(0o600), old: owned(0o660), stuck: owned(0o660) });
  });

  it("does not take an entry that it left half done for another walk's, after it is killed and restarted", async () => {
    const root = scratchFolder();
    await chown([root], { group: FORMER_GROUP });
    make(root, { './': 0o700, stray: 0o600 });
    const state = join(scratchFolder(), 'state');
    const first = await startHeld('chown', 'stray', ['--state', state, root]);
    first.child.kill('SIGKILL');
    await first.ended;
    expect(ownership(root, 'stray')).toBe(owned(0o660, process.getgid()));

    expect((await chown(['--state', state, root])).code).toBe(0);

    expect(survey(root)).toEqual({ '': owned(0o2770), stray: owned(0o660) });
  });

  it('does not guess when its state file is damaged', async () => {
    const root = make(scratchFolder(), { key: 0o600 });
    const state = join(scratchFolder(), 'state');
    fs.writeFileSync(state, '{"/data": "soon"}');
    const before = survey(root);

    expect(await chown(['--state', state, root])).toEqual({
      code: 2,
      output: `stowage: cannot use the state file "${state}": it was not written by stowage chown\n`,
    });
    expect(survey(root)).toEqual(before);
  });

  it('stops on SIGTERM with the root unfinished, and the next start completes the walk', async () => {
    const root = make(scratchFolder(), files('file', 200));
    const walk = await startPaused([root]);

    walk.child.kill('SIGTERM');
    await walk.resume();

    expect(await walk.ended).toEqual({
      code: 143,
      output: expect.stringContaining('not finished: stopped by SIGTERM'),
    });
    expect(ownership(root)).toBe(owned(0o770));
    expect((await chown([root])).code).toBe(0);
    expect(new Set(Object.values(survey(root)))).toEqual(new Set([owned(0o660), owned(0o2770)]));
  });

  it.each([
    ['a finished walk', 'absent', 'finished: 1 entries'],
    ['a failed walk', 'file', 'not finished'],
    ['a root that it may not change', 'volume', 'a share that squashes root'],
  ])('with --stay, lets the app start and idles after %s', async (_case, refused, message) => {
    const base = make(scratchFolder(), { 'volume/': 0o755, 'volume/file': 0o600 });
    const walk = startChown(['--stay', '--state', join(base, 'state'), join(base, 'volume')], refusing(refused));

    await walk.says('idle until the pod ends');

    expect(fs.existsSync(join(base, 'state'))).toBe(true);
    expect(walk.child.kill('SIGTERM')).toBe(true);
    expect(await walk.ended).toEqual({ code: 0, output: expect.stringContaining(message) });
  });

  it('changes nothing outside the volume while the app keeps swapping entries for symlinks', async () => {
    const outside = make(scratchFolder(), files('file', 50));
    const root = scratchFolder();
    for (let index = 0; index < 40; index++) make(root, { [`${index}/`]: 0o700, ...files(`${index}/file`, 50) });
    const before = survey(outside);
    const app = spawn(process.execPath, [
      '-e',
      `(${swapForEver})(require('node:fs'), ...process.argv.slice(1))`,
      root,
      outside,
    ]);
    onTestFinished(async () => void (app.kill('SIGKILL') && (await once(app, 'exit'))));
    await once(app.stdout, 'data');

    for (let run = 0; run < 3; run++) {
      fs.chmodSync(root, 0o700);
      expect((await chown([root])).output).toContain(': finished');
    }

    expect(app.exitCode).toBeNull();
    expect(survey(outside)).toEqual(before);
  });
});

function swapForEver(fileSystem, root, outside) {
  console.log('swapping');
  for (let turn = 0; ; turn++) {
    const folder = `${root}/${turn % 40}`;
    for (const [path, target] of [
      [folder, outside],
      [`${folder}/file${turn % 50}`, `${outside}/file0`],
    ]) {
      fileSystem.renameSync(path, `${path}.away`);
      fileSystem.symlinkSync(target, path);
      fileSystem.unlinkSync(path);
      fileSystem.renameSync(`${path}.away`, path);
    }
  }
}
