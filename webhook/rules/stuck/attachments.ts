// What attachments and their Events show of a volume that is not reaching its pod's node.
import { byName } from '../../util.js';
import { ATTACHMENTS, holdersOf, NODES, type Backing } from '../../view/index.js';
import { clip, define, inClaims, inObject, LOOK, look, RANK } from '../kit.js';
import type { Check, Finding, StoredSubject } from '../kit.js';
import { explainError } from './driver-errors.js';
import { attachedElsewhere, attachmentOn } from './holders.js';
import { errorEventsFor, reasonIn } from './mounts.js';

/** How long the kubelet itself waits for an attach. */
const SLOW_ATTACH_MS = 2 * 60_000;
const DRIVER_RESTART = "Restarting a driver's controller delays other attaches, and unmounts nothing.";

export const ATTACHING: Check = {
  findings: {
    'stuck/attached-elsewhere': define.cause('A volume is still attached to another node', {
      rank: RANK.attachedElsewhere,
      // That node may be down, and then nothing clears by itself.
      missing: [NODES],
      clears: 'Yes, once no pod there uses it and it is detached.',
      command: LOOK.claim,
      risk: 'Stopping a pod that uses it interrupts whatever that serves.',
    }),
    'stuck/attach-failed': define.cause('The driver fails to attach a volume', {
      rank: RANK.notMounted,
      clears: 'Only if that error is a passing one, such as a rate limit. The driver keeps trying.',
      command: LOOK.attachment,
      risk: DRIVER_RESTART,
    }),
    'stuck/not-attached': define.cause('An attach has neither succeeded nor failed', {
      rank: RANK.notMounted,
      certainty: 'likely',
      clears: "Only if the driver's controller is running.",
      command: LOOK.attachment,
      risk: DRIVER_RESTART,
    }),
  },
  waitingPod(subject) {
    const checks = subject.pod.spec.nodeName ? [stillAttached, unattached] : [];
    return checks.flatMap((check) => subject.volumes.map((each) => check(each, subject)));
  },
};

function stillAttached(backing: Backing, { pod, namespace, view }: StoredSubject): Finding | undefined {
  const [attachment] = attachedElsewhere(backing, pod.spec.nodeName ?? '', view);
  if (!attachment) return undefined;
  const { claimName = '' } = backing;
  const holder = holdersOf(view, namespace, claimName)
    .sort(byName)
    .find(({ nodeName }) => nodeName === attachment.nodeName);
  const reason = holder
    ? `where pod ${clip(holder.name)} ${holder.isTerminating ? 'is stopping' : 'uses it'}`
    : 'where no pod uses it any more';
  const ifSlow = holder
    ? 'If that pod is still there in a few minutes, find out why it does not stop.'
    : "If it is still attached in a few minutes, check the driver's controller, and the kubelet of that node.";
  return {
    id: 'stuck/attached-elsewhere',
    text: `claim ${clip(claimName)} is still attached to node ${clip(attachment.nodeName)}, ${reason}.`,
    remedy:
      holder && !holder.isTerminating ? 'Stop that pod, or run both on one node.' : `Wait for the detach. ${ifSlow}`,
    ...inObject(ATTACHMENTS, attachment, ['spec', 'nodeName']),
    evidence: { claims: [claimName], node: attachment.nodeName, attachment: attachment.name },
  };
}

function unattached(backing: Backing, subject: StoredSubject): Finding | undefined {
  const [{ pod, view }, { claim, volume, claimName = '' }] = [subject, backing];
  const { nodeName = '' } = pod.spec;
  const attachment = attachmentOn(nodeName, backing, view);
  if (!volume || attachment?.isAttached) return undefined;
  const event = errorEventsFor(volume.name, subject).find(({ reason }) => reason === 'FailedAttachVolume');
  // Kubernetes only reports that it gave up waiting, and then the driver has said nothing.
  const isUnanswered = event !== undefined && /timed out waiting for external-attacher/.test(event.message);
  const error = attachment?.attachError?.message ?? (event && !isUnanswered ? reasonIn(event) : undefined);
  const driver = attachment?.driver ?? volume.disk?.driver ?? 'the driver';
  const what = `claim ${clip(claimName)} to node ${clip(nodeName)}`;
  const where = attachment
    ? {
        ...inObject(ATTACHMENTS, attachment, ['status']),
        evidence: { claims: [claimName], attachment: attachment.name },
      }
    : inClaims(subject, [claimName]);
  if (error !== undefined) {
    const site = { ...subject, claim, volume, driver, nodeName, attachment };
    return {
      id: 'stuck/attach-failed',
      ...explainError('attach', `${clip(driver)} fails to attach ${what}`, error, site),
      ...where,
    };
  }
  const isSlow = attachment?.isAttached === false && view.now() - (attachment.createdAt ?? Infinity) >= SLOW_ATTACH_MS;
  if (!isSlow && !isUnanswered) return undefined;
  const remedy = `Check that the controller of ${clip(driver)} is installed and running, with its attacher.`;
  return {
    id: 'stuck/not-attached',
    text: `${clip(driver)} has not answered the request to attach ${what}.`,
    remedy,
    steps: [look(remedy, LOOK.controllers, { sidecar: 'attacher' })],
    ...where,
  };
}
