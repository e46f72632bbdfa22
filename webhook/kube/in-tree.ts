import type { InTreeSources } from './fields.js';

/** One attach slot's worth of storage. Two disks with the same driver and ID share the slot. */
export interface Disk {
  driver: string;
  id: string;
}

const EBS = 'ebs.csi.aws.com';
const GCE_PD = 'pd.csi.storage.gke.io';
const AZURE_DISK = 'disk.csi.azure.com';
const CINDER = 'cinder.csi.openstack.org';
const PORTWORX = 'pxd.portworx.com';

/** The in-tree plugins that the scheduler counts under a CSI driver. vSphere and Azure File are not among them. */
const MIGRATED_PLUGINS = new Map([
  ['aws-ebs', EBS],
  ['gce-pd', GCE_PD],
  ['azure-disk', AZURE_DISK],
  ['cinder', CINDER],
  ['portworx-volume', PORTWORX],
]);

export function inTreeDisk(sources: InTreeSources): (Disk & { fsType?: string }) | undefined {
  const { awsElasticBlockStore: ebs, gcePersistentDisk: pd, azureDisk, cinder, portworxVolume } = sources;
  // An EBS ID may be written as aws://zone/vol-1.
  if (ebs) return { driver: EBS, id: ebs.volumeID.slice(ebs.volumeID.lastIndexOf('/') + 1), fsType: ebs.fsType };
  if (pd) return { driver: GCE_PD, id: pd.pdName, fsType: pd.fsType };
  if (azureDisk) return { driver: AZURE_DISK, id: azureDisk.diskURI, fsType: azureDisk.fsType };
  if (cinder) return { driver: CINDER, id: cinder.volumeID, fsType: cinder.fsType };
  return portworxVolume && { driver: PORTWORX, id: portworxVolume.volumeID, fsType: portworxVolume.fsType };
}

/** The CSI driver behind a StorageClass's provisioner. A driver's name never has a slash. */
export function driverOfProvisioner(provisioner: string): string | undefined {
  return provisioner.includes('/') ? MIGRATED_PLUGINS.get(provisioner.replace(/^kubernetes\.io\//, '')) : provisioner;
}

export function inTreePluginOf(driver: string): string | undefined {
  return [...MIGRATED_PLUGINS].find(([, migratedTo]) => migratedTo === driver)?.[0];
}
