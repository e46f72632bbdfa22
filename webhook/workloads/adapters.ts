import { checkShape, controllerOf, isSameType, typeOf, type GroupKind, type Pod } from '../kube/index.js';
import { CRON_JOB, DAEMON_SET, DEPLOYMENT, JOB, REPLICA_SET, REPLICATION_CONTROLLER } from './built-in.js';
import { STATEFUL_SET } from './built-in.js';
import type { Adapter, Conduct, Workload } from './workload.js';

/** The workload kinds, in the order of a snapshot. */
export const ADAPTERS: readonly Adapter[] = [
  DEPLOYMENT,
  REPLICA_SET,
  STATEFUL_SET,
  DAEMON_SET,
  REPLICATION_CONTROLLER,
  JOB,
  CRON_JOB,
];

export function findAdapter(type: GroupKind): Adapter | undefined {
  return ADAPTERS.find((adapter) => isSameType(adapter, type));
}

/** Throws a ShapeError. */
export function readWorkload(adapter: Adapter, object: unknown): Workload {
  const workload = adapter.read(checkShape(adapter.schema, object));
  return { ...workload, replicas: workload.replicas && Math.max(workload.replicas, 0) };
}

/** Undefined for a bare pod. Of a controller that has no adapter, nothing is known. */
export function conductOf(pod: Pod): Conduct | undefined {
  const controller = controllerOf(pod);
  return controller && (findAdapter(typeOf(controller)) ?? {});
}
