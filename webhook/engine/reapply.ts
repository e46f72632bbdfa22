import { filterTerm, isNarrowedBy, merge, requiredTerms, sameTerms, withoutRequirements } from '../kube/affinity.js';
import { withRequiredTerms } from '../kube/affinity.js';
import { namesNodes, type Pod } from '../kube/index.js';
import { RULES } from '../rules/index.js';
import { PATCHED, withRecord } from '../view/index.js';
import { patchBetween } from './patch.js';
import { addedAffinityOf } from './pod-review.js';
import type { Scope } from './scope.js';
import { requireWithinLimits } from './size-limits.js';
import type { Verdict } from './verdict.js';

/**
 * Applying a bare pod's manifest again would undo its patch, and the API server refuses that, as those fields are
 * immutable. So the patch is restored. A field that the author really changed is left for the API server to refuse.
 */
export function reapplyPatch(updated: Pod, stored: Pod, scope: Scope): Verdict {
  for (const pod of [updated, stored]) requireWithinLimits(pod);
  const restored = RULES.reduce(
    (pod, rule) => scope.guarded(() => rule.reapply?.(pod, stored, scope.context)) ?? pod,
    withStoredTerms(updated, stored),
  );
  return { findings: [], patch: patchBetween(updated, restored) };
}

function withStoredTerms(updated: Pod, stored: Pod): Pod {
  const [applied, terms] = [requiredTerms(updated), requiredTerms(stored)];
  if (!applied || sameTerms(applied, terms)) return updated;
  // A manifest from a backup has its own old pin and patch record, so remove that pin first.
  const authored = withoutRequirements(applied, addedAffinityOf(updated)) ?? [{}];
  // The record omits a requirement that the author had in one term, even if the patch added it to another.
  const repeated = authored.map((term) => filterTerm(term, (each) => namesNodes(each) || each.operator === 'NotIn'));
  if (!isNarrowedBy(terms ?? [{}], authored, repeated.reduce(merge, addedAffinityOf(stored)))) return updated;
  return withRequiredTerms(withRecord(updated, stored.metadata?.annotations?.[PATCHED]), terms);
}
