import jsonPatch from 'fast-json-patch';
import { namesNodes } from '../cluster/nodes/selectors.js';
import { PATCHED } from '../cluster/patched.js';
import type { Pod } from '../cluster/schema/pod.js';
import { filterTerm, isNarrowedBy, merge, recordedRequirements, requiredTerms, sameTerms } from '../rules/affinity.js';
import { withoutRequirements, withRequiredTerms } from '../rules/affinity.js';
import { RULES } from '../rules/index.js';
import { requireWithinLimits } from './size-limits.js';
import type { Scope } from './trial.js';
import type { Verdict } from './verdict.js';

/**
 * Applying a bare pod's manifest again would undo its patch, and the API server refuses that, as those fields are
 * immutable. So the patch is put back. A field that the author really changed stays changed, and is refused as ever.
 */
export function reapplyPatch(updated: Pod, stored: Pod, scope: Scope): Verdict {
  for (const pod of [updated, stored]) requireWithinLimits(pod);
  const restored = Object.values(RULES).reduce(
    (pod, rule) => rule.reapply?.({ ...scope, pod, volumes: [], toPlace: 0 }, stored) ?? pod,
    withStoredTerms(updated, stored),
  );
  return { reports: [], patch: jsonPatch.compare(updated, restored) };
}

function withStoredTerms(updated: Pod, stored: Pod): Pod {
  const [applied, terms] = [requiredTerms(updated), requiredTerms(stored)];
  if (!applied || sameTerms(applied, terms)) return updated;
  // A manifest from a backup has the pin of that time, and its own record of it.
  const authored = withoutRequirements(applied, recordedRequirements(updated)) ?? [{}];
  // A record leaves out what the author had in one term, though the patch may have added it to another.
  const repeated = authored.map((term) => filterTerm(term, (each) => namesNodes(each) || each.operator === 'NotIn'));
  if (!isNarrowedBy(terms ?? [{}], authored, repeated.reduce(merge, recordedRequirements(stored)))) return updated;

  const { [PATCHED]: _, ...others } = updated.metadata?.annotations ?? {};
  const record = stored.metadata?.annotations?.[PATCHED];
  const annotations = record === undefined ? others : { ...others, [PATCHED]: record };
  return withRequiredTerms({ ...updated, metadata: { ...updated.metadata, annotations } }, terms);
}
