import { largestGroups, type Group } from '../../util.js';
import { CSI_NODES } from '../../view/index.js';
import { count, inObject, named, quoteMessage, someOf } from '../kit.js';
import type { Block, Cell, Context, Section } from '../kit.js';
import { findMismatch, fullnessOf } from './audit.js';
import type { FoundPool, Leftover, Mismatch, NodeSlots, SlotAudit } from './audit.js';
import type { Finding, Settings } from './declarations.js';
import { describeLearned } from './learning.js';
import { slotsOf } from './limits.js';
import { fullnessOfSum, type SlotSum } from './sums.js';

export const NEARLY_FULL = 0.8;

const STATES: Record<string, (fullness: number) => boolean> = {
  'over the limit': (fullness) => fullness > 1,
  full: (fullness) => fullness === 1,
  'nearly full': (fullness) => fullness >= NEARLY_FULL && fullness < 1,
  'with no known limit': (fullness) => fullness < 0,
};

const CAUSES: Record<Mismatch['cause'], { id: Finding['id']; truth: string; remedy: (restart: string) => string }> = {
  'above-declared': {
    id: 'attach-limit/capped',
    truth: 'the declared limit is',
    remedy: (pods) =>
      `In enforce mode Stowage caps these. Where counts are immutable, it needs a restart of ${pods} there.`,
  },
  'above-catalog': {
    id: 'attach-limit/above-catalog',
    truth: 'the catalog says',
    remedy: (pods) =>
      `If the catalog is right, declare that under \`limits\`. Where counts are immutable, then restart ${pods} there.`,
  },
  'outdated-cap': {
    id: 'attach-limit/outdated-cap',
    truth: "that is Stowage's earlier cap, and the limit now is",
    remedy: (pods) => `Where counts are immutable, restart ${pods} there to lift the cap.`,
  },
};

export function sectionsOf(audit: SlotAudit): Section[] {
  const { slots, pools, mismatches, leftoverAttachments, selfAttachingNodes } = audit;
  return [
    { title: 'Attach slots, fullest first', blocks: describeSlots(slots) },
    { title: 'Attach slots by zone', blocks: [describeSums('ZONE', audit.slotsByZone)], isOptional: true },
    { title: 'Attach slots by node group', blocks: [describeSums('GROUP', audit.slotsByGroup)], isOptional: true },
    { title: 'Where the limits come from', blocks: [describeLimits(slots)] },
    { title: 'Pools that can bring nodes', blocks: [describePools(pools)], isOptional: true },
    { title: 'Nodes that advertise the wrong limit', blocks: describeMismatches(mismatches) },
    { title: 'Limits learned from attach errors', blocks: describeLearnedLimits(audit), isOptional: true },
    { title: 'Leftover VolumeAttachments', blocks: [describeLeftovers(leftoverAttachments)] },
    { title: 'Nodes that do their own attach and detach', blocks: [describeSelfAttaching(selfAttachingNodes)] },
  ];
}

/** Warns of a node whose CSINode tells the scheduler another limit than the true one. */
export function checkAdvertisedLimits(name: string, { view, config }: Context<Settings>): Finding[] {
  const node = view.nodes.get(name);
  const where = inObject(CSI_NODES, { name }, ['spec', 'drivers']);
  return (node ? slotsOf(node, view.usage(name), config) : []).flatMap((slots) => {
    const { driver, limit } = slots;
    const mismatch = node && findMismatch(node, slots, config);
    const findings = limit.learned === undefined ? [] : [describeLearned(name, driver, limit.learned)];
    if (!mismatch) return findings;
    const { id, remedy } = CAUSES[mismatch.cause];
    const text = describeMismatch([mismatch]);
    return [{ id, about: driver, text, remedy: remedy(`the node pod of ${driver}`), ...where }, ...findings];
  });
}

function describeSlots(slots: NodeSlots[]): Block[] {
  const rows = slots.map((each) => {
    const { node, driver, used, free = '?', limit = '?', unavailable } = each;
    return [unavailable ? `${node} (${unavailable})` : node, driver, { fullness: fullnessOf(each) }, used, free, limit];
  });
  const items = largestGroups(slots, ({ driver }) => driver).map(describeDriver);
  return [{ items }, { header: ['NODE', 'DRIVER', '', 'USED', 'FREE', 'LIMIT'], rows, isLong: true }];
}

function describeDriver(slots: Group<NodeSlots>): string {
  const sum = (field: 'used' | 'free'): number => slots.reduce((total, each) => total + (each[field] ?? 0), 0);
  const states = Object.entries(STATES).flatMap(([name, applies]) => {
    const n = slots.map(fullnessOf).filter(applies).length;
    return n > 0 ? `${n} ${name}` : [];
  });
  const closed = slots.filter(({ unavailable }) => unavailable).length;
  if (closed > 0) states.push(`${closed} unavailable`);
  const nodes = count(slots.length, 'node') + (states.length > 0 ? ` (${states.join(', ')})` : '');
  const free = slots.some(({ limit }) => limit !== undefined) ? ` and ${sum('free')} free` : '';
  return `${slots[0].driver}: ${sum('used')} used${free} on ${nodes}`;
}

