import { hash } from 'node:crypto';
import * as z from 'zod';
import { getOwn } from '../util.js';
import { flag, integer, inTreeSources, labels, labelSelector, nodeSelector, ownerReferences } from './fields.js';
import { ownKeysAnd, present, quantity, storage, text, texts, timestamp } from './fields.js';
import type { OwnerReference } from './fields.js';
import { removedPluginIn } from './in-tree.js';
import { typeOf, type ObjectReference } from './resource.js';

const DIGEST = /^sha256:\w{16}$/;

export const claimAnnotations = ownKeysAnd(
  'volume.beta.kubernetes.io/storage-class',
  'volume.kubernetes.io/selected-node',
);

const dataSource = z.object({ apiGroup: text.nullable(), kind: text, name: text, namespace: text }).optional();

export const claimSpec = z
  .object({
    accessModes: texts,
    resources: z.object({ requests: storage, limits: storage }).optional(),
    selector: labelSelector.optional(),
    storageClassName: text,
    volumeAttributesClassName: text,
    volumeMode: text,
    volumeName: text,
    dataSource,
    dataSourceRef: dataSource,
  })
  .optional();

export const claimTemplateSchema = z.object({
  metadata: z.object({ name: text, annotations: claimAnnotations }).optional(),
  spec: claimSpec,
});

/** Of the other annotations only a digest is kept, which shows a change and holds no secret. */
const comparableAnnotations = labels.transform((all) => {
  const read = claimAnnotations.parse(all) ?? {};
  const digest = (value: string): string =>
    DIGEST.test(value) ? value : `sha256:${hash('sha256', value).slice(0, 16)}`;
  return Object.fromEntries(Object.entries(all).map(([key, value]) => [key, getOwn(read, key) ?? digest(value)]));
});

/** With all that the API server compares when a StatefulSet is updated. */
export const wholeClaimTemplate = claimTemplateSchema.extend({
  metadata: z
    .object({ name: text, labels: labels.optional(), annotations: comparableAnnotations.optional() })
    .optional(),
});

export type ClaimTemplate = z.infer<typeof wholeClaimTemplate>;

const storageVolume = z.object({
  name: z.string(),
  persistentVolumeClaim: z.object({ claimName: z.string(), readOnly: flag }).optional(),
  ephemeral: z.object({ volumeClaimTemplate: claimTemplateSchema }).optional(),
  ...inTreeSources,
});

const keyFiles = z.object({ defaultMode: integer, items: z.array(z.object({ mode: integer })).optional() });
const keySources = { secret: keyFiles.optional(), configMap: keyFiles.optional(), downwardAPI: keyFiles.optional() };

// Any other volume source keeps its key, or the trimmed volume would look like an emptyDir.
const volume = storageVolume
  .extend({
    ...keySources,
    projected: z
      .object({
        defaultMode: integer,
        sources: z.array(z.object({ ...keySources, podCertificate: present })).nullish(),
      })
      .optional(),
    csi: z.object({ driver: z.string(), readOnly: flag }).optional(),
    emptyDir: z.object({ medium: text }).optional(),
  })
  .catchall(z.unknown().transform((): unknown => ({})));

const amounts = z.record(z.string(), quantity).optional();
const resources = z.object({ requests: amounts, limits: amounts }).optional();
const seLinuxOptions = z.object({ user: text, role: text, type: text, level: text }).optional();
const volumeMount = z.object({ name: z.string(), mountPath: text, subPath: text, subPathExpr: text, readOnly: flag });
const runAs = { runAsUser: integer, runAsGroup: integer, runAsNonRoot: flag };

const container = z.object({
  name: text,
  resources,
  securityContext: z.object({ ...runAs, privileged: flag, seLinuxOptions }).optional(),
  volumeMounts: z.array(volumeMount).optional(),
  volumeDevices: z.array(z.object({ name: z.string() })).optional(),
});

export const toleration = z.object({ key: text, operator: text, value: text, effect: text });

