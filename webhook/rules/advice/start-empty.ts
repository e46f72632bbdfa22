// How to give up on a volume that no node can reach, without erasing it.
import { LAST_APPLIED } from '../../kube/index.js';
import { ownsItsVolume, type Backing, type Volume } from '../../view/index.js';
import type { SubjectWith } from '../rule.js';
import { nameAll } from '../wording.js';
import { change, CHANGE, fileFor, fill, stepsOf, type Step } from './commands.js';
import { describeObject, operatorOf, originOf, stepToReplacePod } from './managers.js';

/** An owner that is gone would get the copy deleted too, and a copy that says it is bound would be Lost. */
export const AS_NEW_CLAIM = {
  finalizers: null,
  ownerReferences: null,
  annotations: {
    'pv.kubernetes.io/bind-completed': null,
    'pv.kubernetes.io/bound-by-controller': null,
    [LAST_APPLIED]: null,
  },
};

const AS_UNBOUND = {
  metadata: {
    ...AS_NEW_CLAIM,
    annotations: { ...AS_NEW_CLAIM.annotations, 'volume.kubernetes.io/selected-node': null },
  },
  spec: { volumeName: null },
};

export function stepsToStartEmpty(backings: readonly Backing[], subject: SubjectWith<object>): Step[] {
  const { namespace } = subject;
  const owned = backings.filter(ownsItsVolume);
  const [claims, volumes] = [owned.map(({ claim }) => claim), owned.map(({ volume }) => volume)];
  const operator = claims.map((claim) => operatorOf(claim, subject)).find(Boolean);
  const toSave = claims.filter((claim) => !claim.podUid && !originOf(claim, subject) && !operatorOf(claim, subject));
  const saved = { namespace, claims: toSave, file: fileFor('pvc', namespace, toSave) };
  if (claims.length === 0) return [];
  return stepsOf(
    operator && {
      text: `${describeObject(operator)} manages the claim. If its operator has a way to replace an instance, use that in place of these steps.`,
    },
    volumes.some(isNotRetained) &&
      change(
        `Set the reclaim policy of ${nameAll('volume', volumes)} to Retain, so that the old data is not erased.`,
        fill(CHANGE.retain, { volumes }),
      ),
    toSave.length > 0 &&
      change(
        `Save ${nameAll('claim', toSave)} to a file, without the volumeName.`,
        fill(CHANGE.saveClaims, { ...saved, patch: { json: AS_UNBOUND } }),
      ),
    change(
      `Delete ${nameAll('claim', claims)}. The old volume stays as Released, and the pod will get an EMPTY one.`,
      fill(CHANGE.awaitRetained, { volumes }),
      fill(CHANGE.deleteClaims, { namespace, claims }),
    ),
    stepToReplacePod('so that its replacement is free to go to another node', subject),
    toSave.length > 0 &&
      change('Wait until the old claim is gone, and create it again.', fill(CHANGE.recreateClaims, saved)),
    { text: 'Restore a backup into the new volume, or let the app copy the data from another replica.' },
  );
}

export function isErasedWithClaim({ reclaimPolicy }: Volume): boolean {
  return reclaimPolicy === 'Delete' || reclaimPolicy === 'Recycle';
}

export function isNotRetained({ reclaimPolicy }: Volume): boolean {
  return reclaimPolicy !== 'Retain';
}
