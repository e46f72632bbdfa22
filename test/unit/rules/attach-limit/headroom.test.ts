import { describe, expect, test } from 'vitest';
import { ATTACHMENTS, PODS } from '../../../../webhook/view/index.js';
import { attachment, boundClaim, CINDER, claim, EBS, ephemerals, nodeTaking, pod } from '../../../support/objects.js';
import { storageClass, times, workload } from '../../../support/objects.js';
import { fill, webhookOver } from '../../../support/webhook.js';

const gp3 = storageClass('gp3', EBS, { isDefault: true });
const occupants = (n, nodeName, driver?) =>
  times(n, (i) => [boundClaim(`used${i}`, { driver }), pod(`busy${i}`, { nodeName, claims: [`used${i}`] })]);
const oneMore = pod('p', { volumes: ephemerals(1) });

describe('a declared limit of 3, and four nodes', () => {
  const cinder = (name, options) => nodeTaking(name, null, { driver: CINDER, ...options });
  const labels = { disks: 'yes' };
  const webhook = webhookOver(
    [
      [cinder('a', { labels, unschedulable: true }), cinder('b'), cinder('c'), cinder('d', { labels })],
      occupants(3, 'd', CINDER),
      storageClass('cinder', CINDER, { isDefault: true }),
    ],
    { limits: [{ driver: CINDER, max: 3 }] },
  );
  const needing = (n) => pod('p', { nodeSelector: labels, volumes: ephemerals(n) });

  test('one claim is admitted, with the nodes counted by cause', async () => {
    const { allowed, warnings } = await webhook.admit(needing(1));
    expect(allowed).toBe(true);
    expect(warnings).toEqual([
      'attach-limit: needs 1 cinder.csi.openstack.org volume, but no node has room now: 1 full (limit 3, declared in `limits`), 1 cordoned, 2 outside its selector. Add a node, or free a slot. [attach-limit/no-room]',
    ]);
  });

  test('four claims are denied', async () => {
    expect((await webhook.admit(needing(4))).denial).toContain('the 2 nodes it can run on take at most 3');
  });
});

describe('free slots', () => {
  test('a leftover attachment is not offered where its slot would not be enough', async () => {
    const leftover = [boundClaim('old'), attachment('csi-left', 'a', 'pv-old')];
    const db = workload('Deployment', 'db', { replicas: 40, pod: { volumes: ephemerals(10) } });
    expect(
      (await webhookOver([gp3, nodeTaking('a', 25, { type: 'm5.2xlarge' }), leftover]).admit(db)).warnings,
    ).toEqual([
      'attach-limit: only 2 of 40 new pods fit now: each needs 10 ebs.csi.aws.com volumes, and its 1 node takes at most 25 (m5.2xlarge, reported by CSINode). Add nodes, or the rest will wait. [attach-limit/replicas]',
    ]);
  });

  test('a leftover attachment is named', async () => {
    const leftover = [boundClaim('old'), attachment('csi-left', 'a', 'pv-old')];
    const { warnings } = await webhookOver([gp3, nodeTaking('a', 26), occupants(25, 'a'), leftover]).admit(oneMore);
    expect(warnings).toEqual([
      'attach-limit: needs 1 ebs.csi.aws.com volume, but no node has room now: 1 full (limit 26, reported by CSINode). No pod uses VolumeAttachment csi-left; detaching frees 1 slot. [attach-limit/no-room]',
    ]);
  });

  test.each([
    ['a volume that a pod and an attachment both name', [attachment('va', 'a', 'pv-used0')]],
    ['a claim that two pods share', [pod('twin', { nodeName: 'a', claims: ['used0'] })]],
    [
      'a finished pod',
      [boundClaim('x'), { ...pod('done', { nodeName: 'a', claims: ['x'] }), status: { phase: 'Failed' } }],
    ],
    ['an unscheduled pod', [boundClaim('x'), pod('pending', { claims: ['x'] })]],
  ])('%s takes no further slot', async (_, objects) => {
    const { warnings } = await webhookOver([gp3, nodeTaking('a', 2), occupants(1, 'a'), objects]).admit(oneMore);
    expect(warnings).toEqual([]);
  });

  test('a full node has room for a pod whose volume is already there', async () => {
    const webhook = webhookOver([nodeTaking('a', 2), occupants(3, 'a')]);
    expect((await webhook.admit(pod('p', { claims: ['used1'] }))).warnings).toEqual([]);
  });

  test('a pool that can grow has room', async () => {
    const pools = [{ labels: {}, limits: { [EBS]: 5 } }];
    expect((await webhookOver([gp3, nodeTaking('a', 1), occupants(1, 'a')], { pools }).admit(oneMore)).ids).toEqual([]);
  });

  test('the count follows pods, claims and attachments as they change', async () => {
    const webhook = webhookOver([gp3, nodeTaking('a', 1), pod('early', { nodeName: 'a', claims: ['late'] })]);
    const isFull = async () => (await webhook.admit(oneMore)).ids.includes('attach-limit/no-room');
    expect(await isFull()).toBe(false);
    fill(webhook.view, [claim('late')]);
    expect(await isFull()).toBe(true);
    fill(webhook.view, [boundClaim('late'), attachment('va', 'a', 'pv-late')]);
    webhook.view.table(PODS).delete('default/early');
    expect(await isFull()).toBe(true);
    webhook.view.table(ATTACHMENTS).delete('va');
    expect(await isFull()).toBe(false);
  });
});

describe('replicas', () => {
  const statefulSet = (replicas) => workload('StatefulSet', 'db', { replicas, templates: { data: {} } });
  const claims = (n) => times(n, (i) => boundClaim(`data-db-${i}`));
  const running = (n) =>
    times(n, (i) =>
      pod(`db-${i}`, { nodeName: 'a', claims: [`data-db-${i}`], controller: { kind: 'StatefulSet', name: 'db' } }),
    );
  const warningsFor = async (object, existing = []) =>
    (await webhookOver([gp3, nodeTaking('a', 22), existing]).admit(object)).warnings;

  test.each([
    ['new claims', []],
    ['claims that exist', claims(26)],
  ])('says how many of 26 fit, with %s', async (_, existing) => {
    expect(await warningsFor(statefulSet(26), existing)).toEqual([
      'attach-limit: only 22 of 26 new pods fit now: each needs 1 ebs.csi.aws.com volume, and its 1 node takes at most 22 (reported by CSINode). Add nodes, or the rest will wait. [attach-limit/replicas]',
    ]);
  });

  test('replicas that already run are not counted twice', async () => {
    expect(await warningsFor(statefulSet(22), [claims(20), running(20)])).toEqual([]);
    expect((await warningsFor(statefulSet(26), [claims(20), running(20)]))[0]).toContain('only 2 of 6 new pods');
  });

  test("nor are a Deployment's, whichever ReplicaSet has them", async () => {
    const options = {
      nodeName: 'a',
      labels: { 'pod-template-hash': 'abc' },
      controller: { kind: 'ReplicaSet', name: 'web-abc' },
    };
    const pods = times(22, (i) => [boundClaim(`c${i}`), pod(`web-abc-${i}`, { ...options, claims: [`c${i}`] })]);
    const web = workload('Deployment', 'web', { replicas: 22, pod: { volumes: ephemerals(1) } });
    expect(await warningsFor(web, pods)).toEqual([]);
  });

  test('replicas that share one claim share its slot', async () => {
    const web = workload('Deployment', 'web', { replicas: 100, pod: { claims: ['shared'] } });
    expect(await warningsFor(web, boundClaim('shared'))).toEqual([]);
  });
});