const podAffinityTerm = z.object({
  topologyKey: text,
  labelSelector: labelSelector.nullish(),
  namespaces: texts,
  namespaceSelector: labelSelector.optional(),
  matchLabelKeys: texts,
  mismatchLabelKeys: texts,
});
const podAffinity = z.object({ requiredDuringSchedulingIgnoredDuringExecution: z.array(podAffinityTerm).optional() });

const spreadConstraint = podAffinityTerm.pick({ topologyKey: true, labelSelector: true, matchLabelKeys: true }).extend({
  maxSkew: integer,
  minDomains: integer,
  whenUnsatisfiable: text,
  nodeAffinityPolicy: text,
  nodeTaintsPolicy: text,
});

const podSpec = z.object({
  nodeName: text,
  schedulerName: text,
  runtimeClassName: text,
  priority: integer,
  priorityClassName: text,
  preemptionPolicy: text,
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
  topologySpreadConstraints: z.array(spreadConstraint).optional(),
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
  ephemeralContainers: z.array(container).optional(),
  volumes: z.array(volume).optional(),
});

export const CRIO_SKIPS_RELABELLING = [
  'io.kubernetes.cri-o.TrySkipVolumeSELinuxLabel',
  'try-skip-volume-selinux-label.crio.io',
];

export const podMetadata = z.object({
  name: text,
  generateName: text,
  namespace: text,
  uid: text,
  deletionTimestamp: text,
  labels: labels.optional(),
  annotations: ownKeysAnd('openshift.io/scc', 'openshift.io/required-scc', ...CRIO_SKIPS_RELABELLING),
  ownerReferences,
});

export const podSchema = z.object({
  metadata: podMetadata.optional(),
  spec: podSpec,
  status: z.object({ phase: text }).optional(),
});

/** Controllers that make a child for each revision, and the pods' label that holds one part of the child's name. */
const REVISIONS = [
  { child: 'ReplicaSet', label: 'pod-template-hash', kind: 'Deployment', apiVersion: 'apps/v1' },
  { child: 'ReplicaSet', label: 'rollouts-pod-template-hash', kind: 'Rollout', apiVersion: 'argoproj.io/v1alpha1' },
  {
    child: 'ReplicationController',
    label: 'deploymentconfig',
    kind: 'DeploymentConfig',
    apiVersion: 'apps.openshift.io/v1',
  },
];

const mountingContainers = z
  .array(container.omit({ resources: true, volumeDevices: true }).extend({ args: texts }))
  .optional();

/** The part of a pod that the view keeps. */
export const watchedPodSchema = podSchema.extend({
  metadata: podMetadata
    .extend({ labels: ownKeysAnd(...REVISIONS.map(({ label }) => label)), creationTimestamp: timestamp })
    .optional(),
  status: z
    .object({ phase: text, conditions: z.array(z.object({ type: z.string(), message: text })).optional() })
    .optional(),
  spec: podSpec
    .pick({
      nodeName: true,
      nodeSelector: true,
      schedulerName: true,
      priority: true,
      affinity: true,
      securityContext: true,
    })
    .extend({
      initContainers: mountingContainers,
      containers: mountingContainers,
      ephemeralContainers: mountingContainers,
      volumes: z.array(storageVolume).optional(),
    }),
});

/** The part of a pod without volumes that can attract or repel the pods that have some. */
export const neighbourSchema = podSchema.extend({
  metadata: podMetadata.omit({ generateName: true, uid: true, annotations: true }),
  spec: z.object({ nodeName: text, affinity: z.object({ podAntiAffinity: podAffinity.optional() }).optional() }),
});

export type Pod = z.infer<typeof podSchema>;
export type PodAffinityTerm = z.infer<typeof podAffinityTerm>;
export type SpreadConstraint = z.infer<typeof spreadConstraint>;
export type WatchedPod = z.infer<typeof watchedPodSchema>;
export type PodVolume = z.infer<typeof volume>;
export type KeyFiles = z.infer<typeof keyFiles>;
export type Container = z.infer<typeof container>;
export type VolumeMount = z.infer<typeof volumeMount>;
export type Toleration = z.infer<typeof toleration>;

