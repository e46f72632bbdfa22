import * as z from 'zod';
import { checkShape, integer, isSameType, podSchema, referenceOf, typeOf } from '../kube/index.js';
import type { Labels, ObjectReference } from '../kube/index.js';
import { attachLimit } from '../rules/index.js';
import { isMap } from '../util.js';
import { CLAIMS, CSI_NODES, csiNodeSchema, NODES, PODS, readRecord } from '../view/index.js';
import { findAdapter, TEMPLATE_HOLDERS, type Adapter } from '../workloads/index.js';
import type { Cluster } from './cluster.js';
import type { Config } from './config.js';
import { confirming } from './confirm.js';
import { activeRules, modeOf } from './modes.js';
import { scaledKind, type AdmissionRequest } from './request.js';
import { requireReadableSize } from './size-limits.js';
import type { Subject } from './subject.js';
import type { WorkloadWrite } from './workloads.js';

interface Reviewer {
  cluster: Cluster;
  config: Config;
}

const scaleSchema = z.object({ spec: z.object({ replicas: integer }).optional() });

/** The object is not validated yet, and one with a `generateName` has no name. */
export function referenceIn(request: AdmissionRequest): ObjectReference {
  const { kind, object, namespace = '' } = request;
  const stated = isMap(object) && isMap(object.metadata) ? object.metadata.name : undefined;
  const scope = isSameType(kind, CSI_NODES) ? undefined : namespace || 'default';
  return referenceOf(scaledKind(request) ?? kind, typeof stated === 'string' ? stated : request.name, scope);
}

export async function subjectToMutate(request: AdmissionRequest, reviewer: Reviewer): Promise<Subject | undefined> {
  const [object, isUpdate] = [referenceIn(request), request.operation === 'UPDATE'];
  if (isWrite(request) && isSameType(request.kind, PODS)) {
    requireReadableSize(request.object, request.oldObject);
    const pod = checkShape(podSchema, request.object);
    return {
      type: 'pod',
      step: 'mutate',
      object,
      pod,
      old: isUpdate ? checkShape(podSchema, request.oldObject) : undefined,
    };
  }
  if (!isWrite(request) || !isSameType(request.kind, CSI_NODES) || modeOf(attachLimit, reviewer.config) === 'off')
    return undefined;
  const incoming = checkShape(csiNodeSchema, request.object);
  const stored = isUpdate ? checkShape(csiNodeSchema, request.oldObject) : undefined;
  return { type: 'CSINode', object, write: { incoming, stored, labels: await nodeLabels(object.name, reviewer) } };
}

export async function subjectToValidate(request: AdmissionRequest, reviewer: Reviewer): Promise<Subject | undefined> {
  const [{ kind, operation, object: manifest, oldObject }, object] = [request, referenceIn(request)];
  const scaled = scaledKind(request);
  if (scaled) return scaleUp(request, scaled, reviewer);
  if (isSameType(kind, CLAIMS)) return claimIn(request);
  if (!isWrite(request)) return undefined;
  // An update cannot change a pod's volumes, so only its creation is judged.
  if (isSameType(kind, PODS) && operation === 'CREATE') {
    requireReadableSize(manifest);
    return { type: 'pod', step: 'validate', object, pod: checkShape(podSchema, manifest) };
  }
  const [adapter, old] = [findAdapter(kind, reviewer.config), operation === 'UPDATE' ? (oldObject ?? null) : undefined];
  return adapter && { type: 'workload', object, adapter, manifest, old };
}

/** The API server itself refuses the updates of a claim that would not work. */
function claimIn(request: AdmissionRequest): Subject | undefined {
  const { operation, subResource, namespace, dryRun = false } = request;
  if (subResource || (operation !== 'CREATE' && operation !== 'DELETE')) return undefined;
  const stated = operation === 'CREATE' ? request.object : request.oldObject;
  requireReadableSize(stated);
  const claim = readRecord(CLAIMS, stated);
  const reviewed = claim && { ...claim, namespace: namespace || claim.namespace };
  const object = referenceOf(CLAIMS, reviewed?.name, reviewed?.namespace);
  return { type: 'claim', object, reviewed, deletion: operation === 'DELETE' ? { isDryRun: dryRun } : undefined };
}

function isWrite({ operation, subResource }: AdmissionRequest): boolean {
  return (operation === 'CREATE' || operation === 'UPDATE') && !subResource;
}

/** The workload as it will be after a scale-up. A Scale has only the count, so the workload is read live. */
async function scaleUp(request: AdmissionRequest, adapter: Adapter, reviewer: Reviewer): Promise<Subject | undefined> {
  const [{ cluster, config }, object] = [reviewer, referenceIn(request)];
  const countIn = (scale: unknown): number => checkShape(scaleSchema, scale).spec?.replicas ?? 0;
  const [replicas, { namespace = '' }] = [countIn(request.object), object];
  const isJudged = activeRules({ view: cluster.view, namespace, config }).length > 0;
  if (replicas <= countIn(request.oldObject) || !cluster.reader || !isJudged) return undefined;
  const read = cluster.reader().find(adapter, request.name ?? '', namespace, request.resource?.version);
  const stored: { spec?: object } | undefined = await confirming(read);
  const manifest = stored && { ...stored, spec: { ...stored.spec, replicas } };
  return manifest && { type: 'workload', object, adapter, manifest, mustBeAdmitted: true };
}

/** The other object that has a workload's pod template, if it names one. */
export async function readReferredTo(subject: Subject & WorkloadWrite, cluster: Cluster): Promise<unknown> {
  const { adapter, manifest, object } = subject;
  const reference = adapter.refersTo?.(checkShape(adapter.schema, manifest));
  const holder = reference && TEMPLATE_HOLDERS.find((kind) => isSameType(kind, typeOf(reference)));
  if (holder && cluster.reader) return confirming(cluster.reader().find(holder, reference.name, object.namespace));
  return holder && cluster.find?.(referenceOf(holder, reference.name, object.namespace));
}

/** Live if `limits` selects by label: a driver registers seconds after labelling, and its count may be immutable. */
async function nodeLabels(name: string, { cluster, config }: Reviewer): Promise<Labels | undefined> {
  const inView = (): Labels | undefined => cluster.view.nodes.get(name)?.labels;
  if (!cluster.reader || config.limits.every(({ nodeSelector }) => Object.keys(nodeSelector).length === 0))
    return inView();
  try {
    return (await cluster.reader().get(NODES, name))?.labels;
  } catch {
    return cluster.staleness?.() === undefined ? inView() : undefined;
  }
}
