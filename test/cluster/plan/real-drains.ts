// Plans a drain of each of many random clusters, and then does it with the real scheduler and controllers.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { planFor } from '../../../webhook/commands/plan.js';
import { pathOf } from '../../../webhook/kube/index.js';
import { PODS } from '../../../webhook/view/index.js';
import { readerCredentials } from '../../support/manifests.js';
import { claimTemplates, node, times, workload } from '../../support/objects.js';
import { planAsText } from '../../support/plan.js';
import {
  canStart,
  nodeObjects,
  placementOf,
  randomDrain,
  strandedIn,
  volumeObjects,
} from '../../support/random-drains.js';
import { seeded } from '../../support/random.js';
import { outputOf } from '../../support/run.js';
import { eventually, STOWAGE } from '../../support/stowage.js';
import { mapFew } from '../support/api.js';
import { lab } from '../support/lab.js';

const DRAINS = Number(process.env.PLAN_DRAINS ?? 60);
const SEED = Number(process.env.PLAN_SEED ?? 1);
/** So many clusters share the control plane at a time. A nodeSelector keeps each one's pods to its own nodes. */
const AT_ONCE = 30;
/** The scheduler tries a pod again within 2 s of any change that could help it. */
const QUIET_MS = 4000;

function statefulSets(drain) {
  return drain.apps.map((app) => {
    const isShared = app.storage === 'shared';
    return workload('StatefulSet', app.name, {
      replicas: app.pods.length,
      podManagementPolicy: 'Parallel',
      templates: isShared ? {} : claimTemplates(app.perPod),
      pod: { claims: isShared ? [app.name] : [], terminationGracePeriodSeconds: 0, ...placementOf(drain, app) },
    });
  });
}

/** Resolves to each pod's node by its name, once every pod has one or is unschedulable, and that has stopped changing. */
async function settled(drains) {
  const wanted = drains.flatMap(({ apps }) => apps.flatMap(({ pods }) => pods)).length;
  const read = async () => {
    const pods = await lab.api.list('Pod');
    const isDecided = ({ spec, status }) => spec.nodeName || status.conditions?.[0]?.reason === 'Unschedulable';
    return (
      pods.filter(isDecided).length === wanted &&
      Object.fromEntries(pods.map(({ metadata, spec }) => [metadata.name, spec.nodeName]))
    );
  };
  return eventually(async () => {
    const first = await eventually(read, 120_000);
    await sleep(QUIET_MS);
    expect(await read()).toEqual(first);
    return first;
  }, 180_000);
}

async function carryOut(drains, before) {
  const leaving = drains.flatMap((drain) => drain.leaving.map(({ name }) => name));
  await lab.api.createAll(
    drains.map((drain) => nodeObjects(drain, drain.added).map((objects) => objects.toReversed())),
  );
  await mapFew(leaving, (name) => lab.api.patch(node(name), { spec: { unschedulable: true } }));
  // The scheduler has to see the cordons before the evictions, which reach it by another watch.
  await sleep(1000);
  const evict = (name) =>
    lab.cluster.api.request('POST', `${pathOf(PODS, name, 'default')}/eviction`, {
      body: { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } },
    });
  await mapFew(
    Object.keys(before).filter((name) => leaving.includes(before[name])),
    evict,
  );
  await mapFew(
    drains.flatMap((drain) => (drain.action === 'remove' ? drain.leaving : [])),
    ({ name }) => lab.api.remove(node(name)),
  );
}

async function playRound(drains, kubeconfig, counts) {
  await lab.api.createAll(drains.map((drain) => [nodeObjects(drain, drain.nodes), volumeObjects(drain)]));
  await lab.api.createAll(drains.map(statefulSets));
  const before = await settled(drains);
  const cluster = join(lab.cluster.dir, 'snapshot.json');
  await writeFile(
    cluster,
    await outputOf(lab.cluster.run([...STOWAGE, 'snapshot', '-o', 'json', '--kubeconfig', kubeconfig])),
  );
  const planOf = ({ action, leaving, added }, source) =>
    planFor(
      action,
      leaving.map(({ name }) => name),
      { replaceWith: added[0]?.type, ...source },
    );
  const plans = await mapFew(drains, (drain) => planOf(drain, { cluster }), 1);
  for (const index of [0, 1, 2])
    expect({ ...(await planOf(drains[index], { kubeconfig })), basis: {} }).toEqual({ ...plans[index], basis: {} });

  await carryOut(drains, before);
  const after = await settled(drains);

  drains.forEach((drain, index) => {
    const [plan, nodes] = [plans[index], [...drain.nodes, ...drain.added]];
    const nodeOf = (name) => nodes.find((each) => each.name === after[name]);
    const evicted = drain.apps.flatMap((app) =>
      app.pods.flatMap((pod) =>
        pod.disks.length > 0 && drain.leaving.some(({ name }) => name === before[pod.name]) ? { app, pod } : [],
      ),
    );
    const stuck = evicted.filter(({ app, pod }) => !canStart(pod, app, nodeOf)).map(({ pod }) => pod.name);
    const stranded = strandedIn(plan).filter((name) => before[name]);
    const story = `${drain.name}: ${JSON.stringify({ ...drain, before: evicted.map(({ pod }) => before[pod.name]) })}\n${planAsText(plan)}`;
    const ofPods = plan.findings.filter(({ object }) => object.kind === 'Pod');

    expect(plan.notChecked, story).toEqual([]);
    expect(stuck, story).toEqual(expect.arrayContaining(stranded));
    if (ofPods.length === 0) expect(stuck, story).toEqual([]);

    const inSomeOrders = ofPods.some(({ id }) => id === 'plan/some-orders');
    const tally = {
      plans: 1,
      exitZero: plan.exitCode === 0,
      podsMovedUnderExitZero: plan.exitCode === 0 ? evicted.length : 0,
      withStrandedPods: stranded.length > 0,
      strandedPods: stranded.length,
      noRoomForAll: ofPods.some(({ id }) => id === 'plan/no-room-for-all'),
      inSomeOrders,
      ofWhichSuchAPodStuck: ofPods.some(({ id, object }) => id === 'plan/some-orders' && stuck.includes(object.name)),
    };
    for (const [key, value] of Object.entries(tally)) counts[key] = (counts[key] ?? 0) + Number(value);
  });
}

test(
  `no pod that a plan calls stranded runs after ${DRAINS} real drains, and every pod of a safe plan does`,
  { timeout: DRAINS * 10_000 },
  async ({ annotate }) => {
    const [kubeconfig, counts] = [await readerCredentials(lab.cluster), {}];
    for (let first = 0; first < DRAINS; first += AT_ONCE) {
      const seeds = times(AT_ONCE, (i) => SEED + first + i);
      await playRound(
        seeds.map((seed) => randomDrain(seeded(seed), `c${seed}`)),
        kubeconfig,
        counts,
      );
      await lab.api.wipe();
    }
    await annotate(JSON.stringify(counts));
    expect(Math.min(counts.podsMovedUnderExitZero, counts.strandedPods)).toBeGreaterThan(DRAINS / 6);
  },
);