/** Kubernetes names the claim of an ephemeral volume after its pod. */
export function claimNameOf(
  entry: z.infer<typeof storageVolume>,
  { metadata }: Pick<Pod, 'metadata'>,
): string | undefined {
  return entry.ephemeral ? `${metadata?.name ?? ''}-${entry.name}` : entry.persistentVolumeClaim?.claimName;
}

const WITHOUT_STORAGE = ['name', 'configMap', 'secret', 'projected', 'downwardAPI', 'emptyDir', 'image'];

/** A claim, or an inline volume that a driver or a file server has to provide. */
export function isStorageVolume(entry: PodVolume): boolean {
  return Object.keys(entry).some((key) => !WITHOUT_STORAGE.includes(key));
}

/** An inline volume that works only if the node has its driver or its in-tree plugin. */
export function needsInlineDriver(entry: PodVolume): boolean {
  return entry.csi !== undefined || removedPluginIn(entry) !== undefined;
}

/** Whether several nodes can have such a volume at once. */
export function isMultiNode({ accessModes = [] }: { accessModes?: readonly string[] } = {}): boolean {
  return accessModes.some(isMultiNodeMode);
}

export function isMultiNodeMode(mode: string): boolean {
  return mode.endsWith('Many');
}

export function allContainers({ spec }: Pod): Container[] {
  return [...(spec.initContainers ?? []), ...(spec.containers ?? [])];
}

export function allMounts(pod: Pod): VolumeMount[] {
  return allContainers(pod).flatMap(({ volumeMounts = [] }) => volumeMounts);
}

export function mountedNames(pod: Pod): Set<string> {
  return namesUnder(pod, 'volumeMounts');
}

export function deviceNames(pod: Pod): Set<string> {
  return namesUnder(pod, 'volumeDevices');
}

/** The volumes that a container mounts or uses as a device. The kubelet sets up no others. */
export function usedNames(pod: Pod): Set<string> {
  return namesUnder(pod, 'volumeMounts', 'volumeDevices');
}

function namesUnder(pod: Pod, ...lists: ('volumeMounts' | 'volumeDevices')[]): Set<string> {
  const names = new Set<string>();
  for (const container of allContainers(pod)) {
    for (const list of lists) for (const { name } of container[list] ?? []) names.add(name);
  }
  return names;
}

export function controllerOf({ metadata }: Pick<Pod, 'metadata'>): OwnerReference | undefined {
  return metadata?.ownerReferences?.find(({ controller }) => controller);
}

/** `namespace/Kind/name`, followed by the group of a custom kind. */
export function workloadKey(namespace: string, owner: ObjectReference): string {
  const { group } = typeOf(owner);
  return `${namespace}/${owner.kind}/${owner.name}${group.includes('.') ? `/${group}` : ''}`;
}

/** The parts of a `workloadKey`. `group` is absent for a built-in kind. */
export function parseWorkloadKey(key = ''): { namespace: string; kind: string; name: string; group?: string } {
  const [namespace = '', kind = '', name = '', group] = key.split('/');
  return { namespace, kind, name, group };
}

export function workloadOf(pod: Pick<Pod, 'metadata'>, namespace: string): string | undefined {
  const controller = controllerOf(pod);
  if (!controller) return undefined;
  for (const { child, label, kind, apiVersion } of REVISIONS) {
    const value = controller.kind === child ? pod.metadata?.labels?.[label] : undefined;
    const name = value && controller.name.slice(0, controller.name.lastIndexOf('-'));
    if (name && (name === value || controller.name === `${name}-${value}`))
      return workloadKey(namespace, { apiVersion, kind, name });
  }
  return workloadKey(namespace, controller);
}

/** Whoever removes a scheduling gate may first add tolerations and selectors. */
export function isGated({ spec }: Pod): boolean {
  return (spec.schedulingGates ?? []).length > 0;
}

export function usesStockScheduler({ spec }: { spec: { schedulerName?: string } }): boolean {
  return (spec.schedulerName || 'default-scheduler') === 'default-scheduler';
}
