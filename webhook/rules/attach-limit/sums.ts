// Attach slots, added up by zone and by node group.
import { BETA_ZONE, ZONE } from '../../kube/index.js';
import { compareText, getOwn, remember } from '../../util.js';
import { whyUnavailable, type Node, type NodeSet, type View } from '../../view/index.js';
import type { Settings } from './declarations.js';
import { freeSlots, slotsOf } from './limits.js';

const GROUP_LABELS = [
  'karpenter.sh/nodepool',
  'eks.amazonaws.com/nodegroup',
  'alpha.eksctl.io/nodegroup-name',
  'cloud.google.com/gke-nodepool',
  'kubernetes.azure.com/agentpool',
  'kops.k8s.io/instancegroup',
  'doks.digitalocean.com/node-pool',
];

/** Of the nodes whose limit for the driver is known. */
export interface SlotSum {
  /** The zone or the group. Empty for the nodes that are in none. */
  name: string;
  driver: string;
  nodes: number;
  used: number;
  /** Without the slots of nodes that take no pods now. */
  free: number;
}

export function zoneOf({ labels }: Pick<Node, 'labels'>): string {
  return getOwn(labels, ZONE) ?? getOwn(labels, BETA_ZONE) ?? '';
}

export function groupOf({ labels }: Node): string {
  return GROUP_LABELS.map((key) => getOwn(labels, key)).find(Boolean) ?? '';
}

export function slotsBy(nameOf: (node: Node) => string, view: View, config: Settings, among?: NodeSet): SlotSum[] {
  const sums = new Map<string, SlotSum>();
  for (const node of view.nodes.each(among)) {
    for (const { driver, used, limit } of slotsOf(node, view.usage(node.name), config)) {
      const [name, free] = [nameOf(node), freeSlots(limit, used)];
      if (free === undefined) continue;
      const sum = remember(sums, `${driver} ${name}`, () => ({ name, driver, nodes: 0, used: 0, free: 0 }));
      sum.nodes++;
      sum.used += used;
      sum.free += whyUnavailable(node) ? 0 : free;
    }
  }
  return [...sums.values()].sort((a, b) => compareText(a.driver, b.driver) || compareText(a.name, b.name));
}

/** 1 is full. With no slots at all there is no bar. */
export function fullnessOfSum({ used, free }: Pick<SlotSum, 'used' | 'free'>): number {
  return used + free === 0 ? -1 : used / (used + free);
}
