import fc from 'fast-check';
import { expect, test } from 'vitest';
import { denialOf } from '../../../webhook/outputs/messages.js';
import { NODES, NodeSet } from '../../../webhook/view/index.js';
import { anyCase, anyNodes, anyTerm, limitOf, matches } from '../../support/arbitraries.js';
import { termsOf, ZONE } from '../../support/objects.js';
import { applyPatch, asJson, engineOver, fill, reviewOf, viewOf } from '../../support/webhook.js';

const SEEDED = { seed: 20260101, numRuns: 1000 };
const namesOf = (nodes) => nodes.map(({ metadata }) => metadata.name);
const matching = (nodes, pod) => nodes.filter((node) => matches(node, termsOf(pod)));

function canRunOn({ pod, localTerms }) {
  const disks = pod.spec.volumes.filter(({ ephemeral }) => ephemeral).length;
  return (node) => limitOf(node) >= disks && localTerms.every((terms) => matches(node, terms));
}

/** Checks a property of each admitted case, and counts the findings so that a test can show it was not idle. */
async function forEachCase(options, check) {
  const seen = {};
  const property = fc.asyncProperty(anyCase(options), async (given) => {
    const engine = engineOver(given.cluster, {}, { STOWAGE_IMAGE: 'stowage:test' });
    const verdict = await engine.admit(reviewOf(given.pod).request);
    expect(verdict.isUnchecked).toBeUndefined();
    for (const { id } of verdict.findings) seen[id] = (seen[id] ?? 0) + 1;
    await check({ ...given, engine, verdict, patched: applyPatch(given.pod, verdict.patch ?? []) });
  });
  await fc.assert(property, SEEDED);
  return seen;
}

test('a patch always applies, and a second pass is empty', async () => {
  const seen = await forEachCase({ maxDisks: 7 }, async ({ engine, verdict, pod, patched }) => {
    expect(patched).toEqual(asJson(verdict.change?.after ?? pod));
    expect((await engine.mutate(reviewOf(patched).request)).patch ?? []).toEqual([]);
  });
  for (const id of ['local-volume/pinned', 'attach-limit/steered', 'ownership/on-root-mismatch']) {
    expect(seen[id]).toBeGreaterThan(50);
  }
});

test('a pinned pod matches exactly the nodes that both the original pod and its volumes matched', async () => {
  const seen = await forEachCase({ maxDisks: 0 }, ({ nodes, localTerms, pod, patched, verdict }) => {
    if (!verdict.findings.some(({ id }) => id === 'local-volume/pinned')) return;
    const expected = matching(nodes, pod).filter((node) => localTerms.every((terms) => matches(node, terms)));
    expect(namesOf(matching(nodes, patched))).toEqual(namesOf(expected));
  });
  expect(seen['local-volume/pinned']).toBeGreaterThan(200);
});

test('a pod that could run somewhere is not denied, and keeps every such node and gains none', async () => {
  const seen = await forEachCase({ maxDisks: 7 }, ({ nodes, localTerms, pod, patched, verdict }) => {
    const canRun = canRunOn({ pod, localTerms });
    const homes = matching(nodes, pod).filter(canRun);
    if (homes.length > 0) expect(denialOf(verdict)).toBeUndefined();
    expect(namesOf(matching(nodes, patched).filter(canRun))).toEqual(namesOf(homes));
    expect(matching(nodes, pod)).toEqual(expect.arrayContaining(matching(nodes, patched)));
  });
  expect(Math.min(seen['attach-limit/exceeded'], seen['local-volume/conflict'])).toBeGreaterThan(50);
});

