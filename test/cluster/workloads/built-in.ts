import { describe, expect, test } from 'vitest';
import { boundClaim, byHostname, claimTemplates, ephemerals, localClaim, node } from '../../support/objects.js';
import { nodeTaking, storageClass, termsOf, workload } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { boundClaims, names } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const defaultClass = storageClass('gp3', undefined, { isDefault: true });

const podsOnceThereAre = (n) =>
  eventually(async () => {
    const pods = await lab.api.list('Pod');
    return pods.length === n && pods;
  });

describe('workloads', () => {
  test('one that already violates a rule can be scaled down, relabelled and finalized', async () => {
    const deployment = workload('Deployment', 'old', { replicas: 3, paused: true, pod: { claims: names(3) } });
    deployment.metadata.finalizers = ['example.com/one', 'example.com/two'];
    await lab.given([boundClaims(names(3)), deployment, nodeTaking('a', 2)]);
    const twin = await lab.apply({ ...deployment, metadata: { name: 'twin' } });
    expect(twin.stderr).toContain('denied the request');

    for (const command of [
      'scale deployment/old --replicas=2',
      'patch deployment/old -p {"spec":{"replicas":1}}',
      'label deployment/old team=storage',
      'set image deployment/old app=localhost/busybox:next',
      'patch deployment/old --type=json -p [{"op":"remove","path":"/metadata/finalizers/0"}]',
      'delete deployment/old --wait=false',
      'patch deployment/old --type=json -p [{"op":"remove","path":"/metadata/finalizers/0"}]',
    ]) {
      expect(await lab.cluster.kubectl(command.split(' ')), command).toMatchObject({ code: 0 });
    }
    expect(await lab.api.read(deployment)).toBeUndefined();
  });

  test('an update that brings a new denial is refused', async () => {
    const deployment = (n) => workload('Deployment', 'growing', { pod: { claims: names(n) } });
    await lab.given([nodeTaking('a', 2), boundClaims(names(3))]);

    expect(await lab.apply(deployment(2))).toMatchObject({ code: 0, stderr: '' });
    expect((await lab.apply(deployment(3))).stderr).toMatch(/denied the request: attach-limit: needs 3 /);
  });

  test('an ordinal that cannot run does not hold up the others', async () => {
    const [onA, onB] = [[byHostname('a')], [byHostname('b')]];
    const claims = [0, 1, 2, 3].map((i) => [
      localClaim(`data0-db-${i}`, onA),
      localClaim(`data1-db-${i}`, i === 1 ? onB : onA),
    ]);
    await lab.given([node('a'), node('b'), claims]);

    const { code, warnings } = await lab.apply(
      workload('StatefulSet', 'db', { replicas: 4, podManagementPolicy: 'Parallel', templates: claimTemplates(2) }),
    );

    expect(code).toBe(0);
    expect(warnings).toEqual([
      expect.stringMatching(/^local-volume: pod db-1 cannot run with its present claims: .*conflict\]$/),
      expect.stringContaining('move one replica at a time'),
    ]);
    expect(await lab.placed(3)).toEqual({ a: 3 });
    expect((await lab.api.list('Pod')).map(({ spec }) => spec.nodeName)).toEqual(['a', undefined, 'a', 'a']);
  });

  test('a DaemonSet whose pod fits half the nodes gets all its pods', async () => {
    const nodes = Object.entries({ a: 2, b: 8, c: 2, d: 8 }).map(([name, limit]) => nodeTaking(name, limit));
    await lab.given([nodes, boundClaims(names(3), { accessModes: ['ReadWriteMany'] })]);

    const { code, warnings } = await lab.apply(workload('DaemonSet', 'agent', { pod: { claims: names(3) } }));

    expect(code).toBe(0);
    expect(warnings).toEqual([expect.stringMatching(/2 nodes that it can run on take at most 2 .*some-too-small\]$/)]);
    await podsOnceThereAre(4);
    expect(await lab.placed(2)).toEqual({ b: 1, d: 1 });
  });

  test("a StatefulSet's pod is judged by the claims made just before it, which the view lacks", async () => {
    await lab.given([nodeTaking('a', 1, { type: 'small' }), nodeTaking('b', 8, { type: 'large' }), defaultClass]);
    const statefulSet = workload('StatefulSet', 'fresh', {
      templates: claimTemplates(2, { size: '500Gi' }),
    });

    const [created] = await lab.proxy.holdingBack(['persistentvolumeclaims'], async () => {
      await lab.api.create(statefulSet);
      return podsOnceThereAre(1);
    });

    expect(termsOf(created)).toMatchObject([{ matchExpressions: [{ operator: 'NotIn', values: ['small'] }] }]);
  });

  test('a pod is not denied for a claim that was replaced a moment ago', async () => {
    const [volume, stale] = localClaim('data', [byHostname('a')]);
    await lab.given([node('a'), node('b'), volume, stale]);
    const onB = workload('Deployment', 'moved', { pod: { claims: ['data'], nodeName: 'b' } });
    expect((await lab.apply(onB)).stderr).toContain('[local-volume/conflict]');

    await lab.proxy.holdingBack(['persistentvolumeclaims', 'persistentvolumes'], async () => {
      await lab.api.remove(stale);
      await eventually(async () => !(await lab.api.read(stale)));
      await lab.api.createAll(boundClaim('data', { volumeName: 'replacement' }));
      expect(await lab.apply(onB)).toMatchObject({ code: 0, stderr: '' });
    });
  });

  test('a template is never patched, though its pods are', async () => {
    await lab.given([nodeTaking('a', 1, { type: 'small' }), nodeTaking('b', 8, { type: 'large' }), defaultClass]);

    const stored = await lab.api.create(workload('Deployment', 'web', { pod: { volumes: ephemerals(2) } }));

    expect(termsOf(stored.spec.template)).toBeUndefined();
    expect(termsOf((await podsOnceThereAre(1))[0])).toHaveLength(1);
  });
});
