/** Characters that drive a terminal, hide or reorder text, or are illegal in XML. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Noncharacter_Code_Point}]/gu;
const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

export type Style = keyof typeof STYLES;
/** Makes any text a safe part of one line, in a style if the output is a terminal. */
export type Paint = (text: string, style?: Style) => string;

function escaped(character: string): string {
  return character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function printable(text: string): string {
  return text.replace(UNPRINTABLE, escaped);
}

/** For text whose line breaks are Stowage's own. */
export function printableLines(text: string): string {
  return text.replace(UNPRINTABLE, (character) => (character === '\n' ? character : escaped(character)));
}

/** JSON.stringify leaves some control characters raw. Their escapes are JSON's own, so no value changes. */
export function toJson(value: unknown, indent = 2): string {
  return printableLines(JSON.stringify(value, null, indent));
}

/** `hasColors` honours NO_COLOR and TERM=dumb. */
export function painter(hasColour: boolean = process.stdout.isTTY && process.stdout.hasColors()): Paint {
  return (text, style) => (hasColour && style ? `\x1b[${STYLES[style]}m${printable(text)}\x1b[0m` : printable(text));
}

export function warn(message: string): void {
  console.error(`stowage: warning: ${printable(message)}`);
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
