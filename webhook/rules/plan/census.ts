// Where the pods of a crowd are once the nodes are empty, and the domains that a label divides the nodes into.
import { HOSTNAME, type Pod } from '../../kube/index.js';
import type { Crowd } from '../../placement/index.js';
import { getOwn, remember } from '../../util.js';
import { NO_NODES, NodeSet, union, type IndexedNode, type View } from '../../view/index.js';
import type { Batch } from './batches.js';
import type { Scene } from './declarations.js';
import { fateOf, nodeOf } from './movers.js';

/** A pod that leaves its node, or has none yet. */
export interface Traveller {
  pod: Pod;
  from?: IndexedNode;
  /** Absent for a pod without volumes. */
  batch?: Batch;
  /** Nothing replaces it. */
  ends: boolean;
}

export interface Headcount {
  /** A node for each pod that stays. */
  staying: IndexedNode[];
  travellers: Traveller[];
}

export class Census {
  private readonly counts = new Map<number, Headcount>();
  private readonly domainCounts = new Map<string, DomainCounts>();
  private readonly batchOf: Map<Pod, Batch>;

  constructor(
    readonly scene: Scene,
    batches: readonly Batch[],
  ) {
    this.batchOf = new Map(batches.flatMap((batch) => batch.movers.map(({ pod }) => [pod, batch])));
  }

  /** Leaves out the first pod of the batch, which stands for each of them. */
  of(crowd: Crowd, { movers: [{ pod }] }: Batch): Headcount {
    const { staying, travellers } = this.ofAll(crowd);
    return { staying, travellers: travellers.filter((each) => each.pod !== pod) };
  }

  ofAll(crowd: Crowd): Headcount {
    return remember(this.counts, crowd.id, () => this.count(crowd));
  }

  /** Batches that spread with one crowd over the same nodes share this. */
  byDomain(crowd: Crowd, nodes: NodeSet): DomainCounts {
    return remember(this.domainCounts, `${crowd.id} ${nodes.key}`, () => new DomainCounts(crowd, nodes, this));
  }

  /** Call after the batches' nodes have changed. */
  forgetDomainCounts(): void {
    this.domainCounts.clear();
  }

  /** Stowage does not know the rules of a pod without volumes, so that one may go anywhere. */
  reachOf({ batch, ends }: Traveller): NodeSet {
    return ends ? NO_NODES : (batch?.allowed ?? this.scene.remaining);
  }

  private count({ pods }: Crowd): Headcount {
    const { scene } = this;
    const { staying, travellers }: Headcount = { staying: [], travellers: [] };
    for (const pod of pods) {
      const [fate, from] = [fateOf(pod, scene), nodeOf(pod, scene)];
      const copy = fate === 'belongs to node' ? scene.replacements.get(from?.name ?? '') : undefined;
      if (copy) staying.push(copy);
      if (from && (fate === 'stays' || (fate === 'belongs to node' && !scene.isRemoval))) staying.push(from);
      else travellers.push({ pod, from, batch: this.batchOf.get(pod), ends: fate !== 'moves' });
    }
    return { staying, travellers };
  }
}

/** How many pods of a crowd each domain has, among some nodes. */
export class DomainCounts {
  readonly domains: [string, NodeSet][];
  readonly staying: IndexedNode[];
  private readonly stayingByDomain = new Map<string | undefined, number>();
  private readonly visitorsByDomain = new Map<string, number>();
  /** The travellers, counted by the nodes that they can go to. */
  private readonly byReach = new Map<NodeSet, { all: number; byOldDomain: Map<string | undefined, number> }>();
  private readonly fullByCount = new Map<number, NodeSet>();

  constructor(
    private readonly crowd: Crowd,
    nodes: NodeSet,
    private readonly census: Census,
  ) {
    this.domains = [...domainsOf(nodes, crowd.key, census.scene.view)];
    this.staying = census.ofAll(crowd).staying.filter(({ bit }) => nodes.has(bit));
    for (const node of this.staying) {
      const domain = domainOf(node, crowd.key);
      this.stayingByDomain.set(domain, this.stayingIn(domain) + 1);
    }
    for (const each of census.ofAll(crowd).travellers) {
      const group = remember(this.byReach, census.reachOf(each), () => ({
        all: 0,
        byOldDomain: new Map<string | undefined, number>(),
      }));
      const domain = each.from && domainOf(each.from, crowd.key);
      group.all++;
      group.byOldDomain.set(domain, (group.byOldDomain.get(domain) ?? 0) + 1);
    }
  }

  stayingIn(domain: string | undefined): number {
    return this.stayingByDomain.get(domain) ?? 0;
  }

  /** A pod counts in its old domain until it is evicted. */
  mayVisit(traveller: Traveller, [domain, nodes]: [string, NodeSet]): boolean {
    const { from } = traveller;
    return (from && domainOf(from, this.crowd.key) === domain) || this.census.reachOf(traveller).intersects(nodes);
  }

  /** How many travellers `mayVisit` it. */
  visitorsOf([domain, nodes]: [string, NodeSet]): number {
    return remember(this.visitorsByDomain, domain, () => {
      let visitors = 0;
      for (const [reach, { all, byOldDomain }] of this.byReach)
        visitors += reach.intersects(nodes) ? all : (byOldDomain.get(domain) ?? 0);
      return visitors;
    });
  }

  /** The nodes of the domains in which at least so many pods stay. */
  withAtLeast(pods: number): NodeSet {
    const { key } = this.crowd;
    return remember(this.fullByCount, pods, () => {
      const full = this.staying.filter((node) => this.stayingIn(domainOf(node, key)) >= pods);
      return widened(NodeSet.of(full), key, this.census.scene.view);
    });
  }
}

export function domainOf({ labels }: Pick<IndexedNode, 'labels'>, key: string): string | undefined {
  return getOwn(labels, key);
}

const classifyByLabel = (node: IndexedNode, _: undefined, key: string): string | undefined => domainOf(node, key);

/** The domains in which some of the nodes are, each with all its nodes. */
export function* domainsOf(nodes: NodeSet, key: string, view: View): Generator<[string, NodeSet], void> {
  if (key === HOSTNAME) {
    for (const node of view.nodes.each(nodes.and(view.nodes.labelled(key))))
      yield [domainOf(node, key) ?? '', NodeSet.of([node])];
    return;
  }
  for (const group of view.nodes.partition(classifyByLabel, undefined, key).groups)
    if (group.value !== undefined && group.nodes.intersects(nodes)) yield [group.value, group.nodes];
}

/** These nodes, and all that are in a domain with one of them. */
export function widened(nodes: NodeSet, key: string, view: View): NodeSet {
  if (key === HOSTNAME) return nodes.and(view.nodes.labelled(key));
  return union(Array.from(domainsOf(nodes, key, view), ([, all]) => all));
}
