import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Logger } from 'pino';
import { Reflector, WATCH_TIMING, type ApiClient } from '../client/index.js';
import { parseConfig, type Cluster } from '../engine/index.js';
import { affectsVerdict, FINISHED_PODS, selectionOf, WATCHED_KINDS, WritableView } from '../view/index.js';
import type { Kind, ViewSettings } from '../view/index.js';
import { LiveReader, type InTurn } from './live-reader.js';
import { RecentReads } from './recent-reads.js';

/** For all reviews together, so that a slow API server does not get even more load. */
const MAX_READS_IN_FLIGHT = 32;
/** So that the reads of one namespace, however slow, leave room for those of the others. */
const MAX_READS_PER_NAMESPACE = 16;

const MAX_REFILL_PAUSE_MS = 5 * 60_000;

const DEFAULT_TIMING = {
  ...WATCH_TIMING,
  /** Time without contact after which the view no longer supports a verdict. */
  staleAfterMs: 45_000,
  /** The time that all live reads of one review share. */
  confirmMs: 2_000,
  /** How long a denial's live reads are reused when the denial repeats. */
  shareConfirmationMs: 2_000,
  /** The wait before relisting a namespace that is back within its memory share. Doubles after each failed try. */
  refillMs: 5_000,
};

export type LiveTiming = typeof DEFAULT_TIMING;

export class LiveCluster implements Cluster {
  readonly view: WritableView;
  private readonly reflectors: ReadonlyMap<Kind, Reflector>;
  private readonly required: Reflector[];
  private readonly allTurns = pLimit(MAX_READS_IN_FLIGHT);
  private readonly turnsByNamespace = new LRUCache<string, LimitFunction>({
    max: 1000,
    memoMethod: () => pLimit(MAX_READS_PER_NAMESPACE),
  });
  private readonly inTurn: InTurn = (read, namespace) =>
    namespace === undefined ? this.allTurns(read) : this.turnsByNamespace.memo(namespace)(() => this.allTurns(read));
  private readonly timing: LiveTiming;
  private isStopped = false;
  readonly recentReads: RecentReads;

  constructor(
    readonly client: ApiClient,
    private readonly log: Logger,
    timing: Partial<LiveTiming> = {},
    kinds: readonly Kind[] = WATCHED_KINDS,
    settings: ViewSettings = parseConfig(),
  ) {
    this.view = new WritableView(settings);
    this.view.findLag = (kind, namespace) => this.findLag(kind, namespace);
    this.timing = { ...DEFAULT_TIMING, ...timing };
    this.recentReads = new RecentReads(this.timing.shareConfirmationMs);
    this.view.shares.onGap = (namespace) => {
      const shareMiB = Math.round(this.view.shares.bytesEach / 2 ** 20);
      const message =
        "a namespace has more or larger objects than Stowage keeps, which weakens its own verdicts; delete some, or raise the container's memory limit";
      log.warn({ namespace, shareMiB }, message);
    };
    this.reflectors = new Map(
      kinds.flatMap((kind): [Kind, Reflector][] => {
        const watched = selectionOf(kind, settings);
        return watched ? [[kind, new Reflector(watched, this.view.table(kind), client, log, this.timing)]] : [];
      }),
    );
    this.required = [...this.reflectors].flatMap(([{ isAdvisory }, reflector]) => (isAdvisory ? [] : reflector));
  }

  /** Resolves once every required kind has been listed. Failures are logged and retried, for as long as it takes. */
  async start(): Promise<void> {
    for (const reflector of this.reflectors.values()) void reflector.run();
    void this.refillGaps();
    while (!this.isSynced) await sleep(25, null, { ref: false });
  }

  get isSynced(): boolean {
    return this.required.every(({ currentAt }) => currentAt !== undefined);
  }

  stop(): void {
    this.isStopped = true;
    for (const reflector of this.reflectors.values()) reflector.stop();
  }

  staleness(): string | undefined {
    const oldest = performance.now() - this.timing.staleAfterMs;
    const behind = this.required.filter(({ usableAt = -Infinity }) => usableAt < oldest);
    const worst = behind.find(({ problem }) => problem) ?? behind[0];
    return worst && this.describeLag(worst);
  }

  private findLag(kind: Kind, namespace?: string): string | undefined {
    const reflector = this.reflectors.get(kind);
    if (!reflector) return undefined;
    const { currentAt = -Infinity, problem, unreadable } = reflector;
    if (currentAt < performance.now() - this.timing.staleAfterMs) return this.describeLag(reflector);
    if (problem !== undefined) return `the watch of ${kind.plural} has not caught up: ${problem}`;
    for (const [where, [name = '']] of unreadable) {
      if (!affectsVerdict(kind, where, namespace, this.view)) continue;
      return `${where === '' || where === namespace ? `${kind.kind} ${name}` : `a ${kind.kind}`} cannot be read`;
    }
    return undefined;
  }

  /** Seconds since each listed kind was last known to be current. */
  ages(): [string, number][] {
    return [...this.reflectors].flatMap(([watched, { currentAt }]): [string, number][] =>
      currentAt === undefined
        ? []
        : [[watched === FINISHED_PODS ? 'FinishedPod' : watched.kind, (performance.now() - currentAt) / 1000]],
    );
  }

  reader(): LiveReader {
    return new LiveReader(this.client, this.inTurn, this.timing.confirmMs, this.reflectors, this.recentReads);
  }

  /** A watch does not resend an object that was dropped, so its namespace is relisted once there may be room. */
  private async refillGaps(): Promise<void> {
    const { shares } = this.view;
    const pauses = new WeakMap<object, { ms: number; until: number }>();
    while (!this.isStopped) {
      await sleep(this.timing.refillMs, null, { ref: false });
      for (const [namespace, gaps] of shares.gaps) {
        const { ms = this.timing.refillMs, until = 0 } = pauses.get(gaps) ?? {};
        if (shares.usedBy(namespace) > shares.bytesEach * 0.75 || performance.now() < until) continue;
        for (const [kind, leftOut] of gaps) {
          const refill = this.reflectors.get(kind)?.refill(namespace);
          const isListed = await refill?.then(() => true).catch(() => false);
          if (isListed && gaps.get(kind) === leftOut) shares.close(namespace, kind);
        }
        if (!shares.gaps.has(namespace)) this.log.info({ namespace }, 'a namespace is within its share again');
        pauses.set(gaps, { ms: Math.min(ms * 2, MAX_REFILL_PAUSE_MS), until: performance.now() + ms * 2 });
      }
    }
  }

  private describeLag({ watched: { plural }, currentAt, problem }: Reflector): string {
    const seconds = this.timing.staleAfterMs / 1000;
    const state =
      currentAt === undefined ? `${plural} are not listed yet` : `no news of ${plural} for over ${seconds} s`;
    return problem ? `${state}: ${problem}` : state;
  }
}
