import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { hasStatus } from '../webhook/client/index.js';

const LONGEST_RETRY_MS = 10_000;
/** Keeps a tug of war, with a tool that keeps rewriting a webhook configuration, from flooding the API server. */
const BURST_OF_PASSES = 20;
const PASS_INTERVAL_MS = 250;

export interface Reconciler {
  /** What it keeps current, for the log. */
  subject: string;
  /** Starts to call `wake` whenever a pass may be needed. */
  watch(wake: () => void): void;
  /** Resolves to the longest wait before the next pass, in milliseconds. */
  pass(): Promise<number>;
}

/** Makes passes until stopped, and retries those that fail. */
export async function keepReconciling(reconciler: Reconciler, log: Logger, stopped: AbortSignal): Promise<void> {
  const throttle = createThrottle();
  let wake = (): void => undefined;
  reconciler.watch(() => wake());
  stopped.addEventListener('abort', () => wake());

  let failures = 0;
  while (!stopped.aborted) {
    // Armed before the pass, so that a change in the middle of it brings another.
    const woken = new Promise<void>((resolve) => (wake = resolve));
    let restMs = 0;
    try {
      restMs = await reconciler.pass();
      failures = 0;
    } catch (error) {
      // A conflict means that another replica got there first.
      if (!hasStatus(error, 409)) {
        const { message } = error as Error;
        log.warn({ failures: ++failures }, `cannot update ${reconciler.subject}; will retry: ${message}`);
        restMs = Math.min(LONGEST_RETRY_MS, 250 * 2 ** failures);
      }
    }
    const timer = setTimeout(wake, restMs);
    await woken;
    clearTimeout(timer);
    await throttle();
  }
}

/** A token bucket: the function that it returns waits for the next token. */
function createThrottle(): () => Promise<void> {
  let nextAt = -Infinity;
  return async () => {
    const now = performance.now();
    nextAt = Math.max(nextAt, now - BURST_OF_PASSES * PASS_INTERVAL_MS) + PASS_INTERVAL_MS;
    if (nextAt > now) await sleep(nextAt - now);
  };
}
