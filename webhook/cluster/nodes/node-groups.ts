import { NodeSet } from './node-set.js';

export interface NodeGroup<T> {
  readonly value: T;
  readonly nodes: NodeSet;
}

/** Nodes grouped by a value that they share. A group lasts as long as it has a node. */
export class NodeGroups<T> {
  private readonly groups = new Map<string, NodeGroup<T>>();

  constructor(private readonly identify: (value: T) => string) {}

  add(slot: number, value: T): NodeGroup<T> {
    const id = this.identify(value);
    const group = this.groups.get(id) ?? { value, nodes: new NodeSet() };
    this.groups.set(id, group);
    group.nodes.add(slot);
    return group;
  }

  delete(slot: number, value: T): void {
    const id = this.identify(value);
    const nodes = this.groups.get(id)?.nodes;
    nodes?.delete(slot);
    if (nodes?.isEmpty) this.groups.delete(id);
  }

  get(value: T): NodeSet | undefined {
    return this.groups.get(this.identify(value))?.nodes;
  }

  get size(): number {
    return this.groups.size;
  }

  [Symbol.iterator](): Iterator<NodeGroup<T>> {
    return this.groups.values();
  }
}

/** Every node in exactly one group, by a value computed from it. */
export class Partition<N extends { slot: number }, T> {
  readonly groups = new NodeGroups<T>((value) => JSON.stringify(value));
  private readonly values = new Map<number, T>();

  constructor(private readonly classify: (node: N) => T) {}

  of({ slot }: N): T {
    return this.values.get(slot) as T;
  }

  add(node: N): void {
    this.values.set(node.slot, this.groups.add(node.slot, this.classify(node)).value);
  }

  delete(node: N): void {
    this.groups.delete(node.slot, this.of(node));
    this.values.delete(node.slot);
  }
}
