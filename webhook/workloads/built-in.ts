import * as z from 'zod';
import {
  controllerOf,
  flag,
  integer,
  labels,
  labelsMatch,
  podSchema,
  text,
  wholeClaimTemplate,
  type Pod,
} from '../kube/index.js';
import { isSameType, resource, typeOf, type GroupKind, type Path, type Resource } from '../kube/resource.js';
import { fromTemplate, referenceTo, rollingUpdate, surgesFirst, withClaimTemplates, withFields } from './workload.js';
import { workloadMetadata, workloadName } from './workload.js';
import type { Adapter, Workload } from './workload.js';

const replicated = z.object({ metadata: workloadMetadata, spec: z.object({ template: podSchema, replicas: integer }) });
type Replicated = z.infer<typeof replicated>;

function readReplicated(kind: GroupKind, { metadata, spec }: Replicated, podController?: GroupKind): Workload {
  const owner = referenceTo(kind, workloadName(metadata));
  const path = ['spec', 'template', 'spec'];
  const workload = fromTemplate(metadata, { pod: spec.template, path, owner, podController });
  const fields = { replicas: ['spec', 'replicas'], strategy: ['spec', 'strategy'] };
  return withFields({ ...workload, replicas: spec.replicas ?? 1 }, fields);
}

const deployment = replicated.extend({
  spec: replicated.shape.spec.extend({
    strategy: z.object({ type: text, rollingUpdate: rollingUpdate.nullish() }).optional(),
  }),
});

export const DEPLOYMENT: Adapter<z.infer<typeof deployment>> = {
  ...resource('apps', 'Deployment', 'deployments'),
  isIntermediateOwner: true,
  isScalable: true,
  schema: deployment,
  read(object) {
    const { replicas = 1, strategy } = object.spec;
    const surges = strategy?.type !== 'Recreate' && surgesFirst(replicas, strategy?.rollingUpdate ?? undefined);
    return [{ ...readReplicated(DEPLOYMENT, object, REPLICA_SET), surge: surges ? 'rollingUpdate' : undefined }];
  },
};

/** A kind that keeps one revision's replicas. Its pods are counted under its Deployment, or the like, if it has one. */
function revisionAdapter(type: Resource): Adapter<Replicated> {
  function read(object: Replicated): Workload[] {
    const parent = controllerOf(object);
    const isRolledOut =
      parent && (isSameType(typeOf(parent), DEPLOYMENT) || ['Rollout', 'DeploymentConfig'].includes(parent.kind));
    return [{ ...readReplicated(type, object), ...(isRolledOut && { owner: parent }) }];
  }
  const behaviour = { carriesOnAfterRefusal: true, replacesEvicted: true };
  return { ...type, ...behaviour, isIntermediateOwner: true, isScalable: true, schema: replicated, read };
}

export const REPLICA_SET = revisionAdapter(resource('apps', 'ReplicaSet', 'replicasets'));
export const REPLICATION_CONTROLLER = revisionAdapter(resource('', 'ReplicationController', 'replicationcontrollers'));

/** An older snapshot has only a part of each claim template, and no StatefulSet without volumes. */
export const WHOLE_CLAIM_TEMPLATES = 'StatefulSet.spec.volumeClaimTemplates';

const statefulSet = replicated.extend({
  spec: replicated.shape.spec.extend({
    ordinals: z.object({ start: integer }).optional(),
    selector: z.object({ matchLabels: labels.optional() }).optional(),
    volumeClaimTemplates: z.array(wholeClaimTemplate).optional(),
    updateStrategy: z.object({ type: text, rollingUpdate: z.object({ partition: integer }).nullish() }).optional(),
  }),
  status: z.object({ updateRevision: text }).optional(),
});

/** It stops at the first pod that is refused, and never creates the healthy ones after it. So does a DaemonSet. */
export const STATEFUL_SET: Adapter<z.infer<typeof statefulSet>> = {
  ...resource('apps', 'StatefulSet', 'statefulsets'),
  replacesEvicted: true,
  isIntermediateOwner: true,
  isScalable: true,
  schema: statefulSet,
  read(object) {
    const { ordinals, selector } = object.spec;
    const own = { isStatefulSet: true, firstOrdinal: ordinals?.start, selector: selector?.matchLabels };
    const workload = { ...readReplicated(STATEFUL_SET, object), ...own };
    return [withClaimTemplates(workload, object.spec.volumeClaimTemplates, ['spec', 'volumeClaimTemplates'])];
  },
};

