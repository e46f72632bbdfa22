import type { DrainAudit } from '../commands/drain-audit.js';
import type { PrintedStep } from '../commands/explain/account.js';
import type { Plan, PlanFinding } from '../commands/plan.js';
import { objectKey } from '../kube/index.js';
import { clip, count, fullnessOfSum, named, sentenceList, tallyOf, type Section } from '../rules/index.js';
import { groupBy, largestGroups, type Group } from '../util.js';
import { commandLine, indented, layOutParts, layOutSection, listed, MAX_ROWS, type Line } from './layout.js';
import { describeBasis } from './messages.js';
import { paintLines, type Paint } from './terminal.js';

const NOUNS: Record<string, string> = { Pod: 'pod', PersistentVolumeClaim: 'claim', PersistentVolume: 'volume' };

export function formatPlan(plan: Plan, paint: Paint): string[] {
  const { findings, notChecked, exitCode, basis } = plan;
  const items = notChecked.map(
    ({ id, text, remedy = '', object }) => `${object ? `${nameOf(object)}: ` : ''}${text} ${remedy} [${id}]`,
  );
  const parts = [
    ...groupBy(findings, ({ id }) => id).map((group) => ({
      title: `${group[0].title} [${group[0].id}]`,
      body: largestGroups(group, ({ remedy }) => remedy).flatMap(describeAlike),
    })),
    layOutSection({ title: 'Not checked', blocks: [{ items }], isOptional: true }),
    layOutSection(describeSlots(plan)),
  ];
  const lines: Line[] = [
    { text: answerOf(plan), style: exitCode === 0 ? 'green' : exitCode === 1 ? 'red' : 'yellow' },
    ...layOutParts(parts),
    '',
    { text: `CPU, memory and disruption budgets are not weighed. ${describeBasis(basis)}`, style: 'dim' },
  ];
  return paintLines(lines, paint);
}

function answerOf({ action, nodes, replaceWith, pods, safePods, findings, exitCode }: Plan): string {
  const which = nodes.length > 3 ? count(nodes.length, 'node') : named('node', nodes, 3);
  const replaced =
    replaceWith === undefined ? '' : `, with a new ${clip(replaceWith)} for ${nodes.length > 1 ? 'each' : 'it'},`;
  const doing = `${action === 'drain' ? 'Draining' : 'Removing'} ${which}${replaced}`;
  const safe =
    pods === 1
      ? 'the one pod with volumes has a place'
      : `${pods === 2 ? 'both' : `all ${pods}`} pods with volumes have a place`;
  if (exitCode === 0)
    return `${doing} is safe for storage: ${pods === 0 ? 'no pod with volumes has to move' : safe}, and no data is lost.`;
  if (exitCode === 2) return `${doing} could not be checked in full. Stowage found no problem in the rest.`;
  const others = safePods > 0 ? ` ${count(safePods, 'other pod')} ${safePods > 1 ? 'have' : 'has'} a place.` : '';
  const isKnown = findings.some(({ certainty }) => certainty === 'known');
  return `${doing} ${isKnown ? 'is not' : 'may not be'} safe: ${sentenceList(tallyOf(findings))}.${others}`;
}

function nameOf(object: PlanFinding['object']): string {
  return `${NOUNS[object.kind] ?? object.kind} ${objectKey(object)}`;
}

/** Findings with the same remedy. Their steps have the same words, and each has its own commands. */
function describeAlike(group: Group<PlanFinding>): Line[] {
  const shown = group.slice(0, MAX_ROWS);
  const steps = groupBy(
    shown.flatMap((each) => each.steps),
    ({ text }) => text,
  );
  const describeStep = (alike: Group<PrintedStep>, index: number): Line[] => [
    { text: `${steps.length > 1 ? `${index + 1}.` : '=>'} ${alike[0].text}`, style: 'cyan' },
    ...[...new Set(alike.map(({ command }) => command))].flatMap((command) => commandLine(command, '   ')),
  ];
  return [
    ...listed(group.map(({ object, text }) => `${nameOf(object)}: ${text}`)),
    ...indented(steps.flatMap(describeStep)),
  ];
}

function describeSlots({ slots, newLimits, replaceWith = '' }: Plan): Section {
  const isChanged = ({ before, after }: Plan['slots'][number]): number =>
    Number(JSON.stringify(before) !== JSON.stringify(after));
  const rows = slots
    .toSorted((a, b) => isChanged(b) - isChanged(a))
    .flatMap(({ zone, driver, before, after }) => [
      [zone || '-', driver, 'before', { fullness: fullnessOfSum(before) }, before.nodes, before.used, before.free],
      ['', '', 'after', { fullness: fullnessOfSum(after) }, after.nodes, after.used, after.free],
    ]);
  const items = newLimits.map(
    ({ driver, limit, source }) =>
      `A new ${clip(replaceWith)} takes ${count(limit, `${clip(driver)} volume`)}, ${source}.`,
  );
  const header = ['ZONE', 'DRIVER', '', '', 'NODES', 'USED', 'FREE'];
  return { title: 'Attach slots by zone', blocks: [{ items }, { header, rows, isLong: true }], isOptional: true };
}

/** For `report`. */
export function drainSection({ undrainableNodes, zonesWithoutSpareNode }: DrainAudit): Section {
  const zones = zonesWithoutSpareNode.map(
    ({ zone, nodes }) => `Zone ${clip(zone)} cannot lose ${nodes.length > 1 ? 'any of ' : ''}${named('node', nodes)}.`,
  );
  const items = undrainableNodes.map(({ node, pods: [first, ...others] }) => {
    const more = others.length > 0 ? ` ${count(others.length, 'other pod')} cannot move either.` : '';
    return `${node}: pod ${first?.pod ?? ''}: ${first?.text ?? ''}${more}`;
  });
  const remedy = 'For all its pods and the steps, run: stowage plan drain NODE';
  return { title: 'Nodes that cannot be drained', blocks: [{ items: zones }, { items, remedy }] };
}
