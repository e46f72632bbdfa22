import { spend, warmUp } from '../budget.js';
import type { Labels, Pod, Requirement, Taint, Term, Toleration } from '../kube/index.js';
import { canAllHold, canonicalKey, isEmptyTerm, isInstanceTypeKey, labelRequirements } from '../kube/selectors.js';
import { namesNodes, valueMatches, withCanonicalValues } from '../kube/selectors.js';
import type { Constraints } from '../kube/selectors.js';
import { remember } from '../util.js';
import type { AutoscalerSettings, Kind, Node, View } from '../view/index.js';
import { constraintsOnType, isTypeKey, typeCouldMeet } from './instance-types.js';

/** More than any cloud has. A longer list is ignored, so the pool counts as able to add any type. */
const MAX_LISTED_TYPES = 2000;
const MAX_NARROWINGS_PER_POOL = 16;
/** Room for every type of a cloud. A pod is not validated yet when it is mutated, and its values can be megabytes. */
const MAX_REMEMBERED_LENGTH = 32 * 1024;

export interface PoolFacts {
  name: string;
  /** What to call it in a message, such as "NodePool". */
  noun: string;
  /** Where Stowage found it. */
  origin: string;
  /** What is known of its nodes' labels. */
  requirements: readonly Requirement[];
  /** Whether its nodes could have this label, with one of these values, when `requirements` does not mention it. */
  mayHave: (key: string, values?: readonly string[]) => boolean;
  taints: readonly Taint[];
  /** By driver. Zero stands for no limit. */
  limits?: Readonly<Record<string, number>>;
  /** A label that only its nodes have. */
  selector?: Labels;
  /** The fewest values of a key that a pod must leave allowed. */
  minValues?: readonly { key: string; count: number }[];
  /**
   * Set if the pool can only prevent denials: it is not known to exist, cannot add nodes yet, or adds only those that
   * were already requested.
   */
  doubt?: 'unseen' | 'not ready' | 'starting';
  /** Its name contains a namespace's name, which messages to other namespaces must not show. */
  isPrivate?: boolean;
}

/** Nodes that an autoscaler can add. */
export interface Pool extends PoolFacts {
  /** The labels that all its nodes will have. */
  labels: Labels;
  /** The pool's constraints on the instance type, and the pod's too once the pool is narrowed. */
  onType: Constraints;
  /** The only instance types that it can bring, if they are named. */
  types?: readonly string[];
  /** If it lists instance types itself, the same pool for each of them. */
  byType?: readonly Pool[];
}

export interface Autoscaler {
  /** The watched kinds that it reads. */
  kinds: readonly Kind[];
  pools(view: View, config: AutoscalerSettings): Pool[];
  /** Whether it is detected from an object that a tenant could have forged. */
  hasUnverifiedSign?(view: View, config: AutoscalerSettings): boolean;
  /** A pool that it may have although the cluster shows none. */
  guess?(view: View): Pool | undefined;
  /** The keys of taints that its new nodes have only until they are ready. */
  startupTaints?(view: View): string[];
  /** What its own admission plugin lets the pod tolerate. */
  tolerations?(pod: Pod): Toleration[];
  /** Whether it manages this node, and would provision no other for a pod that names one. */
  refusesNamedNodes?(node: Node): boolean;
  /** Whether a preferred affinity that names nodes would change what it does for a pod. */
  misreadsPreference?(view: View, podHasPreferences: boolean): boolean;
}

/** Kubelets, clouds and drivers add prefixed labels, such as the zone, that nobody lists for a pool. */
export const anyPrefixedLabel = (key: string): boolean => key.includes('/');
export const anyLabel = (): boolean => true;

/** "NodePool large", for a message that any tenant may read. */
export function describePool({ noun, name, isPrivate }: PoolFacts): string {
  return isPrivate ? `a ${noun}` : `${noun} ${name}`;
}

export function poolOf(facts: PoolFacts): Pool {
  const { requirements } = facts;
  const fixed = requirements.filter(({ operator, values }) => operator === 'In' && values?.length === 1);
  const labels = Object.fromEntries(fixed.map(({ key, values = [] }) => [key, values.join()]));
  const own = [[{ matchExpressions: [...requirements] }]];
  const pool = { ...facts, labels, onType: constraintsOnType(own) };
  const types = namedTypes(own)?.filter((type) => typeCouldMeet(pool.onType, type));
  if (!types) return pool;

  const { key = '' } = requirements.find(listsTypes) ?? {};
  const others = requirements.filter((each) => !isInstanceTypeKey(each.key));
  const ofType = (type: string): Pool => {
    spend(2);
    const named = labelRequirements({ [key]: type });
    return { ...pool, requirements: others.concat(named), labels: { ...labels, [key]: type }, types: [type] };
  };
  return { ...pool, types, byType: types.map(ofType) };
}

