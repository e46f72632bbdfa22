// Whether a pod gets a node whatever the order in which the scheduler takes the pods, and whichever nodes it picks.
//
// A pod is left without a node only if the other pods close every one of its nodes. Closing a node costs them slots, so
// the pod is safe if all its nodes together cost more than they need. A pod that it must keep away from closes a whole
// domain for nothing, and is assumed to take the dearest. That errs only towards "in some orders".
import { HOSTNAME } from '../../kube/index.js';
import { keepBusy } from '../../progress.js';
import { groupBy, remember } from '../../util.js';
import { NodeSet, union, type IndexedNode } from '../../view/index.js';
import type { Batch } from './batches.js';
import { domainOf, domainsOf, widened, type Census, type Traveller } from './census.js';
import { isComplete, mayBeFirst } from './places.js';
import type { Needs, Room } from './room.js';
import { Spread } from './spread.js';

/** What may leave the pod without a node. */
export type Risk = { kind: 'slots' } | { kind: 'anti-affinity' | 'topology spread' | 'affinity'; key: string };

/** A rule by which other pods close domains to a pod. */
export interface Barrier {
  kind: 'anti-affinity' | 'topology spread';
  key: string;
  rivals: Traveller[];
  /** How many rivals have to arrive in a domain to close it. */
  room: (domain: string) => number;
  /** Set if one of so many domains is always open. */
  domains?: number;
}

/** What the other pods can spend on one driver's slots. */
interface Demand {
  pods: number;
  slots: number;
  /** The most that one of them takes. */
  largest: number;
}

/** Most pods are safe on their first few nodes, and the rest then need not be counted. */
const SAMPLED_NODES_PER_POD = 8;

const sum = (values: readonly number[]): number => values.reduce((total, each) => total + each, 0);

/** Two such pods have the same disks and the same nodes, so where one of them fits, the other does too. */
function isTwin(one: Batch, other: Batch | undefined): boolean {
  const [{ sharers }, hasOnlyAffinity] = [
    one.movers[0],
    ({ company }: Batch): boolean => company.avoids.length + company.spreads.length === 0,
  ];
  if (!other || !sharers?.haveSameDisks || other.movers[0].sharers !== sharers) return false;
  return other.allowed.without(one.possible).isEmpty && [one, other].every(hasOnlyAffinity);
}

export class Orders {
  private readonly podCount: number;

  constructor(
    private readonly batches: readonly Batch[],
    private readonly census: Census,
    private readonly room: Room,
  ) {
    this.podCount = sum(batches.map(({ movers }) => movers.length));
  }

  /** Undefined if each pod of the batch gets a node in every order. */
  riskOf(batch: Batch): Risk | undefined {
    const { view } = this.census.scene;
    const barriers = this.barriersOf(batch, 'worst');
    const sure = this.sureNodesOf(batch);
    if (sure.isEmpty) return this.riskOfFollowing(batch, barriers);
    const sample: IndexedNode[] = [];
    for (const node of view.nodes.each(sure)) if (sample.push(node) > SAMPLED_NODES_PER_POD * this.podCount) break;
    const isSafe = (nodes: IndexedNode[], among = barriers): boolean => this.isSafeOn(nodes, batch, among);
    if (isSafe(sample)) return undefined;
    const all = [...view.nodes.each(sure)];
    if (all.length > sample.length && isSafe(all)) return undefined;
    const barrier = isSafe(all, []) ? (barriers.find((each) => !isSafe(all, [each])) ?? barriers[0]) : undefined;
    return barrier ? { kind: barrier.kind, key: barrier.key } : { kind: 'slots' };
  }

  /** Those of the batch's nodes that the scheduler may fill past their true limit before one of its pods comes. */
  overfilled(batch: Batch): NodeSet {
    const { needs, allowed } = batch;
    const overstated = allowed.and(this.room.overstated(needs));
    const demands = this.demandsOn(overstated, batch, new Set());
    const isOverfilled = (node: IndexedNode): boolean =>
      [...needs.disks.keys()].some((driver) => {
        const [need, { free, offered }] = [this.room.needOn(node, driver, needs), this.room.slots(node, driver)];
        return need > 0 && free < Math.min(offered, need + (demands.get(driver)?.slots ?? 0));
      });
    return NodeSet.of([...this.census.scene.view.nodes.each(overstated)].filter(isOverfilled));
  }

