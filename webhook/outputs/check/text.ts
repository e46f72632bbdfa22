import { exitCodeOf, isWarned, placeOf, severityOf, stepsOf, titleOf } from '../../commands/check/run.js';
import type { Checked, Run, Status } from '../../commands/check/run.js';
import type { Effect } from '../../engine/index.js';
import { clip, count, sentenceList } from '../../rules/index.js';
import { formatPlace } from '../../sources/index.js';
import { groupBy } from '../../util.js';
import { numbered, type Style } from '../layout.js';
import { describeBasis, formatFinding } from '../messages.js';
import { paintLines, type Paint } from '../terminal.js';
import { reasonOf } from './alerts.js';
import { diffOf } from './diff.js';

const LABELS: Record<Status, [string, Style]> = {
  admitted: ['admitted', 'green'],
  denied: ['DENIED', 'red'],
  error: ['ERROR', 'red'],
  used: ['used', 'dim'],
  'not-checked': ['not checked', 'dim'],
};
const LABEL_WIDTH = 12;
const PATCH_LABELS: Partial<Record<Effect, string>> = { patched: 'patch', 'will-patch': 'patch for its pods' };
const SEVERITY_STYLES = { error: 'red', warning: 'yellow', note: 'cyan' } as const;
const INDENT = '    ';

export const NOTHING_JUDGED = 'Nothing was judged: the input has no pod or workload that the webhook would review.';

export function formatText(run: Run, paint: Paint): string[] {
  const listed = run.results.filter(({ status, identity, reason }) => status !== 'not-checked' || (identity && reason));
  const lines = listed.flatMap((checked) => [
    heading(checked, paint),
    ...detailsOf(checked, paint).map((line) => INDENT + line),
  ]);
  return [...lines, ...(lines.length > 0 ? [''] : []), ...closingLines(run, paint)];
}

export function closingLines(run: Run, paint: Paint): string[] {
  const notChecked = run.results.filter(({ status }) => status === 'not-checked');
  const kinds = groupBy(notChecked, ({ identity }) => identity?.kind ?? '')
    .map((group) => `${group[0].identity ? clip(group[0].identity.kind) : 'other YAML'} (${group.length})`)
    .sort();
  const style = exitCodeOf(run) !== 0 ? 'red' : run.summary.judged === 0 ? 'yellow' : 'green';
  return [
    ...(kinds.length > 0 ? [paint(`Not checked: ${sentenceList(kinds)}.`, 'dim')] : []),
    ...(run.basis?.cluster === undefined ? [] : [paint(describeBasis(run.basis), 'dim')]),
    paint(summaryOf(run), style),
  ];
}

function heading(checked: Checked, paint: Paint): string {
  const [label, style] = LABELS[checked.status];
  const parts = [
    paint(label.padEnd(LABEL_WIDTH), isWarned(checked) ? 'yellow' : style),
    paint(formatPlace(checked.place)),
    checked.identity ? ` ${paint(titleOf(checked), style === 'dim' ? style : 'bold')}` : '',
    checked.operation === 'UPDATE' ? '(update)' : '',
  ];
  return parts.filter(Boolean).join(' ');
}

export function detailsOf(checked: Checked, paint: Paint): string[] {
  const { findings } = checked.verdict;
  const message = findings.length === 0 ? reasonOf(checked) : undefined;
  if (message !== undefined)
    return [`${checked.status === 'error' ? paint('error:', 'red') : 'note:'} ${paint(message)}`];

  const lines = findings.flatMap((finding) => {
    const severity = severityOf(finding);
    const label = paint(`${PATCH_LABELS[finding.effect] ?? severity}:`, SEVERITY_STYLES[severity]);
    const place = placeOf(checked, finding);
    const where = place.line === checked.place.line ? [] : [paint(`  at ${formatPlace(place)}`, 'dim')];
    const steps = severity === 'error' ? paintLines(numbered(stepsOf(finding) ?? []), paint) : [];
    return [`${label} ${paint(formatFinding(finding))}`, ...where, ...steps];
  });
  const diff = checked.status === 'admitted' ? diffOf(checked.verdict) : [];
  const styleOf = (line: string): Style => (line.startsWith('+') ? 'green' : line.startsWith('-') ? 'red' : 'dim');
  return [...lines, ...diff.map((line) => `  ${paint(line, styleOf(line))}`)];
}

function summaryOf({ summary, isStrict }: Run): string {
  const some = (n: number, text: string): string[] => (n > 0 ? [`${n} ${text}`] : []);
  const ofAdmitted = [...some(summary.patched, 'patched'), ...some(summary.warned, 'with warnings')].join(', ');
  const counts = [
    `${summary.admitted} admitted${ofAdmitted && ` (${ofAdmitted})`}`,
    `${summary.denied} denied`,
    ...(summary.error > 0 ? [count(summary.error, 'error')] : []),
    ...some(summary.used, 'used to judge the others'),
    ...some(summary['not-checked'], 'not checked'),
  ].join(', ');
  if (summary.error > 0)
    return `${counts}. ${summary.judged === 0 ? 'Nothing was judged. ' : ''}The check is incomplete.`;
  if (summary.judged === 0) return `${counts}. ${NOTHING_JUDGED}`;
  return isStrict && summary.warned > 0 ? `${counts}. --strict fails on warnings.` : `${counts}.`;
}
