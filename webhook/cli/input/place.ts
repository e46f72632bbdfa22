import { printable } from '../output.js';

/** Where something was read. Lines count from 1. */
export interface Place {
  file: string;
  line?: number;
}

export const STDIN_NAME = '<stdin>';

export function formatPlace({ file, line }: Place): string {
  return line === undefined ? file : `${file}:${line}`;
}

/** Input that cannot be used. */
export class InputError extends Error {
  constructor(
    readonly place: Place,
    readonly reason: string,
  ) {
    super(printable(`${formatPlace(place)}: ${reason}`));
  }
}

/** The documents of one file, as plain data. */
export interface Parsed {
  documents: { value: unknown; line: number }[];
  /** The first line of each item of a list. */
  lines: ReadonlyMap<unknown, number>;
}
