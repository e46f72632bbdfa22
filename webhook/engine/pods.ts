import { conductOf } from '../cluster/controllers.js';
import { controllerOf } from '../cluster/records/pod.js';
import type { Pod } from '../cluster/schema/pod.js';
import { isGated } from '../rules/affinity.js';
import type { Judgement } from './confirm.js';
import { patchBetween } from './reapply.js';
import { requireRoomForRecord } from './size-limits.js';
import { reportDenial, Trial, type Denial, type Scope } from './trial.js';
import { report } from './verdict.js';

export function mutatePod(before: Pod, scope: Scope): Judgement {
  const trial = new Trial(scope, before, 1);
  const reports = trial.mutate('patched');
  const after = trial.pod;
  if (after === before) return { reports, trials: [trial] };
  requireRoomForRecord(after);
  return { reports, trials: [trial], patch: patchBetween(before, after), change: { before, after } };
}

export function validatePod(pod: Pod, scope: Scope): Judgement {
  const trial = new Trial(scope, pod, 1);
  const { denials, warnings } = trial.validate();
  const reports = [
    ...denials.map((denial) => reportDenial(denial, findExemption(pod, denial))),
    ...warnings.map((warning) => report(warning, 'warned')),
  ];
  return { reports, trials: [trial] };
}

/** Why a pod that cannot run is admitted, if it is. */
function findExemption(pod: Pod, { restsOnLabels }: Denial): string | undefined {
  const controller = controllerOf(pod);
  // A controller backs off for minutes after a refusal, where the scheduler would see a new label at once.
  if (isGated(pod) || (controller && restsOnLabels)) return 'this pod cannot run as things stand';
  return controller && !conductOf(controller).carriesOnAfterRefusal ? 'this pod can never run' : undefined;
}
