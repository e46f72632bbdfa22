import * as z from 'zod';
import type { ApiClient, RawObject } from '../client/index.js';
import { activeRules, whyNotCovered, type Config, type LiveRecords } from '../engine/index.js';
import { parseQuantity, pathOf, quantity, readShape, timeOf, timestamp, typeOf } from '../kube/index.js';
import type { Labels, ObjectReference } from '../kube/index.js';
import type { Context, Rule } from '../rules/index.js';
import type { LiveCluster } from '../sources/live-cluster.js';
import { NAMESPACES, PODS, QUOTAS, type PodRecord } from '../view/index.js';
import { findAdapter, type Adapter } from '../workloads/index.js';

/** Stowage evicts no pod that the webhook is not called for, or that skips the rule. */
export function enforcedRules(context: Context<Config>, { skip, labels }: { skip?: string; labels?: Labels }): Rule[] {
  if (whyNotCovered(context.namespace, labels, context.view, context.config) !== undefined) return [];
  return activeRules(context, skip).flatMap(([rule, mode]) => (mode === 'enforce' ? rule : []));
}

/** Reads the pod's claims and namespace live. Fork the view with the result. */
export function readEvidence(cluster: LiveCluster, { namespace, claimNames }: PodRecord): Promise<LiveRecords> {
  return cluster.reader().evidence({ namespace, claimNames, withNamespace: true }, cluster.view);
}

/** The controller as it is now, or a clause that says why it would not replace an evicted pod. */
export async function readController(
  client: ApiClient,
  controller: ObjectReference,
): Promise<{ adapter: Adapter; object: RawObject } | string> {
  const { kind, name, namespace, uid } = controller;
  const adapter = findAdapter(typeOf(controller));
  if (!adapter?.replacesEvicted) return `a ${kind} may not replace it, or may count that as a failure`;
  const object = (await client.find(pathOf(adapter, name, namespace))) as RawObject | undefined;
  return object && object.metadata.uid === uid ? { adapter, object } : `its ${kind} is gone`;
}

const podSecurityWrites = z.object({
  metadata: z.object({ managedFields: z.array(z.object({ time: timestamp, fieldsV1: z.unknown() })).default([]) }),
});
const amounts = z.record(z.string(), quantity).default({});
const quotas = z.object({
  items: z.array(z.object({ spec: z.object({ hard: amounts }), status: z.object({ used: amounts }) })),
});

/** Whether a replacement may be refused: the Pod Security level is newer than the pod, or a quota is exceeded. */
export async function mayRefuseReplacement(
  client: ApiClient,
  { namespace, createdAt = 0 }: PodRecord,
): Promise<boolean> {
  const { managedFields } = readShape(
    podSecurityWrites,
    await client.request('GET', pathOf(NAMESPACES, namespace)),
  ).metadata;
  const isNewLevel = managedFields.some(
    ({ time, fieldsV1 = {} }) =>
      (timeOf(time) ?? 0) > createdAt && JSON.stringify(fieldsV1).includes('pod-security.kubernetes.io/enforce'),
  );
  const { items } = readShape(quotas, await client.request('GET', pathOf(QUOTAS, undefined, namespace)));
  const isOverQuota = items.some(({ spec, status }) =>
    Object.entries(spec.hard).some(([name, hard]) => parseQuantity(status.used[name] ?? 0) > parseQuantity(hard)),
  );
  return isNewLevel || isOverQuota;
}

/** Being scheduled or started changes the resourceVersion, so this fails with 409 if the pod has progressed. */
export async function evict(client: ApiClient, { metadata }: RawObject, gracePeriodSeconds?: number): Promise<void> {
  const { name, namespace, uid, resourceVersion } = metadata;
  const deleteOptions = { gracePeriodSeconds, preconditions: { uid, resourceVersion } };
  const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace }, deleteOptions };
  await client.request('POST', `${pathOf(PODS, name, namespace)}/eviction`, { body });
}
