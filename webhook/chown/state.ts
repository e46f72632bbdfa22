// What a sidecar must remember across its own restarts, kept outside the volume in a folder that lives as long as
// the pod. The file's existence also tells the startup probe that the app may start.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { errorCode } from './handle.js';

/** For each volume's path, when the app could first have run. */
export type StartTimes = Map<string, number>;

export function readStartTimes(file: string): StartTimes {
  let saved: unknown;
  try {
    saved = JSON.parse(readFileSync(file, 'utf8'));
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return new Map();
    throw error;
  }
  if (typeof saved !== 'object' || saved === null || Object.values(saved).some((time) => typeof time !== 'number')) {
    throw new Error('it was not written by stowage chown');
  }
  return new Map(Object.entries(saved as Record<string, number>));
}

export function writeStartTimes(file: string, times: StartTimes): void {
  writeFileSync(`${file}.new`, JSON.stringify(Object.fromEntries(times)));
  renameSync(`${file}.new`, file);
}
