// What a command is busy with. Most of its work never yields, so no timer could look: the loops report their own steps.

export interface Progress {
  activity: string;
  done: number;
  total?: number;
}

const current: Progress = { activity: '', done: 0 };
let watcher: ((progress: Progress) => void) | undefined;

export function watchProgress(next: typeof watcher): void {
  watcher = next;
}

/** For a long piece of one step. */
export function keepBusy(): void {
  if (current.activity) watcher?.(current);
}

/** For an activity with nothing to count. */
export function begin(activity: string): void {
  Object.assign(current, { activity, done: 0, total: undefined });
  keepBusy();
}

/** Counts one more of whatever the activity goes through. */
export function step(activity: string, total?: number): void {
  if (!watcher) return;
  current.done = activity === current.activity ? current.done + 1 : 1;
  current.activity = activity;
  current.total = total;
  watcher(current);
}
