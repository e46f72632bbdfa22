import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { KIND_NAMES, KINDS, type Kind } from '../kinds.js';
import type { ClusterSource, LiveReader } from '../reader.js';
import { ClusterStore } from '../store.js';
import { ApiReader, RequestSlots } from './api-reader.js';
import type { ApiClient } from './client.js';
import { Reflector, type Timing } from './reflector.js';

const DEFAULT_TIMING = {
  watchSeconds: 20,
  silenceMs: 5_000,
  pageTimeoutMs: 60_000,
  firstBackoffMs: 250,
  maxBackoffMs: 10_000,
  discoveryMs: 20_000,
  /** Time without contact after which the view no longer supports a verdict. */
  staleAfterMs: 45_000,
  /** The time that all live reads of one review share. */
  confirmMs: 2_000,
} satisfies Timing & Record<string, number>;

export type LiveTiming = typeof DEFAULT_TIMING;

/** The view of a live cluster, and how far it can be trusted. */
export class LiveCluster implements ClusterSource {
  readonly store = new ClusterStore();
  private readonly reflectors: Reflector[];
  private readonly slots = new RequestSlots();
  private readonly timing: LiveTiming;

  constructor(
    private readonly client: ApiClient,
    log: Logger,
    timing: Partial<LiveTiming> = {},
  ) {
    this.timing = { ...DEFAULT_TIMING, ...timing };
    this.reflectors = KIND_NAMES.map((kind) => new Reflector(kind, this.store.tables[kind], client, log, this.timing));
  }

  /** Resolves once every kind has been listed. Failures are logged and retried, for as long as it takes. */
  async start(): Promise<void> {
    for (const reflector of this.reflectors) void reflector.run();
    while (this.reflectors.some(({ lastContact }) => lastContact === undefined)) await sleep(25, null, { ref: false });
  }

  stop(): void {
    for (const reflector of this.reflectors) reflector.stop();
  }

  staleness(): string | undefined {
    const oldest = performance.now() - this.timing.staleAfterMs;
    const behind = this.reflectors.filter(({ lastContact }) => lastContact === undefined || lastContact < oldest);
    const worst = behind.find(({ problem }) => problem) ?? behind[0];
    if (!worst) return undefined;
    const { plural } = KINDS[worst.kind];
    const state =
      worst.lastContact === undefined
        ? `${plural} are not listed yet`
        : `no news of ${plural} for over ${this.timing.staleAfterMs / 1000} s`;
    return worst.problem ? `${state}: ${worst.problem}` : state;
  }

  /** Seconds since each listed kind was last known to be current. */
  ages(): [Kind, number][] {
    const now = performance.now();
    return this.reflectors.flatMap(({ kind, lastContact }): [Kind, number][] =>
      lastContact === undefined ? [] : [[kind, (now - lastContact) / 1000]],
    );
  }

  reader(): LiveReader {
    const podsVersion = (): string | undefined => this.reflectors.find(({ kind }) => kind === 'Pod')?.changedVersion;
    return new ApiReader(this.client, this.slots, this.timing.confirmMs, podsVersion);
  }
}
