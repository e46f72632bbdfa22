// Pods that are stuck on a node which refuses to attach their volumes.
import { createHash } from 'node:crypto';
import { instanceTypeLabel, isMultiNode, objectKey, parseWorkloadKey } from '../../kube/index.js';
import { antiAffinityKeys, followsOtherPods, schedulableNow } from '../../placement/index.js';
import { byName, getOwn } from '../../util.js';
import { ATTACHMENTS, holdersOf, PODS, usedSlots } from '../../view/index.js';
import type { Attachment, CsiNodeObject, IndexedNode, PodRecord, View } from '../../view/index.js';
import { clip, eviction, type StoredSubject } from '../kit.js';
import type { Finding, Settings, Subject } from './declarations.js';
import { assessFit, type Fit } from './fit.js';
import { hasNodeFullError, refusalOf } from './full-node-errors.js';
import { canAddPreference } from './full-nodes.js';
import { evictionsOn, LEARNED, nodesWithLearnedLimits, withEvictions } from './learned-record.js';
import { effectiveLimit, learnedLimit } from './limits.js';
import { podsWaitingFor } from './measurements.js';

/** Time for the replacements of one round of evictions to be placed, and so counted. */
const BETWEEN_ROUNDS_MS = 15_000;
/** Bounds the annotation. It is more than a node has pods. */
const MAX_NOTED_EVICTIONS = 256;

type Stuck = StoredSubject<Settings>;

/** Finds room for a pod elsewhere, and reserves it for later calls. Undefined if the pod has to stay. */
export type MovePlan = (subject: Stuck) => Finding | undefined;

/** By node. Those that are already being deleted come first: their replacements need room too. */
export function findRefusedPods(view: View, config: Settings): { nodeName: string; pods: PodRecord[] }[] {
  if (!config.learn.evictStuckPods) return [];
  return [...view.nodes.each(nodesWithLearnedLimits(view))].sort(byName).flatMap(({ name, annotations }) => {
    const isPastLimit = ({ driver }: Attachment): boolean =>
      usedSlots(view.usage(name), driver) > (learnedLimit(annotations?.[LEARNED], config, driver) ?? Infinity);
    const waiting = [...view.where(ATTACHMENTS, 'node', name)]
      .filter((each) => hasNodeFullError(each, view) && isPastLimit(each))
      .flatMap((each) => podsWaitingFor(each, view));
    if (waiting.length === 0) return [];
    const leaving = [...view.where(PODS, 'node', name)].filter((pod) => pod.isTerminating && !pod.isRunning);
    return { nodeName: name, pods: [...leaving, ...[...new Set(waiting)].sort(byName)] };
  });
}

/** Whether pods were evicted from the node so lately that their replacements may have no node yet. */
export function hasRecentEviction(stored: CsiNodeObject, now: number): boolean {
  return evictionsOn(stored, now).some(({ at }) => now - Date.parse(at) < BETWEEN_ROUNDS_MS);
}

/** The pod as its controller will make it again. */
export function replacementOf(subject: Subject): Subject {
  const { pod } = subject;
  return { ...subject, toPlace: 1, pod: { ...pod, spec: { ...pod.spec, nodeName: undefined } } };
}

/** A single-node volume cannot move while another pod uses it. */
export function sharesVolumeOnNode({ pod, volumes, namespace, view }: Subject): boolean {
  return volumes.some(
    ({ claimName = '', volume }) =>
      !isMultiNode(volume) && holdersOf(view, namespace, claimName).some(({ name }) => name !== pod.metadata?.name),
  );
}

