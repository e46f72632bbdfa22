import { duplicate, pathOf, reasonOf, type RawName } from './handle.js';
import { Pool } from './pool.js';
import { describeProgress, describeWork, inodesInUse, quote, quoteRaw, toRawName } from './report.js';
import type { Counts, Log } from './report.js';
import { mark, Overtaken, requireTurn, type Root } from './root.js';
import { Tally, type Counter } from './tally.js';

const FIRST_PROGRESS_MS = 1000;
const PROGRESS_INTERVAL_MS = 10_000;
/** A busy app never lets the tree come to rest, so going over it again must end somewhere. */
const MOST_ROUNDS = 3;

const SCOPES = {
  everything: { thorough: true, deep: true },
  /** Where a rename may have carried an entry behind the walk's back. Costs about one stat per folder. */
  foldersWrittenTo: { thorough: false, deep: true },
  rootEntries: { thorough: false, deep: false },
} as const;

type Scope = keyof typeof SCOPES;

export type Ending = 'finished' | 'unfinished' | Overtaken;

/** Takes one opened root through its passes, and marks it with how they went. */
export class VolumeWalk {
  private readonly pool = new Pool((path, reason) => this.reportFailure(path, reason));
  private readonly reported = new Set<RawName>();
  private readonly tallies: Tally[] = [];
  private readonly startedAt = performance.now();
  private progressTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly root: Root,
    private readonly log: Log,
    private readonly signal: AbortSignal,
  ) {}

  get rivals(): ReadonlySet<number> {
    return this.pool.rivals;
  }

  async run(): Promise<Ending> {
    const stop = (): void => this.pool.stop();
    this.signal.addEventListener('abort', stop);
    this.scheduleProgress(FIRST_PROGRESS_MS);
    try {
      await this.walk();
      this.say(`finished: ${describeWork(this.counts(), this.seconds())}`);
      return 'finished';
    } catch (error) {
      const work = `Done so far: ${describeWork(this.counts(), this.seconds())}`;
      if (error instanceof Overtaken) {
        this.say(`stopped: ${error.message}. ${work}`);
        return error;
      }
      this.say(`not finished: ${reasonOf(error)}. The next start walks it again. ${work}`);
      return 'unfinished';
    } finally {
      clearTimeout(this.progressTimer);
      this.signal.removeEventListener('abort', stop);
      await this.pool.close();
    }
  }

  private async walk(): Promise<void> {
    await this.completePass('everything');
    for (let round = 0; round < MOST_ROUNDS; round++) {
      const sweep = await this.completePass('foldersWrittenTo');
      if (sweep.get('changed') === 0) break;
    }
    mark(this.root, this.shortfall() === undefined ? 'finished' : 'incomplete');
    try {
      // Until this moment, whatever the app created in the root got the app's own group.
      await this.completePass('rootEntries');
    } catch (error) {
      if (!(error instanceof Overtaken)) mark(this.root, 'unfinished');
      throw error;
    }
    const shortfall = this.shortfall();
    if (shortfall === undefined) return;
    mark(this.root, 'incomplete');
    throw new Error(shortfall);
  }

  private async completePass(scope: Scope): Promise<Tally> {
    for (let round = 0; round < MOST_ROUNDS; round++) {
      requireTurn(this.root);
      const tally = await this.pass(round === 0 ? scope : 'everything');
      requireTurn(this.root);
      if (this.signal.aborted) throw new Error(`stopped by ${String(this.signal.reason)}`);
      // A pass is also cut short when the root had another group for a moment.
      if (tally.get('lost') === 0 && tally.get('stopped') === 0) return tally;
    }
    throw new Error('folders kept moving while they were walked');
  }

  /** Why some entries lack the group, if any do. Later passes meet the same entries again, so they are not added up. */
  private shortfall(): string | undefined {
    const most = (counter: Counter): number => Math.max(...this.tallies.map((tally) => tally.get(counter)));
    const entries = (count: number): string => `${count} ${count === 1 ? 'entry' : 'entries'}`;
    if (most('ceded') > 0) return `another walk has given ${entries(most('ceded'))} a newer group, which stays`;
    return most('failed') > 0 ? `${entries(most('failed'))} could not be changed` : undefined;
  }

  private reportFailure(path: RawName, reason: string): void {
    if (!this.reported.has(path)) this.log(`cannot change ${quoteRaw(path)}: ${reason}`);
    this.reported.add(path);
  }

  private async pass(scope: Scope): Promise<Tally> {
    const { thorough, deep } = SCOPES[scope];
    const { fd, path, goal, takeover } = this.root;
    const tally = new Tally();
    this.tallies.push(tally);
    if (this.signal.aborted) return tally;
    const task = { fd: duplicate(fd), path: toRawName(path), thorough };
    await this.pool.run(task, { ...goal, deep, root: fd, takeover }, tally);
    return tally;
  }

  /** Later passes meet the same entries again, so only their changes count. */
  private counts(): Counts {
    const [first] = this.tallies;
    const changed = this.tallies.reduce((sum, tally) => sum + tally.get('changed'), 0);
    return { entries: first?.get('entries') ?? 0, spared: first?.get('spared') ?? 0, changed };
  }

  private scheduleProgress(delay: number): void {
    this.progressTimer = setTimeout(() => {
      // On a busy node the threads may still be starting, and the first line should carry an estimate.
      if (this.counts().entries === 0 && this.seconds() * 1000 < PROGRESS_INTERVAL_MS) {
        this.scheduleProgress(FIRST_PROGRESS_MS);
        return;
      }
      this.say(
        this.tallies.length > 1
          ? 'going over what changed during the walk'
          : describeProgress(this.counts(), this.seconds(), inodesInUse(pathOf(this.root.fd))),
      );
      this.scheduleProgress(PROGRESS_INTERVAL_MS);
    }, delay);
  }

  private seconds(): number {
    return (performance.now() - this.startedAt) / 1000;
  }

  private say(message: string): void {
    this.log(`${quote(this.root.path)}: ${message}`);
  }
}
