import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { objectKey } from '../cluster/kinds.js';
import { resolvePlacedPod } from '../cluster/pod-volumes.js';
import type { LiveReader } from '../cluster/reader.js';
import { hasVolumes, type PlacedPod } from '../cluster/records/pod.js';
import type { Attachment } from '../cluster/records/storage.js';
import type { ClusterStore } from '../cluster/store.js';
import { countUsage, type Usage } from '../cluster/usage.js';
import { withOverlay, type ClusterView } from '../cluster/view.js';
import { isGuarded, judgeBinding, type Binding } from '../engine/bindings.js';
import type { Engine } from '../engine/engine.js';
import type { AdmissionRequest } from '../engine/request.js';
import { confirming, staleView } from '../engine/unchecked.js';
import type { Verdict } from '../engine/verdict.js';
import { readShape } from '../shape.js';
import { Reservations, type Reservation } from './reservations.js';

const DEFAULT_TIMING = {
  /** How long an allowed binding may take to be stored: other webhooks still have their say. */
  settleMs: 2_000,
  /** The same for a pod whose earlier binding failed. A binding that needs its slot waits this long to see. */
  retrySettleMs: 400,
  /** The scheduler learns of a pod from the same watch, so the view is rarely more than a moment behind it. */
  waitForPodMs: 1_000,
};

/** More leftover attachments than this on one node are taken as they are, without a live read. */
const MAX_CONFIRMED_LEFTOVERS = 32;

const bindingSchema = z.object({
  metadata: z.object({ name: z.string(), uid: z.string().optional() }),
  target: z.object({ name: z.string() }),
});

/** Those of a node's occupants that no longer exist. */
type Gone = ReadonlySet<PlacedPod | Attachment>;

/** What live reads showed. The view has the pod's claims. */
interface Confirmed {
  view: ClusterView;
  gone: Gone;
}

/** Refuses a binding to a node that is full or is not the local volume's. */
export class BindingGuard {
  private readonly store: ClusterStore;
  private readonly reservations: Reservations;
  /** The reads that are under way, by node. */
  private readonly readings = new Map<string, Promise<Gone>>();
  private readonly timing: typeof DEFAULT_TIMING;

  constructor(
    private readonly engine: Engine,
    timing: Partial<typeof DEFAULT_TIMING> = {},
  ) {
    this.timing = { ...DEFAULT_TIMING, ...timing };
    this.store = engine.source.store;
    this.reservations = new Reservations(this.store, this.timing);
  }

  review(request: AdmissionRequest): Promise<Verdict> {
    return this.engine.failingOpen(() => (request.operation === 'CREATE' ? this.decide(request) : undefined));
  }

  private async decide({ namespace = 'default', object, dryRun = false }: AdmissionRequest): Promise<Verdict> {
    const { source, config } = this.engine;
    if (!isGuarded(namespace, this.store, config)) return { reports: [] };
    const { metadata, target } = readShape(bindingSchema, object);
    const staleness = source.staleness?.();
    if (staleness !== undefined) throw staleView(staleness);
    const pod = await this.findPod(namespace, metadata);
    // The API server refuses to bind a pod that has a node or is being deleted.
    if (!pod || pod.nodeName || pod.isTerminating || !hasVolumes(pod)) return { reports: [] };

    const binding = { pod, nodeName: target.name };
    const cached = { view: this.store, gone: new Set<never>() };
    if (!source.reader) return this.checkAndReserve(binding, cached, dryRun);
    // The scheduler binds only once every claim is bound, so an unbound one means that the view is behind.
    if (resolvePlacedPod(this.store, pod).every(({ claimName, volume }) => claimName === undefined || volume)) {
      const verdict = this.checkAndReserve(binding, cached, dryRun);
      if (verdict.reports.length === 0) return verdict;
    }
    try {
      return this.checkAndReserve(binding, await confirming(this.confirm(binding, source.reader())), dryRun);
    } catch (error) {
      // The binding goes ahead unchecked, and will take its slots.
      if (!dryRun) this.reservations.hold(pod, binding.nodeName);
      throw error;
    }
  }

