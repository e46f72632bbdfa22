import * as z from 'zod';
import { STEPS_PER_REVIEW, stepsLeft } from '../budget.js';
import { workloadKey, tryShape } from '../kube/index.js';
import { named } from '../rules/index.js';
import { PODS } from '../view/index.js';
import {
  ordinalsWithClaims,
  podOfOrdinal,
  readWorkloads,
  workloadMetadata,
  type Adapter,
  type Workload,
} from '../workloads/index.js';
import { withFieldInRemedy } from './fields.js';
import { findBadWorkloadSettings } from './modes.js';
import { PodReview, type Draft } from './pod-review.js';
import type { Scope } from './scope.js';
import { downgraded, withRemedy, type AppliedFinding, type Verdict } from './verdict.js';

// Bounds on judging ordinals one by one. An ordinal that is skipped counts as able to run.
const MAX_ORDINALS = 100;
/** Leaves the same budget for the old object of an update. */
const MAX_STEPS = STEPS_PER_REVIEW * 0.4;

const withMetadata = z.object({ metadata: workloadMetadata });

const MOVE_REPLICAS =
  'Make the pods suit their claims, or move one replica at a time: delete its claims, then its pod. It starts with empty volumes, and the old data is erased unless the reclaim policy is Retain.';

/** Identical pods of a workload, and the findings for one of them. */
interface PodSet extends Pick<Verdict, 'change'> {
  review: PodReview;
  size: number;
  denials: AppliedFinding[];
  others: AppliedFinding[];
  /** Only its existing claims block it: with new ones from the templates it could run. */
  needsNewClaims?: boolean;
}

export interface WorkloadWrite {
  adapter: Adapter;
  manifest: unknown;
  /** Only for an update. */
  old?: unknown;
  /** The object that holds its pod template, if that is another. */
  referredTo?: unknown;
  mustBeAdmitted?: boolean;
  /** Only for a workload that exists. */
  hasPods?: boolean;
  missingPods?: number;
}

/** Judges the pods that an object will have, patched as they will be. */
export function judgeWorkloads(write: WorkloadWrite, scope: Scope): Draft {
  const workloads = readWorkloads(write.adapter, write.manifest, write.referredTo);
  if (workloads.some(({ isBeingDeleted }) => isBeingDeleted)) return { findings: [] };
  const sets = judgeAll(workloads, scope);
  const { annotations, ownerReferences = [] } = tryShape(withMetadata, write.manifest)?.metadata ?? {};
  scope.ignore(annotations);
  const { review } = sets.find((each) => each.review.isJudged) ?? {};
  // A ReplicaSet has a copy of its Deployment's annotations.
  const settings = review && ownerReferences.length === 0 ? findBadWorkloadSettings(annotations, review.pod) : [];
  const failing = failingOf(sets);
  const reason = failing.length > 0 ? downgradeReason(workloads, failing, write, scope) : undefined;
  const denials = failing.flatMap((set) => set.denials).map((denial) => downgraded(denial, reason));
  const findings = [...denials, ...warnOfOldClaims(sets), ...sets.flatMap(({ others }) => others)];
  return {
    findings: [
      ...(write.adapter.isCustom ? findings.map((each) => withFieldInRemedy(each, scope.object)) : findings),
      ...settings.flatMap((each) => scope.apply(each, 'warn')),
    ],
    change: sets.find(({ change }) => change)?.change,
    reviews: sets.map(({ review }) => review),
  };
}

/** Only warns, and blames no field: claims can be replaced, which is how a StatefulSet is moved to another zone. */
function warnOfOldClaims(sets: PodSet[]): AppliedFinding[] {
  const held = sets.filter(({ needsNewClaims }) => needsNewClaims);
  const names = held.map(({ review }) => review.pod.metadata?.name ?? '');
  const reason = `${named('pod', names, 1)} cannot run with ${held.length === 1 ? 'its' : 'their'} present claims`;
  return held
    .flatMap(({ denials }) => denials)
    .map((denial) => downgraded(withRemedy({ ...denial, field: [] }, MOVE_REPLICAS), reason));
}

function judgeAll(workloads: Workload[], scope: Scope): PodSet[] {
  const stopAt = stepsLeft() - MAX_STEPS;
  return workloads.flatMap((workload) => (stepsLeft() > stopAt ? judgePodSets(workload, scope, stopAt) : []));
}

