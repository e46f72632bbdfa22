import http from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { KubeConfig } from '@kubernetes/client-node';
import { ApiError, hasStatus } from './errors.js';
import type { ExecPlugin } from './exec-plugin.js';
import { ListSplitter } from './list-splitter.js';

const DEFAULT_TIMEOUT_MS = 30_000;
/** Resolving credentials reads files, so they are cached. That is safe: tokens are renewed minutes before expiry. */
const KEEP_CREDENTIALS_MS = 5_000;
/** As in client-go. */
const MAX_RETRIES = 10;
/** For all retries together. Below a reflector's page timeout, so that it sees the 429 and backs off. */
const MAX_RETRY_WAIT_MS = 45_000;
/** Lists yield to the event loop after this many bytes, one list at a time, so that reviews run in between. */
const LIST_BYTES_PER_TURN = 256 * 1024;

export interface RequestOptions {
  query?: Record<string, string | number | undefined>;
  body?: unknown;
  /** Defaults to JSON. A PATCH names its kind of patch here. */
  contentType?: string;
  /** Also ends a wait for credentials or for a retry. Defaults to a timeout of 30 s for each try. */
  signal?: AbortSignal;
  /** Called for each Warning header, even on an error response. */
  onWarning?: (warning: string) => void;
}

export interface RawObject {
  metadata: { name: string; namespace?: string; uid?: string; resourceVersion?: string };
}

export interface ListMetadata {
  resourceVersion: string;
  continue?: string;
}

/**
 * Plain JSON requests with the kubeconfig's credentials. The library's generated clients open a connection per request
 * and drop unknown fields, and its `Watch` cannot be cancelled while the server withholds its response.
 */
export class ApiClient {
  private readonly server: string;
  private readonly pool = new https.Agent({ keepAlive: true, timeout: 60_000 });
  private lastTurn = Promise.resolve();
  private credentials?: { settings: https.RequestOptions; until: number };

  constructor(private readonly config: KubeConfig & { plugin?: ExecPlugin }) {
    this.server = config.getCurrentCluster()?.server.replace(/\/$/, '') ?? '';
  }

  /** The namespace of the current context. */
  get namespace(): string | undefined {
    return this.config.getContextObject(this.config.currentContext)?.namespace;
  }

  /** The kubeconfig's name for the cluster. */
  get clusterName(): string | undefined {
    return this.config.getCurrentCluster()?.name;
  }

  async request(method: string, path: string, options: RequestOptions = {}): Promise<unknown> {
    return JSON.parse(await text(await this.openWithRetries(method, path, options)));
  }

  /** One page. `visit` sees each item as it arrives, so memory does not depend on how large they are. */
  async list(path: string, options: RequestOptions, visit: (item: RawObject) => void): Promise<ListMetadata> {
    const splitter = new ListSplitter((item) => visit(JSON.parse(item.toString()) as RawObject));
    let bytes = 0;
    for await (const chunk of (await this.openWithRetries('GET', path, options)) as AsyncIterable<Buffer>) {
      splitter.write(chunk);
      if ((bytes += chunk.length) < LIST_BYTES_PER_TURN) continue;
      bytes = 0;
      await (this.lastTurn = this.lastTurn.then(() => nextTurn()));
    }
    return (JSON.parse(splitter.end().toString()) as { metadata: ListMetadata }).metadata;
  }

  /** Resolves to undefined when the object does not exist. */
  async find(path: string, options?: RequestOptions): Promise<unknown> {
    try {
      return await this.request('GET', path, options);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  /** One JSON value per line, as a watch sends them. Throws if the response is cut off. */
  async *stream(path: string, options: RequestOptions): AsyncGenerator {
    const response = await this.open('GET', path, options);
    const lines = createInterface({ input: response });
    try {
      for await (const line of lines) yield JSON.parse(line);
    } finally {
      lines.close();
      response.destroy();
    }
  }

  /** Call after a timeout: whatever silently cut one connection has most likely cut the idle ones too. */
  dropIdleConnections(): void {
    for (const socket of Object.values(this.pool.freeSockets).flat()) socket?.destroy();
  }

  close(): void {
    this.pool.destroy();
  }

  private async connectionSettings(): Promise<https.RequestOptions> {
    const kept = this.credentials;
    if (kept && kept.until > performance.now() && !this.config.plugin?.hasExpired) return kept.settings;
    // As in client-go, the cluster's CA is trusted even if it is an intermediate.
    const settings: https.RequestOptions = { headers: { 'user-agent': 'stowage' }, allowPartialTrustChain: true };
    await this.config.applyToHTTPSOptions(settings);
    if (this.server.startsWith('https:') && !this.config.getCurrentCluster()?.proxyUrl) settings.agent = this.pool;
    this.credentials = { settings, until: performance.now() + KEEP_CREDENTIALS_MS };
    return settings;
  }

  /** Retries a GET after a 429 with Retry-After. Watches and writes are retried by their callers' own loops. */
  private async openWithRetries(method: string, path: string, options: RequestOptions): Promise<http.IncomingMessage> {
    for (let retries = 0, waitedMs = 0; ; retries++) {
      try {
        return await this.open(method, path, options);
      } catch (error) {
        const waitMs = error instanceof ApiError && error.status === 429 ? error.retryAfterMs : 0;
        if (method !== 'GET' || waitMs <= 0) throw error;
        if (retries === MAX_RETRIES || (waitedMs += waitMs) > MAX_RETRY_WAIT_MS) throw error;
        await sleep(waitMs, undefined, { signal: options.signal }).catch(() => {
          throw error;
        });
      }
    }
  }

  private async open(method: string, path: string, options: RequestOptions): Promise<http.IncomingMessage> {
    const url = new URL(this.server + path);
    for (const [name, value] of Object.entries(options.query ?? {})) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const connection = await unlessAborted(this.connectionSettings(), options.signal);
    // The default timeout starts only now, since signing in may take a person minutes.
    const signal = options.signal ?? AbortSignal.timeout(DEFAULT_TIMEOUT_MS);
    const settings: https.RequestOptions = {
      ...connection,
      method,
      signal,
      headers: {
        ...(connection.headers as http.OutgoingHttpHeaders),
        'content-type': options.contentType ?? 'application/json',
      },
    };

    const answered = new Promise<http.IncomingMessage>((resolve, reject) => {
      (url.protocol === 'https:' ? https : http)
        .request(url, settings, resolve)
        .on('error', reject)
        .end(options.body === undefined ? undefined : JSON.stringify(options.body));
    });
    // A request that waits for a proxy's tunnel ignores its abort signal.
    const response = await unlessAborted(answered, signal);
    if (options.onWarning) response.headersDistinct.warning?.forEach((warning) => options.onWarning?.(warning));
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return response;
    // A late 401 for earlier credentials must not discard the current ones.
    if (status === 401 && this.credentials?.settings === connection) {
      this.credentials = undefined;
      this.config.plugin?.forget();
    }
    const retryAfterMs = Number(response.headers['retry-after'] ?? 0) * 1000 || 0;
    const { message = '', metadata } = await readFailure(response);
    throw new ApiError(status, `${method} ${path}: ${status} ${message}`, retryAfterMs, metadata?.continue);
  }
}

function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

interface Failure {
  message?: string;
  metadata?: Partial<ListMetadata>;
}

async function readFailure(response: http.IncomingMessage): Promise<Failure> {
  const body = await text(response);
  const isStatus = response.headers['content-type']?.startsWith('application/json');
  return isStatus ? (JSON.parse(body) as Failure) : { message: body.trim().slice(0, 200) };
}
