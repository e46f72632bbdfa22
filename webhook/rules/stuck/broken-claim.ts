// Claims that have lost their volume, and volumes that have lost their claim.
import { formatBytes, objectKey, referenceOf } from '../../kube/index.js';
import { CLAIMS, eventsAbout, isUnknown, NAMESPACES, VOLUMES } from '../../view/index.js';
import type { Backing, Claim, View, Volume } from '../../view/index.js';
import { change, CHANGE, fill, LOOK, look, stepsOf, type Step } from '../advice/commands.js';
import { awaitPhase, releasedVolumesOf, reserve, stepsToClaimAgain } from '../advice/rebind.js';
import { define, inObject, RANK, type Finding } from '../finding.js';
import { clip, differencesBetween, nameAll, NEVER, NO_PROVISIONER, quoteMessage, REPLACES_CLAIM } from '../kit.js';
import { bindsIfReserved, isErasedWithClaim, NO_RISK, type Check, type Context } from '../kit.js';

export const BROKEN_CLAIM: Check = {
  findings: {
    'stuck/claim-lost': define.cause("A claim's volume is gone", {
      rank: RANK.claimBroken,
      clears: 'Only if the volume is created again under its name.',
      command: LOOK.claim,
      risk: 'Deleting the claim gives up on its data, though the disk may still exist.',
    }),
    'stuck/volume-released': define.cause('A volume still belongs to the claim that was deleted', {
      rank: RANK.claimBroken,
      clears: NEVER,
      command: LOOK.volume,
      risk: 'The pods of the new claim get the data of the old one.',
    }),
    'stuck/volume-not-erased': define.cause('A volume whose claim was deleted is still to be erased', {
      clears: 'Only if the driver can delete the disk. It keeps trying.',
      command: LOOK.volume,
      risk: 'Deleting the PersistentVolume, or its finalizer, leaves the disk behind, where it may cost money.',
    }),
  },
  waitingPod: (subject) => subject.volumes.map((each) => (each.isPlanned ? undefined : brokenClaim(each, subject))),
  claim: brokenClaim,
  volume: (volume, context) => notErased(volume, context) ?? withoutClaim(volume, context),
};

function brokenClaim(backing: Backing, { view }: Context<object>): Finding | undefined {
  const { claim, volume } = backing;
  if (!claim || claim.isTerminating) return undefined;
  if (claim.volumeName === undefined) return besideReleased({ ...backing, claim }, view);
  const isTaken = volume?.claimKey !== undefined && volume.claimKey !== objectKey(claim);
  if (volume && !isTaken && !claim.isLost) return namesReleased(claim, volume);
  if (volume?.claimKey === objectKey(claim) && claim.progress?.uid)
    return lacksItsUid(claim, volume, claim.progress.uid);
  const isNew = claim.progress?.isPending === true;
  const ifAbsent = isNew
    ? 'Create that PersistentVolume. Or create the claim again with another volumeName, or with none for a new, empty volume.'
    : 'If the disk still exists, create the PersistentVolume again for it. Otherwise restore a backup.';
  return {
    id: 'stuck/claim-lost',
    text: `claim ${clip(claim.name)} needs PersistentVolume ${clip(claim.volumeName)}, which ${volume ? 'belongs to another claim' : 'does not exist'}.`,
    remedy: volume
      ? "Find out which claim should have that volume. A claim's volumeName cannot be changed, and a claim that is created again without it gets an empty volume."
      : ifAbsent,
    ...inObject(CLAIMS, claim, ['spec', 'volumeName']),
    evidence: { claims: [claim.name] },
    missing: volume ? [] : [VOLUMES],
    ...(volume && { command: LOOK.volume, clears: NEVER }),
    ...(isNew && { risk: REPLACES_CLAIM }),
  };
}

function inClaimRef(volume: Volume, claim: Claim): Pick<Finding, 'object' | 'field' | 'evidence'> {
  return { ...inObject(VOLUMES, volume, ['spec', 'claimRef']), evidence: { claims: [claim.name] } };
}