/** How many replicas of its StatefulSet come before the pod of this name. */
export function predecessorsOf(name: string, { ordinals }: { ordinals?: { start?: number } }): number {
  return Number(name.slice(name.lastIndexOf('-') + 1)) - (ordinals?.start ?? 0);
}

export const asStatefulSet = (workload: object): z.infer<typeof statefulSet> | undefined =>
  statefulSet.safeParse(workload).data;

/** The template from which a StatefulSet will create the pod again, if the pod is from an earlier one. */
export function newerTemplate(
  { spec, status }: z.infer<typeof statefulSet>,
  { metadata: { name = '', labels: own } = {}, spec: old }: Pod,
): Pod['spec'] | undefined {
  const { type, rollingUpdate: rolling } = spec.updateStrategy ?? {};
  if (predecessorsOf(name, spec) < (rolling?.partition ?? 0)) return undefined;
  const isOutdated = status?.updateRevision
    ? status.updateRevision !== own?.['controller-revision-hash']
    : type === 'OnDelete' || !labelsMatch(spec.template.spec.nodeSelector ?? {}, old.nodeSelector ?? {});
  return isOutdated ? spec.template.spec : undefined;
}

export const DAEMON_SET: Adapter<Replicated> = {
  ...resource('apps', 'DaemonSet', 'daemonsets'),
  coversEveryNode: true,
  schema: replicated,
  read: (object) => [{ ...readReplicated(DAEMON_SET, object), replicas: undefined }],
};

const JOB_CONTROLLER = 'kubernetes.io/job-controller';
const jobSpec = z.object({
  template: podSchema,
  parallelism: integer,
  completions: integer,
  suspend: flag,
  managedBy: text,
  backoffLimit: integer,
  podFailurePolicy: z.object({ rules: z.array(z.object({ action: text })).optional() }).optional(),
});
const job = z.object({ metadata: workloadMetadata, spec: jobSpec });
const cronJob = z.object({ metadata: workloadMetadata, spec: z.object({ jobTemplate: z.object({ spec: jobSpec }) }) });

/** An eviction counts as a failure, unless a `podFailurePolicy` ignores it. */
export function failsOnEviction(workload: object): boolean {
  const spec = job.safeParse(workload).data?.spec ?? cronJob.safeParse(workload).data?.spec.jobTemplate.spec;
  return spec?.backoffLimit === 0 && !spec.podFailurePolicy?.rules?.some(({ action }) => action === 'Ignore');
}

/** Its pods are never evicted: a Job would count that against its `backoffLimit`. */
export const JOB: Adapter<z.infer<typeof job>> = {
  ...resource('batch', 'Job', 'jobs'),
  carriesOnAfterRefusal: true,
  isIntermediateOwner: true,
  schema: job,
  read: (object) => readJob(JOB, object, ['spec']),
};

export const CRON_JOB: Adapter<z.infer<typeof cronJob>> = {
  ...resource('batch', 'CronJob', 'cronjobs'),
  schema: cronJob,
  read: ({ metadata, spec }) =>
    readJob(CRON_JOB, { metadata, spec: spec.jobTemplate.spec }, ['spec', 'jobTemplate', 'spec']),
};

function readJob(kind: GroupKind, { metadata, spec }: z.infer<typeof job>, path: Path): Workload[] {
  const { template, parallelism = 1, completions = Infinity, managedBy = JOB_CONTROLLER, suspend } = spec;
  const owner = referenceTo(kind, workloadName(metadata));
  const pods = { pod: template, path: [...path, 'template', 'spec'], owner, podController: JOB, isSuspended: suspend };
  const [replicas, runsElsewhere] = [Math.min(parallelism, completions), managedBy !== JOB_CONTROLLER];
  const workload = { ...fromTemplate(metadata, pods), replicas, runsElsewhere };
  return [withFields(workload, { replicas: [...path, 'parallelism'] })];
}
