import { z } from 'zod';
import { controllerOf } from '../cluster/records/pod.js';
import { flag, integer, ownerReferences, text } from '../cluster/schema/common.js';
import { podSchema, type Pod } from '../cluster/schema/pod.js';
import { claimTemplateSchema, type ClaimTemplate } from '../cluster/schema/storage.js';
import { isGated } from '../rules/affinity.js';
import { checkShape } from '../shape.js';
import { withLaterTolerations } from './later-tolerations.js';

/** The seven workload kinds, reduced to what they have in common. */
export interface Workload {
  /** The top-level workload that the pods are counted under: a Deployment, for its ReplicaSets too. */
  owner: { kind: string; name: string };
  /** The template, with the controller that its pods will have. */
  pod: Pod;
  /** Undefined for a DaemonSet. */
  replicas?: number;
  claimTemplates: ClaimTemplate[];
  firstOrdinal: number;
  isBeingDeleted: boolean;
  /** Its own controller made it from something that was admitted, and would be stuck on a refusal. */
  hasController: boolean;
  /** Its pods are gated or it is a suspended Job, so a queue may still change where they go. */
  canStillChange: boolean;
  /** A Job that another controller manages, as MultiKueue does in another cluster. */
  runsElsewhere: boolean;
}

export const WORKLOAD_KINDS = new Map([
  ['Deployment', { group: 'apps', controller: 'ReplicaSet' }],
  ['ReplicaSet', { group: 'apps', controller: 'ReplicaSet' }],
  ['StatefulSet', { group: 'apps', controller: 'StatefulSet' }],
  ['DaemonSet', { group: 'apps', controller: 'DaemonSet' }],
  ['ReplicationController', { group: '', controller: 'ReplicationController' }],
  ['Job', { group: 'batch', controller: 'Job' }],
  ['CronJob', { group: 'batch', controller: 'Job' }],
]);

const JOB_CONTROLLER = 'kubernetes.io/job-controller';

const metadata = z.object({ name: text, generateName: text, deletionTimestamp: text, ownerReferences }).optional();
const spec = z.object({
  template: podSchema,
  replicas: integer,
  parallelism: integer,
  completions: integer,
  suspend: flag,
  managedBy: text,
  ordinals: z.object({ start: integer }).optional(),
  volumeClaimTemplates: z.array(claimTemplateSchema).optional(),
});
const workloadSchema = z.object({ metadata, spec });
const cronJobSchema = z.object({ metadata, spec: z.object({ jobTemplate: z.object({ spec }) }) });

export function isWorkloadKind({ group, kind }: { group: string; kind: string }): boolean {
  return WORKLOAD_KINDS.get(kind)?.group === group;
}

/** Trims a workload to the fields that Stowage reads. */
export function workloadSchemaOf(kind: string): z.ZodType {
  return kind === 'CronJob' ? cronJobSchema : workloadSchema;
}

export function readWorkload(kind: string, raw: unknown): Workload {
  const { metadata, spec } =
    kind === 'CronJob' ? jobOf(checkShape(cronJobSchema, raw)) : checkShape(workloadSchema, raw);
  const name = metadata?.name ?? metadata?.generateName ?? '';
  const { group = '', controller: controllerKind = kind } = WORKLOAD_KINDS.get(kind) ?? {};
  const controller = { apiVersion: group ? `${group}/v1` : 'v1', kind: controllerKind, name, controller: true };
  const parent = controllerOf({ metadata });
  const replicas =
    controller.kind === 'Job' ? Math.min(spec.parallelism ?? 1, spec.completions ?? Infinity) : (spec.replicas ?? 1);
  const isSuspendedJob = controller.kind === 'Job' && spec.suspend === true;
  const template = withLaterTolerations(spec.template, isSuspendedJob);
  return {
    owner: kind === 'ReplicaSet' && parent?.kind === 'Deployment' ? parent : { kind, name },
    pod: { ...template, metadata: { ...template.metadata, ownerReferences: [controller] } },
    replicas: kind === 'DaemonSet' ? undefined : Math.max(replicas, 0),
    claimTemplates: kind === 'StatefulSet' ? (spec.volumeClaimTemplates ?? []) : [],
    firstOrdinal: spec.ordinals?.start ?? 0,
    isBeingDeleted: metadata?.deletionTimestamp !== undefined,
    hasController: parent !== undefined,
    canStillChange: isSuspendedJob || isGated(template),
    runsElsewhere: (spec.managedBy ?? JOB_CONTROLLER) !== JOB_CONTROLLER,
  };
}

function jobOf({ metadata, spec }: z.infer<typeof cronJobSchema>): z.infer<typeof workloadSchema> {
  return { metadata, spec: spec.jobTemplate.spec };
}