function lacksItsUid(claim: Claim, volume: Volume, uid: string): Finding {
  const remedy = "Put the claim's UID into the volume's claimRef.";
  const patch = { json: { spec: { claimRef: { uid } } } };
  return {
    id: 'stuck/claim-lost',
    text: `claim ${clip(claim.name)} is Lost: the claimRef of PersistentVolume ${clip(volume.name)} has its name, but not its UID.`,
    remedy,
    steps: [change(remedy, fill(CHANGE.patchVolumes, { volumes: [volume], patch }), awaitPhase([volume], 'Bound'))],
    clears: NEVER,
    risk: NO_RISK,
    ...inClaimRef(volume, claim),
  };
}

function namesReleased(claim: Claim, volume: Volume): Finding | undefined {
  const releasedBy = volume.releasedBy ?? volume.failure?.claimKey;
  if (releasedBy === undefined) return undefined;
  const asks = `claim ${clip(claim.name)} asks for PersistentVolume ${clip(volume.name)}, which is ${volume.failure ? 'Failed' : 'Released'} and still names`;
  const finding = { id: 'stuck/volume-released', ...inClaimRef(volume, claim) };
  if (!releasedBy.startsWith(`${claim.namespace}/`)) {
    const remedy =
      "Its data is another namespace's. Ask that namespace's owner before you change the volume's claimRef.";
    return { ...finding, text: `${asks} a claim of another namespace.`, remedy };
  }
  const isSameName = releasedBy === objectKey(claim);
  const text = `${asks} ${isSameName ? 'an earlier claim of that name' : `the deleted claim ${clip(releasedBy)}`}.`;
  const remedy = `To give the claim the volume and its data, ${isSameName ? "remove the old claim's UID from" : 'put its name into'} the volume's claimRef.`;
  const steps = stepsOf(
    isErasedWithClaim(volume) && stepToStopErasing(volume),
    change(remedy, reserve([volume], claim.name), awaitPhase([volume], 'Bound')),
  );
  return { ...finding, text, remedy, steps };
}

/** A claim that names no volume gets a new one, or waits for ever, although its old data is still there. */
function besideReleased({ claim, storageClass }: Backing & { claim: Claim }, view: View): Finding | undefined {
  const released = claim.hasDataSource ? [] : releasedVolumesOf(claim, view);
  const [volume] = released;
  if (!volume) return undefined;
  const isProvisioned = storageClass !== undefined && storageClass.provisioner !== NO_PROVISIONER;
  const finding = {
    id: 'stuck/volume-released',
    text: `claim ${clip(claim.name)} ${isProvisioned ? 'is about to get a new, empty volume' : 'has no volume'}, while the data of an earlier claim of that name is on the Released ${nameAll('PersistentVolume', released)}.`,
    ...inClaimRef(volume, claim),
    // Its owner may want an empty volume, and then an error of the provisioner is the better answer.
    ...(isProvisioned && {
      rank: RANK.aboutToStartEmpty,
      clears: 'The claim may bind by itself, but not to the old data.',
    }),
  };
  const name = clip(claim.name);
  if (released.length > 1) {
    const remedy = `Find out which of them has the data that you want. \`stowage explain pv/NAME\` then prints the steps for it.`;
    return { ...finding, remedy, command: LOOK.volumes };
  }
  // A volume that is reserved for a claim binds whatever its class and its labels.
  const [difference] = differencesBetween(claim, volume).filter((each) => !each.bindsIfReserved);
  if (difference) {
    const remedy = `That volume does not fit the claim: ${difference.text}. Delete claim ${name}, which has no data, and create it again to match. \`stowage explain pv/${clip(volume.name)}\` prints the steps.`;
    return { ...finding, remedy };
  }
  const remedy = `To give the claim that data, remove the old claim's UID from the volume's claimRef.`;
  return { ...finding, remedy, steps: [change(remedy, reserve([volume]), awaitPhase([volume], 'Bound'))] };
}

