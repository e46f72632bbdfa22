// Bounds the memory that the objects of one namespace can take. docs/reference/server.md states the limits.
import { getHeapStatistics } from 'node:v8';
import { interned, remember } from '../util.js';

/** Longer than any name. */
const LONG_STRING = 1024;
const MAX_STRING = 16 * 1024;
const MAX_RECORD_BYTES = 2 * 2 ** 20;
/** Its key, and its entries in the table and the indexes. */
const BYTES_PER_RECORD = 512;
/** Each name in a list may get an index entry of its own. */
const BYTES_PER_LISTED = 192;

/** Cuts the longest strings in place, and says whether there were any that are longer than a name. */
export function cutLongStrings(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  const fields = value as Record<string, unknown>;
  let isLong = false;
  // `for…in` is many times slower on an array.
  if (Array.isArray(value))
    for (let index = 0; index < value.length; index++) isLong = cutAt(fields, index, value[index]) || isLong;
  else for (const key in fields) isLong = cutAt(fields, key, fields[key]) || isLong;
  return isLong;
}

function cutAt(fields: Record<string, unknown>, key: string | number, field: unknown): boolean {
  if (typeof field !== 'string') return cutLongStrings(field);
  if (field.length > LONG_STRING) fields[key] = structuredClone(field.slice(0, MAX_STRING));
  return field.length > LONG_STRING;
}

/** An upper estimate of the memory that a record takes. */
export function sizeOf(record: unknown): number {
  return record === undefined ? 0 : BYTES_PER_RECORD + sizeOfValue(record);
}

function sizeOfValue(value: unknown): number {
  if (typeof value === 'string') return 16 + value.length * (value.length > 64 ? 2 : 1);
  if (typeof value !== 'object' || value === null) return 0;
  if (Array.isArray(value))
    return value.reduce<number>((sum, item, index) => sum + (index > 0 ? BYTES_PER_LISTED : 8) + sizeOfValue(item), 16);
  let size = 16;
  for (const key in value)
    size += 8 + (key.length > 16 ? key.length : 0) + sizeOfValue((value as Record<string, unknown>)[key]);
  return size;
}

/** The memory that each namespace's records take, and the kinds of which records were dropped for lack of it. */
export class Shares<Kind> {
  /** By namespace and kind, how many objects have been left out. */
  readonly gaps = new Map<string, Map<Kind, number>>();
  /** Called when a namespace gets its first gap. */
  onGap?: (namespace: string) => void;
  private readonly used = new Map<string, number>();

  constructor(
    readonly bytesEach: number = getHeapStatistics().heap_size_limit / 8,
    base?: Shares<Kind>,
  ) {
    for (const [namespace, gaps] of base?.gaps ?? []) this.gaps.set(namespace, new Map(gaps));
  }

  usedBy(namespace: string): number {
    return this.used.get(namespace) ?? 0;
  }

  release(namespace: string, bytes: number): void {
    const rest = this.usedBy(namespace) - bytes;
    if (rest > 0) this.used.set(namespace, rest);
    else this.used.delete(namespace);
  }

  /** Whether there was room. */
  take(namespace: string, bytes: number, kind: Kind): boolean {
    const total = this.usedBy(namespace) + bytes;
    if (bytes <= MAX_RECORD_BYTES && total <= this.bytesEach) {
      // A slice of a key would keep the whole key in memory.
      this.used.set(total > bytes ? namespace : interned(namespace), total);
      return true;
    }
    this.leaveOut(namespace, kind);
    return false;
  }

  leaveOut(namespace: string, kind: Kind): void {
    if (!this.gaps.has(namespace)) this.onGap?.(namespace);
    const gaps = remember(this.gaps, namespace, () => new Map<Kind, number>());
    gaps.set(kind, (gaps.get(kind) ?? 0) + 1);
  }

  close(namespace: string, kind: Kind): void {
    const gaps = this.gaps.get(namespace);
    if (gaps?.delete(kind) && gaps.size === 0) this.gaps.delete(namespace);
  }
}
