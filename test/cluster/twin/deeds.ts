// Judges what cannot be undone by waiting: denials, evictions, Jobs' failures and placements against a spread.

import { times } from '../../support/objects.js';
import { disksOf, limitOf, localsOf, needsPin, nodesOf, selects, skewAt, tolerates, volumesReach } from './oracle.js';
import { validNodes } from './oracle.js';
import { LAG_MS } from './twin.js';
import { isReplaced } from './waiting.js';

/** A controller's pod outlives today's labels and taints, so only its volumes may rule nodes out. */
function isTooLarge(world, pod, { owner }) {
  const workload = world.workloads[pod.workload];
  const targets = nodesOf(world).filter(
    (node) => volumesReach(world, pod, node) && (owner || (selects(workload, node) && tolerates(workload, node))),
  );
  return targets.length > 0 && targets.every((node) => limitOf(world, node) < disksOf(world, pod).length);
}

function namesClash(world, pod) {
  const names = [...localsOf(world, pod).map(({ node }) => node), world.workloads[pod.workload].host];
  return new Set(names.filter(Boolean)).size > 1;
}

function isTrueIn(world, denial) {
  const workload = world.workloads[denial.workload];
  if (!workload) return false;
  const pods = denial.kind === 'Pod' ? [denial] : times(workload.replicas, (ordinal) => ({ ...denial, ordinal }));
  const isBorneOut = (pod) =>
    (denial.message.includes('[attach-limit/exceeded]') && isTooLarge(world, pod, denial)) ||
    (denial.message.includes('[local-volume/conflict]') && namesClash(world, pod));
  return pods.some(isBorneOut) && pods.every((pod) => isTooLarge(world, pod, denial) || namesClash(world, pod));
}

function harmOfDenial(twin, denial) {
  const workload = twin.world.workloads[denial.workload];
  if (workload.kind === 'PodSet') return "denied an unknown controller's pod";
  if (workload.gated) return 'denied a gated pod';
  if (denial.kind === 'ReplicaSet') return "denied a Deployment's ReplicaSet";
  if (denial.operation === 'UPDATE') return 'denied a restart';
  return twin.worldsBetween(denial.at, denial.answeredAt).some((world) => isTrueIn(world, denial))
    ? undefined
    : 'untrue denial';
}

export const judgeDenials = (twin) =>
  twin.denials
    .map((denial) => ({
      harm: harmOfDenial(twin, denial),
      detail: `${denial.kind} of ${denial.workload}: ${denial.message}`,
    }))
    .filter(({ harm }) => harm);

export const judgeEvictions = ({ world, evictions }) =>
  evictions
    .filter(({ workload }) => !isReplaced(world.workloads[workload]))
    .map(({ name, workload }) => ({
      harm: world.workloads[workload].kind === 'Job' ? "evicted a Job's pod" : 'evicted a pod that nothing replaces',
      detail: name,
    }));

/** Which pods a deleted node takes with it is the scheduler's choice, so each twin answers for its own deletions. */
export async function judgeJobs({ api, world, deletedPods }) {
  return (await api.list('batch/v1', 'Job', world.id))
    .filter(
      ({ metadata, status }) => status.failed > deletedPods.filter((pod) => pod.workload === metadata.name).length,
    )
    .map(({ metadata, status }) => ({ harm: 'more Job failures', detail: `${metadata.name} has ${status.failed}` }));
}

const wasBoundSince = ({ bindings }, pod, since) =>
  pod.node && bindings.some(({ uid, at }) => uid === pod.uid && at >= since);

/**
 * Judges the pods that were bound since the twin last settled. Later steps may skew a spread, so it counts as broken
 * only if the scheduler could not have chosen that node in any world since, even counting the pods that have gone and
 * the bindings that failed.
 */
export function judgeSpread(twin, pods, since) {
  const recent = [
    ...twin.bindings.filter(({ at }) => at >= since - LAG_MS),
    ...[...twin.seenPods.values()].filter(({ node, seenAt }) => node && seenAt >= since - LAG_MS),
  ];
  const everywhere = [...new Map(recent.map((pod) => [`${pod.uid} ${pod.node}`, pod])).values()];
  const isBroken = (pod) => {
    const workload = twin.world.workloads[pod.workload];
    if (!workload.spread || needsPin(twin.world, pod)) return false;
    const siblings = (all) => all.filter((each) => each.workload === pod.workload);
    const skews = twin
      .worldsBetween(since, Date.now())
      .filter(({ nodes, workloads }) => nodes[pod.node] && workloads[pod.workload])
      .map((world) =>
        skewAt(world, workload, { name: pod.node, ...world.nodes[pod.node] }, siblings(pods), siblings(everywhere)),
      );
    return skews.length > 0 && Math.min(...skews) > 1;
  };
  return pods
    .filter((pod) => wasBoundSince(twin, pod, since) && isBroken(pod))
    .map(({ name, node, patches }) => ({
      harm: 'broken spread',
      detail: `${name} is on ${node}: ${JSON.stringify(patches)}`,
    }));
}

/** For the control: an oracle that ruled out too many nodes would excuse stranded pods, so the scheduler checks it. */
export function judgeOracle(twin, pods, since) {
  const earlier = pods.filter((pod) => !wasBoundSince(twin, pod, since - LAG_MS));
  const allows = (world, pod) => {
    const workloads = {
      ...world.workloads,
      [pod.workload]: { ...twin.world.workloads[pod.workload], spread: undefined },
    };
    const stock = { ...world, workloads, declared: undefined, failing: {} };
    return world.workloads[pod.workload] && validNodes(stock, pod, earlier).includes(pod.node);
  };
  return pods
    .filter((pod) => wasBoundSince(twin, pod, since) && !needsPin(twin.world, pod))
    .filter((pod) => !twin.worldsBetween(since, Date.now()).some((world) => allows(world, pod)))
    .map(({ name, node }) => ({ harm: 'placed against the oracle', detail: `${name} is on ${node}` }));
}
