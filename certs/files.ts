import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { flawOf } from './inspect.js';
import { CertificateHolder, type CertificateSource, type KeyPair } from './source.js';

export interface FileOptions {
  certFile: string;
  keyFile: string;
  log: Logger;
  /** Polled, because the kubelet updates a mounted Secret by swapping a symlink, which a file watch misses. */
  pollMs?: number;
}

/** Serves a pair that something else renews. */
export async function openFiles(options: FileOptions): Promise<CertificateSource> {
  const stopped = new AbortController();
  const holder = new CertificateHolder(checked(await read(options), options), () => stopped.abort());
  void follow(holder, options, stopped.signal);
  return holder;
}

async function follow(holder: CertificateHolder, options: FileOptions, stopped: AbortSignal): Promise<void> {
  const { log, pollMs = 2000 } = options;
  let lastComplaint: string | undefined;
  for (;;) {
    await sleep(pollMs, undefined, { ref: false });
    if (stopped.aborted) return;
    try {
      const pair = await read(options);
      if (!holder.holds(pair)) {
        requireStarted(checked(pair, options));
        holder.replace(pair);
        log.info({ notAfter: holder.current().notAfter }, 'reloaded the certificate');
      }
      lastComplaint = undefined;
    } catch (error) {
      const { message } = error as Error;
      if (message !== lastComplaint) log.warn(`keeping the last good certificate: ${message}`);
      lastComplaint = message;
    }
  }
}

async function read({ certFile, keyFile }: FileOptions): Promise<KeyPair> {
  const contents = (file: string): Promise<string> =>
    readFile(file, 'utf8').catch((cause: unknown) => {
      throw new Error(`cannot read ${file}: ${(cause as Error).message}`, { cause });
    });
  return { cert: await contents(certFile), key: await contents(keyFile) };
}

function checked(pair: KeyPair, { certFile, keyFile }: FileOptions): KeyPair {
  const flaw = flawOf(pair, Date.now());
  if (flaw) throw new Error(`cannot serve ${certFile} with ${keyFile}: ${flaw}`);
  return pair;
}

/** An issuer whose clock is ahead writes a certificate that the API server would refuse for a while. */
function requireStarted({ cert }: KeyPair): void {
  const start = new Date(new X509Certificate(cert).validFrom);
  if (start.getTime() > Date.now()) throw new Error(`the new one is not valid until ${start.toISOString()}`);
}
