import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import express, { type Express, type Response } from 'express';
import type { Logger } from 'pino';
import type { Metrics } from '../outputs/metrics.js';
import { close, listen, WebhookListener, type KeyPair } from './listener.js';

/** How long endpoints take to stop listing a terminating pod, with room to spare. */
const DRAIN_MS = 5_000;

export interface Lifecycle {
  app: Express;
  metrics: Metrics;
  log: Logger;
  host?: string;
  port: number;
  opsPort: number;
  /** Why the first sync of the view is not complete, if it is not. */
  whyNotSynced(): string | undefined;
  /** May wait indefinitely. */
  openCertificates(): Promise<{ current(): KeyPair; onChange(listener: () => void): void }>;
}

/** Opens the ops port, then the webhook's once it has a certificate. Drains on SIGTERM. Resolves to the ports. */
export async function startServing(lifecycle: Lifecycle): Promise<{ port: number; opsPort: number }> {
  const { app, metrics, log, host } = lifecycle;
  const webhook = new WebhookListener(app);
  let isStopping = false;
  // Once synced it stays ready: a stale replica still answers, but an unready one would make reviews time out.
  const whyNotReady = (): string | undefined =>
    isStopping
      ? 'shutting down'
      : (lifecycle.whyNotSynced() ?? (webhook.server.listening ? undefined : 'waiting for the serving certificate'));

  const stop = async (drainMs: number): Promise<never> => {
    log.info({ drainMs }, 'shutting down');
    const wasReady = whyNotReady() === undefined;
    isStopping = true;
    webhook.drain();
    if (wasReady) await sleep(drainMs);
    await close(webhook.server);
    process.exit(0);
  };
  process.once('SIGTERM', () => void stop(DRAIN_MS)).once('SIGINT', () => void stop(0));

  const opsPort = await listen(createServer(createOpsApp(metrics, whyNotReady)), lifecycle.opsPort, host, '--ops-port');
  const certificates = await lifecycle.openCertificates();
  webhook.useKeyPair(certificates.current());
  certificates.onChange(() => webhook.useKeyPair(certificates.current()));
  return { port: await listen(webhook.server, lifecycle.port, host, '--port'), opsPort };
}

/** `whyNotReady` returns nothing once the replica should get reviews. */
function createOpsApp(metrics: Metrics, whyNotReady: () => string | undefined): Express {
  const app = express().disable('x-powered-by').disable('etag');
  const say = (res: Response, code: number, text: string): Response => res.status(code).type('text').send(`${text}\n`);
  // Never depends on the API server: a restart would not end its outage, and would add a full list to its load.
  app.get('/healthz', (_req, res) => say(res, 200, 'ok'));
  app.get('/readyz', (_req, res) => {
    const reason = whyNotReady();
    say(res, reason === undefined ? 200 : 503, reason ?? 'ok');
  });
  app.get('/metrics', async (_req, res) => res.type(metrics.contentType).send(await metrics.render()));
  return app.use((_req, res) => say(res, 404, 'the paths are /healthz, /readyz and /metrics'));
}
