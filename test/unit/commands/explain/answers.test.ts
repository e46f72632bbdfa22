// The three answers: it is healthy, this is the cause, or something is wrong and no storage cause was found.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { explainTarget } from '../../../../webhook/commands/explain/index.js';
import { crashing, dataOn, growing, waitingFor, withMetadata, withStatus } from '../../../examples/inputs.js';
import { fileOf } from '../../../support/commands.js';
import { asText, causeOf, causesOf, explain, textOf } from '../../../support/explain.js';
import { boundClaim, byHostname, claim, createdAgo, eventOn, isIn, localClaim } from '../../../support/objects.js';
import { nodeTaking, pod, term, times, workload, ZONE } from '../../../support/objects.js';
import { anyParts, BYSTANDERS } from '../../../support/troubled-clusters.js';

const READY = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
const [volume, unreported] = boundClaim('data');
const data = [volume, withStatus(unreported, { phase: 'Bound', capacity: { storage: '1Gi' } })];
const app = pod('app', { claims: ['data'], nodeName: 'a' });
const unplaced = (object, message) =>
  withStatus(object, { phase: 'Pending', conditions: [{ type: 'PodScheduled', status: 'False', message }] });

test.each(['pod/app', 'pvc/data', 'pv/pv-data', 'ns/default', 'node/a'])(
  '%s of a working app is healthy',
  async (target) => {
    const explanation = await explain(target, data, dataOn('a'), withStatus(app, READY));
    expect([explanation.answer, asText(explanation)]).toEqual([
      'healthy',
      expect.stringContaining('storage is healthy'),
    ]);
  },
);

test('a pod that crashes for no storage reason shows its state, its Warning Events, and what was not seen', async () => {
  const looping = crashing(app, 'cannot reach the queue');
  const explanation = await explain('pod/app', data, dataOn('a'), looping, eventOn(looping, 'BackOff', 'Back-off'));
  expect(explanation.answer).toBe('no-cause-found');
  expect(asText(explanation)).toMatch(
    /^Pod default\/app is crash-looping\. Stowage found no storage cause\..*\n {2}container app: exit code 1[^]*\nWarning Events:\n {2}BackOff on Pod\/app.*\nChecked: its claims.*\nNot seen: the containers' logs.*\n.*\n {2}\$ kubectl -n default logs app -c app --previous/,
  );
});

test('a pod whose status does not say that it is ready is not called healthy', async () => {
  expect(await textOf('pod/app', data, withStatus(app, { phase: 'Running' }))).toContain('cannot tell whether it is');
});

test('a ready pod whose claim fails to grow is not healthy', async () => {
  expect(await causesOf('pod/app', growing(), withStatus(app, READY))).toEqual(['stuck/not-resized', undefined]);
});

describe('a pod in ContainerCreating whose volume is attached', () => {
  const since = (minutes) => [data, dataOn('a'), createdAgo(waitingFor('ContainerCreating', app), minutes)];

  test('is a storage case after some minutes, with no Event', async () => {
    expect(await causeOf('pod/app', since(8))).toMatchObject({ id: 'stuck/not-mounted', certainty: 'likely' });
  });

  test.each([
    ['at first', since(1)],
    ['while its image is pulled', [since(8), { ...eventOn(app, 'Pulling', 'Pulling image'), type: 'Normal' }]],
    ['if its network fails', [since(8), eventOn(app, 'FailedCreatePodSandBox', 'no IP addresses')]],
    ['if it lacks a Secret', [since(8), eventOn(app, 'FailedMount', 'MountVolume.SetUp failed for volume "keys" : x')]],
  ])('is none %s', async (_, objects) => {
    expect((await explain('pod/app', objects)).answer).toBe('no-cause-found');
  });
});

describe('a pod whose only node is cordoned', () => {
  const cordoned = nodeTaking('c', 3, { unschedulable: true, labels: { [ZONE]: 'c' } });
  const waiting = unplaced(
    pod('app', { claims: ['data'] }),
    "0/3 nodes are available: 1 node(s) were unschedulable, 2 node(s) didn't match PersistentVolume's node affinity.",
  );

  test.each([
    ['topology/node-unavailable', boundClaim('data', { terms: [term(isIn(ZONE, 'c'))] })],
    ['local-volume/node-unavailable', localClaim('data', [byHostname('c')])],
  ])('gets %s, and that node lists it', async (id, storage) => {
    const text = await textOf('node/c', cordoned, storage, waiting);
    expect(text).toMatch(new RegExp(`^Pod default/app .*cordoned.*\\[${id}\\]`));
    expect(text).not.toMatch(/slot|elsewhere/);
    expect(await textOf('node/a', cordoned, storage, waiting)).not.toContain('default/app');
  });
});

test('replicas share an account only if their errors are the same', async () => {
  const controller = { kind: 'StatefulSet', name: 'db' };
  const annotations = { 'volume.kubernetes.io/selected-node': 'a' };
  const replicas = ['no key', 'no key', 'pool is offline'].map((error, i) => {
    const itsClaim = claim(`data-db-${i}`, { storageClassName: 'gp3', annotations });
    return [
      itsClaim,
      eventOn(itsClaim, 'ProvisioningFailed', error),
      pod(`db-${i}`, { claims: [`data-db-${i}`], controller }),
    ];
  });
  const { accounts } = await explain('sts/db', replicas);
  expect(accounts.map(({ pods }) => pods)).toEqual([['default/db-0', 'default/db-1'], ['default/db-2']]);
});

