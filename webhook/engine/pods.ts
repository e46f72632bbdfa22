import { hasFinished, isGated, isWaitingToStart, type Pod, type StoredPod } from '../kube/index.js';
import { holdsPodBack, type Finding } from '../rules/index.js';
import { behaviourOf } from '../workloads/index.js';
import { patchBetween } from './patch.js';
import { PodReview, type Draft } from './pod-review.js';
import type { Scope } from './scope.js';
import { requireRoomForRecord } from './size-limits.js';
import { downgraded, type AppliedFinding } from './verdict.js';

export function mutatePod(before: Pod, scope: Scope): Draft {
  const review = new PodReview(scope, before);
  const findings = review.mutate();
  const after = review.pod;
  if (after === before) return { findings, reviews: [review] };
  requireRoomForRecord(after);
  return { findings, reviews: [review], patch: patchBetween(before, after), change: { before, after } };
}

export function validatePod(pod: Pod, scope: Scope): Draft {
  const review = new PodReview(scope, pod);
  const warnings = review.validate();
  const denials = review.denials.map((denial) => downgraded(denial, downgradeReason(pod, denial)));
  return { findings: [...denials, ...warnings], reviews: [review] };
}

/** Why a pod that cannot run is admitted, if it is. */
function downgradeReason(pod: Pod, { restsOnLabels }: Finding): string | undefined {
  const controller = behaviourOf(pod);
  // A controller backs off for minutes after a refusal, where the scheduler would see a new label at once.
  if (isGated(pod) || (controller && restsOnLabels)) return 'this pod cannot run as things stand';
  return controller && !controller.carriesOnAfterRefusal ? 'this pod can never run' : undefined;
}

export interface StoredPodFacts {
  pod: StoredPod;
  /** The findings of its owners, such as that their replicas share a claim. */
  ofOwners?: readonly AppliedFinding[];
  /** Skips the admission checks unless the pod is waiting to start, since they can block no other pod. */
  wantsOnlyCause?: boolean;
}

/** Runs the checks of admission on a pod that exists, and those that need its status. */
export function diagnosePod({ pod, ofOwners = [], wantsOnlyCause }: StoredPodFacts, scope: Scope): Draft {
  const review = new PodReview(scope, pod, { toPlace: pod.spec.nodeName ? 0 : 1 });
  const subject = { ...review.subject, pod };
  const holdsBack = (scope.holdsBack = (finding: AppliedFinding): boolean => holdsPodBack(finding, subject));
  const isWaiting = isWaitingToStart(pod);
  const warnings = isWaiting || !(wantsOnlyCause || hasFinished(pod)) ? review.validate() : [];
  const observed = [
    ...review.run((check) => check.storedPod?.(subject)),
    ...(isWaiting ? review.run((check) => check.waitingPod?.(subject)) : []),
    ...(isWaiting ? ofOwners.filter(({ isAboutReplicas }) => isAboutReplicas) : []),
  ];
  const diagnoses = observed.map((each) => ({ ...each, holdsBack: holdsBack(each), isDiagnosis: true }));
  return {
    findings: [...review.denials, ...warnings, ...ofOwners.filter((each) => each.concernsRunningPods), ...diagnoses],
  };
}
