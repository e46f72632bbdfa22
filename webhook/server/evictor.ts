import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { objectKey } from '../cluster/kinds.js';
import { hasStatus, type ApiClient } from '../cluster/live/client.js';
import { kindPath, type RawObject } from '../cluster/live/list.js';
import type { ClusterSource } from '../cluster/reader.js';
import { controllerOf, toPlacedPod, type PlacedPod } from '../cluster/records/pod.js';
import { podSchema } from '../cluster/schema/pod.js';
import { withOverlay } from '../cluster/view.js';
import type { Config } from '../config.js';
import { activeRules, modeOf } from '../engine/modes.js';
import { report, type Report } from '../engine/verdict.js';
import { findStalePin } from '../rules/local-volume/stale-pin.js';
import { messageOf, readShape } from '../shape.js';
import type { EventTarget } from './event-target.js';

const SWEEP_EVERY_MS = 2_000;
const MAX_PODS_PER_SWEEP = 10;
const RETRY_AFTER_MS = 30_000;

export interface EvictorOptions {
  source: ClusterSource & Required<Pick<ClusterSource, 'reader' | 'staleness'>>;
  client: ApiClient;
  config: Config;
  log: Logger;
  onEvicted: (owner: EventTarget, report: Report) => void;
}

/**
 * Evicts unscheduled pods whose pin went stale, so that their controller makes new ones. Every replica may do this at
 * once: the preconditions let only one succeed, and only on the very pod that was read.
 */
export class Evictor {
  private readonly notBefore = new WeakMap<PlacedPod, number>();

  constructor(private readonly options: EvictorOptions) {}

  async run(): Promise<never> {
    for (;;) {
      await this.sweep();
      await sleep(SWEEP_EVERY_MS);
    }
  }

  async sweep(): Promise<void> {
    const { source, config, log } = this.options;
    const { store } = source;
    if (!config.localVolume.evictStalePins || source.staleness() !== undefined) return;
    const isDue = (pod: PlacedPod): boolean =>
      (this.notBefore.get(pod) ?? 0) <= performance.now() &&
      modeOf('local-volume', config, store, pod.namespace) === 'enforce' &&
      findStalePin(pod, store) !== undefined;

    for (const pod of [...store.pinnedPods()].filter(isDue).slice(0, MAX_PODS_PER_SWEEP)) {
      this.notBefore.set(pod, performance.now() + RETRY_AFTER_MS);
      try {
        await this.evictIfConfirmed(pod);
      } catch (error) {
        // Another replica, or the scheduler, came first.
        if (hasStatus(error, 404, 409)) continue;
        log.warn({ pod: objectKey(pod), problem: messageOf(error) }, 'could not evict a pod with a stale pin');
      }
    }
  }

  private async evictIfConfirmed({ namespace, name, uid, claimNames }: PlacedPod): Promise<void> {
    const { source, client, config, onEvicted } = this.options;
    const path = kindPath('Pod', namespace, name);
    const raw = (await client.request('GET', path)) as RawObject;
    const pod = readShape(podSchema, raw);
    const overlay = await source.reader().evidence({ namespace, claimNames, withNamespace: true }, source.store);
    const view = withOverlay(source.store, overlay);
    const finding = pod.metadata?.uid === uid ? findStalePin(toPlacedPod(pod), view) : undefined;
    const controller = controllerOf(pod);
    const isEnforced = activeRules(pod, namespace, config, view).some(
      ([rule, mode]) => rule === 'local-volume' && mode === 'enforce',
    );
    if (!finding || !controller || !isEnforced) return;

    // Being scheduled changes the resourceVersion, so this cannot hit a pod that got a node since it was read.
    const preconditions = { uid, resourceVersion: raw.metadata.resourceVersion };
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
    await client.request('POST', `${path}/eviction`, { body: { ...eviction, deleteOptions: { preconditions } } });
    onEvicted({ ...controller, namespace }, report(finding, 'warned'));
  }
}
