// One good order: the pods with the fewest nodes go first, each to the node that the fewest others want.
import type { Pod } from '../../kube/index.js';
import { remember } from '../../util.js';
import type { IndexedNode, NodeSet, View } from '../../view/index.js';
import type { Batch, Mover } from './batches.js';
import { domainOf } from './census.js';
import type { Barrier, Orders } from './orders.js';
import type { Room } from './room.js';

function sizeOf({ needs }: Batch): number {
  return Math.max(0, ...Array.from(needs.disks.values(), ({ size }) => size));
}

/** It keeps to slots, anti-affinity, shared volumes and what a spread allows at best, but not to affinity. */
export class Packing {
  /** The node of each pod that gets one. */
  readonly placed = new Map<Pod, IndexedNode>();
  private readonly batchOf: Map<Mover, Batch>;
  /** By node: how many pods could use it. */
  private readonly wanted: number[] = [];
  /** By driver and node: the slots that the placed pods take. */
  private readonly taken = new Map<string, number[]>();

  constructor(
    all: readonly Batch[],
    orders: Orders,
    private readonly room: Room,
    private readonly view: View,
  ) {
    const batches = all.filter(({ movers, possible }) => !movers[0].isBystander && !possible.isEmpty);
    this.batchOf = new Map(batches.flatMap((batch) => batch.movers.map((mover) => [mover, batch])));
    for (const { possible, movers } of batches)
      for (let bit = possible.next(0); bit >= 0; bit = possible.next(bit + 1))
        this.wanted[bit] = (this.wanted[bit] ?? 0) + movers.length;
    batches.sort((a, b) => a.possible.size - b.possible.size || sizeOf(b) - sizeOf(a));
    for (const batch of batches) this.place(batch, orders.barriersOf(batch, 'best'));
  }

  private place(batch: Batch, barriers: readonly Barrier[]): void {
    const tallies = barriers.map((barrier) => this.tally(barrier, batch));
    const isOpen = (node: IndexedNode): boolean =>
      this.spareOn(node, batch) >= 0 && tallies.every((each) => each.admits(node));
    const nodes = this.bestFirst(batch).values();
    let node = nodes.next().value;
    for (const { pod } of batch.movers) {
      while (node && !isOpen(node)) node = nodes.next().value;
      if (!node) return;
      this.placed.set(pod, node);
      for (const each of tallies) each.add(node);
      for (const driver of batch.needs.disks.keys()) {
        const taken = remember(this.taken, driver, () => []);
        taken[node.bit] = (taken[node.bit] ?? 0) + this.room.needOn(node, driver, batch.needs);
      }
    }
  }

  /** Counts the barrier's rivals that are placed, by domain. `add` notes a pod of the batch. */
  private tally(
    { key, rivals, room }: Barrier,
    batch: Batch,
  ): Record<'admits' | 'add', (node: IndexedNode) => unknown> {
    const counts = new Map<string | undefined, number>();
    const count = (node: IndexedNode): unknown =>
      counts.set(domainOf(node, key), (counts.get(domainOf(node, key)) ?? 0) + 1);
    for (const node of rivals.flatMap(({ pod }) => this.placed.get(pod) ?? [])) count(node);
    const isOwnRival = rivals.some((each) => each.batch === batch);
    return {
      admits(node) {
        const domain = domainOf(node, key);
        return domain === undefined || (counts.get(domain) ?? 0) < room(domain);
      },
      add: (node) => isOwnRival && count(node),
    };
  }

  /** The slots that the node would have left with one more pod of the batch. */
  private spareOn(node: IndexedNode, { needs }: Batch): number {
    let spare = Number.MAX_SAFE_INTEGER;
    for (const driver of needs.disks.keys()) {
      const taken = this.taken.get(driver)?.[node.bit] ?? 0;
      spare = Math.min(spare, this.room.slots(node, driver).free - taken - this.room.needOn(node, driver, needs));
    }
    return spare;
  }

  private bestFirst(batch: Batch): IndexedNode[] {
    const sharers = batch.movers[0].sharers?.movers ?? [];
    const beside = sharers.map(({ pod }) => this.placed.get(pod)).find(Boolean);
    if (beside) return batch.possible.has(beside.bit) ? [beside] : [];
    const together = (nodes: NodeSet, sharer: Mover): NodeSet => nodes.and(this.batchOf.get(sharer)?.possible ?? nodes);
    return Array.from(this.view.nodes.each(sharers.reduce(together, batch.possible)))
      .map((node) => ({ node, wanted: this.wanted[node.bit] ?? 0, spare: this.spareOn(node, batch) }))
      .sort((a, b) => a.wanted - b.wanted || a.spare - b.spare)
      .map(({ node }) => node);
  }
}
