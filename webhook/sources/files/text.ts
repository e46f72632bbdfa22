import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { getSystemErrorMap } from 'node:util';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { printable } from '../../rules/index.js';
import { messageOf } from '../../util.js';

const MIB = 1024 * 1024;
const NUL_BYTES = 'holds NUL bytes, as UTF-16 without a byte order mark does. Save it as UTF-8.';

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

/** The text of a file, or of standard input for `-`. It is UTF-8, unless a byte order mark says UTF-16. */
export async function readText(path: string, { mebibytes, remedy }: SizeLimit): Promise<string> {
  const place = { file: nameOf(path) };
  const requireFits = (bytes: number): void => {
    if (bytes > mebibytes * MIB) throw new InputError(place, `is larger than the limit of ${mebibytes} MiB. ${remedy}`);
  };

  const chunks: Buffer[] = [];
  try {
    if (path !== '-') requireFits((await stat(path)).size);
    // A pipe has no size to ask for.
    let bytes = 0;
    const stream = path === '-' ? process.stdin : createReadStream(path, { highWaterMark: MIB });
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      requireFits((bytes += chunk.length));
      chunks.push(chunk);
    }
  } catch (error) {
    throw error instanceof InputError ? error : unreadable(place.file, error);
  }

  const text = legacyHookDecode(Buffer.concat(chunks));
  if (text.includes('\0')) throw new InputError(place, NUL_BYTES);
  return text;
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
