// An ext4 disk image full of empty files. Mounting it afresh empties its inode cache, as moving a pod does.
import { existsSync, renameSync } from 'node:fs';
import { outputOf, run } from '../test/support/run.js';

export const FILES_PER_FOLDER = 1000;

const FILL = `mount -o loop "$0" /mnt; cd /mnt; umask 022
  seq "$1" | xargs -P 2 -I @ sh -c 'mkdir @ && cd @ && seq -f file-%g ${FILES_PER_FOLDER} | xargs touch'`;

export async function makeDisk(image: string, files: number): Promise<void> {
  if (existsSync(image)) return;
  const partial = `${image}.partial`;
  const inodes = Math.ceil(files * 1.02) + 1000;
  const size = `${Math.ceil(inodes / 1000) + 1024}M`;
  await outputOf(run(['mkfs.ext4', '-qF', '-E', 'lazy_itable_init=0', '-N', String(inodes), partial, size]));
  await outputOf(run(['unshare', '--mount', 'sh', '-ec', FILL, partial, String(Math.ceil(files / FILES_PER_FOLDER))]));
  renameSync(partial, image);
}
