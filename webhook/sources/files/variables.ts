// Flux replaces `${NAME}` in a manifest before it applies it. Stowage knows only the defaults, as in `${NAME:=5Gi}`.
import type { z } from 'zod';
import type { KubeObject, Path } from '../../kube/index.js';
import { isMap } from '../../util.js';

/** `$${NAME}` is the escape. */
const VARIABLE = /(?<!\$)\$\{[A-Za-z_]\w*(?::?[-=]([^{}]*)|[^{}]*)\}/g;
/** A shell reads the variables in these. */
const SCRIPTS = ['command', 'args', 'env'];
const TYPED = /^(-?\d{1,15}|true|false)$/;

/** A field that Stowage reads, and whose value has a variable with no default. */
export interface UnknownField {
  path: Path;
  text: string;
}

type Container = Record<PropertyKey, unknown>;

function* withVariables(value: unknown, path: Path = []): Generator<UnknownField, void> {
  if (typeof value === 'string' && value.includes('${') && value.search(VARIABLE) >= 0) yield { path, text: value };
  if (Array.isArray(value)) for (const [index, item] of value.entries()) yield* withVariables(item, [...path, index]);
  if (!isMap(value)) return;
  for (const [key, item] of Object.entries(value))
    if (!SCRIPTS.includes(key) && (typeof item === 'object' || (typeof item === 'string' && item.includes('${'))))
      yield* withVariables(item, [...path, key]);
}

export function valueAt(object: unknown, path: Path): unknown {
  return path.reduce<unknown>(
    (inner, key) => (typeof inner === 'object' && inner ? (inner as Container)[key] : undefined),
    object,
  );
}

function setAt(object: unknown, path: Path, value: unknown): void {
  const [parent, key = ''] = [valueAt(object, path.slice(0, -1)) as Container | undefined, path.at(-1)];
  if (value !== undefined && parent) parent[key] = value;
  else if (Array.isArray(parent)) parent.splice(Number(key), 1);
  else if (parent) Reflect.deleteProperty(parent, key);
}

/**
 * The object with its defaults filled in. An unknown value stays as it is written where the schema takes text, and is
 * left out elsewhere.
 */
export function withDefaults(stated: KubeObject, schema: z.ZodType): { object: KubeObject; unknown: UnknownField[] } {
  const found = [...withVariables(stated)];
  if (found.length === 0) return { object: stated, unknown: [] };
  // An alias would share its value with its anchor.
  const object = JSON.parse(JSON.stringify(stated)) as KubeObject;
  const fields = found.map(({ path, text: written }) => {
    const text = written.replace(
      VARIABLE,
      (whole, fallback?: string) => fallback?.replace(/^(["'])(.*)\1$/, '$2') ?? whole,
    );
    // Flux parses the text only afterwards, so a default can be a number.
    setAt(object, path, TYPED.test(text) && !/^-?0\d/.test(text) ? JSON.parse(text) : text);
    return { path, text, isUnknown: text.search(VARIABLE) >= 0 };
  });
  const refused = new Set(schema.safeParse(object).error?.issues.map(({ path }) => path.map(String).join('/')));
  const wrong = fields.filter(({ path }) => refused.has(path.map(String).join('/')));
  for (const { path, text, isUnknown } of wrong.toReversed()) setAt(object, path, isUnknown ? undefined : text);
  const { data: read } = schema.safeParse(object);
  const unknown = fields.filter(
    (each) => each.isUnknown && (wrong.includes(each) || valueAt(read, each.path) === each.text),
  );
  return { object, unknown: unknown.map(({ path, text }) => ({ path, text })) };
}
