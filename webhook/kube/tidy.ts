import { isMap } from '../util.js';
import { ShapeError } from './shape.js';
import { MERGE_KEY } from './yaml.js';

export const MAX_DEPTH = 200;

/** What js-yaml makes of a key that is itself a map, as in `name: {{ .Release.Name }}`. */
const MAP_AS_KEY = '[object Object]';
export const TEMPLATE_REMEDY = 'If this is a template, render it first, as with `helm template`.';

/** Makes parsed data, in place, what the API server would see: merge keys are applied, and a null field is absent. */
export function tidy(value: unknown, depth = 0): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth > MAX_DEPTH) {
    throw new ShapeError(`is nested more than ${MAX_DEPTH} levels deep, or has an alias inside its own anchor.`);
  }
  if (Array.isArray(value)) tidyList(value, depth);
  else tidyMap(value as Record<string, unknown>, depth);
}

function tidyList(list: unknown[], depth: number): void {
  let kept = 0;
  for (const item of list) {
    tidy(item, depth + 1);
    if (item !== null) list[kept++] = item;
  }
  list.length = kept;
}

function tidyMap(map: Record<string, unknown>, depth: number): void {
  let [hasMerge, hasNull] = [false, false];
  for (const key in map) {
    const value = map[key];
    if (key === MAP_AS_KEY) throw new ShapeError(`has {{ }} where a value belongs. ${TEMPLATE_REMEDY}`);
    // No Kubernetes field or label has this name, and copying it would change an object's prototype.
    if (key === '__proto__') Reflect.deleteProperty(map, key);
    else if (typeof value === 'object') tidy(value, depth + 1);
    hasNull ||= value === null;
    hasMerge ||= key.startsWith(MERGE_KEY);
  }
  if (hasMerge) applyMerges(map);
  if (hasNull) for (const key in map) if (map[key] === null) Reflect.deleteProperty(map, key);
}

/** kubectl goes from top to bottom, so unlike in standard YAML a merge overrides the keys above it. */
function applyMerges(map: Record<string, unknown>): void {
  for (const [key, value] of Object.entries(map)) {
    if (!key.startsWith(MERGE_KEY)) {
      map[key] = value;
      continue;
    }
    const sources = [value].flat();
    if (!sources.every(isMap)) throw new ShapeError('has a merge key (<<) whose value is not a map or a list of maps.');
    Reflect.deleteProperty(map, key);
    for (const source of sources.reverse()) Object.assign(map, source);
  }
}
