import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { csiNodeHooks, type Config } from '../engine/index.js';
import { checkShape, hasStatus, pathOf } from '../kube/index.js';
import type { CsiNodeHooks } from '../rules/index.js';
import { messageOf } from '../util.js';
import { CSI_NODES, csiNodeSchema, NO_NODES, type LiveCluster } from '../view/index.js';

const SWEEP_EVERY_MS = 2_000;
const MAX_NODES_PER_SWEEP = 50;
/** Replicas with the old and the new config disagree during a roll-out, and must not take turns at full speed. */
const SAME_NODE_AFTER_MS = 10_000;
/** A control plane can be upgraded under a running replica. */
const ASK_AGAIN_AFTER_MS = 10 * 60_000;

/**
 * Brings CSINodes that already exist in line with the rules, where the API server lets a count change. Every replica may
 * do this at once: each write names the version that was read.
 */
export async function keepCsiNodesCurrent(cluster: LiveCluster, config: Config, log: Logger): Promise<never> {
  const { client, view } = cluster;
  const recent = new LRUCache<string, true>({ max: MAX_NODES_PER_SWEEP * 10, ttl: SAME_NODE_AFTER_MS });

  async function sweep(hooks: CsiNodeHooks<Config>, isEnforced: boolean): Promise<void> {
    const outdated = [...view.nodes.each(hooks.outdated(view, config, isEnforced) ?? NO_NODES)];
    for (const { name, labels } of outdated.filter((node) => !recent.has(node.name)).slice(0, MAX_NODES_PER_SWEEP)) {
      try {
        const path = pathOf(CSI_NODES, name);
        const stored = checkShape(csiNodeSchema, await client.request('GET', path));
        const body = hooks.revise(stored, labels, config, isEnforced);
        // The dry run asks whether counts are mutable, and leaves no Event of a cap that was never stored.
        await client.request('PUT', path, { body, query: { dryRun: 'All' } });
        await client.request('PUT', path, { body });
        log.info({ node: name }, "brought a CSINode's caps in line with the config");
      } catch (error) {
        // The kubelet, or another replica, came first.
        if (hasStatus(error, 404, 409)) continue;
        if (hasStatus(error, 422)) {
          log.info({ node: name }, 'CSINode counts are immutable here; a cap changes when its driver restarts');
          return sleep(ASK_AGAIN_AFTER_MS);
        }
        log.warn({ node: name, problem: messageOf(error) }, "could not change a CSINode's cap");
      }
      recent.set(name, true);
    }
  }

  for (;;) {
    await sleep(SWEEP_EVERY_MS);
    if (cluster.staleness() !== undefined) continue;
    for (const [hooks, mode] of csiNodeHooks(config)) {
      await sweep(hooks, mode === 'enforce').catch((err: unknown) => log.error({ err }, 'internal error in a sweep'));
    }
  }
}
