import { INSTANCE_TYPE_LABELS, objectKey, type Labels } from '../../kube/index.js';
import { allPools, type Pool } from '../../placement/index.js';
import { byName, groupBy } from '../../util.js';
import { ATTACHMENTS, claimKeysOf, CLASSES, PODS, VOLUMES, whyUnavailable } from '../../view/index.js';
import type { IndexedNode } from '../../view/index.js';
import { leftoversAreKnown, type View } from '../../view/view.js';
import { age } from '../kit.js';
import type { Settings } from './declarations.js';
import {
  declaredLimit,
  describeOrigin,
  documentedLimit,
  effectiveLimit,
  freeSlots,
  largestOf,
  slotsOf,
} from './limits.js';
import type { Slots } from './limits.js';
import { poolLimits } from './pool-limits.js';
import { groupOf, slotsBy, zoneOf, type SlotSum } from './sums.js';

export interface NodeSlots {
  node: string;
  driver: string;
  instanceType?: string;
  used: number;
  /** Absent, like `free`, where the limit is unknown. */
  limit?: number;
  free?: number;
  source: string;
  /** Why the node takes no pods now. Its slots are then not counted as free. */
  unavailable?: string;
}

/** A node on which the scheduler uses a limit other than the true one. */
export interface Mismatch extends Pick<NodeSlots, 'node' | 'driver' | 'instanceType'> {
  /** What the scheduler sees. Absent where the driver gives no count, which to the scheduler is no limit. */
  advertised?: number;
  /** Absent where an outdated cap hides a driver that gives no count. */
  expected?: number;
  /** `outdated-cap`: Stowage capped the node for a lower limit than is declared now. */
  cause: 'above-declared' | 'above-catalog' | 'outdated-cap';
}

export interface Learned extends Pick<NodeSlots, 'node' | 'driver' | 'instanceType'> {
  limit: number;
  isCapped: boolean;
}

export interface Suggestion {
  driver: string;
  nodeSelector: Labels;
  max: number;
}

export interface FoundPool {
  name: string;
  /** Where Stowage found it. */
  origin: string;
  doubt?: Pool['doubt'];
  /** The most that one of its nodes could take, for each driver of which that is known. */
  limits: { driver: string; limit: number; source: string }[];
}

export interface SlotAudit {
  /** Fullest first. */
  slots: NodeSlots[];
  slotsByZone: SlotSum[];
  slotsByGroup: SlotSum[];
  pools: FoundPool[];
  mismatches: Mismatch[];
  learnedLimits: Learned[];
  /** Entries for the config's `limits`. */
  suggestedLimits: Suggestion[];
  leftoverAttachments: Leftover[];
  /** Their kubelets run with `enableControllerAttachDetach: false`. */
  selfAttachingNodes: string[];
}

export function auditSlots(view: View, config: Settings): SlotAudit {
  const slots: NodeSlots[] = [];
  const mismatches: Mismatch[] = [];
  const learned: Learned[] = [];
  const nodes = [...view.nodes.each()].sort(byName);
  for (const node of nodes) {
    for (const each of slotsOf(node, view.usage(node.name), config)) {
      const [{ driver, used }, limit] = [each, effectiveLimit(each.limit)];
      const which = { node: node.name, driver, instanceType: limit.instanceType?.value };
      const unavailable = whyUnavailable(node);
      const free = limit.max === undefined ? undefined : unavailable ? 0 : freeSlots(limit, used);
      slots.push({ ...which, used, limit: limit.max, free, source: describeOrigin(limit), unavailable });
      if (limit.learned !== undefined)
        learned.push({ ...which, limit: limit.learned, isCapped: (limit.schedulerSees ?? Infinity) <= limit.learned });
      const mismatch = findMismatch(node, each, config);
      if (mismatch) mismatches.push(mismatch);
    }
  }
  return {
    slots: slots.sort((a, b) => fullnessOf(b) - fullnessOf(a) || b.used - a.used),
    slotsByZone: slotsBy(zoneOf, view, config),
    slotsByGroup: slotsBy(groupOf, view, config),
    pools: findPools(view, config, slots),
    mismatches,
    learnedLimits: learned,
    suggestedLimits: suggestLimits(learned),
    leftoverAttachments: findLeftovers(view),
    selfAttachingNodes: nodes.flatMap(({ name, attachedByController }) => (attachedByController ? [] : name)),
  };
}

