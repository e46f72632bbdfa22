import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { reasonOf } from '../chown/handle.js';
import { chownVolumes } from '../chown/run.js';

export interface ChownOptions {
  readonly group: number;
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
  const walk = chownVolumes({ group: options.group, paths, stateFile: options.state }, console.log, signal);

  if (options.stay) {
    // A sidecar that exits is restarted, and while it crash-loops its pod is not Ready.
    await walk.catch((error: unknown) => console.log(reasonOf(error)));
    await idleUntil(signal);
  } else if (!(await walk)) {
    process.exitCode = signal.aborted
      ? EXIT_BY_SIGNAL + constants.signals[signal.reason as StopSignal]
      : EXIT_UNFINISHED;
  }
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