  /** How much room a spread leaves depends on the order. */
  barriersOf(batch: Batch, order: 'best' | 'worst'): Barrier[] {
    keepBusy();
    const spreads = batch.company.spreads.map((crowd): Barrier => {
      const spread = new Spread(crowd, batch, this.census);
      const [{ key, domainsOfWhichOneIsOpen: domains }, room] = [spread, spread.roomByDomain(order)];
      return { kind: 'topology spread', key, rivals: this.reaching(batch, key, spread.travellers), room, domains };
    });
    return [...this.antiAffinityOf(batch), ...spreads];
  }

  private antiAffinityOf(batch: Batch): Barrier[] {
    const barriers = groupBy(batch.company.avoids, ({ key }) => key).map((crowds): Barrier => {
      const [{ key }] = crowds;
      const travellers = crowds.flatMap((crowd) => this.census.of(crowd, batch).travellers);
      const rivals = this.reaching(batch, key, [...new Map(travellers.map((each) => [each.pod, each])).values()]);
      return { kind: 'anti-affinity', key, rivals, room: () => 1 };
    });
    // A rival that closes a zone closes its own node with it.
    const wide = barriers.filter(({ key }) => key !== HOSTNAME && this.hasEverywhere(batch, key));
    const inWide = new Set(wide.flatMap(({ rivals }) => rivals.map(({ pod }) => pod)));
    return barriers
      .map((each) =>
        each.key === HOSTNAME ? { ...each, rivals: each.rivals.filter(({ pod }) => !inWide.has(pod)) } : each,
      )
      .filter(({ rivals }) => rivals.length > 0);
  }

  private reaching({ possible }: Batch, key: string, travellers: readonly Traveller[]): Traveller[] {
    const nodes = widened(possible, key, this.census.scene.view);
    return travellers.filter((each) => this.census.reachOf(each).intersects(nodes));
  }

  private hasEverywhere({ possible }: Batch, key: string): boolean {
    return possible.without(this.census.scene.view.nodes.labelled(key)).isEmpty;
  }

  /** The nodes on which the batch's affinity is met without the help of a pod that moves. */
  private sureNodesOf(batch: Batch): NodeSet {
    const { census } = this;
    const known = batch.company.joins.filter((crowd) => isComplete(crowd, batch, census.scene));
    return known.reduce((nodes, crowd) => {
      const { staying, travellers } = census.of(crowd, batch);
      const isAlone =
        mayBeFirst(crowd, batch, census) &&
        travellers.every((each) => census.reachOf(each).isEmpty || isTwin(batch, each.batch));
      return isAlone ? nodes : nodes.and(widened(NodeSet.of(staying), crowd.key, census.scene.view));
    }, batch.possible);
  }

  /** The scheduler places a pod with no thought for those that have to join it. So they must fit wherever it can go. */
  private riskOfFollowing(batch: Batch, barriers: Barrier[]): Risk | undefined {
    const { census } = this;
    const [{ view }, { joins }] = [census.scene, batch.company];
    const crowd = joins.find(({ key }) => key === HOSTNAME) ?? joins[0];
    if (!crowd) return { kind: 'slots' };
    const [risk, { staying, travellers }] = [{ kind: 'affinity', key: crowd.key } as const, census.of(crowd, batch)];
    const partners = travellers.filter((each) => !census.reachOf(each).isEmpty);
    const canLead = ({ batch: other }: Traveller): boolean =>
      !other ||
      (!other.movers[0].isBystander &&
        (!this.sureNodesOf(other).isEmpty || other.company.joins.every((each) => mayBeFirst(each, other, census))));
    const hasLeader = mayBeFirst(crowd, batch, census) || partners.some(canLead);
    const hasOneKey = crowd.key === HOSTNAME || joins.every(({ key }) => key === crowd.key);
    const reach = union([...new Set(partners.map((each) => census.reachOf(each)))]);
    if (!hasLeader || !hasOneKey || !reach.without(view.nodes.labelled(crowd.key)).isEmpty) return risk;
    if (staying.length > 0 && reach.isEmpty) return risk;
    for (const [, nodes] of domainsOf(reach, crowd.key, view))
      if (!this.isSafeOn([...view.nodes.each(nodes.and(batch.possible))], batch, barriers)) return risk;
    return undefined;
  }

