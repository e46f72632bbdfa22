import * as z from 'zod';
import { driverMessage, labels, ownKeysAnd, resource, text } from '../../kube/index.js';
import { withRareFields } from '../../util.js';
import { defineKind } from '../kind.js';

/** GKE gives a namespace's new pods this ComputeClass. The second label leaves out the pods of DaemonSets. */
export const DEFAULT_COMPUTE_CLASS = 'cloud.google.com/default-compute-class';
export const NON_DAEMON_SET_COMPUTE_CLASS = 'cloud.google.com/default-compute-class-non-daemonset';

const metadata = z.object({
  name: z.string(),
  deletionTimestamp: text,
  // The chart's namespace selector can name any of them.
  labels: labels.optional(),
  annotations: z.object({ 'scheduler.alpha.kubernetes.io/defaultTolerations': text }).optional(),
});

/** The conditions that are true say why a deletion has not finished. */
const status = z
  .object({
    conditions: z
      .array(z.object({ status: z.string(), message: driverMessage }))
      .transform((all) => all.filter((each) => each.status === 'True'))
      .optional(),
  })
  .optional();

export type Namespace = z.infer<typeof metadata> & { obstacles?: string[] };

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
  schema: z.object({ metadata, status }),
  snapshotSchema: z.object({ metadata: metadata.extend({ labels: labelsThatRulesRead }), status }),
  record: (namespace) =>
    withRareFields<Namespace>(namespace.metadata, {
      obstacles: namespace.status?.conditions?.flatMap(({ message }) => message ?? []),
    }),
});
