// A claim that names a volume which it cannot have.
import { objectKey } from '../../kube/index.js';
import {
  CLAIMS,
  findDefaultClass,
  VOLUMES,
  type Backing,
  type Claim,
  type View,
  type Volume,
} from '../../view/index.js';
import { awaitPhase, change, CHANGE, clip, differencesBetween, fill, inObject, type Context } from '../kit.js';
import type { Finding } from './declarations.js';

export function checkNamedVolume({ claim, volume }: Backing, { view, isStored }: Context<object>): Finding | undefined {
  if (claim?.volumeName === undefined || claim.isTerminating) return undefined;
  // A volume whose claimRef names the claim binds without these checks.
  if (volume?.claimKey === objectKey(claim)) return undefined;
  if (volume?.offer && volume.claimKey === undefined) return unsuitable(claim, volume, view);
  // For a claim that exists, the rule `stuck` says this, with the steps.
  const [state, remedy] = (!isStored && whyUnavailable(claim, volume)) || [];
  if (state === undefined) return undefined;
  return {
    id: 'claim/cannot-bind',
    text: `claim ${clip(claim.name)} cannot bind PersistentVolume ${clip(claim.volumeName)}, which it names: it ${state}.`,
    remedy,
    ...inObject(CLAIMS, claim, ['spec', 'volumeName']),
    evidence: { claims: [claim.name] },
    restsOn: [VOLUMES],
    restsOnClaims: true,
  };
}

function whyUnavailable(claim: Claim, volume?: Volume): [state: string, remedy: string] | undefined {
  if (!volume) return ['does not exist', 'Create that volume, or correct volumeName.'];
  const formerClaim = volume.releasedBy ?? volume.failure?.claimKey;
  if (formerClaim === undefined)
    return volume.claimKey === undefined ? undefined : ['belongs to another claim', 'Name another volume, or none.'];
  const state = `is ${volume.failure ? 'Failed' : 'Released'}, and still names`;
  if (formerClaim !== objectKey(claim))
    return [`${state} another claim`, "Ask whoever owns its data to clear the volume's claimRef."];
  return [`${state} the earlier claim of that name`, "To get its data, remove the uid from the volume's claimRef."];
}

function unsuitable(claim: Claim, volume: Volume, view: View): Finding | undefined {
  const className = claim.className ?? findDefaultClass(view)?.name ?? '';
  const differences = differencesBetween(claim, volume, className).filter(({ field }) => field !== 'selector');
  const [first] = differences;
  if (!first) return undefined;
  const isOnlyClass = differences.length === 1 && first.field === 'storageClassName';
  const remedy = isOnlyClass
    ? `Give the claim storageClassName: ${JSON.stringify(volume.offer?.className)}, or give the volume the claim's class.`
    : 'Make the claim match the volume, and create it again.';
  const patch = { json: { spec: { storageClassName: className } } };
  return {
    id: 'claim/cannot-bind',
    text: `claim ${clip(claim.name)} cannot bind PersistentVolume ${clip(volume.name)}, which it names: ${differences.map(({ text }) => text).join('; ')}.`,
    remedy,
    ...(isOnlyClass && {
      steps: [
        change(
          "A claim's class cannot be changed, so give the volume that class, here and in its manifest.",
          fill(CHANGE.patchVolumes, { volumes: [volume], patch }),
          awaitPhase([volume], 'Bound'),
        ),
      ],
      risk: 'The claim gets whatever data is on the volume.',
    }),
    ...inObject(CLAIMS, claim, [
      'spec',
      claim.className === undefined && first.field === 'storageClassName' ? 'volumeName' : first.field,
    ]),
    evidence: { claims: [claim.name] },
    restsOnClaims: true,
  };
}