/** One set covers all pods whose claims come from the templates. Each ordinal with existing claims is its own set. */
function judgePodSets(workload: Workload, scope: Scope, stopAt: number): PodSet[] {
  const { owner, replicas } = workload;
  const { view, namespace } = scope.context;
  const key = workloadKey(namespace, owner);
  const total = replicas ?? 1;
  const newPods = Math.max((replicas ?? 0) - view.where(PODS, 'placedReplicaOf', key).size, 0);
  const judgeSet = (ordinal: number, size: number, toPlace?: number): PodSet => {
    const { pod, templates } = podOfOrdinal(workload, ordinal, view, namespace);
    toPlace ??= view.get(PODS, pod.metadata?.name ?? '', namespace)?.nodeName ? 0 : 1;
    const circumstances = { toPlace, toCreate: Math.min(size, toPlace), workload: key, templates };
    const review = new PodReview(scope, pod, circumstances, workload);
    const others = [...(workload.runsElsewhere ? [] : review.mutate()), ...review.validate()];
    const change = review.pod === pod ? undefined : { before: pod, after: review.pod };
    return { review, size, denials: review.denials, others, change };
  };

  const { existing, fresh } = ordinalsWithClaims(workload, view, namespace);
  const alike = judgeSet(fresh, total - existing.length, newPods);
  const ordinals = existing
    .slice(0, alike.review.isJudged ? MAX_ORDINALS : 0)
    .flatMap((ordinal) => (stepsLeft() > stopAt ? judgeSet(ordinal, 1) : []))
    .map((set): PodSet => ({ ...set, needsNewClaims: set.denials.length > 0 && alike.denials.length === 0 }));
  const runnable = ordinals.flatMap(({ review, denials }) => (denials.length === 0 ? review.subject : []));
  const found =
    alike.denials.length > 0
      ? []
      : alike.review.run((check) => check.workload?.(alike.review.subject, workload, runnable));
  const together = found.map((finding) => ({ ...finding, isAboutReplicas: true }));
  // If every ordinal keeps its claims, the template's pod is used only for the `workload` checks.
  return alike.size > 0 || ordinals.length === 0 || ordinals.some(({ needsNewClaims }) => needsNewClaims)
    ? [{ ...alike, others: [...alike.others, ...together] }, ...ordinals]
    : [...ordinals, { ...alike, denials: [], others: together, change: undefined }];
}

function failingOf(sets: PodSet[]): PodSet[] {
  return sets.filter(({ denials, needsNewClaims }) => denials.length > 0 && !needsNewClaims);
}

function countPods(workloads: Workload[]): number {
  return workloads.reduce((sum, { replicas = 1 }) => sum + replicas, 0);
}

function allPodsFail(workloads: Workload[], failing: PodSet[]): boolean {
  const total = countPods(workloads);
  return total > 0 && failing.reduce((sum, { size }) => sum + size, 0) === total;
}

/** Why the object is admitted although some of its pods can never run, if it is. */
function downgradeReason(
  workloads: Workload[],
  failing: PodSet[],
  write: WorkloadWrite,
  scope: Scope,
): string | undefined {
  const allFail = 'its pods can never run';
  const any = (flag: keyof Workload): boolean => workloads.some((workload) => workload[flag]);
  if (any('runsElsewhere')) return 'its pods cannot run in this cluster';
  if (any('canStillChange')) return 'its pods cannot run as things stand';
  if (any('isGuess')) return 'as far as its fields show, its pods cannot run';
  if (countPods(workloads) === 0) return allFail;
  if (!allPodsFail(workloads, failing)) {
    const names = failing.map(({ review }) => review.pod.metadata?.name ?? '');
    if (failing.every(({ size }) => size === 1) && names.every(Boolean))
      return `${named('pod', names, 1)} can never run`;
    return `${workloads.length > 1 ? 'some of its' : 'its new'} pods can never run`;
  }
  if (write.mustBeAdmitted || any('mustBeAdmitted')) return allFail;
  if (write.old === undefined) return undefined;

  const before = readWorkloads(write.adapter, write.old);
  if (countPods(workloads) < countPods(before)) return allFail;
  const failedBefore = failingOf(judgeAll(before, scope));
  const causesOf = (sets: PodSet[]): string[] =>
    sets.flatMap(({ denials }) => denials.map(({ id, about = '' }) => `${id} ${about}`));
  const known = new Set(allPodsFail(before, failedBefore) ? causesOf(failedBefore) : []);
  return causesOf(failing).every((cause) => known.has(cause)) ? allFail : undefined;
}
