import { spend } from '../budget.js';
import { canAllHold, isEmptyTerm, namesNodes, valueMatches, type Labels, type Requirement } from '../kube/index.js';
import { isInstanceTypeKey, requirementsOf, type Taint, type Term } from '../kube/index.js';
import type { Kind, Node, View } from '../view/index.js';

/** Nodes that an autoscaler can add. */
export interface Pool {
  name: string;
  /** What is known of its nodes' labels. */
  requirements: readonly Requirement[];
  /** The labels that all its nodes will have. */
  labels: Labels;
  taints: readonly Taint[];
  limits?: Readonly<Record<string, number>>;
  /** It does not list its instance types, and so may bring any. */
  isOpen: boolean;
  /** If it lists instance types, the same pool for each of them. */
  byType?: readonly Pool[];
}

/** All that Stowage knows of one autoscaler. */
export interface Autoscaler {
  /** The watched kinds that it reads. */
  kinds: readonly Kind[];
  pools(view: View): Pool[];
  /** The keys of taints that its new nodes have only until they are ready. */
  startupTaints?(view: View): string[];
  /** Whether it manages this node, and would provision no other for a pod that names one. */
  refusesNamedNodes?(node: Node): boolean;
}

/** The pool, or those of its instance types, that could meet every list of terms. */
export function narrowPool(pool: Pool, constraints: readonly (readonly Term[])[]): readonly Pool[] {
  if (!constraints.every((terms) => mayMatch(pool, terms))) return [];
  if (!pool.byType) return [pool];
  const onType = constraints.filter((terms) => terms.flatMap(requirementsOf).some(({ key }) => isInstanceTypeKey(key)));
  spend(pool.byType.length / 32);
  return onType.reduce((pools, terms) => pools.filter((each) => mayMatch(each, terms)), pool.byType);
}

/** Whether a node of this pool could match one of the terms. When in doubt it could: that can only prevent a denial. */
function mayMatch(pool: Pool, terms: readonly Term[]): boolean {
  return terms.some(
    (term) =>
      !isEmptyTerm(term) &&
      !term.matchFields?.some(namesNodes) &&
      (term.matchExpressions ?? []).every((requirement) => mayMeet(pool, requirement)),
  );
}

function mayMeet(pool: Pool, requirement: Requirement): boolean {
  spend((16 + pool.requirements.length) / 64);
  const known = pool.requirements.filter(({ key }) => key === requirement.key);
  if (known.length > 0) return canAllHold([...known, requirement]);
  if (namesNodes(requirement)) return false;
  // Kubelets, clouds and drivers add prefixed labels, such as the zone, that nobody lists for a pool.
  return requirement.key.includes('/') || valueMatches(requirement, undefined);
}
