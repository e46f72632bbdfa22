// Claims that nothing will provision.
import { spend } from '../../budget.js';
import { formatBytes, isRemovedPlugin } from '../../kube/index.js';
import { byName, groupBy, type Group } from '../../util.js';
import { CLASSES, lacksOldPlugins, VOLUMES, type StorageClass, type View, type Volume } from '../../view/index.js';
import { clip, count, describeClaim, differencesBetween, NO_PROVISIONER, someOf } from '../kit.js';
import type { Finding } from './declarations.js';
import { countKeptFor, freeVolumesFor, type Request, type Requests } from './requests.js';

/** A volume that differs in more was not meant for the claim. */
const MAX_DIFFERENCES = 2;

const freeVolumes = ({ offer, claimKey }: Volume): string | undefined =>
  offer && claimKey === undefined ? '' : undefined;

export function checkStatic(requests: Requests): Finding | undefined {
  const unprovisioned = requests.claims.filter(
    ({ storageClass }) =>
      !storageClass || storageClass.provisioner === NO_PROVISIONER || usesRemovedPlugin(storageClass, requests.view),
  );
  if (unprovisioned.length === 0) return undefined;
  // A pod may list one claim twice.
  const distinct = groupBy(unprovisioned, ({ claimName }) => claimName).map(([first]) => first);
  for (const ofClass of groupBy(distinct, ({ claim, storageClass }) => storageClass?.name ?? claim.className ?? '')) {
    const total = neededBy(ofClass);
    const alike = groupBy(ofClass, ({ claim }) => [claim.bytes, claim.accessModes, claim.isBlock, claim.wants]);
    const offers = alike.map((group) => ({ group, volumes: freeVolumesFor(group[0], requests, total) }));
    // Each kind of claim needs enough volumes, and so do all together.
    for (const { group, volumes } of [
      ...offers,
      { group: ofClass, volumes: [...new Set(offers.flatMap((each) => each.volumes))] },
    ]) {
      const needed = neededBy(group);
      let found = volumes.length;
      for (const each of group) if (found < needed) found += countKeptFor(each, requests.view);
      if (found < needed) return describeShortage(group, needed, found, requests);
    }
  }
  return undefined;
}

function usesRemovedPlugin({ provisioner }: StorageClass, view: View): boolean {
  return isRemovedPlugin(provisioner) && lacksOldPlugins(view);
}

function neededBy(group: readonly Request[]): number {
  return group.reduce((sum, { copies }) => sum + copies, 0);
}

function describeShortage(group: Group<Request>, needed: number, found: number, requests: Requests): Finding {
  const { view, locate } = requests;
  const [first] = group;
  const { claim, storageClass } = first;
  const basis = { ...locate(group.map((each) => each.claim.name)), restsOn: [CLASSES, VOLUMES], restsOnClaims: true };
  // If volumes match the name of a class that does not exist, the class is meant to be static.
  if (!storageClass && claim.className !== '' && found === 0) {
    const classes = Array.from(view.all(CLASSES), ({ name }) => name);
    const [problem, otherwise] =
      claim.className === undefined
        ? [
            'names no StorageClass, the cluster has no default',
            'mark a class as the default, which the claim then takes',
          ]
        : [`asks for StorageClass ${clip(claim.className)}, which does not exist`, 'create that class'];
    const remedy =
      classes.length > 0
        ? `Use ${classes.length > 1 ? 'one of ' : ''}${someOf(classes, 3)}, or ${otherwise}.`
        : 'The cluster has no class: install a driver and its class.';
    return {
      id: 'claim/no-class',
      text: `${describeClaim(first)} ${problem}, and no volume matches it.`,
      remedy,
      ...basis,
      ...(claim.className && locate([claim.name], 'storageClassName')),
    };
  }

  if (storageClass && isRemovedPlugin(storageClass.provisioner)) {
    return {
      id: 'claim/no-volume',
      text: `nothing will provision ${describeClaim(first)}: StorageClass ${clip(storageClass.name)} uses ${storageClass.provisioner}, which Kubernetes has removed.`,
      remedy: 'Use the class of a CSI driver.',
      ...basis,
    };
  }

  const className = storageClass?.name ?? claim.className;
  const cause = className
    ? `StorageClass ${clip(className)} provisions nothing`
    : 'nothing provisions a claim that has no class';
  const wanted = [
    formatBytes(claim.bytes),
    ...claim.accessModes,
    ...(claim.isBlock ? ['Block'] : []),
    ...(claim.wants?.labels.length ? ['by its selector'] : []),
  ].join(', ');
  const shortage =
    needed === 1
      ? `no available volume matches ${describeClaim(first)} (${wanted})`
      : `${describeClaim(first)} and ${count(needed - 1, 'other claim')} each need a volume (${wanted}), but ${found === 0 ? 'none is' : `only ${found} ${found === 1 ? 'is' : 'are'}`} available`;
  const otherwise =
    claim.className === ''
      ? 'remove the empty storageClassName to take the default class'
      : 'use a class that provisions them';
  return {
    id: 'claim/no-volume',
    text: `${cause}, and ${shortage}.${found === 0 ? describeNearMiss(first, requests) : ''}`,
    remedy: `Create PersistentVolumes that match, or ${otherwise}.`,
    ...basis,
  };
}

/** The free volume that differs least from what the claim asks for, and how. */
function describeNearMiss({ claim, storageClass }: Request, { view }: Requests): string {
  let nearest: { name: string; differences: string[] } | undefined;
  for (const volume of view.where(VOLUMES, freeVolumes, '')) {
    spend(1);
    const found = differencesBetween(claim, volume, storageClass?.name).map(({ text }) => text);
    // Nothing else keeps the claim from a volume that matches.
    const differences = found.length > 0 ? found : ['it is on a node that the pod cannot use'];
    const lead = nearest ? nearest.differences.length - differences.length || byName(nearest, volume) : 1;
    if (lead > 0) nearest = { name: volume.name, differences };
  }
  if (!nearest || nearest.differences.length > MAX_DIFFERENCES) return '';
  return ` The nearest is PersistentVolume ${clip(nearest.name)}: ${nearest.differences.join('; ')}.`;
}
