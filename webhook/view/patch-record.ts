// A stored format: every later release must read what this one writes. docs/reference/stored-formats.md describes it.
import * as z from 'zod';
import { spend } from '../budget.js';
import { parseJsonAs, type Labels } from '../kube/index.js';

export const PATCHED = 'stowage.dev/patched';

const NOTHING_PATCHED = '{"version":1}';
const envelope = z.looseObject({ version: z.literal(1) });

interface Annotated {
  metadata?: { annotations?: Labels };
}

/** One rule's entry in the record. Other entries, even unknown ones, are left unchanged. */
export class RecordEntry<T> {
  private readonly schema: z.ZodType<Record<string, unknown>>;
  private last?: { record: string; entries?: Record<string, unknown> };

  constructor(
    private readonly key: string,
    entry: z.ZodType<T>,
  ) {
    this.schema = z.object({ ...envelope.shape, [key]: entry.optional() });
  }

  /** Undefined if the record has no such entry, or is not one that Stowage wrote. */
  parse(record: string | undefined): T | undefined {
    return record === undefined ? undefined : (this.entriesIn(record)?.[this.key] as T | undefined);
  }

  read({ metadata }: Annotated): T | undefined {
    return this.parse(metadata?.annotations?.[PATCHED]);
  }

  isReadableIn(record: string): boolean {
    return this.entriesIn(record) !== undefined;
  }

  /** A copy of the object with the entry replaced or, if that is undefined, removed. */
  write<O extends Annotated>(object: O, entry: T | undefined): O {
    const old = object.metadata?.annotations?.[PATCHED];
    const others = old === undefined ? undefined : parseJsonAs(envelope, old);
    const record = JSON.stringify({ version: 1, ...others, [this.key]: entry });
    return withRecord(object, record === NOTHING_PATCHED ? undefined : record);
  }

  /** A review asks about one record many times. Each time is charged, so that no verdict depends on the review before. */
  private entriesIn(record: string): Record<string, unknown> | undefined {
    if (this.last?.record === record) spend(record.length / 64);
    else this.last = { record, entries: parseJsonAs(this.schema, record) };
    return this.last.entries;
  }
}

export function withRecord<O extends Annotated>(object: O, record: string | undefined): O {
  const { [PATCHED]: _, ...others } = object.metadata?.annotations ?? {};
  const annotations = record === undefined ? others : { ...others, [PATCHED]: record };
  return { ...object, metadata: { ...object.metadata, annotations } };
}
