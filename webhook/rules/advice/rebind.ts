// How to get at the data of a volume whose claim was deleted.
import { exactQuantity, objectKey } from '../../kube/index.js';
import { byName } from '../../util.js';
import { CLAIMS, VOLUMES, type View, type Volume } from '../../view/index.js';
import { clip } from '../wording.js';
import { CHANGE, change, fill, type Command, type Step } from './commands.js';

/** Without the UID of the old claim, the volume is kept for the next claim of that name, and for no other. */
export const FORGET_OLD_CLAIM = { uid: null, resourceVersion: null };

/** The volumes that still have the data of a deleted claim of this name. */
export function releasedVolumesOf(claim: { namespace: string; name: string }, view: View): Volume[] {
  return [...view.where(VOLUMES, 'releasedBy', objectKey(claim))]
    .filter(({ reclaimPolicy = 'Retain', isTerminating }) => reclaimPolicy === 'Retain' && !isTerminating)
    .sort(byName);
}

export function awaitPhase(volumes: readonly Volume[], phase: string, timeout = '2m'): Command {
  return fill(CHANGE.awaitPhase, { volumes, phase, timeout });
}

/** Keeps the volumes for the next claim of their old claim's name, or for the claim of this name. */
export function reserve(volumes: readonly Volume[], name?: string): Command {
  return fill(CHANGE.patchVolumes, { volumes, patch: { json: { spec: { claimRef: { ...FORGET_OLD_CLAIM, name } } } } });
}

/** For a Released or reserved volume whose claim does not exist. It is reserved first, so that no other claim takes it. */
export function stepsToClaimAgain(volume: Volume, { namespace, name }: { namespace: string; name: string }): Step[] {
  const { className = '', details } = volume.offer ?? volume.formerOffer ?? {};
  const spec = {
    accessModes: volume.accessModes,
    resources: { requests: { storage: exactQuantity(volume.bytes) } },
    storageClassName: className,
    volumeAttributesClassName: details?.attributesClass || undefined,
    volumeMode: volume.isBlock ? 'Block' : undefined,
    volumeName: volume.name,
  };
  const manifest = { json: { apiVersion: 'v1', kind: CLAIMS.kind, metadata: { name }, spec } };
  return [
    change(
      `To get the data back, reserve volume ${clip(volume.name)} for a new claim ${clip(name)}.`,
      reserve([volume], name),
    ),
    change(
      `Create that claim, with the volumeName that leads to the data, and wait until it is bound. It asks for ${spec.resources.requests.storage} and cannot shrink, so put that size into your own manifest too.`,
      fill(CHANGE.createClaim, { namespace, manifest }),
      fill(CHANGE.awaitBound, { namespace, claim: name }),
    ),
  ];
}
