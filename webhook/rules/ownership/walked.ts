import type { ResolvedVolume } from '../../cluster/pod-volumes.js';
import type { ClusterView } from '../../cluster/view.js';

/** These take the group as a mount option (VOLUME_MOUNT_GROUP), which no API object shows. */
const DRIVERS_THAT_MOUNT_WITH_GROUP = [
  'file.csi.azure.com',
  'blob.csi.azure.com',
  'smb.csi.k8s.io',
  'gcsfuse.csi.storage.gke.io',
  's3.csi.aws.com',
];

/** Whether the pod's fsGroup goes to the mount. */
export function mountsWithGroup({ disk, volume, storageClass }: ResolvedVolume): boolean {
  if (disk) return DRIVERS_THAT_MOUNT_WITH_GROUP.includes(disk.driver);
  return volume?.source === 'azureFile' || storageClass?.provisioner === 'kubernetes.io/azure-file';
}

/** Whether the kubelet changes the group of every file in this claim's volume when it mounts it. */
export function kubeletWalks(resolved: ResolvedVolume, view: ClusterView): boolean {
  const { source, claim, volume, disk, storageClass } = resolved;
  if (!claim || source.persistentVolumeClaim?.readOnly || (volume ?? claim).isBlock) return false;
  if (mountsWithGroup(resolved)) return false;
  const isSingleNode = (volume ?? claim).accessModes.some((mode) => mode.startsWith('ReadWriteOnce'));

  if (disk) {
    const policy = view.csiDriver(disk.driver)?.fsGroupPolicy;
    if (policy === 'File' || policy === 'None') return policy === 'File';
    // Until the volume exists, only its provisioner knows the fsType. Those of disks set one.
    return isSingleNode && (!volume || !!volume.fsType);
  }
  if (volume) return volume.source !== 'hostPath' && volume.source !== 'other';
  return isSingleNode && !/nfs|hostpath|local-path/.test(storageClass?.provisioner ?? '');
}
