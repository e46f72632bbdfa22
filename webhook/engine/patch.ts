import { isDeepStrictEqual } from 'node:util';
import jsonPatch, { type Operation } from 'fast-json-patch';
import * as z from 'zod';
import { controllerOf, type Pod } from '../kube/index.js';
import { getOwn, isMap } from '../util.js';

const managedFields = z.object({ managedFields: z.array(z.looseObject({})) });

/**
 * The client that created a bare pod is the field manager of its fields, so a later server-side apply would conflict on
 * those that a patch changed. The patch therefore removes them from `managedFields`.
 */
export function patchBetween(before: Pod, after: Pod): Operation[] {
  // A parse that fails costs as much as the whole patch.
  const isManaged = !controllerOf(before) && 'managedFields' in (before.metadata ?? {});
  const managers = isManaged ? managedFields.safeParse(before.metadata).data : undefined;
  const entries = managers?.managedFields.map((entry) =>
    entry.operation === 'Update' ? { ...entry, fieldsV1: unchangedOf(entry.fieldsV1, before, after) } : entry,
  );
  const disowned = entries && { ...after, metadata: { ...after.metadata, managedFields: entries } };
  // The rules copy only what they change, so the diff skips the rest of the pod by identity.
  return jsonPatch.compare(before, disowned ?? after);
}

/** In a set of managed fields, `f:NAME` stands for a field, and one that lists no parts is managed whole. */
function unchangedOf(fields: unknown, before: unknown, after: unknown): unknown {
  if (before === after || !isMap(fields) || !isMap(before) || !isMap(after)) return fields;
  const kept = Object.entries(fields).flatMap(([key, parts]) => {
    const [old, now] = [getOwn(before, key.slice(2)), getOwn(after, key.slice(2))];
    if (!key.startsWith('f:') || isDeepStrictEqual(old, now)) return [[key, parts]];
    const hasParts = isMap(parts) && Object.keys(parts).length > 0 && now !== undefined;
    return hasParts ? [[key, unchangedOf(parts, old, now)]] : [];
  });
  return Object.fromEntries(kept);
}
