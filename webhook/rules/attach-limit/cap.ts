import { readPatched, withPatched, type Cap } from '../../cluster/patched.js';
import { toDriverEntries, type DriverEntry } from '../../cluster/records/node.js';
import type { Labels } from '../../cluster/schema/common.js';
import type { CsiNodeObject } from '../../cluster/schema/nodes.js';
import type { Config } from '../../config.js';
import type { Finding } from '../rule.js';
import { sentenceList } from '../wording.js';
import { declaredLimit } from './limits.js';

type Entry = NonNullable<NonNullable<CsiNodeObject['spec']>['drivers']>[number];

export interface CsiNodeWrite {
  incoming: CsiNodeObject;
  stored?: CsiNodeObject;
  /** The labels of the Node of the same name, unless it could not be found. */
  labels?: Labels;
}

export interface CappedCsiNode {
  csiNode: CsiNodeObject;
  /** Set when this write sets or changes a cap. */
  finding?: Finding;
}

/**
 * Lowers a driver's count to the declared limit as the kubelet registers it, so that the stock scheduler counts right.
 * With no `limits` in force this only drops the records of caps that are gone.
 */
export function capCsiNode(write: CsiNodeWrite, config: Config): CappedCsiNode {
  const { incoming, stored } = write;
  const caps = entriesOf(incoming).flatMap((entry) => capFor(entry, write, config) ?? []);
  const isNew = caps.some(({ driver, cap }) => countOf(stored, driver) !== cap);
  return {
    csiNode: withCaps(incoming, caps),
    finding: isNew ? { id: 'attach-limit/capped', text: describeCaps(caps) } : undefined,
  };
}

/** The count that the scheduler should see for a driver that reports this one. */
export function wantedCount({ driver, reported }: DriverEntry, labels: Labels, config: Config): number | undefined {
  const declared = declaredLimit(config, driver, labels)?.max;
  return declared !== undefined && declared < (reported ?? Infinity) ? declared : reported;
}

/** A stored CSINode with its caps set, changed or lifted to match the config. Only mutable counts allow this write. */
export function recapCsiNode(stored: CsiNodeObject, labels: Labels, config: Config): CsiNodeObject {
  const entries = toDriverEntries(stored);
  const caps = entries.flatMap((entry): Cap[] => {
    const cap = wantedCount(entry, labels, config);
    return cap === undefined || cap === entry.reported ? [] : [{ driver: entry.driver, cap, reported: entry.reported }];
  });
  const uncapped = withCounts(stored, new Map(entries.map(({ driver, reported }) => [driver, reported])));
  return withCaps(uncapped, caps);
}

function withCaps(csiNode: CsiNodeObject, caps: Cap[]): CsiNodeObject {
  if (caps.length === 0)
    return capsOf(csiNode).length > 0 ? withPatched(csiNode, { 'attach-limit': undefined }) : csiNode;
  const capped = withCounts(csiNode, new Map(caps.map(({ driver, cap }) => [driver, cap])));
  return withPatched(capped, { 'attach-limit': { note: describeCaps(caps), capped: caps } });
}

function withCounts(csiNode: CsiNodeObject, counts: Map<string, number | undefined>): CsiNodeObject {
  const drivers = entriesOf(csiNode).map((entry) => {
    const count = counts.get(entry.name);
    if (!counts.has(entry.name) || count === entry.allocatable?.count) return entry;
    return { ...entry, allocatable: count === undefined ? undefined : { ...entry.allocatable, count } };
  });
  return { ...csiNode, spec: { ...csiNode.spec, drivers } };
}

function describeCaps(caps: Cap[]): string {
  const describe = ({ driver, cap, reported }: Cap): string => `${driver} at ${cap} (it reports ${reported ?? 'none'})`;
  return `capped ${sentenceList(caps.map(describe))}, the declared limit.`;
}

/** Never makes a write change a stored count that it would have kept: where counts are immutable, that fails it. */
function capFor(entry: Entry, { incoming, stored, labels }: CsiNodeWrite, config: Config): Cap | undefined {
  const { name: driver } = entry;
  const count = entry.allocatable?.count;
  const declared = declaredFor(driver, labels, config);
  const recordIn = (csiNode: CsiNodeObject | undefined, cap: number | undefined): Cap | undefined =>
    capsOf(csiNode).find((each) => each.driver === driver && each.cap === cap);
  const isStored = entriesOf(stored).some(({ name }) => name === driver);
  const storedCount = countOf(stored, driver);
  const storedCap = recordIn(stored, storedCount);
  if (isStored && count === storedCount) return storedCap && (recordIn(incoming, count) ?? storedCap);

  // A record that comes with its count is from `recapCsiNode`, or from an earlier pass over this same write.
  const ownCap = recordIn(incoming, count);
  if (ownCap && (isStored || !recordIn(stored, count))) return ownCap;
  // The kubelet keeps the record, and writes the driver's own count again. A lower one is never raised to the cap.
  if (storedCap && recordIn(incoming, storedCount)) {
    const isStillWanted = config.limits.some((limit) => limit.driver === driver) && (declared !== undefined || !labels);
    if (isStillWanted && (count ?? Infinity) > storedCap.cap) return { driver, cap: storedCap.cap, reported: count };
  }
  return declared !== undefined && (count ?? Infinity) > declared
    ? { driver, cap: declared, reported: count }
    : undefined;
}

function countOf(csiNode: CsiNodeObject | undefined, driver: string): number | undefined {
  return entriesOf(csiNode).find(({ name }) => name === driver)?.allocatable?.count;
}

/** Without the node's labels, only a first entry that selects every node is sure to be the one that applies. */
function declaredFor(driver: string, labels: Labels | undefined, config: Config): number | undefined {
  const declared = declaredLimit(config, driver, labels ?? {});
  return labels || declared === config.limits.find((limit) => limit.driver === driver) ? declared?.max : undefined;
}

function entriesOf(csiNode: CsiNodeObject | undefined): Entry[] {
  return csiNode?.spec?.drivers ?? [];
}

function capsOf(csiNode: CsiNodeObject | undefined): Cap[] {
  return (csiNode && readPatched(csiNode)?.['attach-limit']?.capped) ?? [];
}
