import type { FindingId } from '../finding-ids.js';
import { messageOf, ShapeError } from '../shape.js';
import type { Verdict } from './verdict.js';

/** A reason not to judge an object, which is then allowed as it is. */
export class CannotCheck extends Error {
  constructor(
    readonly id: FindingId,
    message: string,
    readonly remedy: string,
  ) {
    super(message);
  }
}

export function staleView(staleness: string): CannotCheck {
  return new CannotCheck('stowage/stale-view', `the cluster view is out of date (${staleness})`, "See Stowage's log.");
}

/** Marks a failure of these live reads as a failure to confirm. */
export async function confirming<T>(reads: Promise<T>): Promise<T> {
  try {
    return await reads;
  } catch (error) {
    const message = `could not confirm with the API server (${messageOf(error)})`;
    throw new CannotCheck('stowage/unconfirmed', message, "Try again, or see Stowage's log.");
  }
}

/** Whatever went wrong, the object passes, with a warning. */
export function uncheckedVerdict(error: unknown): Verdict {
  const { id, message, remedy } =
    error instanceof CannotCheck
      ? error
      : error instanceof ShapeError
        ? new CannotCheck('stowage/unreadable', error.message, 'Correct that field.')
        : new CannotCheck('stowage/internal-error', `internal error (${messageOf(error)})`, 'Please report this.');
  return { reports: [{ id, text: `not checked: ${message}.`, remedy, effect: 'unchecked' }], isUnchecked: true };
}
