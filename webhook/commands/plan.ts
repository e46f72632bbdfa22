// What would happen to the pods with volumes, and to the data, if some nodes were drained or removed.
import { isUnchecked, judge, type AppliedFinding, type JudgeSettings } from '../engine/index.js';
import { allMatch, hasFinished, objectKey, parseSelector, type ObjectReference } from '../kube/index.js';
import type { Requirement } from '../kube/index.js';
import { AUTOSCALERS, Neighbours } from '../placement/index.js';
import { begin } from '../progress.js';
import { clip, DEFINITIONS, findingOfError, named, quote, slotsBy, staleView, zoneOf } from '../rules/index.js';
import type { Drain, Outcome, Population, SlotSum } from '../rules/index.js';
import { Inventory, isRelevant, NEIGHBOUR, withSource } from '../sources/index.js';
import type { Basis, Source, SourceOptions, Trimmed } from '../sources/index.js';
import { compareText, groupBy } from '../util.js';
import {
  CLAIMS,
  CSI_NODES,
  hasVolumes,
  NAMESPACES,
  NODES,
  NodeSet,
  PODS,
  toPodRecord,
  VOLUMES,
} from '../view/index.js';
import type { Doubt, View } from '../view/index.js';
import { allAdapters } from '../workloads/index.js';
import { messageOfFinding, printed, type Message, type PrintedStep } from './explain/account.js';

export interface PlanOptions extends SourceOptions {
  selector?: string;
  replaceWith?: string;
}

export interface PlanFinding extends Message, Pick<AppliedFinding, 'title' | 'certainty'> {
  object: Pick<ObjectReference, 'kind' | 'namespace' | 'name'>;
  steps: PrintedStep[];
}

type Slots = Pick<SlotSum, 'nodes' | 'used' | 'free'>;

export interface Plan extends Pick<Outcome, 'pods' | 'safePods' | 'newLimits'> {
  exitCode: 0 | 1 | 2;
  basis: Basis;
  action: 'drain' | 'remove';
  nodes: string[];
  replaceWith?: string;
  /** The gravest come first. */
  findings: PlanFinding[];
  /** The pods, and the parts of the cluster, that it could not check. */
  notChecked: (Message & Partial<Pick<PlanFinding, 'object'>>)[];
  slots: { zone: string; driver: string; before: Slots; after: Slots }[];
}

const NO_SLOTS = { nodes: 0, used: 0, free: 0 };
const IDS_BY_GRAVITY = [...DEFINITIONS.keys()];

export async function planFor(action: Plan['action'], names: string[], options: PlanOptions): Promise<Plan> {
  if ((options.selector === undefined) === (names.length === 0))
    throw new Error('name some nodes, or give a selector with -l, but not both.');
  const selector = options.selector === undefined ? undefined : parseSelector(options.selector);
  if (options.selector !== undefined && !selector)
    throw new Error(`${quote(options.selector)} is not a label selector, such as topology.kubernetes.io/zone=a.`);
  const { replaceWith } = options;
  if (replaceWith !== undefined && !/^\w[\w.-]{0,62}$/.test(replaceWith))
    throw new Error(`${quote(replaceWith)} is not an instance type, such as m7i.large.`);
  return withSource(options, async (source) => {
    const { config, basis } = source;
    const inventory = new Inventory(config, source.warn, (object) => isWanted(object, source), true);
    const view = await source.read(inventory.add, allAdapters(config));
    const nodeNames = selector ? nodesMatching(selector, view) : nodesNamed(names, view);
    begin('Planning');
    const population = populationOf(inventory, view, basis);
    const drain = { nodeNames, isRemoval: action === 'remove', selector, replaceWith, population };
    return { ...planOn(view, drain, { config, find: inventory.get }, doubtsAbout(view, inventory)), basis, action };
  });
}

function isWanted(object: Trimmed, { config }: Source): boolean {
  return isRelevant(object, config) && !hasFinished(object as { status?: { phase?: string } });
}

