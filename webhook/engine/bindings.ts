import { once } from 'node:events';
import * as z from 'zod';
import { objectKey, readShape, referenceOf } from '../kube/index.js';
import { ATTACHMENTS, backingsOf, countUsage, hasVolumes, PODS } from '../view/index.js';
import type { Attachment, PodRecord, WritableView } from '../view/index.js';
import type { Cluster, LiveRecords, Reader } from './cluster.js';
import { confirming, forkWith, requireFreshView } from './confirm.js';
import { judge } from './judge.js';
import { activeRules } from './modes.js';
import type { AdmissionRequest } from './request.js';
import { Reservations, type Reservation } from './reservations.js';
import type { JudgeSettings } from './scope.js';
import { isUnchecked, overallEffect, type Verdict } from './verdict.js';

/** The scheduler learns of a pod by a watch too, so the view is rarely more than a moment behind it. */
const WAIT_FOR_POD_MS = 1_000;
/** On one node, leftover attachments beyond this number are trusted without a live read. */
const MAX_CONFIRMED_LEFTOVERS = 32;

const bindingSchema = z.object({
  metadata: z.object({ name: z.string(), uid: z.string().optional() }),
  target: z.object({ name: z.string() }),
});

/** The pods and attachments that the view has on a node, but that no longer exist. */
type Gone = ReadonlySet<PodRecord | Attachment>;

interface Attempt {
  pod: PodRecord;
  nodeName: string;
  dryRun: boolean;
}

/** Judges bindings, and counts those that it allowed until the view shows them. */
export class BindingGuard {
  private readonly view: WritableView;
  private readonly reservations: Reservations;
  /** The reads that are under way, by node. */
  private readonly readings = new Map<string, Promise<Gone>>();

  constructor(
    private readonly cluster: Cluster,
    private readonly settings: JudgeSettings,
  ) {
    this.view = cluster.view;
    this.reservations = new Reservations(this.view);
  }

  async review({ object, dryRun = false, ...request }: AdmissionRequest): Promise<Verdict> {
    const namespace = request.namespace || 'default';
    const rules = activeRules({ view: this.view, namespace, config: this.settings.config });
    if (!rules.some(([{ checks }]) => checks.some((check) => 'binding' in check))) return { findings: [] };
    const { metadata, target } = readShape(bindingSchema, object);
    requireFreshView(this.cluster, namespace);
    const pod = await this.findPod(namespace, metadata);
    // The API server refuses to bind a pod that has a node or is being deleted.
    if (!pod || pod.nodeName || pod.isTerminating || !hasVolumes(pod)) return { findings: [] };

    const attempt = { pod, nodeName: target.name, dryRun };
    if (!this.cluster.reader) return this.checkAndReserve(attempt);
    // The scheduler binds only once every claim is bound, so an unbound one means that the view is behind.
    if (backingsOf(this.view, pod).every(({ claimName, volume }) => claimName === undefined || volume)) {
      const verdict = this.checkAndReserve(attempt);
      if (verdict.findings.every(isUnchecked)) return verdict;
    }
    try {
      const reader = this.cluster.reader();
      const evidence = reader.evidence({ namespace, claimNames: pod.claimNames, withNamespace: false }, this.view);
      return this.checkAndReserve(
        attempt,
        ...(await confirming(Promise.all([evidence, this.goneFrom(target.name, reader)]))),
      );
    } catch (error) {
      // The binding goes ahead unchecked, and will take its slots.
      if (!dryRun) this.reservations.hold(pod, target.name);
      throw error;
    }
  }

  /** Synchronous, so that no other binding can take the slot between the check and the reservation. */
  private checkAndReserve({ pod, nodeName, dryRun }: Attempt, read?: LiveRecords, gone: Gone = new Set()): Verdict {
    const view = forkWith(this.view, read);
    for (const record of gone) {
      const table = view.table<unknown>('claimNames' in record ? PODS : ATTACHMENTS);
      if (table.get(objectKey(record)) === record) table.delete(objectKey(record));
    }
    for (const other of this.reservations.on(nodeName))
      if (objectKey(other.pod) !== objectKey(pod)) view.assume(other.pod, nodeName);
    const object = referenceOf(PODS, pod.name, pod.namespace);
    const verdict = judge({ type: 'binding', object, pod, nodeName }, view, this.settings);
    if (overallEffect(verdict) !== 'denied' && !dryRun) this.reservations.hold(pod, nodeName, view);
    return verdict;
  }

  /** Concurrent bindings to a node share their reads. A list for each would time out, and admit them unchecked. */
  private goneFrom(nodeName: string, reader: Reader): Promise<Gone> {
    const reading =
      this.readings.get(nodeName) ?? this.findGone(nodeName, reader).finally(() => this.readings.delete(nodeName));
    this.readings.set(nodeName, reading);
    return reading;
  }

  /** Only records from before the reads can count as gone: a newer one may just be missing from the response. */
  private async findGone(nodeName: string, reader: Reader): Promise<Gone> {
    const settling = await this.reservations.settled(nodeName);
    const knownPods = [...this.view.where(PODS, 'node', nodeName)];
    const knownAttachments = [...this.view.where(ATTACHMENTS, 'node', nodeName)];
    const livePods = await reader.podsOn(nodeName);

    const liveKeys = new Set(livePods.map(objectKey));
    const gone = new Set<PodRecord | Attachment>(knownPods.filter((each) => !liveKeys.has(objectKey(each))));
    const leftovers = countUsage(this.view, livePods, knownAttachments).leftovers.slice(0, MAX_CONFIRMED_LEFTOVERS);
    await Promise.all([
      ...leftovers.map(async (each) => (await reader.get(ATTACHMENTS, each.name)) ?? gone.add(each)),
      ...settling.filter(({ pod }) => !liveKeys.has(objectKey(pod))).map((each) => this.dropIfFailed(each, reader)),
    ]);
    return gone;
  }

  /** The list of a node's pods comes from the API server's cache, which may not have a new binding yet. */
  private async dropIfFailed(reservation: Reservation, reader: Reader): Promise<void> {
    const { namespace, name, uid } = reservation.pod;
    const live = await reader.get(PODS, name, namespace);
    const exists = live !== undefined && live.uid === uid;
    if (!exists || live.nodeName !== reservation.nodeName) this.reservations.fail(reservation, exists);
  }

  /** Waits for the watch before it reads live, so that a pod with no volumes costs no request. */
  private async findPod(
    namespace: string,
    { name, uid }: { name: string; uid?: string },
  ): Promise<PodRecord | undefined> {
    const { cluster } = this;
    const ifSame = (pod: PodRecord | undefined): PodRecord | undefined => (!uid || pod?.uid === uid ? pod : undefined);
    const known = (): PodRecord | undefined => ifSame(this.view.get(PODS, name, namespace));
    if (known() || !cluster.reader) return known();

    const signal = AbortSignal.timeout(WAIT_FOR_POD_MS);
    while (!known() && !signal.aborted) {
      await once(this.view.podChanges, objectKey({ namespace, name }), { signal }).catch(() => undefined);
    }
    return known() ?? ifSame(await confirming(cluster.reader().get(PODS, name, namespace)));
  }
}
