import { claimNameOf, inTreeDisk, objectKey } from '../kube/index.js';
import type { ClaimTemplate, Disk, Pod, PodVolume } from '../kube/index.js';
import type { Records } from './kind.js';
import { CLAIMS, toClaim, type Claim } from './kinds/claims.js';
import { NAMESPACES } from './kinds/namespaces.js';
import type { PodRecord } from './kinds/pods.js';
import { CLASSES, findDefaultClass, type StorageClass } from './kinds/storage.js';
import { VOLUMES, type Volume } from './kinds/volumes.js';

/** A claim with its volume, class and disk. */
export interface Backing {
  /** Absent for an inline volume. */
  claimName?: string;
  /** Absent for an inline volume, and for a claim that does not exist. */
  claim?: Claim;
  volume?: Volume;
  /** The class that will provision the claim, while it has no volume. */
  storageClass?: StorageClass;
  /** The attach slot that it takes, if any. */
  disk?: Disk;
}

export interface ResolvedVolume extends Backing {
  /** The entry in the pod's `volumes`. */
  entry: PodVolume;
  /** The claim comes from a template, so every replica gets its own. */
  isPlanned: boolean;
}

/** What a controller will create for a claim that does not exist yet. */
export type PlannedClaim = ClaimTemplate & { isShared?: boolean };

export function isMissing({ claimName, claim }: Backing): boolean {
  return claimName !== undefined && !claim;
}

/** The pod's claims, ephemeral volumes and in-tree disks. `templates` are by claim name. */
export function resolveVolumes(
  view: Records,
  namespace: string,
  pod: Pod,
  templates?: ReadonlyMap<string, PlannedClaim>,
): ResolvedVolume[] {
  const resolved: ResolvedVolume[] = [];
  for (const entry of pod.spec.volumes ?? []) {
    const [{ ephemeral }, claimName] = [entry, claimNameOf(entry, pod)];
    if (claimName === undefined) {
      const disk = inTreeDisk(entry);
      if (disk) resolved.push({ entry, isPlanned: false, disk });
      continue;
    }
    let claim = view.get(CLAIMS, claimName, namespace);
    // An earlier pod of the same name leaves its ephemeral claim behind for a moment.
    if (ephemeral && (!claim?.podUid || claim.podUid !== pod.metadata?.uid)) claim = undefined;
    const template: PlannedClaim | undefined = claim
      ? undefined
      : (ephemeral?.volumeClaimTemplate ?? templates?.get(claimName));
    if (template) {
      const { annotations } = template.metadata ?? {};
      claim = toClaim({ metadata: { name: claimName, namespace, annotations }, spec: template.spec });
    }
    const { volume, storageClass, disk } = claim ? followClaim(view, claim) : NO_BACKING;
    resolved.push({
      entry,
      isPlanned: template !== undefined && !template.isShared,
      claimName,
      claim,
      volume,
      storageClass,
      disk,
    });
  }
  return resolved;
}

export function backingsOf(view: Records, { namespace, claimNames, inlineDisks }: PodRecord): Backing[] {
  const claimed = claimNames.map((claimName) => {
    const claim = view.get(CLAIMS, claimName, namespace);
    return claim ? followClaim(view, claim) : { claimName };
  });
  return [...claimed, ...inlineDisks.map((disk) => ({ disk }))];
}

/** The ID of a disk whose PersistentVolume the view lacks. */
export function unseenVolumeId(volumeName: string): string {
  return `volume ${volumeName}`;
}

const NO_BACKING: Backing = {};

export function followClaim(view: Records, claim: Claim): Backing {
  const { name: claimName, namespace, className, volumeName } = claim;
  const volume = volumeName === undefined ? undefined : view.get(VOLUMES, volumeName);
  if (volume) return { claimName, claim, volume, disk: volume.disk };

  const storageClass = className === undefined ? findDefaultClass(view) : view.get(CLASSES, className);
  const driver = storageClass?.driver;
  const id = volumeName === undefined ? `claim ${namespace}/${claimName}` : unseenVolumeId(volumeName);
  return { claimName, claim, storageClass, disk: driver === undefined ? undefined : { driver, id } };
}

export function disksByDriver(backings: Iterable<Backing>): Map<string, Set<string>> {
  const byDriver = new Map<string, Set<string>>();
  for (const { disk } of backings) {
    if (disk && !byDriver.get(disk.driver)?.add(disk.id)) byDriver.set(disk.driver, new Set([disk.id]));
  }
  return byDriver;
}

/** From 1.33 a namespace that is being deleted leaves its claims untouched until its pods are gone. */
export function isBeingDeleted({ isTerminating, namespace }: Claim, view: Records): boolean {
  return isTerminating || view.get(NAMESPACES, namespace)?.deletionTimestamp !== undefined;
}

export type Bound = Backing & { claim: Claim; volume: Volume };

/** Anyone can make a claim that names another's volume, so the volume has to name the claim too. */
export function ownsItsVolume(backing: Backing): backing is Bound {
  return backing.claim !== undefined && backing.volume?.claimKey === objectKey(backing.claim);
}
