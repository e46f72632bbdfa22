import { instanceTypeLabel, inTreePluginOf, labelsMatch, type Labels } from '../../kube/index.js';
import { getOwn } from '../../util.js';
import { LEGACY_LIMIT_PREFIX, PATCHED, usedSlots } from '../../view/index.js';
import type { IndexedNode, Node, NodeIndex, NodePartition, Usage } from '../../view/index.js';
import { lookUp, type CatalogEntry } from './catalog/index.js';
import { RECORD, type DeclaredLimit, type Settings } from './declarations.js';
import { LEARNED, learnedLimits } from './learned-record.js';

/** The scheduler is never older than a kubelet, and from this version it ignores `attachable-volumes-*`. */
const LEGACY_UNREAD_FROM = 32;

const ORIGINS = {
  '`limits`': 'declared in `limits`',
  KUBE_MAX_PD_VOLS: 'declared by KUBE_MAX_PD_VOLS',
  '`pools`': 'declared in `pools`',
  CSINode: 'reported by CSINode',
  Node: "reported by the Node's attachable-volumes",
  annotation: 'from its capacity annotation',
  catalog: 'from the catalog',
  learned: 'learned from attach errors',
  most: 'the most that the catalog allows',
  largest: 'the largest in the catalog',
};

/** How many volumes of one driver a node or pool takes. */
export interface Limit {
  /** Undefined when the limit is unknown. */
  max?: number;
  origin?: keyof typeof ORIGINS;
  instanceType?: { key: string; value: string };
  /** Labels that select the targets with this limit: a declared limit's `nodeSelector`, or a pool's own label. */
  selector?: Labels;
  /** A catalog figure that is too uncertain to set the limit, or that is below the reported one. It only warns. */
  hint?: CatalogEntry;
  /** A cap that Stowage wrote for a lower limit than today's, and that the scheduler still obeys. */
  outdatedCap?: number;
  /** The count in the node's CSINode, which the scheduler enforces by itself. */
  schedulerSees?: number;
  /** An `attachable-volumes-*` figure that the scheduler no longer reads. It only warns. */
  unreadFigure?: number;
  /** What attach errors have shown that the node takes. It never denies a pod, and never becomes required affinity. */
  learned?: number;
  /** For a pool of several instance types, the limit of the smallest, where that is known. */
  least?: number;
}

export type KnownLimit = Limit & { max: number };

export type DriverEntry = Node['drivers'][number] & { reported?: number };

export type Reported = Pick<KnownLimit, 'max' | 'origin'>;

export function isBelow(limit: Limit, needed: number): limit is KnownLimit {
  return limit.max !== undefined && limit.max < needed;
}

export function isDeclared({ origin }: Limit): boolean {
  return origin === '`limits`' || origin === 'KUBE_MAX_PD_VOLS';
}

export function describeOrigin({ origin }: Limit): string {
  return origin ? ORIGINS[origin] : 'unknown';
}

/** "25 (m5.large, reported by CSINode)" */
export function describeLimit(limit: Limit): string {
  return `${limit.max ?? '?'} (${[limit.instanceType?.value, describeOrigin(limit)].filter(Boolean).join(', ')})`;
}

/** Ties are broken by text, so that the result does not depend on the order in which the view was filled. */
export function largestOf(limits: readonly Limit[]): Limit {
  const order = (a: Limit, b: Limit): number =>
    (b.max ?? 0) - (a.max ?? 0) || (describeLimit(a) < describeLimit(b) ? -1 : 1);
  return limits.reduce((best, limit) => (order(best, limit) < 0 ? best : limit));
}

export function declaredLimit(config: Settings, driver: string, labels: Labels): DeclaredLimit | undefined {
  return config.limits.find((entry) => entry.driver === driver && labelsMatch(entry.nodeSelector, labels));
}

/** Every node's limit for a driver. Nodes that agree share a group, so rules loop over a few groups, not all nodes. */
export function nodeLimits(nodes: NodeIndex, config: Settings, driver: string): NodePartition<Limit> {
  return nodes.partition(nodeLimit, config, driver);
}

