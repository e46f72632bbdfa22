import { spend } from '../../budget.js';
import { OUTSIDE_ANY_ZONE, ownConstraints, requiredTerms, usedNames, type Term } from '../../kube/index.js';
import { isEmptyTerm, isNodeScopedKey, valueMatches } from '../../kube/selectors.js';
import { zonesOf } from '../../placement/index.js';
import { bindingTerms, CLAIMS, NODES, VOLUMES } from '../../view/index.js';
import { AFFINITY_FIELD, clip, describeRequirement, inClaims } from '../kit.js';
import type { Finding, Subject } from './declarations.js';

/** What a bound volume, or the pod itself, asks of a node. */
interface Need {
  terms: readonly Term[];
  claimName?: string;
}

/** A denial if no value of some label suits the pod and all its volumes. Hostnames are left to local-volume. */
export function findConflict(subject: Subject): Finding | undefined {
  const ofVolumes = volumeNeeds(subject);
  if (ofVolumes.length === 0) return undefined;
  const needs: Need[] = [...ofVolumes, ...ownConstraints(subject.pod).map((terms) => ({ terms }))];
  if (needs.length === 1) return undefined;

  const tried = new Set<string>();
  for (const first of ofVolumes) {
    for (const { key } of first.terms[0]?.matchExpressions ?? []) {
      let left = tried.has(key) || isNodeScopedKey(key) ? undefined : listedValues(first.terms, key);
      if (!left?.length) continue;
      tried.add(key);
      const narrowing = [first];
      for (const need of needs) {
        const suiting: string[] = left.filter((value) => allows(need.terms, key, value));
        if (suiting.length === 0) return describeConflict(subject, narrowing, { key, values: left }, need);
        if (suiting.length < left.length) narrowing.push(need);
        left = suiting;
      }
    }
  }
  return undefined;
}

function volumeNeeds({ pod, volumes, view }: Subject): Need[] {
  const needs = new Map<readonly Term[], Need>();
  const add = (terms: readonly Term[] | undefined, claimName: string): void => {
    if (terms && !needs.has(terms) && !terms.every(isEmptyTerm)) needs.set(terms, { terms, claimName });
  };
  // With `nodeName` the scheduler is bypassed, and the kubelet ignores volumes that no container uses.
  const used = pod.spec.nodeName ? usedNames(pod) : undefined;
  let hasZonelessNode: boolean | undefined;
  for (const resolved of volumes) {
    const { claim, volume, entry } = resolved;
    if (!claim || claim.isTerminating || !volume || used?.has(entry.name) === false) continue;
    add(bindingTerms(volume, view.nodes), claim.name);
    const zones = zonesOf(resolved, pod);
    if (zones && !(hasZonelessNode ??= !view.nodes.matching([OUTSIDE_ANY_ZONE]).isEmpty)) add(zones, claim.name);
  }
  return [...needs.values()];
}

/** The only values of the key that the terms allow. Undefined if one of them does not list any. */
function listedValues(terms: readonly Term[], key: string): string[] | undefined {
  const lists = terms
    .filter((term) => !isEmptyTerm(term))
    .map(
      ({ matchExpressions }) => matchExpressions?.find((each) => each.key === key && each.operator === 'In')?.values,
    );
  return lists.every(Boolean)
    ? [...new Set(lists.flatMap((values) => values ?? []))].filter((value) => allows(terms, key, value))
    : undefined;
}

/** Checks only this key: this rule does not deny terms that match nothing for another reason. */
function allows(terms: readonly Term[], key: string, value: string): boolean {
  spend(terms.length / 8);
  return (
    terms.length === 0 ||
    terms.some(({ matchExpressions = [] }) =>
      matchExpressions.every((each) => each.key !== key || valueMatches(each, value)),
    )
  );
}

function describeConflict(
  subject: Subject,
  narrowing: Need[],
  { key, values }: { key: string; values: string[] },
  other: Need,
): Finding {
  const describe = (listed: string[]): string => describeRequirement({ key, operator: 'In', values: listed });
  const names = narrowing.map(({ claimName }) => (claimName === undefined ? 'the pod' : `claim ${clip(claimName)}`));
  const first = names.length === 1 ? `${names.join()} needs` : `${names.slice(0, 3).join(' and ')} together need`;
  const listed = listedValues(other.terms, key);
  const itsNeed = listed?.length ? `needs ${describe(listed)}, and no node can have both` : 'rules that out';
  const claims = [other, ...narrowing].flatMap(({ claimName }) => claimName ?? []);
  const isOwn = other.claimName === undefined;
  return {
    id: 'topology/conflict',
    text: `${first} ${describe(values)}, but ${isOwn ? 'the pod' : `claim ${clip(other.claimName ?? '')}`} ${itsNeed}.`,
    remedy: isOwn
      ? "Change the pod's nodeSelector or required node affinity, or restore a snapshot of the volume where the pod must run."
      : 'Use volumes of one zone: restore a snapshot of one beside the other.',
    about: key,
    ...inClaims(subject, claims),
    ...(isOwn && { field: other.terms === requiredTerms(subject.pod) ? AFFINITY_FIELD : ['spec', 'nodeSelector'] }),
    restsOn: [NODES, CLAIMS, VOLUMES],
  };
}
