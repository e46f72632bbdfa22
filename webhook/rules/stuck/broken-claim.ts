// Claims that name a volume which they cannot have.
import { objectKey } from '../../kube/index.js';
import { CLAIMS, VOLUMES, type Backing, type Claim, type Volume } from '../../view/index.js';
import { clip, define, inObject, LOOK, NEVER, RANK, type Check, type Finding } from '../kit.js';
import { reserve } from './deleted-claim.js';

export const BROKEN_CLAIM: Check = {
  findings: {
    'stuck/claim-lost': define.cause("A claim's volume is gone", {
      rank: RANK.claimBroken,
      clears: 'Only if the volume is created again under its name.',
      command: LOOK.claim,
      risk: 'Deleting the claim gives up on its data, though the disk may still exist.',
    }),
    'stuck/volume-released': define.cause("A claim's volume still belongs to the claim that was deleted", {
      rank: RANK.claimBroken,
      clears: NEVER,
      command: LOOK.volume,
      risk: 'The pods of the new claim get the data of the old one.',
    }),
  },
  waitingPod: ({ volumes }) => volumes.map((each) => (each.isPlanned ? undefined : brokenClaim(each))),
  claim: brokenClaim,
};

function brokenClaim({ claim, volume }: Backing): Finding | undefined {
  if (claim?.volumeName === undefined) return undefined;
  const isTaken = volume?.claimKey !== undefined && volume.claimKey !== objectKey(claim);
  if (volume && !isTaken && !claim.isLost) return releasedVolume(claim, volume);
  return {
    id: 'stuck/claim-lost',
    text: `claim ${clip(claim.name)} needs PersistentVolume ${clip(claim.volumeName)}, which ${volume ? 'belongs to another claim' : 'does not exist'}.`,
    remedy: volume
      ? "Find out which claim should have that volume. A claim's volumeName cannot be changed, and a claim that is created again without it gets an empty volume."
      : 'If the disk still exists, create the PersistentVolume again for it. Otherwise restore a backup.',
    ...inObject(CLAIMS, claim, ['spec', 'volumeName']),
    evidence: { claims: [claim.name] },
    missing: volume ? [] : [VOLUMES],
  };
}

function releasedVolume(claim: Claim, volume: Volume): Finding | undefined {
  const { releasedBy } = volume;
  if (releasedBy === undefined || volume.reclaimPolicy !== 'Retain') return undefined;
  const asks = `claim ${clip(claim.name)} asks for PersistentVolume ${clip(volume.name)}, which is Released and still names`;
  const where = { ...inObject(VOLUMES, volume, ['spec', 'claimRef']), evidence: { claims: [claim.name] } };
  if (!releasedBy.startsWith(`${claim.namespace}/`)) {
    const remedy =
      "Its data is another namespace's. Ask that namespace's owner before you change the volume's claimRef.";
    return { id: 'stuck/volume-released', text: `${asks} a claim of another namespace.`, remedy, ...where };
  }
  const isSameName = releasedBy === objectKey(claim);
  const text = `${asks} ${isSameName ? 'an earlier claim of that name' : `the deleted claim ${clip(releasedBy)}`}.`;
  const remedy = `To give the claim the volume and its data, ${isSameName ? "remove the old claim's UID from" : 'put its name into'} the volume's claimRef.`;
  const steps = [{ text: remedy, command: reserve([volume], 'Bound', claim.name) }];
  return { id: 'stuck/volume-released', text, remedy, steps, ...where };
}
