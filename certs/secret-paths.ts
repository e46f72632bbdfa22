// The webhook configurations are the only store of the paths, so the replicas agree with each other and the API server.
import type { Logger } from 'pino';
import { ApiError, type ApiClient } from '../webhook/client/index.js';
import { AcceptedPaths, ENDPOINTS, hideSecretPaths, isSecretPath, newSecretPath } from '../webhook/server/paths.js';
import { SECRET_PATH_LABEL } from '../webhook/server/paths.js';
import type { Endpoint } from '../webhook/server/paths.js';
import { messageOf } from '../webhook/util.js';
import { callsOf, CONFIGURATIONS, PathStore, type WebhookConfiguration } from './configurations.js';
import { olderReplicas } from './older-replicas.js';
import { keepReconciling, type Reconciler } from './reconcile.js';
import { watchObject } from './watch.js';

const REST_MS = 60_000;
const OLDER_REPLICAS_POLL_MS = 2_000;
/** Not shorter, since the API server builds a client and opens connections anew for each path. */
const LIFETIME_MS = 24 * 3_600_000;

export interface SecretPathOptions {
  client: ApiClient;
  /** Of both the mutating and the validating webhook configuration. */
  name: string;
  log: Logger;
}

/** Keeps a secret in the path of each webhook, and knows which paths to accept. */
export class SecretPaths {
  readonly accepted = new AcceptedPaths();
  private readonly stopped = new AbortController();
  private readonly keepers: PathKeeper[];

  constructor(options: SecretPathOptions) {
    const { signal } = this.stopped;
    this.keepers = ENDPOINTS.map((endpoint) => new PathKeeper(endpoint, this.accepted, options, signal));
    for (const keeper of this.keepers) void keepReconciling(keeper, options.log, signal);
  }

  /** A replica that cannot write is ready: "not checked" serves the API server better than no answer. */
  whyNotReady(): string | undefined {
    const unread = this.keepers.find(({ hasRead }) => !hasRead);
    return unread && `${unread.subject} are not read yet${unread.problem ? `: ${unread.problem}` : ''}`;
  }

  webhooksWithoutSecret(): number {
    return this.keepers.flatMap(({ paths }) => paths).filter((path) => !isSecretPath(path)).length;
  }

  checkNow(): void {
    for (const keeper of this.keepers) keeper.wake();
  }

  stop(): void {
    this.stopped.abort();
  }
}

/** One replica's part in keeping the paths of one configuration. All replicas do the same, and one write wins. */
class PathKeeper implements Reconciler {
  readonly subject: string;
  hasRead = false;
  problem: string | undefined;
  paths: (string | undefined)[] = [];
  wake = (): void => undefined;
  private readonly store: PathStore;
  /** When this replica will replace the path that it last read. */
  private expiry: { path: string | undefined; at: number } | undefined;
  private reportedOlder = '';

  constructor(
    private readonly endpoint: Endpoint,
    private readonly accepted: AcceptedPaths,
    private readonly options: SecretPathOptions,
    private readonly stopped: AbortSignal,
  ) {
    this.subject = `the paths of the ${CONFIGURATIONS[endpoint].kind} ${options.name}`;
    this.store = new PathStore(options.client, endpoint, options.name);
  }

  watch(wake: () => void): void {
    const { client, name, log } = this.options;
    this.wake = wake;
    // Taken from the watch, since a review may be waiting for it, and a rollback may have ended the right to read.
    watchObject({ ...CONFIGURATIONS[this.endpoint], name }, { client, log, stopped: this.stopped }, (object) => {
      this.see(object as WebhookConfiguration | undefined);
      wake();
    });
  }

  async pass(): Promise<number> {
    try {
      const configuration = await this.store.read();
      this.see(configuration);
      const isExpired = this.hasExpired(this.paths[0]);
      const restMs = configuration ? await this.update(configuration, isExpired) : REST_MS;
      this.problem = undefined;
      return restMs;
    } catch (error) {
      if (error instanceof ApiError) error.message = hideSecretPaths(error.message);
      this.problem = messageOf(error);
      throw error;
    }
  }

  private see(configuration: WebhookConfiguration | undefined): void {
    this.hasRead = true;
    this.paths = callsOf(configuration).map(({ path }) => path);
    const named = this.paths.filter((path): path is string => path?.startsWith(`/${this.endpoint}`) ?? false);
    this.accepted.set(this.endpoint, named);
  }

  /** The path that a replica finds at its start has expired: an outage shows it to tenants, and a start ends most. */
  private hasExpired(path: string | undefined): boolean {
    const now = performance.now();
    this.expiry ??= { path, at: now };
    if (path !== this.expiry.path) this.expiry = { path, at: now + LIFETIME_MS };
    return now >= this.expiry.at;
  }

  /** Resolves to the longest wait before the next pass. */
  private async update(configuration: WebhookConfiguration, isExpired: boolean): Promise<number> {
    const { client, log } = this.options;
    const paths = callsOf(configuration).map(({ path }) => path);
    // Without the label, as after a rollback, the paths are the chart's.
    if (configuration.metadata.labels?.[SECRET_PATH_LABEL] !== 'true' || paths.length === 0) return REST_MS;

    const older = await olderReplicas(client, configuration);
    const plain = `/${this.endpoint}`;
    const isRight = older.length > 0 ? paths.every((path) => path === plain) : !isExpired && paths.every(isSecretPath);
    if (older.length > 0 && older.join() !== this.reportedOlder) {
      log.info({ pods: older }, `answering any caller at ${plain} until the pods of an older release are gone`);
    }
    this.reportedOlder = older.join();

    if (isRight) await this.store.disown(configuration);
    else {
      const written = await this.store.write(configuration, older.length > 0 ? plain : newSecretPath(this.endpoint));
      this.see(written);
      log.info(`replaced ${this.subject}`);
      await this.store.disown(written);
    }
    return older.length > 0 ? OLDER_REPLICAS_POLL_MS : REST_MS;
  }
}
