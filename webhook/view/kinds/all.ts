import { isSameType, type GroupKind } from '../../kube/index.js';
import type { Kind } from '../kind.js';
import { ATTACHMENTS } from './attachments.js';
import { AUTOSCALER_LEASES, AUTOSCALER_STATUS } from './autoscaler-status.js';
import { CLAIMS } from './claims.js';
import { COMPUTE_CLASSES } from './compute-classes.js';
import { EVENTS } from './events.js';
import { CLUSTER_API_GROUPS, OPENSHIFT_MACHINE_SETS } from './machine-groups.js';
import { NAMESPACES } from './namespaces.js';
import { NODE_POOLS } from './node-pools.js';
import { CSI_NODES, NODES } from './nodes.js';
import { POD_AUTOSCALERS } from './pod-autoscalers.js';
import { FINISHED_PODS, PODS } from './pods.js';
import { QUOTAS } from './quotas.js';
import { CAPACITIES, CLASSES, CSI_DRIVERS } from './storage.js';
import { VOLUME_SNAPSHOTS } from './volume-snapshots.js';
import { VOLUMES } from './volumes.js';

/** The kinds that make up the view, in the order of a snapshot. */
export const KINDS: readonly Kind[] = [
  NAMESPACES,
  NODES,
  CSI_NODES,
  NODE_POOLS,
  ...CLUSTER_API_GROUPS,
  OPENSHIFT_MACHINE_SETS,
  COMPUTE_CLASSES,
  AUTOSCALER_STATUS,
  AUTOSCALER_LEASES,
  CSI_DRIVERS,
  CLASSES,
  CAPACITIES,
  VOLUMES,
  CLAIMS,
  ATTACHMENTS,
  PODS,
  FINISHED_PODS,
  QUOTAS,
  VOLUME_SNAPSHOTS,
  POD_AUTOSCALERS,
  EVENTS,
];

export const WATCHED_KINDS = KINDS.filter(({ isForCommands }) => !isForCommands);

export function findKind(type: GroupKind): Kind | undefined {
  return KINDS.find((kind) => isSameType(kind, type));
}
