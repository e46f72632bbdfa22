import { parseQuantity } from '../../quantity.js';
import type { Term } from '../schema/common.js';
import type { AttachmentObject, ClaimObject, CsiDriverObject, StorageClassObject } from '../schema/storage.js';
import { driverOfProvisioner } from './in-tree.js';
import { shared } from './volume.js';

/** A PersistentVolumeClaim. */
export interface Claim {
  name: string;
  namespace: string;
  /** Undefined takes the default class; the empty string takes none. */
  className?: string;
  volumeName?: string;
  accessModes: readonly string[];
  bytes: number;
  isBlock: boolean;
  isTerminating: boolean;
  hasSelectedNode: boolean;
  /** It is filled from a snapshot, another claim or a restore. */
  hasDataSource: boolean;
  hugeAnnotation?: string;
  /** The UID of the pod that an ephemeral volume's claim was made for. */
  podUid?: string;
}

export interface StorageClass {
  name: string;
  provisioner: string;
  driver?: string;
  waitsForConsumer: boolean;
  allowedTopologies?: readonly Term[];
  isDefault: boolean;
  created: string;
}

export interface CsiDriver {
  name: string;
  fsGroupPolicy?: string;
  seLinuxMount: boolean;
}

/** A VolumeAttachment. */
export interface Attachment {
  name: string;
  nodeName: string;
  driver: string;
  volumeName?: string;
}

export function toClaim({ metadata, spec }: ClaimObject): Claim {
  return {
    name: metadata.name,
    namespace: metadata.namespace ?? 'default',
    className: metadata.annotations?.['volume.beta.kubernetes.io/storage-class'] ?? spec?.storageClassName,
    volumeName: spec?.volumeName || undefined,
    accessModes: shared(spec?.accessModes ?? []),
    bytes: parseQuantity(spec?.resources?.requests?.storage ?? 0),
    isBlock: spec?.volumeMode === 'Block',
    isTerminating: metadata.deletionTimestamp !== undefined,
    hasSelectedNode: metadata.annotations?.['volume.kubernetes.io/selected-node'] !== undefined,
    hasDataSource: (spec?.dataSource ?? spec?.dataSourceRef) !== undefined,
    hugeAnnotation: metadata.annotations?.['stowage.dev/huge'],
    podUid: metadata.ownerReferences?.find(({ kind, controller }) => kind === 'Pod' && controller)?.uid,
  };
}

export function toStorageClass(object: StorageClassObject): StorageClass {
  const { metadata, provisioner, allowedTopologies = [] } = object;
  const terms = allowedTopologies.map(({ matchLabelExpressions = [] }): Term => ({
    matchExpressions: matchLabelExpressions.map(({ key, values }) => ({ key, operator: 'In', values })),
  }));
  return {
    name: metadata.name,
    provisioner,
    driver: driverOfProvisioner(provisioner),
    waitsForConsumer: object.volumeBindingMode === 'WaitForFirstConsumer',
    allowedTopologies: terms.length > 0 ? terms : undefined,
    isDefault: Object.values(metadata.annotations ?? {}).includes('true'),
    // A class that only a manifest holds will be the newest once it is applied.
    created: metadata.creationTimestamp ?? '9999',
  };
}

/** Of several defaults the newest wins, then the first by name. */
export function pickDefaultClass(classes: Iterable<StorageClass>): StorageClass | undefined {
  let best: StorageClass | undefined;
  for (const each of classes) {
    if (!each.isDefault) continue;
    if (!best || each.created > best.created || (each.created === best.created && each.name < best.name)) best = each;
  }
  return best;
}

export function toCsiDriver({ metadata, spec }: CsiDriverObject): CsiDriver {
  return { name: metadata.name, fsGroupPolicy: spec?.fsGroupPolicy, seLinuxMount: spec?.seLinuxMount ?? false };
}

export function toAttachment({ metadata, spec }: AttachmentObject): Attachment {
  return {
    name: metadata.name,
    nodeName: spec.nodeName,
    driver: shared(spec.attacher),
    volumeName: spec.source.persistentVolumeName,
  };
}
