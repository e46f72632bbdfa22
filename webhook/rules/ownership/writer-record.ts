// A stored format: every later release must read what this one writes. docs/reference/stored-formats.md describes it.
import * as z from 'zod';
import { parseJsonAs } from '../../kube/index.js';

export const WRITERS = 'stowage.dev/writers';
const STILL = 'still';

/** Who has written to a volume. Times are whole seconds, in milliseconds. */
export interface WriteHistory {
  /** The identity of its latest writer. */
  writer: string;
  /** Another identity wrote until then, and no full walk has begun since. Infinity while it can still write. */
  othersUntil?: number;
  /** The creation time of the pod whose full walk last repaired what others wrote. */
  walkedAt?: number;
}

const record = z.object({
  version: z.literal(1),
  writer: z.string().max(64),
  othersUntil: z.union([z.literal(STILL), z.iso.datetime()]).optional(),
  walkedAt: z.iso.datetime().optional(),
});

export function parseWriters(annotation: string | undefined): WriteHistory | undefined {
  if (annotation === undefined) return undefined;
  // An unreadable annotation counts as an unknown writer.
  const { writer, othersUntil, walkedAt } = parseJsonAs(record, annotation) ?? { writer: '?' };
  return {
    writer,
    othersUntil: othersUntil === STILL ? Infinity : othersUntil === undefined ? undefined : Date.parse(othersUntil),
    walkedAt: walkedAt === undefined ? undefined : Date.parse(walkedAt),
  };
}

export function formatWriters({ writer, othersUntil, walkedAt }: WriteHistory): string {
  const format = (time?: number): string | undefined =>
    time === Infinity ? STILL : time === undefined ? undefined : new Date(time).toISOString().replace('.000', '');
  return JSON.stringify({ version: 1, writer, othersUntil: format(othersUntil), walkedAt: format(walkedAt) });
}