function nodesNamed(given: string[], view: View): string[] {
  const names = [...new Set(given.map((name) => name.replace(/^(no|nodes?)\//, '')))].sort();
  const missing = names.filter((name) => !view.nodes.get(name));
  if (missing.length > 0) throw new Error(`the cluster has no ${named('node', missing, 5)}.`);
  return names;
}

function nodesMatching(selector: Requirement[], view: View): string[] {
  const names = [...view.nodes.each()].flatMap(({ name, labels }) => (allMatch(selector, labels) ? name : []));
  if (names.length > 0) return names.sort();
  const unknown = selector.find(({ key }) => view.nodes.labelled(key).isEmpty);
  throw new Error(`no node matches the selector${unknown ? `, and none has the label ${clip(unknown.key)}` : ''}.`);
}

export function populationOf({ pods, neighbours }: Inventory, view: View, { takenAt }: Basis): Population {
  const present = pods.filter((pod) => !hasFinished(pod));
  const withVolumes = present.filter((pod) => hasVolumes(toPodRecord(pod)));
  const byNode = new Map(
    groupBy(withVolumes, ({ spec }) => spec.nodeName ?? '').map((each) => [each[0].spec.nodeName ?? '', each]),
  );
  // A snapshot keeps only some of a namespace's labels.
  const labelsOf = takenAt ? undefined : (name: string) => view.get(NAMESPACES, name)?.labels;
  return {
    on: (nodeName) =>
      byNode.get(nodeName)?.toSorted((a, b) => compareText(objectKey(a.metadata ?? {}), objectKey(b.metadata ?? {}))) ??
      [],
    neighbours: new Neighbours([...present, ...neighbours], labelsOf),
    lacks: view.lacks(NEIGHBOUR.kind) ? 'pods without volumes' : undefined,
  };
}

function doubtsAbout(
  view: View & { shares: Inventory['shares'] | { gaps: { size: number } } },
  inventory: Inventory,
): Doubt[] {
  const kinds = [NODES, CSI_NODES, PODS, CLAIMS, VOLUMES];
  const reason = 'a namespace has more or larger objects than Stowage keeps';
  const gap = view.shares.gaps.size + inventory.shares.gaps.size > 0;
  return [
    ...kinds.flatMap((kind) => view.doubtAbout([kind]) ?? []),
    ...(gap ? [{ state: 'unknown', reason, remedy: 'See the warning above.' } as const] : []),
  ];
}

function planOn(view: View, drain: Drain, settings: JudgeSettings, doubts: Doubt[]): Omit<Plan, 'basis' | 'action'> {
  const { nodeNames, replaceWith } = drain;
  const { findings: all, outcome } = judgeDrain(drain, view, settings);
  if (!outcome) throw new Error(all.map(({ text, remedy = '' }) => `${text} ${remedy}`).join('\n'));
  const order = (a: AppliedFinding, b: AppliedFinding): number =>
    IDS_BY_GRAVITY.indexOf(a.id) - IDS_BY_GRAVITY.indexOf(b.id) ||
    compareText(objectKey(a.object), objectKey(b.object));
  const findings = all
    .filter((each) => !isUnchecked(each))
    .sort(order)
    .map(asPlanFinding);
  // A pool that is not seen could only help.
  const ofPools = findings.length > 0 ? AUTOSCALERS.flatMap(({ kinds }) => view.doubtAbout(kinds) ?? []) : [];
  const notChecked = [
    ...groupBy([...doubts, ...ofPools], ({ reason }) => reason).map(([doubt]) =>
      messageOfFinding(findingOfError(staleView(doubt))),
    ),
    ...all.filter(isUnchecked).map((each) => ({ ...messageOfFinding(each), object: asPlanFinding(each).object })),
  ];
  const { pods, safePods, newLimits } = outcome;
  const exitCode = findings.length > 0 ? 1 : notChecked.length > 0 ? 2 : 0;
  const slots = compareSlots(view, outcome.after(), nodeNames, settings);
  return { exitCode, nodes: [...nodeNames], replaceWith, newLimits, pods, safePods, findings, notChecked, slots };
}

export function judgeDrain(drain: Drain, view: View, settings: JudgeSettings): ReturnType<typeof judge> {
  const object = { apiVersion: 'v1', kind: NODES.kind, name: drain.nodeNames[0] ?? '' };
  return judge({ type: 'drain', isStored: true, object, drain }, view, settings);
}

function asPlanFinding(finding: AppliedFinding): PlanFinding {
  const { id, title, certainty, object, text, remedy, steps } = finding;
  const { kind, namespace, name } = object;
  return { id, title, certainty, object: { kind, namespace, name }, text, remedy, steps: printed(steps) };
}

function compareSlots(view: View, after: View, leaving: readonly string[], { config }: JudgeSettings): Plan['slots'] {
  const remaining = after.nodes.all.without(NodeSet.of(leaving.flatMap((name) => after.nodes.get(name) ?? [])));
  const sums = { before: slotsBy(zoneOf, view, config), after: slotsBy(zoneOf, after, config, remaining) };
  const slotsIn = (when: keyof typeof sums, group: SlotSum[]): Slots => {
    const { nodes, used, free } = group.find((each) => sums[when].includes(each)) ?? NO_SLOTS;
    return { nodes, used, free };
  };
  return groupBy([...sums.before, ...sums.after], ({ name, driver }) => [name, driver]).map((group) => ({
    zone: group[0].name,
    driver: group[0].driver,
    before: slotsIn('before', group),
    after: slotsIn('after', group),
  }));
}
