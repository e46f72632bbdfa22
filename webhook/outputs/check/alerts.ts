import { placeOf, severityOf, titleOf, type Checked, type InManifest, type Run } from '../../commands/check/run.js';
import { printable, UNREADABLE } from '../../rules/index.js';
import type { Place } from '../../sources/index.js';
import { formatFinding } from '../messages.js';

export interface Alert {
  id: string;
  level: 'error' | 'warning' | 'note';
  place: Place;
  message: string;
  isKnown?: boolean;
  inManifest?: InManifest;
}

/** One for each finding, and one for each file or object that could not be read. */
export function alertsOf({ results, isStrict }: Run): Alert[] {
  return results.flatMap((checked): Alert[] => {
    const { findings } = checked.verdict;
    if (checked.status === 'error' && findings.length === 0) {
      const message = about(checked, reasonOf(checked) ?? '');
      return [{ id: UNREADABLE, level: 'error', place: checked.place, message }];
    }
    return findings.map((finding) => {
      const severity = severityOf(finding);
      const [isKnown, inManifest] = [checked.known?.has(finding), checked.inManifest?.get(finding)];
      const level = isKnown ? 'note' : isStrict && severity === 'warning' ? 'error' : severity;
      const message = about(checked, formatFinding(finding));
      return { id: finding.id, level, place: placeOf(checked, finding), message, isKnown, inManifest };
    });
  });
}

/** The one line that says why the object was denied, or was not judged. */
export function reasonOf({ status, reason, verdict }: Checked): string | undefined {
  const cause = verdict.findings.find((finding) => severityOf(finding) === 'error');
  if (cause) return formatFinding(cause);
  return status === 'error' ? (reason ?? 'not checked, for a reason that `ignore` silences.') : reason;
}

export function about(checked: Checked, message: string): string {
  const { root } = checked.origin ?? {};
  const title = checked.identity && root !== undefined ? `${titleOf(checked)} (from ${root})` : titleOf(checked);
  return printable([title, message].filter(Boolean).join(': '));
}
