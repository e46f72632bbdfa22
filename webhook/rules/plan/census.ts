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
  private readonly counts = new Map<Crowd, Headcount>();
  private readonly batchOf: Map<Pod, Batch>;

  constructor(
    readonly scene: Scene,
    batches: readonly Batch[],
  ) {
    this.batchOf = new Map(batches.flatMap((batch) => batch.movers.map(({ pod }) => [pod, batch])));
  }

  /** Leaves out the first pod of the batch, which stands for each of them. */
  of(crowd: Crowd, { movers: [{ pod }] }: Batch): Headcount {
    const { staying, travellers } = remember(this.counts, crowd, () => this.count(crowd));
    return { staying, travellers: travellers.filter((each) => each.pod !== pod) };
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
