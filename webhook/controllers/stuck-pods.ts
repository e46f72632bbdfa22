import * as z from 'zod';
import { hasStatus, type RawObject } from '../client/index.js';
import { forkWith, podSubject } from '../engine/index.js';
import { controllerOf, pathOf, present, readShape, storedPodSchema, type StoredPod } from '../kube/index.js';
import { attachLimit, findRefusedPods, hasRecentEviction, noteEviction, planMoves } from '../rules/index.js';
import type { MovePlan } from '../rules/index.js';
import { messageOf, remember } from '../util.js';
import { ATTACHMENTS, CLAIMS, PODS, SKIP, type CsiNodeObject, type PodRecord, type View } from '../view/index.js';
import { behaviourOf, replacesAtNoCost } from '../workloads/index.js';
import { readCsiNode, writeCsiNode, type CsiNodeController } from './csi-nodes.js';
import { enforcedRules, evict, mayRefuseReplacement, readController, readEvidence } from './evictions.js';
import { report, sweepEvery, type ControllerOptions } from './options.js';

const SWEEP_EVERY_MS = 4_000;
/** How long a pod that could not be evicted is left alone. */
const RETRY_AFTER_MS = 60_000;

const ran = z.object({ running: present, terminated: present }).optional();
const containers = z.array(z.object({ state: ran, lastState: ran })).default([]);
const progress = z.object({
  status: z.object({ phase: z.string(), initContainerStatuses: containers, containerStatuses: containers }),
});

function hasStarted(pod: RawObject): boolean {
  const { phase, initContainerStatuses, containerStatuses } = readShape(progress, pod).status;
  const states = [...initContainerStatuses, ...containerStatuses].flatMap(({ state, lastState }) => [state, lastState]);
  return phase !== 'Pending' || states.some((state) => state?.running ?? state?.terminated);
}

/** The evictions from one node in one sweep. */
interface Round {
  planMove: MovePlan;
  nodeName: string;
  pods: PodRecord[];
  /** Read before the first eviction. */
  csiNode?: CsiNodeObject;
}

/**
 * Evicts pods that cannot start on their node, if another node has room. Each eviction is first recorded on the
 * CSINode. Only one replica's write succeeds, and the record keeps the replacement from being evicted too.
 */
export class StuckPodEvictor {
  private readonly notBefore = new WeakMap<PodRecord, number>();
  /** Cached, so that a pod that no other node can take is read only once. */
  private readonly specs = new WeakMap<PodRecord, Promise<StoredPod | undefined>>();

  constructor(
    private readonly options: ControllerOptions,
    private readonly csiNodes: CsiNodeController,
  ) {}

  run(): Promise<never> {
    return sweepEvery(SWEEP_EVERY_MS, this, this.options.log);
  }

  async sweep(): Promise<void> {
    const { cluster, config, log } = this.options;
    if (cluster.staleness() !== undefined || cluster.view.doubtAbout([ATTACHMENTS])) return;
    const [planMove, found] = [planMoves(cluster.view), findRefusedPods(cluster.view, config)];
    // Wait for the node's cap: a pod is evicted only once, and without the cap its replacement could come back.
    const uncapped = new Set(found.length > 0 ? this.csiNodes.dueCaps().map(({ nodeName }) => nodeName) : []);
    for (const { nodeName, pods } of found.filter((each) => !uncapped.has(each.nodeName))) {
      await this.evictFromNode({ planMove, nodeName, pods }).catch((error: unknown) => {
        // Another replica was first, or a pod has changed: the next sweep retries.
        if (hasStatus(error, 404, 409)) return;
        log.warn({ node: nodeName, problem: messageOf(error) }, 'could not evict a stuck pod');
      });
    }
  }

  private async evictFromNode(round: Round): Promise<void> {
    const { cluster, config } = this.options;
    for (const record of round.pods) {
      if ((this.notBefore.get(record) ?? 0) > performance.now()) continue;
      if (cluster.view.doubtAbout([PODS, CLAIMS], record.namespace)) continue;
      const pod = await this.specOf(record);
      if (!pod || !behaviourOf(pod)?.replacesEvicted || !this.isEnforced(pod, cluster.view)) continue;
      const finding = round.planMove(podSubject({ namespace: record.namespace, view: cluster.view, config }, pod));
      if (!finding || record.isTerminating) continue;
      if (!round.csiNode) {
        round.csiNode = await readCsiNode(cluster.client, round.nodeName);
        if (hasRecentEviction(round.csiNode, cluster.view.now())) return;
      }
      try {
        const controller = controllerOf(pod);
        if (controller && (await this.evictIfConfirmed(record, round, round.csiNode)))
          report(this.options, { ...controller, namespace: record.namespace }, finding);
      } catch (error) {
        if (hasStatus(error, 404, 409)) throw error;
        this.options.log.warn({ node: round.nodeName, problem: messageOf(error) }, 'could not evict a stuck pod');
      }
      // Until its retry, the pod is skipped and reserves no room that other pods could use.
      this.notBefore.set(record, performance.now() + RETRY_AFTER_MS);
    }
  }

  private specOf(record: PodRecord): Promise<StoredPod | undefined> {
    const read = async (): Promise<StoredPod | undefined> => {
      const raw = await this.read(record);
      return raw && readShape(storedPodSchema, raw);
    };
    return remember(this.specs, record, read).catch((error: unknown) => {
      this.specs.delete(record);
      throw error;
    });
  }

  private async read({ name, namespace, uid }: PodRecord): Promise<RawObject | undefined> {
    const raw = (await this.options.cluster.client.find(pathOf(PODS, name, namespace))) as RawObject | undefined;
    return raw?.metadata.uid === uid ? raw : undefined;
  }

  private isEnforced({ metadata }: StoredPod, view: View): boolean {
    const { namespace = '', labels, annotations } = metadata ?? {};
    const context = { namespace, view, config: this.options.config };
    return enforcedRules(context, { labels, skip: annotations?.[SKIP] }).includes(attachLimit);
  }

  private async evictIfConfirmed(record: PodRecord, round: Round, csiNode: CsiNodeObject): Promise<boolean> {
    const { cluster, config } = this.options;
    const { namespace } = record;
    const noted = noteEviction(csiNode, record, round.pods, cluster.view.now());
    const raw = noted && (await this.read(record));
    if (!noted || !raw || hasStarted(raw)) return false;
    const pod = readShape(storedPodSchema, raw);
    const reference = controllerOf(pod);
    const controller = reference && (await readController(cluster.client, { ...reference, namespace }));
    if (typeof controller !== 'object' || !replacesAtNoCost(controller.object, pod)) return false;
    if (await mayRefuseReplacement(cluster.client, record)) return false;

    const view = forkWith(cluster.view, await readEvidence(cluster, record));
    const isStillStuck = findRefusedPods(view, config).some(({ pods }) => pods.includes(record));
    const hasPlace = planMoves(view)(podSubject({ namespace, view, config }, pod));
    if (!isStillStuck || !hasPlace || !this.isEnforced(pod, view)) return false;
    if (pod.metadata?.deletionTimestamp !== undefined) return false;
    round.csiNode = await writeCsiNode(cluster.client, csiNode, noted);
    // No grace period: a ReplicaSet does not wait for the old pod, whose volume would draw the new one to this node.
    await evict(cluster.client, raw, reference?.kind === 'StatefulSet' ? undefined : 0);
    return true;
  }
}
