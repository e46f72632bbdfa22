// A container that has crashed because it cannot write to its volume.
import { allContainers, timeOf, type Crash, type FileError } from '../../kube/index.js';
import type { ResolvedVolume } from '../../view/index.js';
import { clip, describeClaim, inVolume, look, LOOK, REPLACES_PODS, stepsOf, stepsToChangePod } from '../kit.js';
import { change, CHANGE, fill, stepToReplacePod, type Step, type StoredSubject } from '../kit.js';
import { crashesOnClaims, describeCrash, stepToReadLog, type ClaimCrash } from '../starting.js';
import { OWNERSHIP, SECURITY_FIELD, type Finding, type Settings } from './declarations.js';
import { groupFor, isLeftToRoot, securityOf } from './new-disks.js';
import { SIDECAR } from './sidecar.js';
import { kubeletWalks, mountsWithGroup } from './walked.js';

/** An app that ran for longer had opened its files, and failed for another reason. */
const FAILS_AT_START_MS = 2 * 60_000;
const DENIED: FileError[] = ['Permission denied', 'Operation not permitted'];

export function cannotWrite(subject: StoredSubject<Settings>): Finding[] {
  return crashesOnClaims(subject).flatMap((crash) => {
    const [first] = crash.mounts;
    const { backing: locked } =
      crash.mounts.find((each) => each.backing.volume?.isReadOnly && !each.mount.readOnly) ?? {};
    if (locked && (crash.error ? crash.error === 'Read-only file system' : failsAtStart(crash)))
      return volumeIsReadOnly(crash, locked, subject);
    if (crash.error === 'Read-only file system' && crash.path !== undefined && first)
      return mountedReadOnly(crash, first, subject) ?? [];
    if (crash.error ? !DENIED.includes(crash.error) : !failsAtStart(crash)) return [];
    // With no path in the message, only a disk that the user surely cannot write to is blamed.
    const { backing } =
      crash.path === undefined
        ? (crash.mounts.find((each) => isLeftToRoot(each.backing, crash.container, subject)) ?? {})
        : (first ?? {});
    return backing ? notWritable(backing, crash, subject) : [];
  });
}

function failsAtStart({ reason = 'Error', exitCode = 0, startedAt, finishedAt }: Crash): boolean {
  const ranFor = (timeOf(finishedAt) ?? 0) - (timeOf(startedAt) ?? Infinity);
  // From 126 on, the command could not be run, or a signal ended it.
  return reason === 'Error' && exitCode < 126 && ranFor < FAILS_AT_START_MS;
}

function notWritable(backing: ResolvedVolume, crash: ClaimCrash, subject: StoredSubject<Settings>): Finding {
  const { runAsUser } = securityOf(subject.pod, crash.container);
  const [user, claim] = [runAsUser === undefined ? 'its user' : `user ${runAsUser}`, describeClaim(backing)];
  const { reason, remedy, steps, risk } = remedyFor(backing, crash, subject);
  const isCertain = crash.path !== undefined;
  return {
    id: 'ownership/not-writable',
    severity: 'cause',
    certainty: isCertain ? 'known' : 'likely',
    text: `${describeCrash(crash)}${isCertain ? `, so ${user} has no access to ${claim}` : `, and ${user} probably cannot write to ${claim}, which a new disk leaves to root`}: ${reason}.`,
    remedy,
    steps: stepsOf(
      !isCertain &&
        stepToReadLog('Go on only if the log says "Permission denied" of a file on that volume.', crash, subject),
      ...steps,
    ),
    ...(risk && { risk }),
    field: SECURITY_FIELD,
    evidence: { claims: [backing.claimName ?? ''] },
  };
}

interface Remedy {
  reason: string;
  remedy: string;
  steps: Step[];
  risk?: string;
}

