// Two pods with different groups share a volume, and their walks overlap.
import fs from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { chown, HURRIED, startChown, startHeld, startPaused } from './command.js';
import { files, FORMER_GROUP, GROUP, make, NEWER_GROUP, owned, ownership, scratchFolder, survey } from './tree.js';

const NEWER = { group: NEWER_GROUP };
const WHY = `the root now has group ${NEWER_GROUP}`;

const states = (root) => new Set(Object.values(survey(root)));
const allIn = (group) => new Set([owned(0o660, group), owned(0o2770, group)]);
const stateFile = () => join(scratchFolder(), 'state');

/** What the kubelet does to these entries. It takes a folder after its contents, and so the root last. */
function kubelet(root, group, names = Object.keys(survey(root)).reverse()) {
  for (const path of names.map((name) => join(root, name))) {
    const stats = fs.lstatSync(path);
    fs.lchownSync(path, -1, group);
    fs.chmodSync(path, stats.mode | (stats.isDirectory() ? 0o2770 : 0o660));
  }
}

function sharedVolume() {
  const root = make(scratchFolder(), { 'a/': 0o700, 'a/first': 0o600, 'b/': 0o700, ...files('b/file', 300) });
  kubelet(root, FORMER_GROUP);
  return root;
}

/** The kubelet's walk in two halves, so that another can run in between. */
function kubeletBegins(root, group) {
  const done = ['a/first', 'a'];
  const rest = Object.keys(survey(root)).filter((name) => !done.includes(name));
  kubelet(root, group, done);
  return { end: () => kubelet(root, group, rest.reverse()) };
}

describe('a walk that a newer sidecar overtakes', () => {
  it('stops when the newer one has finished', async () => {
    const root = sharedVolume();
    const older = await startPaused([root]);
    expect((await chown([root], NEWER)).code).toBe(0);

    await older.resume();

    expect(await older.ended).toEqual({ code: 1, output: expect.stringContaining(WHY) });
    expect(states(root)).toEqual(allIn(NEWER_GROUP));
  });

  it('stops, and does not call the root finished, while the newer one is at work', async () => {
    const root = sharedVolume();
    const older = await startHeld('chown', 'first', [root]);
    const newer = await startPaused([root], NEWER);

    older.resume();

    expect(await older.ended).toEqual({ code: 1, output: expect.stringContaining(WHY) });
    expect(ownership(root)).toBe(owned(0o770, NEWER_GROUP));
    await newer.resume();
    expect((await newer.ended).code).toBe(0);
    expect(states(root)).toEqual(allIn(NEWER_GROUP));
  });

  it.each(['first', 'a'])('takes back a chown of "%s" that lands after the newer one has passed', async (name) => {
    const root = sharedVolume();
    const older = await startHeld('chown', name, [root]);
    await chown([root], NEWER);

    older.resume();

    expect((await older.ended).output).toContain(WHY);
    expect(states(root)).toEqual(allIn(NEWER_GROUP));
  });

  it('never leaves its own "finished" on a root whose newer walk was killed', async () => {
    const root = sharedVolume();
    const older = await startHeld('setgid', basename(root), [root]);
    const newer = await startPaused([root], NEWER);
    newer.child.kill('SIGKILL');
    await newer.ended;

    older.resume();

    expect((await older.ended).output).toContain(WHY);
    expect(states(root)).toEqual(allIn(NEWER_GROUP));
  });

  it('does not pass its "finished" on to a newer walk that is just taking the root', async () => {
    const root = sharedVolume();
    const older = await startPaused([root]);
    const state = stateFile();
    fs.mkdirSync(`${state}.new`);
    // With nowhere to write its state, the newer walk ends as soon as it has taken the root.
    const newer = await startHeld('chown', basename(root), ['--state', state, root], NEWER);
    await older.resume();
    await older.ended;

    newer.resume();
    await newer.ended;

    expect(ownership(root)).toBe(owned(0o770, NEWER_GROUP));
  });

  it('completes the walk for the new group if nobody else does, as when the app has changed the root', async () => {
    const root = sharedVolume();
    const sidecar = await startPaused(['--stay', root], HURRIED);

    fs.chownSync(root, -1, NEWER_GROUP);
    await sidecar.resume();
    await sidecar.says(': finished');

    expect(states(root)).toEqual(allIn(NEWER_GROUP));
  });
});

