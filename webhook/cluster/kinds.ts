import type { z } from 'zod';
import { csiNodeSchema, namespaceSchema, nodePoolSchema, nodeSchema } from './schema/nodes.js';
import { podSchema } from './schema/pod.js';
import { attachmentSchema, claimSchema, csiDriverSchema, storageClassSchema, volumeSchema } from './schema/storage.js';

export interface KindInfo {
  group: string;
  plural: string;
  /** Trims an object to the fields that Stowage reads. */
  schema: z.ZodType;
  /** A custom resource, which a cluster may lack. */
  isOptional?: boolean;
  fieldSelector?: string;
}

const STORAGE = 'storage.k8s.io';

/** Finished pods hold no attach slot. */
export const UNFINISHED_PODS = 'status.phase!=Succeeded,status.phase!=Failed';

const kinds = {
  Namespace: { group: '', plural: 'namespaces', schema: namespaceSchema },
  Node: { group: '', plural: 'nodes', schema: nodeSchema },
  CSINode: { group: STORAGE, plural: 'csinodes', schema: csiNodeSchema },
  NodePool: { group: 'karpenter.sh', plural: 'nodepools', schema: nodePoolSchema, isOptional: true },
  CSIDriver: { group: STORAGE, plural: 'csidrivers', schema: csiDriverSchema },
  StorageClass: { group: STORAGE, plural: 'storageclasses', schema: storageClassSchema },
  PersistentVolume: { group: '', plural: 'persistentvolumes', schema: volumeSchema },
  PersistentVolumeClaim: { group: '', plural: 'persistentvolumeclaims', schema: claimSchema },
  VolumeAttachment: { group: STORAGE, plural: 'volumeattachments', schema: attachmentSchema },
  Pod: { group: '', plural: 'pods', schema: podSchema, fieldSelector: UNFINISHED_PODS },
};

export type Kind = keyof typeof kinds;

/** The kinds that make up the cluster view. */
export const KINDS: Readonly<Record<Kind, KindInfo>> = kinds;
export const KIND_NAMES = Object.keys(kinds) as Kind[];

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(apiVersion.indexOf('/'), 0));
}

/** The group matters: other projects have a NodePool or a Node too. */
export function viewKind(apiVersion: string, kind: string): Kind | undefined {
  return KIND_NAMES.find((name) => name === kind && KINDS[name].group === groupOf(apiVersion));
}

export function objectKey({ namespace, name }: { namespace?: string; name?: string }): string {
  return namespace ? `${namespace}/${name ?? ''}` : (name ?? '');
}
