import { closeSync } from 'node:fs';
import { resolve } from 'node:path';
import { errorCode, reasonOf, workFromDescriptorFolder } from './handle.js';
import { quote, type Log } from './report.js';
import { finishIfEmpty, openRoot, type Root } from './root.js';
import { readStartTimes, writeStartTimes, type StartTimes } from './state.js';
import { VolumeWalk } from './volume.js';

export interface ChownRequest {
  readonly group: number;
  readonly paths: readonly string[];
  /** Written once every root has been dealt with, and read back after a restart. */
  readonly stateFile?: string | undefined;
}

const NOT_ALLOWED =
  'It takes root with CHOWN and FOWNER, and a share that squashes root refuses even that: ' +
  'set the group on the file server, or export the share with no_root_squash.';

const ADVICE: Readonly<Record<string, string>> = {
  EPERM: NOT_ALLOWED,
  EACCES: NOT_ALLOWED,
  EROFS: 'Mount the volume read-write.',
  EINVAL: 'The file server or the user namespace does not know this group.',
};

/** Gives each volume to the group, as the kubelet would. True if all are finished. Changes the working directory. */
export async function chownVolumes(request: ChownRequest, log: Log, signal: AbortSignal): Promise<boolean> {
  const { roots, allOpened } = openRoots(request, log);
  workFromDescriptorFolder();
  let succeeded = allOpened;
  for (const root of roots) {
    if (signal.aborted || !(await new VolumeWalk(root, log, signal).run())) succeeded = false;
    closeSync(root.fd);
  }
  return succeeded;
}

/** Every root is opened before any is walked, because the app waits for them all. */
function openRoots({ group, paths, stateFile }: ChownRequest, log: Log): { roots: Root[]; allOpened: boolean } {
  const times: StartTimes = stateFile === undefined ? new Map<string, number>() : useState(stateFile, readStartTimes);
  const roots: Root[] = [];
  let allOpened = true;
  for (const path of new Set(paths.map((given) => resolve(given)))) {
    try {
      const root = openRoot(path, group, times.get(path));
      if (root) times.set(path, root.goal.since);
      if (!root) {
        log(`${quote(path)}: already belongs to group ${group}`);
      } else if (finishIfEmpty(root)) {
        closeSync(root.fd);
        log(`${quote(path)}: finished: it is empty`);
      } else {
        roots.push(root);
        log(`${quote(path)}: the root is usable; giving the rest to group ${group}`);
      }
    } catch (error) {
      allOpened = false;
      const advice = ADVICE[errorCode(error) ?? ''] ?? '';
      log(`${quote(path)}: cannot give it to group ${group}: ${reasonOf(error)}. ${advice}`.trimEnd());
    }
    // The app starts beside the volumes that were not opened too, and may narrow them before a restart.
    if (!times.has(path)) times.set(path, performance.timeOrigin);
  }
  if (stateFile !== undefined) useState(stateFile, (file) => writeStartTimes(file, times));
  return { roots, allOpened };
}

function useState<Result>(file: string, use: (file: string) => Result): Result {
  try {
    return use(file);
  } catch (error) {
    throw new Error(`cannot use the state file ${quote(file)}: ${reasonOf(error)}`, { cause: error });
  }
}