export function planMoves(view: View): MovePlan {
  /** The slots that the replacements will take, by node and driver. */
  const taken = new Map<string, number>();
  const hosts = new Map<string | undefined, IndexedNode[]>();

  function findRoom(subject: Subject, from: IndexedNode, { demands, possible, placement }: Fit): string | undefined {
    // A pod that alone exceeds this node's limit would be refused by every node of the same instance type.
    const isTooLarge = demands.some(({ needed, onNodes }) => needed > (onNodes.of(from).learned ?? Infinity));
    const typeOf = ({ labels }: IndexedNode): string | undefined => instanceTypeLabel(labels)?.value;
    const siblings = [...view.where(PODS, 'placedReplicaOf', subject.workload ?? '')]
      .flatMap(({ name, nodeName = '' }) => (name === subject.pod.metadata?.name ? [] : view.nodes.get(nodeName)))
      .concat(hosts.get(subject.workload));
    const apart = antiAffinityKeys(subject);
    const hasRoom = (node: IndexedNode): boolean =>
      node !== from &&
      !(isTooLarge && typeOf(node) === typeOf(from)) &&
      apart.every((key) =>
        siblings.every((other) => !other || getOwn(other.labels, key) !== getOwn(node.labels, key)),
      ) &&
      ![...view.where(ATTACHMENTS, 'node', node.name)].some((each) => refusalOf(each, view)) &&
      demands.every(({ driver, needed, onNodes }) => {
        const { max = Infinity, schedulerSees = Infinity } = effectiveLimit(onNodes.of(node));
        const used = usedSlots(view.usage(node.name), driver) + (taken.get(`${node.name} ${driver}`) ?? 0);
        return view.nodes.withDriver(driver).has(node.bit) && used + needed <= Math.min(max, schedulerSees);
      });

    // Only a cap makes a replacement wait for a new node. Without one it would come straight back.
    const isCapped = demands.every(({ onNodes }) => {
      const { learned = Infinity, schedulerSees = Infinity } = onNodes.of(from);
      return learned === Infinity || schedulerSees <= learned;
    });
    if (!isCapped && !canAddPreference(subject)) return undefined;
    for (const node of view.nodes.each(schedulableNow(possible.nodes, placement.repelling))) {
      if (!hasRoom(node)) continue;
      for (const { driver, needed } of demands)
        taken.set(`${node.name} ${driver}`, (taken.get(`${node.name} ${driver}`) ?? 0) + needed);
      hosts.set(subject.workload, [...(hosts.get(subject.workload) ?? []), node]);
      return `node ${clip(node.name)} has room`;
    }
    const canGrow = isCapped && !isTooLarge && possible.pools.some(({ doubt }) => doubt === undefined);
    return canGrow ? 'an autoscaler can add a node' : undefined;
  }

  return (stuck) => {
    const from = view.nodes.get(stuck.pod.spec.nodeName ?? '');
    const subject = replacementOf(stuck);
    // Never evict a pod whose claim is being deleted: deleting the claim's last pod can erase the data.
    const isIntact = stuck.volumes.every(({ claimName, claim, volume }) =>
      claimName === undefined ? true : volume && !claim?.isTerminating,
    );
    const fit = isIntact && !followsOtherPods(subject) && !sharesVolumeOnNode(subject) ? assessFit(subject) : undefined;
    const room = from && fit && findRoom(subject, from, fit);
    if (!from || !room) return undefined;
    const text = `evicted pod ${stuck.pod.metadata?.name ?? ''}, which never started: node ${clip(from.name)} refuses to attach more volumes, and ${room}.`;
    return eviction('attach-limit/evicted', text);
  };
}

/** Per pod for a StatefulSet, whose replacements keep their names, else per workload. Hashed to hide tenants' names. */
function ownerKey(pod: PodRecord): string {
  const name = parseWorkloadKey(pod.workload).kind === 'StatefulSet' ? objectKey(pod) : pod.workload;
  return createHash('sha256').update(String(name)).digest('hex').slice(0, 12);
}

/** The CSINode with the eviction recorded. Undefined if the pod replaces an evicted one, or the record is full. */
export function noteEviction(
  stored: CsiNodeObject,
  pod: PodRecord,
  stuck: PodRecord[],
  now: number,
): CsiNodeObject | undefined {
  const [owner, past] = [ownerKey(pod), evictionsOn(stored, now)];
  const earlier = past.find((each) => each.owner === owner);
  if (earlier) return (pod.createdAt ?? Infinity) <= Date.parse(earlier.createdBy) ? stored : undefined;
  if (past.length >= MAX_NOTED_EVICTIONS) return undefined;
  const newest = Math.max(...stuck.flatMap((each) => (ownerKey(each) === owner ? (each.createdAt ?? 0) : [])));
  const [createdBy, at] = [new Date(newest).toISOString(), new Date(now).toISOString()];
  return withEvictions(stored, [...past, { owner, createdBy, at }]);
}
