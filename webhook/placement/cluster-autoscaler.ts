import { labelRequirements } from '../kube/index.js';
import { CLUSTER_API_GROUPS, OPENSHIFT_MACHINE_SETS, ownClusters, UNNAMED_CLUSTER } from '../view/index.js';
import type { MachineGroup, View } from '../view/index.js';
import { AUTOSCALER_LEASES, AUTOSCALER_STATUS, isSystemNamespace } from '../view/kinds/autoscaler-status.js';
import { isTrustedStatus } from '../view/kinds/autoscaler-status.js';
import type { AutoscalerLease } from '../view/kinds/autoscaler-status.js';
import { anyPrefixedLabel, poolOf, poolsOfKind, unseenPool, type Autoscaler, type PoolFacts } from './pool.js';

const STATUS = "cluster-autoscaler's status";
const OPENSHIFT_NAMESPACE = 'openshift-machine-api';
/** An autoscaler that was uninstalled never deletes its Lease. */
const LEASE_COUNTS_FOR_MS = 24 * 60 * 60_000;

const UNLISTED_GROUPS = poolOf({ ...unseenPool('(not listed yet)', STATUS), isPrivate: true });
const emptyGroupsIn = poolsOfKind(AUTOSCALER_STATUS, ({ emptyGroups = [] }) =>
  // Cluster API's groups are named Kind/namespace/name there.
  emptyGroups.map((name) => ({ ...unseenPool(name, STATUS), isPrivate: name.includes('/') })),
);

function recentLeases(view: View): AutoscalerLease[] {
  return [...view.all(AUTOSCALER_LEASES)].filter(({ renewedAt }) => view.now() - renewedAt < LEASE_COUNTS_FOR_MS);
}

/** The status ConfigMap names the groups that are at zero, but does not describe their nodes. */
export const clusterAutoscaler: Autoscaler = {
  kinds: [AUTOSCALER_STATUS, AUTOSCALER_LEASES],
  pools(view, config) {
    const statuses = [...view.all(AUTOSCALER_STATUS)].filter((status) => isTrustedStatus(status, config));
    const isRestarting = config.clusterAutoscaler.status
      ? statuses.length === 0
      : recentLeases(view).some(
          ({ namespace }) => isSystemNamespace(namespace) && !statuses.some((each) => each.namespace === namespace),
        );
    const isUnknown = isRestarting || statuses.some(({ emptyGroups }) => !emptyGroups);
    return [...emptyGroupsIn(view, statuses), ...(isUnknown ? [UNLISTED_GROUPS] : [])];
  },
  hasUnverifiedSign: (view, config) =>
    !config.clusterAutoscaler.status &&
    [...view.all(AUTOSCALER_STATUS), ...recentLeases(view)].some(({ namespace }) => !isSystemNamespace(namespace)),
};

const clusterApiKinds = CLUSTER_API_GROUPS.map((kind) => ({
  kind,
  poolsIn: poolsOfKind(kind, (group) => [
    {
      ...factsOf(group, 'Cluster API'),
      // A bootstrap config can add any label, and the autoscaler learns those from a node that exists.
      mayHave: (key) => group.hasMachines || anyPrefixedLabel(key) || group.machineLabels.includes(key),
    },
  ]),
}));

export const clusterApi: Autoscaler = {
  kinds: CLUSTER_API_GROUPS,
  pools: (view) =>
    clusterApiKinds.flatMap(({ kind, poolsIn }) =>
      hasAny(view.all(kind))
        ? [...ownClusters(view), UNNAMED_CLUSTER].flatMap((cluster) =>
            poolsIn(view, view.where(kind, 'cluster', cluster)),
          )
        : [],
    ),
  // No node names its Cluster, as when the first group has not created a node yet.
  hasUnverifiedSign: (view) =>
    ownClusters(view).length === 0 &&
    CLUSTER_API_GROUPS.some((kind) => [...view.all(kind)].some(({ clusterName }) => clusterName !== undefined)),
};

function hasAny(records: Iterable<unknown>): boolean {
  return !records[Symbol.iterator]().next().done;
}

const machineSetsIn = poolsOfKind(OPENSHIFT_MACHINE_SETS, (group) => [factsOf(group, 'OpenShift')]);

/** OpenShift's machine controllers watch only one namespace. */
export const openShift: Autoscaler = {
  kinds: [OPENSHIFT_MACHINE_SETS],
  pools: (view) => machineSetsIn(view, view.where(OPENSHIFT_MACHINE_SETS, 'cluster', OPENSHIFT_NAMESPACE)),
};

function factsOf({ name, labels, taints, limits, isAutoscaled }: MachineGroup, origin: string): PoolFacts {
  return {
    name,
    noun: 'node group',
    origin,
    requirements: labelRequirements(labels),
    mayHave: anyPrefixedLabel,
    taints,
    limits,
    doubt: isAutoscaled ? undefined : 'starting',
    isPrivate: true,
  };
}
