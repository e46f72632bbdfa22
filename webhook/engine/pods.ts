import jsonPatch from 'fast-json-patch';
import { controllerOf } from '../cluster/records/pod.js';
import type { Pod } from '../cluster/schema/pod.js';
import type { Judgement } from './confirm.js';
import { requireRoomForRecord } from './size-limits.js';
import { reportDenial, Trial, type Scope } from './trial.js';
import { report } from './verdict.js';

/** These stop at the first pod that is refused, and never create its healthy siblings. */
const CONTROLLERS_THAT_STOP = ['StatefulSet', 'DaemonSet'];

export function mutatePod(before: Pod, scope: Scope): Judgement {
  const trial = new Trial(scope, before, 1);
  const reports = trial.mutate('patched');
  const after = trial.pod;
  if (after === before) return { reports, trials: [trial] };
  requireRoomForRecord(after);
  // The rules copy only what they change, so the diff skips the rest of the pod by identity.
  return { reports, trials: [trial], patch: jsonPatch.compare(before, after), change: { before, after } };
}

export function validatePod(pod: Pod, scope: Scope): Judgement {
  const trial = new Trial(scope, pod, 1);
  const { denials, warnings } = trial.validate();
  const exemption = CONTROLLERS_THAT_STOP.includes(controllerOf(pod)?.kind ?? '')
    ? 'this pod can never run'
    : undefined;
  const reports = [
    ...denials.map((denial) => reportDenial(denial, exemption)),
    ...warnings.map((warning) => report(warning, 'warned')),
  ];
  return { reports, trials: [trial] };
}