/** Fullest first. There are no rows if no node is in any zone or group. */
function describeSums(heading: string, sums: SlotSum[]): Block {
  const rows = (sums.some(({ name }) => name) ? sums : [])
    .toSorted((a, b) => fullnessOfSum(b) - fullnessOfSum(a))
    .map((sum) => [sum.name || '-', sum.driver, { fullness: fullnessOfSum(sum) }, sum.nodes, sum.used, sum.free]);
  return { header: [heading, 'DRIVER', '', 'NODES', 'USED', 'FREE'], rows };
}

function describeLimits(slots: NodeSlots[]): Block {
  const cellsOf = (each: NodeSlots): Cell[] => [each.driver, each.instanceType ?? '-', each.limit ?? '?', each.source];
  const rows = largestGroups(slots, cellsOf).map((group) => [group.length, ...cellsOf(group[0])]);
  return { header: ['NODES', 'DRIVER', 'INSTANCE TYPE', 'LIMIT', 'SOURCE'], rows, isLong: true };
}

function describePools(pools: FoundPool[]): Block {
  const rows = pools.flatMap(({ name: bare, origin, limits, doubt }): Cell[][] => {
    const name = doubt && doubt !== 'unseen' ? `${bare} (${doubt})` : bare;
    return limits.length > 0
      ? limits.map(({ driver, limit, source }) => [name, origin, driver, limit, source])
      : [[name, origin, '-', '?', 'unknown']];
  });
  return { header: ['POOL', 'FROM', 'DRIVER', 'LIMIT', 'SOURCE'], rows, isLong: true };
}

function describeMismatches(mismatches: Mismatch[]): Block[] {
  return largestGroups(mismatches, ({ cause }) => cause).map((ofCause) => {
    const groups = largestGroups(ofCause, ({ node, ...alike }) => alike);
    const drivers = ofCause.map(({ driver }) => driver);
    const remedy = CAUSES[ofCause[0].cause].remedy(`the node pods of ${someOf(drivers, 5)}`);
    return { items: groups.map(describeMismatch), remedy };
  });
}

function describeMismatch(group: Group<Mismatch>): string {
  const [{ driver, instanceType, advertised, expected, cause }] = group;
  const names = group.map(({ node }) => node);
  const nodes = named('node', names) + (instanceType ? ` (${instanceType})` : '');
  return `${driver} advertises ${advertised ?? 'no limit'} on ${nodes}, but ${CAUSES[cause].truth} ${expected ?? 'unknown'}.`;
}

const LIMIT_SETTINGS = new Map([
  ['ebs.csi.aws.com', '--volume-attach-limit'],
  ['disk.csi.azure.com', '--volume-attach-limit'],
  ['cinder.csi.openstack.org', 'node-volume-attach-limit'],
  ['dobs.csi.digitalocean.com', '--volume-limit'],
]);

function describeLearnedLimits({ learnedLimits, suggestedLimits }: SlotAudit): Block[] {
  const rows = learnedLimits.map(({ node, driver, instanceType = '-', limit, isCapped }) => {
    return [node, driver, instanceType, limit, isCapped ? 'yes' : 'no'];
  });
  const header = ['NODE', 'DRIVER', 'INSTANCE TYPE', 'LIMIT', 'CAPPED'];
  const uncapped = learnedLimits.some(({ isCapped }) => !isCapped)
    ? "Stowage caps these only where counts are mutable. Elsewhere, controllers' new pods prefer other nodes."
    : undefined;
  const entries = suggestedLimits.flatMap(({ driver, nodeSelector, max }) => {
    const setting = LIMIT_SETTINGS.get(driver);
    return [
      `  - driver: ${JSON.stringify(driver)}${setting ? ` # or give the driver ${setting}=${max} on those nodes` : ''}`,
      `    nodeSelector: ${JSON.stringify(nodeSelector)}`,
      `    max: ${max}`,
    ];
  });
  const advice = ['Several nodes of a type agree. To make that lasting, add this to the config:', 'limits:'];
  return [{ header, rows, remedy: uncapped }, { verbatim: entries.length > 0 ? [...advice, ...entries] : [] }];
}

function describeLeftovers(leftovers: Leftover[]): Block {
  const describe = ({ node, isNodeGone, name, claim, age, error, waitingPod }: Leftover): string => {
    const facts = [claim && `claim ${claim}`, age, waitingPod && `pod ${waitingPod} waits for it`].filter(Boolean);
    return `${node}${isNodeGone ? ' (gone)' : ''}: ${someOf([name])}${facts.length > 0 ? ` (${facts.join(', ')})` : ''}${error ? `: ${quoteMessage(error)}` : ''}`;
  };
  const urgency = ({ waitingPod, error }: Leftover): number => (waitingPod ? 2 : 0) + (error ? 1 : 0);
  return {
    items: leftovers.toSorted((a, b) => urgency(b) - urgency(a)).map(describe),
    remedy: 'No pod there uses these. A detach may be under way; if one stays, run `stowage explain` on its claim.',
  };
}

function describeSelfAttaching(nodes: string[]): Block {
  const item = `No volumes.kubernetes.io/controller-managed-attach-detach on ${named('node', nodes, 3)}.`;
  const remedy =
    "If one is lost, no controller moves its volumes. Set enableControllerAttachDetach: true in the kubelet's config.";
  return { items: nodes.length > 0 ? [item] : [], remedy };
}
