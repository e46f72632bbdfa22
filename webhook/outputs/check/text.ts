import { exitCodeOf, fails, isWarned, placeOf, severityOf, stepsOf, titleOf } from '../../commands/check/run.js';
import type { Checked, Run, Status } from '../../commands/check/run.js';
import type { Effect } from '../../engine/index.js';
import { formatPath } from '../../kube/index.js';
import { clip, count, sentenceList } from '../../rules/index.js';
import { formatPlace } from '../../sources/index.js';
import { groupBy } from '../../util.js';
import { numbered, type Style } from '../layout.js';
import { describeBasis, formatFinding } from '../messages.js';
import { paintLines, type Paint } from '../terminal.js';
import { reasonOf } from './alerts.js';
import { describeEdits, diffOf } from './diff.js';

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
  const fixed = (run.fixed ?? []).flatMap((each) => [
    `${paint('fixed'.padEnd(LABEL_WIDTH), 'green')} ${paint(formatPlace(each.place))}  ${paint(titleOf(each), 'bold')}`,
    INDENT + paint(`${describeEdits(each.edits)} [${each.id}]`),
  ]);
  const lines = [
    ...fixed,
    ...listed.flatMap((checked) => [
      heading(checked, paint),
      ...detailsOf(checked, paint).map((line) => INDENT + line),
    ]),
  ];
  return [...lines, ...(lines.length > 0 ? [''] : []), ...closingLines(run, paint)];
}

/** What a run with `--no-cluster` leaves out. */
export function lackingCluster({ hasCluster, hasBase }: Run): string[] | undefined {
  const parts = [
    'attach limits',
    "the nodes' zones and drivers",
    'classes, claims, volumes and quotas that the manifests do not have',
  ];
  return hasCluster
    ? undefined
    : [
        ...parts,
        hasBase
          ? 'the removal of claims on hand-made volumes that the manifests do not have'
          : 'changes to objects that exist',
      ];
}

function countByKind(results: Checked[]): string {
  const nameOf = ({ identity, passedOver }: Checked): string =>
    identity ? clip(identity.kind) : (passedOver ?? 'other YAML');
  return sentenceList(
    groupBy(results, nameOf)
      .map((group) => `${nameOf(group[0])} (${group.length})`)
      .sort(),
  );
}

export function closingLines(run: Run, paint: Paint): string[] {
  const notChecked = run.results.filter(({ status, hidesWorkloads }) => status === 'not-checked' && !hidesWorkloads);
  const [notSeen, lacking] = [run.results.filter(({ hidesWorkloads }) => hidesWorkloads), lackingCluster(run)];
  const style = exitCodeOf(run) !== 0 ? 'red' : run.summary.judged === 0 ? 'yellow' : 'green';
  return [
    ...(notChecked.length > 0 ? [paint(`Not checked: ${countByKind(notChecked)}.`, 'dim')] : []),
    ...(notSeen.length > 0
      ? [
          paint(
            `Not seen: the workloads that come from ${countByKind(notSeen)}. To check them, render them and pipe them in.`,
            'yellow',
          ),
        ]
      : []),
    ...(lacking ? [paint(`No cluster was read, so these were not checked: ${lacking.join('; ')}.`, 'dim')] : []),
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
    checked.operation === 'UPDATE' ? '(update)' : checked.operation === 'DELETE' ? '(deleted)' : '',
    checked.identity && checked.origin?.root !== undefined ? paint(`from ${checked.origin.root}`, 'dim') : '',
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
    const isKnown = checked.known?.has(finding);
    const label = paint(
      `${isKnown ? 'known ' : ''}${PATCH_LABELS[finding.effect] ?? severity}:`,
      isKnown ? 'dim' : SEVERITY_STYLES[severity],
    );
    const { edits = [], whyNotFixed } = checked.inManifest?.get(finding) ?? {};
    const edit = whyNotFixed
      ? [paint(`  Not fixed, since ${whyNotFixed}. To fix it, ${describeEdits(edits)}.`, 'cyan')]
      : [];
    const place = placeOf(checked, finding);
    const where = place.line === checked.place.line ? [] : [paint(`  at ${formatPlace(place)}`, 'dim')];
    const steps = severity === 'error' ? paintLines(numbered(stepsOf(finding) ?? []), paint) : [];
    return [`${label} ${paint(formatFinding(finding))}`, ...where, ...edit, ...steps];
  });
  const diff = checked.status === 'admitted' ? diffOf(checked.verdict) : [];
  const styleOf = (line: string): Style => (line.startsWith('+') ? 'green' : line.startsWith('-') ? 'red' : 'dim');
  const unknown = (checked.unknown ?? []).map(
    ({ path, text }) =>
      `note: ${paint(`${formatPath(path)} is ${clip(text)}, a variable with no default, so nothing that depends on it was checked.`)}`,
  );
  return [...lines, ...unknown, ...diff.map((line) => `  ${paint(line, styleOf(line))}`)];
}

function summaryOf({ summary, isStrict, results, fixed = [] }: Run): string {
  const some = (n: number, text: string): string[] => (n > 0 ? [`${n} ${text}`] : []);
  const ofAdmitted = [...some(summary.patched, 'patched'), ...some(summary.warned, 'with warnings')].join(', ');
  const counts = [
    `${summary.admitted} admitted${ofAdmitted && ` (${ofAdmitted})`}`,
    `${summary.denied} denied`,
    ...(summary.error > 0 ? [count(summary.error, 'error')] : []),
    ...some(summary.used, 'used to judge the others'),
    ...some(summary['not-checked'] - summary['not-seen'], 'not checked'),
    ...some(summary['not-seen'], 'not seen'),
    ...(fixed.length > 0 ? [`${count(fixed.length, 'finding')} fixed`] : []),
    ...(summary.known > 0 ? [`${count(summary.known, 'finding')} known from the base`] : []),
  ].join(', ');
  if (summary.error > 0)
    return `${counts}. ${summary.judged === 0 ? 'Nothing was judged. ' : ''}The check is incomplete.`;
  if (summary.judged === 0) return `${counts}. ${NOTHING_JUDGED}`;
  return results.some((each) => isWarned(each) && fails(each, isStrict))
    ? `${counts}. --strict fails on warnings.`
    : `${counts}.`;
}
