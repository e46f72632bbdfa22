// A claim that names a volume which does not suit it.
import { CLAIMS, findDefaultClass, type Backing, type View } from '../../view/index.js';
import { awaitPhase, change, CHANGE, clip, differencesBetween, fill, inObject } from '../kit.js';
import type { Finding } from './declarations.js';

export function checkNamedVolume({ claim, volume }: Backing, view: View): Finding | undefined {
  // A volume whose claimRef names the claim binds without these checks.
  if (!claim || claim.isTerminating || !volume?.offer || volume.claimKey !== undefined) return undefined;
  const className = claim.className ?? findDefaultClass(view)?.name ?? '';
  const differences = differencesBetween(claim, volume, className).filter(({ field }) => field !== 'selector');
  const [first] = differences;
  if (!first) return undefined;
  const isOnlyClass = differences.length === 1 && first.field === 'storageClassName';
  const remedy = isOnlyClass
    ? `Give the claim storageClassName: ${JSON.stringify(volume.offer.className)}, or give the volume the claim's class.`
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
