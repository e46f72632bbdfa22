import { spend } from '../budget.js';

const STEPS_PER_OPERATION = 0.5;

/**
 * Nodes as one bit each, at the positions that a NodeIndex gave them. Combining two sets of 5,000 nodes takes 157 word
 * operations, which is what keeps a review's cost nearly independent of the cluster's size.
 */
export class NodeSet {
  constructor(private readonly words: number[] = []) {}

  static of(nodes: Iterable<{ bit: number }>): NodeSet {
    const set = new NodeSet();
    for (const { bit } of nodes) set.add(bit);
    return set;
  }

  copy(): NodeSet {
    return new NodeSet(this.words.slice());
  }

  add(bit: number): void {
    const index = bit >> 5;
    while (this.words.length <= index) this.words.push(0);
    this.words[index] = this.word(index) | (1 << bit);
  }

  delete(bit: number): void {
    if (this.has(bit)) this.words[bit >> 5] = this.word(bit >> 5) & ~(1 << bit);
  }

  has(bit: number): boolean {
    return (this.word(bit >> 5) & (1 << bit)) !== 0;
  }

  and(other: NodeSet): NodeSet {
    const [shorter, longer] = byLength(this.words, other.words);
    const words = shorter.slice();
    for (let i = 0; i < words.length; i++) words[i] = (words[i] as number) & (longer[i] as number);
    return new NodeSet(words);
  }

  or(other: NodeSet): NodeSet {
    const [shorter, longer] = byLength(this.words, other.words);
    const words = longer.slice();
    for (let i = 0; i < shorter.length; i++) words[i] = (words[i] as number) | (shorter[i] as number);
    return new NodeSet(words);
  }

  without(other: NodeSet): NodeSet {
    spend(STEPS_PER_OPERATION);
    const words = this.words.slice();
    const shared = Math.min(words.length, other.words.length);
    for (let i = 0; i < shared; i++) words[i] = (words[i] as number) & ~(other.words[i] as number);
    return new NodeSet(words);
  }

  intersects(other: NodeSet): boolean {
    spend(STEPS_PER_OPERATION / 2);
    const shared = Math.min(this.words.length, other.words.length);
    for (let i = 0; i < shared; i++) if ((this.words[i] as number) & (other.words[i] as number)) return true;
    return false;
  }

  get isEmpty(): boolean {
    return this.next(0) < 0;
  }

  get size(): number {
    let size = 0;
    for (const word of this.words) if (word !== 0) size += countBits(word);
    return size;
  }

  /** Equal for equal sets. */
  get key(): string {
    const used = new Int32Array(this.words).subarray(0, this.words.findLastIndex((word) => word !== 0) + 1);
    return Buffer.from(used.buffer, 0, used.byteLength).toString('base64');
  }

  /** The first bit at or after `from`, or -1. */
  next(from: number): number {
    for (let i = from >> 5, mask = -1 << from; i < this.words.length; i++, mask = -1) {
      const word = (this.words[i] as number) & mask;
      if (word !== 0) return i * 32 + 31 - Math.clz32(word & -word);
    }
    return -1;
  }

  private word(index: number): number {
    return this.words[index] ?? 0;
  }
}

function byLength(a: number[], b: number[]): [number[], number[]] {
  spend(STEPS_PER_OPERATION);
  return a.length <= b.length ? [a, b] : [b, a];
}

/** Sums the bits in pairs, then nibbles, then bytes. */
function countBits(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

export interface NodeGroup<T> {
  readonly value: T;
  readonly nodes: NodeSet;
}

/** Nodes grouped by a value that they share. A group lasts as long as it has a node. */
export class NodeGroups<T> {
  private readonly groups = new Map<string, NodeGroup<T>>();

  constructor(
    private readonly identify: (value: T) => string,
    base?: NodeGroups<T>,
  ) {
    for (const [id, { value, nodes }] of base?.groups ?? []) this.groups.set(id, { value, nodes: nodes.copy() });
  }

  add(bit: number, value: T): NodeGroup<T> {
    const id = this.identify(value);
    const group = this.groups.get(id) ?? { value, nodes: new NodeSet() };
    this.groups.set(id, group);
    group.nodes.add(bit);
    return group;
  }

  delete(bit: number, value: T): void {
    const id = this.identify(value);
    const nodes = this.groups.get(id)?.nodes;
    nodes?.delete(bit);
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
export class Partition<N extends { bit: number }, T> {
  readonly groups: NodeGroups<T>;
  private readonly values = new Map<number, T>();

  constructor(
    private readonly classify: (node: N) => T,
    private readonly base?: Partition<N, T>,
  ) {
    this.groups = new NodeGroups((value) => JSON.stringify(value), base?.groups);
  }

  of(node: N): T {
    return (this.values.get(node.bit) ?? this.base?.of(node)) as T;
  }

  add(node: N): void {
    this.values.set(node.bit, this.groups.add(node.bit, this.classify(node)).value);
  }

  delete(node: N): void {
    this.groups.delete(node.bit, this.of(node));
    this.values.delete(node.bit);
  }
}
