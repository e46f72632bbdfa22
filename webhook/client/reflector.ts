import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { objectKey, pathOf, ShapeError, type Resource } from '../kube/index.js';
import { messageOf, remember } from '../util.js';
import type { ApiClient, RawObject } from './client.js';
import { servedVersion } from './discovery.js';
import { ApiError, hasStatus } from './errors.js';
import { pages } from './pages.js';

export interface Timing {
  /** The server ends each watch after this long, which proves that the connection is alive. */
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

export interface Sink {
  /** Throws a ShapeError if the object cannot be read. */
  put(object: unknown): void;
  delete(key: string): void;
  keys(): Iterable<string>;
}

export interface Watched extends Resource {
  namespace?: string;
  fieldSelector?: string;
  /** The role allows only what the field selector selects, so every request must carry it. */
  isRestricted?: boolean;
  /** No denial relies on this kind without a live read, so a slow relist does not make the view stale. */
  isUsableDuringRelist?: boolean;
  /** The API server has no watch cache for this kind, and so sends no bookmarks. */
  isUncached?: boolean;
  /** For a role that may only watch. Each watch then starts with the present objects. */
  isNeverListed?: boolean;
}

const MAX_LOGGED_PER_NAMESPACE = 10;

export const WATCH_TIMING: Timing = {
  watchSeconds: 20,
  silenceMs: 5_000,
  pageTimeoutMs: 60_000,
  firstBackoffMs: 250,
  maxBackoffMs: 10_000,
  discoveryMs: 20_000,
};

/** Keeps a sink in step with the API server: a paged list, and watches that start at the list's version. */
export class Reflector {
  /** When the sink was last known to be current. Undefined until the first list is complete. */
  currentAt?: number;
  /** The same, but a relist that makes progress counts too, if the kind is usable during it. */
  usableAt?: number;
  /** The last error, until the sink has caught up. */
  problem?: string;
  /** By namespace, the keys of the objects that the sink could not read, and so lacks. */
  readonly unreadable = new Map<string, Set<string>>();
  /** The version of the last watch event. The API server's watch cache has this one, but may lag a list's version. */
  changedVersion?: string;
  /** True for a custom kind whose CRD was not installed at the last discovery. */
  isAbsent = false;
  private resourceVersion?: string;
  /** The API server's newest resourceVersion before the current watch began. */
  private probedVersion?: string;
  private path: string;
  private failures = 0;
  private isStopped = false;
  private isPaused = false;
  /** The keys that the watch has changed while `refill` lists a namespace. */
  private changedDuringRefill?: Set<string>;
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
      const attempt = (this.pending = new AbortController());
      try {
        const mustList = this.resourceVersion === undefined && !this.watched.isNeverListed;
        await (mustList ? this.list(attempt) : this.follow(attempt));
      } catch (error) {
        await this.recover(error, attempt.signal.aborted);
      }
    }
  }

  stop(): void {
    this.isStopped = true;
    this.pending.abort();
  }

  /** Repeats discovery for an absent kind at once, unless it is already running. */
  lookNow(): void {
    if (this.isAbsent && this.isPaused) this.pending.abort();
  }

  /** Lists one namespace again, to add the objects that the sink had no room for. One call at a time. */
  async refill(namespace: string): Promise<void> {
    const changed = (this.changedDuringRefill = new Set());
    try {
      const version = await servedVersion(this.client, this.watched);
      if (version === undefined) return;
      const [path, query] = [
        pathOf(this.watched, undefined, namespace, version),
        { fieldSelector: this.watched.fieldSelector },
      ];
      const list = pages(
        this.client,
        path,
        { query },
        (object) => changed.has(objectKey(object.metadata)) || this.put(object),
      );
      while (!(await list.next()).done);
    } finally {
      this.changedDuringRefill = undefined;
    }
  }

  /**
   * Updates the sink in place, so that a relist never holds two copies of the cluster. The watch starts after the first
   * page, since a long list can outlast the API server's history. A watch event overrides the listed object.
   */
  private async list(attempt: AbortController): Promise<void> {
    const started = performance.now();
    this.probedVersion = undefined;
    const version = await servedVersion(this.client, this.watched);
    const [unseen, changed] = [
      new Set([...this.sink.keys(), ...[...this.unreadable.values()].flatMap((keys) => [...keys])]),
      new Set<string>(),
    ];
    if (version !== undefined) {
      this.path = pathOf(this.watched, undefined, this.watched.namespace, version);
      this.changedVersion = undefined;
      await this.readPages(attempt, changed, (object) => {
        const key = objectKey(object.metadata);
        unseen.delete(key);
        if (!changed.has(key)) this.put(object);
      });
    }
    for (const key of unseen) if (!changed.has(key)) this.delete(key);
    this.caughtUp(started);
    this.isAbsent = version === undefined;
    if (this.isAbsent) await this.pause(this.timing.discoveryMs);
  }

  private async readPages(
    attempt: AbortController,
    changed: Set<string>,
    put: (item: RawObject) => void,
  ): Promise<void> {
    const silence = abortAfter(attempt, this.timing.pageTimeoutMs);
    const listEnded = new AbortController();
    let watching: Promise<void> | undefined;
    let isComplete = false;
    try {
      const options = { query: { fieldSelector: this.watched.fieldSelector }, signal: attempt.signal };
      for await (const page of pages(this.client, this.path, options, put)) {
        silence.refresh();
        this.resourceVersion ??= page.resourceVersion;
        if (page.continue) watching ??= this.watchBesideList(listEnded.signal, changed);
        if (this.usableAt !== undefined && this.watched.isUsableDuringRelist) this.usableAt = performance.now();
      }
      isComplete = true;
    } finally {
      clearTimeout(silence);
      listEnded.abort();
      await watching;
      if (!isComplete) this.resourceVersion = undefined;
    }
  }

  /** A failure here does not end the list. A lasting failure also hits the watch after the list, which handles it. */
  private async watchBesideList(listEnded: AbortSignal, changed: Set<string>): Promise<void> {
    while (!listEnded.aborted) {
      const attempt = new AbortController();
      const abort = (): void => attempt.abort();
      listEnded.addEventListener('abort', abort);
      await this.watch(attempt, this.timing.watchSeconds, (key) => key && changed.add(key)).catch(() =>
        sleep(this.timing.maxBackoffMs, undefined, { signal: listEnded }).catch(() => undefined),
      );
      listEnded.removeEventListener('abort', abort);
    }
  }

  /** With no events, only the end of a watch proves that the sink is current, so use a short one until it does. */
  private async follow(attempt: AbortController): Promise<void> {
    const { watchSeconds } = this.timing;
    const isInDoubt = this.problem !== undefined || performance.now() - (this.currentAt ?? 0) > watchSeconds * 1000;
    let messages = 0;
    await this.watch(attempt, isInDoubt ? 1 : watchSeconds, () => {
      messages++;
      this.currentAt = this.usableAt = performance.now();
    });
    if (messages === 0 || this.problem !== undefined) await this.requireVersionExists(attempt);
    this.caughtUp(performance.now());
  }

  /** `onMessage` gets the key of the object that changed, and none for a bookmark. */
  private async watch(attempt: AbortController, seconds: number, onMessage: (key?: string) => unknown): Promise<void> {
    const [{ fieldSelector, isNeverListed }, { signal }] = [this.watched, attempt];
    // With no resourceVersion, a watch waits for the cache to catch up with etcd, which an older etcd may never allow.
    const start = isNeverListed
      ? { resourceVersion: '0' }
      : { resourceVersion: this.resourceVersion, allowWatchBookmarks: 'true' };
    const query = { watch: 'true', ...start, timeoutSeconds: seconds, fieldSelector };
    const started = performance.now();
    const silence = abortAfter(attempt, seconds * 1000 + this.timing.silenceMs);
    try {
      for await (const event of this.client.stream(this.path, { query, signal })) {
        const { type, object } = event as WatchEvent;
        if (type === 'ERROR') throw new ApiError(object.code ?? 500, `watch ${this.path}: ${object.message ?? ''}`);
        const key = type === 'BOOKMARK' ? undefined : objectKey(object.metadata);
        this.resourceVersion = object.metadata.resourceVersion;
        if (key !== undefined) {
          this.changedVersion = this.resourceVersion;
          this.changedDuringRefill?.add(key);
          if (type === 'DELETED') this.delete(key);
          else this.put(object);
        }
        onMessage(key);
      }
    } finally {
      clearTimeout(silence);
    }
    signal.throwIfAborted();
    // A proxy may close every watch at once. That does not prove the sink current, and must not cause a tight loop.
    if (performance.now() - started < seconds * 500) throw new Error('the server ended the watch early');
  }

  /** After an etcd restore, a watch from a resourceVersion that is now in the future gets no events and no error. */
  private async requireVersionExists(attempt: AbortController): Promise<void> {
    if (this.watched.isNeverListed) return;
    const silence = abortAfter(attempt, this.timing.pageTimeoutMs);
    const fieldSelector = this.watched.isRestricted ? this.watched.fieldSelector : undefined;
    const newest = await this.client
      .list(this.path, { query: { limit: 1, fieldSelector }, signal: attempt.signal }, () => undefined)
      .finally(() => clearTimeout(silence));
    if (Number(newest.resourceVersion) < Number(this.resourceVersion)) {
      throw new ApiError(410, `${this.path} went back to an earlier version, as after a restore of etcd`);
    }
    if (!this.watched.isUncached) return;
    // The last watch covered everything up to the last probe. Skip ahead, or an idle watch's version would expire.
    if (Number(this.probedVersion) > Number(this.resourceVersion)) this.resourceVersion = this.probedVersion;
    this.probedVersion = newest.resourceVersion;
  }

  private put(object: RawObject): void {
    const name = objectKey(object.metadata);
    try {
      this.sink.put(object);
      this.forgetUnreadable(name);
    } catch (error) {
      if (!(error instanceof ShapeError)) throw error;
      const keys = remember(this.unreadable, object.metadata.namespace ?? '', () => new Set<string>());
      if (keys.size < MAX_LOGGED_PER_NAMESPACE)
        this.log.warn(
          { kind: this.watched.kind, name, problem: error.message },
          'leaving an unreadable object out of the view',
        );
      this.sink.delete(name);
      keys.add(name);
    }
  }

  private delete(key: string): void {
    this.sink.delete(key);
    this.forgetUnreadable(key);
  }

  private forgetUnreadable(key: string): void {
    if (this.unreadable.size === 0) return;
    const namespace = key.slice(0, Math.max(key.indexOf('/'), 0));
    const keys = this.unreadable.get(namespace);
    if (keys?.delete(key) && keys.size === 0) this.unreadable.delete(namespace);
  }

  private async recover(error: unknown, wasSilent: boolean): Promise<void> {
    if (this.isStopped) return;
    this.probedVersion = undefined;
    // 410: the history is gone. 404: the kind was removed. 504 "Too large": etcd was restored to an earlier state.
    const mustRelist = hasStatus(error, 404, 410) || messageOf(error).includes('Too large resource version');
    if (mustRelist) this.resourceVersion = undefined;
    if (wasSilent) this.client.dropIdleConnections();
    const problem = wasSilent ? 'the API server went silent' : messageOf(error);
    const level = hasStatus(error, 410) ? 'info' : 'warn';
    if (problem !== this.problem) this.log[level]({ kind: this.watched.kind, problem }, 'lost the watch; retrying');
    this.problem = problem;

    const { firstBackoffMs, maxBackoffMs } = this.timing;
    const backoff = Math.min(firstBackoffMs * 2 ** this.failures++, maxBackoffMs) * (0.5 + Math.random() / 2);
    await this.pause(Math.max(backoff, error instanceof ApiError ? error.retryAfterMs : 0));
  }

  private caughtUp(asOf: number): void {
    if (this.problem) this.log.info({ kind: this.watched.kind }, 'back in contact with the API server');
    this.currentAt = asOf;
    this.usableAt = this.watched.isUsableDuringRelist ? performance.now() : asOf;
    this.problem = undefined;
    this.failures = 0;
  }

  private async pause(ms: number): Promise<void> {
    this.pending = new AbortController();
    this.isPaused = true;
    if (!this.isStopped) await sleep(ms, undefined, { signal: this.pending.signal }).catch(() => undefined);
    this.isPaused = false;
  }
}

function abortAfter(attempt: AbortController, ms: number): NodeJS.Timeout {
  return setTimeout(() => attempt.abort(), ms).unref();
}
