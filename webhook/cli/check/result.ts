import { objectKey } from '../../cluster/kinds.js';
import { formatReport, isWarning, type Report, type Verdict } from '../../engine/verdict.js';
import { clip } from '../../rules/wording.js';
import type { Place } from '../input/place.js';
import type { Identity } from './identity.js';

export type Outcome =
  | 'admitted'
  | 'denied'
  /** Stowage should have judged it, and could not. */
  | 'error'
  /** It was laid over the cluster view, for judging the others. */
  | 'used'
  /** Stowage has no rule for it. */
  | 'not-checked';

/** What came of one object, or of one broken file. */
export interface Result {
  place: Place;
  identity?: Identity;
  outcome: Outcome;
  /** UPDATE where the cluster has an object of this name. */
  operation?: 'CREATE' | 'UPDATE';
  verdict: Verdict;
  /** Why the engine never saw it. */
  reason?: string;
}

export interface Summary extends Record<Outcome, number> {
  /** Of the admitted objects. */
  patched: number;
  warned: number;
}

export interface Run {
  results: Result[];
  summary: Summary;
  /** Warnings fail the check. */
  isStrict: boolean;
}

/** Room for the longest namespace and name that Kubernetes takes. */
const MAX_TITLE_LENGTH = 400;

export function runOf(results: Result[], isStrict: boolean): Run {
  const summary: Summary = { admitted: 0, patched: 0, warned: 0, denied: 0, error: 0, used: 0, 'not-checked': 0 };
  for (const result of results) {
    summary[result.outcome]++;
    if (result.outcome === 'admitted' && result.verdict.change) summary.patched++;
    if (isWarned(result)) summary.warned++;
  }
  return { results, summary, isStrict };
}

export function isWarned({ outcome, verdict }: Result): boolean {
  return outcome === 'admitted' && verdict.reports.some(isWarning);
}

/** An incomplete check outranks a denial: there may be more. */
export function exitCodeOf({ summary, isStrict }: Run): 0 | 1 | 2 {
  if (summary.error > 0) return 2;
  return summary.denied > 0 || (isStrict && summary.warned > 0) ? 1 : 0;
}

/** Such as `Deployment shop/web`. Empty for a broken file. */
export function titleOf({ identity }: Result): string {
  return identity ? clip(`${identity.kind} ${objectKey(identity)}`.trimEnd(), MAX_TITLE_LENGTH) : '';
}

export function severityOf(report: Report): 'error' | 'warning' | 'note' {
  if (report.effect === 'denied' || report.effect === 'unchecked') return 'error';
  return isWarning(report) ? 'warning' : 'note';
}

/** The one line that says why the object was denied, or was not judged. */
export function messageOfResult({ outcome, reason, verdict }: Result): string | undefined {
  const cause = verdict.reports.find((report) => severityOf(report) === 'error');
  if (cause) return formatReport(cause);
  return outcome === 'error' ? (reason ?? 'not checked, for a reason that `ignore` silences.') : reason;
}
