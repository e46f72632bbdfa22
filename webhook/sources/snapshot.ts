import { dump } from 'js-yaml';
import * as z from 'zod';
import { parseConfig } from '../engine/index.js';
import {
  hasFinished,
  isSameType,
  objectKey,
  text,
  typeOf,
  type GroupKind,
  type KubeObject,
  type Pod,
} from '../kube/index.js';
import { UNAMBIGUOUS_YAML } from '../kube/yaml.js';
import { printableLines } from '../rules/index.js';
import { isMap } from '../util.js';
import { CLASS_PARAMETERS, KINDS, PODS, VOLUME_LABELS } from '../view/index.js';
import { allAdapters, CUSTOM_INTERMEDIATE_OWNERS, WHOLE_CLAIM_TEMPLATES } from '../workloads/index.js';
import { withAppliedFields } from './applied-fields.js';
import { NEIGHBOUR, relevantNeighbours, toNeighbour } from './neighbours.js';
import { isRelevant, namespaceIfTooLarge, trim, type Trimmed, type TrimSettings } from './trim.js';

/** Trimming leaves these empty on most objects. Others, such as a volume's `local`, mean something even then. */
const NOISE_WHEN_EMPTY = new Set([
  'annotations',
  'labels',
  'allocatable',
  'securityContext',
  'status',
  'parameters',
  'mountOptions',
  'volumeAttributes',
]);

/** The first item of a snapshot, from version 2. Releases that know only version 1 skip it. */
export const SNAPSHOT_HEADER = { apiVersion: 'stowage.dev/v2', kind: 'Snapshot' };

/** Of any version. */
export function isSnapshotHeader(object?: KubeObject): boolean {
  return object?.kind === SNAPSHOT_HEADER.kind && object.apiVersion.startsWith('stowage.dev/');
}

/** The fields that this release keeps, of those that an older snapshot may lack. */
export const SNAPSHOT_FIELDS = [
  ...KINDS.flatMap(({ laterFields = [] }) => laterFields),
  WHOLE_CLAIM_TEMPLATES,
  NEIGHBOUR.kind,
];

export const headerSchema = z.object({
  cluster: text,
  // A YAML tool that saves the file again may write a space for the T, and an offset for the Z.
  takenAt: z
    .string()
    .transform((time) => time.replace(' ', 'T'))
    .pipe(z.iso.datetime({ offset: true })),
  /** The kinds that could not be listed, as `plural.group`. They are unknown, and not empty. */
  unread: z.array(z.string()).default([]),
  /** Those of `SNAPSHOT_FIELDS` that it has. 0.2.0 wrote no such list, and kept these. */
  fields: z.array(z.string()).default([VOLUME_LABELS, CLASS_PARAMETERS]),
  /** The installed webhook, if found. `config` is the text of its file, and `coverage` its environment variables. */
  webhook: z
    .object({
      name: z.string(),
      config: z.string(),
      kubeMaxPdVols: text,
      coverage: z.record(z.string(), z.string()).optional(),
    })
    .optional(),
});

export type Header = z.infer<typeof headerSchema>;

/** A Kubernetes List whose objects depend only on what Stowage reads, never on the order of reading. */
export class Snapshot {
  /** The namespaces of the objects that were too large to keep. */
  readonly overfull = new Set<string>();
  /** Text takes far less memory than the objects would. */
  private readonly textByKind: Map<GroupKind, Map<string, string>>;
  /** The labels and the affinity of the pods that are kept, as JSON, of which replicas share one. */
  private readonly keptPods = new Set<string>();
  private readonly otherPods: Pod[] = [];

  constructor(
    private readonly format: 'yaml' | 'json',
    private readonly config: TrimSettings = parseConfig(),
  ) {
    this.textByKind = new Map(
      [...KINDS, ...allAdapters(config), ...CUSTOM_INTERMEDIATE_OWNERS].map((kind) => [
        kind,
        new Map<string, string>(),
      ]),
    );
  }

  add(object: KubeObject): void {
    const overfull = namespaceIfTooLarge(object);
    if (overfull !== undefined) this.overfull.add(overfull);
    const trimmed = overfull === undefined && trim(object, this.config);
    if (!trimmed) return;
    const [type, isKept] = [typeOf(object), isRelevant(trimmed, this.config)];
    if (isSameType(type, PODS)) this.notePod(trimmed as Trimmed & Pod, isKept);
    if (!isKept) return;
    const [, texts] = [...this.textByKind].find(([kind]) => isSameType(kind, type)) ?? [];
    texts?.set(objectKey(trimmed.metadata), this.write(withAppliedFields(trimmed, object)));
  }

  lines(header?: Omit<Header, 'fields'>): string[] {
    const kept = this.otherPods.length > 0 ? Array.from(this.keptPods, (json) => JSON.parse(json) as Pod) : [];
    const neighbours = relevantNeighbours(kept, this.otherPods).map(
      (pod) => [objectKey(pod.metadata ?? {}), this.write({ ...NEIGHBOUR, ...pod })] as const,
    );
    const objects = [...this.textByKind.values(), new Map(neighbours)].flatMap((texts) =>
      [...texts.keys()].sort().map((key) => texts.get(key) ?? ''),
    );
    const items = header
      ? [this.write({ ...SNAPSHOT_HEADER, ...header, fields: SNAPSHOT_FIELDS }), ...objects]
      : objects;
    // With its kind last, a file that was cut off is an error, and not a smaller cluster.
    if (this.format === 'yaml') return ['apiVersion: v1', 'items:', ...items, 'kind: List'];
    const last = items.splice(-1).map((item) => item.slice(0, -','.length));
    return ['{"apiVersion":"v1","kind":"List","items":[', ...items, ...last, ']}'];
  }

  private notePod(pod: Pod, isKept: boolean): void {
    if (hasFinished(pod)) return;
    const [{ namespace, labels } = {}, { affinity, topologySpreadConstraints }] = [pod.metadata, pod.spec];
    if (isKept)
      this.keptPods.add(
        JSON.stringify({ metadata: { namespace, labels }, spec: { affinity, topologySpreadConstraints } }),
      );
    else this.otherPods.push(toNeighbour(pod));
  }

  private write(object: object): string {
    const item = canonical(object);
    return this.format === 'json'
      ? printableLines(`${JSON.stringify(item)},`)
      : dump([item], { schema: UNAMBIGUOUS_YAML, lineWidth: -1 }).slice(0, -1);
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
  return NOISE_WHEN_EMPTY.has(key) && typeof field === 'object' && Object.keys(field).length === 0;
}
