import { createServer } from 'node:http';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { destination, pino, stdTimeFunctions, type Logger } from 'pino';
import type { ApiClient } from '../cluster/live/client.js';
import { LiveCluster } from '../cluster/live/live-cluster.js';
import type { ClusterSource } from '../cluster/reader.js';
import type { Config } from '../config.js';
import { Engine } from '../engine/engine.js';
import { formatReport } from '../engine/verdict.js';
import { createApp } from '../server/app.js';
import { Capper } from '../server/capper.js';
import { EventRecorder } from '../server/events.js';
import { Evictor } from '../server/evictor.js';
import { close, listen, WebhookListener } from '../server/listener.js';
import { Metrics } from '../server/metrics.js';
import { createObserver } from '../server/observer.js';
import { createOpsApp } from '../server/ops.js';
import { ShapeError } from '../shape.js';
import { loadClusterFile } from './cluster-file.js';
import { loadConfig } from './config-file.js';
import { keepHeapSmall } from './heap.js';
import { connect, type SourceOptions } from './source.js';
import { openCertificates, type CertificateSource } from './tls.js';

/** How long endpoints take to stop listing a terminating pod, with room to spare. */
const DRAIN_MS = 5_000;
/** Past this much unwritten log, lines are dropped: a stuck reader must not stop reviews or fill the memory. */
const MAX_LOG_BACKLOG_BYTES = 8 * 1024 * 1024;

export interface ServeOptions extends SourceOptions {
  config?: string;
  host?: string;
  port: number;
  opsPort: number;
  tlsCert?: string;
  tlsKey?: string;
}

interface Live {
  client: ApiClient;
  cluster: LiveCluster;
}

/** Resolves, to the ports in use, once the webhook listens. It then runs until a signal ends the process. */
export async function serve(options: ServeOptions): Promise<{ port: number; opsPort: number }> {
  const { env } = process;
  const log = createLog();
  const config = await loadConfig(options.config);
  const host = options.host ?? (env.KUBERNETES_SERVICE_HOST ? undefined : '127.0.0.1');
  const { source, live } = await openSource(options, log);

  const state = { isSynced: !live, isStopping: false, certificates: undefined as CertificateSource | undefined };
  const metrics = new Metrics({ source, config, certificateExpiry: () => state.certificates?.current().notAfter });
  const events = live && startBackgroundWork(live, config, metrics, log, () => (state.isSynced = true));
  const engine = new Engine(source, config, (err) => {
    if (!(err instanceof ShapeError)) log.error({ err }, 'internal error; the object was allowed unchecked');
  });
  const webhook = new WebhookListener(createApp({ engine, observe: createObserver(log, metrics, events) }));
  const ops = createServer(
    createOpsApp(metrics, () => {
      if (state.isStopping) return 'shutting down';
      if (!state.isSynced) return source.staleness?.() ?? 'syncing';
      // Once synced it stays ready: a stale replica still answers, where an unready one would make every review time out.
      return webhook.server.listening ? undefined : 'waiting for the serving certificate';
    }),
  );

  const stop = async (drainMs: number): Promise<never> => {
    log.info({ drainMs }, 'shutting down');
    state.isStopping = true;
    webhook.drain();
    if (state.isSynced && webhook.server.listening) await sleep(drainMs);
    await close(webhook.server);
    process.exit(0);
  };
  process.once('SIGTERM', () => void stop(DRAIN_MS)).once('SIGINT', () => void stop(0));

  const opsPort = await listen(ops, options.opsPort, host, '--ops-port');
  const { tlsCert: certFile, tlsKey: keyFile } = options;
  const certificates = await openCertificates({ certFile, keyFile, host, client: live?.client, log, env });
  state.certificates = certificates;
  webhook.useKeyPair(certificates.current());
  certificates.onChange(() => webhook.useKeyPair(certificates.current()));
  const port = await listen(webhook.server, options.port, host, '--port');
  log.info({ host, port, opsPort, cluster: options.cluster ?? 'live', mode: config.mode }, 'listening');
  return { port, opsPort };
}

function createLog(): Logger {
  const format = {
    base: null,
    timestamp: stdTimeFunctions.isoTime,
    formatters: { level: (level: string) => ({ level }) },
  };
  return pino(format, destination({ sync: false, maxLength: MAX_LOG_BACKLOG_BYTES }));
}

async function openSource(options: SourceOptions, log: Logger): Promise<{ source: ClusterSource; live?: Live }> {
  if (options.cluster !== undefined) return { source: { store: await loadClusterFile(options.cluster) } };
  keepHeapSmall();
  const client = await connect(options);
  const cluster = new LiveCluster(client, log);
  return { source: cluster, live: { client, cluster } };
}

/** The watches, the Events, the evictor and the capper. */
function startBackgroundWork(
  { client, cluster }: Live,
  config: Config,
  metrics: Metrics,
  log: Logger,
  onSynced: () => void,
): EventRecorder {
  const instance = process.env.POD_NAME ?? hostname();
  const events = new EventRecorder({ client, log, instance, count: (result) => metrics.events.inc({ result }) });
  const evictor = new Evictor({
    source: cluster,
    client,
    config,
    log,
    onEvicted(owner, report) {
      log.info({ namespace: owner.namespace, id: report.id }, formatReport(report));
      metrics.evictions.inc();
      events.record(owner, report);
    },
    onStranded: (pod, report) => events.record(pod, report),
  });
  void cluster.start().then(() => {
    log.info({ nodes: cluster.store.nodes.size }, 'the cluster view is synced');
    onSynced();
    return Promise.all([evictor.run(), new Capper({ source: cluster, client, config, log }).run()]);
  });
  return events;
}
