import * as z from 'zod';
import { CORDONED, parseJsonAs, repels, toleration, type Pod, type Toleration } from '../kube/index.js';
import { NAMESPACES, NO_NODES, type NodeSet, type ResolvedVolume, type View } from '../view/index.js';
import { AUTOSCALERS } from './autoscalers.js';
import { withDefaultComputeClass } from './gke.js';

export interface PodToPlace {
  /** The object as received, unknown fields included. A rule returns a changed copy and never edits it. */
  pod: Pod;
  namespace: string;
  volumes: readonly ResolvedVolume[];
  view: View;
}

/** The nodes whose taints keep a pod away, by how long that lasts. */
export interface Repelling {
  /** By a permanent taint. */
  tainted: NodeSet;
  cordoned: NodeSet;
  /** Starting, draining or unhealthy. */
  notReady: NodeSet;
}

export function schedulableNow(nodes: NodeSet, { tainted, cordoned, notReady }: Repelling): NodeSet {
  return [tainted, cordoned, notReady].reduce(
    (open, closed) => (closed === NO_NODES ? open : open.without(closed)),
    nodes,
  );
}

const tolerationList = z.array(toleration);

/** The pod's own, those that an autoscaler adds, and those that PodTolerationRestriction gives its namespace. */
export function tolerationsOf({ pod, view, namespace }: PodToPlace): readonly Toleration[] {
  let { tolerations = [] } = pod.spec;
  const admitted = withDefaultComputeClass(pod, namespace, view);
  for (const autoscaler of AUTOSCALERS) {
    const added = autoscaler.tolerations?.(admitted);
    if (added?.length) tolerations = [...tolerations, ...added];
  }
  const json = view.get(NAMESPACES, namespace)?.annotations?.['scheduler.alpha.kubernetes.io/defaultTolerations'];
  return json ? [...tolerations, ...(parseJsonAs(tolerationList, json) ?? [])] : tolerations;
}

export function repellingNodes(subject: PodToPlace): Repelling {
  const { pod, view } = subject;
  const tolerations = tolerationsOf(subject);
  const repelling = { tainted: NO_NODES, cordoned: NO_NODES, notReady: NO_NODES };
  if (pod.spec.nodeName) return repelling;
  const startupTaints = AUTOSCALERS.flatMap((autoscaler) => autoscaler.startupTaints?.(view) ?? []);
  for (const { value: taint, nodes } of view.nodes.tainted()) {
    if (!repels(taint, tolerations)) continue;
    const isTemporary = taint.isTemporary || startupTaints.includes(taint.key);
    const cause = taint.key === CORDONED ? 'cordoned' : isTemporary ? 'notReady' : 'tainted';
    repelling[cause] = repelling[cause].or(nodes);
  }
  return repelling;
}