  /** Synchronous, so that no other binding can take the slot between the check and the reservation. */
  private checkAndReserve(binding: Binding, confirmed: Confirmed, dryRun: boolean): Verdict {
    const reports = judgeBinding(binding, this.usage(binding, confirmed), confirmed.view, this.engine.config);
    const isAllowed = reports.every(({ effect }) => effect !== 'denied');
    if (isAllowed && !dryRun) this.reservations.hold(binding.pod, binding.nodeName, confirmed.view);
    return { reports };
  }

  private usage({ pod, nodeName }: Binding, { view, gone }: Confirmed): Usage {
    const reserved = this.reservations
      .on(nodeName)
      .flatMap((other) => (objectKey(other.pod) === objectKey(pod) ? [] : other.pod));
    const pods = [...this.store.podsOn(nodeName)].filter((each) => !gone.has(each));
    const attachments = [...this.store.attachmentsOn(nodeName)].filter((each) => !gone.has(each));
    return countUsage(view, [...pods, ...reserved], attachments);
  }

  private async confirm({ pod, nodeName }: Binding, reader: LiveReader): Promise<Confirmed> {
    const evidence = { namespace: pod.namespace, claimNames: pod.claimNames, withNamespace: false };
    const [overlay, gone] = await Promise.all([reader.evidence(evidence, this.store), this.goneFrom(nodeName, reader)]);
    return { view: withOverlay(this.store, overlay), gone };
  }

  /** A burst for one full node shares its reads. One list each would run past the deadline, and let the burst in. */
  private goneFrom(nodeName: string, reader: LiveReader): Promise<Gone> {
    const reading =
      this.readings.get(nodeName) ?? this.findGone(nodeName, reader).finally(() => this.readings.delete(nodeName));
    this.readings.set(nodeName, reading);
    return reading;
  }

  /** Only what was known before the reads began can be found gone: anything newer may have missed them. */
  private async findGone(nodeName: string, reader: LiveReader): Promise<Gone> {
    const soon = performance.now() + this.timing.retrySettleMs;
    const settling = this.reservations.on(nodeName).filter(({ settlesAt }) => settlesAt <= soon);
    const wait = Math.max(...settling.map(({ settlesAt }) => settlesAt)) - performance.now();
    if (wait > 0) await sleep(wait);

    const knownPods = [...this.store.podsOn(nodeName)];
    const knownAttachments = [...this.store.attachmentsOn(nodeName)];
    const livePods = await reader.podsOn(nodeName);

    const liveKeys = new Set(livePods.map(objectKey));
    const gone = new Set<PlacedPod | Attachment>(knownPods.filter((each) => !liveKeys.has(objectKey(each))));
    const leftovers = countUsage(this.store, livePods, knownAttachments).leftovers.slice(0, MAX_CONFIRMED_LEFTOVERS);
    await Promise.all([
      ...leftovers.map(async (each) => (await reader.attachment(each.name)) ?? gone.add(each)),
      ...settling.filter(({ pod }) => !liveKeys.has(objectKey(pod))).map((each) => this.dropIfFailed(each, reader)),
    ]);
    return gone;
  }

  /** The list of a node's pods comes from the API server's cache, which may not have a new binding yet. */
  private async dropIfFailed(reservation: Reservation, reader: LiveReader): Promise<void> {
    const { namespace, name, uid } = reservation.pod;
    const live = await reader.pod(namespace, name);
    const exists = live !== undefined && live.uid === uid;
    if (!exists || live.nodeName !== reservation.nodeName) this.reservations.fail(reservation, exists);
  }

  /** Waits for the watch before it asks, so that a pod with no volumes costs no request. */
  private async findPod(
    namespace: string,
    { name, uid }: { name: string; uid?: string },
  ): Promise<PlacedPod | undefined> {
    const { source } = this.engine;
    const ifSame = (pod: PlacedPod | undefined): PlacedPod | undefined => (!uid || pod?.uid === uid ? pod : undefined);
    const known = (): PlacedPod | undefined => ifSame(this.store.pod(namespace, name));
    if (known() || !source.reader) return known();

    const signal = AbortSignal.timeout(this.timing.waitForPodMs);
    while (!known() && !signal.aborted) {
      await once(this.store.podChanges, objectKey({ namespace, name }), { signal }).catch(() => undefined);
    }
    return known() ?? ifSame(await confirming(source.reader().pod(namespace, name)));
  }
}
