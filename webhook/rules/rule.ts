import type { ResolvedVolume } from '../cluster/pod-volumes.js';
import type { Pod } from '../cluster/schema/pod.js';
import type { ClusterView } from '../cluster/view.js';
import type { Config } from '../config.js';
import type { FindingId } from '../finding-ids.js';

/** A pod, real or from a workload's template, with all that a rule needs to judge it. */
export interface Subject {
  /** The object as it came, unknown fields included. A rule returns a changed copy and never edits it. */
  pod: Pod;
  namespace: string;
  volumes: readonly ResolvedVolume[];
  /** The workload that the pod is a replica of, as `workloadKey` gives it. */
  workload?: string;
  /** How many pods like this one still need a node. */
  toPlace: number;
  view: ClusterView;
  config: Config;
}

export interface Finding {
  id: FindingId;
  /** What is wrong, or what a patch did and why: a sentence that follows the rule's name and a colon. */
  text: string;
  remedy?: string;
  /** The pod can never run. */
  denies?: boolean;
  /** A change of labels or taints could lift the denial, so a pod that a controller would only retry is let in. */
  restsOnLabels?: boolean;
  /** Tells two denials of one ID apart, so that an update can be compared with the old object. */
  about?: string;
}

export interface Mutation extends Finding {
  pod: Pod;
  /** The patch ties the pod to particular volumes, so its claims are read live first, as they are for a denial. */
  restsOnClaims?: boolean;
}

export interface Rule {
  /** Returns nothing for a pod that it has already patched. */
  mutate(subject: Subject): Mutation | undefined;
  validate(subject: Subject): Finding[];
  /** Puts back what the rule changed in `stored`, where the subject is its author's manifest applied again. */
  reapply?(subject: Subject, stored: Pod): Pod;
}
