import { describe, expect, onTestFinished, test } from 'vitest';
import { byHostname, claimTemplates, localClaim, node, pod, storageClass } from '../../support/objects.js';
import { termsOf, workload } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { metric } from '../support/catch-up.js';
import { podOf, UNSCHEDULED } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const isEviction = ({ path }) => path.endsWith('/eviction');

const evictionEventsOn = async (name) =>
  (await lab.eventsOn(name)).filter(({ message }) => message.endsWith('[local-volume/evicted]'));

describe('eviction', () => {
  test('with two replicas, a pod pinned to a dead node is replaced once, and runs elsewhere', async () => {
    const ofClass = { storageClassName: 'local' };
    const [volume, claim] = localClaim('data0-db-0', [byHostname('dead')], ofClass);
    const [spare] = localClaim('spare', [byHostname('alive')], ofClass);
    delete spare.spec.claimRef;
    // It has no room for pods, which Stowage does not look at, so the pod is pinned and waits.
    const dead = { ...node('dead'), status: {} };
    await lab.given([dead, node('alive'), storageClass('local', 'kubernetes.io/no-provisioner'), volume, spare, claim]);
    const replicas = [lab.stowage, await lab.startReplica()];
    onTestFinished(() => replicas[1].stop());
    const evictions = async () =>
      (await metric(replicas[0], 'stowage_evictions_total')) + (await metric(replicas[1], 'stowage_evictions_total'));
    const before = await evictions();

    const set = await lab.api.create(workload('StatefulSet', 'db', { templates: claimTemplates(1, ofClass) }));
    const pinned = await podOf('db');
    expect(termsOf(pinned)).toEqual([byHostname('dead')]);
    await lab.api.remove(dead);
    await lab.api.remove(claim);

    expect(await lab.api.nodeOf(pod('db-0'))).toBe('alive');
    expect((await podOf('db')).metadata.uid).not.toBe(pinned.metadata.uid);
    await eventually(async () => (await evictionEventsOn('db')).length > 0);
    const events = await evictionEventsOn('db');
    expect(events).toMatchObject([{ type: 'Warning', involvedObject: { kind: 'StatefulSet', uid: set.metadata.uid } }]);
    expect(events[0].message).toContain('evicted the unscheduled pod db-0: it was pinned for claim data0-db-0');
    expect(await evictions()).toBe(before + 1);
  });

  test("records an Event for each of a workload's pods", async () => {
    const [volume, claim] = localClaim('data', [byHostname('a')]);
    await lab.given([node('a'), volume, claim]);
    await lab.api.create(workload('ReplicaSet', 'pair', { replicas: 2, pod: { claims: ['data'], ...UNSCHEDULED } }));
    await eventually(async () => (await lab.api.list('Pod')).length === 2);

    await lab.api.remove(claim);

    await expect.poll(() => evictionEventsOn('pair'), { timeout: 60_000 }).toHaveLength(2);
  });

  test('never touches a scheduled pod, or one without a controller', async () => {
    const [shared, later] = ['shared', 'later'].map((name) => localClaim(name, [byHostname('a')]));
    const replicaSet = (name, claim, options?) =>
      workload('ReplicaSet', name, { pod: { claims: [claim], ...options } });
    await lab.given([node('a'), shared, later]);
    await lab.api.createAll(
      pod('bare', { claims: ['shared'], labels: { app: 'bare' }, ...UNSCHEDULED }),
      replicaSet('scheduled', 'shared'),
      replicaSet('first', 'shared', UNSCHEDULED),
      replicaSet('second', 'later', UNSCHEDULED),
    );
    await lab.placed(1);
    const pods = await Promise.all(['bare', 'scheduled', 'first', 'second'].map(podOf));
    expect(pods.map(termsOf)).toEqual(pods.map(() => [byHostname('a')]));
    const [bare, scheduled, first, second] = pods.map(({ metadata }) => pod(metadata.name));

    const requests = await lab.proxy.requestsDuring(async () => {
      await lab.api.remove(shared[1]);
      await lab.api.patch(shared[1], { metadata: { finalizers: null } });
      await eventually(async () => !(await lab.api.read(first)));
      // The second eviction shows that the sweep which made the first is over.
      await lab.api.remove(later[1]);
      await eventually(async () => !(await lab.api.read(second)));
    });

    const evicted = requests.filter(isEviction).map(({ path }) => path.split('/').at(-2));
    expect(evicted).toEqual([first.metadata.name, second.metadata.name]);
    for (const spared of [bare, scheduled]) {
      expect((await lab.api.read(spared)).metadata.deletionTimestamp).toBeUndefined();
    }
  });
});
