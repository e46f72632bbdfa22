// What an ID means is defined once. A finding adds what is particular to one object.
import { claimNameOf, referenceOf, type ObjectReference, type Path, type Pod, type PodVolume } from '../kube/index.js';
import { NAMESPACES, type Kind } from '../view/index.js';
import type { CommandTemplate, Step } from './advice/commands.js';

/** `cause` is what only `explain` and `report` name, and `unchecked` says that Stowage could not judge. */
export type Severity = 'denial' | 'warning' | 'patch' | 'eviction' | 'cause' | 'unchecked';

/** Of several findings that hold a pod back, the one with the lowest rank is the cause. */
export const RANK = {
  /** First, since any other remedy may stop the pod that keeps the data. */
  dataAtRisk: 1,
  podFailed: 2,
  localNodeDown: 3,
  ownNodeDown: 4,
  claimBroken: 5,
  heldByOtherNode: 6,
  bindingRefused: 7,
  /** An observed failure is more certain than a predicted one. */
  observed: 8,
  denial: 9,
  warning: 10,
  // The rest are symptoms, which a rule may have a better explanation for.
  attachedElsewhere: 11,
  notMounted: 12,
  notProvisioned: 13,
  aboutToStartEmpty: 14,
  provisionerSilent: 15,
  kubeletSilent: 16,
  schedulerSays: 17,
  notGrown: 18,
};

export interface Definition {
  severity: Severity;
  title: string;
  rank: number;
  /** `likely` if it rests on a guess, or on where the scheduler will put the pod. */
  certainty: 'known' | 'likely';
  /** The IDs or rules whose warnings it makes redundant. It hides no finding with a lower rank. */
  hides?: readonly string[];
  /** It reports a missing object of these kinds, so it is dropped while the view of one of them is unknown. */
  missing?: readonly Kind[];
  /** A class, a volume or a claim that other manifests bring could lift it. */
  isOfAbsence?: boolean;
  /** It is true only of some counts of replicas. */
  dependsOnReplicas?: boolean;
  /** A patch that depends on the current state, and so is not reported for pods that already run. */
  isTemporary?: boolean;
  /** Only a pod template shows it, and it is true of the pods that run too. */
  concernsRunningPods?: boolean;
  /** It affects the node's other pods too: the pod cannot skip it, and it denies only if enforced cluster-wide. */
  isAboutNode?: boolean;
  /** It keeps a pod from getting a node. With a pattern, only if the scheduler's message agrees. */
  unplaced?: boolean | RegExp;
  /** It keeps a pod that has a node from starting: always, or if one of its claims is attached to another node. */
  placed?: true | 'if attached elsewhere';
  /** If it can hold something back, the answer to "Will it clear by itself?" */
  clears?: string;
  /** The command for its remedy, unless a finding has steps. It is filled from the subject and the evidence. */
  command?: CommandTemplate;
  /** The risk of following the remedy. */
  risk?: string;
}

type Define = (title: string, more?: Partial<Definition>) => Definition;

function withDefaults(severity: Severity, rank: number): Define {
  return (title, more) => ({ severity, title, rank, certainty: 'known', ...more });
}

export const define = {
  denial: withDefaults('denial', RANK.denial),
  warning: withDefaults('warning', RANK.warning),
  patch: withDefaults('patch', RANK.warning),
  eviction: withDefaults('eviction', RANK.warning),
  cause: withDefaults('cause', RANK.observed),
  unchecked: withDefaults('unchecked', RANK.warning),
};

/** Sets a field or, without a value, removes an item of a list. A rule offers one only if it is the one right answer, and endangers no data. */
export interface Edit {
  field: Path;
  value?: unknown;
}

export interface Location {
  /** Only if it is not the subject. */
  object?: ObjectReference;
  /** In a pod, or a workload's `replicas` or `strategy`. The engine turns it into the path in the applied object. */
  field: Path;
}

/** Where one ID covers several cases, a finding may replace these parts of its definition. */
type Overrides = Partial<
  Pick<Definition, 'severity' | 'rank' | 'certainty' | 'hides' | 'missing' | 'unplaced' | 'clears' | 'command' | 'risk'>
>;

export interface FindingOf<Id extends string> extends Location, Overrides {
  id: Id;
  /** What is wrong, or what a patch did and why: a sentence that follows the rule's name and a colon. */
  text: string;
  remedy?: string;
  /** The names of the objects involved. */
  evidence?: { claims?: readonly string[]; node?: string; attachment?: string };
  /** The nodes of which the pod waits for one. */
  awaitedNodes?: readonly string[];
  /** The whole message of the driver or controller, of which the text may quote only a part. */
  error?: string;
  /** Only where the remedy and its ID's command are not enough. */
  steps?: Step[];
  /** Other steps, for someone who wants another outcome. `when` follows "if". */
  alternative?: { when: string; steps: Step[] };
  edits?: Edit[];
  /** Tells two findings of one ID apart, as when an update is compared with the old object. */
  about?: string;
  /** Unless the view of these kinds is complete, a warning is dropped, and a denial leaves the pod unchecked. */
  restsOn?: readonly Kind[];
  /** A slightly stale view would make it wrong, so the claims are read live first, as for any denial. */
  restsOnClaims?: boolean;
  /** A change of labels or taints could lift the denial, so a pod that has a controller is admitted with a warning. */
  restsOnLabels?: boolean;
}

export type Finding = FindingOf<string>;
export type MutationOf<Id extends string> = FindingOf<Id> & { pod: Pod };

export const VOLUMES_FIELD = ['spec', 'volumes'];
export const AFFINITY_FIELD = ['spec', 'affinity', 'nodeAffinity'];

/** The first of the fields with which a pod chooses its nodes. */
export function selectorField({ spec: { nodeName, nodeSelector = {} } }: Pod): Path {
  if (nodeName) return ['spec', 'nodeName'];
  return Object.keys(nodeSelector).length > 0 ? ['spec', 'nodeSelector'] : AFFINITY_FIELD;
}

export function annotationField(key: string): Path {
  return ['metadata', 'annotations', key];
}

/** A field of another object than the subject. */
export function inObject(kind: Kind, { name, namespace }: { name: string; namespace?: string }, field: Path): Location {
  return { object: referenceOf(kind, name, namespace), field };
}

export function inNamespaceLabel({ namespace }: { namespace: string }, key: string): Location {
  return inObject(NAMESPACES, { name: namespace }, ['metadata', 'labels', key]);
}

/** For a finding about some of a pod's claims. It points at the volume of the first. */
export function inClaims({ pod }: { pod: Pod }, claims: readonly string[]): Pick<Finding, 'field' | 'evidence'> {
  const index =
    claims.length > 0 ? (pod.spec.volumes?.findIndex((each) => claimNameOf(each, pod) === claims[0]) ?? -1) : -1;
  return { field: index < 0 ? VOLUMES_FIELD : [...VOLUMES_FIELD, index], evidence: { claims } };
}

/** Records that a pod was evicted. No field of it has to change. */
export function eviction<Id extends string>(id: Id, text: string): FindingOf<Id> {
  return { id, text, remedy: 'Its controller will replace it.', field: [] };
}

/** For a finding about one entry of a pod's volumes, which may have no claim. */
export function inVolume(
  { pod }: { pod: Pod },
  { entry, claimName }: { entry: PodVolume; claimName?: string },
): Pick<Finding, 'field' | 'evidence'> {
  const claims = claimName === undefined ? [] : [claimName];
  return { field: [...VOLUMES_FIELD, pod.spec.volumes?.indexOf(entry) ?? 0], evidence: { claims } };
}
