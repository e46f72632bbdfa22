import { z } from 'zod';
import {
  flag,
  integer,
  inTreeSources,
  labels,
  nodeSelector,
  ownerReferences,
  present,
  quantity,
  text,
} from './common.js';
import { claimTemplateSchema } from './storage.js';

const storageVolume = z.object({
  name: z.string(),
  persistentVolumeClaim: z.object({ claimName: z.string(), readOnly: flag }).optional(),
  ephemeral: z.object({ volumeClaimTemplate: claimTemplateSchema }).optional(),
  ...inTreeSources,
});

const keyFiles = z.object({ defaultMode: integer, items: z.array(z.object({ mode: integer })).optional() });
const keySources = { secret: keyFiles.optional(), configMap: keyFiles.optional(), downwardAPI: keyFiles.optional() };

const volume = storageVolume.extend({
  ...keySources,
  projected: z
    .object({ defaultMode: integer, sources: z.array(z.object({ ...keySources, podCertificate: present })).nullish() })
    .optional(),
  csi: z.object({ driver: z.string(), readOnly: flag }).optional(),
  emptyDir: z.object({ medium: text }).optional(),
  hostPath: present,
  image: present,
  nfs: present,
});

const amounts = z.record(z.string(), quantity).optional();
const resources = z.object({ requests: amounts, limits: amounts }).optional();
const seLinuxOptions = z.object({ user: text, role: text, type: text, level: text }).optional();
const volumeMount = z.object({ name: z.string(), mountPath: text, subPath: text, subPathExpr: text, readOnly: flag });
const runAs = { runAsUser: integer, runAsGroup: integer };

const container = z.object({
  name: text,
  resources,
  securityContext: z.object({ ...runAs, privileged: flag, seLinuxOptions }).optional(),
  volumeMounts: z.array(volumeMount).optional(),
});

export const toleration = z.object({ key: text, operator: text, value: text, effect: text });

const podAffinity = z.object({ requiredDuringSchedulingIgnoredDuringExecution: z.array(z.object({})).optional() });

const podSpec = z.object({
  nodeName: text,
  schedulerName: text,
  runtimeClassName: text,
  schedulingGates: z.array(z.object({ name: text })).optional(),
  nodeSelector: labels.optional(),
  affinity: z
    .object({
      nodeAffinity: z.object({ requiredDuringSchedulingIgnoredDuringExecution: nodeSelector.optional() }).optional(),
      podAffinity: podAffinity.optional(),
      podAntiAffinity: podAffinity.optional(),
    })
    .optional(),
  tolerations: z.array(toleration).optional(),
  topologySpreadConstraints: z
    .array(z.object({ topologyKey: text, minDomains: integer, whenUnsatisfiable: text, nodeAffinityPolicy: text }))
    .optional(),
  os: z.object({ name: text }).optional(),
  resources,
  securityContext: z
    .object({
      ...runAs,
      fsGroup: integer,
      fsGroupChangePolicy: text,
      supplementalGroups: z.array(z.int()).optional(),
      seLinuxOptions,
      seLinuxChangePolicy: text,
    })
    .optional(),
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
    .object({
      'stowage.dev/skip': text,
      'stowage.dev/ownership': text,
      'stowage.dev/patched': text,
      'openshift.io/scc': text,
      'openshift.io/required-scc': text,
      'io.kubernetes.cri-o.TrySkipVolumeSELinuxLabel': text,
      'try-skip-volume-selinux-label.crio.io': text,
    })
    .optional(),
  ownerReferences,
});

export const podSchema = z.object({
  metadata: podMetadata.optional(),
  spec: podSpec,
  status: z.object({ phase: text }).optional(),
});

const mountingContainers = z
  .array(container.omit({ resources: true }).extend({ args: z.array(z.string()).optional() }))
  .optional();

/** The part of a pod that the view keeps. */
export const placedPodSchema = podSchema.extend({
  spec: podSpec.pick({ nodeName: true, affinity: true, securityContext: true }).extend({
    initContainers: mountingContainers,
    containers: mountingContainers,
    volumes: z.array(storageVolume).optional(),
  }),
});

export type Pod = z.infer<typeof podSchema>;
export type PlacedPodObject = z.infer<typeof placedPodSchema>;
export type PodVolume = z.infer<typeof volume>;
export type KeyFiles = z.infer<typeof keyFiles>;
export type Container = z.infer<typeof container>;
export type VolumeMount = z.infer<typeof volumeMount>;
export type Toleration = z.infer<typeof toleration>;
