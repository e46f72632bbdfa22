import type { z } from 'zod';
import { controllerOf, isGated, requiredTerms, withoutRequirements } from '../kube/index.js';
import type { KubeObject, Labels, ObjectReference, Pod, StoredPod, Term } from '../kube/index.js';
import type { PodToPlace } from '../placement/index.js';
import type { Backing, Claim, IndexedNode, PodFact, PodRecord, RecordEntry, Volume } from '../view/index.js';
import type { Memory, View } from '../view/view.js';
import type { Workload } from '../workloads/index.js';
import type { Definition, Finding, MutationOf } from './finding.js';

export interface Context<Settings> {
  view: View;
  config: Settings;
  namespace: string;
  /** The subject exists, and the question is whether it is stuck. Only then does anyone read a finding's steps. */
  isStored?: boolean;
  /** The workload or custom resource that the subject belongs to, where a command knows it. */
  owner?: ObjectReference;
  /** Finds an object that the view does not keep, such as a StatefulSet. Only the commands can. */
  find?: (reference: ObjectReference) => object | undefined;
}

/** A pod, real or from a workload's template, with all that a rule needs to judge it. */
export interface SubjectWith<Settings, P extends Pod = Pod> extends Context<Settings>, PodToPlace {
  pod: P;
  /** The workload that the pod is a replica of, as `workloadKey` gives it. */
  workload?: string;
  /** How many pods like this one still need a node. */
  toPlace: number;
  /** How many of those still need their claims made from templates. */
  toCreate: number;
  /** What the pod's patch record says that the rules have added to its required terms. */
  addedAffinity: Term;
}

export type StoredSubject<Settings = object> = SubjectWith<Settings, StoredPod>;

export interface Binding<Settings> extends Context<Settings> {
  backings: Backing[];
  node: IndexedNode;
}

/** An object of the cluster, and what it would be once a manifest is applied to it. */
export interface Change {
  stored: KubeObject;
  applied: KubeObject;
  /** The object as its author wrote it, with the fields that Stowage does not keep. */
  manifest?: KubeObject;
  /** All those of the manifest. */
  annotations: Labels;
}

export interface Deletion {
  isDryRun: boolean;
  /** The claim is known only from an earlier manifest, and may well have been bound since. */
  mayExist?: boolean;
}

export type Found<F = Finding> = F | undefined | (F | undefined)[];

/** Checks subjects of one or more kinds. Its hooks only read, and an error in one loses only that hook's findings. */
export interface Check<Settings = object> {
  /** The IDs that only this check uses. */
  findings?: Record<string, Definition>;
  pod?(subject: SubjectWith<Settings>): Found;
  /** Any pod that exists, with its status. Only `explain` and `report` ask this. */
  storedPod?(subject: StoredSubject<Settings>): Found;
  /** The same, for a pod that has volumes and has not started. */
  waitingPod?(subject: StoredSubject<Settings>): Found;
  /** A workload's pods together. `ordinals` are those that have their claims. */
  workload?(subject: SubjectWith<Settings>, workload: Workload, ordinals: readonly SubjectWith<Settings>[]): Found;
  /** A workload that exists. `missingPods` is how many of the pods that it wants do not. */
  storedWorkload?(object: ObjectReference, missingPods: number, context: Context<Settings>): Found;
  binding?(binding: Binding<Settings>): Found;
  /** A claim by itself. `old` is the stored claim, if the subject is a change of it. */
  claim?(backing: Backing & { claim: Claim }, context: Context<Settings>, old?: Claim): Found;
  /** A claim that someone is deleting. */
  deletedClaim?(backing: Backing & { claim: Claim }, context: Context<Settings>, deletion: Deletion): Found;
  /** An update that the API server has yet to validate. Only `check` asks this: the webhook is called afterwards. */
  change?(change: Change, context: Context<Settings>): Found;
  volume?(volume: Volume, context: Context<Settings>): Found;
  /** The node may be gone, and have left only its attachments. */
  node?(name: string, context: Context<Settings>): Found;
}

/** A rule's request to evict a waiting pod. */
export interface Eviction {
  /** Why the rule itself forbids it, as a clause. */
  obstacle?: string;
  evicted: Finding;
  /** The finding to report, if any, when the pod is not evicted. */
  notEvicted?: Finding;
}

export type Cell = string | number | { fullness: number };

/** A table, a list of sentences, or lines to paste. */
export type Block = { remedy?: string } & (
  { header: string[]; rows: Cell[][]; isLong?: true } | { items: string[] } | { verbatim: string[] }
);

export interface Section {
  title: string;
  blocks: Block[];
  /** It is left out when it is empty, since most clusters have no use for it. */
  isOptional?: true;
}

export type Series = [name: string, labels: Labels, value: number];

/** All that the engine knows of a rule. Every hook is synchronous, and changes nothing. */
export interface Rule<Settings = object> {
  name: string;
  /** By ID, which starts with the rule's name and is stable: users list it under `ignore`. */
  findings?: Record<string, Definition>;
  checks: readonly Check<Settings>[];
  /** Its keys in the config file, and what the environment adds to them. */
  config?: { keys: z.ZodRawShape; fromEnvironment?(config: Settings, env: NodeJS.ProcessEnv): Partial<Settings> };
  /** What the view keeps for it: a fact of each pod, and memories of past changes. */
  podFact?: PodFact<unknown>;
  memories?: readonly Memory[];
  /** Its entry in the patch record, and the requirements that the entry says it added. */
  record?: { entry: RecordEntry<unknown>; addedAffinity?(pod: Pod): Term | undefined };
  /** Returns nothing for a pod that it has already patched. Of several mutations, each builds on the one before. */
  mutate?(subject: SubjectWith<Settings>): Found<MutationOf<string>>;
  /** Restores the rule's patch from `stored` when `pod` is the author's original manifest, applied again. */
  reapply?(pod: Pod, stored: Pod, context: Context<Settings>): Pod;
  /** Looks at a patched pod that waits for a node. */
  findEviction?(pod: PodRecord, view: View, config: Settings): Eviction | undefined;
  describeNode?(node: IndexedNode, view: View, config: Settings): string[];
  /** Its part of `stowage report`: keys for the JSON, and the same as sections for the text. */
  audit?(view: View, config: Settings): { data: object; sections: Section[] };
  /** Metrics for each node: their help texts by name, and a node's series. */
  gauges?: { help: Record<string, string>; of(node: IndexedNode, view: View, config: Settings): Series[] };
}

/** Whether affinity that only repeats the scheduler's own check can be added without changing what the pod may do. */
export function allowsRedundantAffinity({ pod, addedAffinity }: SubjectWith<unknown>): boolean {
  if (mustSpread(pod) || isGated(pod)) return false;
  // A bare pod's affinity is immutable, so narrowing its author's terms would break applying the manifest again.
  return controllerOf(pod) !== undefined || !withoutRequirements(requiredTerms(pod), addedAffinity);
}

/** The scheduler measures skew over the nodes that the pod's affinity allows, so narrowing it changes the result. */
function mustSpread({ spec }: Pod): boolean {
  return (spec.topologySpreadConstraints ?? []).some(({ whenUnsatisfiable }) => whenUnsatisfiable !== 'ScheduleAnyway');
}
