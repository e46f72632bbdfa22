import { describe, expect, test } from 'vitest';
import { byHostname, claim, claimTemplates, ephemerals, localClaim, node } from '../../support/objects.js';
import { nodeTaking, pod, storageClass, workload } from '../../support/objects.js';
import { boundClaims, names } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const denial = (needed, limit) =>
  `denied the request: attach-limit: needs ${needed} ebs.csi.aws.com volumes on one node, but the 2 nodes it can run on take at most ${limit} (m5.large, reported by CSINode). Use ${limit} or fewer claims, allow a larger instance type, or list a larger node group under \`pools\`. [attach-limit/exceeded]`;

const nodesTaking = (limit) => [
  ['a', 'b'].map((name) => nodeTaking(name, limit, { type: 'm5.large' })),
  storageClass('gp3', undefined, { isDefault: true }),
];

async function expectDenied(object, message) {
  for (const flags of [[], ['--dry-run=server']]) {
    const { code, stderr } = await lab.apply(object, ...flags);
    expect(stderr, `${object.kind} ${flags}`).toContain(message);
    expect(code).toBe(1);
  }
  expect(await lab.api.read(object)).toBeUndefined();
}

describe('kubectl apply and its server dry run print the denial', () => {
  test('of a Pod with 30 claims on nodes that take 25, and admit one with 25', async () => {
    await lab.given([nodesTaking(25), boundClaims(names(15)), names(15, 'unbound').map((name) => claim(name))]);
    const claims = [...names(15), ...names(15, 'unbound')];

    await expectDenied(pod('db', { claims }), denial(30, 25));
    expect(await lab.apply(pod('db', { claims: claims.slice(5) }))).toMatchObject({ code: 0, stderr: '' });
  });

  test('of a StatefulSet with 30 claim templates', async () => {
    await lab.given(nodesTaking(25));
    await expectDenied(workload('StatefulSet', 'db', { templates: claimTemplates(30) }), denial(30, 25));
  });

  test('of every other kind of workload', async () => {
    await lab.given(nodesTaking(25));
    for (const kind of ['Deployment', 'DaemonSet', 'ReplicaSet', 'ReplicationController', 'Job', 'CronJob']) {
      await expectDenied(workload(kind, 'app', { pod: { volumes: ephemerals(30) } }), denial(30, 25));
    }
  });

  test('of 17 claim templates where every node reports 16', async () => {
    await lab.given(nodesTaking(16));
    const statefulSet = (n) => workload('StatefulSet', 'db', { templates: claimTemplates(n) });

    await expectDenied(statefulSet(17), denial(17, 16));
    expect(await lab.apply(statefulSet(16), '--dry-run=server')).toMatchObject({ code: 0, stderr: '' });
  });

  test("of a nodeName that is not the local volume's node", async () => {
    await lab.given([node('a'), node('b'), localClaim('data', [byHostname('a')])]);
    await expectDenied(
      pod('db', { claims: ['data'], nodeName: 'b' }),
      "local-volume: the local volume of claim data is on node a, but the pod's nodeName is b.",
    );
  });
});

test('nodeName with a claim that waits for the scheduler gets a warning', async () => {
  await lab.given([nodesTaking(25), claim('data')]);

  expect(await lab.apply(pod('db', { claims: ['data'], nodeName: 'a' }))).toMatchObject({
    code: 0,
    warnings: [
      'local-volume: nothing will provision claim data: WaitForFirstConsumer waits for the scheduler, which nodeName bypasses. Use node affinity instead of nodeName. [local-volume/never-provisioned]',
    ],
  });
});
