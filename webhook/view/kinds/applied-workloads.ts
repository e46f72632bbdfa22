import * as z from 'zod';
import { resource } from '../../kube/index.js';
import { defineKind } from '../kind.js';
import { claimKeysOf } from './pods.js';

export interface AppliedWorkload {
  namespace: string;
  /** As `workloadKey` gives it. */
  workload: string;
  /** The claims that its pod template names. None if it wants no pods. */
  claimNames: readonly string[];
  /** Required pod affinity keeps its pods on the node of others. */
  followsOtherPods: boolean;
}

/** The workloads among the manifests that `check` judges together. No source has these: `check` sets them on its fork. */
export const APPLIED_WORKLOADS = defineKind({
  ...resource('stowage.dev', 'AppliedWorkload', 'appliedworkloads'),
  schema: z.custom<AppliedWorkload>(),
  record: (workload) => workload,
  indexes: { claim: (workload: AppliedWorkload) => claimKeysOf(workload) },
});
