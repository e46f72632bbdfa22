import { AUDITS, POD_FATES, type Audit, type PodFate, type PodFinding } from '../engine/index.js';
import { count, FINDING_DOCS, indented, largestGroups, lineEach, titled, withRemedy } from '../rules/index.js';
import type { Line, Style } from '../rules/index.js';
import type { Group } from '../util.js';
import type { Paint } from './terminal.js';

const MAX_WORKLOADS = 5;
const POD_LABELS: Record<PodFate, [string, Style]> = {
  denied: ['would be denied', 'red'],
  'never-runs': ['would be admitted with a warning, and never run', 'yellow'],
  patched: ['would be patched', 'green'],
  'not-checked': ['could not be checked', 'yellow'],
};

export function formatAudit(audit: Audit, paint: Paint): string[] {
  const lines = [
    `${count(audit.nodeCount, 'node')}, ${count(audit.podsWithVolumes, 'pod')} with volumes.`,
    ...AUDITS.flatMap((each) => each.describe(audit)),
    ...titled('Existing pods, if they were created again', describePods(audit.pods)),
  ];
  return lines.map((line) => (typeof line === 'string' ? paint(line) : paint(line.text, line.style)));
}

function describePods(findings: PodFinding[]): Line[] {
  const urgency = ([{ outcome }]: Group<PodFinding>): number => POD_FATES.indexOf(outcome);
  const groups = largestGroups(findings, ({ outcome, id }) => [outcome, id]).sort((a, b) => urgency(a) - urgency(b));
  return groups.flatMap((group): Line[] => {
    const [{ outcome, id, remedy }] = group;
    const [label, style] = POD_LABELS[outcome];
    const workloads = largestGroups(group, ({ workload, pod }) => workload ?? pod);
    const examples = withRemedy(lineEach(workloads, describeWorkload, MAX_WORKLOADS), remedy);
    return [
      { text: `${count(group.length, 'pod')} ${label}: ${FINDING_DOCS[id]?.title ?? ''} [${id}]`, style },
      ...indented(examples),
    ];
  });
}

/** Its first pod speaks for all. */
function describeWorkload(findings: Group<PodFinding>): string {
  const [{ pod, workload, text }] = findings;
  if (workload === undefined) return `Pod ${pod}: ${text}`;
  const [namespace = '', kind = '', name = ''] = workload.split('/');
  return `${kind} ${namespace}/${name}, ${count(findings.length, 'pod')}: ${text}`;
}
