// A required topology spread: a domain takes a pod while it has fewer than `maxSkew` more than the emptiest domain.
import { HOSTNAME } from '../../kube/index.js';
import { findPlacement, schedulableNow, type Company } from '../../placement/index.js';
import { remember } from '../../util.js';
import type { NodeSet } from '../../view/index.js';
import type { Batch } from './batches.js';
import type { Census, DomainCounts, Traveller } from './census.js';
import { toleratesCordon } from './movers.js';

const rulesByBatch = new WeakMap<Batch, string>();

/** All that decides how the scheduler counts the spreads of the batch's pods. */
function rulesOf({ movers: [{ pod, subject }], company }: Batch): string {
  const { topologySpreadConstraints, nodeSelector, affinity, tolerations } = subject.pod.spec;
  const crowds = company.spreads.map(({ id, pods }) => [id, pods.has(pod)]);
  return JSON.stringify([crowds, topologySpreadConstraints, nodeSelector, affinity, tolerations]);
}

function spreadsAlike(one: Batch, other: Batch): boolean {
  if (one.movers[0].subject.workload === other.movers[0].subject.workload) return true;
  return remember(rulesByBatch, one, rulesOf) === remember(rulesByBatch, other, rulesOf);
}

export class Spread {
  readonly key: string;
  readonly travellers: Traveller[];
  /** The nodes that count. A cordoned node does, unless `nodeTaintsPolicy` is Honor. */
  private readonly nodes: NodeSet;
  private readonly counts: DomainCounts;
  /** How many more pods than the emptiest domain a domain may have before it takes this one. */
  private readonly slack: number;

  constructor(
    private readonly crowd: Company['spreads'][number],
    private readonly batch: Batch,
    private readonly census: Census,
  ) {
    const [{ constraint }, [{ pod }], { isRemoval, remaining }] = [crowd, batch.movers, census.scene];
    this.key = crowd.key;
    this.travellers = census.of(crowd, batch).travellers;
    this.nodes = isRemoval ? this.eligibleNodes().and(remaining) : this.eligibleNodes();
    this.counts = census.byDomain(crowd, this.nodes);
    this.slack = (constraint.maxSkew ?? 1) + (crowd.pods.has(pod) ? 0 : 1);
  }

  /** With fewer domains than `minDomains`, the emptiest counts as having no pod, and so no domain is sure to be open. */
  get domainsOfWhichOneIsOpen(): number | undefined {
    const domains = this.countDomains(this.nodes);
    return domains >= (this.crowd.constraint.minDomains ?? 1) ? domains : undefined;
  }

  /** The nodes that it rules out in every order. */
  closedNodes(): NodeSet {
    return this.counts.withAtLeast(this.slack + this.highestFloor());
  }

  /** Returns how many other pods can arrive in a domain before it is closed to this one. */
  roomByDomain(order: 'best' | 'worst'): (domain: string) => number {
    const most = this.slack + (order === 'best' ? this.highestFloor() : this.lowestFloor());
    return (domain) => most - this.counts.stayingIn(domain);
  }

  /** The most pods that the emptiest domain could ever have. */
  private highestFloor(): number {
    const { counts, travellers } = this;
    // Before the nodes are deleted, their domains count towards `minDomains`.
    if (this.countDomains(this.eligibleNodes()) < (this.crowd.constraint.minDomains ?? 1)) return 0;
    let floor = Math.floor((counts.staying.length + travellers.length) / Math.max(this.countDomains(this.nodes), 1));
    const own = this.census.ofAll(this.crowd).travellers.find(({ pod }) => pod === this.batch.movers[0].pod);
    for (const domain of counts.domains) {
      if (floor === 0) break;
      const others = counts.visitorsOf(domain) - (own && counts.mayVisit(own, domain) ? 1 : 0);
      floor = Math.min(floor, counts.stayingIn(domain[0]) + others);
    }
    return floor;
  }

  /** The fewest pods that the emptiest domain has in the end. A pod like this one that can go only there gets in. */
  private lowestFloor(): number {
    const { key } = this;
    if (this.domainsOfWhichOneIsOpen === undefined) return 0;
    // Two spreads over wide domains could each wait for the other.
    const isOnlyWideSpread =
      key !== HOSTNAME && this.batch.company.spreads.filter((each) => each.key !== HOSTNAME).length === 1;
    const replicas = (isOnlyWideSpread ? this.travellers : []).flatMap(({ batch }) =>
      batch && spreadsAlike(batch, this.batch) && !batch.movers[0].isBystander && !batch.possible.isEmpty
        ? batch.allowed
        : [],
    );
    let floor = Infinity;
    for (const [domain, nodes] of this.counts.domains) {
      const confined = replicas.filter((allowed) => allowed.intersects(nodes) && allowed.without(nodes).isEmpty);
      floor = Math.min(floor, this.counts.stayingIn(domain) + confined.length);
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
    return this.key === HOSTNAME ? nodes.size : this.census.byDomain(this.crowd, nodes).domains.length;
  }
}
