import { isDeepStrictEqual } from 'node:util';
import { hasStatus, type RawObject } from '../client/index.js';
import { forkWith, Scope } from '../engine/index.js';
import { controllerOf, objectKey, pathOf, podSchema, readShape, referenceOf } from '../kube/index.js';
import type { Labels, ObjectReference, Pod } from '../kube/index.js';
import type { Eviction, Rule } from '../rules/index.js';
import { groupBy, messageOf } from '../util.js';
import { PODS, toPodRecord, type PodRecord, type View } from '../view/index.js';
import { readWorkloads } from '../workloads/index.js';
import { enforcedRules, evict, readController, readEvidence } from './evictions.js';
import { report, sweepEvery, type ControllerOptions } from './options.js';

const SWEEP_EVERY_MS = 2_000;
const MAX_PODS_PER_SWEEP = 50;
const MAX_PODS_PER_NAMESPACE = 20;
/** How long a pod that could not be evicted is left alone. */
const RETRY_AFTER_MS = 10_000;

/**
 * Evicts the unscheduled pods that a rule wants replaced, if the replacement will not have the same patch. Every
 * replica may do this at once: the preconditions let only one succeed, and only on the pod that was read.
 */
export class WaitingPodEvictor {
  private readonly notBefore = new WeakMap<PodRecord, number>();

  constructor(private readonly options: ControllerOptions) {}

  run(): Promise<never> {
    return sweepEvery(SWEEP_EVERY_MS, this, this.options.log);
  }

  async sweep(): Promise<void> {
    const { cluster, log } = this.options;
    if (cluster.staleness() !== undefined) return;
    const dueAt = (pod: PodRecord): number => this.notBefore.get(pod) ?? 0;
    const due = [...cluster.view.where(PODS, 'waitingWith', 'patch')]
      .filter((pod) => dueAt(pod) <= performance.now() && this.findEviction(pod, cluster.view))
      .sort((a, b) => dueAt(a) - dueAt(b));

    const fairly = groupBy(due, ({ namespace }) => namespace).flatMap((pods) => pods.slice(0, MAX_PODS_PER_NAMESPACE));
    for (const pod of fairly.slice(0, MAX_PODS_PER_SWEEP)) {
      try {
        await this.evictIfConfirmed(pod);
      } catch (error) {
        // Another replica came first, or the scheduler wrote to the pod: the next sweep looks again.
        if (hasStatus(error, 404, 409)) continue;
        log.warn({ pod: objectKey(pod), problem: messageOf(error) }, 'could not evict a pod');
      }
      this.notBefore.set(pod, performance.now() + RETRY_AFTER_MS);
    }
  }

  /** Enforced rules only: otherwise the patch did not come from Stowage, and a replacement would have it too. */
  private findEviction(pod: PodRecord, view: View, labels?: Labels): [Rule, Eviction] | undefined {
    const { config, log } = this.options;
    const onError = (err: unknown): void => log.error({ err }, 'internal error in a sweep');
    const scope = new Scope(referenceOf(PODS, pod.name, pod.namespace), view, { config, onError });
    for (const rule of enforcedRules(scope.context, { skip: pod.skip, labels })) {
      const eviction = scope.guarded(() => rule.findEviction?.(pod, view, config));
      if (eviction) return [rule, eviction];
    }
    return undefined;
  }

  private async evictIfConfirmed(record: PodRecord): Promise<void> {
    const [{ namespace, name, uid }, { cluster }] = [record, this.options];
    const raw = (await cluster.client.request('GET', pathOf(PODS, name, namespace))) as RawObject;
    const pod = readShape(podSchema, raw);
    const view = forkWith(cluster.view, await readEvidence(cluster, record));
    const found = pod.metadata?.uid === uid && this.findEviction(toPodRecord(pod), view, pod.metadata?.labels);
    if (!found) return;
    const [rule, { notEvicted, ...eviction }] = found;
    const sayWhyNot = (obstacle: string): void => {
      const finding = notEvicted && {
        ...notEvicted,
        text: `${notEvicted.text} Stowage does not evict it, as ${obstacle}.`,
      };
      if (finding) report(this.options, { ...referenceOf(PODS, name, namespace), uid }, finding);
    };
    const controller = controllerOf(pod);
    try {
      const obstacle =
        controller && (eviction.obstacle ?? (await this.findObstacle(pod, { ...controller, namespace }, rule)));
      if (!controller || obstacle !== undefined) {
        sayWhyNot(obstacle ?? 'it has no controller');
        return;
      }
      await evict(cluster.client, raw);
    } catch (error) {
      if (hasStatus(error, 400, 403, 429)) sayWhyNot('the API server refused');
      throw error;
    }
    report(this.options, { ...controller, namespace }, eviction.evicted);
  }

  private async findObstacle(pod: Pod, controller: ObjectReference, { record }: Rule): Promise<string | undefined> {
    const found = await readController(this.options.cluster.client, controller);
    if (typeof found === 'string') return found;
    const isCopied = readWorkloads(found.adapter, found.object).some((each) =>
      isDeepStrictEqual(record?.entry.read(each.pod), record?.entry.read(pod)),
    );
    return isCopied
      ? `the patch is in the template of its ${controller.kind}, and the next pod would have it too`
      : undefined;
  }
}
