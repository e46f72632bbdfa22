// A hand-made volume of a disk that lives in one zone, which does not say which.
import { AZURE_DISK, EBS, GCE_PD, usedNames, ZONE } from '../../kube/index.js';
import { findPlacement } from '../../placement/index.js';
import { getOwn } from '../../util.js';
import type { Node, Volume } from '../../view/index.js';
import { clip, inClaims, volumeOrSoleMatch } from '../kit.js';
import type { Finding, Subject } from './declarations.js';

const zoneOf = ({ labels }: Node): string => getOwn(labels, ZONE) ?? '';

export function checkUnstatedZone(subject: Subject): Finding | undefined {
  const { pod, volumes, view } = subject;
  const unstated = volumes.find((each) => {
    const volume = volumeOrSoleMatch(each, view);
    return volume && lacksItsZone(volume) && usedNames(pod).has(each.entry.name);
  });
  const [{ claimName = '' } = {}, volume] = [unstated, unstated && volumeOrSoleMatch(unstated, view)];
  if (!volume) return undefined;
  const { nodes } = findPlacement(subject);
  const zones = [...view.nodes.partition(zoneOf).groups].filter((each) => each.value && each.nodes.intersects(nodes));
  if (zones.length < 2) return undefined;
  return {
    id: 'topology/no-affinity',
    text: `claim ${clip(claimName)} has a disk that is in one zone, but its volume does not say which, and the pod can land in ${zones.length}.`,
    remedy: `Give PersistentVolume ${clip(volume.name)} a nodeAffinity for the disk's zone.`,
    ...inClaims(subject, [claimName]),
  };
}

export function lacksItsZone(volume: Volume): boolean {
  return !volume.affinity && !volume.zones && isZonal(volume);
}

/** Regional and zone-redundant disks are not. Azure shows that only in the disk's type, which a volume need not state. */
function isZonal({ disk, diskType = '' }: Volume): boolean {
  if (disk?.driver === EBS) return /(^|\/)vol-/.test(disk.id);
  if (disk?.driver === GCE_PD) return /\/zones\/(?!multi-zone\/)/.test(disk.id);
  return disk?.driver === AZURE_DISK && /_lrs$/i.test(diskType);
}
