// One thread answers every review, so each gets a budget of work. It is counted in steps of about a microsecond and not
// in time, so that a verdict is the same on a busy machine, and in CI.
import { setImmediate as nextTurn } from 'node:timers/promises';

export const STEPS_PER_REVIEW = 50_000;
const WARM_UP_STEPS_PER_TURN = 15_000;
const MAX_TURNS = 40;

/** Judging is synchronous, so only one review at a time uses these counters. */
const left = { steps: Infinity, warmUp: Infinity, turns: 0 };

export class OverBudget extends Error {}
/** Only `withinBudget` may catch this. */
export class StillWarmingUp extends Error {}

export function spend(steps: number): void {
  if ((left.steps -= steps) < 0) throw new OverBudget();
}

export function stepsLeft(): number {
  return left.steps;
}

/** Fills a cache that later reviews share. That is not charged to this review's budget, but may take several turns. */
export function warmUp<T>(steps: number, fill: () => T): T {
  const own = left.steps;
  if (own === Infinity) return fill();
  if (left.warmUp <= 0) throw left.turns > 0 ? new StillWarmingUp() : new OverBudget();
  left.steps = STEPS_PER_REVIEW;
  try {
    return fill();
  } finally {
    left.warmUp -= steps + STEPS_PER_REVIEW - left.steps;
    left.steps = own;
  }
}

/** Runs `judge`. While it is still filling caches, yields to other reviews and then runs it again from the start. */
export async function withinBudget<T>(judge: () => T): Promise<T> {
  for (let turn = 1; ; turn++) {
    left.steps = STEPS_PER_REVIEW;
    left.warmUp = WARM_UP_STEPS_PER_TURN;
    left.turns = MAX_TURNS - turn;
    try {
      return judge();
    } catch (error) {
      if (!(error instanceof StillWarmingUp)) throw error;
    } finally {
      left.steps = left.warmUp = Infinity;
    }
    await nextTurn();
  }
}
