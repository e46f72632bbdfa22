import { formatReport, type Effect } from '../../../engine/verdict.js';
import { count } from '../../../rules/wording.js';
import { formatPlace } from '../../input/place.js';
import type { Paint, Style } from '../../output.js';
import { exitCodeOf, isWarned, messageOfResult, severityOf, titleOf } from '../result.js';
import type { Outcome, Result, Run } from '../result.js';
import { diffOf } from './diff.js';

const LABELS: Record<Outcome, [string, Style]> = {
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

export function formatText(run: Run, paint: Paint): string[] {
  const lines = run.results.flatMap((result) => [
    heading(result, paint),
    ...detailsOf(result, paint).map((line) => INDENT + line),
  ]);
  return [...lines, '', paint(summaryOf(run), exitCodeOf(run) === 0 ? 'green' : 'red')];
}

function heading(result: Result, paint: Paint): string {
  const [label, style] = LABELS[result.outcome];
  const parts = [
    paint(label.padEnd(LABEL_WIDTH), isWarned(result) ? 'yellow' : style),
    paint(formatPlace(result.place)),
    result.identity ? ` ${paint(titleOf(result), style === 'dim' ? style : 'bold')}` : '',
    result.operation === 'UPDATE' ? '(update)' : '',
  ];
  return parts.filter(Boolean).join(' ');
}

/** The findings and the diff of one object, a line each. */
export function detailsOf(result: Result, paint: Paint): string[] {
  const { reports } = result.verdict;
  const message = reports.length === 0 ? messageOfResult(result) : undefined;
  if (message !== undefined)
    return [`${result.outcome === 'error' ? paint('error:', 'red') : 'note:'} ${paint(message)}`];

  const findings = reports.map((report) => {
    const severity = severityOf(report);
    const label = paint(`${PATCH_LABELS[report.effect] ?? severity}:`, SEVERITY_STYLES[severity]);
    return `${label} ${paint(formatReport(report))}`;
  });
  const diff = result.outcome === 'admitted' ? diffOf(result.verdict) : [];
  const styleOf = (line: string): Style => (line.startsWith('+') ? 'green' : line.startsWith('-') ? 'red' : 'dim');
  return [...findings, ...diff.map((line) => `  ${paint(line, styleOf(line))}`)];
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
  if (summary.error > 0) return `${counts}. The check is incomplete.`;
  return isStrict && summary.warned > 0 ? `${counts}. --strict fails on warnings.` : `${counts}.`;
}
