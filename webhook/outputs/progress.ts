// One line on a terminal's standard error, for a command that takes long.
import { watchProgress, type Progress } from '../progress.js';

const QUIET_MS = 2000;
const REDRAW_MS = 100;
const ERASE_LINE = '\r\u001b[K';

type Terminal = Pick<NodeJS.WriteStream, 'isTTY' | 'columns' | 'write'>;

let drawnOn: Terminal | undefined;

/** Call before printing anything else. */
export function eraseProgress(): void {
  drawnOn?.write(ERASE_LINE);
  drawnOn = undefined;
}

function describe({ activity, done, total }: Progress, seconds: number): string {
  const counts = [done, total ?? []].flat().map((each) => each.toLocaleString('en-US'));
  return `${activity}${done > 0 ? `: ${counts.join(' of ')}` : ''} (${Math.floor(seconds)} s)`;
}

export async function withProgress<T>(work: () => Promise<T>, terminal: Terminal = process.stderr): Promise<T> {
  if (!terminal.isTTY || process.env.TERM === 'dumb') return work();
  const started = performance.now();
  let [latest, nextDraw]: [Progress | undefined, number] = [undefined, started + QUIET_MS];
  const draw = (progress = latest): void => {
    latest = progress;
    const now = performance.now();
    if (!progress || now < nextDraw) return;
    [nextDraw, drawnOn] = [now + REDRAW_MS, terminal];
    // A line that wraps cannot be erased.
    terminal.write(ERASE_LINE + describe(progress, (now - started) / 1000).slice(0, (terminal.columns || 80) - 1));
  };
  watchProgress(draw);
  const whileWaiting = setInterval(draw, REDRAW_MS);
  try {
    return await work();
  } finally {
    clearInterval(whileWaiting);
    watchProgress(undefined);
    eraseProgress();
  }
}
