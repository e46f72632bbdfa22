// What a sidecar must remember across its own restarts, kept outside the volume in a folder that lives as long as
// the pod. The file's existence also tells the startup probe that the app may start.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { errorCode, reasonOf } from './handle.js';
import { quote } from './report.js';
import type { Takeover } from './rival.js';

const STAGES = ['unopened', 'walking', 'finished', 'overtaken'] as const;

export interface Progress {
  readonly group: number;
  /** When the app could first have run. */
  readonly since: number;
  readonly stage: (typeof STAGES)[number];
  /** For a root that was not taken, how it was found. Absent if it could not even be seen. */
  readonly takeover?: Takeover | undefined;
  /** Groups that another walk may have been giving to entries while this one ran. */
  readonly rivals: readonly number[];
}

/** Each volume's progress, by path. */
export type State = Map<string, Progress>;

export function readState(file: string): State {
  try {
    const saved: unknown = JSON.parse(readFileSync(file, 'utf8'));
    if (!isObject(saved) || !Object.values(saved).every(isProgress)) {
      throw new Error('it was not written by stowage chown');
    }
    return new Map(Object.entries(saved as Record<string, Progress>));
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return new Map();
    throw unusable(file, error);
  }
}

export function writeState(file: string, state: State): void {
  try {
    writeFileSync(`${file}.new`, JSON.stringify(Object.fromEntries(state)));
    renameSync(`${file}.new`, file);
  } catch (error) {
    throw unusable(file, error);
  }
}

function unusable(file: string, error: unknown): Error {
  return new Error(`cannot use the state file ${quote(file)}: ${reasonOf(error)}`, { cause: error });
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

// By hand, since a schema library would stay in every idle sidecar's memory.
function isProgress(value: unknown): boolean {
  if (!isObject(value)) return false;
  const { group, since, stage, takeover = { at: 0, from: 0 }, rivals } = value;
  if (!isObject(takeover) || !Array.isArray(rivals) || !STAGES.some((each) => each === stage)) return false;
  return [group, since, takeover.at, takeover.from, ...(rivals as unknown[])].every(Number.isFinite);
}