test('a workload that lacks pods for no storage reason is not healthy', async () => {
  const web = workload('Deployment', 'web', { replicas: 1, strategy: { type: 'Recreate' }, pod: { claims: ['data'] } });
  const refusal = eventOn(workload('ReplicaSet', 'web-5d8f'), 'FailedCreate', 'serviceaccount "web" not found');
  expect(await textOf('deploy/web', data, web, refusal)).toMatch(
    /has no pod\. Stowage found no storage cause[^]*FailedCreate/,
  );
});

test('a namespace has the cause of a workload that has no pod yet', async () => {
  const backup = workload('CronJob', 'backup', { pod: { claims: ['gone'] } });
  expect(await causesOf('ns/default', backup)).toEqual(['attach-limit/missing-claims', undefined]);
});

test('a StatefulSet that the file lacks is not healthy for the pods that it has', async () => {
  const replica = withStatus(
    pod('db-0', { claims: ['data'], nodeName: 'a', controller: { kind: 'StatefulSet', name: 'db' } }),
    READY,
  );
  expect(await textOf('sts/db', data, replica)).toContain('how many pods it wants');
});

test('no pod that is not ready, and no claim that is not bound at its full size, is called healthy', async () => {
  const mostly = (usual, ...others) => fc.constantFrom(...times(others.length * 2, () => usual), ...others);
  const anyPodStatus = fc.record({
    phase: mostly('Running', 'Pending', 'Succeeded', 'Failed', 'Unknown', undefined),
    conditions: mostly('True', 'False', 'Unknown', undefined).map((status) => status && [{ type: 'Ready', status }]),
    containerStatuses: mostly(
      [{ name: 'app', state: { running: {} } }],
      crashing(app).status.containerStatuses,
      waitingFor('ImagePullBackOff', app).status.containerStatuses,
      undefined,
    ),
  });
  const anyClaimStatus = fc.record({
    phase: mostly('Bound', 'Pending', 'Lost'),
    capacity: mostly('2Gi', '1Gi', '3Gi', undefined).map((storage) => storage && { storage }),
    conditions: mostly(undefined, 'Resizing', 'FileSystemResizePending').map(
      (type) => type && [{ type, status: 'True' }],
    ),
  });
  const anyDeletion = mostly(undefined, '2026-01-01T00:00:00Z').map((deletionTimestamp) => ({ deletionTimestamp }));
  const seen = { healthy: 0, cause: 0, 'no-cause-found': 0 };
  const home = { namespace: 'shop' };

  const property = fc.asyncProperty(
    anyParts,
    fc.record({
      podStatus: anyPodStatus,
      claimStatus: anyClaimStatus,
      ofPod: anyDeletion,
      isBound: mostly(true, false),
    }),
    async (parts, { podStatus, claimStatus, ofPod, isBound }) => {
      const [itsVolume, itsClaim] = boundClaim('data', { ...home, size: '2Gi' });
      const controller = { kind: 'StatefulSet', name: 'db' };
      const objects = [
        [BYSTANDERS, parts, nodeTaking('home', 9), itsVolume],
        withStatus(isBound ? itsClaim : claim('data', { ...home, size: '2Gi' }), claimStatus),
        withStatus(
          withMetadata(pod('db-0', { ...home, claims: ['data'], nodeName: 'home', controller }), ofPod),
          podStatus,
        ),
        workload('StatefulSet', 'db', { ...home, pod: { claims: ['data'] } }),
      ];
      const isReady =
        podStatus.phase === 'Running' && podStatus.conditions?.[0].status === 'True' && !ofPod.deletionTimestamp;
      const hasItsSize =
        isBound && claimStatus.phase === 'Bound' && ['2Gi', '3Gi'].includes(claimStatus.capacity?.storage);
      const isShort = isBound && claimStatus.capacity?.storage === '1Gi';
      // A finished pod is history to a claim, a volume and a namespace.
      const isHistory = ['Succeeded', 'Failed'].includes(podStatus.phase);
      const cluster = fileOf(
        objects
          .flat(Infinity)
          .map((each) => JSON.stringify(each))
          .join('\n'),
      );

      for (const target of ['pod/db-0', 'sts/db', 'pvc/data', 'pv/pv-shop-data', 'ns/shop']) {
        const explanation = await explainTarget(target, { cluster, ...home });
        const mayBeHealthy = /^(pv|ns)/.test(target) ? hasItsSize && (isReady || isHistory) : isReady && !isShort;
        if (!mayBeHealthy) expect([target, explanation.answer]).not.toEqual([target, 'healthy']);
        expect(asText(explanation).includes('storage is healthy') && explanation.answer !== 'healthy').toBe(false);
        seen[explanation.answer]++;
      }
    },
  );
  await fc.assert(property, { seed: 24, numRuns: Number(process.env.PROPERTY_RUNS ?? 120) });
  for (const [answer, count] of Object.entries(seen)) expect(count, answer).toBeGreaterThan(10);
});
