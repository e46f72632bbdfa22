const SLOTS = { entries: 0, changed: 1, spared: 2, failed: 3, lost: 4, tasks: 5, stopped: 6, ceded: 7 } as const;

/**
 * `lost` counts folders left half done because the app moved or emptied them; `tasks`, those queued or running;
 * `ceded`, entries left with the group that another walk has just given them.
 */
export type Counter = keyof typeof SLOTS;

/** Counters in shared memory: the walking threads never yield, so they could not answer a message. */
export class Tally {
  private readonly slots: BigInt64Array;

  constructor(readonly memory = new SharedArrayBuffer(Object.keys(SLOTS).length * BigInt64Array.BYTES_PER_ELEMENT)) {
    this.slots = new BigInt64Array(memory);
  }

  /** Returns the new total. */
  add(counter: Counter, amount = 1): number {
    return Number(Atomics.add(this.slots, SLOTS[counter], BigInt(amount))) + amount;
  }

  get(counter: Counter): number {
    return Number(Atomics.load(this.slots, SLOTS[counter]));
  }
}