/** A single node may be an outlier, so this needs several nodes of a type, all with the same limit. */
function suggestLimits(learned: Learned[]): Suggestion[] {
  return groupBy(learned, ({ driver, instanceType }) => [driver, instanceType]).flatMap(
    ([{ driver, instanceType, limit }, ...others]) =>
      instanceType && others.length > 0 && others.every((each) => each.limit === limit)
        ? { driver, nodeSelector: { [INSTANCE_TYPE_LABELS[0]]: instanceType }, max: limit }
        : [],
  );
}

function findPools(view: View, config: Settings, slots: NodeSlots[]): FoundPool[] {
  const inUse = [...slots, ...view.all(CLASSES)].flatMap(({ driver }) => driver ?? []);
  return allPools(view, config)
    .toSorted(byName)
    .map((pool) => {
      const limits = [...new Set([...inUse, ...Object.keys(pool.limits ?? {})])].sort().flatMap((driver) => {
        const each = (pool.byType ?? [pool]).map(poolLimits(view, config, driver));
        if (each.length === 0 || each.some(({ max }) => max === undefined)) return [];
        const largest = largestOf(each);
        return { driver, limit: largest.max ?? 0, source: describeOrigin(largest) };
      });
      return { name: pool.name, origin: pool.origin, limits, ...(pool.doubt && { doubt: pool.doubt }) };
    });
}

/** 1 is full. An unknown limit sorts below every known one. */
export function fullnessOf({ used, limit }: NodeSlots): number {
  if (limit === undefined) return -1;
  return used === limit ? 1 : used / limit;
}

export function findMismatch(node: IndexedNode, { driver, limit }: Slots, config: Settings): Mismatch | undefined {
  const entry = node.drivers.find((each) => each.driver === driver);
  // A driver that has not registered advertises nothing yet.
  if (!entry) return undefined;
  const which = { node: node.name, driver, instanceType: limit.instanceType?.value, advertised: entry.count };
  if (limit.outdatedCap !== undefined) return { ...which, expected: limit.max, cause: 'outdated-cap' };

  const declared = declaredLimit(config, driver, node.labels)?.max;
  const expected = declared ?? documentedLimit(limit);
  if (expected === undefined || (entry.count ?? Infinity) <= expected) return undefined;
  return { ...which, expected, cause: declared === undefined ? 'above-catalog' : 'above-declared' };
}

/** A VolumeAttachment that no pod on its node uses. */
export interface Leftover {
  name: string;
  node: string;
  driver: string;
  volume?: string;
  isNodeGone: boolean;
  /** As `namespace/name`, like `waitingPod`. */
  claim?: string;
  /** Since its detach began, or else since it was made. */
  age?: string;
  error?: string;
  waitingPod?: string;
}

function findLeftovers(view: View): Leftover[] {
  if (!leftoversAreKnown(view)) return [];
  const nodeNames = new Set(Array.from(view.all(ATTACHMENTS), ({ nodeName }) => nodeName));
  const leftovers = [...nodeNames].flatMap((node) => view.usage(node).leftovers);
  const waiting = new Map<string | undefined, string>();
  for (const pod of leftovers.length > 0 ? view.all(PODS) : []) {
    if (pod.isRunning || pod.isTerminating) continue;
    for (const key of claimKeysOf(pod)) waiting.set(key, objectKey(pod));
  }
  return leftovers.sort(byName).map(({ name, nodeName: node, driver, volumeName: volume, ...state }) => {
    const [claim, since] = [view.get(VOLUMES, volume ?? '')?.claimKey, state.deletedAt ?? state.createdAt];
    return {
      name,
      node,
      driver,
      volume,
      isNodeGone: view.nodes.size > 0 && !view.nodes.get(node),
      claim,
      age: since === undefined ? undefined : age(since, view.now()),
      error: state.detachError ?? state.attachError?.message,
      waitingPod: waiting.get(claim),
    };
  });
}
