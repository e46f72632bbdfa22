import { isGated, type Pod } from '../kube/index.js';
import type { Finding } from '../rules/index.js';
import { conductOf } from '../workloads/index.js';
import { applyMode, type Scope } from './modes.js';
import { PodReview, type Draft } from './pod-review.js';
import { patchBetween } from './reapply.js';
import { requireRoomForRecord } from './size-limits.js';

export function mutatePod(before: Pod, scope: Scope): Draft {
  const review = new PodReview(scope, before);
  const findings = review.mutate(false);
  const after = review.pod;
  if (after === before) return { findings, reviews: [review] };
  requireRoomForRecord(after);
  return { findings, reviews: [review], patch: patchBetween(before, after), change: { before, after } };
}

export function validatePod(pod: Pod, scope: Scope): Draft {
  const review = new PodReview(scope, pod);
  const { denials, warnings } = review.validate();
  const applied = denials.map(([denial, mode]) => applyMode(denial, mode, { excuse: excusePod(pod, denial) }));
  return { findings: [...applied, ...warnings], reviews: [review] };
}

/** Why a pod that cannot run is admitted, if it is. */
function excusePod(pod: Pod, { restsOnLabels }: Finding): string | undefined {
  const controller = conductOf(pod);
  // A controller backs off for minutes after a refusal, where the scheduler would see a new label at once.
  if (isGated(pod) || (controller && restsOnLabels)) return 'this pod cannot run as things stand';
  return controller && !controller.carriesOnAfterRefusal ? 'this pod can never run' : undefined;
}