/** Returns a function that gives the pools of a kind's records, cached for each record. */
export function poolsOfKind<R extends object>(
  kind: Kind<R>,
  factsOf: (record: R) => PoolFacts[],
): (view: View, records?: Iterable<R>) => Pool[] {
  const make = (record: R): Pool[] => warmUp(5, () => factsOf(record).map(poolOf));
  return (view, records = view.all(kind)) => {
    const pools: Pool[] = [];
    for (const record of records) pools.push(...view.memo(make, record));
    return pools;
  };
}

/** A pool of which nothing is known. */
export function unseenPool(name: string, origin: string): PoolFacts {
  return { name, noun: 'node group', origin, requirements: [], mayHave: anyLabel, taints: [], doubt: 'unseen' };
}

function listsTypes({ key, operator, values = [] }: Requirement): boolean {
  return operator === 'In' && isInstanceTypeKey(key) && values.length <= MAX_LISTED_TYPES;
}

/** The instance types of the first constraint whose every term lists some. */
function namedTypes(constraints: Constraints): string[] | undefined {
  const listed = constraints
    .map((terms) => terms.map(({ matchExpressions }) => matchExpressions?.find(listsTypes)?.values))
    .find((lists) => lists.every(Boolean));
  return listed && [...new Set(listed.flatMap((types) => types ?? []))];
}

/** Narrowed pools are cached, so that their computed limits are reused for pods with the same constraints. */
const newNarrowings = (): Map<string, readonly Pool[]> => new Map();

/** The pools, or those of their instance types, that could meet every constraint. */
export function narrowPools(pools: readonly Pool[], constraints: Constraints, view: View): Pool[] {
  const matching = pools.filter((pool) => constraints.every((terms) => mayMatch(pool, terms)));
  if (matching.length === 0) return matching;
  const onType = constraintsOnType(constraints);
  const id = JSON.stringify(onType);
  const narrowed = matching.map((pool) => {
    spend(0.25 + (pool.byType?.length ?? 0) / 32);
    if (onType.length === 0) return pool.byType ?? [pool];
    if (id.length > MAX_REMEMBERED_LENGTH) return narrowByType(pool, onType, namedTypes(constraints));
    const known = view.memo(newNarrowings, pool);
    if (!known.has(id) && known.size >= MAX_NARROWINGS_PER_POOL) known.clear();
    return remember(known, id, () => warmUp(2, () => narrowByType(pool, onType, namedTypes(constraints))));
  });
  // Many times faster than flat, on tens of thousands of types.
  return ([] as Pool[]).concat(...narrowed);
}

function narrowByType(pool: Pool, asked: Constraints, named: string[] | undefined): readonly Pool[] {
  if (pool.byType) return pool.byType.filter(({ types = [] }) => types.some((type) => typeCouldMeet(asked, type)));
  const onType = [...pool.onType, ...asked];
  const types = named?.filter((type) => typeCouldMeet(onType, type));
  return types?.length === 0 ? [] : [{ ...pool, onType, types }];
}

/** Whether a node of this pool could match one of the terms. True if unsure, which can only prevent a denial. */
export function mayMatch(pool: Pool, terms: readonly Term[]): boolean {
  return terms.some(
    (term) =>
      !isEmptyTerm(term) &&
      !term.matchFields?.some(namesNodes) &&
      (term.matchExpressions ?? []).every((requirement) => mayMeet(pool, requirement)),
  );
}

function mayMeet(pool: Pool, requirement: Requirement): boolean {
  spend((16 + pool.requirements.length) / 32);
  const { operator, values } = requirement;
  const key = canonicalKey(requirement.key);
  const known = pool.requirements.filter((each) => canonicalKey(each.key) === key);
  if (known.length > 0) return canAllHold([...known, requirement].map(withCanonicalValues));
  if (namesNodes(requirement)) return false;
  if (valueMatches(requirement, undefined) || isTypeKey(key)) return true;
  return pool.mayHave(key, operator === 'In' ? values : undefined);
}
