// A required topology spread: a domain takes a pod while it has fewer than `maxSkew` more than the emptiest domain.
import { HOSTNAME } from '../../kube/index.js';
import { findPlacement, schedulableNow, type Company } from '../../placement/index.js';
import { NodeSet, type IndexedNode } from '../../view/index.js';
import type { Batch } from './batches.js';
import { domainOf, domainsOf, widened, type Census, type Traveller } from './census.js';
import { toleratesCordon } from './movers.js';

export class Spread {
  readonly key: string;
  readonly travellers: Traveller[];
  /** The nodes that count. A cordoned node does, unless `nodeTaintsPolicy` is Honor. */
  private readonly nodes: NodeSet;
  private readonly staying: IndexedNode[];
  private readonly counts = new Map<string | undefined, number>();
  /** How many more pods than the emptiest domain a domain may have before it takes this one. */
  private readonly slack: number;

  constructor(
    private readonly crowd: Company['spreads'][number],
    private readonly batch: Batch,
    private readonly census: Census,
  ) {
    const [{ constraint }, [{ pod }], { isRemoval, remaining }] = [crowd, batch.movers, census.scene];
    const { staying, travellers } = census.of(crowd, batch);
    this.key = crowd.key;
    this.travellers = travellers;
    this.nodes = isRemoval ? this.eligibleNodes().and(remaining) : this.eligibleNodes();
    this.staying = staying.filter(({ bit }) => this.nodes.has(bit));
    this.slack = (constraint.maxSkew ?? 1) + (crowd.pods.has(pod) ? 0 : 1);
    for (const node of this.staying)
      this.counts.set(domainOf(node, this.key), this.countIn(domainOf(node, this.key)) + 1);
  }

  /** With fewer domains than `minDomains`, the emptiest counts as having no pod, and so no domain is sure to be open. */
  get domainsOfWhichOneIsOpen(): number | undefined {
    const domains = this.countDomains(this.nodes);
    return domains >= (this.crowd.constraint.minDomains ?? 1) ? domains : undefined;
  }

  /** The nodes that it rules out in every order. */
  closedNodes(): NodeSet {
    const most = this.slack + this.highestFloor();
    const full = this.staying.filter((node) => this.countIn(domainOf(node, this.key)) >= most);
    return widened(NodeSet.of(full), this.key, this.census.scene.view);
  }

  /** Returns how many other pods can arrive in a domain before it is closed to this one. */
  roomByDomain(order: 'best' | 'worst'): (domain: string) => number {
    const most = this.slack + (order === 'best' ? this.highestFloor() : this.lowestFloor());
    return (domain) => most - this.countIn(domain);
  }

  /** The most pods that the emptiest domain could ever have. A pod counts in its old domain until it is evicted. */
  private highestFloor(): number {
    const { key, travellers, census } = this;
    // Before the nodes are deleted, their domains count towards `minDomains`.
    if (this.countDomains(this.eligibleNodes()) < (this.crowd.constraint.minDomains ?? 1)) return 0;
    let floor = Math.floor((this.staying.length + travellers.length) / Math.max(this.countDomains(this.nodes), 1));
    for (const [domain, nodes] of domainsOf(this.nodes, key, census.scene.view)) {
      if (floor === 0) break;
      const visiting = travellers.filter(
        (each) => (each.from && domainOf(each.from, key) === domain) || census.reachOf(each).intersects(nodes),
      );
      floor = Math.min(floor, this.countIn(domain) + visiting.length);
    }
    return floor;
  }

  /** The fewest pods that the emptiest domain has in the end. A replica that can go only to that domain gets in. */
  private lowestFloor(): number {
    const [{ key }, [{ subject }]] = [this, this.batch.movers];
    if (this.domainsOfWhichOneIsOpen === undefined) return 0;
    // Two spreads over wide domains could each wait for the other.
    const isOnlyWideSpread =
      key !== HOSTNAME && this.batch.company.spreads.filter((each) => each.key !== HOSTNAME).length === 1;
    const replicas = (isOnlyWideSpread ? this.travellers : []).flatMap(({ batch }) => {
      const [mover] = batch?.movers ?? [];
      return batch && mover?.subject.workload === subject.workload && !mover?.isBystander && !batch.possible.isEmpty
        ? batch.allowed
        : [];
    });
    let floor = Infinity;
    for (const [domain, nodes] of domainsOf(this.nodes, key, this.census.scene.view)) {
      const confined = replicas.filter((allowed) => allowed.intersects(nodes) && allowed.without(nodes).isEmpty);
      floor = Math.min(floor, this.countIn(domain) + confined.length);
      if (floor === 0) break;
    }
    return floor;
  }

  private eligibleNodes(): NodeSet {
    const [{ view, leaving }, [{ subject }]] = [this.census.scene, this.batch.movers];
    const [{ selected, repelling }, { constraint }] = [findPlacement(subject), this.crowd];
    const nodes =
      constraint.nodeAffinityPolicy === 'Ignore'
        ? this.batch.company.spreads.reduce((all, { key }) => all.and(view.nodes.labelled(key)), view.nodes.all)
        : selected;
    if (constraint.nodeTaintsPolicy !== 'Honor') return nodes;
    return schedulableNow(toleratesCordon(subject) ? nodes : nodes.without(leaving), repelling);
  }

  private countDomains(nodes: NodeSet): number {
    return this.key === HOSTNAME ? nodes.size : [...domainsOf(nodes, this.key, this.census.scene.view)].length;
  }

  private countIn(domain: string | undefined): number {
    return this.counts.get(domain) ?? 0;
  }
}
