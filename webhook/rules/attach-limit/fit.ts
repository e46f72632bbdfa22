import { spend } from '../../budget.js';
import { findPlacement, type Placement, type Pool } from '../../placement/index.js';
import { countNewDisks, disksByDriver, NO_NODES, union, usedSlots } from '../../view/index.js';
import type { NodePartition, NodeSet, ResolvedVolume, Usage } from '../../view/index.js';
import { count, sentenceList } from '../kit.js';
import type { Subject } from './declarations.js';
import { isBelow, nodeLimits, type Limit } from './limits.js';
import { poolLimits } from './pool-limits.js';

export const STEPS_PER_POOL = 0.1;

export interface Demand {
  driver: string;
  /** Distinct disks. */
  needed: number;
  volumes: readonly ResolvedVolume[];
  onNodes: NodePartition<Limit>;
  onPool: (pool: Pool) => Limit;
}

export interface Targets {
  nodes: NodeSet;
  pools: Pool[];
}

/** A pod's targets, split by whether the pod alone would exceed a limit there. */
export interface Fit {
  demands: Demand[];
  placement: Placement;
  tooSmall: Targets;
  /** Large enough, or of unknown size. */
  possible: Targets;
  /** The nodes of the whole cluster, targets or not, that are not too small. */
  notTooSmall: NodeSet;
}

export function demandsOf({ volumes, view, config }: Subject): Demand[] {
  const byDriver = disksByDriver(volumes);
  spend((byDriver.size * volumes.length) / 32);
  return Array.from(byDriver, ([driver, ids]) => {
    const onNodes = nodeLimits(view.nodes, config, driver);
    const ofDriver = volumes.filter(({ disk }) => disk?.driver === driver);
    return { driver, needed: ids.size, volumes: ofDriver, onNodes, onPool: poolLimits(view, config, driver) };
  });
}

/** Undefined for a pod that takes no attach slot. */
export function assessFit(subject: Subject, demands: Demand[] = demandsOf(subject)): Fit | undefined {
  if (demands.length === 0) return undefined;
  const placement = findPlacement(subject);
  const small = union(demands.map(nodesTooSmallFor));
  const [smallPools, otherPools]: [Pool[], Pool[]] = [[], []];
  spend(placement.pools.length * demands.length * STEPS_PER_POOL);
  for (const pool of placement.pools) {
    (demands.some(({ onPool, needed }) => isBelow(onPool(pool), needed)) ? smallPools : otherPools).push(pool);
  }
  return {
    demands,
    placement,
    notTooSmall: subject.view.nodes.all.without(small),
    tooSmall: { nodes: placement.nodes.and(small), pools: smallPools },
    possible: { nodes: placement.nodes.without(small), pools: otherPools },
  };
}

export function nodesTooSmallFor({ onNodes, needed }: Demand): NodeSet {
  let small = NO_NODES;
  for (const { value, nodes } of onNodes.groups) if (isBelow(value, needed)) small = small.or(nodes);
  return small;
}

export type LimitTest = (limit: Limit) => boolean;
type Passing = Targets & { limits: Limit[] };

/** Those of the targets whose limit for this demand passes a test, with their limits. */
export function targetsWhere({ onNodes, onPool }: Demand, targets: Targets, test: LimitTest): Passing {
  const limits = new Set<Limit>();
  let passing = NO_NODES;
  for (const { value, nodes } of onNodes.groups) {
    if (!test(value) || !nodes.intersects(targets.nodes)) continue;
    limits.add(value);
    passing = passing.or(nodes);
  }
  spend((onNodes.groups.size + targets.pools.length) * STEPS_PER_POOL);
  const pools = targets.pools.filter((pool) => {
    const limit = onPool(pool);
    return test(limit) && limits.add(limit);
  });
  spend(limits.size);
  return { nodes: passing.and(targets.nodes), pools, limits: [...limits] };
}

export function isNowhere({ nodes, pools }: Targets): boolean {
  return nodes.isEmpty && pools.length === 0;
}

/** Whether the only targets are pools that may never add a node. */
export function hasOnlyUncertainPools({ nodes, pools }: Targets): boolean {
  return nodes.isEmpty && pools.length > 0 && pools.every(({ doubt }) => doubt !== undefined);
}

export function countTargets({ nodes, pools }: Targets): number {
  return nodes.size + new Set(pools.map(({ name }) => name)).size;
}

/** "3 nodes and 1 pool" */
export function describeTargets(targets: Targets): string {
  const nodes = targets.nodes.size;
  const pools = countTargets(targets) - nodes;
  return sentenceList([...(nodes > 0 ? [count(nodes, 'node')] : []), ...(pools > 0 ? [count(pools, 'pool')] : [])]);
}

/** "30 ebs.csi.aws.com volumes" */
export function describeDemands(demands: readonly Demand[]): string {
  return sentenceList(demands.map(({ needed, driver }) => count(needed, `${driver} volume`)));
}

/** Those of the nodes whose limit is known for every demand. */
export function withKnownLimits(demands: readonly Demand[], among: NodeSet): NodeSet {
  const isKnown: LimitTest = ({ max }) => max !== undefined;
  return demands.reduce((nodes, demand) => targetsWhere(demand, { nodes, pools: [] }, isKnown).nodes, among);
}

/** Whether the pod would take a node with this usage past a limit. A volume that the node has already takes no slot. */
export function isOverLimit({ driver, volumes }: Demand, usage: Usage, max: number = Infinity): boolean {
  const added = countNewDisks(usage, driver, new Set(volumes.flatMap(({ disk }) => disk?.id ?? [])));
  return added > 0 && usedSlots(usage, driver) + added > max;
}
