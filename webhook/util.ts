/** Reads a map whose keys users choose: `constructor` is a valid label. */
export function getOwn<T>(map: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return map && Object.hasOwn(map, key) ? map[key] : undefined;
}

export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const MAX_SHARED_VALUES = 2000;
const MAX_SHARED_LENGTH = 2048;
const sharedValues = new Map<string, unknown>();

/** One copy of a value that thousands of objects repeat, such as a zone's affinity. */
export function shared<T>(value: T): T {
  const key = JSON.stringify(value);
  if (key.length > MAX_SHARED_LENGTH) return value;
  if (sharedValues.size >= MAX_SHARED_VALUES) sharedValues.clear();
  if (!sharedValues.has(key)) sharedValues.set(key, value);
  return sharedValues.get(key) as T;
}

/** One copy of a name that several records hold. V8 interns property keys, and frees those that are unused. */
export function interned<T extends string | undefined>(text: T): T {
  return (text && Object.keys({ __proto__: null, [text]: null })[0]) as T;
}

/** Adds only the fields that are set. An undefined field in 150,000 records still takes over a megabyte. */
export function withRareFields<R extends object>(record: R, fields: Partial<R>): R {
  for (const key in fields) if (fields[key] !== undefined) record[key] = fields[key];
  return record;
}

/** The results that are not undefined. For code that runs for every pod: `flatMap` takes ten times as long. */
export function mapDefined<T, R>(items: Iterable<T>, make: (item: T) => R | undefined): R[] {
  const results: R[] = [];
  for (const item of items) {
    const result = make(item);
    if (result !== undefined) results.push(result);
  }
  return results;
}

export type Group<T> = [T, ...T[]];

/** Node 20 lacks Map.groupBy. Keys are compared by value, and groups come in the order of their first items. */
export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => unknown): Group<T>[] {
  const groups = new Map<string, Group<T>>();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}

/** The largest group comes first, and ties keep their order. */
export function largestGroups<T>(items: readonly T[], keyOf: (item: T) => unknown): Group<T>[] {
  return groupBy(items, keyOf).sort((a, b) => b.length - a.length);
}

export function compareText(a: string, b: string): number {
  return a === b ? 0 : a < b ? -1 : 1;
}

export function byName(a: { name: string }, b: { name: string }): number {
  return compareText(a.name, b.name);
}

/** A Map or a WeakMap. */
type Cache<K, V> = Pick<Map<K, V>, 'has' | 'get'> & { set(key: K, value: V): unknown };

export function remember<K, V>(cache: Cache<K, V>, key: K, make: (key: K) => V): V {
  const known = cache.get(key);
  if (known !== undefined || cache.has(key)) return known as V;
  const made = make(key);
  cache.set(key, made);
  return made;
}

/** Keeps a quarter from the start, and the rest from the end. */
export function withoutMiddle(text: string, length: number): string {
  if (text.length <= length) return text;
  const start = Math.floor(length / 4);
  return `${text.slice(0, start)} ... ${text.slice(start + 5 - length)}`.replace(/\p{Surrogate}/gu, '');
}
