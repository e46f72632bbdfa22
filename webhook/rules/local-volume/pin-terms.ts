import { namesSingleNodes } from '../../cluster/local-volumes.js';
import type { NodeIndex } from '../../cluster/nodes/node-index.js';
import { canAllHold, isEmptyTerm, requirementsOf } from '../../cluster/nodes/selectors.js';
import type { Requirement, Term } from '../../cluster/schema/common.js';
import { conjoin, distinctTerms, filterTerm } from '../affinity.js';
import type { Home } from './homes.js';

export const MAX_PIN_TERMS = 64;

/** The only kind of requirement that a `stowage.dev/patched` record, which anyone can forge, may take back. */
export function isSingleNodePin(requirement: Requirement, nodes: NodeIndex): boolean {
  return requirement.values?.length === 1 && namesSingleNodes(requirement, nodes);
}

/** The pod's terms ANDed with every volume's, or undefined if that takes more than MAX_PIN_TERMS. */
export function pinTerms(own: readonly Term[] | undefined, homes: Home[], nodes: NodeIndex): Term[] | undefined {
  let common: Term[] | undefined;
  for (const { volume } of homes) {
    const terms = (volume.affinity ?? []).filter((term) => !isEmptyTerm(term)).flatMap((term) => simplify(term, nodes));
    if (terms.length > MAX_PIN_TERMS) return undefined;
    const product = distinctTerms(conjoin(common, terms));
    const possible = product.filter(isSatisfiable);
    common = possible.length > 0 ? possible : product.slice(0, 1);
    if (common.length > MAX_PIN_TERMS) return undefined;
  }
  if (!common || (own?.length ?? 1) > MAX_PIN_TERMS) return undefined;
  const terms = conjoin(own, common);
  return terms.length > MAX_PIN_TERMS ? undefined : terms;
}

/** Rewrites a term, for the same nodes, as single-node pins, so that all of it can be taken back later. */
function simplify(term: Term, nodes: NodeIndex): Term[] {
  const naming = filterTerm(term, (requirement) => namesSingleNodes(requirement, nodes));
  if (isEmptyTerm(naming)) return [term];
  const restIsRedundant = nodes.matching([naming]).without(nodes.matching([term])).isEmpty;
  if (!restIsRedundant) return [term];
  const [first, ...others] = naming.matchExpressions ?? [];
  if (!first?.values?.length) return [naming];
  return first.values.map((value) => ({ ...naming, matchExpressions: [{ ...first, values: [value] }, ...others] }));
}

function isSatisfiable(term: Term): boolean {
  const all = requirementsOf(term);
  return all.every(({ key }) => canAllHold(all.filter((other) => other.key === key)));
}
