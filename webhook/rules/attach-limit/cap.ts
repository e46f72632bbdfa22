import type { Labels } from '../../kube/index.js';
import { CSI_NODES, NO_SETTINGS, type CsiNodeObject, type Node, type View } from '../../view/index.js';
import { inObject, sentenceList } from '../kit.js';
import { liftByRestart, nodesToUncap } from './behind-caps.js';
import { RECORD, type Cap, type Finding, type Settings } from './declarations.js';
import { LEARNED, learnedOn, nodesWithLearnedLimits, withEvictions, withLearned } from './learned-record.js';
import type { CsiNodeUpdate } from './learning.js';
import { declaredLimit, entriesOf, learnedLimit, type DriverEntry } from './limits.js';

type Entry = NonNullable<NonNullable<CsiNodeObject['spec']>['drivers']>[number];

const NO_LIMITS: Settings = {
  limits: [],
  pools: [],
  unlistedPools: 'none',
  learn: { limits: false, slowVolumes: false, evictStuckPods: false },
  clusterAutoscaler: {},
};

export interface CsiNodeWrite {
  incoming: CsiNodeObject;
  stored?: CsiNodeObject;
  /** The labels of the Node of the same name, unless it could not be found. */
  labels?: Labels;
}

type CapResult = Readonly<{ csiNode: CsiNodeObject; finding?: Finding }>;

/** Lowers a driver's count to the declared or the learned limit, so that the stock scheduler counts right. */
export function capCsiNode(write: CsiNodeWrite, config: Settings, isEnforced: boolean): CapResult {
  const capsUnder = (settings: Settings): Cap[] =>
    driversOf(write.incoming).flatMap((entry) => capFor(entry, write, settings) ?? []);
  const caps = capsUnder(config);
  const csiNode = withCaps(write.incoming, isEnforced ? caps : capsUnder(NO_LIMITS));
  if (caps.every(({ driver, cap }) => countOf(write.stored, driver) === cap)) return { csiNode };
  const text = describeCaps(caps, write.incoming);
  return { csiNode, finding: { id: 'attach-limit/capped', text, field: ['spec', 'drivers'] } };
}

/** Changes of stored counts, which the API server accepts only where counts are mutable. */
export function outdatedCaps(view: View, config: Settings, isEnforced: boolean): CsiNodeUpdate[] {
  const inForce = isEnforced ? config : NO_LIMITS;
  const toLift = nodesToUncap(view, inForce);
  const suspects = view.nodes.passing(hasWrongCount, inForce).or(nodesWithLearnedLimits(view));
  return [...view.nodes.each(suspects)].flatMap((node) => {
    const isLifted = toLift.has(node.name);
    const wrong = wrongCounts(node, inForce, isLifted);
    const apply = (stored: CsiNodeObject): CsiNodeObject => revise(stored, node.labels, inForce, isLifted);
    return wrong.length > 0 ? { nodeName: node.name, apply, ifImmutable: cannotLift(node, wrong) } : [];
  });
}

/** The CSINode without anything that Stowage wrote to it. */
export function withoutCaps(stored: CsiNodeObject): CsiNodeObject {
  return withEvictions(withLearned(revise(stored, {}, NO_LIMITS), []), []);
}

type WrongCount = DriverEntry & { wanted?: number };

function wrongCounts(node: Node, config: Settings, isLifted: boolean): WrongCount[] {
  const learned = isLifted ? undefined : node.annotations?.[LEARNED];
  return entriesOf(node)
    .map((entry) => ({ ...entry, wanted: wantedCount(entry, node.labels, learned, config) }))
    .filter(({ count, wanted }) => count !== wanted);
}

const hasWrongCount = (node: Node, config: Settings): boolean => wrongCounts(node, config, false).length > 0;

function revise(stored: CsiNodeObject, labels: Labels, config: Settings, isLifted = false): CsiNodeObject {
  const entries = entriesOf(CSI_NODES.record(stored, NO_SETTINGS) ?? { drivers: [] });
  const learned = isLifted ? undefined : stored.metadata.annotations?.[LEARNED];
  const caps = entries.flatMap(({ driver, reported }): Cap[] => {
    const cap = wantedCount({ driver, reported }, labels, learned, config);
    return cap === undefined || cap === reported ? [] : [{ driver, cap, reported }];
  });
  return withCaps(withCounts(stored, new Map(entries.map(({ driver, reported }) => [driver, reported]))), caps);
}

/** The count that the scheduler should see for a driver that reports this one. */
function wantedCount(
  { driver, reported }: DriverEntry,
  labels: Labels,
  learned: string | undefined,
  config: Settings,
): number | undefined {
  return lowestOf(reported, declaredLimit(config, driver, labels)?.max, learnedLimit(learned, config, driver));
}

