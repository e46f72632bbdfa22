import { readShape } from '../shape.js';
import type { z } from 'zod';

export interface TableOptions<O, R> {
  schema: z.ZodType<O>;
  key: (object: O) => string;
  /** Undefined for an object that is not worth keeping. */
  record: (object: O) => R | undefined;
  onChange?: (key: string, before: R | undefined, after: R | undefined) => void;
}

/** What a list or a watch needs of a kind's table. */
export interface Sink {
  /** Returns the key under which the object is kept, if it is. Throws a ShapeError if it cannot be read. */
  put(object: unknown): string | undefined;
  delete(key: string): void;
  keys(): Iterable<string>;
}

/** The records of one kind. */
export class Table<O, R> implements Sink {
  readonly records = new Map<string, R>();

  constructor(private readonly options: TableOptions<O, R>) {}

  put(raw: unknown): string | undefined {
    const object = readShape(this.options.schema, raw);
    const key = this.options.key(object);
    const record = this.options.record(object);
    this.replace(key, record);
    return record === undefined ? undefined : key;
  }

  delete(key: string): void {
    this.replace(key, undefined);
  }

  keys(): Iterable<string> {
    return this.records.keys();
  }

  private replace(key: string, after: R | undefined): void {
    const before = this.records.get(key);
    // Most events, and nearly all of a relist, change nothing that is kept.
    if (JSON.stringify(before) === JSON.stringify(after)) return;
    if (after === undefined) this.records.delete(key);
    else this.records.set(key, after);
    this.options.onChange?.(key, before, after);
  }
}

/** Records by some field of theirs, such as pods by node. */
export class Grouping<R> {
  private readonly groups = new Map<string, Set<R>>();

  constructor(private readonly groupOf: (record: R) => string | undefined) {}

  get(group: string): ReadonlySet<R> {
    return this.groups.get(group) ?? new Set();
  }

  replace(before: R | undefined, after: R | undefined): void {
    const from = before && this.groupOf(before);
    if (before && from !== undefined) {
      const members = this.groups.get(from);
      members?.delete(before);
      if (members?.size === 0) this.groups.delete(from);
    }
    const to = after && this.groupOf(after);
    if (after && to !== undefined) this.groups.set(to, (this.groups.get(to) ?? new Set<R>()).add(after));
  }
}