const PASSING_TAINTS = [
  { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' },
  { key: 'node.kubernetes.io/not-ready', effect: 'NoExecute' },
  { key: 'node.kubernetes.io/disk-pressure', effect: 'NoSchedule' },
  { key: 'ToBeDeletedByClusterAutoscaler', value: '1767225600', effect: 'NoSchedule' },
  { key: 'ebs.csi.aws.com/agent-not-ready', effect: 'NoExecute' },
];
const anyTaints = fc.subarray(PASSING_TAINTS, { maxLength: 2 });
const anyLateLabels = fc.subarray([ZONE, 'cores']);

function inPassingState(node, { taints, lateLabels = [], isAbsent }) {
  if (isAbsent) return [];
  const labels = Object.fromEntries(Object.entries(node.metadata.labels).filter(([key]) => !lateLabels.includes(key)));
  const unschedulable = taints.includes(PASSING_TAINTS[0]);
  return { ...node, metadata: { ...node.metadata, labels }, spec: { taints, unschedulable } };
}

/** Judges each pod while the nodes are in passing states. `homes` are the nodes that can run it once those end. */
async function forEachPassingState(options, states, check) {
  const anyStates = fc.array(fc.record(states), { minLength: 5, maxLength: 5 });
  const property = fc.asyncProperty(anyCase(options), anyStates, async (given, passing) => {
    const { nodes, cluster, pod } = given;
    const today = nodes.flatMap((node, i) => inPassingState(node, passing[i]));
    const engine = engineOver([today, cluster.filter((part) => part !== nodes)], {}, { STOWAGE_IMAGE: 'stowage:test' });
    const verdict = await engine.admit(reviewOf(pod).request);
    expect(verdict.isUnchecked).toBeUndefined();
    const homes = matching(nodes, pod).filter(canRunOn(given));
    if (homes.length > 0) check({ ...given, today, homes, verdict, patched: applyPatch(pod, verdict.patch ?? []) });
  });
  await fc.assert(property, SEEDED);
}

test('a pod that could run once a passing taint is lifted is not denied, and keeps every such node', async () => {
  let waiting = 0;
  await forEachPassingState({ maxDisks: 7 }, { taints: anyTaints }, ({ today, homes, verdict, patched }) => {
    expect(denialOf(verdict)).toBeUndefined();
    expect(namesOf(matching(homes, patched))).toEqual(namesOf(homes));
    const untainted = namesOf(today.filter(({ spec }) => spec.taints.length === 0));
    if (!namesOf(homes).some((name) => untainted.includes(name))) waiting++;
  });
  expect(waiting).toBeGreaterThan(50);
});

test('a pod that could run once a node has the label that its volume needs is not denied', async () => {
  let waiting = 0;
  const states = { taints: anyTaints, lateLabels: anyLateLabels };
  await forEachPassingState({ maxDisks: 7 }, states, ({ today, homes, verdict, ...given }) => {
    // attach-limit goes by today's labels for the pod's own terms.
    const allowed = matching(today, given.pod);
    if (!namesOf(homes).some((name) => namesOf(allowed).includes(name))) return;
    expect(denialOf(verdict)).toBeUndefined();
    if (!allowed.some(canRunOn(given))) waiting++;
  });
  expect(waiting).toBeGreaterThan(5);
});

test('local volumes deny no pod that could run once a node is labelled or comes back', async () => {
  let waiting = 0;
  const states = { taints: anyTaints, lateLabels: anyLateLabels, isAbsent: fc.boolean() };
  await forEachPassingState({ maxDisks: 0 }, states, ({ today, homes, verdict, patched, ...given }) => {
    expect(denialOf(verdict)).toBeUndefined();
    expect(namesOf(matching(homes, patched))).toEqual(namesOf(homes));
    if (given.localTerms.length > 0 && !matching(today, given.pod).some(canRunOn(given))) waiting++;
  });
  expect(waiting).toBeGreaterThan(50);
});

test('the node index matches as Kubernetes does, after nodes change and leave', () => {
  const terms = fc.array(anyTerm, { maxLength: 3 });
  const property = fc.property(anyNodes, anyNodes, fc.nat(4), terms, (before, after, leaving, terms) => {
    const view = viewOf(before);
    view.table(NODES).delete(`n${leaving}`);
    const remaining = after.filter((_, i) => i !== leaving);
    const { nodes } = fill(view, remaining.toReversed());
    const found = [...nodes.each(nodes.matching(terms))].map(({ name }) => name);
    expect(found.sort()).toEqual(namesOf(remaining.filter((node) => matches(node, terms))));
  });
  fc.assert(property, SEEDED);
});

test('node sets behave as sets, across word boundaries', () => {
  const slots = fc.uniqueArray(fc.nat(130), { maxLength: 130, size: 'max' });
  const setOf = (members) => members.reduce((set, slot) => (set.add(slot), set), new NodeSet());
  const membersOf = (set, from = 0) =>
    set.next(from) < 0 ? [] : [set.next(from), ...membersOf(set, set.next(from) + 1)];
  const sorted = (members) => [...new Set(members)].sort((a, b) => a - b);
  const property = fc.property(slots, slots, (a, b) => {
    const shared = a.filter((slot) => b.includes(slot));
    expect(membersOf(setOf(a).and(setOf(b)))).toEqual(sorted(shared));
    expect(membersOf(setOf(a).or(setOf(b)))).toEqual(sorted([...a, ...b]));
    expect(membersOf(setOf(a).without(setOf(b)))).toEqual(sorted(a.filter((slot) => !b.includes(slot))));
    expect([setOf(a).size, setOf(a).intersects(setOf(b))]).toEqual([a.length, shared.length > 0]);
  });
  fc.assert(property, { ...SEEDED, numRuns: 300 });
});
