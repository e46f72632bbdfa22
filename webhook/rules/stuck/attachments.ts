// Attach and mount failures, from VolumeAttachments and the kubelet's Events.
import { byName } from '../../util.js';
import { ATTACHMENTS, eventsAboutPod, holdersOf, type Backing } from '../../view/index.js';
import { clip, define, inClaims, inObject, LOOK, quoteMessage, RANK, READ_THE_DRIVERS_LOG } from '../kit.js';
import type { Check, Finding, StoredSubject } from '../kit.js';
import { attachedElsewhere, attachmentOn, attachmentsOf } from './holders.js';

/** How long the kubelet itself waits for an attach. */
const SLOW_ATTACH_MS = 2 * 60_000;
const DRIVER_RESTART = "Restarting a driver's controller delays other attaches, and unmounts nothing.";

export const ATTACHING: Check = {
  findings: {
    'stuck/attached-elsewhere': define.cause('A volume is still attached to another node', {
      rank: RANK.attachedElsewhere,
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
    'stuck/mount-failed': define.cause('The kubelet fails to mount a volume', {
      rank: RANK.notMounted,
      clears: 'Only if that error is a passing one. The kubelet keeps trying.',
      command: LOOK.pod,
      risk: 'Take a snapshot before you repair a file system.',
    }),
  },
  waitingPod(subject) {
    const checks = subject.pod.spec.nodeName ? [stillAttached, unattached, unmounted] : [];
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
  return {
    id: 'stuck/attached-elsewhere',
    text: `claim ${clip(claimName)} is still attached to node ${clip(attachment.nodeName)}, ${reason}.`,
    remedy: holder && !holder.isTerminating ? 'Stop that pod, or run both on one node.' : 'Wait for the detach.',
    ...inObject(ATTACHMENTS, attachment, ['spec', 'nodeName']),
    evidence: { claims: [claimName], node: attachment.nodeName, attachment: attachment.name },
  };
}

function unattached(backing: Backing, { pod, view }: StoredSubject): Finding | undefined {
  const attachment = attachmentOn(pod.spec.nodeName ?? '', backing, view);
  if (!attachment) return undefined;
  const { name, nodeName, driver, attachError, isAttached, createdAt = Infinity } = attachment;
  const what = `claim ${clip(backing.claimName ?? '')} to node ${clip(nodeName)}`;
  const evidence = { claims: [backing.claimName ?? ''], attachment: name };
  const where = { ...inObject(ATTACHMENTS, attachment, ['status']), evidence };
  if (attachError) {
    const text = `${clip(driver)} fails to attach ${what}: ${quoteMessage(attachError.message)}.`;
    return { id: 'stuck/attach-failed', text, remedy: READ_THE_DRIVERS_LOG, ...where };
  }
  if (isAttached !== false || view.now() - createdAt < SLOW_ATTACH_MS) return undefined;
  const text = `${clip(driver)} has not answered the request to attach ${what}.`;
  const remedy = "Check that the driver's controller and its attacher are running.";
  return { id: 'stuck/not-attached', text, remedy, ...where };
}

/** The kubelet's Events name the PersistentVolume. Those that name another volume are about a Secret or the like. */
function unmounted(backing: Backing, subject: StoredSubject): Finding | undefined {
  const { volume, claimName = '' } = backing;
  const event =
    volume && eventsAboutPod(subject).find(({ message }) => message.includes(`failed for volume "${volume.name}"`));
  if (!event) return undefined;
  const isAttach = event.reason === 'FailedAttachVolume';
  if (isAttach && attachmentsOf(backing, subject.view).some(({ isAttached }) => isAttached)) return undefined;
  return {
    id: isAttach ? 'stuck/attach-failed' : 'stuck/mount-failed',
    text: `claim ${clip(claimName)} cannot be ${isAttach ? 'attached' : 'mounted'}: ${quoteMessage(event.message.replace(/^.*? : /, ''))}.`,
    remedy: 'Mend what that error names.',
    ...inClaims(subject, [claimName]),
  };
}
