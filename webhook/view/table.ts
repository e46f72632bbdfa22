import type { Sink } from '../client/index.js';
import { hasTooManyValues, objectKey, type Pod } from '../kube/index.js';
import { IndexedRecords, type Index, type Members } from './grouping.js';
import { readRecord, type Kind, type ViewSettings } from './kind.js';
import { sizeOf, type Shares } from './shares.js';

export type Listener<R> = (before: R | undefined, after: R | undefined, key: string) => void;

/** The records of one kind. A fork's table holds only what differs from its base. */
export class Table<R> implements Sink {
  readonly listeners: Listener<R>[] = [];
  private readonly own = new IndexedRecords<R>();
  /** The records of the base that this table has replaced or removed. */
  private readonly replaced = new IndexedRecords<R>();

  constructor(
    private readonly kind: Kind<R>,
    private readonly settings: ViewSettings,
    private readonly shares: Shares<Kind>,
    private readonly base?: Table<R>,
  ) {
    if (!base) for (const index of Object.values(kind.indexes ?? {})) this.own.groupedBy(index);
  }

  get(key: string): R | undefined {
    return this.own.byKey.get(key) ?? (this.base && !this.replaced.byKey.has(key) ? this.base.get(key) : undefined);
  }

  *keys(): Iterable<string> {
    for (const key of this.base?.keys() ?? []) if (!this.replaced.byKey.has(key)) yield key;
    yield* this.own.byKey.keys();
  }

  all(): Iterable<R> {
    const own = this.own.byKey.values();
    return this.base ? layered(this.base.all(), this.replaced.byKey.values(), own) : own;
  }

  where(index: Index<R>, value: string): Members<R> {
    const own = this.own.groupedBy(index).get(value);
    if (!this.base) return own;
    const [inBase, replaced] = [this.base.where(index, value), this.replaced.groupedBy(index).get(value)];
    if (own.size + replaced.size === 0) return inBase;
    return { size: inBase.size - replaced.size + own.size, [Symbol.iterator]: () => layered(inBase, replaced, own) };
  }

  /** Throws a ShapeError. */
  put(raw: unknown): void {
    const isTooLarge = this.kind.isNamespaced === true && hasTooManyValues(raw);
    const record = isTooLarge ? undefined : readRecord(this.kind, raw, this.settings);
    const { name, namespace = 'default' } = (raw as Pick<Pod, 'metadata'>).metadata ?? {};
    this.set(objectKey({ name, namespace: this.kind.isNamespaced ? namespace : undefined }), record);
    if (isTooLarge) this.shares.leaveOut(namespace, this.kind);
  }

  delete(key: string): void {
    this.set(key, undefined);
  }

  set(key: string, after: R | undefined): void {
    const before = this.get(key);
    // Most events, and nearly all of a relist, change nothing that is kept.
    if (before && after ? JSON.stringify(before) === JSON.stringify(after) : before === after) return;
    if (this.kind.isNamespaced) {
      const namespace = key.slice(0, key.indexOf('/'));
      this.shares.release(namespace, sizeOf(this.own.byKey.get(key)));
      if (after && !this.shares.take(namespace, sizeOf(after), this.kind)) after = undefined;
      if (before === after) return;
    }
    if (this.base) this.replaced.set(key, this.base.get(key));
    this.own.set(key, after);
    for (const listener of this.listeners) listener(before, after, key);
  }
}

function* layered<R>(base: Iterable<R>, replaced: Iterable<R>, own: Iterable<R>): Generator<R, void> {
  const skipped = new Set(replaced);
  for (const record of base) if (!skipped.has(record)) yield record;
  yield* own;
}
