import type { IndexedNode } from '../../cluster/nodes/node-index.js';
import type { NodeSet } from '../../cluster/nodes/node-set.js';
import { requirementsOf } from '../../cluster/nodes/selectors.js';
import { countNewDisks, countUsage, usedSlots, type Usage } from '../../cluster/usage.js';
import type { ClusterView } from '../../cluster/view.js';
import type { Finding, Subject } from '../rule.js';
import { clip, count, describeRequirement, named } from '../wording.js';
import { describeDemands, isNowhere, placesWhere, type Demand, type Fit } from './fit.js';
import { describeLimit, describeOrigin, largestOf, type Limit } from './limits.js';
import { volumeConstraints } from './targets.js';

type Room = (node: IndexedNode, usage: Usage) => number;

/** Warns when the pods that still need a node will not all find free slots now. A pool that can grow has room. */
export function checkHeadroom(subject: Subject, fit: Fit): Finding | undefined {
  const { toPlace, view } = subject;
  const { targets, possible } = fit;
  const demands = fit.demands.filter(({ onNodes }) => [...onNodes.groups].some(({ value }) => value.max !== undefined));
  if (toPlace === 0 || demands.length === 0 || possible.pools.length > 0) return undefined;

  const ready = possible.nodes.without(targets.repelling.cordoned).without(targets.repelling.notReady);
  const room = roomFor(demands);
  let fitting = 0;
  for (const node of view.nodes.each(ready)) {
    fitting += room(node, view.usage(node.name));
    if (fitting >= toPlace) return undefined;
  }

  const needs = describeDemands(demands);
  if (isNowhere(targets)) {
    return {
      id: 'attach-limit/no-target',
      text: `needs ${needs}, but no node matches it now: ${countByCause(fit, subject).join(', ')}.`,
      remedy: 'If a node group will grow for it, list that under `pools`.',
    };
  }
  const limits = demands.flatMap((demand) => placesWhere(demand, { nodes: ready, pools: [] }, isKnown).limits);
  const leftovers = leftoverRemedy(ready, room, view);
  if (fitting > 0) {
    return {
      id: 'attach-limit/replicas',
      text: `only ${fitting} of ${toPlace} new pods fit now: each needs ${needs}, and its ${count(ready.size, 'node')} ${ready.size === 1 ? 'takes' : 'take'} at most ${describeLimit(largestOf(limits))}.`,
      remedy: `Add nodes, or the rest will wait.${leftovers ? ` ${leftovers}` : ''}`,
    };
  }
  const limit = limits.length > 0 ? largestOf(limits) : undefined;
  const full = limit ? [`${ready.size} full (limit ${limit.max ?? 0}, ${describeOrigin(limit)})`] : [];
  return {
    id: 'attach-limit/no-room',
    text: `needs ${needs}, but no node has room now: ${[...full, ...countByCause(fit, subject)].join(', ')}.`,
    remedy: leftovers ?? 'It will wait for a free slot or a new node.',
  };
}

function isKnown({ max }: Limit): boolean {
  return max !== undefined;
}

/** How many such pods a node has slots for. Replicas share the pod's claims, and each has its own from a template. */
function roomFor(demands: Demand[]): Room {
  const rooms = demands.map(({ driver, needed, volumes, onNodes }): Room => {
    const sharedIds = new Set(volumes.flatMap(({ disk, isPlanned }) => (disk && !isPlanned ? disk.id : [])));
    const perPod = needed - sharedIds.size;
    return (node, usage) => {
      const { max } = onNodes.of(node);
      if (max === undefined) return Infinity;
      const shared = countNewDisks(usage, driver, sharedIds);
      const free = max - usedSlots(usage, driver) - shared;
      if (perPod > 0) return Math.max(Math.floor(free / perPod), 0);
      return shared === 0 || free >= 0 ? Infinity : 0;
    };
  });
  return (node, usage) => rooms.reduce((least, room) => Math.min(least, room(node, usage)), Infinity);
}

function countByCause({ targets, tooSmall, possible }: Fit, subject: Subject): string[] {
  const { selected, reachable, repelling } = targets;
  const unreached = selected.without(reachable);
  const causes: [number, string][] = [
    [tooSmall.nodes.size, 'too small'],
    [possible.nodes.and(repelling.cordoned).size, 'cordoned'],
    [possible.nodes.without(repelling.cordoned).and(repelling.notReady).size, 'not ready'],
    [reachable.size - targets.nodes.size, 'tainted'],
    [unreached.size, describeUnreached(unreached, subject)],
    [subject.view.nodes.size - selected.size, 'outside its selector'],
  ];
  return causes.flatMap(([n, cause]) => (n > 0 ? `${n} ${cause}` : []));
}

/** "nodes out of reach of claim data (topology.kubernetes.io/zone=a)", for the first claim that rules some out. */
function describeUnreached(unreached: NodeSet, subject: Subject): string {
  for (const [terms, claimName] of volumeConstraints(subject)) {
    const [requirement] = terms.flatMap(requirementsOf);
    if (!requirement || unreached.without(subject.view.nodes.matching(terms)).isEmpty) continue;
    const noun = unreached.size === 1 ? 'node' : 'nodes';
    return `${noun} out of reach of claim ${clip(claimName)} (${describeRequirement(requirement)})`;
  }
  return 'out of reach of its claims';
}

/** Names leftover attachments only where detaching them would make room for one more pod. */
function leftoverRemedy(nodes: NodeSet, room: Room, view: ClusterView): string | undefined {
  const names = [...view.nodes.each(nodes)].flatMap((node) => {
    const usage = view.usage(node.name);
    if (usage.leftovers.length === 0) return [];
    const helps = room(node, countUsage(view, view.podsOn(node.name), [])) > room(node, usage);
    return helps ? usage.leftovers.map(({ name }) => name) : [];
  });
  if (names.length === 0) return undefined;
  return `No pod uses ${named('VolumeAttachment', names, 1)}; detaching frees ${count(names.length, 'slot')}.`;
}
