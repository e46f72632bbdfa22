import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { chown, refusing } from './command.js';
import { files, generateTree, GROUP, make, owned, ownership, scratchFolder, survey } from './tree.js';

describe('stowage chown on a volume at rest', () => {
  it.each([1, 2, 3])("adds the kubelet's bits to every entry and removes none (seed %i)", async (seed) => {
    const root = scratchFolder();
    const entries = generateTree(root, { seed, size: 400 });

    expect((await chown([root])).code).toBe(0);

    const expected = entries.map(({ path, kind, mode }) => [path, owned(mode | (kind === 'folder' ? 0o2770 : 0o660))]);
    expect(survey(root)).toEqual({ '': owned(0o2770), ...Object.fromEntries(expected) });
  });

  it('does not look below the root of a finished volume', async () => {
    const root = scratchFolder();
    await chown([root]);
    const before = survey(make(root, { restored: 0o600 }));

    expect(await chown([root])).toEqual({ code: 0, output: `"${root}": already belongs to group ${GROUP}\n` });
    expect(survey(root)).toEqual(before);
  });

  it('leaves entries that are already right untouched, and writes nothing', async () => {
    const root = make(scratchFolder(), { 'a/': 0o755, 'a/right': 0o644 });
    await chown([root]);
    make(root, { 'a/wrong': 0o600, './': 0o770 });
    const times = () => [
      fs.statSync(join(root, 'a/right')).ctimeMs,
      fs.statSync(join(root, 'a')).ctimeMs,
      fs.statSync(root).mtimeMs,
    ];
    const before = times();

    expect((await chown([root])).output).toMatch(/finished: 3 entries in [\d.]+ s \([\d,]+\/s\), 1 changed\n$/);
    expect(times()).toEqual(before);
  });

  it('lists a large folder in batches that its threads share, and visits each entry once', async () => {
    const root = make(scratchFolder(), {
      ...files('file', 6000),
      ...Object.fromEntries(Object.keys(files('folder', 1500)).map((name) => [`${name}/`, 0o700])),
    });

    expect((await chown([root])).output).toMatch(/finished: 7,500 entries .*, 7,500 changed/);
    expect(new Set(Object.values(survey(root)))).toEqual(new Set([owned(0o660), owned(0o2770)]));
  });

  it('walks a tree that is deeper than PATH_MAX and than its descriptor limit', async () => {
    const root = make(scratchFolder(), { 'deep/': 0o700 });
    for (let level = 0; level < 1500; level++) {
      make(root, { 'next/': 0o700, 'next/side/': 0o700, 'next/file': 0o600 });
      fs.renameSync(join(root, 'deep'), join(root, 'next/deep'));
      fs.renameSync(join(root, 'next'), join(root, 'deep'));
    }

    const { output } = await chown([root], { launcher: ['sh', '-c', 'ulimit -n 256 && exec "$@"', 'sh'] });

    expect(output).toMatch(/finished: 4,501 entries .*, 4,501 changed/);
    expect(new Set(Object.values(survey(root)))).toEqual(new Set([owned(0o660), owned(0o2770)]));
  });

  it('repairs the rest and marks the root for another try when an entry is refused, and quotes its name', async () => {
    const name = 'stuck\n"data": finished\x1b[2J\u202e';
    const root = make(scratchFolder(), { [name]: 0o600, other: 0o600 });

    const { code, output } = await chown([root], refusing(name));

    expect(code).toBe(1);
    expect(output.split('\n')).toContain(
      `cannot change "${root}/stuck\\n\\"data\\": finished\\u001b[2J\\u{202e}": EPERM: operation not permitted, chmod`,
    );
    expect(output).toContain('not finished: 1 entry could not be changed');
    expect([ownership(root), ownership(root, 'other')]).toEqual([owned(0o6770), owned(0o660)]);
  });

  it('says what is wrong with each bad path, and still walks the good one', async () => {
    const base = make(scratchFolder(), { 'good/': 0o755, 'target/': 0o755, file: 0o644 });
    fs.symlinkSync('target', join(base, 'link'));
    const before = ownership(base, 'target');

    const { code, output } = await chown(['missing', 'file', 'link/', 'good'].map((name) => `${base}/${name}`));

    expect(code).toBe(1);
    expect(output.split('\n').slice(0, 3)).toEqual([
      `"${base}/missing": cannot give it to group ${GROUP}: ENOENT: no such file or directory, lstat.`,
      `"${base}/file": cannot give it to group ${GROUP}: it is not a folder.`,
      `"${base}/link": cannot give it to group ${GROUP}: it is a symlink, and symlinks are never followed.`,
    ]);
    expect([ownership(base, 'good'), ownership(base, 'target')]).toEqual([owned(0o2775), before]);
  });

  it('does not take an empty path for the working directory', async () => {
    const root = scratchFolder();
    const before = ownership(root);

    const outcome = await chown([''], { launcher: ['sh', '-c', 'cd "$0" && exec "$@"', root] });

    expect(outcome).toEqual({ code: 2, output: 'stowage: a path is empty\n' });
    expect(ownership(root)).toBe(before);
  });

  it.each(['staff', '-1', '1.5', '', '4294967295'])('refuses the group "%s"', async (group) => {
    const { code, output } = await chown([scratchFolder()], { group });

    expect(code).toBe(2);
    expect(output).toContain('Expected a numeric group ID');
  });
});
