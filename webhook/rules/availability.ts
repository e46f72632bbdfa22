import { NO_NODES } from '../cluster/nodes/node-index.js';
import type { NodeSet } from '../cluster/nodes/node-set.js';
import { CORDONED, repels } from '../cluster/nodes/taints.js';
import type { Subject } from './rule.js';

/** The nodes whose taints keep a pod away, by how long that lasts. */
export interface Repelling {
  /** For good. */
  tainted: NodeSet;
  cordoned: NodeSet;
  /** Starting, draining or unwell. */
  notReady: NodeSet;
}

export function repellingNodes({ pod, view }: Subject): Repelling {
  const repelling = { tainted: NO_NODES, cordoned: NO_NODES, notReady: NO_NODES };
  if (pod.spec.nodeName) return repelling;
  const startupTaints = [...view.nodePools()].flatMap((pool) => pool.startupTaints);
  for (const { value: taint, nodes } of view.nodes.tainted()) {
    if (!repels(taint, pod.spec.tolerations)) continue;
    const passes = taint.passing || startupTaints.some(({ key }) => key === taint.key);
    const cause = taint.key === CORDONED ? 'cordoned' : passes ? 'notReady' : 'tainted';
    repelling[cause] = repelling[cause].or(nodes);
  }
  return repelling;
}
