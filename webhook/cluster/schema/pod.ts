import { z } from 'zod';
import { flag, integer, inTreeSources, labels, nodeSelector, ownerReferences, text } from './common.js';
import { claimTemplateSchema } from './storage.js';

const volume = z.object({
  name: z.string(),
  persistentVolumeClaim: z.object({ claimName: z.string(), readOnly: flag }).optional(),
  ephemeral: z.object({ volumeClaimTemplate: claimTemplateSchema }).optional(),
  ...inTreeSources,
});

const container = z.object({
  name: text,
  volumeMounts: z.array(z.object({ name: z.string() })).optional(),
});

const toleration = z.object({ key: text, operator: text, value: text, effect: text });

const podSpec = z.object({
  nodeName: text,
  schedulerName: text,
  nodeSelector: labels.optional(),
  affinity: z
    .object({
      nodeAffinity: z.object({ requiredDuringSchedulingIgnoredDuringExecution: nodeSelector.optional() }).optional(),
    })
    .optional(),
  tolerations: z.array(toleration).optional(),
  topologySpreadConstraints: z
    .array(z.object({ minDomains: integer, whenUnsatisfiable: text, nodeAffinityPolicy: text }))
    .optional(),
  securityContext: z.object({ fsGroup: integer, fsGroupChangePolicy: text }).optional(),
  initContainers: z.array(container).optional(),
  containers: z.array(container).optional(),
  volumes: z.array(volume).optional(),
});

const podMetadata = z.object({
  name: text,
  generateName: text,
  namespace: text,
  uid: text,
  deletionTimestamp: text,
  labels: z.object({ 'pod-template-hash': text }).optional(),
  annotations: z
    .object({ 'stowage.dev/skip': text, 'stowage.dev/ownership': text, 'stowage.dev/patched': text })
    .optional(),
  ownerReferences,
});

export const podSchema = z.object({
  metadata: podMetadata.optional(),
  spec: podSpec,
  status: z.object({ phase: text }).optional(),
});

/** The part of a pod that the view keeps. */
export const placedPodSchema = podSchema.extend({ spec: podSpec.pick({ nodeName: true, volumes: true }) });

export type Pod = z.infer<typeof podSchema>;
export type PlacedPodObject = z.infer<typeof placedPodSchema>;
export type PodVolume = z.infer<typeof volume>;
export type Toleration = z.infer<typeof toleration>;
