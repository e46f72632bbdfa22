import { countNewDisks, CSI_NODES, disksByDriver, NODES, usedSlots } from '../../view/index.js';
import { count, type Binding } from '../kit.js';
import type { Finding, Settings } from './declarations.js';
import { describeLimit, isBelow, isDeclared, nodeLimit } from './limits.js';

export const NODE_FULL_REMEDY =
  "Enforce attach-limit cluster-wide, and restart the driver's pod on that node, so that the scheduler sees the limit. Or free a slot there.";

/**
 * Refuses a binding that would take a node past a declared limit that the scheduler cannot see. Limits that it can see
 * are left to it, since a refused pod is offered the same node again and triggers no scale-up.
 */
export function checkNodeHasRoom({ backings, node, view, config }: Binding<Settings>): Finding | undefined {
  const usage = view.usage(node.name);
  for (const [driver, ids] of disksByDriver(backings)) {
    const limit = nodeLimit(node, config, driver);
    const [used, added] = [usedSlots(usage, driver), countNewDisks(usage, driver, ids)];
    const isHidden = isDeclared(limit) && isBelow(limit, limit.schedulerSees ?? Infinity);
    if (added === 0 || !isHidden || !isBelow(limit, used + added)) continue;
    return {
      id: 'attach-limit/node-full',
      text: `node ${node.name} has ${count(used, `${driver} volume`)} and takes ${describeLimit(limit)}, so ${added} more will not attach.`,
      remedy: NODE_FULL_REMEDY,
      field: ['spec', 'nodeName'],
      restsOn: [NODES, CSI_NODES],
    };
  }
  return undefined;
}
