import { LRUCache } from 'lru-cache';
import { spend, warmUp } from '../budget.js';
import { isEmptyTerm, isTemporaryTaint, valueMatches, type Requirement, type Taint, type Term } from '../kube/index.js';
import { remember } from '../util.js';
import type { Node } from './kinds/nodes.js';
import { NodeGroups, NodeSet, Partition, type NodeGroup } from './node-set.js';

export interface IndexedNode extends Node {
  readonly bit: number;
}

export type NodePartition<T> = Partition<IndexedNode, T>;

interface LabelIndex {
  present: NodeSet;
  values: NodeGroups<string>;
}

/** Each takes 0.3 MiB at 5,000 nodes, and there is one for each driver that a pod has asked about. */
const MAX_PARTITIONS = 32;
const STEPS_TO_CLASSIFY = 4;
/** Long enough to pull a driver's images, on Windows too. */
export const SETTLE_MS = 10 * 60_000;

export const NO_NODES = new NodeSet();

export type Classifier<T, Config> = (node: IndexedNode, config: Config, driver: string) => T;

/** The cluster's nodes, by label, by taint and by whatever a rule asks, kept current one node at a time. */
export class NodeIndex {
  readonly all: NodeSet;
  // In a fork, these three have only the nodes that it added or changed.
  private readonly byName = new Map<string, IndexedNode>();
  private readonly byBit: (IndexedNode | undefined)[] = [];
  private readonly labels = new Map<string, LabelIndex>();
  /** The nodes of the base that this fork has changed or removed. */
  private readonly replaced = new NodeSet();
  private readonly freeBits: number[] = [];
  private nextBit: number;
  private readonly taints: NodeGroups<Taint & { isTemporary: boolean }>;
  private readonly drivers: NodeGroups<string>;
  /** Nodes that were unsettled at the last call of `unsettled`, or have changed since. */
  private readonly maybeUnsettled: NodeSet;
  /** By classifier, and then by driver. */
  private readonly partitions = new Map<object, LRUCache<string, { config: unknown; of: NodePartition<unknown> }>>();
  /** Caches the nodes that meet a `Gt` or `Lt`, which each ordinal of a StatefulSet asks for. Any change clears it. */
  private comparisons = new WeakMap<Requirement, NodeSet>();

  constructor(private readonly base?: NodeIndex) {
    this.all = (base?.all ?? NO_NODES).copy();
    this.maybeUnsettled = (base?.maybeUnsettled ?? NO_NODES).copy();
    this.nextBit = base?.nextBit ?? 0;
    this.taints = new NodeGroups((taint) => JSON.stringify(taint), base?.taints);
    this.drivers = new NodeGroups(String, base?.drivers);
  }

  get size(): number {
    return this.base ? this.all.size : this.byName.size;
  }

  get(name: string): IndexedNode | undefined {
    const inBase = this.base?.get(name);
    return inBase && !this.replaced.has(inBase.bit) ? inBase : this.byName.get(name);
  }

  *each(nodes: NodeSet = this.all): Generator<IndexedNode, void> {
    for (let bit = nodes.next(0); bit >= 0; bit = nodes.next(bit + 1)) {
      spend(0.25);
      yield this.at(bit);
    }
  }

  set(record: Node): void {
    this.delete(record.name);
    const node = { ...record, bit: this.freeBits.pop() ?? this.nextBit++ };
    this.byName.set(node.name, node);
    this.byBit[node.bit] = node;
    this.reindex(node, 'add');
  }

  delete(name: string): void {
    const node = this.get(name);
    if (!node) return;
    this.reindex(node, 'delete');
    if (!this.byName.delete(name)) this.replaced.add(node.bit);
    this.byBit[node.bit] = undefined;
    this.freeBits.push(node.bit);
  }

  named(name: string): NodeSet {
    const nodes = new NodeSet();
    const node = this.get(name);
    if (node) nodes.add(node.bit);
    return nodes;
  }

  /** Without a value, the nodes that have the label at all. */
  labelled(key: string, value?: string): NodeSet {
    const label = this.labels.get(key);
    const own = (value === undefined ? label?.present : label?.values.get(value)) ?? NO_NODES;
    return this.base ? this.base.labelled(key, value).without(this.replaced).or(own) : own;
  }

  withDriver(driver: string): NodeSet {
    return this.drivers.get(driver) ?? NO_NODES;
  }

  /** The nodes whose drivers may still be starting or restarting. `now` must never decrease between calls. */
  unsettled(now: number): NodeSet {
    const { maybeUnsettled: nodes } = this;
    for (let bit = nodes.next(0); bit >= 0; bit = nodes.next(bit + 1))
      if (now - (this.at(bit).unsettledAt ?? 0) >= SETTLE_MS) nodes.delete(bit);
    return nodes.copy();
  }

