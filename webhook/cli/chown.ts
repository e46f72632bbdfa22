import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import type { Custody } from '../chown/custody.js';
import { reasonOf } from '../chown/handle.js';
import { openVolumes, walkVolumes, watchVolumes, type ChownRequest } from '../chown/run.js';

export interface ChownOptions {
  readonly group: number;
  readonly full?: boolean;
  readonly stay?: boolean;
  readonly state?: string;
}

type StopSignal = 'SIGTERM' | 'SIGINT';

const EXIT_UNFINISHED = 1;
const EXIT_BY_SIGNAL = 128;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export async function chown(paths: string[], options: ChownOptions): Promise<void> {
  if (!existsSync('/proc/self/fd')) throw new Error('chown needs Linux, with /proc mounted');
  if (paths.includes('')) throw new Error('a path is empty');
  const signal = abortOn(['SIGTERM', 'SIGINT']);
  const request = { group: options.group, paths, full: options.full ?? false, stateFile: options.state };

  if (options.stay) {
    await runAsSidecar(request, signal);
  } else if (!(await walkVolumes(openVolumes(request, console.log, signal)))) {
    process.exitCode = signal.aborted
      ? EXIT_BY_SIGNAL + constants.signals[signal.reason as StopSignal]
      : EXIT_UNFINISHED;
  }
}

/** Never fails: a sidecar that exits is restarted, and while it crash-loops its pod is not Ready. */
async function runAsSidecar(request: ChownRequest, signal: AbortSignal): Promise<void> {
  const report = (error: unknown): void => console.log(reasonOf(error));
  let volumes: Custody[] = [];
  try {
    volumes = openVolumes(request, console.log, signal);
    await walkVolumes(volumes);
  } catch (error) {
    report(error);
  }
  await Promise.all([idleUntil(signal), watchVolumes(volumes, signal).catch(report)]);
}

function abortOn(signals: readonly StopSignal[]): AbortSignal {
  const controller = new AbortController();
  for (const name of signals) process.once(name, () => controller.abort(name));
  return controller.signal;
}

async function idleUntil(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return;
  console.log('idle until the pod ends');
  const keepAlive = setInterval(() => undefined, LONGEST_TIMER_MS);
  await once(signal, 'abort');
  clearInterval(keepAlive);
}
