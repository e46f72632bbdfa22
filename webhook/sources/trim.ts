import * as z from 'zod';
import { parseConfig, selectedLabels, type Coverage } from '../engine/index.js';
import { controllerOf, diskEviction, isStorageVolume, isWaitingToStart, text } from '../kube/index.js';
import type { Labels, StoredPod } from '../kube/index.js';
import { isSameType, objectKey, typeOf, type KubeObject } from '../kube/resource.js';
import { hasTooManyValues, readShape, ShapeError } from '../kube/shape.js';
import { isMap } from '../util.js';
import { cutLongStrings, findKind, hasVolumes, NAMESPACES, readAs, toPodRecord } from '../view/index.js';
import type { ViewSettings } from '../view/index.js';
import { CUSTOM_INTERMEDIATE_OWNERS, findAdapter, owned, readWorkloads, STATEFUL_SET } from '../workloads/index.js';
import type { Workload, WorkloadSettings } from '../workloads/index.js';

export interface Trimmed extends KubeObject {
  metadata: { name: string; namespace?: string; labels?: Labels; appliedFields?: string[] };
}

export type TrimSettings = WorkloadSettings & ViewSettings & Partial<Coverage>;

const namespaced = z.object({ metadata: z.object({ name: z.string(), namespace: text }) });

/** The object's namespace, if the object is a tenant's and too large to be read. */
export function namespaceIfTooLarge(object: KubeObject): string | undefined {
  const namespace = isMap(object.metadata) ? object.metadata.namespace : undefined;
  return typeof namespace === 'string' && hasTooManyValues(object) ? namespace : undefined;
}

/** Undefined for a kind that Stowage does not read, and a custom resource that it cannot. Throws a ShapeError. */
export function trim(object: KubeObject, config: TrimSettings = parseConfig()): Trimmed | undefined {
  const { apiVersion, kind } = object;
  const type = typeOf(object);
  const [watched, adapter] = [findKind(type), findAdapter(type, config)];
  const isIntermediateOwner = CUSTOM_INTERMEDIATE_OWNERS.some((each) => isSameType(each, type));
  const schema = watched ? (watched.snapshotSchema ?? watched.schema) : isIntermediateOwner ? owned : adapter?.schema;
  // Skip a custom resource that its adapter cannot parse: it must not stop a command that reads the whole cluster.
  if (!schema || (adapter?.isCustom && !schema.safeParse(object).success)) return undefined;
  const fields = (watched ? readAs(watched, object, config, schema) : readShape(schema, object)) as Trimmed;
  if (!watched) cutLongStrings(fields);
  const metadata: Trimmed['metadata'] = watched
    ? fields.metadata
    : { ...fields.metadata, ...readShape(namespaced, object).metadata };
  const selector = adapter ? config.objectSelector : watched === NAMESPACES ? config.namespaceSelector : undefined;
  const selected = selectedLabels(object, selector ?? []);
  if (selected) metadata.labels = { ...metadata.labels, ...selected };
  return { ...fields, apiVersion, kind, metadata };
}

/** Whether any verdict or explanation can depend on this object of the cluster. */
export function isRelevant(object: Trimmed, config: TrimSettings): boolean {
  if (object.kind === 'Pod') return hasStorage(object as Trimmed & StoredPod);
  const [watched, adapter] = [findKind(typeOf(object)), findAdapter(typeOf(object), config)];
  if (!adapter) return !watched?.isAdvisory || watched.record(object, config) !== undefined;
  // Drop what a built-in controller made, as nobody applies it. Keep what an operator made, to find its owner.
  const controller = controllerOf(object);
  if (controller && !typeOf(controller).group.includes('.')) return false;
  // Its first claim template is a change that the API server refuses.
  if (adapter === STATEFUL_SET) return true;
  const usesVolumes = ({ pod, claimTemplates = [] }: Workload): boolean =>
    claimTemplates.length > 0 || hasVolumes(toPodRecord(pod));
  return readWorkloads(adapter, object).some((workload) => usesVolumes(workload) || workload.borrowsTemplate);
}

/** A pod with only inline volumes counts while they may fail to mount. Many pods have a hostPath, and few wait for it. */
export function hasStorage(pod: StoredPod): boolean {
  const isMounting = pod.spec.nodeName !== undefined && isWaitingToStart(pod);
  if (diskEviction(pod) !== undefined) return true;
  return hasVolumes(toPodRecord(pod)) || (isMounting && (pod.spec.volumes ?? []).some(isStorageVolume));
}

export interface Identity {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name?: string;
}

export interface Namespaces {
  /** From `-n`. */
  requested?: string;
  /** From the kubeconfig's context. */
  fallback?: string;
}

const namedSchema = z.object({ metadata: z.object({ name: text, generateName: text, namespace: text }) });

/** As the object states it, however broken it is otherwise. */
export function statedIdentity({ apiVersion, kind, metadata }: KubeObject): Identity {
  const { namespace, name, generateName } = isMap(metadata) ? metadata : {};
  const asText = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);
  return { apiVersion, kind, namespace: asText(namespace), name: asText(name) ?? asText(generateName) };
}

/** The identity that `kubectl apply` would give an object of a kind that Stowage reads. Throws a ShapeError. */
export function appliedIdentity(object: KubeObject, { requested, fallback }: Namespaces): Identity {
  const { namespace } = readShape(namedSchema, object).metadata;
  const identity = statedIdentity(object);
  if (identity.name === undefined) throw new ShapeError('metadata.name: is missing.');
  if (!isNamespaced(object)) return { ...identity, namespace: undefined };
  if (namespace && requested && namespace !== requested) {
    throw new ShapeError(`its namespace is ${namespace}, but -n says ${requested}; kubectl refuses that too.`);
  }
  return { ...identity, namespace: namespace || requested || fallback || 'default' };
}

/** Tells apart the objects of the kinds that Stowage reads. */
export function keyOf(identity: Identity): string {
  return `${typeOf(identity).group} ${identity.kind} ${objectKey(identity)}`;
}

/** The key of an object of the cluster. A file that was written by hand may leave out `default`. */
export function storedKeyOf(object: KubeObject): string {
  const identity = statedIdentity(object);
  return keyOf({ ...identity, namespace: isNamespaced(object) ? (identity.namespace ?? 'default') : undefined });
}

/** Every kind that Stowage reads and the view does not keep is a workload. */
function isNamespaced(object: KubeObject): boolean {
  const watched = findKind(typeOf(object));
  return !watched || watched.isNamespaced === true;
}
