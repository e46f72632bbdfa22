import type { NodeIndex, NodePartition } from '../../cluster/nodes/node-index.js';
import { instanceTypeLabel, labelsMatch } from '../../cluster/nodes/selectors.js';
import { inTreePluginOf } from '../../cluster/records/in-tree.js';
import type { Node } from '../../cluster/records/node.js';
import type { Labels } from '../../cluster/schema/common.js';
import { LEGACY_LIMIT_PREFIX } from '../../cluster/schema/nodes.js';
import type { Config, DeclaredLimit } from '../../config.js';
import { own } from '../../shape.js';
import { largestFigure, lookUp, type CatalogEntry } from './catalog/index.js';
import type { Pool } from './pools.js';

/** The scheduler is never older than a kubelet, and from this version it ignores `attachable-volumes-*`. */
const LEGACY_UNREAD_FROM = 32;

const ORIGINS = {
  '`limits`': 'declared in `limits`',
  KUBE_MAX_PD_VOLS: 'declared by KUBE_MAX_PD_VOLS',
  '`pools`': 'declared in `pools`',
  CSINode: 'reported by CSINode',
  Node: "reported by the Node's attachable-volumes",
  catalog: 'from the catalog',
  largest: 'the largest in the catalog',
};

/** How many volumes of one driver a node or pool takes. */
export interface Limit {
  /** Undefined when the limit is unknown. */
  max?: number;
  origin?: keyof typeof ORIGINS;
  instanceType?: { key: string; value: string };
  /** The `nodeSelector` of the declared limit that applies. */
  selector?: Labels;
  /** A catalog figure that is too weak to set the limit, or that is below the reported one. It only warns. */
  hint?: CatalogEntry;
  /** A cap that Stowage wrote for a lower declared limit than today's, and that the scheduler still obeys. */
  outdatedCap?: number;
  /** The count in the node's CSINode, which the scheduler enforces by itself. */
  schedulerSees?: number;
  /** An `attachable-volumes-*` figure that the scheduler no longer reads. It only warns. */
  unreadFigure?: number;
}

export type KnownLimit = Limit & { max: number };

type Reported = Pick<KnownLimit, 'max' | 'origin'>;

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

/** Ties go by wording, so that the order in which the view was filled never shows. */
export function largestOf(limits: readonly Limit[]): Limit {
  const order = (a: Limit, b: Limit): number =>
    (b.max ?? 0) - (a.max ?? 0) || (describeLimit(a) < describeLimit(b) ? -1 : 1);
  return limits.reduce((best, limit) => (order(best, limit) < 0 ? best : limit));
}

export function declaredLimit(config: Config, driver: string, labels: Labels): DeclaredLimit | undefined {
  return config.limits.find((entry) => entry.driver === driver && labelsMatch(entry.nodeSelector, labels));
}

/** Every node's limit for a driver. Nodes that agree share a group, so rules loop over a few groups, not all nodes. */
export function nodeLimits(nodes: NodeIndex, config: Config, driver: string): NodePartition<Limit> {
  return nodes.partition(config, driver, (node) => nodeLimit(node, config, driver));
}

export function poolLimit(pool: Pool, config: Config, driver: string): Limit {
  const stated = own(pool.limits, driver);
  const limit = combine(config, driver, pool.labels, stated ? { max: stated, origin: '`pools`' } : undefined);
  if (stated) return { ...limit, hint: undefined };
  const largest = pool.isOpen && limit.max === undefined ? largestFigure(driver) : undefined;
  return largest === undefined ? limit : { ...limit, max: largest, origin: 'largest' };
}

function nodeLimit(node: Node, config: Config, driver: string): Limit {
  const { count, reported } = node.drivers.find((entry) => entry.driver === driver) ?? {};
  const legacy = reported === undefined ? legacyLimit(node, driver) : undefined;
  const isLegacyRead = (node.kubeletMinor ?? Infinity) < LEGACY_UNREAD_FROM;
  const fromCsiNode = reported === undefined ? undefined : { max: reported, origin: 'CSINode' as const };
  const limit: Limit = {
    ...combine(config, driver, node.labels, fromCsiNode ?? (isLegacyRead ? legacy : undefined)),
    schedulerSees: count,
    unreadFigure: isLegacyRead ? undefined : legacy?.max,
  };
  return count !== reported && count !== undefined && !isBelow(limit, count + 1)
    ? { ...limit, outdatedCap: count }
    : limit;
}

function legacyLimit({ legacyLimits }: Node, driver: string): Reported | undefined {
  const named = (suffix: string): number | undefined => own(legacyLimits, LEGACY_LIMIT_PREFIX + suffix);
  const max = named(`csi-${driver}`) ?? named(inTreePluginOf(driver) ?? '');
  return max ? { max, origin: 'Node' } : undefined;
}

function combine(config: Config, driver: string, labels: Labels, reported: Reported | undefined): Limit {
  const instanceType = instanceTypeLabel(labels);
  const declared = declaredLimit(config, driver, labels);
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
