// The limit of a node that does not exist yet. It can deny a pod, so it is always the most that such a node could take.
import { LRUCache } from 'lru-cache';
import { spend, warmUp } from '../../budget.js';
import type { Labels, Requirement } from '../../kube/index.js';
import { INSTANCE_TYPE_LABELS, instanceTypeLabel, isInstanceTypeKey, labelRequirements } from '../../kube/selectors.js';
import { requirementsOf } from '../../kube/selectors.js';
import { constraintsOnType, couldMeet, DECLARED, labelOfType, mayMatch, typeCouldMeet } from '../../placement/index.js';
import type { Pool } from '../../placement/index.js';
import { getOwn, remember, shared } from '../../util.js';
import type { NodePartition, View } from '../../view/index.js';
import { knownTypes, largestFigure, mostFor } from './catalog/index.js';
import type { DeclaredLimit, Settings } from './declarations.js';
import { combine, largestOf, nodeLimits, type Limit, type Reported } from './limits.js';

const FROM_CATALOG: readonly Limit['origin'][] = ['catalog', 'most', 'largest'];

/** NodePools can list tens of thousands of types in all, so limits are cached only for recently used drivers. */
const newLimitCache = (): LRUCache<string, WeakMap<Pool, Limit>> =>
  new LRUCache({ max: 8, memoMethod: () => new WeakMap() });

/** Each pool's limit for a driver. Pools that agree share one object. */
export function poolLimits(view: View, config: Settings, driver: string): (pool: Pool) => Limit {
  let limits: WeakMap<Pool, Limit> | undefined;
  let higher: Limit[] | undefined;
  const compute = (pool: Pool): Limit => warmUp(3, () => shared(poolLimit(pool, config, driver)));
  return (pool) => {
    limits ??= view.memo(newLimitCache, config).memo(driver);
    const limit = limits.get(pool) ?? remember(limits, pool, compute);
    higher ??= aboveCatalog(nodeLimits(view.nodes, config, driver), driver);
    return higher.length > 0 && FROM_CATALOG.includes(limit.origin) ? raised(limit, pool, higher, driver) : limit;
  };
}

/** Reported limits above the catalog's, largest first: the driver's limit was set by hand, or the type is newer. */
function aboveCatalog(onNodes: NodePartition<Limit>, driver: string): Limit[] {
  spend(onNodes.groups.size / 4);
  return Array.from(onNodes.groups, ({ value }) => value)
    .filter(
      ({ origin, max = 0, instanceType: type }) =>
        origin === 'CSINode' && type && max > (mostFor(driver, type.value) ?? 0),
    )
    .sort((a, b) => (b.max ?? 0) - (a.max ?? 0));
}

/** A limit that was set by hand applies to every type. A newer type's applies to the pools that could add it. */
function raised(limit: Limit, { types, onType }: Pool, higher: Limit[], driver: string): Limit {
  spend(higher.length / 8);
  const applies = (type: string): boolean =>
    mostFor(driver, type) !== undefined || (types?.includes(type) ?? typeCouldMeet(onType, type));
  const seen = higher.find(({ max = 0, instanceType }) => max > (limit.max ?? 0) && applies(instanceType?.value ?? ''));
  return seen ? { ...limit, max: seen.max, origin: 'CSINode' } : limit;
}

/** The instance types that the pool could bring. Undefined if it could bring one that the catalog does not know. */
export function typesOf(pool: Pool, driver: string): readonly string[] | undefined {
  if (pool.types) return pool.types;
  const known = knownTypes(driver);
  const namesUnknown = ({ key, operator, values = [] }: Requirement): boolean => {
    const knownValues = new Set(operator === 'In' ? known.map((type) => labelOfType(type, key)) : values);
    const isAllowed = (value: string): boolean =>
      couldMeet(pool.onType, (other) => (other === key ? value : undefined));
    // An unknown CPU count does not imply an unknown type.
    return !key.endsWith('-cpu') && values.some((value) => !knownValues.has(value) && isAllowed(value));
  };
  if (pool.onType.flat().flatMap(requirementsOf).some(namesUnknown)) return undefined;
  const types = known.filter((type) => typeCouldMeet(pool.onType, type));
  return types.length > 0 ? types : undefined;
}

function poolLimit(pool: Pool, config: Settings, driver: string): Limit {
  const declared = config.limits.filter((entry) => entry.driver === driver);
  const ofType = (type?: string): Limit => typeLimit(pool, type, declared, driver);
  if (instanceTypeLabel(pool.labels)) return ofType(pool.types?.[0]);

  const largest = largestFigure(driver);
  const anyType = ofType();
  if (pool.onType.length === 0 || knownTypes(driver).length + (pool.types?.length ?? 0) === 0) {
    // A pool declared with no type and no limit may be outside the catalog, so do not use the catalog's largest.
    if (anyType.max !== undefined || largest === undefined || pool.origin === DECLARED) return anyType;
    return getOwn(pool.limits, driver) === 0 ? anyType : { ...anyType, max: largest, origin: 'largest' };
  }

  const limits = typesOf(pool, driver)?.map(ofType) ?? [anyType];
  if (limits.some(({ max }) => max === undefined)) return { hint: anyType.hint };
  const figures = limits.map(({ max = 0 }) => max);
  const [least, most] = [Math.min(...figures), Math.max(...figures)];
  const { origin, selector = pool.selector } = limits.find(({ max }) => max === most) ?? {};
  const fromCatalog = most === largest ? 'largest' : 'most';
  return {
    max: most,
    origin: FROM_CATALOG.includes(origin) ? fromCatalog : origin,
    least,
    selector,
    hint: anyType.hint,
  };
}

/** The first matching declared limit applies, so take the largest that may match, up to one that surely does. */
function typeLimit(pool: Pool, type: string | undefined, declared: DeclaredLimit[], driver: string): Limit {
  spend(1);
  const labels: Labels = type && !instanceTypeLabel(pool.labels) ? { [INSTANCE_TYPE_LABELS[0]]: type } : pool.labels;
  const count = getOwn(pool.limits, driver);
  const stated: Reported | undefined = count
    ? { max: count, origin: pool.origin === DECLARED ? DECLARED : 'annotation' }
    : undefined;

  const limits: Limit[] = [];
  for (const entry of declared) {
    const selector = Object.entries(entry.nodeSelector);
    const terms = [{ matchExpressions: labelRequirements(entry.nodeSelector) }];
    if (selector.length > 0 && !(mayMatch(pool, terms) && (!type || typeCouldMeet(constraintsOnType([terms]), type))))
      continue;
    limits.push(combine(entry, driver, labels, stated));
    if (selector.every(([key, value]) => (type && isInstanceTypeKey(key)) || getOwn(pool.labels, key) === value)) {
      return largestOf(limits);
    }
  }

  const undeclared = combine(undefined, driver, labels, stated);
  if (count === 0) return { instanceType: undeclared.instanceType };
  const most = undeclared.max ?? (type === undefined ? undefined : mostFor(driver, type));
  if (most === undefined) return undeclared;
  return largestOf([...limits, { ...undeclared, max: most, origin: undeclared.origin ?? 'most', hint: undefined }]);
}
