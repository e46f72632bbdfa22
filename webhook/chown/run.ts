import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Custody } from './custody.js';
import { reasonOf, workFromDescriptorFolder } from './handle.js';
import type { Log } from './report.js';
import { readState, writeState, type Progress, type State } from './state.js';

const LOOK_INTERVAL_MS = 1000;

export interface ChownRequest {
  readonly group: number;
  readonly paths: readonly string[];
  /** Walk a volume even if its root says finished. */
  readonly full: boolean;
  /** Written once every root has been dealt with, and read back after a restart. */
  readonly stateFile?: string | undefined;
}

/** Opens every root before any is walked, because the app waits for them all. Changes the working directory. */
export function openVolumes({ group, paths, full, stateFile }: ChownRequest, log: Log, signal: AbortSignal): Custody[] {
  const file = stateFile === undefined ? undefined : resolve(stateFile);
  const state: State = file === undefined ? new Map<string, Progress>() : readState(file);

  const write = (): void => {
    for (const { path, progress } of volumes) state.set(path, progress);
    if (file !== undefined) writeState(file, state);
  };
  // Once the app runs, a lost record only costs a restarted sidecar another walk.
  const save = (): void => {
    try {
      write();
    } catch (error) {
      log(reasonOf(error));
    }
  };

  const volumes = [...new Set(paths.map((given) => resolve(given)))].map((path) => {
    const saved = state.get(path);
    // The app starts beside the volumes that cannot be opened too, and may narrow them before a restart.
    const fresh: Progress = { group, since: saved?.since ?? performance.timeOrigin, stage: 'unopened', rivals: [] };
    const volume = new Custody(path, saved?.group === group ? saved : fresh, { log, signal, save });
    volume.open(full, saved !== undefined);
    return volume;
  });
  write();
  workFromDescriptorFolder();
  return volumes;
}

/** Gives each volume to the group, as the kubelet would. True if all are finished. */
export async function walkVolumes(volumes: readonly Custody[]): Promise<boolean> {
  let succeeded = true;
  for (const volume of volumes) succeeded = (await volume.walk()) && succeeded;
  return succeeded;
}

/** Looks once more when the pod ends. One volume at a time, because every walk has threads of its own. */
export async function watchVolumes(volumes: readonly Custody[], signal: AbortSignal): Promise<void> {
  while (volumes.some((volume) => volume.needsWatching)) {
    await sleep(LOOK_INTERVAL_MS, undefined, { signal }).catch(() => undefined);
    const isLastLook = signal.aborted;
    for (const volume of volumes) await volume.look();
    if (isLastLook) return;
  }
}
