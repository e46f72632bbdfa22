import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { times } from '../support/objects.js';
import { recordOf } from '../support/webhook.js';
import { feasibleNodes, STOCK, WITHOUT_LIMITS } from './differential/judge.js';
import { randomCluster, storageClasses } from './differential/random-cluster.js';
import { FEATURES, randomPod } from './differential/random-pod.js';
import { seeded } from '../support/random.js';
import { refusalOf } from './support/api.js';
import { metric } from './support/catch-up.js';
import { lab } from './support/lab.js';

const SEED = process.env.SEED ?? '1';
const CLUSTERS = 20;
const PODS_PER_CLUSTER = 25;

/** Each pod with what Stowage made of it, and the nodes that the scheduler allows it. */
let trials;

async function askStowage({ pod }) {
  const request = lab.api.create(pod, { dryRun: 'All' });
  const denial = await refusalOf(request);
  if (denial) return { denial, patches: [] };
  const { metadata, spec } = await request;
  const { version, ...byRule } = metadata.annotations ? recordOf({ metadata }) : {};
  return { patches: Object.keys(byRule), admitted: { ...pod, spec } };
}

async function askScheduler(cases) {
  const copy = (pod, role, schedulerName) => ({
    ...pod,
    metadata: { name: `${pod.metadata.name}-${role}` },
    spec: { ...pod.spec, schedulerName },
  });
  const copies = cases.flatMap(({ pod, admitted, patches }) => [
    copy(pod, 'original', STOCK),
    copy(pod, 'unlimited', WITHOUT_LIMITS),
    ...(patches.length > 0 ? [copy(admitted, 'patched', STOCK)] : []),
  ]);
  const feasible = await feasibleNodes(lab, copies);
  return cases.map((each) => {
    const nodesFor = (role) => feasible.get(`${each.pod.metadata.name}-${role}`);
    // The scheduler overlooks a volume's matchFields, and the pod cannot run on the other nodes that it then allows.
    const hasItsVolumes = (node) => each.homes.every((home) => home === node);
    return {
      ...each,
      nodes: nodesFor('original').filter(hasItsVolumes),
      nodesWithoutLimits: nodesFor('unlimited').filter(hasItsVolumes),
      nodesOncePatched: nodesFor('patched'),
    };
  });
}

beforeAll(async () => {
  const random = seeded(SEED);
  const clusters = times(CLUSTERS, (i) => randomCluster(random, `c${i}`));
  const cases = clusters.flatMap((each) =>
    times(PODS_PER_CLUSTER, (i) => randomPod(random, `${each.name}-${i}`, each)),
  );
  const objects = [storageClasses, clusters.map((each) => each.objects)].flat(Infinity);
  const isVolume = ({ kind }) => kind === 'PersistentVolume';

  await lab.start();
  await lab.api.createAll(
    objects.filter(isVolume),
    objects.filter((object) => !isVolume(object)),
  );
  await lab.serve();
  for (const each of cases) Object.assign(each, await askStowage(each));
  expect(await metric(lab.stowage, 'stowage_reviews_total', 'result="unchecked"')).toBe(0);
  await lab.unregister();
  trials = await askScheduler(cases);
});

afterAll(() => lab.stop());

// The scheduler places a pod that mounts a block volume. test/node/mounts.ts shows that the kubelet never starts it.
const isSchedulable = ({ nodes, misusesBlock }) => nodes.length > 0 && !misusesBlock;
const isDeniedFor = (id) => (trial) => trial.denial?.includes(id) ?? false;
const failsOnlyOnCount = (trial) => !trial.misusesBlock && !isSchedulable(trial) && trial.nodesWithoutLimits.length > 0;
const isPatchedBy = (rule) => (trial) => trial.patches.includes(rule);

/** In full, so that a failure shows the pod. */
const offenders = (isWrong) => trials.filter(isWrong).map(({ admitted, features, ...trial }) => JSON.stringify(trial));

describe(`against the real scheduler, with seed ${SEED}`, () => {
  test('no pod that Stowage denies can be scheduled', () => {
    expect(offenders((trial) => trial.denial && isSchedulable(trial))).toEqual([]);
  });

  test('a patched pod can be scheduled on exactly the nodes where the original could run', () => {
    const isChanged = (trial) => isSchedulable(trial) && trial.nodesOncePatched.join() !== trial.nodes.join();
    expect(offenders((trial) => trial.patches.length > 0 && isChanged(trial))).toEqual([]);
  });

  test("every pod that fails only on volume count is denied, unless a node may yet get its volume's zone", () => {
    expect(
      offenders(
        (trial) => failsOnlyOnCount(trial) && !trial.mayGainANode && !trial.denial?.includes('attach-limit/exceeded'),
      ),
    ).toEqual([]);
  });

  test('no pod that is denied for its zones could be scheduled on nodes without limits', () => {
    expect(
      offenders((trial) => isDeniedFor('topology/conflict')(trial) && trial.nodesWithoutLimits.length > 0),
    ).toEqual([]);
  });

  test('every pod that mounts a block volume is denied, and no other for that', () => {
    expect(
      offenders((trial) => (trial.misusesBlock ? !trial.denial : isDeniedFor('claim/volume-mode')(trial))),
    ).toEqual([]);
  });

  test('every outcome is well represented', async ({ annotate }) => {
    const count = (...tests) => trials.filter((trial) => tests.every((holds) => holds(trial))).length;
    const counts = {
      schedulable: count(isSchedulable),
      denied: count(({ denial }) => denial),
      failOnlyOnCount: count(failsOnlyOnCount),
      localConflicts: count(isDeniedFor('local-volume/conflict')),
      zoneConflicts: count(isDeniedFor('topology/conflict')),
      blockMounts: count(isDeniedFor('claim/volume-mode')),
      admittedToWait: count((trial) => !trial.denial && !isSchedulable(trial)),
      steered: count(isSchedulable, isPatchedBy('attach-limit')),
      pinned: count(isSchedulable, isPatchedBy('local-volume')),
    };
    await annotate(`${trials.length} pods: ${JSON.stringify(counts)}`);

    expect(Math.min(counts.schedulable, counts.denied)).toBeGreaterThanOrEqual(100);
    expect(counts.failOnlyOnCount).toBeGreaterThanOrEqual(50);
    expect(Math.min(...Object.values(counts))).toBeGreaterThanOrEqual(10);
  });

  test.each(FEATURES)('pods with the feature "%s" meet both outcomes', (feature) => {
    const having = trials.filter(({ features }) => features.has(feature));
    expect(having.filter(isSchedulable).length).toBeGreaterThan(0);
    expect(having.filter(failsOnlyOnCount).length).toBeGreaterThan(0);
  });
});
