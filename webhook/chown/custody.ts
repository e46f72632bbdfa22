import { fstatSync } from 'node:fs';
import { SETGID } from './entry.js';
import { errorCode, reasonOf } from './handle.js';
import { quote, type Log } from './report.js';
import { finishIfEmpty, followRoot, lookAtRoot, mark, markOf, Overtaken } from './root.js';
import { requireTurn, resumeRoot, takeRoot, type Root } from './root.js';
import type { Progress } from './state.js';
import { VolumeWalk } from './volume.js';

/** A look comes every second, so most rollouts end this pod first. */
const LOOKS_BEFORE_HELPING = 60;

const NOT_ALLOWED =
  'It takes root with CHOWN and FOWNER, and a share that squashes root refuses even that: ' +
  'set the group on the file server, or export the share with no_root_squash.';

const ADVICE: Readonly<Record<string, string>> = {
  EPERM: NOT_ALLOWED,
  EACCES: NOT_ALLOWED,
  EROFS: 'Mount the volume read-write.',
  EINVAL: 'The file server or the user namespace does not know this group.',
};

export interface Surroundings {
  readonly log: Log;
  readonly signal: AbortSignal;
  /** Called when the progress has changed after opening. */
  readonly save: () => void;
}

/** One volume, for as long as the pod lives: takes its root once, walks it, and gives way to a newer group. */
export class Custody {
  private root: Root | undefined;
  /** Whether this walk may have undone a newer one's work in ways that it has no record of. */
  private mayHaveInterfered = false;
  private looksAtUnfinishedRoot = 0;

  constructor(
    readonly path: string,
    public progress: Progress,
    private readonly surroundings: Surroundings,
  ) {}

  /** Makes the root usable. It is quick, because the app waits for it. */
  open(full: boolean, restarted: boolean): void {
    try {
      const { group, since, stage, takeover } = this.progress;
      if (takeover && (stage !== 'unopened' || ![group, takeover.from].includes(lookAtRoot(this.path).gid))) {
        this.resume(resumeRoot(this.path, group, since, takeover));
      } else {
        this.take(full, restarted ? since : undefined);
      }
    } catch (error) {
      this.explain(error);
    }
  }

  /** True if the volume is finished, with the group that was asked for. */
  async walk(): Promise<boolean> {
    if (this.root && this.progress.stage === 'walking') await this.carryOut(this.root);
    if (this.owesRepair()) await this.follow();
    return this.progress.stage === 'finished' && (!this.root || fstatSync(this.root.fd).gid === this.progress.group);
  }

  /** Whether a reason to walk again can still come up. */
  get needsWatching(): boolean {
    return this.progress.rivals.length > 0 || this.awaitsNewerWalk();
  }

  async look(): Promise<void> {
    // It may have been the app that changed the root's group, and then no newer walk is coming.
    const waitedInVain = this.awaitsNewerWalk() && ++this.looksAtUnfinishedRoot === LOOKS_BEFORE_HELPING;
    if (waitedInVain || this.owesRepair()) await this.follow();
  }

  private take(full: boolean, since: number | undefined): void {
    const { group } = this.progress;
    const found = lookAtRoot(this.path);
    this.update({ takeover: { at: found.ctimeMs, from: found.gid } });
    if (!full && markOf(found, group) === 'finished') {
      this.update({ stage: 'finished' });
      this.say(`already belongs to group ${group}`);
      return;
    }
    const root = takeRoot(this.path, group, since, full);
    this.root = root;
    this.update({ stage: 'walking', since: root.goal.since, takeover: root.takeover });
    if (finishIfEmpty(root)) {
      this.update({ stage: 'finished' });
      this.say('finished: it is empty');
    } else {
      this.say(`the root is usable; giving the rest to group ${group}`);
    }
  }

  private resume(root: Root): void {
    const { group, stage } = this.progress;
    this.root = root;
    const stats = fstatSync(root.fd);
    // The last process may have been killed between a late chown and taking it back.
    this.mayHaveInterfered = stage === 'walking' && stats.gid !== group;
    requireTurn(root);
    if (stage === 'finished' || (stage === 'overtaken' && markOf(stats, group) === 'finished')) {
      this.update({ stage: 'finished' });
      this.say(`already belongs to group ${group}`);
    } else {
      this.update({ stage: 'walking' });
      if (markOf(stats, group) !== 'incomplete') {
        mark(root, 'unfinished');
        // An entry that the last process left between its chmod and its chown looks like another walk's work.
        this.root = { ...root, takeover: { ...root.takeover, at: fstatSync(root.fd).ctimeMs } };
      }
      this.say(`the root is usable; giving the rest to group ${group}`);
    }
  }

  private async carryOut(root: Root): Promise<void> {
    const { log, signal, save } = this.surroundings;
    const walk = new VolumeWalk(root, log, signal);
    const ending = await walk.run();
    this.update({ rivals: [...new Set([...this.progress.rivals, ...walk.rivals])] });
    if (ending instanceof Overtaken) this.giveWay(ending);
    else if (ending === 'finished' && root.goal.group === this.progress.group) this.update({ stage: 'finished' });
    save();
  }

  /** Walks for the group that the root has now. The root says unfinished meanwhile, in case the pod ends first. */
  private async follow(): Promise<void> {
    while (this.root) {
      const root = followRoot(this.root);
      this.root = root;
      this.mayHaveInterfered = false;
      this.update({ stage: 'overtaken', rivals: [] });
      try {
        mark(root, 'unfinished');
        this.say(`the root now has group ${root.goal.group}, which some entries may lack; giving it to them`);
        await this.carryOut(root);
      } catch (error) {
        this.explain(error);
      }
      if (!this.owesRepair()) return;
    }
  }

  private giveWay({ interfered }: Overtaken): void {
    if (this.progress.stage !== 'finished') this.update({ stage: 'overtaken' });
    this.mayHaveInterfered ||= interfered;
  }

  private owesRepair(): boolean {
    if (!this.root) return false;
    const { gid } = fstatSync(this.root.fd);
    return this.mayHaveInterfered || (gid !== this.root.goal.group && this.progress.rivals.includes(gid));
  }

  /** Whether this walk has given way, and is still waiting for another to finish the volume. */
  private awaitsNewerWalk(): boolean {
    if (!this.root || this.progress.stage !== 'overtaken') return false;
    if (this.looksAtUnfinishedRoot >= LOOKS_BEFORE_HELPING) return false;
    return (fstatSync(this.root.fd).mode & SETGID) === 0;
  }

  private explain(error: unknown): void {
    if (error instanceof Overtaken) {
      this.giveWay(error);
      this.say(`stopped: ${error.message}`);
      return;
    }
    const group = this.root?.goal.group ?? this.progress.group;
    const advice = ADVICE[errorCode(error) ?? ''] ?? '';
    this.say(`cannot give it to group ${group}: ${reasonOf(error)}. ${advice}`.trimEnd());
    this.root = undefined;
  }

  private update(change: Partial<Progress>): void {
    this.progress = { ...this.progress, ...change };
  }

  private say(message: string): void {
    this.surroundings.log(`${quote(this.path)}: ${message}`);
  }
}
