// A claim or a volume that is being deleted.
import { formatBytes, isWaitingToStart } from '../../kube/index.js';
import { CLAIMS, NAMESPACES, ownsItsVolume, VOLUMES, type Backing } from '../../view/index.js';
import { clip, define, inObject, LOOK, look, NO_RISK, RANK, type Check, type Context, type Finding } from '../kit.js';
import { isErasedWithClaim } from '../advice/start-empty.js';
import { describeHolders, stepsToRelease } from './claim-holders.js';
import { isAtRisk, stepsToKeep, stepsToKeepVolumes } from './keep-data.js';

const ERASED_UNLESS_RETAINED =
  "Unless the volume's reclaim policy is Retain, its data is erased when the claim is gone.";

export const DELETED_CLAIM: Check = {
  findings: {
    'stuck/claim-deleted': define.cause('A claim is being deleted', {
      rank: RANK.dataAtRisk,
      clears: 'No: a deletion cannot be taken back.',
      command: LOOK.claim,
      risk: ERASED_UNLESS_RETAINED,
    }),
    'stuck/volume-deleted': define.cause("A claim's volume is being deleted", {
      rank: RANK.claimBroken,
      clears:
        'No: a deletion cannot be taken back. A pod that runs keeps its volume, so the later steps can wait for a quiet hour.',
      command: LOOK.volume,
      risk: ERASED_UNLESS_RETAINED,
    }),
  },
  // A running pod is not held back, but it is all that keeps the data.
  storedPod(subject) {
    const isWaiting = isWaitingToStart(subject.pod);
    return deletedClaim(
      subject.volumes.filter((each) => !each.isPlanned && (isWaiting || isAtRisk(each, subject.view))),
      subject,
    );
  },
  claim: (backing, context) => deletedClaim([backing], context) ?? deletedVolume(backing, context),
};

/** `backings` are those of one pod, or one claim's. */
function deletedClaim(backings: readonly Backing[], context: Context<object>): Finding | undefined {
  const { view, namespace } = context;
  const bound = backings.filter((each) => isAtRisk(each, view));
  const { claim, volume } = bound[0] ?? backings.find((each) => each.claim?.isTerminating) ?? {};
  if (!claim) return undefined;
  const isNamespaceGoing = view.get(NAMESPACES, namespace)?.deletionTimestamp !== undefined;
  const text = `claim ${clip(claim.name)} is being deleted${isNamespaceGoing ? ' with its namespace' : ', so no new pod may use it'}.${describeHolders(claim, view)}`;
  const deleted = claim.isTerminating
    ? { kind: CLAIMS, object: claim }
    : { kind: NAMESPACES, object: { name: namespace } };
  const where = {
    ...inObject(deleted.kind, deleted.object, ['metadata', 'deletionTimestamp']),
    evidence: { claims: [claim.name] },
  };
  const finding = { id: 'stuck/claim-deleted', text, ...where };
  if (claim.podUid !== undefined) {
    const remedy = "It belongs to a pod's ephemeral volume. Delete that pod: its replacement gets a new, empty volume.";
    return { ...finding, remedy };
  }
  if (bound.length === 0) {
    const remedy = `It is not bound to a volume that Stowage can see.${isNamespaceGoing ? '' : ' Create it again once it is gone.'}`;
    if (claim.volumeName !== undefined) return { ...finding, remedy };
    const steps = [...stepsToRelease([claim], view), look(remedy, LOOK.claims, { namespace })];
    return { ...finding, remedy, steps, risk: NO_RISK };
  }
  const isErased = volume !== undefined && isErasedWithClaim(volume);
  const fate = isErased
    ? ` Its data will be erased when nothing holds it any more: volume ${clip(volume.name)} (${formatBytes(volume.bytes)}) has the reclaim policy ${volume.reclaimPolicy ?? ''}.`
    : '';
  const release = stepsToRelease([claim], view);
  return {
    ...finding,
    text: `${text}${fate}`,
    remedy: `${isNamespaceGoing ? '' : 'A claim that is only created again gets an empty volume. '}To keep the data, follow the steps that \`stowage explain\` prints before you stop any pod.`,
    steps: isNamespaceGoing ? stepsToKeepVolumes(bound, context) : stepsToKeep(bound, context),
    alternative:
      isNamespaceGoing && !isErased
        ? undefined
        : { when: `the claim is meant to go${isErased ? ', and its data to be ERASED' : ''}`, steps: release },
  };
}

function deletedVolume(backing: Backing, context: Context<object>): Finding | undefined {
  if (!ownsItsVolume(backing) || !backing.volume.isTerminating || backing.claim.podUid !== undefined) return undefined;
  const { claim, volume } = backing;
  return {
    id: 'stuck/volume-deleted',
    text: `PersistentVolume ${clip(volume.name)} is being deleted, and stays only as long as claim ${clip(claim.name)} does.${volume.disk ? ' Its driver may refuse to attach it to another node.' : ''}`,
    remedy: 'Create the volume and its claim again, with the steps that `stowage explain` prints.',
    steps: stepsToKeep([backing], context),
    ...inObject(VOLUMES, volume, ['metadata', 'deletionTimestamp']),
    evidence: { claims: [claim.name] },
  };
}
