import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { hasStatus, type ApiClient } from '../cluster/live/client.js';
import { kindPath } from '../cluster/live/list.js';
import type { ClusterSource } from '../cluster/reader.js';
import type { Node } from '../cluster/records/node.js';
import { csiNodeSchema } from '../cluster/schema/nodes.js';
import type { Config } from '../config.js';
import { modeOf } from '../engine/modes.js';
import { recapCsiNode, wantedCount } from '../rules/attach-limit/cap.js';
import { checkShape, messageOf } from '../shape.js';

const SWEEP_EVERY_MS = 2_000;
const MAX_NODES_PER_SWEEP = 50;
/** Replicas with the old and the new config disagree during a roll-out, and must not take turns at full speed. */
const SAME_NODE_AFTER_MS = 10_000;
/** A control plane can be upgraded under a running replica. */
const ASK_AGAIN_AFTER_MS = 10 * 60_000;

export interface CapperOptions {
  source: ClusterSource & Required<Pick<ClusterSource, 'staleness'>>;
  client: ApiClient;
  config: Config;
  log: Logger;
}

/**
 * Sets, changes and lifts the caps of CSINodes that already exist, where the API server lets a count change. Every
 * replica may do this at once: each write names the version that was read.
 */
export class Capper {
  private readonly notBefore = new Map<string, number>();
  private readonly config: Config;

  constructor(private readonly options: CapperOptions) {
    const { config, source } = options;
    this.config = modeOf('attach-limit', config, source.store) === 'enforce' ? config : { ...config, limits: [] };
  }

  async run(): Promise<never> {
    for (;;) await sleep((await this.sweep()) === 'immutable' ? ASK_AGAIN_AFTER_MS : SWEEP_EVERY_MS);
  }

  private async sweep(): Promise<'immutable' | undefined> {
    const { source, log } = this.options;
    if (source.staleness() !== undefined) return undefined;
    for (const [name, time] of this.notBefore) if (time <= performance.now()) this.notBefore.delete(name);
    const isDue = ({ name, labels, drivers }: Node): boolean =>
      !this.notBefore.has(name) && drivers.some((entry) => entry.count !== wantedCount(entry, labels, this.config));

    for (const node of [...source.store.nodes.each()].filter(isDue).slice(0, MAX_NODES_PER_SWEEP)) {
      try {
        await this.recap(node);
      } catch (error) {
        // The kubelet, or another replica, came first.
        if (hasStatus(error, 404, 409)) continue;
        if (hasStatus(error, 422)) {
          log.info({ node: node.name }, 'CSINode counts are immutable here; a cap changes when its driver restarts');
          return 'immutable';
        }
        log.warn({ node: node.name, problem: messageOf(error) }, "could not change a CSINode's cap");
      }
      this.notBefore.set(node.name, performance.now() + SAME_NODE_AFTER_MS);
    }
    return undefined;
  }

  private async recap({ name, labels }: Node): Promise<void> {
    const { client, log } = this.options;
    const path = kindPath('CSINode', undefined, name);
    const body = recapCsiNode(checkShape(csiNodeSchema, await client.request('GET', path)), labels, this.config);
    // The dry run asks whether counts are mutable, and leaves no Event of a cap that was never stored.
    await client.request('PUT', path, { body, query: { dryRun: 'All' } });
    await client.request('PUT', path, { body });
    log.info({ node: name }, "brought a CSINode's caps in line with the config");
  }
}
