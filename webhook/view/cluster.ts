import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Logger } from 'pino';
import { Reflector, WATCH_TIMING, type ApiClient } from '../kube/index.js';
import { KINDS } from './kinds/all.js';
import { PODS } from './kinds/pods.js';
import { LiveReader } from './live-reader.js';
import { WritableView } from './view.js';

/** For all reviews together, so that a slow API server is not met with more load. */
const MAX_READS_IN_FLIGHT = 32;

const DEFAULT_TIMING = {
  ...WATCH_TIMING,
  /** Time without contact after which the view no longer supports a verdict. */
  staleAfterMs: 45_000,
  /** The time that all live reads of one review share. */
  confirmMs: 2_000,
};

export type LiveTiming = typeof DEFAULT_TIMING;

/** A cluster to judge against: a file, which is always right about itself, or a live one. */
export interface Cluster {
  readonly view: WritableView;
  /** Why the view cannot be trusted now, if it cannot. */
  staleness?(): string | undefined;
  reader?(): LiveReader;
}

/** The view of a live cluster, and how far it can be trusted. */
export class LiveCluster implements Cluster {
  readonly view = new WritableView();
  private readonly reflectors: Reflector[];
  private readonly inTurn = pLimit(MAX_READS_IN_FLIGHT);
  private readonly timing: LiveTiming;

  constructor(
    readonly client: ApiClient,
    log: Logger,
    timing: Partial<LiveTiming> = {},
  ) {
    this.timing = { ...DEFAULT_TIMING, ...timing };
    this.reflectors = KINDS.map((kind) => new Reflector(kind, this.view.table(kind), client, log, this.timing));
  }

  /** Resolves once every kind has been listed. Failures are logged and retried, for as long as it takes. */
  async start(): Promise<void> {
    for (const reflector of this.reflectors) void reflector.run();
    while (!this.isSynced) await sleep(25, null, { ref: false });
  }

  get isSynced(): boolean {
    return this.reflectors.every(({ lastContact }) => lastContact !== undefined);
  }

  stop(): void {
    for (const reflector of this.reflectors) reflector.stop();
  }

  staleness(): string | undefined {
    const oldest = performance.now() - this.timing.staleAfterMs;
    const behind = this.reflectors.filter(({ lastContact }) => lastContact === undefined || lastContact < oldest);
    const worst = behind.find(({ problem }) => problem) ?? behind[0];
    if (!worst) return undefined;
    const { plural } = worst.watched;
    const state =
      worst.lastContact === undefined
        ? `${plural} are not listed yet`
        : `no news of ${plural} for over ${this.timing.staleAfterMs / 1000} s`;
    return worst.problem ? `${state}: ${worst.problem}` : state;
  }

  /** Seconds since each listed kind was last known to be current. */
  ages(): [string, number][] {
    const now = performance.now();
    return this.reflectors.flatMap(({ watched, lastContact }): [string, number][] =>
      lastContact === undefined ? [] : [[watched.kind, (now - lastContact) / 1000]],
    );
  }

  reader(): LiveReader {
    const podsVersion = (): string | undefined =>
      this.reflectors.find(({ watched }) => watched === PODS)?.changedVersion;
    return new LiveReader(this.client, this.inTurn, this.timing.confirmMs, podsVersion);
  }
}
