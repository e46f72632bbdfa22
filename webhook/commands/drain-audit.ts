// The nodes that cannot be drained, each planned by itself.
import { isUnchecked, podSubject, type AppliedFinding, type JudgeSettings } from '../engine/index.js';
import { objectKey, type Pod } from '../kube/index.js';
import { findPlacement, namespaceOf } from '../placement/index.js';
import { step } from '../progress.js';
import { strandingOf, zoneOf, type Population } from '../rules/index.js';
import { byName, groupBy, remember } from '../util.js';
import type { View } from '../view/index.js';
import { judgeDrain } from './plan.js';

export interface Undrainable {
  node: string;
  zone?: string;
  /** Each as `namespace/name`, with the ID of its finding in a plan. */
  pods: { pod: string; id: string; text: string }[];
}

export interface DrainAudit {
  undrainableNodes: Undrainable[];
  /** `nodes` are those whose pods the rest of the zone could not take, though they are not tied to their node. */
  zonesWithoutSpareNode: { zone: string; nodes: string[] }[];
}

/** `onFailure` gets what kept a whole node from being planned. */
export function auditDrains(
  all: Population,
  view: View,
  settings: JudgeSettings,
  onFailure: (finding: AppliedFinding) => void,
): DrainAudit {
  const waiting = waitingForOneNode(all, view, settings);
  const planned = [...view.nodes.each()].sort(byName).flatMap((node) => {
    step('Planning the drain of each node', view.nodes.size);
    // The other pods that wait are left out, or they would be planned again for every node.
    const population = { ...all, on: (name: string) => (name ? all.on(name) : (waiting.get(node.name) ?? [])) };
    if (all.on(node.name).length === 0 && !waiting.has(node.name)) return [];
    const { findings, outcome } = judgeDrain({ nodeNames: [node.name], isRemoval: false, population }, view, settings);
    if (!outcome) findings.filter(isUnchecked).forEach(onFailure);
    const stranded = findings.filter((each) => strandingOf(each) !== undefined);
    const pods = stranded.map(({ object, id, text }) => ({ pod: objectKey(object), id, text }));
    const lacksSpare = stranded.some((each) => strandingOf(each) === 'no room');
    return pods.length > 0 ? { node: node.name, zone: zoneOf(node) || undefined, pods, lacksSpare } : [];
  });
  const inZones = planned.filter(({ lacksSpare, zone }) => lacksSpare && zone !== undefined);
  return {
    undrainableNodes: planned.map(({ lacksSpare, ...each }) => each),
    zonesWithoutSpareNode: groupBy(inZones, ({ zone }) => zone).map((group) => ({
      zone: group[0].zone ?? '',
      nodes: group.map(({ node }) => node),
    })),
  };
}

/** The pods without a node that can run on only one, by the name of that node. */
function waitingForOneNode(population: Population, view: View, { config }: JudgeSettings): Map<string, Pod[]> {
  const waiting = new Map<string, Pod[]>();
  for (const pod of population.on('')) {
    const [node, other] = view.nodes.each(
      findPlacement(podSubject({ view, config, namespace: namespaceOf(pod) }, pod)).nodes,
    );
    if (node && !other) remember(waiting, node.name, () => []).push(pod);
  }
  return waiting;
}
