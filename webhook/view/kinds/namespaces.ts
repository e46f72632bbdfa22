import { z } from 'zod';
import { labels, ownKeysAnd, resource, text } from '../../kube/index.js';
import { defineKind } from '../kind.js';

/** GKE gives a namespace's new pods this ComputeClass. The second label leaves out the pods of DaemonSets. */
export const DEFAULT_COMPUTE_CLASS = 'cloud.google.com/default-compute-class';
export const NON_DAEMON_SET_COMPUTE_CLASS = 'cloud.google.com/default-compute-class-non-daemonset';

const metadata = z.object({
  name: z.string(),
  // The chart's namespace selector can name any of them.
  labels: labels.optional(),
  annotations: z.object({ 'scheduler.alpha.kubernetes.io/defaultTolerations': text }).optional(),
});

const labelsThatRulesRead = ownKeysAnd(
  'kubernetes.azure.com/managedby',
  'pod-security.kubernetes.io/enforce',
  'storage.openshift.io/fsgroup-change-policy',
  'storage.openshift.io/selinux-change-policy',
  DEFAULT_COMPUTE_CLASS,
  NON_DAEMON_SET_COMPUTE_CLASS,
);

export const NAMESPACES = defineKind({
  ...resource('', 'Namespace', 'namespaces'),
  isApplied: true,
  verbs: ['get'],
  schema: z.object({ metadata }),
  snapshotSchema: z.object({ metadata: metadata.extend({ labels: labelsThatRulesRead }) }),
  record: (namespace) => namespace.metadata,
});
