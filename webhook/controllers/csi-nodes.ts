import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import { hasStatus, type ApiClient } from '../client/index.js';
import { modeOf } from '../engine/index.js';
import { checkShape, pathOf, referenceOf } from '../kube/index.js';
import { attachLimit, createLearner, outdatedCaps } from '../rules/index.js';
import type { CsiNodeUpdate, Finding, Learner } from '../rules/index.js';
import { messageOf } from '../util.js';
import { ATTACHMENTS, CSI_NODES, csiNodeSchema, NODES, type CsiNodeObject } from '../view/index.js';
import { report, sweepEvery, type ControllerOptions } from './options.js';

const SWEEP_EVERY_MS = 2_000;
const MAX_NODES_PER_SWEEP = 50;
/** During a rollout, replicas with the old and the new config disagree. This slows how often they undo each other. */
const SAME_NODE_AFTER_MS = 5_000;
/** A control plane can be upgraded under a running replica, so counts that were immutable may not stay so. */
const ASK_AGAIN_AFTER_MS = 2 * 60_000;

export async function readCsiNode(client: ApiClient, name: string): Promise<CsiNodeObject> {
  return checkShape(csiNodeSchema, await client.request('GET', pathOf(CSI_NODES, name)));
}

/** An admission policy's denial is a 422 too, but does not mean that counts are immutable. */
export function isImmutableError(error: unknown): boolean {
  return hasStatus(error, 422) && !/denied (the )?request/.test(messageOf(error));
}

/** Sends the resourceVersion that was read, so it fails with 409 if the kubelet or another replica wrote first. */
export async function writeCsiNode(
  client: ApiClient,
  stored: CsiNodeObject,
  body: CsiNodeObject,
): Promise<CsiNodeObject> {
  if (isDeepStrictEqual(body, stored)) return stored;
  const path = pathOf(CSI_NODES, stored.metadata.name);
  // The dry run fails with 422 where counts are immutable, and leaves no Event of a cap that was never stored.
  if (!isDeepStrictEqual(body.spec, stored.spec)) await client.request('PUT', path, { body, query: { dryRun: 'All' } });
  return checkShape(csiNodeSchema, await client.request('PUT', path, { body }));
}

/**
 * Stores learned limits on each CSINode, where replicas, restarts and snapshots all find them and no tenant can write,
 * and keeps the caps up to date. Every replica may do this at once.
 */
export class CsiNodeController {
  private learner?: Learner;
  private readonly recent = new LRUCache<string, true>({ max: MAX_NODES_PER_SWEEP * 10, ttl: SAME_NODE_AFTER_MS });
  private readonly immutable = new LRUCache<string, true>({ max: 10_000, ttl: ASK_AGAIN_AFTER_MS });

  constructor(private readonly options: ControllerOptions) {
    const { listeners } = options.cluster.view.table(ATTACHMENTS);
    listeners.push((before, after) => this.currentLearner()?.observe(before, after));
  }

  run(): Promise<never> {
    return sweepEvery(SWEEP_EVERY_MS, this, this.options.log);
  }

  /** A relist shows changes out of order, so what was measured before it is dropped. */
  private currentLearner(): Learner | undefined {
    const { cluster, config } = this.options;
    if (cluster.view.doubtAbout([ATTACHMENTS, CSI_NODES])) return (this.learner = undefined);
    return (this.learner ??= createLearner(cluster.view, config, modeOf(attachLimit, config) !== 'off'));
  }

  async sweep(): Promise<void> {
    await this.store('learned', this.currentLearner()?.updates() ?? []);
    if (this.options.cluster.staleness() === undefined) await this.store('caps', this.dueCaps());
  }

  /** The pending cap updates, except on nodes whose counts are known to be immutable. */
  dueCaps(): CsiNodeUpdate[] {
    const { cluster, config } = this.options;
    const updates = outdatedCaps(cluster.view, config, modeOf(attachLimit, config) === 'enforce');
    return updates.filter(({ nodeName }) => !this.immutable.has(nodeName));
  }

  private async store(what: 'learned' | 'caps', updates: CsiNodeUpdate[]): Promise<void> {
    const { cluster, log } = this.options;
    const due = updates.filter(({ nodeName }) => !this.recent.has(`${what} ${nodeName}`));
    for (const update of due.slice(0, MAX_NODES_PER_SWEEP)) {
      const node = update.nodeName;
      try {
        const stored = await readCsiNode(cluster.client, node);
        if ((await writeCsiNode(cluster.client, stored, update.apply(stored))) !== stored) {
          log.info(
            { node, id: update.finding?.id },
            update.finding?.text ?? `updated a CSINode's ${what === 'caps' ? what : 'learned limits'}`,
          );
          this.recordEvent(node, update.finding);
        }
      } catch (error) {
        if (hasStatus(error, 409)) continue;
        if (isImmutableError(error)) {
          this.noteImmutable(updates);
          return;
        }
        if (!hasStatus(error, 404)) log.warn({ node, problem: messageOf(error) }, 'could not update a CSINode');
      }
      this.recent.set(`${what} ${node}`, true);
    }
  }

  /** One refusal applies to all nodes, since an API server feature gate decides whether counts are mutable. */
  private noteImmutable(updates: CsiNodeUpdate[]): void {
    this.options.log.info(
      { nodes: updates.length },
      'CSINode counts are immutable here, so their caps stay as they are',
    );
    for (const { nodeName, ifImmutable } of updates) {
      this.immutable.set(nodeName, true);
      this.recordEvent(nodeName, ifImmutable);
    }
  }

  private recordEvent(name: string, finding: Finding | undefined): void {
    // The kubelet gives a Node's Events its name as the UID, and `kubectl describe` looks for both.
    if (finding) report(this.options, { ...referenceOf(NODES, name), uid: name }, finding);
  }
}
