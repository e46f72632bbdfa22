import { inTreeDisk, type Disk } from './records/in-tree.js';
import type { PlacedPod } from './records/pod.js';
import { pickDefaultClass, toClaim, type Claim, type StorageClass } from './records/storage.js';
import type { Volume } from './records/volume.js';
import type { Pod, PodVolume } from './schema/pod.js';
import type { ClaimTemplate } from './schema/storage.js';
import type { ClusterView } from './view.js';

/** A claim followed to what stands behind it. */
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
  source: PodVolume;
  /** The claim comes from a template, so every replica gets its own. */
  isPlanned: boolean;
}

export function isMissing({ claimName, claim }: Backing): boolean {
  return claimName !== undefined && !claim;
}

/**
 * The pod's claims, ephemeral volumes and in-tree disks. `templates` holds, by claim name, what a StatefulSet will
 * create for those of its claims that do not exist yet.
 */
export function resolveVolumes(
  view: ClusterView,
  namespace: string,
  pod: Pod,
  templates?: ReadonlyMap<string, ClaimTemplate>,
): ResolvedVolume[] {
  const resolved: ResolvedVolume[] = [];
  for (const source of pod.spec.volumes ?? []) {
    const { ephemeral, persistentVolumeClaim } = source;
    const claimName = ephemeral ? `${pod.metadata?.name ?? ''}-${source.name}` : persistentVolumeClaim?.claimName;
    if (claimName === undefined) {
      const disk = inTreeDisk(source);
      if (disk) resolved.push({ source, isPlanned: false, disk });
      continue;
    }
    let claim = view.claim(namespace, claimName);
    // An earlier pod of the same name leaves its ephemeral claim behind for a moment.
    if (ephemeral && (!claim?.podUid || claim.podUid !== pod.metadata?.uid)) claim = undefined;
    const template = claim ? undefined : (ephemeral?.volumeClaimTemplate ?? templates?.get(claimName));
    if (template) {
      const { annotations } = template.metadata ?? {};
      claim = toClaim({ metadata: { name: claimName, namespace, annotations }, spec: template.spec });
    }
    const { volume, storageClass, disk } = claim ? followClaim(view, claim) : NO_BACKING;
    resolved.push({ source, isPlanned: template !== undefined, claimName, claim, volume, storageClass, disk });
  }
  return resolved;
}

export function resolvePlacedPod(view: ClusterView, { namespace, claimNames, inlineDisks }: PlacedPod): Backing[] {
  const claimed = claimNames.map((claimName) => {
    const claim = view.claim(namespace, claimName);
    return claim ? followClaim(view, claim) : { claimName };
  });
  return [...claimed, ...inlineDisks.map((disk) => ({ disk }))];
}

/** The ID of a disk whose PersistentVolume the view lacks. */
export function unseenVolumeId(volumeName: string): string {
  return `volume ${volumeName}`;
}

const NO_BACKING: Backing = {};

function followClaim(view: ClusterView, claim: Claim): Backing {
  const { name: claimName, namespace, className, volumeName } = claim;
  const volume = volumeName === undefined ? undefined : view.volume(volumeName);
  if (volume) return { claimName, claim, volume, disk: volume.disk };

  const classes = view.storageClasses();
  const storageClass = className === undefined ? pickDefaultClass(classes.values()) : classes.get(className);
  const driver = storageClass?.driver;
  const id = volumeName === undefined ? `claim ${namespace}/${claimName}` : unseenVolumeId(volumeName);
  return { claimName, claim, storageClass, disk: driver === undefined ? undefined : { driver, id } };
}

/** The distinct disk IDs of each driver. */
export function disksByDriver(backings: Iterable<Backing>): Map<string, Set<string>> {
  const byDriver = new Map<string, Set<string>>();
  for (const { disk } of backings) {
    if (disk) byDriver.set(disk.driver, (byDriver.get(disk.driver) ?? new Set<string>()).add(disk.id));
  }
  return byDriver;
}