  private isSafeOn(nodes: readonly IndexedNode[], batch: Batch, barriers: readonly Barrier[]): boolean {
    // What such a rival takes, it takes in a domain that it has closed anyway.
    const closing = barriers.filter(({ kind, key }) => kind === 'anti-affinity' && this.hasEverywhere(batch, key));
    const closers = new Set(closing.flatMap(({ rivals }) => rivals));
    const demands = [...this.demandsOn(NodeSet.of(nodes), batch, closers)];
    // Counted in slots, small rivals cannot close much. Counted in pods, large ones cannot close several nodes each.
    return (['slots', 'pods'] as const).some((unit) => {
      const budget = sum(demands.map(([, demand]) => demand[unit]));
      const costs = nodes.map((node) =>
        Math.min(
          budget + 1,
          ...demands.map(([driver, demand]) => this.costToClose(node, driver, batch.needs, demand, unit)),
        ),
      );
      return sum(costs) - sum(barriers.map((each) => this.mostClosedBy(each, nodes, costs))) > budget;
    });
  }

  private costToClose(node: IndexedNode, driver: string, needs: Needs, demand: Demand, unit: 'slots' | 'pods'): number {
    const need = this.room.needOn(node, driver, needs);
    const slots = this.room.slots(node, driver).free - need + 1;
    if (need === 0 || slots > demand.slots) return Infinity;
    return unit === 'slots' ? slots : Math.ceil(slots / demand.largest);
  }

  /** By driver, of the other pods that can land on these nodes. */
  private demandsOn(nodes: NodeSet, batch: Batch, leftOut: ReadonlySet<Traveller>): Map<string, Demand> {
    const absent = new Map<Batch | undefined, number>([[batch, 1]]);
    for (const { batch: other } of leftOut) absent.set(other, (absent.get(other) ?? 0) + 1);
    const demands = new Map<string, Demand>();
    for (const other of this.batches) {
      const pods = other.movers.length - (absent.get(other) ?? 0);
      for (const [driver, { size }] of pods > 0 && other.allowed.intersects(nodes) ? other.needs.disks : []) {
        if (size === 0 || !batch.needs.disks.has(driver)) continue;
        const demand = remember(demands, driver, () => ({ pods: 0, slots: 0, largest: 0 }));
        demand.pods += pods;
        demand.slots += pods * size;
        demand.largest = Math.max(demand.largest, size);
      }
    }
    return demands;
  }

  /** The highest total cost of the domains that the barrier's rivals can close. */
  private mostClosedBy(
    { key, rivals, room, domains }: Barrier,
    nodes: readonly IndexedNode[],
    costs: number[],
  ): number {
    const { view } = this.census.scene;
    const byDomain = new Map<string, number>();
    nodes.forEach((node, index) => {
      const domain = domainOf(node, key);
      if (domain !== undefined) byDomain.set(domain, (byDomain.get(domain) ?? 0) + (costs[index] ?? 0));
    });
    const arrivals = (domain: string): number => {
      if (key === HOSTNAME) return rivals.length;
      const inDomain = view.nodes.labelled(key, domain);
      return rivals.filter((each) => this.census.reachOf(each).intersects(inDomain)).length;
    };
    const all = Array.from(byDomain, ([domain, cost]) => ({ domain, cost, room: room(domain) }));
    const closable = all.filter((each) => each.room > 0 && each.room <= arrivals(each.domain));
    let left = rivals.length;
    const most = closable
      .map((each) => each.room)
      .sort((a, b) => a - b)
      .filter((each) => (left -= each) >= 0).length;
    const dearest = closable
      .map(({ cost }) => cost)
      .sort((a, b) => b - a)
      .slice(0, most);
    const closed = sum([...all.flatMap((each) => (each.room > 0 ? [] : each.cost)), ...dearest]);
    const allCosts = [...byDomain.values()];
    return domains === byDomain.size ? Math.min(closed, sum(allCosts) - Math.min(...allCosts)) : closed;
  }
}
