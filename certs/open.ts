import type { Logger } from 'pino';
import type { ApiClient } from '../webhook/client/index.js';
import { openFiles } from './files.js';
import { HOUR_MS, issueServing, YEAR_MS } from './issue.js';
import { DEFAULT_SCHEDULE, type Schedule } from './renewal.js';
import { openShared } from './shared.js';
import { CertificateHolder, type CertificateSource } from './source.js';

export interface CertificateOptions {
  certFile?: string;
  keyFile?: string;
  /** The address being listened on. */
  host?: string;
  client?: ApiClient;
  log: Logger;
  env: NodeJS.ProcessEnv;
}

/** The given files, else the Secret that the environment names, else a self-signed pair that lives in memory. */
export async function openCertificates(options: CertificateOptions): Promise<CertificateSource> {
  const { certFile, keyFile, host, log, env } = options;
  if (certFile !== undefined && keyFile !== undefined) return openFiles({ certFile, keyFile, log });
  if (certFile !== undefined || keyFile !== undefined) throw new Error('--tls-cert and --tls-key go together');
  if (env.STOWAGE_TLS_SECRET) return openSecret(env.STOWAGE_TLS_SECRET, options);

  const hosts = new Set(['localhost', '127.0.0.1', '::1', ...(host ? [host] : [])]);
  const now = Date.now();
  return new CertificateHolder(await issueServing([...hosts], { from: now - HOUR_MS, until: now + YEAR_MS }));
}

function openSecret(secret: string, { client, log, env }: CertificateOptions): Promise<CertificateSource> {
  if (!client) throw new Error('STOWAGE_TLS_SECRET needs a live cluster, so it cannot be used with --cluster');
  const required = (name: string): string => {
    const value = env[name];
    if (!value) throw new Error(`STOWAGE_TLS_SECRET is set, so ${name} must be too`);
    return value;
  };
  const namespace = required('POD_NAMESPACE');
  return openShared({
    client,
    log,
    secret,
    namespace,
    host: `${required('STOWAGE_SERVICE')}.${namespace}.svc`,
    webhookConfiguration: required('STOWAGE_WEBHOOK_CONFIGURATION'),
    schedule: scheduleWith(env.STOWAGE_CA_OVERLAP_SECONDS),
  });
}

function scheduleWith(overlapSeconds: string | undefined): Schedule {
  if (!overlapSeconds) return DEFAULT_SCHEDULE;
  const seconds = Number(overlapSeconds);
  if (!Number.isInteger(seconds) || seconds < 1 || seconds > 86_400) {
    throw new Error(`STOWAGE_CA_OVERLAP_SECONDS must be a whole number from 1 to 86400, not "${overlapSeconds}"`);
  }
  return { ...DEFAULT_SCHEDULE, overlapMs: seconds * 1000 };
}
