import express, { type Express } from 'express';
import type { Metrics } from './metrics.js';

/** `whyNotReady` returns nothing once the replica should get reviews. */
export function createOpsApp(metrics: Metrics, whyNotReady: () => string | undefined): Express {
  const app = express().disable('x-powered-by').disable('etag');
  // Never depends on the API server: a restart would not end its outage, and would add a full list to its load.
  app.get('/healthz', (_req, res) => {
    res.type('text').send('ok\n');
  });
  app.get('/readyz', (_req, res) => {
    const reason = whyNotReady();
    res
      .status(reason === undefined ? 200 : 503)
      .type('text')
      .send(`${reason ?? 'ok'}\n`);
  });
  app.get('/metrics', async (_req, res) => {
    res.type(metrics.contentType).send(await metrics.render());
  });
  app.use((_req, res) => {
    res.status(404).type('text').send('the paths are /healthz, /readyz and /metrics\n');
  });
  return app;
}
