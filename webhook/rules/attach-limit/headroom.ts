import { requirementsOf } from '../../kube/index.js';
import { schedulableNow, volumeConstraints } from '../../placement/index.js';
import { countNewDisks, countUsage, isLocal, leftoversAreKnown, NO_NODES, PODS, usedSlots } from '../../view/index.js';
import type { IndexedNode, NodeGroup, NodeSet, Usage, View } from '../../view/index.js';
import { clip, count, describeRequirement, named, VOLUMES_FIELD } from '../kit.js';
import type { Finding, Subject } from './declarations.js';
import { assessFit, describeDemands, hasOnlyUncertainPools, isNowhere, targetsWhere } from './fit.js';
import type { Demand, Fit } from './fit.js';
import { describeLimit, describeOrigin, documentedLimit, effectiveLimit, largestOf, type Limit } from './limits.js';

type Room = (node: IndexedNode, usage: Usage) => number;

/** The slots that are free now for pods like the subject. */
/** How many volumes a node takes, given its limit and the slots that it has in use. */
type MaxOf = (limit: Limit, used: number) => number | undefined;

interface Headroom {
  demands: Demand[];
  ready: NodeSet;
  room: Room;
  /** How many pods they take, which is fewer than were asked for. */
  fitting: number;
}

/** Warns when a pod that needs a node will find none with free slots now. */
export function checkRoom(subject: Subject, fit: Fit): Finding | undefined {
  const headroom = findShortage(subject, fit, Math.min(subject.toPlace, 1));
  if (!headroom) return fullByCatalog(subject, fit);
  const needs = describeDemands(headroom.demands);
  if (isNowhere(fit.placement)) {
    // If its own selector and tolerations leave no node, storage has no part in that.
    if (fit.placement.selected.without(fit.placement.repelling.tainted).isEmpty) return undefined;
    return {
      id: 'attach-limit/no-target',
      text: `needs ${needs}, but no node matches it now: ${countByCause(fit, subject).join(', ')}.`,
      remedy: 'If a node group will grow for it, list that under `pools`.',
      field: VOLUMES_FIELD,
    };
  }
  const limit = largestLimit(headroom);
  const full = limit ? [`${headroom.ready.size} full (limit ${limit.max ?? 0}, ${describeOrigin(limit)})`] : [];
  return {
    id: 'attach-limit/no-room',
    text: `needs ${needs}, but no node has room now: ${[...full, ...countByCause(fit, subject)].join(', ')}.`,
    remedy:
      leftoverRemedy(headroom, subject.view) ??
      (limit ? remedyForFull(subject) : 'It will wait for one of those nodes, or a new one that suits it.'),
    field: VOLUMES_FIELD,
    // Nodes that are only closed are no lack of slots.
    ...(!limit && { unplaced: false }),
    ...(subject.isStored && { awaitedNodes: Array.from(subject.view.nodes.each(headroom.ready), ({ name }) => name) }),
    ...(isTiedToNode(subject) && { clears: 'Only when a slot comes free on that node.' }),
  };
}

/** The scheduler trusts the count that a node advertises. A node that has more than the catalog's figure disproves it. */
function fullByCatalog(subject: Subject, fit: Fit): Finding | undefined {
  const isDoubted = ({ value }: NodeGroup<Limit>): boolean => value.hint !== undefined;
  if (!fit.demands.some(({ onNodes }) => [...onNodes.groups].some(isDoubted))) return undefined;
  const headroom = findShortage(subject, fit, Math.min(subject.toPlace, 1), (limit, used) => {
    const documented = limit.max === undefined ? undefined : documentedLimit(limit);
    return documented !== undefined && used <= documented ? documented : effectiveLimit(limit).max;
  });
  const [node] = subject.view.nodes.each(headroom?.ready ?? NO_NODES);
  const limit = node && headroom?.demands.map(({ onNodes }) => onNodes.of(node)).find(({ hint }) => hint);
  if (!headroom || !limit?.hint) return undefined;
  return {
    id: 'attach-limit/above-catalog',
    about: headroom.demands[0]?.driver,
    text: `needs ${describeDemands(headroom.demands)}, but by the catalog no node has room: node ${clip(node?.name ?? '')} takes ${limit.hint.max}, although its limit is ${describeLimit(limit)}.`,
    remedy: 'Add a node, and declare the true limit under `limits`.',
    field: VOLUMES_FIELD,
  };
}

export function remedyForFull(subject: Subject): string {
  return isTiedToNode(subject)
    ? 'Its volume is tied to that node, so a new node cannot help. Free a slot there by moving or stopping another pod.'
    : 'Add a node, or free a slot.';
}

export function isTiedToNode({ volumes, view }: Subject): boolean {
  return volumes.some(({ volume }) => volume && isLocal(volume, view.nodes));
}

