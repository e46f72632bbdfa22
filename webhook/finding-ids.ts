/** In the order that they mutate a pod. */
export const RULE_NAMES = ['local-volume', 'attach-limit', 'ownership'] as const;
export type RuleName = (typeof RULE_NAMES)[number];

/** Everything Stowage can say, with a title. The IDs are stable: users list them under `ignore`. */
export const FINDINGS = {
  'attach-limit/exceeded': 'The pod needs more volumes than any node it can run on takes',
  'attach-limit/steered': 'The pod is kept off nodes that take too few volumes',
  'attach-limit/some-too-small': 'Some nodes take too few volumes, and the pod cannot be kept off them',
  'attach-limit/unknown-limit': 'The pod fits only nodes whose limit is unknown',
  'attach-limit/above-catalog': 'The pod needs more volumes than the catalog lists for some nodes',
  'attach-limit/open-pool': 'A NodePool may bring a node that takes too few volumes',
  'attach-limit/no-target': 'No node or pool matches the pod now',
  'attach-limit/no-room': 'No node has enough free attach slots now',
  'attach-limit/replicas': 'Not all replicas fit the free attach slots',
  'attach-limit/missing-claims': 'A claim does not exist',
  'attach-limit/missing-claims-exceed': 'Claims that do not exist would not fit',
  'attach-limit/outdated-cap': 'A CSINode still has the cap of an earlier declared limit',
  'attach-limit/capped': "A CSINode's count is lowered to the declared limit",
  'attach-limit/node-full': 'The binding would take a node past its limit',

  'local-volume/pinned': 'The pod is pinned to the node of its local volume',
  'local-volume/unpinned': 'A pin that no longer holds is removed',
  'local-volume/conflict': 'The pod and its local volumes have no node in common',
  'local-volume/node-mismatch': "A local volume's node does not have the labels that the pod or the volume needs",
  'local-volume/node-gone': "A local volume's node is not in the cluster",
  'local-volume/node-unavailable': "A local volume's node takes no new pods now",
  'local-volume/never-provisioned': 'nodeName bypasses the scheduler, which a claim waits for',
  'local-volume/pin-too-large': 'The pin would need too many affinity terms',
  'local-volume/bad-annotation': "A volume's node-affinity annotation cannot be read",
  'local-volume/wrong-node': "The binding names another node than the local volume's",
  'local-volume/evicted': 'An unscheduled pod whose pin went stale is evicted',
  'local-volume/stale-pin': 'A pod waits with a pin that went stale, and cannot be evicted',

  'ownership/on-root-mismatch': 'fsGroupChangePolicy is set to OnRootMismatch',
  'ownership/explicit-always': 'fsGroupChangePolicy is Always on a huge volume',
  'ownership/other-group': 'A running pod uses the volume with another fsGroup',
  'ownership/init-walk': 'An init container walks a huge volume at every start',
  'ownership/async': 'A sidecar changes the group of the volumes while the app runs',
  'ownership/async-fallback': 'The pod asks for async ownership, and cannot have it',
  'ownership/async-unused': 'The pod asks for async ownership, and has no use for it',
  'ownership/selinux-relabel': 'SELinux relabels a huge volume at every start',
  'ownership/bad-annotation': 'An ownership annotation has an unknown value',

  'stowage/bad-annotation': 'A Stowage annotation or label has a bad value',
  'stowage/stale-view': 'Not checked: the cluster view is out of date',
  'stowage/unconfirmed': 'Not checked: the verdict could not be confirmed with the API server',
  'stowage/unreadable': 'Not checked: a field has the wrong type',
  'stowage/too-large': 'Not checked: the object is past a size limit',
  'stowage/internal-error': 'Not checked: Stowage failed',
} as const satisfies Record<`${RuleName | 'stowage'}/${string}`, string>;

export type FindingId = keyof typeof FINDINGS;

export function ruleOf(id: FindingId): RuleName | 'stowage' {
  return id.slice(0, id.indexOf('/')) as RuleName | 'stowage';
}
