import { z } from 'zod';
import { objectKey, resource, text, timeOf, timestamp, type ObjectReference, type Pod } from '../../kube/index.js';
import { defineKind, type Records } from '../kind.js';

export const SLOW_WALK = 'VolumePermissionChangeInProgress';
const STORAGE_REASONS = [SLOW_WALK, 'FailedMount', 'FailedMapVolume', 'FailedAttachVolume', 'ProvisioningFailed'];
/** A slow relabel has no reason of its own. These are the container runtimes' words for it. */
export const SLOW_RELABEL = /at stage container volume configuration|relabel failed|OCI options: relabel/;
const MAX_MESSAGE_LENGTH = 1024;

export interface StorageEvent {
  /** With `namespace` and `name`, the object that it is about. */
  kind: string;
  namespace: string;
  name: string;
  uid?: string;
  reason: string;
  message: string;
  at: number;
}

const eventSchema = z.object({
  metadata: z.object({ name: z.string(), namespace: text }),
  involvedObject: z.object({ kind: text, name: text, uid: text }),
  reason: text,
  message: text,
  lastTimestamp: timestamp,
  eventTime: timestamp,
});

export const EVENTS = defineKind({
  ...resource('', 'Event', 'events'),
  isNamespaced: true,
  isAdvisory: true,
  isUncached: true,
  // The webhook watches only these. Commands that read the cluster once use all warnings, to explain stuck pods.
  fieldSelector: `reason=${SLOW_WALK}`,
  readOnceSelector: 'type=Warning',
  verbs: ['create'],
  schema: eventSchema,
  record({ metadata, involvedObject, reason = '', message = '', ...times }): StorageEvent | undefined {
    if (!STORAGE_REASONS.includes(reason) && !(reason === 'Failed' && SLOW_RELABEL.test(message))) return undefined;
    const [{ kind = '', name = '', uid }, { namespace = 'default' }] = [involvedObject, metadata];
    const at = timeOf(times.lastTimestamp ?? times.eventTime) ?? 0;
    return { kind, namespace, name, uid, reason, message: message.slice(0, MAX_MESSAGE_LENGTH), at };
  },
  indexes: { about: (event: StorageEvent) => `${event.kind} ${objectKey(event)}` },
});

/** Newest first, and without those of an earlier object of the same name. */
export function eventsAbout(view: Records, object: ObjectReference): StorageEvent[] {
  return [...view.where(EVENTS, 'about', `${object.kind} ${objectKey(object)}`)]
    .filter(({ uid }) => !uid || !object.uid || uid === object.uid)
    .sort((a, b) => b.at - a.at);
}

export function eventsAboutPod({
  pod,
  namespace,
  view,
}: {
  pod: Pod;
  namespace: string;
  view: Records;
}): StorageEvent[] {
  return eventsAbout(view, { kind: 'Pod', namespace, name: pod.metadata?.name ?? '', uid: pod.metadata?.uid });
}
