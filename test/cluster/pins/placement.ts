import { describe, expect, onTestFinished, test } from 'vitest';
import { boundClaim, byHostname, HOSTNAME, INSTANCE_TYPE, localClaim, node } from '../../support/objects.js';
import { nodeTaking, notIn, pod, requiring, term, termsOf, workload, ZONE } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { boundClaims, names, podOf } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const onNode = (nodeName, name = 'data', options?) => boundClaim(name, { terms: [byHostname(nodeName)], ...options });

/** Node a has too few CPUs for these, which Stowage does not look at: the pod is pinned, and then waits. */
const crowded = { ...node('a'), status: { allocatable: { cpu: '1', pods: '9' } } };
const large = { containers: [{ name: 'app', image: 'app', resources: { requests: { cpu: '2' } } }] };
const waiting = { claims: ['data'], ...large };

/** As LINSTOR does: the volume is recreated under its own name, for the same claim. */
async function moveVolume([volume]) {
  const { spec } = await lab.api.read(volume);
  await lab.api.remove(volume);
  await lab.api.patch(volume, { metadata: { finalizers: null } }).catch(() => undefined);
  await eventually(() => lab.api.create({ ...volume, spec: { ...volume.spec, claimRef: spec.claimRef } }));
}

const nodeOfApp = (app) => eventually(async () => (await podOf(app)).spec.nodeName);
const staleEventOn = (name) =>
  eventually(async () =>
    (await lab.eventsOn(name)).find(({ message }) => message.endsWith('[local-volume/stale-pin]')),
  );

const spreadOver = (topologyKey) => ({
  topologySpreadConstraints: [
    { maxSkew: 1, topologyKey, whenUnsatisfiable: 'DoNotSchedule', labelSelector: { matchLabels: { app: 'db' } } },
  ],
});
const isUnschedulable = async (object) =>
  (await lab.api.read(object)).status.conditions?.[0].reason === 'Unschedulable';

const recordOfPin = (claim = 'data') => ({
  'stowage.dev/patched': JSON.stringify({
    version: 1,
    'local-volume': { note: 'n', claims: [{ claim, volume: `pv-${claim}` }], added: byHostname('a') },
  }),
});

