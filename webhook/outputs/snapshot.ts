import { dump } from 'js-yaml';
import { matters, trim } from '../engine/index.js';
import { objectKey, typeOf, type KubeObject } from '../kube/index.js';
import { UNAMBIGUOUS_YAML } from '../kube/yaml.js';
import { isMap } from '../util.js';
import { findKind, KINDS } from '../view/index.js';
import { ADAPTERS, findAdapter } from '../workloads/index.js';
import { toJson } from './terminal.js';

/** Trimming leaves these empty on most objects. Others, such as a volume's `local`, mean something even then. */
const NOISE_WHEN_EMPTY = new Set(['annotations', 'labels', 'allocatable', 'securityContext', 'status']);

/** A Kubernetes List whose text depends only on what the rules read, never on the order of reading. */
export class Snapshot {
  /** Text takes far less memory than the objects would. */
  private readonly textByKind = new Map<unknown, Map<string, string>>(
    [...KINDS, ...ADAPTERS].map((kind) => [kind, new Map()]),
  );

  constructor(private readonly format: 'yaml' | 'json') {}

  add(object: KubeObject): void {
    const trimmed = trim(object);
    if (!trimmed || !matters(trimmed)) return;
    const item = canonical(trimmed);
    const text =
      this.format === 'json' ? toJson(item, 0) : dump([item], { schema: UNAMBIGUOUS_YAML, lineWidth: -1 }).slice(0, -1);
    this.textByKind
      .get(findKind(typeOf(object)) ?? findAdapter(typeOf(object)))
      ?.set(objectKey(trimmed.metadata), text);
  }

  lines(): string[] {
    const items = [...this.textByKind.values()].flatMap((texts) =>
      [...texts.keys()].sort().map((key) => texts.get(key) ?? ''),
    );
    // With its kind last, a file that was cut off is an error, and not a smaller cluster.
    if (this.format === 'yaml') return ['apiVersion: v1', 'items:', ...items, 'kind: List'];
    const separated = items.map((item, index) => (index < items.length - 1 ? `${item},` : item));
    return ['{"apiVersion":"v1","kind":"List","items":[', ...separated, ']}'];
  }
}

/** Sorted keys, as kubectl prints them, and no empty fields. */
function canonical(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(canonical);
  if (!isMap(value)) return value;
  const fields = Object.keys(value)
    .sort()
    .map((key) => [key, canonical(value[key])] as const);
  return Object.fromEntries(fields.filter(([key, field]) => !isNoise(key, field)));
}

function isNoise(key: string, field: unknown): boolean {
  if (field === null || field === undefined) return true;
  return NOISE_WHEN_EMPTY.has(key) && isMap(field) && Object.keys(field).length === 0;
}
