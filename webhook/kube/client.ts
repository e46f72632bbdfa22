import http from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Resource } from './resource.js';

const DEFAULT_TIMEOUT_MS = 30_000;
/** Working credentials out reads files. Tokens are renewed minutes before they expire, so this is safe. */
const KEEP_CREDENTIALS_MS = 5_000;
/** Larger answers are parsed one per turn of the event loop, so that reviews run between the pages of several lists. */
const LARGE_BODY_LENGTH = 64 * 1024;

export interface RequestOptions {
  query?: Record<string, string | number | undefined>;
  body?: unknown;
  /** Defaults to JSON. A PATCH names its kind of patch here. */
  contentType?: string;
  /** Defaults to a timeout of 30 s. */
  signal?: AbortSignal;
}

/** The API server answered, and said no. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof ApiError && statuses.includes(error.status);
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

  constructor(private readonly config: KubeConfig) {
    this.server = config.getCurrentCluster()?.server.replace(/\/$/, '') ?? '';
  }

  /** The namespace of the current context. */
  get namespace(): string | undefined {
    return this.config.getContextObject(this.config.currentContext)?.namespace;
  }

  async request(method: string, path: string, options: RequestOptions = {}): Promise<unknown> {
    const body = await text(await this.open(method, path, options));
    if (body.length > LARGE_BODY_LENGTH) await (this.lastTurn = this.lastTurn.then(() => nextTurn()));
    return JSON.parse(body);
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

  close(): void {
    this.pool.destroy();
  }

  private async connectionSettings(): Promise<https.RequestOptions> {
    if (this.credentials && this.credentials.until > performance.now()) return this.credentials.settings;
    const settings: https.RequestOptions = { headers: { 'user-agent': 'stowage' } };
    await this.config.applyToHTTPSOptions(settings);
    if (this.server.startsWith('https:') && !this.config.getCurrentCluster()?.proxyUrl) settings.agent = this.pool;
    this.credentials = { settings, until: performance.now() + KEEP_CREDENTIALS_MS };
    return settings;
  }

  private async open(method: string, path: string, options: RequestOptions): Promise<http.IncomingMessage> {
    const url = new URL(this.server + path);
    for (const [name, value] of Object.entries(options.query ?? {})) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const connection = await this.connectionSettings();
    const settings: https.RequestOptions = {
      ...connection,
      method,
      signal: options.signal ?? AbortSignal.timeout(DEFAULT_TIMEOUT_MS),
      headers: {
        ...(connection.headers as http.OutgoingHttpHeaders),
        'content-type': options.contentType ?? 'application/json',
      },
    };

    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      (url.protocol === 'https:' ? https : http)
        .request(url, settings, resolve)
        .on('error', reject)
        .end(options.body === undefined ? undefined : JSON.stringify(options.body));
    });
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return response;
    const retryAfterMs = Number(response.headers['retry-after'] ?? 0) * 1000 || 0;
    throw new ApiError(status, `${method} ${path}: ${status} ${await failureMessage(response)}`, retryAfterMs);
  }
}

async function failureMessage(response: http.IncomingMessage): Promise<string> {
  const body = await text(response);
  const isStatus = response.headers['content-type']?.startsWith('application/json');
  return isStatus ? ((JSON.parse(body) as { message?: string }).message ?? '') : body.trim().slice(0, 200);
}

export const PAGE_SIZE = 500;

export interface RawObject {
  metadata: { name: string; namespace?: string; uid?: string; resourceVersion?: string };
}

export interface Page {
  items: RawObject[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

export async function* pages(
  client: ApiClient,
  path: string,
  query: RequestOptions['query'],
  signal?: () => AbortSignal,
): AsyncGenerator<Page, void> {
  let next: string | undefined;
  do {
    const options = { query: { limit: PAGE_SIZE, ...query, continue: next }, signal: signal?.() };
    const page = (await client.request('GET', path, options)) as Page;
    next = page.metadata.continue || undefined;
    yield page;
  } while (next);
}

/** The version at which the cluster serves a resource, or undefined if it does not. Discovery needs no permission. */
export async function servedVersion(
  client: ApiClient,
  { group, plural, isCustom }: Resource,
): Promise<string | undefined> {
  if (!isCustom) return 'v1';
  const { versions = [] } = ((await client.find(`/apis/${group}`)) ?? {}) as { versions?: { version: string }[] };
  for (const { version } of versions) {
    const served = (await client.find(`/apis/${group}/${version}`)) as { resources?: { name: string }[] } | undefined;
    if (served?.resources?.some(({ name }) => name === plural)) return version;
  }
  return undefined;
}
