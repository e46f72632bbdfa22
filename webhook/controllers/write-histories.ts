import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { hasStatus } from '../client/index.js';
import { activeRules } from '../engine/index.js';
import { pathOf, readShape, text } from '../kube/index.js';
import { ownership, unsavedWriters, WRITERS } from '../rules/index.js';
import { messageOf } from '../util.js';
import { claimKeysOf, CLAIMS, FINISHED_PODS, followClaim, PODS, VOLUMES } from '../view/index.js';
import type { FinishedPod, Listener, PodRecord, Volume } from '../view/index.js';
import type { ControllerOptions } from './options.js';

const SWEEP_EVERY_MS = 500;
const MAX_WRITES_PER_SWEEP = 10;
const MAX_LOOKS_PER_SWEEP = 1000;
const PAUSE_AFTER_FAILURE_MS = 10_000;

const storedVolume = z.object({
  metadata: z.object({ resourceVersion: z.string(), annotations: z.object({ [WRITERS]: text }).optional() }),
});

/**
 * Stores who has written to each volume in an annotation of its PersistentVolume, where restarts, other replicas and
 * snapshots find it. It goes through the status subresource, which cannot change the spec.
 */
export class WriteHistoryKeeper {
  /** The claims whose pods or volume have changed. They go before the backlog of a first start. */
  private readonly changed = new Set<string>();
  private backlog: string[];
  /** Claims whose write failed, or whose pods may be out of date. Retried after the backlog, so as not to block it. */
  private readonly deferred = new Set<string>();

  constructor(private readonly options: ControllerOptions) {
    const { view } = options.cluster;
    const note = (key: string | undefined): unknown => key && view.get(CLAIMS, key) && this.changed.add(key);
    view.table(CLAIMS).listeners.push((_, __, key) => note(key));
    view.table(VOLUMES).listeners.push((_, after) => note(after?.claimKey));
    const noteClaims: Listener<PodRecord | FinishedPod> = (before, after = before) =>
      after && claimKeysOf(after).map(note);
    for (const kind of [PODS, FINISHED_PODS]) view.table<PodRecord | FinishedPod>(kind).listeners.push(noteClaims);
    const keys = [...view.table(CLAIMS).keys()];
    // Start at a random claim, or replicas that start together would race for every volume.
    this.backlog = keys.splice(Math.floor(Math.random() * keys.length)).concat(keys);
  }

  async run(): Promise<never> {
    for (;;) {
      await sleep(SWEEP_EVERY_MS);
      await this.sweep().catch((error: unknown) => {
        const message = "could not store a volume's writers; a restart would forget them";
        this.options.log.warn({ problem: messageOf(error) }, message);
        return sleep(PAUSE_AFTER_FAILURE_MS);
      });
    }
  }

  async sweep(): Promise<void> {
    const { cluster } = this.options;
    if (cluster.staleness() !== undefined || cluster.view.doubtAbout([PODS, FINISHED_PODS])) return;
    if (this.backlog.length === 0) this.backlog = [...this.deferred].reverse();
    for (let looks = 0, writes = 0; looks < MAX_LOOKS_PER_SWEEP && writes < MAX_WRITES_PER_SWEEP; looks++) {
      const [key = this.backlog.pop()] = this.changed;
      if (key === undefined) return;
      for (const queue of [this.changed, this.deferred]) queue.delete(key);
      const due = this.findDue(key);
      if (!due) continue;
      writes++;
      await this.store(...due).catch((error: unknown) => {
        if (hasStatus(error, 404)) return;
        (hasStatus(error, 409) ? this.changed : this.deferred).add(key);
        if (!hasStatus(error, 409)) throw error;
      });
    }
  }

  private findDue(key: string): [Volume, string] | undefined {
    const { cluster, config } = this.options;
    const { view } = cluster;
    const claim = view.get(CLAIMS, key);
    if (claim && view.doubtAbout([PODS, FINISHED_PODS], claim.namespace)) this.deferred.add(key);
    if (!claim || this.deferred.has(key)) return undefined;
    const isOn = activeRules({ namespace: claim.namespace, view, config }).some(([rule]) => rule === ownership);
    const backing = followClaim(view, claim);
    const annotation = isOn ? unsavedWriters(backing, view) : undefined;
    return backing.volume && annotation ? [backing.volume, annotation] : undefined;
  }

  private async store({ name, annotations: known }: Volume, annotation: string): Promise<void> {
    const { client } = this.options.cluster;
    const path = pathOf(VOLUMES, name);
    const { resourceVersion, annotations } = readShape(storedVolume, await client.request('GET', path)).metadata;
    // Another replica came first. The watch will show its write, and the claim is then looked at again.
    if (annotations?.[WRITERS] !== known?.[WRITERS]) return;
    await client.request('PATCH', `${path}/status`, {
      body: { metadata: { resourceVersion, annotations: { [WRITERS]: annotation } } },
      contentType: 'application/merge-patch+json',
    });
  }
}
