import type { InTreeSources, Requirement, Term } from './fields.js';
import { BETA_REGION, BETA_ZONE, REGION, ZONE } from './selectors.js';

/** One attach slot's worth of storage. Two disks with the same driver and ID share the slot. */
export interface Disk {
  driver: string;
  id: string;
}

export const EBS = 'ebs.csi.aws.com';
export const GCE_PD = 'pd.csi.storage.gke.io';
export const AZURE_DISK = 'disk.csi.azure.com';
export const CINDER = 'cinder.csi.openstack.org';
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

const ZONE_KEYS = new Map([
  [EBS, 'topology.ebs.csi.aws.com/zone'],
  [GCE_PD, 'topology.gke.io/zone'],
  [CINDER, 'topology.cinder.csi.openstack.org/zone'],
]);

/** An in-tree disk's affinity as csi-translation-lib rewrites it. Undefined for a driver whose keys it leaves alone. */
export function migratedTerms(terms: readonly Term[], driver: string): Term[] | undefined {
  const zoneKey = ZONE_KEYS.get(driver);
  if (zoneKey === undefined) return undefined;
  const translate = (requirement: Requirement): Requirement => {
    const { key } = requirement;
    return { ...requirement, key: key === ZONE || key === BETA_ZONE ? zoneKey : key === BETA_REGION ? REGION : key };
  };
  return terms.map((term) => ({ ...term, matchExpressions: term.matchExpressions?.map(translate) }));
}

/** The minor version of Kubernetes that lacks all the plugins below. RBD and CephFS were the last to go. */
export const PLUGINS_REMOVED_BY = 31;

export function isRemovedPlugin(provisioner: string): boolean {
  return /^kubernetes\.io\/(rbd|cephfs|glusterfs|flocker|quobyte|scaleio|storageos|photon-pd)$/.test(provisioner);
}

/** The same plugins, by their field in a volume. */
export const REMOVED_SOURCES = [
  'rbd',
  'cephfs',
  'glusterfs',
  'flocker',
  'quobyte',
  'scaleIO',
  'storageos',
  'photonPersistentDisk',
] as const;

export function removedPluginIn(source: object): string | undefined {
  return REMOVED_SOURCES.find((field) => field in source);
}
