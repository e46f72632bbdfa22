import * as z from 'zod';
import { text, timeOf, timestamp, type Term } from '../../kube/fields.js';
import { hasFinished, inTreeDisk, objectKey, requiredTerms, resource, storedPodSchema } from '../../kube/index.js';
import type { Disk } from '../../kube/index.js';
import { claimNameOf, watchedPodSchema, workloadOf, type WatchedPod } from '../../kube/pod.js';
import { interned, mapDefined, shared, withRareFields } from '../../util.js';
import { SKIP } from '../annotations.js';
import { defineKind, NO_SETTINGS, type ViewSettings } from '../kind.js';
import { PATCHED } from '../patch-record.js';

export interface PodRecord {
  name: string;
  namespace: string;
  uid?: string;
  nodeName?: string;
  claimNames: readonly string[];
  inlineDisks: readonly Disk[];
  /** The workload that the pod is a replica of, as `workloadKey` gives it. */
  workload?: string;
  /** Absent if it is 0. */
  priority?: number;
  isRunning: boolean;
  isTerminating: boolean;
  createdAt?: number;
  /** What the rules need to know of it. A `PodFact` reads its own entry. */
  facts?: Readonly<Record<string, unknown>>;
  /** Kept only while the pod waits for a node. */
  skip?: string;
  /** Its patch record and required terms, kept only while it waits for a node and is not being deleted. */
  patched?: { record: string; terms: readonly Term[] };
}

const MAX_SKIP_LENGTH = 512;
const NONE: readonly never[] = [];

const asItIs = <T>(text: T): T => text;

/** Only the view passes `settings`. Its records stay, so they share their strings, which takes time. */
export function toPodRecord(pod: WatchedPod, settings?: ViewSettings): PodRecord {
  const { podFacts } = settings ?? NO_SETTINGS;
  const share = settings ? interned : asItIs;
  const { name = '', namespace = 'default', uid, deletionTimestamp, annotations } = pod.metadata ?? {};
  const { nodeName, volumes = [] } = pod.spec;
  const claimNames = mapDefined(volumes, (volume) => share(claimNameOf(volume, pod)));
  const inlineDisks = mapDefined(volumes, inTreeDisk);
  const record = nodeName || deletionTimestamp ? undefined : annotations?.[PATCHED];
  const terms = requiredTerms(pod);
  const facts = claimNames.length + inlineDisks.length > 0 ? podFacts.map((each) => [each.name, each.read(pod)]) : [];
  const kept: PodRecord = {
    name,
    namespace: share(namespace),
    uid,
    nodeName: share(nodeName || undefined),
    // `slice` drops the array's spare capacity, to save memory.
    claimNames: claimNames.length > 0 ? claimNames.slice() : NONE,
    inlineDisks: inlineDisks.length > 0 ? inlineDisks : NONE,
    workload: share(workloadOf(pod, namespace)),
    isRunning: pod.status?.phase === 'Running',
    isTerminating: deletionTimestamp !== undefined,
    createdAt: timeOf(pod.metadata?.creationTimestamp),
    facts: facts.some(([, fact]) => fact) ? shared(Object.fromEntries(facts) as Record<string, unknown>) : undefined,
  };
  return withRareFields(kept, {
    priority: pod.spec.priority || undefined,
    skip: nodeName ? undefined : share(annotations?.[SKIP]?.slice(0, MAX_SKIP_LENGTH)),
    patched: record && terms ? { record, terms } : undefined,
  });
}

export function claimKeysOf({ namespace, claimNames }: Pick<PodRecord, 'namespace' | 'claimNames'>): string[] {
  return claimNames.map((name) => objectKey({ namespace, name }));
}

export function hasVolumes({ claimNames, inlineDisks }: PodRecord): boolean {
  return claimNames.length > 0 || inlineDisks.length > 0;
}

export const PODS = defineKind({
  ...resource('', 'Pod', 'pods'),
  isNamespaced: true,
  isUsableDuringRelist: true,
  verbs: ['get'],
  // Finished pods hold no attach slot.
  fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed',
  schema: watchedPodSchema,
  snapshotSchema: storedPodSchema,
  record(object, settings) {
    const pod = toPodRecord(object, settings);
    // A pod with no volumes matters only until it is bound: the binding guard must know that it has none.
    return hasFinished(object) || (pod.nodeName && !hasVolumes(pod)) ? undefined : pod;
  },
  indexes: {
    node: (pod: PodRecord) => pod.nodeName,
    placedReplicaOf: (pod: PodRecord) => pod.nodeName && pod.workload,
    holding: (pod: PodRecord) => pod.nodeName && claimKeysOf(pod),
    waitingWith: (pod: PodRecord) => pod.patched && 'patch',
  },
});

/** A pod that has ended and still exists. It keeps its claims from being deleted, and may have written to them. */
export interface FinishedPod extends Pick<PodRecord, 'name' | 'namespace' | 'claimNames' | 'facts'> {
  finishedAt: number;
}

const endTimes = z
  .array(z.object({ state: z.object({ terminated: z.object({ finishedAt: timestamp }).optional() }).optional() }))
  .optional();

/** These hold no attach slot, so they are kept apart from PODS. */
export const FINISHED_PODS = defineKind({
  ...resource('', 'Pod', 'pods'),
  isNamespaced: true,
  isUsableDuringRelist: true,
  fieldSelector: 'status.phase!=Pending,status.phase!=Running,status.phase!=Unknown',
  schema: watchedPodSchema.extend({
    status: z.object({ phase: text, initContainerStatuses: endTimes, containerStatuses: endTimes }).optional(),
  }),
  record(object, settings): FinishedPod | undefined {
    // An ephemeral volume ends with its pod.
    const spec = { ...object.spec, volumes: object.spec.volumes?.filter((each) => each.persistentVolumeClaim) };
    const { name, namespace, nodeName, claimNames, facts, createdAt } = toPodRecord({ ...object, spec }, settings);
    if (!hasFinished(object) || !nodeName || claimNames.length === 0) return undefined;
    const { initContainerStatuses = [], containerStatuses = [] } = object.status ?? {};
    const ends = [...initContainerStatuses, ...containerStatuses].map(
      ({ state }) => timeOf(state?.terminated?.finishedAt) ?? 0,
    );
    return { name, namespace, claimNames, facts, finishedAt: Math.max(createdAt ?? 0, ...ends) };
  },
  indexes: { claim: (pod: FinishedPod) => claimKeysOf(pod) },
});
