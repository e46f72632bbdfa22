// When a volume is walked a second time: after a failure, and on request.
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { chown, refusing, startHeld, startPaused } from './command.js';
import { make, owned, ownership, scratchFolder, survey } from './tree.js';

describe('an entry that cannot be changed', () => {
  it('does not cost new files their group, whether they come during the walk or after it', async () => {
    const root = make(scratchFolder(), { 'folder/': 0o700, 'folder/stuck': 0o600, 'folder/last': 0o600 });
    const walk = await startHeld('chown', 'last', [root], refusing('stuck'));

    make(root, { during: 0o640 });
    walk.resume();

    expect((await walk.ended).code).toBe(1);
    expect([ownership(root), ownership(root, 'during')]).toEqual([owned(0o6770), owned(0o640)]);
  });

  it('is tried again by the next start, which keeps the setgid bit meanwhile', async () => {
    const root = make(scratchFolder(), { stuck: 0o600 });
    await chown([root], refusing('stuck'));

    const next = await startPaused([root]);
    expect(ownership(root)).toBe(owned(0o6770));
    await next.resume();

    expect((await next.ended).code).toBe(0);
    expect(survey(root)).toEqual({ '': owned(0o2770), stuck: owned(0o660) });
  });
});

describe('--full', () => {
  async function restoredVolume() {
    const root = scratchFolder();
    await chown([root]);
    return make(root, { restored: 0o600 });
  }
  const asSidecar = (root) => ['--full', '--state', join(scratchFolder(), 'state'), root];

  it('walks a volume whose root says finished', async () => {
    const root = await restoredVolume();

    expect((await chown(['--full', root])).code).toBe(0);

    expect(survey(root)).toEqual({ '': owned(0o2770), restored: owned(0o660) });
  });

  it('leaves an interrupted walk for the next pod, which has no --full', async () => {
    const root = await restoredVolume();
    const walk = await startPaused(['--full', root]);
    walk.child.kill('SIGKILL');
    await walk.ended;

    await chown([root]);

    expect(ownership(root, 'restored')).toBe(owned(0o660));
  });

  it('does not start over after a restart', async () => {
    const root = await restoredVolume();
    const args = asSidecar(root);
    await chown(args);
    const before = survey(make(root, { 'private/': 0o700, './': 0o700 }));

    expect(await chown(args)).toEqual({ code: 0, output: expect.stringContaining('already belongs to group') });
    expect(survey(root)).toEqual(before);
  });

  it('completes its walk after a restart, whatever the root says by then', async () => {
    const root = await restoredVolume();
    const args = asSidecar(root);
    await chown(args, refusing('restored'));
    make(root, { './': 0o2770 });

    expect((await chown(args)).code).toBe(0);

    expect(ownership(root, 'restored')).toBe(owned(0o660));
  });
});
