// Where a pod, as its author wrote it, can run. This knows Kubernetes' rules for what histories use, and nothing of
// Stowage. The control twin checks it: there, the real scheduler has to place whatever this calls placeable.

import { volumesOf } from './world.js';

export const nodeIn = ({ nodes }, name) => nodes[name] && { name, ...nodes[name] };
export const nodesOf = (world) => Object.keys(world.nodes).map((name) => nodeIn(world, name));

/** The nodes that pools are about to bring. */
export const comingNodesOf = ({ pools }) =>
  Object.entries(pools).flatMap(([name, { node, hasDelivered }]) => (hasDelivered ? [] : { name, ...node }));

/** How many disks the cloud really attaches to the node. */
export const takenBy = ({ count, takes }) => takes ?? count;

/** The limit that the node's driver, or the config, states. */
export const limitOf = ({ declared }, { type, count }) =>
  declared?.type === type ? Math.min(count, declared.max) : count;

export const disksOf = (world, pod) => volumesOf(world, pod).filter(({ style }) => style === 'disk');
export const localsOf = (world, pod) => volumesOf(world, pod).filter(({ style }) => style !== 'disk');

/** The scheduler overlooks such a volume's node, so only a pin keeps the pod there. */
export const needsPin = (world, pod) => localsOf(world, pod).some(({ style }) => style === 'match-fields');

/** The scheduler places such a pod, and no kubelet starts it. */
export const mountsBlock = (world, pod) => disksOf(world, pod).some(({ volumeMode }) => volumeMode === 'Block');

export const selects = ({ tier, zones, host, lifted }, node) =>
  [tier, lifted?.tier].every((each) => !each || each === node.tier) &&
  (!zones || zones.includes(node.zone)) &&
  (!host || host === node.name);

export const tolerates = ({ lifted }, { reserved }) => !reserved || Boolean(lifted?.toleration);

/** A local volume has no node until it is provisioned. */
export const volumesReach = (world, pod, { name, zone }) =>
  localsOf(world, pod).every(({ node = name }) => node === name) &&
  disksOf(world, pod).every(({ reach }) => ['anywhere', 'history', zone].includes(reach));

/** Counted as the scheduler does: a shared disk once, and an attachment only while its volume exists. */
export function hasSlots(world, pod, node, pods) {
  const claimsOf = (each) => disksOf(world, each).map(({ claim }) => claim);
  const used = new Set(pods.filter((each) => each.node === node.name).flatMap(claimsOf));
  const added = claimsOf(pod).filter((claim) => !used.has(claim));
  // The scheduler counts leftover attachments from 1.32.
  const counted = process.env.TWIN_BEFORE_1_32 ? [] : world.attachments;
  const left = counted.filter((each) => each.node === node.name && !each.volumeIsGone);
  return added.length === 0 || used.size + left.length + added.length <= Math.min(limitOf(world, node), takenBy(node));
}

/** How many more of `inOwnDomain` the node's domain has than the emptiest domain has of `inOtherDomains`. */
export function skewAt(world, workload, node, inOwnDomain, inOtherDomains = inOwnDomain) {
  const domainOf = ({ name, zone }) => (workload.spread.over === 'zone' ? zone : name);
  // Nodes count whatever their taints, but only if the pod selects them.
  const counted = nodesOf(world).filter((each) => selects(workload, each));
  const countIn = (domain, pods) =>
    pods.filter((pod) => counted.some((each) => each.name === pod.node && domainOf(each) === domain)).length;
  const domains = [...new Set(counted.map(domainOf))];
  const hasTooFewDomains = domains.length < (workload.spread.minDomains ?? 0);
  const fewest = hasTooFewDomains ? 0 : Math.min(...domains.map((domain) => countIn(domain, inOtherDomains)));
  return countIn(domainOf(node), inOwnDomain) - fewest;
}

/** The names of the nodes on which the pod could validly be placed now, beside these other pods. */
export function validNodes(world, pod, pods) {
  const workload = world.workloads[pod.workload];
  if (world.failing[workload.name] || (workload.gated && !workload.lifted)) return [];
  const siblings = pods.filter((each) => each.workload === workload.name && each.node);
  return nodesOf(world)
    .filter((node) => !node.cordoned && selects(workload, node) && tolerates(workload, node))
    .filter((node) => volumesReach(world, pod, node) && hasSlots(world, pod, node, pods))
    .filter((node) => !workload.apart || !siblings.some((each) => each.node === node.name))
    .filter((node) => !workload.spread || skewAt(world, workload, node, siblings) < 1)
    .map(({ name }) => name);
}
