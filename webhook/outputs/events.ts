import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { ApiClient } from '../client/index.js';
import type { AppliedFinding, Effect } from '../engine/index.js';
import { pathOf, typeOf, type ObjectReference } from '../kube/index.js';
import { messageOf } from '../util.js';
import { EVENTS } from '../view/index.js';
import { ownerChain, type FindObject } from '../workloads/index.js';
import { formatFinding, type Shown } from './messages.js';

const DEFAULT_LIMITS = {
  /** The same finding on the same workload is recorded once in this time. */
  repeatAfterMs: 10 * 60_000,
  pauseBetweenMs: 200,
  maxQueued: 500,
  maxQueuedPerNamespace: 100,
  maxRemembered: 10_000,
};

const MAX_REFERENCE_LENGTH = 1024;

const REASONS: Partial<Record<Effect, string>> = {
  denied: 'StorageDenied',
  patched: 'StoragePatched',
  warned: 'StorageWarning',
  'would-deny': 'StorageWouldDeny',
  'would-patch': 'StorageWouldPatch',
};

export type Delivery = 'sent' | 'dropped' | 'failed';

export interface RecorderOptions extends Partial<typeof DEFAULT_LIMITS> {
  client: ApiClient;
  log: Logger;
  /** The replica's name. */
  instance: string;
  count?: (delivery: Delivery) => void;
}

/** Writes findings as Events, for users whose tools show no admission warnings. No review ever waits for it. */
export class EventRecorder {
  private readonly options: RecorderOptions & typeof DEFAULT_LIMITS;
  private readonly queue: { subject: ObjectReference; finding: Shown; staysOnSubject: boolean }[] = [];
  private readonly recorded: LRUCache<string, true>;
  private isDraining = false;
  private lastProblem?: string;

  constructor(options: RecorderOptions) {
    this.options = { ...DEFAULT_LIMITS, ...options };
    this.recorded = new LRUCache({ max: this.options.maxRemembered, ttl: this.options.repeatAfterMs });
  }

  /** The Event is recorded on the subject's top-level owner, unless `staysOnSubject` is set. */
  record(subject: ObjectReference, finding: AppliedFinding, { staysOnSubject = false } = {}): void {
    // No Event for an unchecked object: the cause is usually a struggling API server, which needs no more writes.
    if (!REASONS[finding.effect]) return;
    const { maxQueued, maxQueuedPerNamespace } = this.options;
    const isFull =
      this.queue.length >= maxQueued ||
      this.queue.filter((each) => each.subject.namespace === subject.namespace).length >= maxQueuedPerNamespace;
    // A pod's author can write an owner reference of any length. No real object has one this long.
    if (isFull || JSON.stringify(subject).length > MAX_REFERENCE_LENGTH) return this.options.count?.('dropped');
    if (!this.isFirstTime(subject, finding)) return;
    const { id, text, remedy, severity, effect } = finding;
    // A slice of a string keeps the whole string in memory, so the queue gets copies.
    this.queue.push({ subject, finding: structuredClone({ id, text, remedy, severity, effect }), staysOnSubject });
    if (!this.isDraining) void this.drain();
  }

  private isFirstTime({ namespace = '', kind, name, uid = '' }: ObjectReference, finding: Shown): boolean {
    // Never deduplicate evictions.
    if (finding.severity === 'eviction') return true;
    // Ignore the UID of a denial, since each refused creation has a new one. A recreated object gets its own Events.
    const key = [namespace, kind, name, finding.effect === 'denied' ? '' : uid, finding.id, finding.effect].join(' ');
    if (this.recorded.has(key)) return false;
    this.recorded.set(key, true);
    return true;
  }

  private async drain(): Promise<void> {
    const { log, count, pauseBetweenMs } = this.options;
    this.isDraining = true;
    for (let next = this.queue.shift(); next; next = this.queue.shift()) {
      try {
        const owner = next.staysOnSubject ? undefined : await this.ownerOf(next.subject);
        if (!owner || this.isFirstTime(owner, next.finding)) await this.send(owner ?? next.subject, next.finding);
      } catch (error) {
        count?.('failed');
        const problem = messageOf(error);
        if (problem !== this.lastProblem) log.warn({ problem }, 'could not record an Event');
        this.lastProblem = problem;
      }
      await sleep(pauseBetweenMs, undefined, { ref: false });
    }
    this.isDraining = false;
  }

  /** The subject's top-level owner, if it has one. */
  private async ownerOf(subject: ObjectReference): Promise<ObjectReference | undefined> {
    // If an owner cannot be read, the Event goes to the last one that is known.
    const find: FindObject = (type, reference) =>
      this.options.client
        .find(pathOf(type, reference.name, reference.namespace, typeOf(reference).version))
        .catch(() => undefined);
    return (await ownerChain(subject, find)).slice(1).at(-1);
  }

  private async send(subject: ObjectReference, finding: Shown): Promise<void> {
    const { apiVersion, kind, name, namespace, uid } = subject;
    const { client, instance, count } = this.options;
    const now = new Date().toISOString();
    const event = {
      metadata: { name: `stowage.${randomUUID()}` },
      involvedObject: { apiVersion, kind, name, namespace, uid },
      type: finding.effect === 'patched' ? 'Normal' : 'Warning',
      reason: REASONS[finding.effect],
      message: formatFinding(finding),
      source: { component: 'stowage' },
      reportingComponent: 'stowage',
      reportingInstance: instance,
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    await client.request('POST', pathOf(EVENTS, undefined, namespace ?? 'default'), { body: event });
    count?.('sent');
  }
}