function cannotLift(node: Node, wrong: WrongCount[]): Finding | undefined {
  const { driver, count } = wrong.find((each) => (each.count ?? Infinity) < (each.wanted ?? Infinity)) ?? {};
  if (driver === undefined) return undefined;
  return {
    id: 'attach-limit/outdated-cap',
    text: `Stowage cannot lift its cap of ${count ?? 0} on ${driver}, since counts are immutable in this cluster.`,
    remedy: liftByRestart(driver, node.name),
    ...inObject(CSI_NODES, node, ['spec', 'drivers']),
  };
}

function lowestOf(...counts: (number | undefined)[]): number | undefined {
  const known = counts.filter((count) => count !== undefined);
  return known.length > 0 ? Math.min(...known) : undefined;
}

function withCaps(csiNode: CsiNodeObject, caps: Cap[]): CsiNodeObject {
  if (caps.length === 0) return capsOf(csiNode).length > 0 ? RECORD.write(csiNode, undefined) : csiNode;
  const capped = withCounts(csiNode, new Map(caps.map(({ driver, cap }) => [driver, cap])));
  return RECORD.write(capped, { note: describeCaps(caps, csiNode), capped: caps });
}

function withCounts(csiNode: CsiNodeObject, counts: Map<string, number | undefined>): CsiNodeObject {
  const drivers = driversOf(csiNode).map((entry) => {
    const count = counts.get(entry.name);
    if (!counts.has(entry.name) || count === entry.allocatable?.count) return entry;
    return { ...entry, allocatable: count === undefined ? undefined : { ...entry.allocatable, count } };
  });
  return { ...csiNode, spec: { ...csiNode.spec, drivers } };
}

function describeCaps(caps: Cap[], csiNode: CsiNodeObject): string {
  const isLearned = ({ driver, cap }: Cap): boolean =>
    learnedOn(csiNode).some((each) => each.driver === driver && each.max === cap);
  const origins = new Set(caps.map((cap) => (isLearned(cap) ? 'learned' : 'declared')));
  const describe = ({ driver, cap, reported }: Cap): string => `${driver} at ${cap} (it reports ${reported ?? 'none'})`;
  return `capped ${sentenceList(caps.map(describe))}, the ${sentenceList([...origins])} limit.`;
}

/** Never changes a stored count that the write leaves unchanged: where counts are immutable, the write would fail. */
function capFor(entry: Entry, { incoming, stored, labels }: CsiNodeWrite, config: Settings): Cap | undefined {
  const { name: driver } = entry;
  const count = entry.allocatable?.count;
  const declared = declaredFor(driver, labels, config);
  const wanted = declared ?? learnedLimit(incoming.metadata.annotations?.[LEARNED], config, driver);
  const recordIn = (csiNode: CsiNodeObject | undefined, cap: number | undefined): Cap | undefined =>
    capsOf(csiNode).find((each) => each.driver === driver && each.cap === cap);
  const isStored = driversOf(stored).some(({ name }) => name === driver);
  const storedCount = countOf(stored, driver);
  const storedCap = recordIn(stored, storedCount);
  if (isStored && count === storedCount) return storedCap && (recordIn(incoming, count) ?? storedCap);

  // A record that matches the incoming count is from `revise`, or from an earlier webhook call for this write.
  const ownCap = recordIn(incoming, count);
  if (ownCap && (isStored || !recordIn(stored, count))) return ownCap;
  // The kubelet keeps the record but rewrites the driver's own count. Cap it again, unless it is below the cap.
  if (storedCap && recordIn(incoming, storedCount)) {
    const isStillWanted = wanted !== undefined || (!labels && config.limits.some((limit) => limit.driver === driver));
    if (isStillWanted && (count ?? Infinity) > storedCap.cap) return { driver, cap: storedCap.cap, reported: count };
  }
  // A new learned cap is left to `revise`, which succeeds only where counts are mutable, so the cap can be lifted.
  return declared !== undefined && (count ?? Infinity) > declared
    ? { driver, cap: declared, reported: count }
    : undefined;
}

function countOf(csiNode: CsiNodeObject | undefined, driver: string): number | undefined {
  return driversOf(csiNode).find(({ name }) => name === driver)?.allocatable?.count;
}

/** Without the node's labels, only a first entry that selects every node is sure to be the one that applies. */
function declaredFor(driver: string, labels: Labels | undefined, config: Settings): number | undefined {
  const declared = declaredLimit(config, driver, labels ?? {});
  return labels || declared === config.limits.find((limit) => limit.driver === driver) ? declared?.max : undefined;
}

function driversOf(csiNode: CsiNodeObject | undefined): Entry[] {
  return csiNode?.spec?.drivers ?? [];
}

function capsOf(csiNode: CsiNodeObject | undefined): Cap[] {
  return (csiNode && RECORD.read(csiNode)?.capped) ?? [];
}
