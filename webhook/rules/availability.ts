import { z } from 'zod';
import { NO_NODES } from '../cluster/nodes/node-index.js';
import type { NodeSet } from '../cluster/nodes/node-set.js';
import { CORDONED, repels } from '../cluster/nodes/taints.js';
import { toleration, type Toleration } from '../cluster/schema/pod.js';
import type { Subject } from './rule.js';

/** The nodes whose taints keep a pod away, by how long that lasts. */
export interface Repelling {
  /** For good. */
  tainted: NodeSet;
  cordoned: NodeSet;
  /** Starting, draining or unwell. */
  notReady: NodeSet;
}

const tolerationList = z.array(toleration);

/** The pod's own, and those that the PodTolerationRestriction plugin gives every pod of its namespace. */
export function tolerationsOf({ pod, view, namespace }: Subject): readonly Toleration[] {
  const { tolerations = [] } = pod.spec;
  const json = view.namespace(namespace)?.metadata.annotations?.['scheduler.alpha.kubernetes.io/defaultTolerations'];
  if (!json) return tolerations;
  try {
    return [...tolerations, ...tolerationList.parse(JSON.parse(json))];
  } catch {
    // The plugin refuses the pod itself then.
    return tolerations;
  }
}

export function repellingNodes(subject: Subject): Repelling {
  const { pod, view } = subject;
  const tolerations = tolerationsOf(subject);
  const repelling = { tainted: NO_NODES, cordoned: NO_NODES, notReady: NO_NODES };
  if (pod.spec.nodeName) return repelling;
  const startupTaints = [...view.nodePools()].flatMap((pool) => pool.startupTaints);
  for (const { value: taint, nodes } of view.nodes.tainted()) {
    if (!repels(taint, tolerations)) continue;
    const passes = taint.passing || startupTaints.some(({ key }) => key === taint.key);
    const cause = taint.key === CORDONED ? 'cordoned' : passes ? 'notReady' : 'tainted';
    repelling[cause] = repelling[cause].or(nodes);
  }
  return repelling;
}
