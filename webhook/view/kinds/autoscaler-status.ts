// The two objects that cluster-autoscaler leaves in the cluster. Any tenant can write objects of the same names.
import { JSON_SCHEMA, load } from 'js-yaml';
import * as z from 'zod';
import { integer, objectKey, resource, text, timeOf, timestamp } from '../../kube/index.js';
import { defineKind, type AutoscalerSettings } from '../kind.js';

const STATUS_NAME = 'cluster-autoscaler-status';
const LEASE_NAME = 'cluster-autoscaler';
const SYSTEM_NAMESPACES = ['kube-system', 'openshift-machine-api'];
/** Room for some 400 groups. A longer status counts as unreadable. */
const MAX_STATUS_LENGTH = 512 * 1024;
const MAX_GROUPS = 1000;
const HOUR_MS = 60 * 60_000;

const statusSchema = z.object({
  autoscalerStatus: z.literal('Running'),
  nodeGroups: z
    .array(
      z.object({
        name: z.string(),
        // A count of zero is left out.
        health: z.object({
          maxSize: integer,
          nodeCounts: z.object({ registered: z.object({ total: integer }).optional() }).optional(),
        }),
      }),
    )
    .max(MAX_GROUPS)
    .default([]),
});

type Status = z.infer<typeof statusSchema>;

const GROUP_IN_PROSE = /^ *Name: +(\S+)\r?\n *Health: [^\n]{0,200} registered=(\d+) [^\n]{0,200}maxSize=(\d+)/gm;

/** YAML from cluster-autoscaler 1.30, and prose before. Undefined while it starts, and for anything else. */
function readStatus(status: string): Status | undefined {
  if (status.length > MAX_STATUS_LENGTH) return undefined;
  try {
    if (!status.includes('\nCluster-wide:')) return statusSchema.parse(loadWithoutAliases(status));
    const nodeGroups = [...status.matchAll(GROUP_IN_PROSE)].map(([, name = '', total, maxSize]) => ({
      name,
      health: { maxSize: Number(maxSize), nodeCounts: { registered: { total: Number(total) } } },
    }));
    return statusSchema.parse({ autoscalerStatus: 'Running', nodeGroups });
  } catch {
    return undefined;
  }
}

/** The autoscaler writes no anchors, and a few aliases can make a small text stand for gigabytes. */
function loadWithoutAliases(yaml: string): unknown {
  return load(yaml, {
    schema: JSON_SCHEMA,
    listener(_, state) {
      if ((state as { anchor?: string | null }).anchor) throw new Error('it has an anchor');
    },
  });
}

const metadata = z.object({ name: z.string(), namespace: text });
type Metadata = z.infer<typeof metadata>;

export function isSystemNamespace(namespace: string | undefined): boolean {
  return SYSTEM_NAMESPACES.includes(namespace ?? '');
}

export function isTrustedStatus(object: Metadata, { clusterAutoscaler: { status } }: AutoscalerSettings): boolean {
  return status ? objectKey(object) === status : object.name === STATUS_NAME && isSystemNamespace(object.namespace);
}

export interface AutoscalerStatus {
  name: string;
  namespace?: string;
  /** The groups that have no node and may grow. Undefined if the status does not say, or was not read. */
  emptyGroups?: string[];
}

export const AUTOSCALER_STATUS = defineKind({
  ...resource('', 'ConfigMap', 'configmaps'),
  isNamespaced: true,
  isAdvisory: true,
  isRestricted: true,
  select({ clusterAutoscaler: { status } }) {
    const [namespace, name = STATUS_NAME] = status?.split('/') ?? [];
    return { namespace, fieldSelector: `metadata.name=${name}` };
  },
  schema: z.object({ metadata, data: z.object({ status: text }).optional() }),
  // Only the counts are kept, as JSON, which is YAML too: the rest is times that change every few seconds.
  reduce(object, settings) {
    const status = isTrustedStatus(object.metadata, settings) ? readStatus(object.data?.status ?? '') : undefined;
    return { metadata: object.metadata, data: status && { status: JSON.stringify(status) } };
  },
  record({ metadata: { name, namespace }, data }): AutoscalerStatus | undefined {
    if (!data?.status) return name === STATUS_NAME ? { name, namespace } : undefined;
    const groups = (JSON.parse(data.status) as Status).nodeGroups;
    const empty = groups.filter(({ health }) => health.maxSize && !health.nodeCounts?.registered?.total);
    return { name, namespace, emptyGroups: empty.map((group) => group.name) };
  },
});

export interface AutoscalerLease {
  namespace: string;
  renewedAt: number;
}

/** cluster-autoscaler deletes its status when it exits, but its Lease stays. */
export const AUTOSCALER_LEASES = defineKind({
  ...resource('coordination.k8s.io', 'Lease', 'leases'),
  isNamespaced: true,
  isAdvisory: true,
  isRestricted: true,
  select: ({ clusterAutoscaler }) =>
    clusterAutoscaler.status ? undefined : { fieldSelector: `metadata.name=${LEASE_NAME}` },
  schema: z.object({ metadata, spec: z.object({ renewTime: timestamp }).optional() }),
  record({ metadata: { name, namespace = 'default' }, spec }): AutoscalerLease | undefined {
    // It is renewed every two seconds, and the hour is all that matters.
    const renewedAt = Math.ceil((timeOf(spec?.renewTime) ?? Infinity) / HOUR_MS) * HOUR_MS;
    return name === LEASE_NAME ? { namespace, renewedAt } : undefined;
  },
});
