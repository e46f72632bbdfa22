import { OverBudget } from '../budget.js';
import { ShapeError } from '../kube/index.js';
import { messageOf } from '../util.js';
import type { Doubt } from '../view/index.js';
import { define, type FindingOf } from './finding.js';

export const GENERAL_FINDINGS = {
  'stowage/bad-annotation': define.warning('A Stowage annotation or label has a bad value'),
  'stowage/stale-view': define.unchecked('Not checked: the cluster view is out of date or incomplete'),
  'stowage/unconfirmed': define.unchecked('Not checked: the verdict could not be confirmed with the API server'),
  'stowage/unreadable': define.unchecked('Not checked: a field has the wrong type'),
  'stowage/too-large': define.unchecked('Not checked: the object is past a size limit'),
  'stowage/unknown-caller': define.unchecked('Not checked: the caller is not recognised as the API server'),
  'stowage/internal-error': define.unchecked('Not checked: Stowage failed'),
};

type GeneralFinding = FindingOf<keyof typeof GENERAL_FINDINGS>;

/** A reason not to judge an object, which is then allowed as it is. */
export class CannotCheck extends Error {
  readonly finding: GeneralFinding;

  constructor(id: GeneralFinding['id'], reason: string, remedy: string) {
    super(reason);
    this.finding = { id, text: `not checked: ${reason}.`, remedy, field: [] };
  }
}

const OVER_BUDGET = 'judging it against this cluster would hold up other reviews';
export const BAD_SETTING = 'stowage/bad-annotation';
export const UNREADABLE = 'stowage/unreadable';

export const UNKNOWN_CALLER = new CannotCheck(
  'stowage/unknown-caller',
  "the caller is not recognised as the API server, since it did not use the webhook's secret path",
  "See Stowage's log.",
).finding;

export function staleView({ reason, remedy }: Pick<Doubt, 'reason' | 'remedy'>): CannotCheck {
  const fullReason = remedy ? reason : `the cluster view is out of date (${reason})`;
  return new CannotCheck('stowage/stale-view', fullReason, remedy ?? "See Stowage's log.");
}

export function unconfirmed(error: unknown): CannotCheck {
  const reason = `could not confirm with the API server (${messageOf(error)})`;
  return new CannotCheck('stowage/unconfirmed', reason, "Try again, or see Stowage's log.");
}

export function tooLarge(reason: string, remedy: string): CannotCheck {
  return new CannotCheck('stowage/too-large', reason, remedy);
}

/** Whether an error only means that the object cannot be judged, and is not a bug in Stowage. */
export function isExpected(error: unknown): boolean {
  return error instanceof CannotCheck || error instanceof OverBudget;
}

export function findingOfError(error: unknown): GeneralFinding {
  if (error instanceof CannotCheck) return error.finding;
  if (error instanceof OverBudget) return tooLarge(OVER_BUDGET, 'Use fewer volumes or a simpler affinity.').finding;
  if (error instanceof ShapeError) return new CannotCheck(UNREADABLE, error.message, 'Correct that field.').finding;
  const reason = `internal error (${messageOf(error)})`;
  return new CannotCheck('stowage/internal-error', reason, 'Please report this.').finding;
}
