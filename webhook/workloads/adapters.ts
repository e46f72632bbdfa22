import * as z from 'zod';
import { checkShape, controllerOf, isSameType, podSchema, typeOf, type GroupKind, type Pod } from '../kube/index.js';
import { ROLLOUT } from './argo-rollout.js';
import { CRON_JOB, DAEMON_SET, DEPLOYMENT, JOB, REPLICA_SET, REPLICATION_CONTROLLER } from './built-in.js';
import { STATEFUL_SET } from './built-in.js';
import { POSTGRES_CLUSTER } from './cloudnative-pg.js';
import { DEPLOYMENT_CONFIG } from './deployment-config.js';
import { ELASTICSEARCH } from './elasticsearch.js';
import { JOB_SET } from './job-set.js';
import { CLONE_SET, KRUISE_STATEFUL_SET } from './kruise.js';
import { VIRTUAL_MACHINE } from './kubevirt.js';
import { LEADER_WORKER_SET } from './leader-worker-set.js';
import { TENANT } from './minio.js';
import { PROMETHEUS } from './prometheus.js';
import { KAFKA_NODE_POOL } from './strimzi.js';
import type { Adapter, ControllerBehaviour, Workload } from './workload.js';

/** The workload kinds, in the order of a snapshot. */
export const ADAPTERS: readonly Adapter[] = [
  DEPLOYMENT,
  REPLICA_SET,
  STATEFUL_SET,
  DAEMON_SET,
  REPLICATION_CONTROLLER,
  JOB,
  CRON_JOB,
  ROLLOUT,
  DEPLOYMENT_CONFIG,
  KRUISE_STATEFUL_SET,
  CLONE_SET,
  LEADER_WORKER_SET,
  JOB_SET,
  ELASTICSEARCH,
  TENANT,
  KAFKA_NODE_POOL,
  POSTGRES_CLUSTER,
  PROMETHEUS,
  VIRTUAL_MACHINE,
];

export interface WorkloadSettings {
  /** The user's own kinds. */
  workloads: readonly Adapter[];
}

/** Undefined for a version of a custom kind whose fields are not known, too. */
export function findAdapter(type: GroupKind, config?: WorkloadSettings): Adapter | undefined {
  const reads = (adapter: Adapter): boolean =>
    isSameType(adapter, type) && (type.version === undefined || adapter.versions?.includes(type.version) !== false);
  return config?.workloads.find(reads) ?? ADAPTERS.find(reads);
}

/** The config's kinds replace those of Stowage that have the same name. */
export function allAdapters({ workloads }: WorkloadSettings): Adapter[] {
  return [...ADAPTERS.filter((adapter) => !workloads.some((own) => isSameType(own, adapter))), ...workloads];
}

const templateHolder = z.object({ template: podSchema.optional(), spec: z.object({ template: podSchema }).optional() });

/** The object's sets of pods. `referredTo` is the object that its adapter's `refersTo` names. Throws a ShapeError. */
export function readWorkloads(adapter: Adapter, object: unknown, referredTo?: unknown): Workload[] {
  const holder = referredTo === undefined ? undefined : checkShape(templateHolder, referredTo);
  return adapter
    .read(checkShape(adapter.schema, object), holder?.spec?.template ?? holder?.template)
    .map((workload) => ({ ...workload, replicas: workload.replicas && Math.max(workload.replicas, 0) }));
}

/** Undefined for a bare pod. Empty for a controller that has no adapter. */
export function behaviourOf(pod: Pod): ControllerBehaviour | undefined {
  const controller = controllerOf(pod);
  return controller && (findAdapter(typeOf(controller)) ?? {});
}
