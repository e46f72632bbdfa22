import type { IndexedNode } from '../../cluster/nodes/node-index.js';
import { usedSlots } from '../../cluster/usage.js';
import type { ClusterView } from '../../cluster/view.js';
import type { Config } from '../../config.js';
import { nodeLimits, type Limit } from './limits.js';

export interface Slots {
  driver: string;
  used: number;
  limit: Limit;
}

/** The attach slots of each driver that is registered on the node or has a volume there. */
export function slotsOf(node: IndexedNode, view: ClusterView, config: Config): Slots[] {
  const usage = view.usage(node.name);
  const drivers = new Set([...node.drivers.map(({ driver }) => driver), ...usage.disks.keys()]);
  return [...drivers].sort().flatMap((driver) => {
    const [used, limit] = [usedSlots(usage, driver), nodeLimits(view.nodes, config, driver).of(node)];
    return used > 0 || limit.max !== undefined ? { driver, used, limit } : [];
  });
}
