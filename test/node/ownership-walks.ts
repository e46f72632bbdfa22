// Catching a walk half way.
import fs from 'node:fs';
import { join } from 'node:path';
import { until } from './ownership-pods.js';

const FOLDERS = 60;
const FILES_PER_FOLDER = 500;

export const BALLAST_ENTRIES = FOLDERS * (FILES_PER_FOLDER + 1);

/** Enough files that a walk takes a few tenths of a second. */
export function addBallast(root) {
  for (let folder = 0; folder < FOLDERS; folder++) {
    fs.mkdirSync(join(root, `ballast${folder}`), 0o755);
    for (let file = 0; file < FILES_PER_FOLDER; file++)
      fs.writeFileSync(join(root, `ballast${folder}/${file}`), '', { mode: 0o600 });
  }
}

export function walkUnderWay(root, group) {
  const folders = Array.from({ length: FOLDERS }, (_, folder) => join(root, `ballast${folder}`));
  const reached = () => folders.filter((folder) => fs.statSync(folder).gid === group).length;
  return until('the walk to begin', () => reached() >= FOLDERS / 10, { interval: 2 });
}

/** Freezes this cluster's sidecar in mid-walk, as a volume of millions of files would hold it, and returns its PID. */
export async function freezeWalk(root, volumeName, group) {
  await walkUnderWay(root, group);
  const { dev, ino } = fs.statSync(root);
  const mountsTheVolume = (pid) => {
    try {
      const mounted = fs.statSync(`/proc/${pid}/root/volumes/${volumeName}`);
      return (
        mounted.dev === dev && mounted.ino === ino && fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('chown')
      );
    } catch {
      return false;
    }
  };
  const pid = Number(fs.readdirSync('/proc').find(mountsTheVolume));
  process.kill(pid, 'SIGSTOP');
  return pid;
}
