// Containers that fail because their volume is full or broken. Their termination messages say so.
import { exactQuantity, formatBytes, type FileError } from '../../kube/index.js';
import { groupBy } from '../../util.js';
import { canGrow, largerSize, stepsToGrow } from '../advice/grow.js';
import { clip, define, describeClaim, inVolume, LOOK, look, named, NEVER, stepsOf, stepToReplacePod } from '../kit.js';
import type { Check, Finding, Step, StoredSubject } from '../kit.js';
import { crashesOnClaims, describeCrash, stepToReadLog, type ClaimCrash } from '../starting.js';

const FULL: FileError[] = ['No space left on device', 'Disk quota exceeded'];
const BROKEN: FileError[] = [
  'Input/output error',
  'Stale file handle',
  'Transport endpoint is not connected',
  'Read-only file system',
];

export const CRASHES: Check = {
  findings: {
    'stuck/volume-full': define.cause('A volume is full', {
      clears: NEVER,
      command: LOOK.classes,
      risk: 'A volume that has grown cannot shrink again. Deleting files by hand can corrupt a database.',
    }),
    'stuck/io-error': define.cause('A mounted volume has stopped working', {
      certainty: 'likely',
      clears: 'Usually not: a container that restarts gets the same mount.',
      command: LOOK.pod,
      risk: 'Take a snapshot before you repair a file system.',
    }),
  },
  storedPod: (subject) =>
    crashesOnClaims(subject).map((crash) => fullVolume(crash, subject) ?? brokenMount(crash, subject)),
};

function fullVolume(crash: ClaimCrash, subject: StoredSubject): Finding | undefined {
  const [{ error, path, mounts }, { view }] = [crash, subject];
  const backings = groupBy(
    mounts.map(({ backing }) => backing),
    ({ claimName }) => claimName,
  ).map(([first]) => first);
  const [backing] = backings;
  if (!error || !FULL.includes(error) || !backing?.claim) return undefined;
  const { claim, volume } = backing;
  const bytes = claim.progress?.grantedBytes ?? Math.max(claim.bytes, volume?.bytes ?? 0);
  const which =
    backings.length > 1
      ? `one of ${named(
          'claim',
          backings.map(({ claimName = '' }) => claimName),
        )}`
      : `${describeClaim(backing)} (${formatBytes(bytes)})`;
  const finding = {
    id: 'stuck/volume-full',
    text: `${which} is ${path === undefined ? 'probably ' : ''}full: ${describeCrash(crash)}.`,
    certainty: path === undefined ? ('likely' as const) : ('known' as const),
    ...inVolume(subject, backing),
  };
  const confirm =
    path === undefined &&
    stepToReadLog('The message names no file, so check in the log that the full disk is this claim.', crash, subject);
  const withRemedy = (remedy: string, ...steps: Step[]): Finding => ({
    ...finding,
    remedy,
    steps: stepsOf(confirm, ...steps),
  });
  if (backings.length > 1)
    return withRemedy('Grow the claim that is full.', { text: 'Raise the request of the claim that is full.' });
  if (claim.progress?.grantedBytes !== undefined) {
    const remedy = `The claim already asks for ${exactQuantity(claim.bytes)}. Find out why it has not got that.`;
    return {
      ...withRemedy(remedy, look(remedy, LOOK.explainClaim, { namespace: claim.namespace, claim: claim.name })),
      clears: 'Yes, when the resize has finished.',
    };
  }
  if (canGrow(claim, view) !== false)
    return withRemedy('Grow the claim.', ...stepsToGrow(claim, largerSize(bytes), subject));
  const reason = claim.className
    ? `Its class ${clip(claim.className)} does not allow expansion`
    : 'It has no class, so Kubernetes cannot grow it';
  const remedy = `${reason}. Free some room from a pod that mounts the claim, or copy the data to a larger claim.`;
  const allow =
    volume?.disk && claim.className
      ? ' If its driver can grow volumes, set allowVolumeExpansion in the class, and run `stowage explain` again.'
      : '';
  return withRemedy(remedy, look(`${remedy}${allow}`, LOOK.classes, {}));
}

function brokenMount(crash: ClaimCrash, subject: StoredSubject): Finding | undefined {
  const {
    error,
    path,
    mounts: [first],
  } = crash;
  if (!error || !BROKEN.includes(error) || !first) return undefined;
  const { mount, backing } = first;
  // Without a path, only these two are sure to be about a mount.
  if (path === undefined && !/Stale|Transport/.test(error)) return undefined;
  const isReadOnly = mount.readOnly || backing.entry.persistentVolumeClaim?.readOnly || backing.volume?.isReadOnly;
  if (error === 'Read-only file system' && isReadOnly) return undefined;
  const remedy = 'Check the storage behind the volume, and then replace the pod.';
  return {
    id: 'stuck/io-error',
    text: `the mount of ${describeClaim(backing)} has stopped working: ${describeCrash(crash)}.`,
    remedy,
    steps: [
      look(
        `Check that the disk or the server is reachable, and that the driver's node plugin is ready. \`dmesg\` on the node shows errors of the disk.`,
        LOOK.nodePlugins,
        { node: subject.pod.spec.nodeName ?? '' },
      ),
      stepToReplacePod('so that the volume is mounted afresh', subject),
    ],
    ...inVolume(subject, backing),
  };
}