function stepToStopErasing(volume: Volume): Step {
  const text = `To keep the data, first set the reclaim policy of volume ${clip(volume.name)} to Retain. The driver may have erased it already.`;
  return change(text, fill(CHANGE.retain, { volumes: [volume] }));
}

function notErased(volume: Volume, { view }: Context<object>): Finding | undefined {
  if (!volume.failure && !(volume.releasedBy !== undefined && isErasedWithClaim(volume))) return undefined;
  const event = eventsAbout(view, referenceOf(VOLUMES, volume.name)).find(({ reason }) =>
    reason.startsWith('VolumeFailed'),
  );
  const error = volume.failure?.message ?? event?.message;
  const claimKey = volume.releasedBy ?? volume.failure?.claimKey;
  const what = `PersistentVolume ${clip(volume.name)} (${formatBytes(volume.bytes)})`;
  const remedy = "Check that the driver's controller is running, and read the log of its provisioner.";
  return {
    id: 'stuck/volume-not-erased',
    text: `${error === undefined ? `${what} is about to be erased, since its claim was deleted` : `${what} cannot be erased after its claim was deleted: ${quoteMessage(error)}`}.`,
    error,
    remedy,
    steps: stepsOf(
      look(remedy, LOOK.controllers, { sidecar: 'provisioner' }),
      look('A disk that is still attached, or that has snapshots, often cannot be deleted.', LOOK.volume, {
        volume: volume.name,
      }),
    ),
    alternative:
      claimKey === undefined
        ? undefined
        : {
            when: 'you still need the data, at once',
            steps: [stepToStopErasing(volume), ...stepsToRecover(volume, claimKey, view)],
          },
    field: ['status', 'phase'],
  };
}

function withoutClaim(volume: Volume, { view }: Context<object>): Finding | undefined {
  if (volume.releasedBy === undefined || volume.isTerminating) return undefined;
  const successor = view.get(CLAIMS, volume.releasedBy);
  const hasOther = successor?.volumeName !== undefined && successor.volumeName !== volume.name;
  return {
    id: 'stuck/volume-released',
    text: `the volume (${formatBytes(volume.bytes)}) keeps the data of the deleted claim ${clip(volume.releasedBy)}, and no claim can bind it.${hasOther ? ' A new claim of that name has another volume.' : ''}`,
    remedy: 'If nobody needs the data, delete the PersistentVolume and then the disk behind it.',
    steps: stepsToRecover(volume, volume.releasedBy, view),
    field: ['spec', 'claimRef'],
  };
}

/** A claim of the old name that cannot take the volume is left alone, and the data goes to a claim beside it. */
function stepsToRecover(volume: Volume, claimKey: string, view: View): Step[] {
  const [namespace = '', name = ''] = claimKey.split('/');
  const successor = view.get(CLAIMS, name, namespace);
  const canTakeIt =
    successor &&
    !successor.isTerminating &&
    (successor.volumeName === undefined ? bindsIfReserved(successor, volume) : successor.volumeName === volume.name);
  if (canTakeIt) {
    const text = `To give the data to the new claim ${clip(name)}, remove the old claim's UID from the volume's claimRef.`;
    return [change(text, reserve([volume]), awaitPhase([volume], 'Bound'))];
  }
  const stored = view.get(NAMESPACES, namespace);
  const isNamespaceGone = stored ? stored.deletionTimestamp !== undefined : !isUnknown(view, NAMESPACES);
  return stepsOf(
    isNamespaceGone &&
      change(
        `The namespace ${clip(namespace)} was deleted too, so create it again first.`,
        fill(CHANGE.recreateNamespace, { namespace }),
      ),
    ...stepsToClaimAgain(volume, { namespace, name: successor ? `${name}-recovered` : name }),
  );
}
