import { readPatched, withPatched, type Cap } from '../../cluster/patched.js';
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
  /** Set when this write caps an entry for the first time. */
  finding?: Finding;
}

/**
 * Lowers a driver's count to the declared limit as the kubelet registers it, so that the stock scheduler counts right.
 * With no `limits` in force this only drops the records of caps that are gone.
 */
export function capCsiNode(write: CsiNodeWrite, config: Config): CappedCsiNode {
  const { incoming, stored } = write;
  const entries = entriesOf(incoming);
  const caps = entries.flatMap((entry) => capFor(entry, write, config) ?? []);
  const drivers = entries.map((entry) => {
    const cap = caps.find(({ driver }) => driver === entry.name);
    return cap ? { ...entry, allocatable: { ...entry.allocatable, count: cap.cap } } : entry;
  });
  if (caps.length === 0 && capsOf(incoming).length === 0) return { csiNode: incoming };

  const describe = ({ driver, cap, reported }: Cap): string => `${driver} at ${cap} (it reports ${reported ?? 'none'})`;
  const note = `capped ${sentenceList(caps.map(describe))}, the declared limit.`;
  const capped = caps.length > 0 ? { ...incoming, spec: { ...incoming.spec, drivers } } : incoming;
  const isNew = caps.some(({ driver }) => !entriesOf(stored).some(({ name }) => name === driver));
  return {
    csiNode: withPatched(capped, { 'attach-limit': caps.length > 0 ? { note, capped: caps } : undefined }),
    finding: isNew ? { id: 'attach-limit/capped', text: note } : undefined,
  };
}

function capFor(entry: Entry, { incoming, stored, labels }: CsiNodeWrite, config: Config): Cap | undefined {
  const { name: driver } = entry;
  const count = entry.allocatable?.count;
  const declared = declaredFor(driver, labels, config);
  const storedEntry = entriesOf(stored).find(({ name }) => name === driver);

  if (storedEntry) {
    // Up to Kubernetes 1.34 a stored entry is immutable, and changing one fails the whole write.
    const cap = capsOf(stored).find((each) => each.driver === driver && each.cap === storedEntry.allocatable?.count);
    if (!cap) return undefined;
    if (count === cap.cap) return capsOf(incoming).find((each) => each.driver === driver && each.cap === count) ?? cap;
    // The kubelet is writing the driver's own count again. A lower one is never raised to the cap.
    const isStillWanted = config.limits.some((limit) => limit.driver === driver) && (declared !== undefined || !labels);
    return isStillWanted && (count ?? Infinity) > cap.cap ? { driver, cap: cap.cap, reported: count } : undefined;
  }

  if (declared === undefined) return undefined;
  if ((count ?? Infinity) > declared) return { driver, cap: declared, reported: count };
  // A record that the stored object lacks was written by an earlier pass over this same write.
  const isFresh = !capsOf(stored).some((each) => each.driver === driver);
  return isFresh ? capsOf(incoming).find((each) => each.driver === driver && each.cap === count) : undefined;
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
