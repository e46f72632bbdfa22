import { hasSlots, localsOf, needsPin, nodeIn, volumesReach } from './oracle.js';

/** Leaves out the pods that went to another node than their volume's, and those past a node's declared limit. */
function validlyPlaced(twin, pods) {
  const valid = [];
  for (const pod of pods.filter(({ node }) => node)) {
    const { at } = twin.bindings.findLast(({ uid }) => uid === pod.uid);
    const isValidIn = (world) => {
      const node = nodeIn(world, pod.node);
      if (!node || !world.workloads[pod.workload]) return false;
      return volumesReach(world, pod, node) && hasSlots({ ...twin.world, attachments: [] }, pod, node, valid);
    };
    if (twin.worldsBetween(at).some(isValidIn)) valid.push(pod);
  }
  return valid;
}

const each = (items, name) => items.map(() => name);
const distinct = (items, key) => [...new Map(items.map((item) => [item[key], item])).values()];

function* featuresOf(world, pod) {
  const workload = world.workloads[pod.workload];
  yield 'pod';
  if (pod.patches['local-volume']) yield needsPin(world, pod) ? 'needed pin' : 'spare pin';
  if (pod.patches['attach-limit']) yield 'steering';
  if (!pod.node) return;
  yield `placed ${workload.kind}`;
  const [local] = localsOf(world, pod);
  if (local) yield `placed with a volume by ${local.style}`;
  for (const feature of ['spread', 'zones', 'apart', 'gated', 'scheduler'])
    if (workload[feature]) yield `placed with ${feature}`;
}

/** One name for each thing that really happened in a history. */
function* happenings({ history, stepsPlayed, control, treated, accepted, controlPods, treatedPods }) {
  const { world, seenPods, bindings, refusals, denials } = treated;
  const orphans = world.attachments.filter(({ volumeIsGone }) => volumeIsGone);
  const failedBindings = bindings.filter(({ failed }) => failed);

  for (const step of history.steps.slice(0, stepsPlayed)) yield `step ${step.do}`;
  for (const pod of seenPods.values()) yield* featuresOf(world, pod);
  for (const exception of accepted.values()) yield `accepted: ${exception}`;
  for (const { message, workload } of distinct(denials, 'workload')) {
    yield `denial ${/\[([^\]]+)\]$/.exec(message)?.[1]}`;
    if (treatedPods.some((pod) => pod.workload === workload && pod.node)) yield 'placed after a denial';
  }
  yield* each(orphans, 'attachment without a volume');
  yield* each(treated.evictions, 'eviction');
  yield* each([...treated.cappedNodes], 'cap');
  yield* each(distinct(refusals, 'uid'), 'pod with a refused binding');
  yield* each(distinct(failedBindings, 'uid'), 'pod with a failed binding');
  yield* each(validlyPlaced(control, controlPods), 'validly placed at the end, in the control');
  yield* each(validlyPlaced(treated, treatedPods), 'validly placed at the end, with Stowage');
}

export function tally(names) {
  const counts = {};
  for (const name of names.toSorted()) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

export const coverageOf = (results) => tally(results.flatMap((result) => [...happenings(result)]));
