import fc from 'fast-check';
import { expect, test } from 'vitest';
import { AWS, clusterApiGroup, karpenterPool, ofClusterApi, openShiftMachineSet } from '../../support/autoscalers.js';
import {
  EBS,
  ephemerals,
  INSTANCE_TYPE,
  nodeTaking,
  pod,
  requiring,
  storageClass,
  ZONE,
} from '../../support/objects.js';
import { engineOver, reviewOf } from '../../support/webhook.js';

// A cloud of its own, with each type's labels and count written out, so that nothing here is derived as Stowage derives it.
const CLOUD = [
  ['t3.large', 't', 3, 't3', 'large', 2, 26],
  ['m5.large', 'm', 5, 'm5', 'large', 2, 26],
  ['m5.metal', 'm', 5, 'm5', 'metal', 96, 30],
  ['m5d.large', 'm', 5, 'm5d', 'large', 2, 25],
  ['c4.8xlarge', 'c', 4, 'c4', '8xlarge', 36, 38],
  ['m7i.large', 'm', 7, 'm7i', 'large', 2, 31],
  ['m7i.16xlarge', 'm', 7, 'm7i', '16xlarge', 64, 47],
  ['c7i.24xlarge', 'c', 7, 'c7i', '24xlarge', 96, 63],
  ['c7i.metal-48xl', 'c', 7, 'c7i', 'metal-48xl', 192, 78],
  ['r7i.48xlarge', 'r', 7, 'r7i', '48xlarge', 192, 127],
].map(([type, ...rest]) => ({
  count: rest.at(-1),
  labels: {
    [INSTANCE_TYPE]: type,
    ...Object.fromEntries(
      ['category', 'generation', 'family', 'size', 'cpu'].map((key, i) => [AWS + key, String(rest[i])]),
    ),
  },
}));
const ZONES = ['a', 'b'];
const VALUES = {
  ...Object.fromEntries(
    Object.keys(CLOUD[0].labels).map((key) => [key, [...new Set(CLOUD.map(({ labels }) => labels[key]))]]),
  ),
  [ZONE]: ZONES,
  'example.com/tier': ['gold', 'silver'],
};

const requirement = fc.constantFrom(...Object.keys(VALUES)).chain((key) =>
  fc.oneof(
    {
      weight: 5,
      arbitrary: fc.record({
        key: fc.constant(key),
        operator: fc.constantFrom('In', 'In', 'NotIn'),
        values: fc.subarray(VALUES[key], { minLength: 1 }),
      }),
    },
    /generation|cpu/.test(key)
      ? fc.record({
          key: fc.constant(key),
          operator: fc.constantFrom('Gt', 'Lt'),
          values: fc.tuple(fc.constantFrom(...VALUES[key])),
        })
      : fc.constant({ key, operator: 'Exists' }),
  ),
);
const requirements = fc.array(requirement, { minLength: 1, maxLength: 3 });

function meets(labels, { key, operator, values }) {
  const value = labels[key];
  if (operator === 'NotIn') return !values.includes(value);
  if (value === undefined) return false;
  return {
    In: () => values.includes(value),
    Exists: () => true,
    Gt: () => +value > +values[0],
    Lt: () => +value < +values[0],
  }[operator]();
}

const inEveryZone = (types, tiers) =>
  types.flatMap(({ count, labels }) =>
    ZONES.flatMap((zone) =>
      tiers.map((tier) => ({ count, labels: { ...labels, [ZONE]: zone, 'example.com/tier': tier } })),
    ),
  );

/** A pool's object for a name, and every node that it could bring. */
const pool = fc.oneof(
  {
    weight: 4,
    arbitrary: requirements.map((all) => ({
      object: (name) => karpenterPool(name, all),
      nodes: inEveryZone(
        CLOUD,
        all.some(({ key }) => key === 'example.com/tier') ? VALUES['example.com/tier'] : [undefined],
      ).filter(({ labels }) => all.every((each) => meets(labels, each))),
    })),
  },
  fc.constantFrom(...CLOUD).map((type) => ({
    object: (name) =>
      openShiftMachineSet(
        name,
        { instanceType: type.labels[INSTANCE_TYPE] },
        { labels: { 'example.com/tier': 'gold' } },
      ),
    nodes: inEveryZone([type], ['gold']),
  })),
  fc.integer({ min: 20, max: 70 }).map((count) => ({
    object: (name) => clusterApiGroup('MachineDeployment', name, { capacity: { 'csi-driver': `${EBS}=${count}` } }),
    nodes: inEveryZone(CLOUD, ['silver']).map((each) => ({ ...each, count })),
  })),
);

test('no node that a pool could bring lets a denied pod run', async () => {
  const seen = { denied: 0, deniedBesideAMatch: 0, savedByAPool: 0 };
  const terms = fc.option(fc.array(requirements, { minLength: 1, maxLength: 2 }), { nil: undefined, freq: 3 });
  const scene = fc.tuple(
    fc.array(pool, { minLength: 1, maxLength: 2 }),
    terms,
    fc.constantFrom(26, 27, 31, 32, 39, 48, 64, 79),
  );
  await fc.assert(
    fc.asyncProperty(scene, async ([pools, terms, needed]) => {
      const objects = [
        storageClass('gp3', EBS, { isDefault: true }),
        ofClusterApi(nodeTaking('small', 25, { labels: { ...CLOUD[1].labels, [ZONE]: 'a' } })),
        pools.map(({ object }, i) => object(`pool-${i}`)),
      ];
      const affinity = terms && requiring(...terms.map((matchExpressions) => ({ matchExpressions })));
      const { request } = reviewOf(pod('p', { volumes: ephemerals(needed), affinity }));
      const { findings, isUnchecked } = await engineOver(objects).admit(request);
      const matching = pools
        .flatMap(({ nodes }) => nodes)
        .filter(({ labels }) => terms?.some((all) => all.every((each) => meets(labels, each))) ?? true);
      const fitting = matching.filter(({ count }) => count >= needed);

      expect(isUnchecked).toBeUndefined();
      if (findings.some(({ effect }) => effect === 'denied')) {
        expect(fitting).toEqual([]);
        seen.denied++;
        if (matching.length > 0) seen.deniedBesideAMatch++;
      } else if (fitting.length > 0) seen.savedByAPool++;
    }),
    { seed: 13, numRuns: Number(process.env.POOL_RUNS ?? 250) },
  );
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(20);
});
