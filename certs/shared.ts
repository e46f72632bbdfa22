import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { hasStatus, type ApiClient } from '../webhook/kube/index.js';
import type { Schedule } from './renewal.js';
import { Replica } from './replica.js';
import { CertificateHolder, type CertificateSource, type KeyPair } from './source.js';
import { CertificateStore, type Names } from './store.js';

const LONGEST_REST_MS = 60_000;
const LONGEST_RETRY_MS = 10_000;
/** Keeps a tug of war, with a tool that keeps rewriting the caBundle, from flooding the API server. */
const BURST_OF_PASSES = 20;
const PASS_INTERVAL_MS = 250;

export interface SharedOptions extends Names {
  client: ApiClient;
  /** The name that the API server expects in the certificate. */
  host: string;
  schedule: Schedule;
  log: Logger;
}

/** Resolves once there is a certificate that the API server trusts. Until then it keeps trying, and says why. */
export function openShared(options: SharedOptions): Promise<CertificateSource> {
  const { client, namespace, secret, host, schedule, log } = options;
  const stopped = new AbortController();
  const store = new CertificateStore(client, options, stopped.signal);
  return new Promise((resolve) => {
    let holder: CertificateHolder | undefined;
    const serve = (pair: KeyPair): void => {
      if (holder) holder.replace(pair);
      else resolve((holder = new CertificateHolder(pair, () => stopped.abort())));
      log.info({ notAfter: holder.current().notAfter }, 'serving the shared certificate');
    };
    const replica = new Replica({ store, secretName: `${namespace}/${secret}`, host, schedule, log, serve });
    void keepReconciling(replica, store, options, stopped.signal);
  });
}

async function keepReconciling(
  replica: Replica,
  store: CertificateStore,
  { schedule, log }: SharedOptions,
  stopped: AbortSignal,
): Promise<void> {
  const restMs = Math.min(LONGEST_REST_MS, schedule.overlapMs / 4);
  const throttle = createThrottle();
  let wake = (): void => undefined;
  store.watch(() => wake(), log);
  stopped.addEventListener('abort', () => wake());

  let failures = 0;
  while (!stopped.aborted) {
    // Armed before the pass, so that a change in the middle of it brings another.
    const woken = new Promise<void>((resolve) => (wake = resolve));
    try {
      if (await replica.reconcile()) wake();
      failures = 0;
    } catch (error) {
      // A conflict means that another replica got there first.
      if (hasStatus(error, 409)) wake();
      else
        log.warn({ failures: ++failures }, `cannot update the certificates; will retry: ${(error as Error).message}`);
    }
    const timer = setTimeout(wake, failures > 0 ? Math.min(LONGEST_RETRY_MS, 250 * 2 ** failures) : restMs);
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
