import { canAllHold, isEmptyTerm, isInstanceTypeKey, labelRequirements } from '../../cluster/nodes/selectors.js';
import { namesNodes, valueMatches } from '../../cluster/nodes/selectors.js';
import type { NodePool } from '../../cluster/records/node.js';
import type { Labels, Requirement, Taint, Term } from '../../cluster/schema/common.js';
import type { ClusterView } from '../../cluster/view.js';
import type { Config, DeclaredPool } from '../../config.js';

/** Nodes that do not exist yet but can: a declared pool, or a Karpenter NodePool for one of its instance types. */
export interface Pool {
  name: string;
  /** What is known of its nodes' labels. */
  requirements: readonly Requirement[];
  /** The labels that all its nodes will have. */
  labels: Labels;
  taints: readonly Taint[];
  limits?: Readonly<Record<string, number>>;
  /** A NodePool that does not list its instance types, and so may bring any. */
  isOpen: boolean;
}

const expanded = new WeakMap<NodePool | DeclaredPool, Pool[]>();

export function allPools(view: ClusterView, config: Config): Pool[] {
  return [...config.pools, ...view.nodePools()].flatMap((source, index) => {
    let pools = expanded.get(source);
    if (!pools) expanded.set(source, (pools = 'name' in source ? fromNodePool(source) : fromDeclared(source, index)));
    return pools;
  });
}

/** Whether a node of this pool could match one of the terms. When in doubt it could: that can only prevent a denial. */
export function mayMatch(pool: Pool, terms: readonly Term[]): boolean {
  return terms.some(
    (term) =>
      !isEmptyTerm(term) &&
      !term.matchFields?.some(namesNodes) &&
      (term.matchExpressions ?? []).every((requirement) => mayMeet(pool, requirement)),
  );
}

function mayMeet(pool: Pool, requirement: Requirement): boolean {
  const known = pool.requirements.filter(({ key }) => key === requirement.key);
  if (known.length > 0) return canAllHold([...known, requirement]);
  if (namesNodes(requirement)) return false;
  // Kubelets, clouds and drivers add prefixed labels, such as the zone, that nobody lists for a pool.
  return requirement.key.includes('/') || valueMatches(requirement, undefined);
}

function fromDeclared({ labels, taints, limits }: DeclaredPool, index: number): Pool[] {
  return [{ name: `pools[${index}]`, requirements: labelRequirements(labels), labels, taints, limits, isOpen: false }];
}

function fromNodePool({ name, requirements, taints }: NodePool): Pool[] {
  const pool = (all: Requirement[], isOpen: boolean): Pool => {
    const fixed = all.filter(({ operator, values }) => operator === 'In' && values?.length === 1);
    const labels = Object.fromEntries(fixed.map(({ key, values = [] }) => [key, values.join()]));
    return { name, requirements: all, labels, taints, isOpen };
  };
  const ofType = requirements.filter(({ key }) => isInstanceTypeKey(key));
  const listing = ofType.find(({ operator }) => operator === 'In');
  if (!listing) return [pool(requirements, true)];
  const others = requirements.filter(({ key }) => !isInstanceTypeKey(key));
  return (listing.values ?? [])
    .filter((type) => ofType.every((requirement) => valueMatches(requirement, type)))
    .map((type) => pool([...others, { ...listing, values: [type] }], false));
}
