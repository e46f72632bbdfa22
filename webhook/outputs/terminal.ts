import { styleText } from 'node:util';
import { printable, printableLines } from '../rules/index.js';
import type { Line, Style } from './layout.js';
import { eraseProgress } from './progress.js';

/** Escapes text to be printed within one line, and styles it if the output is a terminal. */
export type Paint = (text: string, style?: Style) => string;

/** JSON.stringify leaves some control characters raw. Their escapes are JSON's own, so no value changes. */
export function toJson(value: unknown, indent = 2): string {
  return printableLines(JSON.stringify(value, null, indent));
}

/** `hasColors` honours NO_COLOR and TERM=dumb. */
export function painter(hasColour: boolean = process.stdout.isTTY && process.stdout.hasColors()): Paint {
  return (text, style) =>
    hasColour && style ? styleText(style, printable(text), { validateStream: false }) : printable(text);
}

export function paintLines(lines: readonly Line[], paint: Paint): string[] {
  return lines.map((line) => (typeof line === 'string' ? paint(line) : paint(line.text, line.style)));
}

export function note(message: string): void {
  eraseProgress();
  console.error(`stowage: ${printable(message)}`);
}

export function warn(message: string): void {
  note(`warning: ${message}`);
}

/** Writes lines to standard output. A reader that leaves early, as `head` does, is no error. */
export async function print(lines: Iterable<string>): Promise<void> {
  const { stdout } = process;
  // A failed write is also emitted as an event, which would be fatal with no listener.
  stdout.on('error', () => undefined);
  try {
    for (const batch of inBatches(lines)) {
      await new Promise<void>((resolve, reject) => stdout.write(batch, (error) => (error ? reject(error) : resolve())));
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EPIPE') throw error;
  }
}

function* inBatches(lines: Iterable<string>): Generator<string, void> {
  let batch = '';
  for (const line of lines) {
    batch += `${line}\n`;
    if (batch.length < 65_536) continue;
    yield batch;
    batch = '';
  }
  yield batch;
}
