// Which fields of a stored object came from its manifest. Only those are removed when the next manifest omits them.
import * as z from 'zod';
import { LAST_APPLIED, text, texts, typeOf, tryShape, type KubeObject } from '../kube/index.js';
import { getOwn, isMap } from '../util.js';
import { findKind } from '../view/index.js';
import type { Trimmed } from './trim.js';

type Fields = Record<string, unknown>;

/** Controllers use server-side apply too, and a manifest takes none of their fields away. */
const DEPLOY_TOOLS = ['kubectl', 'helm', 'helm-controller', 'kustomize-controller', 'argocd-controller'];
/** They identify the object, so every manifest has them. */
const IDENTITY = ['/apiVersion', '/kind', '/metadata', '/metadata/name', '/metadata/namespace'];

const managerEntry = z.object({ manager: text, operation: text, subresource: text, fieldsV1: z.unknown() });
const records = z.object({
  annotations: z.object({ [LAST_APPLIED]: text }).optional(),
  managedFields: z.array(managerEntry).optional(),
  appliedFields: texts,
});

/**
 * Adds `metadata.appliedFields`, as JSON pointers, if the whole object records them. It lists only fields that the
 * trimmed object has and holds no value, so a snapshot shows no more with it than without.
 */
export function withAppliedFields(trimmed: Trimmed, whole: KubeObject): Trimmed {
  const watched = findKind(typeOf(whole));
  if (watched && !watched.isApplied) return trimmed;
  const appliedFields = readAppliedFields(trimmed, whole)?.filter((pointer) => !IDENTITY.includes(pointer));
  // For a built-in kind, no record means the same as an empty one. Omit it: a cluster has many claims and volumes.
  if (!appliedFields || (appliedFields.length === 0 && watched && !watched.isCustom)) return trimmed;
  return { ...trimmed, metadata: { ...trimmed.metadata, appliedFields: appliedFields.sort() } };
}

function readAppliedFields(trimmed: Trimmed, whole: KubeObject): string[] | undefined {
  const { annotations, managedFields, appliedFields } = tryShape(records, whole.metadata) ?? {};
  if (appliedFields) return appliedFields;
  const lastApplied = parseMap(annotations?.[LAST_APPLIED]);
  // kubectl always sends annotations, for its own. Any other map that a manifest drops is removed whole.
  if (lastApplied) return sharedPointers(trimmed, lastApplied).filter((each) => each !== '/metadata/annotations');
  if (!managedFields?.length) return undefined;

  const byTool = managedFields.filter(isDeployTool).map((tool) => {
    const others = managedFields.flatMap((each) => (each === tool ? [] : [each.fieldsV1]));
    return ownedPointers(trimmed, tool.fieldsV1, others);
  });
  // Of several tools, the one with the whole manifest owns the most.
  return byTool.sort((a, b) => b.length - a.length)[0] ?? [];
}

/** Helm 3 uses patches, not server-side apply, but also removes the fields of its previous release. */
function isDeployTool({ manager = '', operation, subresource }: z.infer<typeof managerEntry>): boolean {
  return DEPLOY_TOOLS.includes(manager) && !subresource && (operation === 'Apply' || manager.startsWith('helm'));
}

function parseMap(json = ''): Fields | undefined {
  try {
    const parsed: unknown = json && JSON.parse(json);
    return isMap(parsed) ? parsed : undefined;
  } catch {
    return undefined;
  }
}

function sharedPointers(stored: unknown, applied: unknown, parent = ''): string[] {
  if (!isMap(stored) || !isMap(applied)) return [];
  return Object.keys(stored).flatMap((key) => {
    const pointer = pointerTo(parent, key);
    return Object.hasOwn(applied, key) ? [pointer, ...sharedPointers(stored[key], applied[key], pointer)] : [];
  });
}

/** Server-side apply removes single fields, and only those that no other manager owns. */
function ownedPointers(stored: Fields, owned: unknown, others: unknown[], parent = ''): string[] {
  const fieldsOf = (fields: unknown, key: string): unknown => (isMap(fields) ? getOwn(fields, `f:${key}`) : undefined);
  return Object.entries(stored).flatMap(([key, value]) => {
    const [mine, theirs] = [fieldsOf(owned, key), others.map((each) => fieldsOf(each, key)).filter(isMap)];
    if (!isMap(mine)) return [];
    const hasParts = Object.keys(mine).length > 0;
    if (hasParts && isMap(value) && Object.keys(value).length > 0)
      return ownedPointers(value, mine, theirs, pointerTo(parent, key));
    if (theirs.length > 0 && !(hasParts && Array.isArray(value))) return [];
    // A map that is owned as a whole, such as a nodeSelector, is replaced as a whole.
    return [pointerTo(parent, key), ...sharedPointers(value, value, pointerTo(parent, key))];
  });
}

export function pointerTo(parent: string, key: string): string {
  return `${parent}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;
}

/** The stored object without the applied fields that the manifest leaves out. */
export function withoutDroppedFields(stored: Fields, manifest: unknown, appliedFields: readonly string[]): Fields {
  const applied = new Set(appliedFields);
  const prune = (fields: Fields, next: unknown, parent: string): Fields => {
    const kept = Object.entries(fields).flatMap(([key, value]): [string, unknown][] => {
      const [pointer, stated] = [pointerTo(parent, key), isMap(next) ? getOwn(next, key) : undefined];
      if (stated === undefined && applied.has(pointer)) return [];
      if (!isMap(value) || Object.keys(value).length === 0) return [[key, value]];
      const rest = prune(value, stated, pointer);
      return Object.keys(rest).length > 0 ? [[key, rest]] : [];
    });
    return Object.fromEntries(kept);
  };
  return prune(stored, manifest, '');
}
