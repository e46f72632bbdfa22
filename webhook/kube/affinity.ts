import { spend } from '../budget.js';
import type { Requirement, Term } from './fields.js';
import type { Pod } from './pod.js';
import { isEmptyTerm, labelRequirements, requirementsOf, type Constraints } from './selectors.js';

/** Undefined when the pod has no required affinity, which allows every node. */
export function requiredTerms({ spec }: Pod): readonly Term[] | undefined {
  return spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
}

/** What the pod's selector and required affinity ask of a node. */
export function ownConstraints(pod: Pod): Constraints {
  const selector = labelRequirements(pod.spec.nodeSelector ?? {});
  return [selector.length > 0 ? [{ matchExpressions: selector }] : undefined, requiredTerms(pod)].filter((t) => !!t);
}

export function withRequiredTerms(pod: Pod, terms: readonly Term[] | undefined): Pod {
  const { affinity: { nodeAffinity: before = {}, ...otherAffinity } = {}, ...spec } = pod.spec;
  const { requiredDuringSchedulingIgnoredDuringExecution: required, ...preferred } = before;
  const nodeAffinity = terms
    ? { ...before, requiredDuringSchedulingIgnoredDuringExecution: { ...required, nodeSelectorTerms: [...terms] } }
    : preferred;
  const affinity = Object.keys(nodeAffinity).length > 0 ? { ...otherAffinity, nodeAffinity } : otherAffinity;
  return { ...pod, spec: Object.keys(affinity).length > 0 ? { ...spec, affinity } : spec };
}

/**
 * The terms that match exactly the nodes that both lists match. Terms are ORed, so this is a cross product: appending
 * would loosen the pod's own rules. Applying the same `extra` again changes nothing.
 */
export function conjoin(terms: readonly Term[] | undefined, extra: readonly Term[]): Term[] {
  if (!terms) return [...extra];
  return terms.flatMap((term) => {
    // An empty term matches no node, and would start to if it gained a requirement.
    if (isEmptyTerm(term)) return term;
    const lacking = extra.map((other) => subtract(other, term));
    return lacking.some(isEmptyTerm) ? term : lacking.map((other) => merge(term, other));
  });
}

/** Removes what `conjoin` added. */
export function withoutRequirements(terms: readonly Term[] | undefined, added: Term): readonly Term[] | undefined {
  if (!terms || terms.every(isEmptyTerm)) return terms;
  const rest = terms.flatMap((term) => {
    const remainder = subtract(term, added);
    return isEmptyTerm(remainder) && !isEmptyTerm(term) ? [] : remainder;
  });
  return rest.length > 0 ? distinctTerms(rest) : undefined;
}

/** The requirements of `after` that are in no term of `before`. Removing any other would loosen `before`. */
export function addedRequirements(before: readonly Term[] | undefined, after: readonly Term[]): Term {
  return subtract(after.reduce(merge, {}), (before ?? []).reduce(merge, {}));
}

/** Whether every requirement of `added` is somewhere in the terms. */
export function hasRequirements(terms: readonly Term[], added: Term): boolean {
  return !isEmptyTerm(added) && isEmptyTerm(terms.reduce(subtract, added));
}

/** Whether `after` could be the result of `conjoin` on `before`, using only requirements of `added`. */
export function isNarrowedBy(after: readonly Term[], before: readonly Term[], added: Term): boolean {
  const grewFrom = (term: Term, original: Term): boolean =>
    isEmptyTerm(subtract(original, term)) && isEmptyTerm(subtract(subtract(term, original), added));
  return (
    after.every((term) => before.some((original) => grewFrom(term, original))) &&
    before.every((original) => after.some((term) => grewFrom(term, original)))
  );
}

export function filterTerm(term: Term, keep: (requirement: Requirement) => boolean): Term {
  return withLists(term, term.matchExpressions?.filter(keep), term.matchFields?.filter(keep));
}

/** Whether two lists have the same terms, whatever the order within and among them. */
export function sameTerms(a: readonly Term[] | undefined, b: readonly Term[] | undefined): boolean {
  return a?.map(termId).sort().join('\n') === b?.map(termId).sort().join('\n');
}

export function distinctTerms(terms: readonly Term[]): Term[] {
  return [...new Map(terms.map((term) => [termId(term), term])).values()];
}

export function merge(term: Term, other: Term): Term {
  const { matchExpressions: expressions = [], matchFields: fields = [] } = term;
  const { matchExpressions = [], matchFields = [] } = subtract(other, term);
  return withLists(term, [...expressions, ...matchExpressions], [...fields, ...matchFields]);
}

function subtract(term: Term, other: Term): Term {
  spend(0.25 + ((term.matchExpressions?.length ?? 0) * (other.matchExpressions?.length ?? 0)) / 64);
  const without = (list: keyof Term): Requirement[] | undefined =>
    term[list]?.filter((requirement) => !other[list]?.some((each) => sameRequirement(each, requirement)));
  return withLists(term, without('matchExpressions'), without('matchFields'));
}

function withLists(term: Term, expressions: Requirement[] = [], fields: Requirement[] = []): Term {
  const { matchExpressions, matchFields, ...unknownFields } = term;
  const result: Term = unknownFields;
  if (expressions.length > 0) result.matchExpressions = expressions;
  if (fields.length > 0) result.matchFields = fields;
  return result;
}

function sameRequirement(a: Requirement, b: Requirement): boolean {
  const [left, right] = [a.values ?? [], b.values ?? []];
  if (a.key !== b.key || a.operator !== b.operator || left.length !== right.length) return false;
  return left.every((value, index) => value === right[index]);
}

function termId(term: Term): string {
  const ids = requirementsOf(term).map(({ key, operator, values = [] }) => JSON.stringify([key, operator, values]));
  return `${term.matchFields?.length ?? 0} ${ids.sort().join()}`;
}