/** The node's drivers, each with the count that it gave, which differs from the stored one where Stowage capped it. */
export function entriesOf({ drivers, annotations }: Pick<Node, 'drivers' | 'annotations'>): DriverEntry[] {
  const caps = RECORD.parse(annotations?.[PATCHED])?.capped ?? [];
  // A record that no longer matches the stored count was left by an earlier registration.
  return drivers.map(({ driver, count }) => {
    const cap = caps.find((each) => each.driver === driver && each.cap === count);
    return { driver, count, reported: cap ? cap.reported : count };
  });
}

export function nodeLimit(node: Node, config: Settings, driver: string): Limit {
  const { count, reported } = entriesOf(node).find((entry) => entry.driver === driver) ?? {};
  const legacy = reported === undefined ? legacyLimit(node, driver) : undefined;
  const isLegacyRead = (node.kubeletMinor ?? Infinity) < LEGACY_UNREAD_FROM;
  const fromCsiNode = reported === undefined ? undefined : { max: reported, origin: 'CSINode' as const };
  const limit: Limit = {
    ...combine(
      declaredLimit(config, driver, node.labels),
      driver,
      node.labels,
      fromCsiNode ?? (isLegacyRead ? legacy : undefined),
    ),
    schedulerSees: count,
    unreadFigure: isLegacyRead ? undefined : legacy?.max,
    learned: learnedLimit(node.annotations?.[LEARNED], config, driver),
  };
  return count !== reported && count !== undefined && !isBelow(effectiveLimit(limit), count + 1)
    ? { ...limit, outdatedCap: count }
    : limit;
}

export function learnedLimit(annotation: string | undefined, { learn }: Settings, driver: string): number | undefined {
  return learn.limits ? learnedLimits(annotation).find((each) => each.driver === driver)?.max : undefined;
}

/** The limit, lowered to the learned one if that is less. For counting free slots. */
export function effectiveLimit(limit: Limit): Limit {
  const { learned = Infinity, max = Infinity } = limit;
  return learned < max ? { ...limit, max: learned, origin: 'learned' } : limit;
}

function legacyLimit({ legacyLimits }: Node, driver: string): Reported | undefined {
  const named = (suffix: string): number | undefined => getOwn(legacyLimits, LEGACY_LIMIT_PREFIX + suffix);
  const max = named(`csi-${driver}`) ?? named(inTreePluginOf(driver) ?? '');
  return max ? { max, origin: 'Node' } : undefined;
}

export function combine(
  declared: DeclaredLimit | undefined,
  driver: string,
  labels: Labels,
  reported?: Reported,
): Limit {
  const instanceType = instanceTypeLabel(labels);
  if (declared) {
    if (reported && reported.max < declared.max) return { ...reported, instanceType };
    return { max: declared.max, origin: declared.origin, instanceType, selector: declared.nodeSelector };
  }
  const entry = lookUp(driver, instanceType?.value);
  if (reported) {
    const contradicts = entry && entry.trust !== 'guess' && entry.max < reported.max;
    return { ...reported, instanceType, hint: contradicts ? entry : undefined };
  }
  return entry?.trust === 'exact' ? { max: entry.max, origin: 'catalog', instanceType } : { instanceType, hint: entry };
}

export interface Slots {
  driver: string;
  used: number;
  limit: Limit;
}

/** The attach slots of each driver that is registered on the node or has a volume there. */
export function slotsOf(node: IndexedNode, usage: Usage, config: Settings): Slots[] {
  const drivers = new Set([...node.drivers.map(({ driver }) => driver), ...usage.disks.keys()]);
  return [...drivers].sort().flatMap((driver) => {
    const [used, limit] = [usedSlots(usage, driver), nodeLimit(node, config, driver)];
    return used > 0 || effectiveLimit(limit).max !== undefined ? { driver, used, limit } : [];
  });
}

/** Undefined if the limit is unknown. The scheduler keeps to a cap even after its limit is gone. */
export function freeSlots(limit: Limit, used: number): number | undefined {
  const { max } = effectiveLimit(limit);
  return max === undefined ? undefined : Math.max(Math.min(max, limit.outdatedCap ?? max) - used, 0);
}

/** What the catalog documents for the node, where no declared limit overrides it and the reported one is no lower. */
export function documentedLimit({ origin, max, hint }: Limit): number | undefined {
  if (origin === 'catalog') return max;
  return hint?.trust === 'guess' ? undefined : hint?.max;
}