/** Warns when some of a workload's new pods will find free slots now, but not all. */
export function checkReplicas(subject: Subject): Finding | undefined {
  const fit = subject.toPlace > 1 ? assessFit(subject) : undefined;
  const headroom = fit && findShortage(subject, fit, subject.toPlace);
  const limit = headroom?.fitting ? largestLimit(headroom) : undefined;
  if (!headroom || !limit) return undefined;
  const { demands, ready, fitting } = headroom;
  return {
    id: 'attach-limit/replicas',
    text: `only ${fitting} of ${subject.toPlace} new pods fit now: each needs ${describeDemands(demands)}, and its ${count(ready.size, 'node')} ${ready.size === 1 ? 'takes' : 'take'} at most ${describeLimit(limit)}.`,
    remedy: `Add nodes, or the rest will wait. ${leftoverRemedy(headroom, subject.view) ?? ''}`.trimEnd(),
    field: ['replicas'],
  };
}

/** Undefined if that many pods fit. A pool that is known to suit them counts as having room. */
function findShortage({ view }: Subject, fit: Fit, pods: number, maxOf?: MaxOf): Headroom | undefined {
  const { placement, possible } = fit;
  const demands = fit.demands.filter(({ onNodes }) => [...onNodes.groups].some(({ value }) => isKnown(value)));
  if (pods === 0 || demands.length === 0 || hasOnlyUncertainPools(possible)) return undefined;
  const { chosen, repelling } = placement;
  if (!chosen && possible.pools.some(({ doubt }) => doubt === undefined)) return undefined;
  const ready = schedulableNow(chosen?.and(possible.nodes) ?? possible.nodes, repelling);
  const room = roomFor(demands, maxOf);
  let fitting = 0;
  for (const node of view.nodes.each(ready)) {
    fitting += room(node, view.usage(node.name));
    if (fitting >= pods) return undefined;
  }
  return { demands, ready, room, fitting };
}

function largestLimit({ demands, ready }: Headroom): Limit | undefined {
  const limits = demands.flatMap((demand) => targetsWhere(demand, { nodes: ready, pools: [] }, isKnown).limits);
  return limits.length > 0 ? largestOf(limits.map(effectiveLimit)) : undefined;
}

function isKnown(limit: Limit): boolean {
  return effectiveLimit(limit).max !== undefined;
}

/** How many such pods a node has slots for. Replicas share the pod's claims, and each has its own from a template. */
function roomFor(demands: Demand[], maxOf: MaxOf = (limit) => effectiveLimit(limit).max): Room {
  const rooms = demands.map(({ driver, needed, volumes, onNodes }): Room => {
    const sharedIds = new Set(volumes.flatMap(({ disk, isPlanned }) => (disk && !isPlanned ? disk.id : [])));
    const perPod = needed - sharedIds.size;
    return (node, usage) => {
      const max = maxOf(onNodes.of(node), usedSlots(usage, driver));
      if (max === undefined) return Infinity;
      const shared = countNewDisks(usage, driver, sharedIds);
      const free = max - usedSlots(usage, driver) - shared;
      if (perPod > 0) return Math.max(Math.floor(free / perPod), 0);
      return shared === 0 || free >= 0 ? Infinity : 0;
    };
  });
  return (node, usage) => rooms.reduce((least, room) => Math.min(least, room(node, usage)), Infinity);
}

function countByCause({ placement, tooSmall, possible }: Fit, subject: Subject): string[] {
  const { selected, reachable, driverless, chosen = possible.nodes, repelling } = placement;
  const unreached = selected.without(reachable);
  const causes: [number, string][] = [
    [tooSmall.nodes.size, 'too small'],
    [possible.nodes.and(repelling.cordoned).size, 'cordoned'],
    [possible.nodes.without(repelling.cordoned).and(repelling.notReady).size, 'not ready'],
    [schedulableNow(possible.nodes, repelling).without(chosen).size, 'not chosen for its unbound claim'],
    [reachable.and(repelling.tainted).size, 'tainted'],
    [driverless.without(repelling.tainted).size, 'without its driver'],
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
function leftoverRemedy({ ready, room }: Headroom, view: View): string | undefined {
  if (!leftoversAreKnown(view)) return undefined;
  const names = [...view.nodes.each(ready)].flatMap((node) => {
    const usage = view.usage(node.name);
    if (usage.leftovers.length === 0) return [];
    const helps = room(node, countUsage(view, view.where(PODS, 'node', node.name), [])) > room(node, usage);
    return helps ? usage.leftovers.map(({ name }) => name) : [];
  });
  if (names.length === 0) return undefined;
  return `No pod uses ${named('VolumeAttachment', names, 1)}; detaching frees ${count(names.length, 'slot')}.`;
}
