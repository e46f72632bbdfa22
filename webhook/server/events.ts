import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { ApiClient } from '../cluster/live/client.js';
import { formatReport, type Effect, type Report } from '../engine/verdict.js';
import { messageOf } from '../shape.js';
import { controllerOfObject, type EventTarget } from './event-target.js';

const DEFAULT_LIMITS = {
  /** The same finding on the same workload is recorded once in this time. */
  repeatAfterMs: 10 * 60_000,
  pauseBetweenMs: 200,
  maxQueued: 500,
  maxRemembered: 10_000,
};

const REASONS: Partial<Record<Effect, string>> = {
  denied: 'StorageDenied',
  patched: 'StoragePatched',
  warned: 'StorageWarning',
  'would-deny': 'StorageWouldDeny',
  'would-patch': 'StorageWouldPatch',
};

/** Controllers that are themselves made by the workload that users know. */
const GO_BETWEENS = new Map([
  ['apps/v1 ReplicaSet', 'replicasets'],
  ['batch/v1 Job', 'jobs'],
]);

export type EventResult = 'sent' | 'dropped' | 'failed';

export interface RecorderOptions extends Partial<typeof DEFAULT_LIMITS> {
  client: ApiClient;
  log: Logger;
  /** The replica's name. */
  instance: string;
  count?: (result: EventResult) => void;
}

/** Writes findings as Events, for users whose tools show no admission warnings. No review ever waits for it. */
export class EventRecorder {
  private readonly options: RecorderOptions & typeof DEFAULT_LIMITS;
  private readonly queue: { target: EventTarget; report: Report }[] = [];
  /** Oldest first. */
  private readonly lastRecorded = new Map<string, number>();
  private isDraining = false;
  private lastProblem?: string;

  constructor(options: RecorderOptions) {
    this.options = { ...DEFAULT_LIMITS, ...options };
  }

  record(target: EventTarget, report: Report): void {
    // An object that went unchecked is Stowage's trouble, and usually the API server's: it gets no further write.
    if (!REASONS[report.effect]) return;
    if (this.queue.length >= this.options.maxQueued) return this.options.count?.('dropped');
    if (!this.isNews(target, report)) return;
    this.queue.push({ target, report });
    if (!this.isDraining) void this.drain();
  }

  private isNews({ namespace = '', kind, name, uid = '' }: EventTarget, { id, effect }: Report): boolean {
    // An eviction is a deed, not a repeated finding: each of a workload's pods gets its own Event.
    if (id === 'local-volume/evicted') return true;
    // Every refused creation has a new UID. Any other object that was recreated needs Events of its own.
    const key = [namespace, kind, name, effect === 'denied' ? '' : uid, id, effect].join(' ');
    const now = performance.now();
    for (const [oldest, time] of this.lastRecorded) {
      if (time > now - this.options.repeatAfterMs && this.lastRecorded.size < this.options.maxRemembered) break;
      this.lastRecorded.delete(oldest);
    }
    if (this.lastRecorded.has(key)) return false;
    this.lastRecorded.set(key, now);
    return true;
  }

  private async drain(): Promise<void> {
    const { log, count, pauseBetweenMs } = this.options;
    this.isDraining = true;
    for (let next = this.queue.shift(); next; next = this.queue.shift()) {
      try {
        const owner = await this.ownerOf(next.target);
        if (!owner || this.isNews(owner, next.report)) await this.send(owner ?? next.target, next.report);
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

  /** The Deployment of a ReplicaSet, or the CronJob of a Job. */
  private async ownerOf({
    apiVersion = '',
    kind,
    name,
    namespace = '',
  }: EventTarget): Promise<EventTarget | undefined> {
    const plural = GO_BETWEENS.get(`${apiVersion} ${kind}`);
    if (!plural) return undefined;
    const path = `/apis/${apiVersion}/namespaces/${encodeURIComponent(namespace)}/${plural}/${encodeURIComponent(name)}`;
    // Without the right to read it, the Event still has somewhere to go.
    return controllerOfObject(await this.options.client.find(path).catch(() => undefined), namespace);
  }

  private async send({ apiVersion, kind, name, namespace, uid }: EventTarget, report: Report): Promise<void> {
    const { client, instance, count } = this.options;
    const now = new Date().toISOString();
    const event = {
      metadata: { name: `stowage.${randomUUID()}` },
      involvedObject: { apiVersion, kind, name, namespace, uid },
      type: report.effect === 'patched' ? 'Normal' : 'Warning',
      reason: REASONS[report.effect],
      message: formatReport(report),
      source: { component: 'stowage' },
      reportingComponent: 'stowage',
      reportingInstance: instance,
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    await client.request('POST', `/api/v1/namespaces/${encodeURIComponent(namespace ?? 'default')}/events`, {
      body: event,
    });
    count?.('sent');
  }
}