function remedyFor(backing: ResolvedVolume, crash: ClaimCrash, subject: StoredSubject<Settings>): Remedy {
  const { pod, view, namespace } = subject;
  const { fsGroup, fsGroupChangePolicy } = pod.spec.securityContext ?? {};
  const byHand = (reason: string, remedy: string): Remedy => ({
    reason,
    remedy,
    steps: [look(remedy, LOOK.pod, { namespace, pod: pod.metadata?.name ?? '' })],
    risk: 'Other pods that use the volume may lose their access.',
  });
  if (!kubeletWalks(backing, view) && !mountsWithGroup(backing)) {
    const reason = 'the kubelet applies no fsGroup to this kind of volume';
    return byHand(
      reason,
      "Give the folder to the pod's user: on the file server or the node, or with an init container that runs as root.",
    );
  }
  // Only its owner may chmod or chown a file, and no group changes that.
  if (crash.error === 'Operation not permitted')
    return byHand(
      'the file belongs to another user',
      'Let the app use a folder below the root of the volume, which it then creates itself. Or change the owner with an init container that runs as root.',
    );
  if (fsGroup === undefined) {
    const group = groupFor(pod, crash.container);
    const steps = stepsToChangePod(
      `securityContext.fsGroup to ${group}`,
      { securityContext: { fsGroup: group } },
      subject,
    );
    return { reason: 'the pod has no fsGroup', remedy: `Set securityContext.fsGroup to ${group}.`, steps };
  }
  if (allContainers(pod).some(({ name }) => name === SIDECAR))
    return byHand(
      'the async ownership sidecar may not have reached that file yet',
      `Read the log of the container ${SIDECAR}. If the app cannot wait for it, remove the annotation ${OWNERSHIP}.`,
    );
  if (fsGroupChangePolicy === 'OnRootMismatch')
    return byHand(
      'under OnRootMismatch the kubelet repairs no file below a correct root',
      'Let the kubelet walk the whole volume once: see "One full walk after a restore" in docs/rules/ownership.md.',
    );
  return byHand(
    `the kubelet gave the volume to group ${fsGroup} when the pod started`,
    'Look for another pod or container that has written to the volume since, as another user or with another SELinux level.',
  );
}

function mountedReadOnly(
  crash: Crash,
  { mount, backing }: ClaimCrash['mounts'][number],
  subject: StoredSubject<Settings>,
): Finding | undefined {
  if (!(mount.readOnly ?? backing.entry.persistentVolumeClaim?.readOnly)) return undefined;
  return {
    id: 'ownership/not-writable',
    severity: 'cause',
    text: `${describeCrash(crash)}, because the pod mounts ${describeClaim(backing)} read-only.`,
    remedy: `Remove readOnly from the volume ${clip(mount.name)} and its mount, or let the app write elsewhere.`,
    risk: REPLACES_PODS,
    ...inVolume(subject, backing),
  };
}

function volumeIsReadOnly(crash: ClaimCrash, backing: ResolvedVolume, subject: StoredSubject<Settings>): Finding {
  const [volume, isCertain] = [backing.volume?.name ?? '', crash.path !== undefined];
  const remedy =
    "If the app is meant to write there, remove ro from the volume's mountOptions. For csi.readOnly, which is immutable, create the volume again.";
  return {
    id: 'ownership/not-writable',
    severity: 'cause',
    certainty: isCertain ? 'known' : 'likely',
    text: `${describeCrash(crash)}, ${isCertain ? '' : 'probably '}because PersistentVolume ${clip(volume)} has ${describeClaim(backing)} mounted read-only.`,
    remedy,
    steps: stepsOf(
      !isCertain && stepToReadLog('Go on only if the log says "Read-only file system".', crash, subject),
      change(remedy, fill(CHANGE.editVolume, { volume })),
      stepToReplacePod('so that the volume is mounted afresh', subject),
    ),
    risk: 'Someone may have made the volume read-only to protect its data.',
    ...inVolume(subject, backing),
  };
}
