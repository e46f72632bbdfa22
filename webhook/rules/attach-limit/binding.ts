import type { IndexedNode, NodeIndex } from '../../cluster/nodes/node-index.js';
import { disksByDriver, type Backing } from '../../cluster/pod-volumes.js';
import { countNewDisks, usedSlots, type Usage } from '../../cluster/usage.js';
import type { Config } from '../../config.js';
import type { Finding } from '../rule.js';
import { count } from '../wording.js';
import { describeLimit, isBelow, nodeLimits } from './limits.js';

/** Refuses a node that the pod would take past its declared or reported limit. The catalog never refuses one. */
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
    if (added === 0 || limit.origin === 'catalog' || !isBelow(limit, used + added)) continue;
    return {
      id: 'attach-limit/node-full',
      text: `node ${node.name} has ${count(used, `${driver} volume`)} and takes ${describeLimit(limit)}, so ${added} more will not attach.`,
      remedy: "Restart the driver's pod there, so that the scheduler learns the limit, or free a slot.",
      denies: true,
    };
  }
  return undefined;
}