  /** The nodes that match any of the terms. */
  matching(terms: readonly Term[]): NodeSet {
    return union(terms.filter((term) => !isEmptyTerm(term)).map((term) => this.matchingTerm(term)));
  }

  /** Those of the nodes that meet every list of terms. An absent list allows any node. */
  meeting(constraints: readonly (readonly Term[] | undefined)[], among: NodeSet = this.all): NodeSet {
    return constraints.reduce((nodes, terms) => (terms ? nodes.and(this.matching(terms)) : nodes), among);
  }

  /** The nodes that match any of the terms, or that fail only on labels that they lack and may yet be given. */
  matchingOnceLabelled(terms: readonly Term[]): NodeSet {
    return union(terms.filter((term) => !isEmptyTerm(term)).map((term) => this.matchingTerm(term, true)));
  }

  /** The nodes by taint. A temporary taint's value is left out: it is often a time, different on every node. */
  tainted(): Iterable<NodeGroup<Taint & { isTemporary: boolean }>> {
    return this.taints;
  }

  /** Groups the nodes by `classify`. Cached by that function and the driver, so do not pass a new closure. */
  partition<T, Config = undefined>(classify: Classifier<T, Config>, config?: Config, driver = ''): NodePartition<T> {
    const byDriver = remember(this.partitions, classify, () => new LRUCache({ max: MAX_PARTITIONS }));
    const known = byDriver.get(driver);
    if (known && known.config === config) return known.of as NodePartition<T>;
    const inBase = this.base?.partition(classify, config, driver);
    const partition = new Partition((node: IndexedNode) => classify(node, config as Config, driver), inBase);
    for (const node of this.base?.each(this.replaced) ?? []) partition.delete(node);
    warmUp(this.byName.size * STEPS_TO_CLASSIFY, () => this.byName.forEach((node) => partition.add(node)));
    byDriver.set(driver, { config, of: partition as NodePartition<unknown> });
    return partition;
  }

  /** The nodes that pass a test. Cached like a partition. */
  passing<Config = undefined>(test: Classifier<boolean, Config>, config?: Config): NodeSet {
    return this.partition(test, config).groups.get(true) ?? NO_NODES;
  }

  forgetDriver(driver: string): void {
    for (const byDriver of this.partitions.values()) byDriver.delete(driver);
  }

  private at(bit: number): IndexedNode {
    return (this.byBit[bit] ?? this.base?.at(bit)) as IndexedNode;
  }

  private matchingTerm({ matchExpressions = [], matchFields = [] }: Term, orUnlabelled = false): NodeSet {
    const sets = matchExpressions.map((requirement) => {
      const matching = this.matchingLabel(requirement);
      return orUnlabelled ? matching.or(this.matchingLabel({ ...requirement, operator: 'DoesNotExist' })) : matching;
    });
    for (const { operator, values = [] } of matchFields) {
      const named = union(values.map((name) => this.named(name)));
      sets.push(operator === 'In' ? named : this.all.without(named));
    }
    return sets.reduce((a, b) => a.and(b));
  }

  private matchingLabel(requirement: Requirement): NodeSet {
    const { key, operator, values = [] } = requirement;
    if (operator === 'Gt' || operator === 'Lt') {
      return remember(this.comparisons, requirement, () => {
        const matching = new NodeSet();
        for (const { bit, labels } of this.each(this.labelled(key))) {
          if (valueMatches(requirement, labels[key])) matching.add(bit);
        }
        return matching;
      });
    }
    const isByValue = operator === 'In' || operator === 'NotIn';
    const having = isByValue ? union(values.map((value) => this.labelled(key, value))) : this.labelled(key);
    return operator === 'In' || operator === 'Exists' ? having : this.all.without(having);
  }

  private reindex(node: IndexedNode, change: 'add' | 'delete'): void {
    const { bit } = node;
    this.all[change](bit);
    this.maybeUnsettled[change](bit);
    for (const [key, value] of Object.entries(node.labels)) {
      const label = this.labels.get(key) ?? { present: new NodeSet(), values: new NodeGroups<string>(String) };
      label.present[change](bit);
      label.values[change](bit, value);
      if (label.values.size > 0) this.labels.set(key, label);
      else this.labels.delete(key);
    }
    for (const { key, value, effect } of node.taints) {
      const isTemporary = isTemporaryTaint(key);
      this.taints[change](bit, { key, value: isTemporary ? undefined : value, effect, isTemporary });
    }
    for (const { driver } of node.drivers) this.drivers[change](bit, driver);
    for (const byDriver of this.partitions.values()) for (const { of } of byDriver.values()) of[change](node);
    this.comparisons = new WeakMap();
  }
}

export function union(sets: readonly NodeSet[]): NodeSet {
  spend(sets.length / 8);
  return sets.reduce((all, set) => (set === NO_NODES ? all : all === NO_NODES ? set : all.or(set)), NO_NODES);
}
