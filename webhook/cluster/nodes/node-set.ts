/**
 * Nodes as one bit each, at the slots that a NodeIndex gave them. Combining two sets of 5,000 nodes takes 157 word
 * operations, which is what keeps a review's cost nearly independent of the cluster's size.
 */
export class NodeSet {
  constructor(private readonly words: number[] = []) {}

  add(slot: number): void {
    const index = slot >> 5;
    while (this.words.length <= index) this.words.push(0);
    this.words[index] = this.word(index) | (1 << slot);
  }

  delete(slot: number): void {
    if (this.has(slot)) this.words[slot >> 5] = this.word(slot >> 5) & ~(1 << slot);
  }

  has(slot: number): boolean {
    return (this.word(slot >> 5) & (1 << slot)) !== 0;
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
    const words = this.words.slice();
    const shared = Math.min(words.length, other.words.length);
    for (let i = 0; i < shared; i++) words[i] = (words[i] as number) & ~(other.words[i] as number);
    return new NodeSet(words);
  }

  intersects(other: NodeSet): boolean {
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

  /** The first slot at or after `from`, or -1. */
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
  return a.length <= b.length ? [a, b] : [b, a];
}

/** Sums the bits in pairs, then nibbles, then bytes. */
function countBits(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}
