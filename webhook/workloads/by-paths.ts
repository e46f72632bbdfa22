// An adapter from a table of paths, for a custom kind that embeds a pod template.
import * as z from 'zod';
import { claimTemplateSchema, integer, podSchema } from '../kube/index.js';
import type { ClaimTemplate, GroupKind, Path, Pod, Resource } from '../kube/index.js';
import { listOf, section, trueOrFalse } from '../settings.js';
import { getOwn, isMap } from '../util.js';
import { customMetadata, fromTemplate, referenceTo, withClaimTemplates, withFields } from './workload.js';
import { withUnnamedClaims, workloadName } from './workload.js';
import type { Adapter, Metadata, Workload } from './workload.js';

export const MAX_LIST_ITEMS = 64;

/** Where one template is, as keys joined by dots. */
export interface PodPaths {
  /** A list with a template in each item. The other paths then start at an item. */
  each?: string;
  template: string;
  /** Without it there is one pod. */
  replicas?: string;
  claimTemplates?: string;
}

export interface KindPaths extends Resource {
  pods: readonly PodPaths[];
  /** The controller adds no claim and no toleration, so a pod that can never run may be denied. */
  exact?: boolean;
}

/** One template that was found, as `finish` gets it. */
export interface Found<O> {
  workload: Workload;
  object: O;
  /** The item of the list, or the object itself. */
  item: unknown;
  path: Path;
}

/** The parts of an adapter that a table of paths cannot express. */
export interface AdapterExtras<O> extends Pick<Adapter<O>, 'refersTo'> {
  /** The fields that `finish` reads, by their paths. `[]` stands for each item of a list. */
  fields?: Record<string, z.ZodType>;
  /** Labels and annotations that it reads. */
  keys?: string[];
  finish?: (found: Found<O>) => Workload | Workload[];
}

export interface Custom<Spec> {
  metadata?: Metadata;
  spec?: Spec;
}

export const LIKE_A_DEPLOYMENT = { template: 'spec.template', replicas: 'spec.replicas' };

/** Makes a child of this kind the pods' controller. With a `name`, they are also counted under that child. */
export function ownedBy(workload: Workload, kind: GroupKind, name?: string): Workload {
  const child = referenceTo(kind, name ?? workload.owner.name);
  const pod = { ...workload.pod, metadata: { ...workload.pod.metadata, ownerReferences: [child] } };
  return { ...workload, pod, owner: name === undefined ? workload.owner : child };
}

/** An operator fills in what its template leaves out, even the whole spec. */
const partialPod = podSchema.extend({ spec: podSchema.shape.spec.optional() });

export function valueAt(object: unknown, path: string | undefined): unknown {
  return path?.split('.').reduce((value, key) => (isMap(value) ? getOwn(value, key) : undefined), object);
}

/** A schema with only these fields, every one of them optional. */
function schemaOf(fields: [string[], z.ZodType][]): z.ZodType {
  const leaf = fields.findLast(([path]) => path.length === 0);
  if (leaf) return leaf[1];
  const schemaAt = (key: string): z.ZodType =>
    schemaOf(fields.flatMap(([[first, ...rest], schema]) => (first === key ? [[rest, schema]] : [])));
  const keys = [...new Set(fields.map(([[first = '']]) => first))];
  return keys.includes('[]')
    ? z.array(schemaAt('[]')).max(MAX_LIST_ITEMS)
    : z.object(Object.fromEntries(keys.map((key) => [key, schemaAt(key).optional()])));
}

export function adapterFromPaths<O extends { metadata?: Metadata }>(
  { pods, exact, ...type }: KindPaths,
  { fields, keys = [], finish = ({ workload }) => withUnnamedClaims(workload), ...hooks }: AdapterExtras<O> = {},
): Adapter<O> {
  const read = pods.flatMap(({ each, template, replicas, claimTemplates }) => {
    const parts: [string | undefined, z.ZodType][] = [
      [template, partialPod],
      [replicas, integer],
      [claimTemplates, z.array(claimTemplateSchema)],
    ];
    return parts.flatMap(([path, schema]): [string, z.ZodType][] =>
      path ? [[each ? `${each}.[].${path}` : path, schema]] : [],
    );
  });
  const all: [string, z.ZodType][] = [['metadata', customMetadata(...keys)], ...read, ...Object.entries(fields ?? {})];

  return {
    ...type,
    ...hooks,
    isCustom: true,
    schema: schemaOf(all.map(([path, schema]) => [path.split('.'), schema])) as z.ZodType<O>,
    read: (object, referredTo) =>
      pods.flatMap((paths) => {
        const items = paths.each === undefined ? [object] : ((valueAt(object, paths.each) ?? []) as unknown[]);
        return items.flatMap((item, index) => {
          const path = paths.each === undefined ? [] : [...paths.each.split('.'), index];
          const workload = readTemplate(type, object.metadata, { item, path, paths }, referredTo);
          return finish({ workload: { ...workload, isGuess: !exact }, object, item, path });
        });
      }),
  };
}

function readTemplate(
  type: Resource,
  metadata: Metadata | undefined,
  { item, path, paths }: { item: unknown; path: Path; paths: PodPaths },
  referredTo?: Pod,
): Workload {
  const pathTo = (field: string | undefined): Path => [...path, ...(field?.split('.') ?? [])];
  const template = referredTo ?? (valueAt(item, paths.template) as Partial<Pod> | undefined);
  const pod = { ...template, spec: template?.spec ?? {} };
  const workload = fromTemplate(metadata, {
    pod,
    path: [...pathTo(paths.template), 'spec'],
    owner: referenceTo(type, workloadName(metadata)),
  });
  const replicas = (valueAt(item, paths.replicas) as number | undefined) ?? 1;
  const counted = withFields(
    { ...workload, replicas },
    { replicas: paths.replicas ? pathTo(paths.replicas) : undefined },
  );
  return withClaimTemplates(
    counted,
    valueAt(item, paths.claimTemplates) as ClaimTemplate[] | undefined,
    pathTo(paths.claimTemplates),
  );
}

const matching = (pattern: RegExp, example: string): z.ZodString =>
  z.string({ error: `must be like ${example}` }).regex(pattern);
const fieldPath = matching(/^(?!metadata\b)[A-Za-z][\w-]*(\.[A-Za-z][\w-]*){0,15}$/, 'spec.template');

export const workloadsSetting = listOf(
  section({
    group: matching(/^[a-z0-9][-a-z0-9]*(\.[-a-z0-9]+)+$/, 'example.com'),
    kind: matching(/^[A-Z][A-Za-z0-9]*$/, 'Database'),
    plural: matching(/^[a-z][-a-z0-9]*$/, 'databases'),
    versions: z.array(matching(/^v[a-z0-9]+$/, 'v1'), { error: 'must be a list of API versions' }).min(1),
    pods: z
      .array(
        section({
          each: fieldPath.optional(),
          template: fieldPath,
          replicas: fieldPath.optional(),
          claimTemplates: fieldPath.optional(),
        }),
        {
          error: 'must be a list of paths to pod templates',
        },
      )
      .min(1),
    exact: trueOrFalse.default(false),
  }).transform((paths): Adapter => adapterFromPaths(paths)),
);
