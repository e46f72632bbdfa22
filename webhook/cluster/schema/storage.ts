import { z } from 'zod';
import { flag, inTreeSources, nodeSelector, ownerReferences, present, quantity, text, texts } from './common.js';

const storage = z.object({ storage: quantity.optional() }).optional();

const claimAnnotations = z
  .object({
    'stowage.dev/huge': text,
    'volume.beta.kubernetes.io/storage-class': text,
    'volume.kubernetes.io/selected-node': text,
  })
  .optional();

const claimSpec = z
  .object({
    accessModes: texts,
    resources: z.object({ requests: storage }).optional(),
    storageClassName: text,
    volumeMode: text,
    volumeName: text,
    dataSource: present,
    dataSourceRef: present,
  })
  .optional();

export const claimTemplateSchema = z.object({
  metadata: z.object({ name: text, annotations: claimAnnotations }).optional(),
  spec: claimSpec,
});

export const claimSchema = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: text,
    annotations: claimAnnotations,
    deletionTimestamp: text,
    ownerReferences,
  }),
  spec: claimSpec,
});

export const volumeSchema = z.object({
  metadata: z.object({
    name: z.string(),
    annotations: z.object({ 'volume.alpha.kubernetes.io/node-affinity': text }).optional(),
  }),
  spec: z.object({
    accessModes: texts,
    capacity: storage,
    storageClassName: text,
    volumeMode: text,
    nodeAffinity: z.object({ required: nodeSelector.optional() }).optional(),
    csi: z.object({ driver: z.string(), volumeHandle: z.string(), fsType: text }).optional(),
    ...inTreeSources,
    local: present,
    hostPath: present,
    iscsi: present,
    fc: present,
    rbd: present,
    flexVolume: present,
    vsphereVolume: present,
    azureFile: present,
  }),
  status: z.object({ phase: text }).optional(),
});

export const storageClassSchema = z.object({
  metadata: z.object({
    name: z.string(),
    creationTimestamp: text,
    annotations: z
      .object({
        'storageclass.kubernetes.io/is-default-class': text,
        'storageclass.beta.kubernetes.io/is-default-class': text,
      })
      .optional(),
  }),
  provisioner: z.string(),
  volumeBindingMode: text,
  allowedTopologies: z
    .array(z.object({ matchLabelExpressions: z.array(z.object({ key: z.string(), values: texts })).optional() }))
    .optional(),
});

export const csiDriverSchema = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({ fsGroupPolicy: text, seLinuxMount: flag }).optional(),
});

export const attachmentSchema = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({ attacher: z.string(), nodeName: z.string(), source: z.object({ persistentVolumeName: text }) }),
});

export type ClaimTemplate = z.infer<typeof claimTemplateSchema>;
export type ClaimObject = z.infer<typeof claimSchema>;
export type VolumeObject = z.infer<typeof volumeSchema>;
export type StorageClassObject = z.infer<typeof storageClassSchema>;
export type CsiDriverObject = z.infer<typeof csiDriverSchema>;
export type AttachmentObject = z.infer<typeof attachmentSchema>;
