import * as z from 'zod';
import { driverMessage, SLOW_RELABEL, SUBPATH_ERROR, text, timeOf, timestamp, type Pod } from '../../kube/index.js';
import { objectKey, resource, type ObjectReference } from '../../kube/resource.js';
import { compareText } from '../../util.js';
import { defineKind, type Records } from '../kind.js';
import { CLAIMS, type Claim } from './claims.js';

export const SLOW_WALK = 'VolumePermissionChangeInProgress';
/** The kubelet pulls images only once the volumes are mounted, and no status shows that it has got so far. */
export const PULLING = 'Pulling';
export const ALL_WARNINGS = 'Event.type';

/** The reasons whose messages a snapshot keeps. Others can quote a probe's output, a command, an image or a variable. */
const QUOTED_REASONS = new RegExp(
  'Volume|Mount|Attach|Provision|Resize|Snapshot|Binding|Claim|^Storage|' +
    '^(FailedScheduling|FailedCreatePodSandBox|NetworkNotReady|NodeNotReady|MissingClusterDNS|Evicted)$',
);
const QUOTED_MESSAGES =
  /^Back-off restarting|exceeded quota|error looking up service account|persistentvolumeclaims? "|\.stowage\.dev" denied/i;

/** A Warning Event, or one that says that an image is being pulled. */
export interface ObjectEvent {
  /** With `namespace` and `name`, the object that it is about. */
  kind: string;
  namespace: string;
  name: string;
  uid?: string;
  reason: string;
  /** Empty if a snapshot has left it out. */
  message: string;
  at: number;
}

const eventSchema = z.object({
  metadata: z.object({ name: z.string(), namespace: text }),
  involvedObject: z.object({ kind: text, name: text, uid: text }),
  type: text,
  reason: text,
  message: driverMessage,
  lastTimestamp: timestamp,
  eventTime: timestamp,
  series: z.object({ lastObservedTime: timestamp }).optional(),
});

function isQuoted({ reason = '', message = '' }: z.infer<typeof eventSchema>): boolean {
  return (
    QUOTED_REASONS.test(reason) ||
    [QUOTED_MESSAGES, SLOW_RELABEL, SUBPATH_ERROR].some((each) => each.test(message.replace(/^Error: /, '')))
  );
}

export const EVENTS = defineKind({
  ...resource('', 'Event', 'events'),
  isNamespaced: true,
  isAdvisory: true,
  concernsOwnNamespace: true,
  isUncached: true,
  // The webhook watches only these. The commands explain by the others too.
  fieldSelector: `reason=${SLOW_WALK}`,
  readOnceSelectors: ['type=Warning', `reason=${PULLING}`],
  verbs: ['create'],
  schema: eventSchema,
  snapshotSchema: eventSchema.transform((event) => (isQuoted(event) ? event : { ...event, message: undefined })),
  laterFields: [ALL_WARNINGS],
  record({ metadata, involvedObject, type, reason = '', message = '', ...times }): ObjectEvent | undefined {
    if (type === 'Normal' && reason !== PULLING) return undefined;
    const [{ kind = '', name = '', uid }, { namespace = 'default' }] = [involvedObject, metadata];
    const at = timeOf(times.series?.lastObservedTime ?? times.lastTimestamp ?? times.eventTime) ?? 0;
    return { kind, namespace, name, uid, reason, message, at };
  },
  indexes: { about: (event: ObjectEvent) => `${event.kind} ${objectKey(event)}` },
});

function newestFirst(a: ObjectEvent, b: ObjectEvent): number {
  return b.at - a.at || compareText(a.message, b.message);
}

/** Newest first, and without those of an earlier object of the same name. */
export function eventsAbout(view: Records, { kind, name, namespace = 'default', uid }: ObjectReference): ObjectEvent[] {
  return [...view.where(EVENTS, 'about', `${kind} ${objectKey({ namespace, name })}`)]
    .filter((event) => !event.uid || !uid || event.uid === uid)
    .sort(newestFirst);
}

export function eventsAboutPod({
  pod,
  namespace,
  view,
}: {
  pod: Pod;
  namespace: string;
  view: Records;
}): ObjectEvent[] {
  return eventsAbout(view, { kind: 'Pod', namespace, name: pod.metadata?.name ?? '', uid: pod.metadata?.uid });
}

export function eventsAboutClaim({ name, namespace, progress }: Claim, view: Records): ObjectEvent[] {
  return eventsAbout(view, { kind: CLAIMS.kind, name, namespace, uid: progress?.uid });
}

const PARENT_KINDS = new Map([
  ['ReplicaSet', ['Deployment', 'Rollout']],
  ['ReplicationController', ['DeploymentConfig']],
  ['Job', ['CronJob']],
]);

/** A snapshot has no ReplicaSets, but their names say whose they are. */
function parentsOf({ kind, namespace, name }: ObjectEvent): string[] {
  return (PARENT_KINDS.get(kind) ?? []).map((parent) => `${parent} ${namespace}/${name.replace(/-[^-]*$/, '')}`);
}

/** With those of the ReplicaSets or Jobs that make its pods. */
export function eventsAboutWorkload(view: Records, workload: ObjectReference): ObjectEvent[] {
  const ofChildren = view.where(EVENTS, parentsOf, `${workload.kind} ${objectKey(workload)}`);
  return [...eventsAbout(view, workload), ...ofChildren].sort(newestFirst);
}
