import * as z from 'zod';
import { spend } from '../budget.js';

export class ShapeError extends Error {}

/** Such as `spec.volumes[0].name`. */
export function formatPath(path: readonly PropertyKey[]): string {
  return path
    .map((part) => (typeof part === 'number' ? `[${part}]` : `.${String(part)}`))
    .join('')
    .replace(/^\./, '');
}

/** Compiling a schema takes milliseconds and makes it several times faster, but most commands read only a few objects. */
const USES_BEFORE_COMPILING = 30;
const AS_IT_IS = { jitless: true };

/** Each schema's compiled form, or else how often it has run. */
const schemas = new WeakMap<z.ZodType, z.ZodType | number>();

function compiled<S extends z.ZodType>(schema: S): S | undefined {
  const known = schemas.get(schema) ?? 0;
  if (typeof known !== 'number') return known as S;
  schemas.set(schema, known < USES_BEFORE_COMPILING ? known + 1 : z.compile(schema));
  return undefined;
}

function parse<T>(schema: z.ZodType<T>, input: unknown): z.ZodSafeParseResult<T> {
  return compiled(schema)?.safeParse(input) ?? schema.safeParse(input, AS_IT_IS);
}

/** Like `readShape`, but undefined for an input of another shape. */
export function tryShape<T>(schema: z.ZodType<T>, input: unknown): T | undefined {
  return parse(schema, input).data;
}

/** A copy of the input with only the schema's fields. */
export function readShape<T>(schema: z.ZodType<T>, input: unknown): T {
  const result = parse(schema, input);
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues as [z.core.$ZodIssue];
  throw new ShapeError(`${formatPath(path) || 'the object'}: ${message.replace('Invalid input: ', '')}`);
}

/** Validates the schema's fields, and returns the input itself, with its unknown fields. */
export function checkShape<T>(schema: z.ZodType<T>, input: unknown): T {
  const fast = compiled(schema);
  if (!fast || !z.validate(fast, input)) readShape(schema, input);
  return input as T;
}

/** For JSON inside an annotation, which nothing has validated. Undefined if it is broken or has another shape. */
export function parseJsonAs<T>(schema: z.ZodType<T>, json: string): T | undefined {
  spend(json.length / 64);
  try {
    return readShape(schema, JSON.parse(json));
  } catch {
    return undefined;
  }
}

/** A pod with 5,000 mounted volumes has some 15,000 list items. */
export const MAX_VALUES = 50_000;
/** The keys of a map past these count as list items. */
const FREE_KEYS = 32;

/** Call before a schema, which would take seconds on a few megabytes of empty maps. Stops counting at the limit. */
export function hasTooManyValues(object: unknown): boolean {
  const pending = [object];
  let count = 0;
  while (pending.length > 0 && count <= MAX_VALUES) {
    const value = pending.pop();
    if (Array.isArray(value)) {
      if ((count += value.length) <= MAX_VALUES)
        for (const item of value) if (typeof item === 'object') pending.push(item);
      continue;
    }
    let keys = 0;
    for (const key in value as object) {
      const field = (value as Record<string, unknown>)[key];
      if (++keys > FREE_KEYS && ++count > MAX_VALUES) break;
      if (typeof field === 'object' && key !== 'managedFields') pending.push(field);
    }
  }
  return count > MAX_VALUES;
}
