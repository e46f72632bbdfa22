import { NO_NODES, union, type NodePartition } from '../../cluster/nodes/node-index.js';
import type { NodeSet } from '../../cluster/nodes/node-set.js';
import { disksByDriver, type ResolvedVolume } from '../../cluster/pod-volumes.js';
import type { Subject } from '../rule.js';
import { count, sentenceList } from '../wording.js';
import { isBelow, nodeLimits, poolLimit, type Limit } from './limits.js';
import type { Pool } from './pools.js';
import { findTargets, type Targets } from './targets.js';

/** What a pod asks of one driver. */
export interface Demand {
  driver: string;
  /** Distinct disks. */
  needed: number;
  volumes: readonly ResolvedVolume[];
  onNodes: NodePartition<Limit>;
  onPool: (pool: Pool) => Limit;
}

export interface Places {
  nodes: NodeSet;
  pools: Pool[];
}

/** A pod's targets, split by whether the pod alone would exceed a limit there. */
export interface Fit {
  demands: Demand[];
  targets: Targets;
  tooSmall: Places;
  /** Large enough, or of unknown size. */
  possible: Places;
  /** The nodes of the whole cluster, targets or not, that are not too small. */
  roomy: NodeSet;
}

export function demandsOf({ volumes, view, config }: Subject): Demand[] {
  return Array.from(disksByDriver(volumes), ([driver, ids]) => ({
    driver,
    needed: ids.size,
    volumes: volumes.filter(({ disk }) => disk?.driver === driver),
    onNodes: nodeLimits(view.nodes, config, driver),
    onPool: (pool: Pool) => poolLimit(pool, config, driver),
  }));
}

/** Undefined for a pod that takes no attach slot. */
export function assessFit(subject: Subject, demands: Demand[] = demandsOf(subject)): Fit | undefined {
  if (demands.length === 0) return undefined;
  const targets = findTargets(subject);
  const small = union(demands.map(nodesTooSmallFor));
  const isSmall = (pool: Pool): boolean => demands.some(({ onPool, needed }) => isBelow(onPool(pool), needed));
  return {
    demands,
    targets,
    roomy: subject.view.nodes.all.without(small),
    tooSmall: { nodes: targets.nodes.and(small), pools: targets.pools.filter(isSmall) },
    possible: { nodes: targets.nodes.without(small), pools: targets.pools.filter((pool) => !isSmall(pool)) },
  };
}

export function nodesTooSmallFor({ onNodes, needed }: Demand): NodeSet {
  let small = NO_NODES;
  for (const { value, nodes } of onNodes.groups) if (isBelow(value, needed)) small = small.or(nodes);
  return small;
}

/** Those of the places whose limit for this demand passes a test, with their limits. */
export function placesWhere(
  { onNodes, onPool }: Demand,
  places: Places,
  test: (limit: Limit) => boolean,
): Places & { limits: Limit[] } {
  const groups = [...onNodes.groups].filter(({ value, nodes }) => test(value) && nodes.intersects(places.nodes));
  const pools = places.pools.filter((pool) => test(onPool(pool)));
  return {
    nodes: union(groups.map(({ nodes }) => nodes)).and(places.nodes),
    pools,
    limits: [...groups.map(({ value }) => value), ...pools.map(onPool)],
  };
}

export function isNowhere({ nodes, pools }: Places): boolean {
  return nodes.isEmpty && pools.length === 0;
}

export function countPlaces({ nodes, pools }: Places): number {
  return nodes.size + new Set(pools.map(({ name }) => name)).size;
}

/** "3 nodes and 1 pool" */
export function describePlaces(places: Places): string {
  const nodes = places.nodes.size;
  const pools = countPlaces(places) - nodes;
  return sentenceList([...(nodes > 0 ? [count(nodes, 'node')] : []), ...(pools > 0 ? [count(pools, 'pool')] : [])]);
}

/** "30 ebs.csi.aws.com volumes" */
export function describeDemands(demands: readonly Demand[]): string {
  return sentenceList(demands.map(({ needed, driver }) => count(needed, `${driver} volume`)));
}
