import { hostname } from 'node:os';
import { destination, pino, stdTimeFunctions, type Logger } from 'pino';
import { openCertificates } from '../../certs/open.js';
import { SecretPaths } from '../../certs/secret-paths.js';
import type { CertificateSource } from '../../certs/source.js';
import { CsiNodeController } from '../controllers/csi-nodes.js';
import { StuckPodEvictor } from '../controllers/stuck-pods.js';
import { WaitingPodEvictor } from '../controllers/waiting-pods.js';
import { WriteHistoryKeeper } from '../controllers/write-histories.js';
import { Engine, type AppliedFinding, type Cluster, type Config } from '../engine/index.js';
import { ShapeError, type ObjectReference } from '../kube/index.js';
import { EventRecorder } from '../outputs/events.js';
import { formatFinding } from '../outputs/messages.js';
import { Metrics } from '../outputs/metrics.js';
import { createObserver } from '../outputs/observer.js';
import { createApp } from '../server/app.js';
import { startServing } from '../server/lifecycle.js';
import { readClusterFile } from '../sources/cluster-file.js';
import { loadConfig } from '../sources/config-file.js';
import { connect, Inventory, isRelevant, kindsForReviews, type SourceOptions } from '../sources/index.js';
import { LiveCluster } from '../sources/live-cluster.js';
import { keepHeapSmall, warnWhenHeapIsNearlyFull } from './heap.js';

/** Past this much unwritten log, lines are dropped: a stuck reader must not stop reviews or fill the memory. */
const MAX_LOG_BACKLOG_BYTES = 8 * 1024 * 1024;

export interface ServeOptions extends SourceOptions {
  host?: string;
  port: number;
  opsPort: number;
  tlsCert?: string;
  tlsKey?: string;
  webhookConfiguration?: string;
}

/** Resolves, to the ports in use, once the webhook listens. It then runs until a signal ends the process. */
export async function serve(options: ServeOptions): Promise<{ port: number; opsPort: number }> {
  const { env } = process;
  const log = createLog();
  const config = await loadConfig(options.config);
  const host = options.host ?? (env.KUBERNETES_SERVICE_HOST ? undefined : '127.0.0.1');
  const cluster = await openCluster(options, config, log);
  const live = cluster instanceof LiveCluster ? cluster : undefined;

  const paths = keepSecretPaths(options, live, log);
  let certificates: CertificateSource | undefined;
  const metrics = new Metrics({
    cluster,
    config,
    certificateExpiry: () => certificates?.current().notAfter,
    webhooksWithoutSecret: () => paths?.webhooksWithoutSecret() ?? 0,
  });
  const events = live && startBackgroundWork(live, config, metrics, log);
  const engine = new Engine(cluster, config, (err) => {
    if (!(err instanceof ShapeError)) log.error({ err }, 'internal error; the object was allowed unchecked');
  });
  const { tlsCert: certFile, tlsKey: keyFile } = options;
  const callers = paths && { paths: paths.accepted, countUnknown: () => metrics.unknownCalls.inc() };
  const ports = await startServing({
    ...options,
    app: createApp(engine, createObserver(log, metrics, events), callers),
    metrics,
    log,
    host,
    whyNotSynced: () => (live?.isSynced === false ? live.staleness() : paths?.whyNotReady()),
    openCertificates: async () =>
      (certificates = await openCertificates({ certFile, keyFile, host, client: live?.client, log, env })),
  });
  log.info({ host, ...ports, cluster: options.cluster ?? 'live', mode: config.mode }, 'listening');
  return ports;
}

function createLog(): Logger {
  const { isoTime } = stdTimeFunctions;
  const output = destination({ sync: false, maxLength: MAX_LOG_BACKLOG_BYTES });
  return pino({ base: null, timestamp: isoTime, formatters: { level: (level) => ({ level }) } }, output);
}

async function openCluster(options: SourceOptions, config: Config, log: Logger): Promise<Cluster> {
  if (typeof options.cluster === 'string') {
    const inventory = new Inventory(config, undefined, (object) => isRelevant(object, config));
    const view = (await readClusterFile(options.cluster)).load(config, (message) => log.warn(message), inventory.add);
    return { view, find: inventory.get };
  }
  keepHeapSmall();
  warnWhenHeapIsNearlyFull(log);
  return new LiveCluster(await connect(options), log, {}, kindsForReviews(config), config);
}

function keepSecretPaths(options: ServeOptions, live: LiveCluster | undefined, log: Logger): SecretPaths | undefined {
  const name = options.webhookConfiguration;
  if (name === undefined) return undefined;
  if (!live) throw new Error('--webhook-configuration needs a live cluster, so it cannot be used with --cluster');
  const paths = new SecretPaths({ client: live.client, name, log });
  // After `kubectl rollout undo`, the replacement pod may be an older release that serves only the plain paths.
  process.once('SIGTERM', () => paths.checkNow());
  return paths;
}

/** Starts the watches and, once they are synced, the controllers. */
function startBackgroundWork(cluster: LiveCluster, config: Config, metrics: Metrics, log: Logger): EventRecorder {
  const instance = process.env.POD_NAME ?? hostname();
  const count = (result: string): void => metrics.events.inc({ result });
  const events = new EventRecorder({ client: cluster.client, log, instance, count });
  const onFinding = (about: ObjectReference, finding: AppliedFinding): void => {
    // A pod's Event stays on the pod, not its owner: that pod is what the user has to recreate.
    events.record(about, finding, { staysOnSubject: about.kind === 'Pod' });
    if (finding.severity !== 'eviction') return;
    log.info({ namespace: about.namespace, id: finding.id }, formatFinding(finding));
    metrics.evictions.inc();
  };
  void cluster.start().then(() => {
    log.info({ nodes: cluster.view.nodes.size }, 'the cluster view is synced');
    const options = { cluster, config, log, onFinding };
    const csiNodes = new CsiNodeController(options);
    const others = [
      new WaitingPodEvictor(options),
      new StuckPodEvictor(options, csiNodes),
      new WriteHistoryKeeper(options),
    ];
    for (const controller of [csiNodes, ...others]) void controller.run();
  });
  return events;
}
