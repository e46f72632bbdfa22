import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { conductOf } from '../cluster/controllers.js';
import { objectKey } from '../cluster/kinds.js';
import { hasStatus, type ApiClient } from '../cluster/live/client.js';
import { kindPath, type RawObject } from '../cluster/live/list.js';
import { readPatched } from '../cluster/patched.js';
import type { ClusterSource } from '../cluster/reader.js';
import { controllerOf, toPlacedPod, type PlacedPod } from '../cluster/records/pod.js';
import type { OwnerReference } from '../cluster/schema/common.js';
import { podSchema } from '../cluster/schema/pod.js';
import { withOverlay, type ClusterView } from '../cluster/view.js';
import type { Config } from '../config.js';
import { modeOf, skippedRules } from '../engine/modes.js';
import { report, type Report } from '../engine/verdict.js';
import { readWorkload } from '../engine/workload-kinds.js';
import { evicted, findStalePin, stranded, type StalePin } from '../rules/local-volume/stale-pin.js';
import { messageOf, readShape } from '../shape.js';
import type { EventTarget } from './event-target.js';

const SWEEP_EVERY_MS = 2_000;
const MAX_PODS_PER_SWEEP = 50;
/** How long a pod that could not be evicted is left alone. */
const RETRY_AFTER_MS = 10_000;

export interface EvictorOptions {
  source: ClusterSource & Required<Pick<ClusterSource, 'reader' | 'staleness'>>;
  client: ApiClient;
  config: Config;
  log: Logger;
  onEvicted: (owner: EventTarget, report: Report) => void;
  onStranded: (pod: EventTarget, report: Report) => void;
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
    const { source, log } = this.options;
    if (source.staleness() !== undefined) return;
    const dueAt = (pod: PlacedPod): number => this.notBefore.get(pod) ?? 0;
    const due = [...source.store.pinnedPods()]
      .filter((pod) => dueAt(pod) <= performance.now() && this.stalePinOf(pod, source.store))
      .sort((a, b) => dueAt(a) - dueAt(b));

    for (const pod of due.slice(0, MAX_PODS_PER_SWEEP)) {
      try {
        await this.freeIfConfirmed(pod);
      } catch (error) {
        // Another replica came first, or the scheduler wrote to the pod: the next sweep looks again.
        if (hasStatus(error, 404, 409)) continue;
        log.warn({ pod: objectKey(pod), problem: messageOf(error) }, 'could not evict a pod with a stale pin');
      }
      this.notBefore.set(pod, performance.now() + RETRY_AFTER_MS);
    }
  }

  /** Where the webhook is not called or does not patch, the pin is not Stowage's, and a new pod would have it too. */
  private stalePinOf(pod: PlacedPod, view: ClusterView): StalePin | undefined {
    const { config } = this.options;
    const isExcluded = config.excludedNamespaces.some((each) =>
      each.endsWith('*') ? pod.namespace.startsWith(each.slice(0, -1)) : each === pod.namespace,
    );
    const isEnforced =
      modeOf('local-volume', config, view, pod.namespace) === 'enforce' &&
      !skippedRules(pod.skip).includes('local-volume');
    return isEnforced && !isExcluded ? findStalePin(pod, view) : undefined;
  }

  private async freeIfConfirmed({ namespace, name, uid, claimNames }: PlacedPod): Promise<void> {
    const { source, client, onEvicted, onStranded } = this.options;
    const path = kindPath('Pod', namespace, name);
    const raw = (await client.request('GET', path)) as RawObject;
    const object = readShape(podSchema, raw);
    const pod = toPlacedPod(object);
    const overlay = await source.reader().evidence({ namespace, claimNames, withNamespace: true }, source.store);
    const stale = pod.uid === uid ? this.stalePinOf(pod, withOverlay(source.store, overlay)) : undefined;
    if (!stale) return;
    const sayWhyNot = (obstacle: string): void => {
      const target = { apiVersion: 'v1', kind: 'Pod', namespace, name, uid };
      if (stale.holdsPodBack) onStranded(target, report(stranded(pod, stale, obstacle), 'warned'));
    };

    const controller = controllerOf(object);
    if (!controller) return sayWhyNot('it has no controller');
    try {
      const obstacle = await this.findObstacle(pod, controller);
      if (obstacle !== undefined) return sayWhyNot(obstacle);
      // Being scheduled changes the resourceVersion, so this cannot hit a pod that got a node since it was read.
      const preconditions = { uid, resourceVersion: raw.metadata.resourceVersion };
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
      await client.request('POST', `${path}/eviction`, { body: { ...eviction, deleteOptions: { preconditions } } });
    } catch (error) {
      if (hasStatus(error, 400, 403, 429)) sayWhyNot('the API server refused');
      throw error;
    }
    onEvicted({ ...controller, namespace }, report(evicted(pod, stale), 'warned'));
  }

  private async findObstacle({ namespace, pin }: PlacedPod, controller: OwnerReference): Promise<string | undefined> {
    const { client, config } = this.options;
    const { apiVersion = '', kind, name, uid } = controller;
    if (!config.localVolume.evictStalePins) return '`evictStalePins` is off';
    if (!conductOf(controller).replacesEvicted) return `a ${kind} may not replace it, or may count that as a failure`;

    const scope = `${apiVersion === 'v1' ? '/api/v1' : '/apis/apps/v1'}/namespaces/${namespace}`;
    const owner = (await client.find(`${scope}/${kind.toLowerCase()}s/${encodeURIComponent(name)}`)) as
      { metadata: { uid: string } } | undefined;
    if (!owner || owner.metadata.uid !== uid) return `its ${kind} is gone`;
    const isCopied = isDeepStrictEqual(readPatched(readWorkload(kind, owner).pod)?.['local-volume'], pin?.record);
    return isCopied ? `the pin is in the template of its ${kind}, and the next pod would have it too` : undefined;
  }
}
