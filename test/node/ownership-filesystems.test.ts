// What `stowage chown` does on filesystems that only root can set up. Each mount lives in a namespace of its own.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { chown } from '../unit/chown/command.js';
import { make, owned, ownership, scratchFolder } from '../unit/chown/tree.js';

/** Runs the walk, as "$@", within a script whose working directory is `folder`. */
const within = (folder, script) => ({ launcher: ['unshare', '--mount', 'sh', '-ec', `cd "$0"; ${script}`, folder] });

it("never leaves the volume's filesystem", async () => {
  const root = make(scratchFolder(), { 'mounted/': 0o700, bound: 0o600, own: 0o600 });
  const script = `mount -t tmpfs -o mode=700 tmpfs mounted; umask 077; touch mounted/file; mount --bind mounted/file bound
    "$@"; stat -c '%n %g %a' mounted mounted/file`;

  const { output } = await chown([root], within(root, script));

  expect(output).toMatch(/finished: .*, 1 changed\nmounted 0 700\nmounted\/file 0 600\n$/);
  expect([ownership(root), ownership(root, 'own')]).toEqual([owned(0o2770), owned(0o660)]);
});

it('walks a filesystem that lists no entry types, with a name that is not UTF-8', async () => {
  const base = make(scratchFolder(), { 'content/': 0o755, 'volume/': 0o755 });
  const folder = Buffer.concat([Buffer.from(join(base, 'content/')), Buffer.from([0xff])]);
  fs.mkdirSync(folder);
  fs.writeFileSync(Buffer.concat([folder, Buffer.from('/file')]), '', { mode: 0o600 });
  execFileSync('mkfs.ext4', ['-q', '-O', '^filetype', '-d', 'content', 'disk', '8M'], { cwd: base });
  const script = `mount -o loop disk volume; "$@"; find volume -type f -printf '%G %m'`;

  const { output } = await chown([join(base, 'volume')], within(base, script));

  expect(output).toMatch(new RegExp(`: finished: .*\n${owned(0o660)}$`));
});

it('leaves the root as it was when it may change the mode but not the group', async () => {
  const root = make(scratchFolder(), { file: 0o600, './': 0o2755 });

  const { code, output } = await chown([root], { launcher: ['setpriv', '--bounding-set', '-chown'] });

  expect([code, ownership(root)]).toEqual([1, owned(0o2755, 0)]);
  expect(output).toContain('EPERM: operation not permitted, chown. It takes root with CHOWN');
});

it('says so when the volume is read-only', async () => {
  const root = scratchFolder();

  const { code, output } = await chown([root], within(root, 'mount --bind -o ro "$0" "$0"; "$@"'));

  expect([code, output]).toEqual([1, expect.stringContaining('Mount the volume read-write.')]);
});
