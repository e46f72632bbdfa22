import { byName } from '../util.js';
import { attachLimit } from './attach-limit/index.js';
import { claim } from './claim/index.js';
import { data } from './data/index.js';
import type { Definition } from './finding.js';
import { GENERAL_FINDINGS } from './general.js';
import { localVolume } from './local-volume/index.js';
import { ownership } from './ownership/index.js';
import { EVICTION_WARNING, plan } from './plan/index.js';
import type { Rule } from './rule.js';
import { sharing } from './sharing/index.js';
import { stuck } from './stuck/index.js';
import { topology } from './topology/index.js';
import { ruleOf } from './wording.js';

export * from './general.js';
export * from './kit.js';
export { holdsPodBack } from './stuck/blocking.js';
export { attachmentsOf } from './stuck/holders.js';
// These keep state, or write it to the cluster, so they are not hooks.
export { capCsiNode, outdatedCaps, withoutCaps, type CsiNodeWrite } from './attach-limit/cap.js';
export type { LimitSettings } from './attach-limit/declarations.js';
export { attachLimit } from './attach-limit/index.js';
export { createLearner, type CsiNodeUpdate, type Learner } from './attach-limit/learning.js';
export { findRefusedPods, hasRecentEviction, noteEviction, planMoves } from './attach-limit/refused-pods.js';
export type { MovePlan } from './attach-limit/refused-pods.js';
export { NEARLY_FULL } from './attach-limit/audit-sections.js';
export { fullnessOfSum, slotsBy, zoneOf, type SlotSum } from './attach-limit/sums.js';
export type { Drain, PlanContext, Population } from './plan/declarations.js';
export { planDrain, type Outcome } from './plan/drain.js';
export { checkEviction } from './plan/eviction.js';
export { strandingOf, tallyOf } from './plan/index.js';
export { ownership } from './ownership/index.js';
export { unsavedWriters } from './ownership/write-history.js';
export { WRITERS } from './ownership/writer-record.js';

/** The rules that have a mode. Each sees a pod with the patches of those before it. */
export const RULES: readonly Rule[] = [localVolume, topology, claim, sharing, attachLimit, ownership, data];

/** These two have no mode. `stuck` looks only at objects that exist, and `plan` at nodes that are about to go. */
const ALWAYS_ON = [stuck, plan];

export const ALL_RULES: readonly Rule[] = [...RULES, ...ALWAYS_ON];

function definitionsOf({ findings, checks }: Rule): [string, Definition][] {
  return [findings, ...checks.map((check) => check.findings)].flatMap((each) => Object.entries(each ?? {}));
}

export const DEFINITIONS: ReadonlyMap<string, Definition> = new Map([
  ...ALL_RULES.toSorted(byName).flatMap(definitionsOf),
  ...Object.entries(GENERAL_FINDINGS),
]);

/** What the config's `ignore` may list. */
export const IGNORABLE_IDS = [...DEFINITIONS.keys()].filter(
  (id) => id === EVICTION_WARNING || !ALWAYS_ON.some(({ name }) => name === ruleOf({ id })),
);
