import * as z from 'zod';
import { flag, integer, labels, ownKeysAnd, quantity, readyCondition, taints, text, texts } from '../../kube/fields.js';
import { timeOf } from '../../kube/fields.js';
import type { Labels, Taint } from '../../kube/fields.js';
import { isNodeScopedKey, objectKey, parseQuantity, resource } from '../../kube/index.js';
import { CORDONED, NOT_READY, UNREACHABLE } from '../../kube/taints.js';
import { defineKind } from '../kind.js';

export const LEGACY_LIMIT_PREFIX = 'attachable-volumes-';

const nodeSchema = z.object({
  metadata: z.object({
    name: z.string(),
    creationTimestamp: text,
    labels: labels.optional(),
    annotations: z
      .object({
        'volumes.kubernetes.io/controller-managed-attach-detach': text,
        'cluster.x-k8s.io/cluster-namespace': text,
        'cluster.x-k8s.io/cluster-name': text,
      })
      .optional(),
  }),
  spec: z.object({ unschedulable: flag, taints }).optional(),
  status: z
    .object({
      allocatable: z
        .record(z.string(), quantity)
        .transform((all) => Object.fromEntries(Object.entries(all).filter(([n]) => n.startsWith(LEGACY_LIMIT_PREFIX))))
        .optional(),
      conditions: readyCondition,
      nodeInfo: z.object({ kubeletVersion: text, osImage: text }).optional(),
    })
    .optional(),
});

export const csiNodeSchema = z.object({
  metadata: z.object({ name: z.string(), annotations: ownKeysAnd() }),
  spec: z
    .object({
      // The API server prints null until a driver registers.
      drivers: z
        .array(
          z.object({
            name: z.string(),
            allocatable: z.object({ count: integer }).optional(),
            topologyKeys: texts.nullable(),
          }),
        )
        .nullish(),
    })
    .optional(),
});
export type CsiNodeObject = z.infer<typeof csiNodeSchema>;

/** A Node joined with its CSINode. */
export interface Node {
  name: string;
  labels: Labels;
  /** A cordon and a failed Ready condition are listed as the taints that they become. */
  taints: Taint[];
  /** The `attachable-volumes-*` resources. */
  legacyLimits: Readonly<Record<string, number>>;
  /** The 34 of v1.34.3. */
  kubeletMinor?: number;
  /** Whether it enforces SELinux on containers. Undefined if its operating system can be set up either way. */
  enforcesSeLinux?: boolean;
  attachedByController: boolean;
  /** The `namespace/name` of its Cluster, if Cluster API made it. */
  cluster?: string;
  /** The status of its Ready condition. */
  readiness?: string;
  readinessChangedAt?: number;
  /** When it last joined, changed its readiness or lost a driver. Drivers may be missing for a while after that. */
  unsettledAt?: number;
  /** The count that the scheduler sees for each driver, and whether the driver can tie a volume to one node. */
  drivers: { driver: string; count?: number; isPerNode?: boolean }[];
  /** Stowage's own annotations on its CSINode. */
  annotations?: Labels;
}

function toNode({ metadata, spec, status }: z.infer<typeof nodeSchema>): Node {
  const taints = [...(spec?.taints ?? [])];
  if (spec?.unschedulable) taints.push({ key: CORDONED, effect: 'NoSchedule' });
  const [ready] = status?.conditions ?? [];
  if (ready && ready.status !== 'True')
    taints.push({ key: ready.status === 'Unknown' ? UNREACHABLE : NOT_READY, effect: 'NoSchedule' });
  const legacyLimits = Object.entries(status?.allocatable ?? {}).map(([name, n]) => [name, parseQuantity(n)] as const);
  const readinessChangedAt = timeOf(ready?.lastTransitionTime);
  const minor = /^v?1\.(\d+)/.exec(status?.nodeInfo?.kubeletVersion ?? '')?.[1];
  const { 'cluster.x-k8s.io/cluster-namespace': namespace, 'cluster.x-k8s.io/cluster-name': name } =
    metadata.annotations ?? {};
  return {
    name: metadata.name,
    labels: metadata.labels ?? {},
    taints,
    legacyLimits: Object.fromEntries(legacyLimits),
    kubeletMinor: minor === undefined ? undefined : Number(minor),
    enforcesSeLinux: enforcesSeLinux(status?.nodeInfo?.osImage),
    attachedByController:
      metadata.annotations?.['volumes.kubernetes.io/controller-managed-attach-detach'] !== undefined,
    cluster: name && objectKey({ namespace, name }),
    readiness: ready?.status,
    readinessChangedAt,
    unsettledAt: Math.max(timeOf(metadata.creationTimestamp) ?? 0, readinessChangedAt ?? 0) || undefined,
    drivers: [],
  };
}

export const NODES = defineKind({
  ...resource('', 'Node', 'nodes'),
  verbs: ['get'],
  schema: nodeSchema,
  record: toNode,
});

export const CSI_NODES = defineKind({
  ...resource('storage.k8s.io', 'CSINode', 'csinodes'),
  verbs: ['get', 'update'],
  schema: csiNodeSchema,
  record: ({ metadata, spec }): Pick<Node, 'drivers' | 'annotations'> => ({
    drivers: (spec?.drivers ?? []).map(({ name, allocatable, topologyKeys }) => ({
      driver: name,
      count: allocatable?.count,
      isPerNode: topologyKeys?.some(isNodeScopedKey),
    })),
    annotations: metadata.annotations,
  }),
});

/** Why the node takes no new pods, or runs none, if so. */
export function whyUnavailable({ taints }: Node): 'unreachable' | 'not ready' | 'cordoned' | undefined {
  const has = (key: string): boolean => taints.some((taint) => taint.key === key);
  return has(UNREACHABLE) ? 'unreachable' : has(NOT_READY) ? 'not ready' : has(CORDONED) ? 'cordoned' : undefined;
}

function enforcesSeLinux(osImage = ''): boolean | undefined {
  if (/^(Red Hat Enterprise Linux CoreOS|CentOS Stream CoreOS|Bottlerocket)/.test(osImage)) return true;
  return /^(Ubuntu|Debian|Container-Optimized OS|Windows|K3s)/.test(osImage) ? false : undefined;
}
