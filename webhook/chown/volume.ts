import { duplicate, pathOf, reasonOf } from './handle.js';
import { Pool } from './pool.js';
import { describeProgress, describeWork, inodesInUse, quote, quoteRaw, toRawName } from './report.js';
import type { Counts, Log } from './report.js';
import { markFinished, markUnfinished, type Root } from './root.js';
import { Tally } from './tally.js';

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

/** Takes one opened root through its passes, and marks it finished if every one succeeds. */
export class VolumeWalk {
  private readonly pool = new Pool((path, reason) => this.log(`cannot change ${quoteRaw(path)}: ${reason}`));
  private readonly tallies: Tally[] = [];
  private readonly startedAt = performance.now();
  private progressTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly root: Root,
    private readonly log: Log,
    private readonly signal: AbortSignal,
  ) {}

  /** True if the volume is finished. */
  async run(): Promise<boolean> {
    const stop = (): void => this.pool.stop();
    this.signal.addEventListener('abort', stop);
    this.scheduleProgress(FIRST_PROGRESS_MS);
    try {
      await this.walk();
      this.say(`finished: ${describeWork(this.counts(), this.seconds())}`);
      return true;
    } catch (error) {
      const work = describeWork(this.counts(), this.seconds());
      this.say(`not finished: ${reasonOf(error)}. The next start walks it again. Done so far: ${work}`);
      return false;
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
    markFinished(this.root);
    try {
      // Until this moment, whatever the app created in the root got the app's own group.
      await this.completePass('rootEntries');
    } catch (error) {
      markUnfinished(this.root);
      throw error;
    }
  }

  private async completePass(scope: Scope): Promise<Tally> {
    for (let round = 0; round < MOST_ROUNDS; round++) {
      const tally = await this.pass(round === 0 ? scope : 'everything');
      const failed = tally.get('failed');
      if (this.signal.aborted) throw new Error(`stopped by ${String(this.signal.reason)}`);
      if (failed > 0) throw new Error(`${failed} ${failed === 1 ? 'entry' : 'entries'} could not be changed`);
      if (tally.get('lost') === 0) return tally;
    }
    throw new Error('folders kept moving while they were walked');
  }

  private async pass(scope: Scope): Promise<Tally> {
    const { thorough, deep } = SCOPES[scope];
    const { fd, path, goal } = this.root;
    const tally = new Tally();
    this.tallies.push(tally);
    if (this.signal.aborted) return tally;
    await this.pool.run({ fd: duplicate(fd), path: toRawName(path), thorough }, { ...goal, deep }, tally);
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
