// A claim that asks for more than it has.
import { exactQuantity } from '../../kube/index.js';
import { byName } from '../../util.js';
import { CLAIMS, eventsAboutClaim, holdersOf, PODS, type Claim, type Volume } from '../../view/index.js';
import { age, change, CHANGE, clip, define, fill, inObject, LOOK, look, NO_RISK, RANK } from '../kit.js';
import type { Check, Context, Finding } from '../kit.js';
import { explainError, refusedSize } from './driver-errors.js';

/** The kubelet looks at a running pod's claims about once a minute, and a cloud takes a few minutes. */
const USUAL_RESIZE_MS = 10 * 60_000;
const FAILED_RESIZE = ['VolumeResizeFailed', 'FileSystemResizeFailed'];

export const RESIZE: Check = {
  findings: {
    'stuck/resize-failed': define.cause('A volume cannot be grown', {
      rank: RANK.notGrown,
      clears: 'Only if that error is a passing one. The driver keeps trying.',
      command: LOOK.claim,
      risk: 'None to data: the volume works at its old size.',
    }),
    'stuck/resize-waits-for-pod': define.cause('A grown disk waits for a pod to grow its file system', {
      rank: RANK.notGrown,
      clears: 'Yes, when a pod next mounts the claim.',
      command: LOOK.claim,
      risk: NO_RISK,
    }),
    'stuck/not-resized': define.cause('A resize has neither finished nor failed', {
      rank: RANK.notGrown,
      certainty: 'likely',
      clears: "Only if the driver's resizer is running.",
      command: LOOK.claim,
      risk: NO_RISK,
    }),
  },
  claim: ({ claim, volume }, context) => (volume ? stuckResize(claim, volume, context) : undefined),
};

function stuckResize(claim: Claim, volume: Volume, context: Context<object>): Finding | undefined {
  const { view, namespace } = context;
  const { grantedBytes, resizeState = '', conditions = [] } = claim.progress ?? {};
  if (grantedBytes === undefined || claim.isTerminating) return undefined;
  const sizes = `claim ${clip(claim.name)} has ${exactQuantity(grantedBytes)} of the ${exactQuantity(claim.bytes)} that it asks for`;
  const where = { ...inObject(CLAIMS, claim, ['spec', 'resources']), evidence: { claims: [claim.name] } };
  const pending = conditions.find(({ type }) => type === 'FileSystemResizePending');
  const since = (pending ?? conditions.find(({ type }) => type === 'Resizing'))?.since;
  // An Event from before this stage began is about an attempt that has been superseded.
  const event = eventsAboutClaim(claim, view).find(
    ({ reason, at }) => FAILED_RESIZE.includes(reason) && at >= (since ?? 0),
  );
  const error = conditions.find(({ type }) => type.endsWith('ResizeError'))?.message ?? event?.message;
  const holders = holdersOf(view, namespace, claim.name).sort(byName);

  if (error !== undefined || /Infeasible|Failed/.test(resizeState)) {
    const site = { ...context, claim, driver: volume.disk?.driver, volume };
    const refusal = /^ControllerResize(Infeasible|Failed)$/.test(resizeState) ? refusedSize(site) : undefined;
    return {
      id: 'stuck/resize-failed',
      ...explainError('resize', `${sizes}, and cannot be grown`, error, site, refusal),
      ...where,
    };
  }
  const isSlow = since === undefined || view.now() - since > USUAL_RESIZE_MS;
  if (pending ?? resizeState === 'NodeResizePending') {
    const finding = { id: 'stuck/resize-waits-for-pod', ...where };
    const [pod] = holders;
    const text = `${sizes}. The disk has grown, but its file system grows only`;
    if (!pod)
      return {
        ...finding,
        text: `${text} when a pod mounts it.`,
        remedy: 'Start a pod that uses the claim.',
        missing: [PODS],
      };
    if (!isSlow || !pod.isRunning) return undefined;
    const remedy = `Restart pod ${clip(pod.name)}.`;
    const restart = pod.workload
      ? change(
          `Delete pod ${clip(pod.name)}, so that its replacement mounts the claim.`,
          fill(CHANGE.deletePod, { namespace, pod: pod.name }),
        )
      : look(
          `Delete pod ${clip(pod.name)} and create it again. It has no controller, so have its manifest at hand.`,
          LOOK.pod,
          { namespace, pod: pod.name },
        );
    const risk = 'The app is down until its new pod is ready.';
    return {
      ...finding,
      text: `${text} at the next mount, since the kubelet has not grown it under pod ${clip(pod.name)}.`,
      remedy,
      steps: [restart],
      risk,
      certainty: 'likely',
    };
  }
  if (!isSlow) return undefined;
  const remedy = `Check that the controller of ${clip(volume.disk?.driver ?? 'the driver')} is running, and has a resizer.`;
  return {
    id: 'stuck/not-resized',
    text: `${sizes}, and ${since === undefined ? 'no resizer has begun to grow it' : `its resize began ${age(since, view.now())} ago`}.`,
    remedy,
    steps: [look(remedy, LOOK.controllers, { sidecar: 'resizer' })],
    ...where,
  };
}
