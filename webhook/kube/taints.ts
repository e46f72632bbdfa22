import { spend } from '../budget.js';
import type { Taint } from './fields.js';
import type { Toleration } from './pod.js';

export const CORDONED = 'node.kubernetes.io/unschedulable';
export const NOT_READY = 'node.kubernetes.io/not-ready';
export const UNREACHABLE = 'node.kubernetes.io/unreachable';

const TEMPORARY_KEYS = [
  /^node\.(cloudprovider\.)?kubernetes\.io\//,
  /^(ToBeDeletedBy|DeletionCandidateOf)ClusterAutoscaler$/,
  /^(startup|status|ignore)-taint\.cluster-autoscaler\.kubernetes\.io\//,
  /^karpenter\.sh\/(disrupted|disruption|unregistered)$/,
  /^node\.cluster\.x-k8s\.io\/uninitialized$/,
  /^cloud\.google\.com\/impending-node-termination$/,
  /^aws-node-termination-handler\//,
  /^readiness\.k8s\.io\//,
  /not-ready$/,
];

/** Whether a controller sets this taint for a while: the node is starting, draining or unhealthy. */
export function isTemporaryTaint(key: string): boolean {
  return TEMPORARY_KEYS.some((pattern) => pattern.test(key));
}

/** Whether the taint keeps a pod with these tolerations from being scheduled. */
export function repels(taint: Taint, tolerations: readonly Toleration[] = []): boolean {
  spend((4 + tolerations.length) / 32);
  return taint.effect !== 'PreferNoSchedule' && !tolerations.some((toleration) => tolerates(toleration, taint));
}

function tolerates({ key, operator, value = '', effect }: Toleration, taint: Taint): boolean {
  if (effect && effect !== taint.effect) return false;
  if (key && key !== taint.key) return false;
  // An operator newer than Stowage is treated like Exists, so that a wrong guess cannot cause a denial.
  return (operator || 'Equal') !== 'Equal' || value === (taint.value ?? '');
}
