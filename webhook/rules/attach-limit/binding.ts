import type { IndexedNode, NodeIndex } from '../../cluster/nodes/node-index.js';
import { disksByDriver, type Backing } from '../../cluster/pod-volumes.js';
import { countNewDisks, usedSlots, type Usage } from '../../cluster/usage.js';
import type { Config } from '../../config.js';
import type { Finding } from '../rule.js';
import { count } from '../wording.js';
import { describeLimit, isBelow, isDeclared, nodeLimits } from './limits.js';

/**
 * Refuses a node that the pod would take past a declared limit that the scheduler cannot see. A refused pod is offered
 * the same node again and wakes no autoscaler, so what the scheduler counts by itself is left to it.
 */
export function checkNodeHasRoom(
  backings: Backing[],
  node: IndexedNode,
  usage: Usage,
  nodes: NodeIndex,
  config: Config,
): Finding | undefined {
  for (const [driver, ids] of disksByDriver(backings)) {
    const limit = nodeLimits(nodes, config, driver).of(node);
    const [used, added] = [usedSlots(usage, driver), countNewDisks(usage, driver, ids)];
    const isHidden = isDeclared(limit) && isBelow(limit, limit.schedulerSees ?? Infinity);
    if (added === 0 || !isHidden || !isBelow(limit, used + added)) continue;
    return {
      id: 'attach-limit/node-full',
      text: `node ${node.name} has ${count(used, `${driver} volume`)} and takes ${describeLimit(limit)}, so ${added} more will not attach.`,
      remedy:
        "Free a slot, or have the node capped so that the scheduler looks elsewhere: with attach-limit enforced cluster-wide, restart the driver's pod there.",
      denies: true,
    };
  }
  return undefined;
}
