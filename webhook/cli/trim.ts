import { z } from 'zod';
import { groupOf, KINDS, viewKind } from '../cluster/kinds.js';
import { controllerOf, hasFinished, hasVolumes, toPlacedPod } from '../cluster/records/pod.js';
import { text } from '../cluster/schema/common.js';
import type { Pod } from '../cluster/schema/pod.js';
import { isWorkloadKind, readWorkload, workloadSchemaOf } from '../engine/workload-kinds.js';
import { readShape } from '../shape.js';
import type { KubeObject } from './input/objects.js';

/** An object with only the fields that Stowage reads. */
export interface Trimmed extends KubeObject {
  metadata: { name: string; namespace?: string };
}

const namespaced = z.object({ metadata: z.object({ name: z.string(), namespace: text }) });

export function typeOf({ apiVersion, kind }: KubeObject): { group: string; kind: string } {
  return { group: groupOf(apiVersion), kind };
}

/** Undefined for a kind that Stowage does not read. Throws a ShapeError. */
export function trim(object: KubeObject): Trimmed | undefined {
  const { apiVersion, kind } = object;
  const known = viewKind(apiVersion, kind);
  if (!known && !isWorkloadKind(typeOf(object))) return undefined;
  const fields = readShape(known ? KINDS[known].schema : workloadSchemaOf(kind), object) as Trimmed;
  const metadata = known ? fields.metadata : { ...fields.metadata, ...readShape(namespaced, object).metadata };
  return { ...fields, apiVersion, kind, metadata };
}

/** Whether any verdict can depend on this object of the cluster. */
export function matters(object: Trimmed): boolean {
  if (object.kind === 'Pod') return isPodWithVolumes(object);
  if (!isWorkloadKind(typeOf(object))) return true;
  // A workload is kept to tell an update from a creation, and nobody applies one that a controller makes.
  if (controllerOf(object)) return false;
  const { pod, claimTemplates } = readWorkload(object.kind, object);
  return claimTemplates.length > 0 || hasVolumes(toPlacedPod(pod));
}

export function isPodWithVolumes(object: Trimmed): object is Trimmed & Pod {
  if (object.kind !== 'Pod') return false;
  const pod = object as Trimmed & Pod;
  return !hasFinished(pod) && hasVolumes(toPlacedPod(pod));
}
