import { z } from 'zod';
import { checkShape, integer } from '../kube/index.js';
import { ADAPTERS, type Adapter } from '../workloads/index.js';
import type { Cluster } from './cluster.js';
import type { Config } from './config.js';
import { confirming } from './confirm.js';
import { activeRules } from './modes.js';
import type { AdmissionRequest } from './request.js';
import type { WorkloadWrite } from './workloads.js';

const scaleSchema = z.object({ spec: z.object({ replicas: integer }).optional() });

/** The kind of workload whose `scale` subresource the request writes, if it does. */
export function scaledKind({ subResource, resource }: AdmissionRequest): Adapter | undefined {
  if (subResource !== 'scale') return undefined;
  return ADAPTERS.find(
    ({ isScalable, group, plural }) => isScalable && group === resource?.group && plural === resource.resource,
  );
}

/** The workload as it will be after a scale-up. A Scale has only the count, so the workload is read live. */
export async function readScaleUp(
  request: AdmissionRequest,
  adapter: Adapter,
  cluster: Cluster,
  config: Config,
): Promise<WorkloadWrite | undefined> {
  const countIn = (scale: unknown): number => checkShape(scaleSchema, scale).spec?.replicas ?? 0;
  const [replicas, namespace] = [countIn(request.object), request.namespace || 'default'];
  const isJudged = activeRules({ view: cluster.view, namespace, config }).length > 0;
  if (replicas <= countIn(request.oldObject) || !cluster.reader || !isJudged) return undefined;
  const read = cluster.reader().find(adapter, request.name ?? '', namespace, request.resource?.version);
  const stored: { spec?: object } | undefined = await confirming(read);
  return stored && { adapter, manifest: { ...stored, spec: { ...stored.spec, replicas } }, mustBeAdmitted: true };
}