export function definePinTests({ given, hasStowage }) {
  test('a waiting pod gets a later, larger node of the type that it was kept off', async () => {
    const [roomy, itsCsiNode] = nodeTaking('b', 8, { type: 'large' });
    await given([
      nodeTaking('a', 1, { type: 'small' }),
      { ...roomy, status: crowded.status },
      itsCsiNode,
      boundClaims(names(2)),
    ]);
    await lab.api.create(workload('Deployment', 'db', { pod: { claims: names(2), ...large } }));
    expect(termsOf(await podOf('db'))).toEqual(hasStowage ? [term(notIn(INSTANCE_TYPE, 'small'))] : undefined);

    await lab.api.createAll(nodeTaking('c', 2, { type: 'small' }));

    expect(await nodeOfApp('db')).toBe('c');
  });

  describe('a waiting pod follows its volume', () => {
    test.each(['Deployment', 'ReplicationController', 'StatefulSet'])('under a %s', async (kind) => {
      await given([crowded, node('b'), onNode('a')]);
      await lab.api.create(workload(kind, 'db', { pod: waiting }));
      expect(termsOf(await podOf('db'))).toEqual(hasStowage ? [byHostname('a')] : undefined);

      await moveVolume(onNode('b'));

      expect(await nodeOfApp('db')).toBe('b');
    });

    test.each(['default-scheduler', 'renamed-scheduler'])(
      'under a Job of %s, which loses no pod',
      async (schedulerName) => {
        await given([crowded, node('b'), onNode('a')]);
        await lab.api.create(workload('Job', 'once', { backoffLimit: 0, pod: { ...waiting, schedulerName } }));
        const { metadata } = await podOf('once');

        await moveVolume(onNode('b'));

        expect(await lab.api.nodeOf(pod(metadata.name))).toBe('b');
      },
    );

    test('bare, when its driver is not known to keep volumes on their node', async () => {
      const replicated = { driver: 'replicated.example.com' };
      await given([crowded, node('b'), onNode('a', 'data', replicated), localClaim('fixed', [byHostname('b')])]);
      const moving = await lab.api.create(pod('moving', waiting));
      const staying = await lab.api.create(pod('staying', { claims: ['fixed'] }));
      await eventually(() => isUnschedulable(moving));

      await moveVolume(onNode('b', 'data', replicated));

      expect(await Promise.all([moving, staying].map(lab.api.nodeOf))).toEqual(['b', 'b']);
      expect([moving, staying].map(termsOf)).toEqual([undefined, hasStowage ? [byHostname('b')] : undefined]);
    });

    test('under an unknown controller, or bare while its node is cordoned', async () => {
      await given([crowded, node('b'), node('c', { unschedulable: true }), onNode('a'), onNode('c', 'other')]);
      const controller = { apiVersion: 'tekton.dev/v1', kind: 'TaskRun', name: 'build' };
      const pods = [pod('task', { ...waiting, controller }), pod('bare', { claims: ['other'] })];
      await lab.api.createAll(pods);

      await Promise.all([moveVolume(onNode('b')), moveVolume(onNode('b', 'other'))]);

      expect(await Promise.all(pods.map(lab.api.nodeOf))).toEqual(['b', 'b']);
    });
  });

  describe('a required spread keeps its skew', () => {
    test.each(['default-scheduler', 'renamed-scheduler'])('on local volumes, under %s', async (schedulerName) => {
      await given([node('a'), node('b'), onNode('a', 'first'), onNode('a', 'second')]);
      const replica = (name) =>
        pod(name, { claims: [name], labels: { app: 'db' }, schedulerName, ...spreadOver(HOSTNAME) });

      expect(await lab.api.nodeOf(await lab.api.create(replica('first')))).toBe('a');
      await lab.api.create(replica('second'));

      await eventually(() => isUnschedulable(replica('second')));
    });

    test('beside a node that is too small', async () => {
      const inZone = (name, count) => nodeTaking(name, count, { type: name, labels: { [ZONE]: name } });
      await given([inZone('small', 1), inZone('large', 8), boundClaims(names(2))]);
      const replica = (name) => pod(name, { claims: names(2), labels: { app: 'db' }, ...spreadOver(ZONE) });

      expect(await lab.api.nodeOf(await lab.api.create(replica('first')))).toBe('large');
      await lab.api.create(replica('second'));

      await eventually(() => isUnschedulable(replica('second')));
    });
  });

  test('a network volume with the old affinity annotation is not tied to its node', async () => {
    const volumeAnnotations = {
      'volume.alpha.kubernetes.io/node-affinity': JSON.stringify(requiring(byHostname('gone')).nodeAffinity),
    };
    await given([
      node('b'),
      boundClaim('data', { source: { nfs: { server: 'nas.invalid', path: '/' } }, volumeAnnotations }),
    ]);

    expect(await lab.api.nodeOf(await lab.api.create(pod('db', { claims: ['data'] })))).toBe('b');
  });

  test("a forged record takes the pod past no policy's affinity", async () => {
    await given([nodeTaking('a', 8, { type: 'sandbox' }), nodeTaking('b', 8, { type: 'trusted' }), boundClaim('data')]);
    const excluded = [{ key: INSTANCE_TYPE, values: ['trusted'] }];
    const forged = [
      [recordOfPin(), byHostname('a')],
      [
        { 'stowage.dev/patched': JSON.stringify({ version: 1, 'attach-limit': { note: 'n', excluded } }) },
        term(notIn(INSTANCE_TYPE, 'trusted')),
      ],
    ];

    for (const [index, [annotations, policy]] of forged.entries()) {
      const stored = await lab.api.create(
        pod(`p${index}`, { claims: ['data'], annotations, affinity: requiring(policy) }),
      );
      expect([termsOf(stored), await lab.api.nodeOf(stored)]).toEqual([[policy], 'a']);
    }
  });

  // On stock Kubernetes no pod has a pin, or a record of one.
  if (!hasStowage) return;

  test("a restored pod with a version 1 record reaches its volume's new node", async () => {
    await given([node('a'), node('b'), localClaim('data', [byHostname('b')])]);
    const restored = pod('db', { claims: ['data'], annotations: recordOfPin(), affinity: requiring(byHostname('a')) });

    expect(await lab.api.nodeOf(await lab.api.create(restored))).toBe('b');
  });

  describe('a stale pin evicts no pod', () => {
    /** Once a pod that may be evicted has been, a sweep has passed over the others. Resolves to the evicted pods. */
    async function moveBesideWitness() {
      await lab.api.create(workload('ReplicaSet', 'witness', { pod: waiting }));
      await podOf('witness');
      const requests = await lab.proxy.requestsDuring(async () => {
        await moveVolume(onNode('b'));
        await nodeOfApp('witness');
      });
      return requests
        .filter(({ path }) => path.endsWith('/eviction'))
        .map(({ path }) => path.split('/').at(-2).split('-')[0]);
    }
    const pinnedByHand = { ...waiting, annotations: recordOfPin(), affinity: requiring(byHostname('a')) };

    test("that is bare, a Job's, or from a template with the pin, and an Event says why", async () => {
      await given([crowded, node('b'), onNode('a', 'data', { driver: 'topolvm.io' })]);
      await lab.api.createAll(
        pod('bare', { ...waiting, labels: { app: 'bare' } }),
        workload('Job', 'job', { pod: pinnedByHand }),
        workload('ReplicaSet', 'copied', { pod: pinnedByHand }),
      );
      const pods = await Promise.all(['bare', 'job', 'copied'].map(podOf));

      expect(new Set(await moveBesideWitness())).toEqual(new Set(['witness']));

      const events = await Promise.all(pods.map(({ metadata }) => staleEventOn(metadata.name)));
      expect(events.map(({ message }) => /evict it, as (.*?)[.,]/.exec(message)[1])).toEqual([
        'it has no controller',
        'a Job may not replace it',
        'the patch is in the template of its ReplicaSet',
      ]);
      expect(events[0].message).toContain('pinned for claim data, whose volume can now be used on node b');
    });

    test('that has the record without the pin, or is in a namespace that the webhook leaves out', async () => {
      const inSystem = { namespace: 'kube-system' };
      await given([crowded, node('b'), onNode('a')]);
      const unpinned = { claims: ['gone'], annotations: recordOfPin('gone') };
      const system = workload('ReplicaSet', 'system', {
        ...inSystem,
        pod: { ...pinnedByHand, annotations: undefined },
      });
      await lab.api.createAll(workload('ReplicaSet', 'unpinned', { pod: unpinned }), system);
      onTestFinished(() => lab.api.remove(system));
      const [{ metadata }] = await eventually(async () => {
        const pods = await lab.api.list('Pod', 'kube-system');
        return pods.length > 0 && pods;
      });
      await lab.api.patch(pod(metadata.name, inSystem), { metadata: { annotations: recordOfPin() } });
      await podOf('unpinned');

      expect(new Set(await moveBesideWitness())).toEqual(new Set(['witness']));
    });

    test('but one whose template has only a copy of the record follows its volume', async () => {
      await given([crowded, node('b'), onNode('a')]);
      await lab.api.create(workload('ReplicaSet', 'first', { pod: waiting }));
      const { annotations } = (await podOf('first')).metadata;
      await lab.api.create(workload('ReplicaSet', 'copy', { pod: { ...waiting, annotations } }));
      await podOf('copy');

      await moveVolume(onNode('b'));

      expect(await nodeOfApp('copy')).toBe('b');
    });
  });
}
