import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { getSystemErrorMap } from 'node:util';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { printable } from '../../rules/index.js';
import { messageOf } from '../../util.js';

const MIB = 1024 * 1024;
/** A block of this size goes back to the system when it is freed. Small ones would stay with the process. */
const LARGE_CHUNK = 8 * MIB;
const NUL_BYTES = 'holds NUL bytes, so it is compressed, or is UTF-16 without a byte order mark. Save it as UTF-8.';

/** Where something was read. Lines count from 1. */
export interface Place {
  file: string;
  line?: number;
}

export const STDIN_NAME = '<stdin>';

export function formatPlace({ file, line }: Place): string {
  return line === undefined ? file : `${file}:${line}`;
}

export interface SizeLimit {
  mebibytes: number;
  remedy: string;
}

export function nameOf(path: string): string {
  return path === '-' ? STDIN_NAME : path;
}

/** The text of a file, or of standard input for `-`. */
export async function readText(path: string, limit: SizeLimit): Promise<string> {
  return decode(await readChunks(path, limit), nameOf(path));
}

/** The text is UTF-8, unless a byte order mark says UTF-16. */
export function decode(chunks: Buffer[], file: string): string {
  const text = legacyHookDecode(Buffer.concat(chunks));
  if (text.includes('\0')) throw new InputError({ file }, NUL_BYTES);
  return text;
}

export async function readChunks(path: string, { mebibytes, remedy }: SizeLimit): Promise<Buffer[]> {
  const place = { file: nameOf(path) };
  const requireFits = (bytes: number): void => {
    if (bytes > mebibytes * MIB) throw new InputError(place, `is larger than the limit of ${mebibytes} MiB. ${remedy}`);
  };

  const chunks: Buffer[] = [];
  try {
    const size = path === '-' ? 0 : (await stat(path)).size;
    requireFits(size);
    // A pipe has no size to ask for.
    let bytes = 0;
    const highWaterMark = size > LARGE_CHUNK ? LARGE_CHUNK : undefined;
    const stream = path === '-' ? process.stdin : createReadStream(path, { highWaterMark });
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      requireFits((bytes += chunk.length));
      chunks.push(chunk);
    }
  } catch (error) {
    throw error instanceof InputError ? error : unreadable(place.file, error);
  }
  return chunks;
}

/** A system error in words, without the call and the path that Node adds. */
export function unreadable(file: string, error: unknown): InputError {
  const [, words = messageOf(error)] = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0) ?? [];
  return new InputError({ file }, `cannot be read: ${words}.`);
}

export class InputError extends Error {
  constructor(
    readonly place: Place,
    readonly reason: string,
    /** The document may belong to another tool, and so is no error in a folder. */
    readonly isOfOtherTool = false,
  ) {
    super(printable(`${formatPlace(place)}: ${reason}`));
  }
}

export interface Parsed {
  /** Each document's own `text` starts on its `line`. */
  documents: { value: unknown; line: number; text: string }[];
  /** The first line of each item of a list. */
  lines: ReadonlyMap<unknown, number>;
}
