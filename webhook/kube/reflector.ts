import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from '../util.js';
import { ApiError, hasStatus, pages, servedVersion, type ApiClient, type RawObject } from './client.js';
import { objectKey, pathOf, type Resource } from './resource.js';
import { ShapeError } from './shape.js';

export interface Timing {
  /** The server ends each watch after this long, which proves that it is still there. */
  watchSeconds: number;
  /** How much longer than that a watch may stay open before it counts as silent. */
  silenceMs: number;
  pageTimeoutMs: number;
  firstBackoffMs: number;
  maxBackoffMs: number;
  /** How often to look for a kind that is not installed. */
  discoveryMs: number;
}

interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR';
  object: RawObject & { code?: number; message?: string };
}

/** What a list or a watch fills. */
export interface Sink {
  /** Returns the key under which the object is kept, if it is. Throws a ShapeError if it cannot be read. */
  put(object: unknown): string | undefined;
  delete(key: string): void;
  keys(): Iterable<string>;
}

export interface Watched extends Resource {
  namespace?: string;
  fieldSelector?: string;
  /** Nothing is refused on it without a live read, so its relist can take its time, in pages of half the size. */
  isUsableDuringRelist?: boolean;
  /** For a role that may only watch. Each watch then starts with the present objects. */
  isNeverListed?: boolean;
}

export const WATCH_TIMING: Timing = {
  watchSeconds: 20,
  silenceMs: 5_000,
  pageTimeoutMs: 60_000,
  firstBackoffMs: 250,
  maxBackoffMs: 10_000,
  discoveryMs: 20_000,
};

/** Small, since parsing a page holds up every review, and the pages in flight set the peak of memory. */
const SYNC_PAGE_SIZE = 100;

/** Keeps a sink in step with the API server: a paged list, then watches that resume where it ended. */
export class Reflector {
  /** When the server last showed that the table is current. Undefined until the first list is complete. */
  lastContact?: number;
  /** What has been going wrong, until the next contact. */
  problem?: string;
  resourceVersion?: string;
  /** Of the last change that a watch showed. The API server's cache has it, where it may wait for a list's version. */
  changedVersion?: string;
  private path: string;
  private failures = 0;
  private isStopped = false;
  private pending = new AbortController();

  constructor(
    readonly watched: Watched,
    private readonly sink: Sink,
    private readonly client: ApiClient,
    private readonly log: Logger,
    private readonly timing: Timing,
  ) {
    this.path = pathOf(watched, undefined, watched.namespace);
  }

  async run(): Promise<void> {
    while (!this.isStopped) {
      try {
        await (this.resourceVersion === undefined && !this.watched.isNeverListed ? this.list() : this.watch());
      } catch (error) {
        await this.recover(error);
      }
    }
  }

  stop(): void {
    this.isStopped = true;
    this.pending.abort();
  }

  /** Updates the table in place, so that a relist never holds two copies of the cluster. */
  private async list(): Promise<void> {
    const version = await servedVersion(this.client, this.watched);
    if (version === undefined) {
      for (const key of this.sink.keys()) this.sink.delete(key);
      this.madeContact();
      return this.pause(this.timing.discoveryMs);
    }
    this.path = pathOf(this.watched, undefined, this.watched.namespace, version);
    this.changedVersion = undefined;
    const unseen = new Set(this.sink.keys());
    const staysUsable = this.lastContact !== undefined && this.watched.isUsableDuringRelist;
    const limit = staysUsable ? SYNC_PAGE_SIZE / 2 : SYNC_PAGE_SIZE;
    const query = { fieldSelector: this.watched.fieldSelector, limit };
    let resourceVersion;
    for await (const page of pages(this.client, this.path, query, () => this.deadline(this.timing.pageTimeoutMs))) {
      for (const object of page.items ?? []) unseen.delete(this.put(object) ?? '');
      resourceVersion = page.metadata.resourceVersion;
      if (staysUsable) this.lastContact = performance.now();
    }
    for (const key of unseen) this.sink.delete(key);
    this.resourceVersion = resourceVersion;
    this.madeContact();
  }

  private async watch(): Promise<void> {
    // On a quiet kind only the end of a watch is contact, so after a failure the first one is short.
    const timeoutSeconds = this.problem ? 1 : this.timing.watchSeconds;
    const { fieldSelector, isNeverListed } = this.watched;
    // From no version, a watch that asks for bookmarks needs a feature that older etcd releases lack.
    const start = isNeverListed ? {} : { resourceVersion: this.resourceVersion, allowWatchBookmarks: 'true' };
    const query = { watch: 'true', ...start, timeoutSeconds, fieldSelector };
    const started = performance.now();
    const signal = this.deadline(timeoutSeconds * 1000 + this.timing.silenceMs);
    for await (const event of this.client.stream(this.path, { query, signal })) {
      const { type, object } = event as WatchEvent;
      if (type === 'ERROR') throw new ApiError(object.code ?? 500, `watch ${this.path}: ${object.message ?? ''}`);
      if (type === 'DELETED') this.sink.delete(objectKey(object.metadata));
      else if (type !== 'BOOKMARK') this.put(object);
      this.resourceVersion = object.metadata.resourceVersion;
      if (type !== 'BOOKMARK') this.changedVersion = this.resourceVersion;
      this.madeContact();
    }
    signal.throwIfAborted();
    // A proxy that closes every watch at once proves nothing, and must not be asked in a tight loop.
    if (performance.now() - started < timeoutSeconds * 500) throw new Error('the server ended the watch early');
    this.madeContact();
  }

  private put(object: RawObject): string | undefined {
    try {
      return this.sink.put(object);
    } catch (error) {
      if (!(error instanceof ShapeError)) throw error;
      const name = objectKey(object.metadata);
      this.log.warn(
        { kind: this.watched.kind, name, problem: error.message },
        'leaving an unreadable object out of the view',
      );
      this.sink.delete(name);
      return undefined;
    }
  }

  private async recover(error: unknown): Promise<void> {
    if (this.isStopped) return;
    // 410: the history is gone. 404: the kind was removed. 504 "Too large": etcd was restored to an earlier state.
    const mustRelist = hasStatus(error, 404, 410) || messageOf(error).includes('Too large resource version');
    if (mustRelist) this.resourceVersion = undefined;
    const problem = this.pending.signal.aborted ? 'the API server went silent' : messageOf(error);
    const level = hasStatus(error, 410) ? 'info' : 'warn';
    if (problem !== this.problem) this.log[level]({ kind: this.watched.kind, problem }, 'lost the watch; retrying');
    this.problem = problem;

    const { firstBackoffMs, maxBackoffMs } = this.timing;
    const backoff = Math.min(firstBackoffMs * 2 ** this.failures++, maxBackoffMs) * (0.5 + Math.random() / 2);
    await this.pause(Math.max(backoff, error instanceof ApiError ? error.retryAfterMs : 0));
  }

  private madeContact(): void {
    if (this.problem) this.log.info({ kind: this.watched.kind }, 'back in contact with the API server');
    this.lastContact = performance.now();
    this.problem = undefined;
    this.failures = 0;
  }

  /** A signal that ends the next request after a time, or when the reflector stops. */
  private deadline(ms: number): AbortSignal {
    const pending = (this.pending = new AbortController());
    if (this.isStopped) pending.abort();
    else setTimeout(() => pending.abort(), ms).unref();
    return pending.signal;
  }

  private async pause(ms: number): Promise<void> {
    this.pending = new AbortController();
    if (!this.isStopped) await sleep(ms, undefined, { signal: this.pending.signal }).catch(() => undefined);
  }
}
