import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { Engine, parseConfig } from '../../../webhook/engine/index.js';
import { objectKey, referenceOf, typeOf } from '../../../webhook/kube/index.js';
import { CLAIMS, findKind, NODES, PODS, usedSlots, VOLUMES } from '../../../webhook/view/index.js';
import { boundClaim, EBS, nodeTaking, pod, times, ZONE } from '../../support/objects.js';
import { anyNewPod, anyParts, BYSTANDERS, NODE_NAMES, placed } from '../../support/troubled-clusters.js';
import { asJson, fill, reviewOf, viewOf } from '../../support/webhook.js';

const config = parseConfig();
const keyOf = (object) => `${object.kind} ${objectKey(object.metadata)}`;
const TYPES = { Pod: 'stored pod', PersistentVolumeClaim: 'claim', PersistentVolume: 'volume', Node: 'node' };

/** All that is said of the cluster's objects and of a new pod, and each node's slots. */
async function findingsIn(view, objects, newPod) {
  const engine = new Engine({ view }, config);
  const verdicts = [await engine.admit(reviewOf(newPod).request)];
  for (const each of asJson(objects).filter(({ kind }) => TYPES[kind])) {
    const object = referenceOf(typeOf(each), each.metadata.name, each.metadata.namespace);
    verdicts.push(await engine.judge({ type: TYPES[each.kind], object, isStored: true, pod: each }));
  }
  expect(verdicts.filter(({ isUnchecked }) => isUnchecked)).toEqual([]);
  return {
    said: verdicts.map(({ cause, findings }) =>
      [cause ?? [], findings].flat().map(({ id, text, steps }) => ({ id, text, steps })),
    ),
    slots: NODE_NAMES.map((name) => usedSlots(view.usage(name), EBS)),
  };
}

function changed(view, before, after) {
  const [fork, kept] = [view.fork(), new Set(after.map(keyOf))];
  for (const object of before.filter((each) => !kept.has(keyOf(each))))
    fork.table(findKind(typeOf(object))).delete(objectKey(object.metadata));
  return fill(fork, after);
}

test('a fork, and a fork of that, gives the findings of a view that is loaded afresh, and leaves its base alone', async () => {
  const [ids, picks] = [new Set(), fc.array(fc.nat(21), { minLength: 1, maxLength: 6 })];
  let differing = 0;
  const property = fc.asyncProperty(
    anyParts,
    anyParts,
    picks,
    picks,
    anyNewPod('new'),
    async (parts, others, first, second, newPod) => {
      const swapped = (indexes) => parts.flatMap((part, index) => (indexes.includes(index) ? others[index] : part));
      const [start, middle, end] = [swapped([]), swapped(first), swapped([...first, ...second])];
      // A driver that leaves a node which stays is a change that only its past shows, and it is forgotten in ten minutes.
      const clock = vi.spyOn(Date, 'now');
      const base = viewOf([BYSTANDERS, start]);
      // This also fills the base's caches.
      const before = await findingsIn(base, start, newPod);
      const fork = changed(base, start, middle);
      const forkOfFork = changed(fork, middle, end);
      clock.mockReturnValue(Date.now() + 3_600_000);
      for (const [view, objects] of [
        [fork, middle],
        [forkOfFork, end],
      ]) {
        const found = await findingsIn(view, objects, newPod);
        expect(found).toEqual(await findingsIn(viewOf([BYSTANDERS, objects]), objects, newPod));
        for (const { id } of found.said.flat()) ids.add(id);
        if (JSON.stringify([found.said[0], found.slots]) !== JSON.stringify([before.said[0], before.slots]))
          differing++;
      }
      expect(await findingsIn(base, start, newPod)).toEqual(before);
      clock.mockRestore();
    },
  );
  await fc.assert(property, { seed: 23, numRuns: Number(process.env.PROPERTY_RUNS ?? 150) });
  expect(ids.size).toBeGreaterThan(18);
  expect(differing).toBeGreaterThan(100);
});

test('a placement that is assumed counts like one that has happened', async () => {
  const moves = fc.array(fc.tuple(fc.nat(3), fc.constantFrom(...NODE_NAMES)), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(anyParts, moves, anyNewPod('new'), async (parts, drawn, newPod) => {
    const [objects, nodeOf] = [parts.flat(), new Map(drawn.map(([i, on]) => [`p${i}`, on]))];
    const base = viewOf([BYSTANDERS, objects]);
    await findingsIn(base, objects, newPod);
    const fork = base.fork();
    for (const record of [...base.all(PODS)]) if (nodeOf.has(record.name)) fork.assume(record, nodeOf.get(record.name));
    const moved = objects.map((each) =>
      nodeOf.has(each.metadata.name) ? placed(each, nodeOf.get(each.metadata.name)) : each,
    );
    expect(await findingsIn(fork, moved, newPod)).toEqual(await findingsIn(viewOf([BYSTANDERS, moved]), moved, newPod));
  });
  await fc.assert(property, { seed: 23, numRuns: Number(process.env.PROPERTY_RUNS ?? 80) });
});

describe('a fork', () => {
  const cluster = (size) =>
    viewOf(
      times(size, (i) => [
        nodeTaking(`n${i}`, 3, { labels: { [ZONE]: 'a' } }),
        boundClaim(`c${i}`),
        pod(`p${i}`, { claims: [`c${i}`], nodeName: `n${i}` }),
      ]),
    );

  test('works out again only what a change touches', () => {
    const [base, classify] = [cluster(100), vi.fn(({ labels }) => labels[ZONE])];
    base.nodes.partition(classify);
    const usages = times(100, (i) => base.usage(`n${i}`));
    classify.mockClear();

    const fork = fill(base.fork(), nodeTaking('n0', 3, { labels: { [ZONE]: 'b' } }));
    fork.table(NODES).delete('n1');
    fork.table(VOLUMES).delete('pv-c2');
    fork.table(CLAIMS).delete('default/c3');
    fork.assume(base.get(PODS, 'p4', 'default'), 'n5');

    const zones = [...fork.nodes.partition(classify).groups].map(({ value, nodes }) => [value, nodes.size]);
    expect([zones, classify.mock.calls.length]).toEqual([
      [
        ['a', 98],
        ['b', 1],
      ],
      1,
    ]);
    expect(usages.flatMap((usage, i) => (fork.usage(`n${i}`) === usage ? [] : i))).toEqual([0, 1, 2, 3, 4, 5]);
    expect(times(6, (i) => usedSlots(fork.usage(`n${i}`), EBS))).toEqual([1, 1, 0, 0, 0, 2]);
  });

  test('refuses to be read once its base has changed', () => {
    const base = cluster(1);
    const fork = base.fork();
    base.table(PODS).delete('default/p0');
    expect(() => fork.get(CLAIMS, 'c0', 'default')).toThrow('after its base had changed');
  });
});
