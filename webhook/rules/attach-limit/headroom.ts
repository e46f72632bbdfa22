import type { IndexedNode } from '../../cluster/nodes/node-index.js';
import type { NodeSet } from '../../cluster/nodes/node-set.js';
import { countNewDisks, usedSlots } from '../../cluster/usage.js';
import type { ClusterView } from '../../cluster/view.js';
import type { Finding, Subject } from '../rule.js';
import { count, named } from '../wording.js';
import { describeDemands, isNowhere, placesWhere, type Demand, type Fit } from './fit.js';
import { describeLimit, describeOrigin, largestOf, type Limit } from './limits.js';

/** Warns when the pods that still need a node will not all find free slots now. A pool that can grow has room. */
export function checkHeadroom({ toPlace, view }: Subject, fit: Fit): Finding | undefined {
  const { targets, possible } = fit;
  const demands = fit.demands.filter(({ onNodes }) => [...onNodes.groups].some(({ value }) => value.max !== undefined));
  if (toPlace === 0 || demands.length === 0 || possible.pools.length > 0) return undefined;

  const ready = possible.nodes.without(targets.repelling.cordoned).without(targets.repelling.notReady);
  const rooms = demands.map((demand) => roomFor(demand, view));
  let fitting = 0;
  for (const node of view.nodes.each(ready)) {
    fitting += rooms.reduce((least, room) => Math.min(least, room(node)), Infinity);
    if (fitting >= toPlace) return undefined;
  }

  const needs = describeDemands(demands);
  if (isNowhere(targets)) {
    return {
      id: 'attach-limit/no-target',
      text: `needs ${needs}, but no node matches it now: ${countByCause(fit, view).join(', ')}.`,
      remedy: 'If a node group will grow for it, list that under `pools`.',
    };
  }
  const limits = demands.flatMap((demand) => placesWhere(demand, { nodes: ready, pools: [] }, isKnown).limits);
  const leftovers = leftoverRemedy(ready, demands, view);
  if (fitting > 0) {
    return {
      id: 'attach-limit/replicas',
      text: `only ${fitting} of ${toPlace} new pods fit now: each needs ${needs}, and the limit on its ${count(ready.size, 'node')} is at most ${describeLimit(largestOf(limits))}.`,
      remedy: leftovers ?? 'Add nodes, or the rest will wait.',
    };
  }
  const limit = limits.length > 0 ? largestOf(limits) : undefined;
  const full = limit ? [`${ready.size} full (limit ${limit.max ?? 0}, ${describeOrigin(limit)})`] : [];
  return {
    id: 'attach-limit/no-room',
    text: `needs ${needs}, but no node has room now: ${[...full, ...countByCause(fit, view)].join(', ')}.`,
    remedy: leftovers ?? 'It will wait for a free slot or a new node.',
  };
}

function isKnown({ max }: Limit): boolean {
  return max !== undefined;
}

/** How many such pods a node has slots for. Replicas share the pod's claims, and each has its own from a template. */
function roomFor({ driver, needed, volumes, onNodes }: Demand, view: ClusterView): (node: IndexedNode) => number {
  const sharedIds = new Set(volumes.flatMap(({ disk, isPlanned }) => (disk && !isPlanned ? disk.id : [])));
  const perPod = needed - sharedIds.size;
  return (node) => {
    const { max } = onNodes.of(node);
    if (max === undefined) return Infinity;
    const usage = view.usage(node.name);
    const shared = countNewDisks(usage, driver, sharedIds);
    const free = max - usedSlots(usage, driver) - shared;
    if (perPod > 0) return Math.max(Math.floor(free / perPod), 0);
    return shared === 0 || free >= 0 ? Infinity : 0;
  };
}

function countByCause({ targets, tooSmall, possible }: Fit, { nodes }: ClusterView): string[] {
  const { selected, reachable, repelling } = targets;
  const causes: [number, string][] = [
    [tooSmall.nodes.size, 'too small'],
    [possible.nodes.and(repelling.cordoned).size, 'cordoned'],
    [possible.nodes.without(repelling.cordoned).and(repelling.notReady).size, 'not ready'],
    [reachable.size - targets.nodes.size, 'tainted'],
    [selected.size - reachable.size, "out of its volumes' reach"],
    [nodes.size - selected.size, 'outside its selector'],
  ];
  return causes.flatMap(([n, cause]) => (n > 0 ? `${n} ${cause}` : []));
}

function leftoverRemedy(nodes: NodeSet, demands: Demand[], view: ClusterView): string | undefined {
  const names = [...view.nodes.each(nodes)]
    .flatMap((node) => view.usage(node.name).leftovers)
    .flatMap(({ name, driver }) => (demands.some((demand) => demand.driver === driver) ? name : []));
  if (names.length === 0) return undefined;
  return `No pod uses ${named('VolumeAttachment', names, 1)}; detaching frees ${count(names.length, 'slot')}.`;
}
