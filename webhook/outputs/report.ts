import type { Message } from '../commands/explain/account.js';
import { POD_OUTCOMES } from '../commands/report.js';
import type { Audit, ObjectFinding, PodFinding, PodOutcome, StuckPod } from '../commands/report.js';
import { objectKey, parseWorkloadKey } from '../kube/index.js';
import { count, DEFINITIONS } from '../rules/index.js';
import { largestGroups, type Group } from '../util.js';
import { endingWith, indented, layOutParts, layOutSection, listed, type Line, type Style } from './layout.js';
import { describeBasis } from './messages.js';
import { drainSection } from './plan.js';
import { storageSections } from './storage-audit.js';
import { paintLines, type Paint } from './terminal.js';

const MAX_WORKLOADS = 5;
const POD_LABELS: Record<PodOutcome, [string, Style]> = {
  denied: ['would be denied', 'red'],
  'never-runs': ['would be admitted with a warning, and never run', 'yellow'],
  patched: ['would be patched', 'green'],
  'not-checked': ['could not be checked', 'yellow'],
};

export function formatAudit(audit: Audit, paint: Paint): string[] {
  const items = audit.notChecked.map(({ id, text, remedy = '' }) => `${text} ${remedy} [${id}]`);
  const lines = [
    `${count(audit.nodeCount, 'node')}, ${count(audit.podsWithVolumes, 'pod')} with volumes.${audit.basis ? ` ${describeBasis(audit.basis)}` : ''}`,
    ...layOutParts([
      { title: 'Stuck pods', body: describeStuck(audit) },
      ...[...storageSections(audit.storage), ...audit.parts.flatMap(({ sections }) => sections)].map(layOutSection),
      ...(audit.drains ? [layOutSection(drainSection(audit.drains))] : []),
      { title: 'Existing pods, if they were created again', body: describePods(audit.pods) },
      { title: 'Warnings that workloads would get if they were applied again', body: describeWarnings(audit.warnings) },
      layOutSection({ title: 'Left out of this report', blocks: [{ items }], isOptional: true }),
    ]),
  ];
  return paintLines(lines, paint);
}

/** Merges in the rules' keys. `ofNodesAndVolumes` is omitted, since the rules' data has the same facts. */
export function auditAsJson(audit: Audit): object {
  const { parts, pods, warnings, ofNodesAndVolumes, notChecked, storage, drains, ...head } = audit;
  const stuck = audit.stuck.map(({ causeKey, ...each }) => each);
  const data = parts.reduce((all, part) => ({ ...all, ...part.data }), {});
  return { ...head, stuck, ...storage, ...data, ...drains, pods, warnings, notChecked };
}

/** The findings of one ID: a heading, some examples, and the remedy. */
function describeGroup(heading: string, style: Style, { id, remedy }: Message, examples: string[]): Line[] {
  const lines = endingWith(listed(examples, MAX_WORKLOADS), remedy);
  return [{ text: `${heading}: ${DEFINITIONS.get(id)?.title ?? ''} [${id}]`, style }, ...indented(lines)];
}

function describeStuck({ stuck, stuckWorkloads }: Audit): Line[] {
  const describe = ([{ pod, state, text }, ...others]: Group<StuckPod>): string =>
    `${pod} ${state}${others.length > 0 ? `, like ${count(others.length, 'other')} of its workload` : ''}: ${text}`;
  const groups = largestGroups(stuck, ({ id }) => id).flatMap((group) => {
    const workloads = largestGroups(group, ({ pod, owner, causeKey }) => (owner ? [owner, causeKey] : pod));
    return describeGroup(count(group.length, 'pod'), 'red', { ...group[0], remedy: '' }, workloads.map(describe));
  });
  const ofWorkloads = largestGroups(stuckWorkloads, ({ id }) => id).flatMap((group) => {
    const examples = group.map(({ object, state, text }) => `${object.kind} ${objectKey(object)} ${state}: ${text}`);
    return describeGroup(count(group.length, 'workload'), 'red', { ...group[0], remedy: '' }, examples);
  });
  const kind = ofWorkloads.length > 0 ? 'KIND' : 'pod';
  return endingWith(
    [...groups, ...ofWorkloads],
    `For the evidence and the next step, run: stowage explain ${kind}/NAME -n NAMESPACE`,
  );
}

function describeWarnings(warnings: ObjectFinding[]): Line[] {
  return largestGroups(warnings, ({ id }) => id).flatMap((group) => {
    const examples = group.map(({ object, text }) => `${object.kind} ${objectKey(object)}: ${text}`);
    return describeGroup(String(group.length), 'yellow', group[0], examples);
  });
}

function describePods(findings: PodFinding[]): Line[] {
  const urgency = ([{ outcome }]: Group<PodFinding>): number => POD_OUTCOMES.indexOf(outcome);
  const groups = largestGroups(findings, ({ outcome, id }) => [outcome, id]).sort((a, b) => urgency(a) - urgency(b));
  return groups.flatMap((group) => {
    const [label, style] = POD_LABELS[group[0].outcome];
    const workloads = largestGroups(group, ({ workload, pod }) => workload ?? pod);
    return describeGroup(`${count(group.length, 'pod')} ${label}`, style, group[0], workloads.map(describeWorkload));
  });
}

/** Shows the text of the first pod only. */
function describeWorkload(findings: Group<PodFinding>): string {
  const [{ pod, workload, text }] = findings;
  if (workload === undefined) return `Pod ${pod}: ${text}`;
  const { namespace, kind, name } = parseWorkloadKey(workload);
  return `${kind} ${namespace}/${name}, ${count(findings.length, 'pod')}: ${text}`;
}
