import { expect, test } from 'vitest';
import { pod, times } from '../../../support/objects.js';
import { plan, planAsText } from '../../../support/plan.js';
import { nodeObjects, placementOf, randomDrain, strandedIn, volumeObjects } from '../../../support/random-drains.js';
import { seeded } from '../../../support/random.js';
import { endings, placeAtRandom } from './every-order.js';

const RUNS = Number(process.env.PROPERTY_RUNS ?? 200);
/** The oracle's work grows exponentially with this. */
const MAX_TO_PLACE = 5;

function podObjects(drain, at, { ownerEach = false } = {}) {
  return drain.apps.map((app) =>
    app.pods.map(({ name, disks }) => ({
      ...pod(name, {
        labels: { app: app.name },
        controller: { kind: 'StatefulSet', name: ownerEach ? name : app.name },
        claims: disks.map((disk) => disk.name),
        nodeName: at[name]?.name,
        ...placementOf(drain, app),
      }),
      status: { phase: at[name] ? 'Running' : 'Pending' },
    })),
  );
}

function smallDrain(seed) {
  const random = seeded(seed);
  for (;;) {
    const drain = randomDrain(random, 'c');
    const at = placeAtRandom(random, drain);
    const pods = drain.apps.flatMap((app) => app.pods);
    const toPlace = pods.filter(({ name }) => !at[name] || drain.leaving.includes(at[name]));
    const hasDriver = drain.nodes.some((node) => node.hasDriver);
    if (hasDriver && toPlace.length <= MAX_TO_PLACE && toPlace.some(({ name }) => at[name])) return { drain, at };
  }
}

test(`a plan agrees with every order of ${RUNS} random drains`, { timeout: 3_600_000 }, async ({ annotate }) => {
  const counts = { safe: 0, stranded: 0, tooFew: 0, inSomeOrders: 0, ofWhichNeverFail: 0 };
  for (const seed of times(RUNS, (i) => i)) {
    const { drain, at } = smallDrain(seed);
    const objects = [nodeObjects(drain, drain.nodes), volumeObjects(drain), podObjects(drain, at)];
    const command = [drain.action, ...drain.leaving.map(({ name }) => name)].join(' ');
    const found = await plan(command, objects, { replaceWith: drain.added[0]?.type });
    const [ends, story] = [endings(drain, at), `seed ${seed}\n${planAsText(found)}`];
    const ofPods = found.findings.filter(({ object }) => object.kind === 'Pod');
    const stranded = strandedIn(found).filter((name) => at[name]);
    const neverFails = ends.every((stuck) => stuck.length === 0);

    // A plan does not place a pod without volumes, and says so if another has to follow it.
    expect(
      found.notChecked.filter(({ text }) => !text.includes('has no volumes')),
      story,
    ).toEqual([]);
    for (const stuck of ends) expect(stuck, story).toEqual(expect.arrayContaining(stranded));
    if (ofPods.length === 0) expect(neverFails, story).toBe(true);
    // A spread can select the pods of several workloads.
    if (drain.apps.some(({ rules }) => rules.some(({ kind }) => kind === 'spread'))) {
      const apart = objects.with(2, podObjects(drain, at, { ownerEach: true }));
      const { findings } = await plan(command, apart, { replaceWith: drain.added[0]?.type });
      if (!findings.some(({ object }) => object.kind === 'Pod')) expect(neverFails, story).toBe(true);
    }
    const isTooFew = ofPods.some(
      ({ id, certainty, object }) => id === 'plan/no-room-for-all' && certainty === 'known' && at[object.name],
    );
    if (isTooFew)
      expect(
        ends.filter((stuck) => stuck.length === 0),
        story,
      ).toEqual([]);

    const isOnlyOrder = ofPods.length > 0 && ofPods.every(({ id }) => id === 'plan/some-orders');
    counts.safe += Number(ofPods.length === 0);
    counts.stranded += Number(stranded.length > 0);
    counts.tooFew += Number(isTooFew);
    counts.inSomeOrders += Number(isOnlyOrder);
    counts.ofWhichNeverFail += Number(isOnlyOrder && neverFails);
  }
  await annotate(JSON.stringify(counts));
  expect(Math.min(counts.safe, counts.stranded)).toBeGreaterThan(RUNS / 10);
  expect(counts.ofWhichNeverFail).toBeLessThan(counts.inSomeOrders / 3);
});