describe('an older sidecar that is restarted', () => {
  it.each([
    ['had finished its walk', FORMER_GROUP],
    ['had found nothing to do', GROUP],
  ])('leaves the volume to the newer group when it %s', async (_case, groupAtFirst) => {
    const root = sharedVolume();
    kubelet(root, groupAtFirst);
    const args = ['--state', stateFile(), root];
    await chown(args);
    await chown([root], NEWER);

    expect(await chown(args)).toEqual({ code: 1, output: expect.stringContaining(WHY) });
    expect(states(root)).toEqual(allIn(NEWER_GROUP));
  });

  it('repairs a late chown that it was killed too soon to take back', async () => {
    const root = sharedVolume();
    const args = ['--state', stateFile(), root];
    const older = await startHeld('chown', 'first', args);
    older.child.kill('SIGKILL');
    await older.ended;
    await chown([root], NEWER);
    fs.chownSync(join(root, 'a/first'), -1, GROUP);

    expect((await chown(args)).output).toContain(WHY);
    expect(states(root)).toEqual(allIn(NEWER_GROUP));
  });
});

describe("a walk that overlaps the kubelet's", () => {
  it('takes back a chown that lands after the kubelet has finished', async () => {
    const root = sharedVolume();
    const older = await startHeld('chown', 'first', [root]);
    kubelet(root, NEWER_GROUP);

    older.resume();

    expect((await older.ended).output).toContain(WHY);
    expect(states(root)).toEqual(allIn(NEWER_GROUP));
  });

  it("leaves the kubelet's work alone, and so may end before the kubelet reaches the root", async () => {
    const root = sharedVolume();
    const older = await startPaused([root]);
    const newer = kubeletBegins(root, NEWER_GROUP);

    await older.resume();
    const { code, output } = await older.ended;
    newer.end();

    expect([code, output]).toEqual([1, expect.stringContaining('another walk has given 2 entries a newer group')]);
    expect(Object.values(survey(root)).filter((state) => !state.startsWith(`${NEWER_GROUP} `))).toEqual([]);
  });

  it('repairs what it overwrote when the kubelet brings the former group back', async () => {
    const root = sharedVolume();
    const older = await startPaused(['--stay', root], HURRIED);
    const newer = kubeletBegins(root, FORMER_GROUP);
    await older.resume();
    await older.says('idle');

    newer.end();

    await older.says(`the root now has group ${FORMER_GROUP}`);
    await expect.poll(() => states(root), { timeout: 30_000 }).toEqual(allIn(FORMER_GROUP));
  });

  it('marks the root unfinished when its pod ends before it can repair that', async () => {
    const root = sharedVolume();
    const older = await startPaused(['--stay', root]);
    const newer = kubeletBegins(root, FORMER_GROUP);
    await older.resume();
    await older.says('idle');

    older.child.kill('SIGSTOP');
    newer.end();
    older.child.kill('SIGTERM');
    older.child.kill('SIGCONT');

    expect((await older.ended).output).toContain('not finished: stopped by SIGTERM');
    expect(ownership(root)).toBe(owned(0o770, FORMER_GROUP));
  });

  it('does nothing about a later walk that did not overlap its own', async () => {
    const root = sharedVolume();
    const older = startChown(['--stay', root]);
    await older.says('idle');

    kubelet(root, NEWER_GROUP);
    older.child.kill('SIGTERM');

    expect((await older.ended).output).toMatch(/idle until the pod ends\n$/);
    expect(states(root)).toEqual(allIn(NEWER_GROUP));
  });

  it("does not take a file that the app renames, or copies with its times, for the kubelet's work", async () => {
    const root = sharedVolume();
    kubelet(root, NEWER_GROUP, ['a/first']);
    const walk = await startPaused([root]);

    fs.renameSync(join(root, 'a/first'), join(root, 'a/renamed'));
    make(root, { copy: 0o660 });
    fs.utimesSync(join(root, 'copy'), 1, 1);
    await walk.resume();

    expect((await walk.ended).code).toBe(0);
    expect(states(root)).toEqual(allIn(GROUP));
  });
});
