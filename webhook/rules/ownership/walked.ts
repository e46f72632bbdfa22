import { formatBytes, mountedNames } from '../../kube/index.js';
import { CSI_DRIVERS, type ResolvedVolume, type View } from '../../view/index.js';
import { count, describeClaim } from '../kit.js';
import type { Subject } from './declarations.js';
import { SlowWalks, type SlowWalk } from './slow-walks.js';

export const HUGE = 'stowage.dev/huge';
const NEW_VOLUME_FACTOR = 10;

/** These take the group as a mount option (VOLUME_MOUNT_GROUP), which no API object shows. */
const DRIVERS_THAT_MOUNT_WITH_GROUP = [
  'file.csi.azure.com',
  'blob.csi.azure.com',
  'smb.csi.k8s.io',
  'gcsfuse.csi.storage.gke.io',
  's3.csi.aws.com',
];

/** Whether the driver takes the pod's fsGroup as a mount option. */
export function mountsWithGroup({ disk, volume, storageClass }: ResolvedVolume): boolean {
  if (disk) return DRIVERS_THAT_MOUNT_WITH_GROUP.includes(disk.driver);
  return volume?.type === 'azureFile' || storageClass?.provisioner === 'kubernetes.io/azure-file';
}

/** Whether the kubelet changes the group of every file in this claim's volume when it mounts it. */
export function kubeletWalks(resolved: ResolvedVolume, view: View): boolean {
  const { entry, claim, volume, disk, storageClass } = resolved;
  if (!claim || entry.persistentVolumeClaim?.readOnly || (volume ?? claim).isBlock) return false;
  if (mountsWithGroup(resolved)) return false;
  const isSingleNode = (volume ?? claim).accessModes.some((mode) => mode.startsWith('ReadWriteOnce'));

  if (disk) {
    const policy = view.get(CSI_DRIVERS, disk.driver)?.fsGroupPolicy;
    if (policy === 'File' || policy === 'None') return policy === 'File';
    // Until the volume exists, only its provisioner knows the fsType. Disk provisioners always set one.
    return isSingleNode && (!volume || !!volume.fsType);
  }
  if (volume) return volume.type !== 'hostPath' && volume.type !== 'other';
  return isSingleNode && !/nfs|hostpath|local-path/.test(storageClass?.provisioner ?? '');
}

/** The volumes whose every file the kubelet would chown for the pod's `fsGroup`. */
export function walkedVolumes({ pod, volumes, view }: Subject): ResolvedVolume[] {
  if (pod.spec.securityContext?.fsGroup === undefined) return [];
  const mounted = mountedNames(pod);
  return volumes.filter((each) => mounted.has(each.entry.name) && kubeletWalks(each, view));
}

export function hugeWalkedVolumes(subject: Subject): ResolvedVolume[] {
  return walkedVolumes(subject).filter((each) => isHuge(each, subject));
}

/** The cost is in files, so a volume that was slow to walk is huge whatever its size. */
export function isHuge(resolved: ResolvedVolume, subject: Subject): boolean {
  const annotation = resolved.claim?.annotations?.[HUGE];
  if (annotation === 'true' || annotation === 'false') return annotation === 'true';
  return sizeOf(resolved) >= subject.config.ownership.hugeVolumeSize || slowWalkOf(resolved, subject) !== undefined;
}

/** An empty volume is quick to walk, and a modest one is unlikely ever to get slow. It is not worth a warning yet. */
export function isSmallAndNew(resolved: ResolvedVolume, { config }: Subject): boolean {
  const { volumeName, hasDataSource, annotations } = resolved.claim ?? {};
  const isNew = volumeName === undefined && !hasDataSource && annotations?.[HUGE] !== 'true';
  return isNew && sizeOf(resolved) < NEW_VOLUME_FACTOR * config.ownership.hugeVolumeSize;
}

export function slowWalkOf({ volume }: ResolvedVolume, { view, namespace, config }: Subject): SlowWalk | undefined {
  return volume && config.learn.slowVolumes ? view.memory(SlowWalks).of(namespace, volume.name) : undefined;
}

/** "claim data (500Gi)", and how many more there are. */
export function describeHuge([first, ...others]: readonly ResolvedVolume[], subject: Subject): string {
  if (!first) return '';
  const isMarked = first.claim?.annotations?.[HUGE] === 'true';
  const size = isMarked ? 'marked huge' : slowWalkOf(first, subject) ? 'many files' : formatBytes(sizeOf(first));
  return `${describeClaim(first)} (${size}${others.length > 0 ? `, and ${count(others.length, 'other')}` : ''})`;
}

export function sizeOf({ claim, volume }: ResolvedVolume): number {
  return Math.max(claim?.bytes ?? 0, volume?.bytes ?? 0);
}
