// Keeps each node's learned limit up to date with its attach errors.
import { CSI_NODES, type Attachment, type CsiNodeObject, type Node, type View } from '../../view/index.js';
import { clip, count, inObject } from '../kit.js';
import type { Finding, Settings } from './declarations.js';
import { KEPT_FOR_MS, LEARNED, learnedLimits, learnedOn, nodesWithLearnedLimits } from './learned-record.js';
import { withLearned } from './learned-record.js';
import type { LearnedLimit } from './learned-record.js';
import { entriesOf } from './limits.js';
import { countAttached, Measurements, type Measurement } from './measurements.js';

/** An unchanged limit is rewritten no more often than this, so that repeated errors cost few writes. */
const RENEW_AFTER_MS = 5 * 60_000;
/** A lower count replaces the stored one only after this long. A limit can fall, as when a NIC takes a slot. */
const LOWER_AFTER_MS = 10 * 60_000;
/** How long the write of a measurement is retried. */
const OFFER_FOR_MS = 60_000;

export interface CsiNodeUpdate {
  nodeName: string;
  /** Changes nothing if another replica came first. */
  apply(stored: CsiNodeObject): CsiNodeObject;
  /** An Event for the node, once the update is stored. */
  finding?: Finding;
  /** An Event for the node, if its counts turn out to be immutable. */
  ifImmutable?: Finding;
}

/** It keeps state, so it must be replaced whenever the view may have missed a change. */
export interface Learner {
  observe(before: Attachment | undefined, after: Attachment | undefined): void;
  /** Call this every few seconds. */
  updates(): CsiNodeUpdate[];
}

export function createLearner(view: View, { learn }: Settings, isOn: boolean): Learner {
  const measurements = isOn && learn.limits ? new Measurements(view) : undefined;
  let measured: (Measurement & { at: number })[] = [];
  return {
    observe: (before, after) => measurements?.observe(before, after),
    updates() {
      const now = view.now();
      measured = [...measured, ...(measurements?.collect() ?? []).map((each) => ({ ...each, at: now }))].filter(
        (each) => now - each.at < OFFER_FOR_MS && countAttached(view, each.nodeName, each.driver) <= each.count,
      );
      const updates = measured.map((each) => storeLimit(view.nodes.get(each.nodeName), each, each.at));
      measured = measured.filter((_, index) => updates[index]);
      const forgetting = [...view.nodes.each(nodesWithLearnedLimits(view))].flatMap(({ name, annotations }) =>
        learnedLimits(annotations?.[LEARNED]).flatMap((limit) => {
          const isOver = now - Date.parse(limit.seen) >= KEPT_FOR_MS;
          return !measurements || isOver || countAttached(view, name, limit.driver) > limit.max
            ? dropLimit(name, limit)
            : [];
        }),
      );
      return [...updates.filter((update) => update !== undefined), ...forgetting];
    },
  };
}

function storeLimit(
  node: Node | undefined,
  { driver, count: max }: Measurement,
  now: number,
): CsiNodeUpdate | undefined {
  const entry = node && entriesOf(node).find((each) => each.driver === driver);
  if (!node || !entry || max === 0) return undefined;
  const { reported = Infinity } = entry;
  const known = (limits: LearnedLimit[]): LearnedLimit | undefined => limits.find((each) => each.driver === driver);
  const replaces = (stored: LearnedLimit | undefined): boolean =>
    !stored ||
    max > stored.max ||
    now - Date.parse(stored.seen) >= (max === stored.max ? RENEW_AFTER_MS : LOWER_AFTER_MS);
  const before = known(learnedLimits(node.annotations?.[LEARNED]));
  if (!replaces(before)) return undefined;
  if (max >= reported) return before && dropLimit(node.name, before);
  return {
    nodeName: node.name,
    apply(stored) {
      const limits = learnedOn(stored);
      if (!replaces(known(limits))) return stored;
      const others = limits.filter((each) => each.driver !== driver);
      return withLearned(stored, [...others, { driver, max, seen: new Date(now).toISOString() }]);
    },
    finding: before?.max === max ? undefined : describeLearned(node.name, driver, max, reported),
  };
}

function dropLimit(nodeName: string, { driver, seen }: LearnedLimit): CsiNodeUpdate {
  return {
    nodeName,
    apply(stored) {
      const kept = learnedOn(stored).filter((each) => each.driver !== driver || each.seen !== seen);
      return kept.length === learnedOn(stored).length ? stored : withLearned(stored, kept);
    },
  };
}

export function describeLearned(nodeName: string, driver: string, max: number, advertised?: number): Finding {
  const seen = advertised === Infinity ? 'no limit' : `a limit of ${advertised ?? ''}`;
  return {
    id: 'attach-limit/learned',
    about: driver,
    text: `node ${clip(nodeName)} refused to attach more than ${count(max, `${driver} volume`)}${advertised === undefined ? '' : `, although the scheduler sees ${seen}`}.`,
    remedy: 'Declare the true limit under `limits`; `stowage report` prints the entry.',
    ...inObject(CSI_NODES, { name: nodeName }, ['spec', 'drivers']),
  };
}
