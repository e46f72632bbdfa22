import { isMap } from '../shape.js';
import { dump } from 'js-yaml';
import { KIND_NAMES, objectKey } from '../cluster/kinds.js';
import type { KubeconfigOptions } from '../cluster/live/kubeconfig.js';
import type { KubeObject } from './input/objects.js';
import { UNAMBIGUOUS_YAML } from './input/scalars.js';
import { print, toJson } from './output.js';
import { ALL_WORKLOAD_KINDS, visitLive } from './read-cluster.js';
import { matters, trim } from './trim.js';

export interface SnapshotOptions extends KubeconfigOptions {
  output: 'yaml' | 'json';
}

const KIND_ORDER: readonly string[] = [...KIND_NAMES, ...ALL_WORKLOAD_KINDS];
/** Trimming leaves these empty on most objects. Others, such as a volume's `local`, mean something even then. */
const NOISE_WHEN_EMPTY = new Set(['annotations', 'labels', 'allocatable', 'securityContext', 'status']);

/** Prints nothing until the whole cluster is read, so that a failure never leaves half a snapshot. */
export async function snapshot(options: SnapshotOptions): Promise<void> {
  const list = new Snapshot(options.output);
  await visitLive(options, { visit: (object) => list.add(object), workloadKinds: ALL_WORKLOAD_KINDS });
  await print(list.lines());
}

/** A Kubernetes List whose text depends only on what the rules read, never on the order of reading. */
export class Snapshot {
  /** Text takes far less memory than the objects would. */
  private readonly textByKind = new Map(KIND_ORDER.map((kind) => [kind, new Map<string, string>()]));

  constructor(private readonly format: SnapshotOptions['output']) {}

  add(object: KubeObject): void {
    const trimmed = trim(object);
    if (!trimmed || !matters(trimmed)) return;
    const item = canonical(trimmed);
    const text =
      this.format === 'json' ? toJson(item, 0) : dump([item], { schema: UNAMBIGUOUS_YAML, lineWidth: -1 }).slice(0, -1);
    this.textByKind.get(trimmed.kind)?.set(objectKey(trimmed.metadata), text);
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
