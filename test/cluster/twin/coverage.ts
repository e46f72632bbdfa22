import { hasSlots, localsOf, needsPin, volumesReach } from './oracle.js';

/** Leaves out the pods that went to another node than their volume's, and those past a node's declared limit. */
export function validlyPlaced(twin, pods) {
  const valid = [];
  for (const pod of pods.filter(({ node }) => node)) {
    const { at } = twin.bindings.findLast(({ uid }) => uid === pod.uid);
    const isValidIn = (world) => {
      const node = world.nodes[pod.node] && { name: pod.node, ...world.nodes[pod.node] };
      return (
        node &&
        world.workloads[pod.workload] &&
        volumesReach(world, pod, node) &&
        hasSlots(
          { ...world, volumes: twin.world.volumes, workloads: twin.world.workloads, attachments: [] },
          pod,
          node,
          valid,
        )
      );
    };
    if (twin.worldsBetween(at).some(isValidIn)) valid.push(pod);
  }
  return valid;
}

/** One name for each thing that really happened in a history. */
function* happenings({ history, stepsPlayed, control, treated, accepted, controlPods, treatedPods }) {
  const { world } = treated;
  const distinct = (items, keyOf) => new Map(items.map((item) => [keyOf(item), item])).values();
  const each = (items, name) => [...items].map(() => name);

  for (const step of history.steps.slice(0, stepsPlayed)) yield `step ${step.do}`;
  yield* each(
    world.attachments.filter(({ volumeIsGone }) => volumeIsGone),
    'attachment without a volume',
  );
  yield* each(controlPods, 'pod at the end, in the control');
  yield* each(treatedPods, 'pod at the end, with Stowage');
  yield* each(
    controlPods.filter(({ node }) => node),
    'placed at the end, in the control',
  );
  yield* each(
    treatedPods.filter(({ node }) => node),
    'placed at the end, with Stowage',
  );
  yield* each(validlyPlaced(control, controlPods), 'validly placed at the end, in the control');
  yield* each(validlyPlaced(treated, treatedPods), 'validly placed at the end, with Stowage');

  for (const pod of treated.seenPods.values()) {
    const workload = world.workloads[pod.workload];
    yield 'pod';
    if (pod.patches['local-volume']) yield needsPin(world, pod) ? 'needed pin' : 'spare pin';
    if (pod.patches['attach-limit']) yield 'steering';
    if (!pod.node) continue;
    yield `placed ${workload.kind}`;
    for (const { style } of localsOf(world, pod).slice(0, 1)) yield `placed with a volume by ${style}`;
    for (const feature of ['spread', 'zones', 'apart', 'gated', 'scheduler'])
      if (workload[feature]) yield `placed with ${feature}`;
  }

  yield* each(treated.evictions, 'eviction');
  yield* each(treated.cappedNodes, 'cap');
  yield* each(
    distinct(treated.refusals, ({ uid }) => uid),
    'pod with a refused binding',
  );
  yield* each(
    distinct(
      treated.bindings.filter(({ failed }) => failed),
      ({ uid }) => uid,
    ),
    'pod with a failed binding',
  );
  for (const { message, workload } of distinct(treated.denials, ({ workload }) => workload)) {
    yield `denial ${/\[([^\]]+)\]$/.exec(message)?.[1]}`;
    if (treatedPods.some((pod) => pod.workload === workload && pod.node)) yield 'placed after a denial';
  }
  for (const exception of accepted.values()) yield `accepted: ${exception}`;
}

export function tally(names) {
  const counts = {};
  for (const name of names.toSorted()) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

export const coverageOf = (results) => tally(results.flatMap((result) => [...happenings(result)]));
