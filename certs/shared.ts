import type { Logger } from 'pino';
import type { ApiClient } from '../webhook/client/index.js';
import { keepReconciling, type Reconciler } from './reconcile.js';
import type { Schedule } from './renewal.js';
import { Replica } from './replica.js';
import { CertificateHolder, type CertificateSource, type KeyPair } from './source.js';
import { CertificateStore, type Names } from './store.js';

const LONGEST_REST_MS = 60_000;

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
    const reconciler: Reconciler = {
      subject: 'the certificates',
      watch: (wake) => store.watch(wake, log),
      pass: async () => ((await replica.reconcile()) ? 0 : Math.min(LONGEST_REST_MS, schedule.overlapMs / 4)),
    };
    void keepReconciling(reconciler, log, stopped.signal);
  });
}
