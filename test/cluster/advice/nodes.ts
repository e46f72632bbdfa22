// The steps for a node that is dead, lost, cordoned or full.
import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { EBS_IS_FULL } from '../../support/attach-errors.js';
import { boundClaim, byHostname, EBS, eventOn, isIn, localClaim, node, nodeTaking } from '../../support/objects.js';
import { pod, term, workload, ZONE } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { attaching, startAttacher } from '../support/attacher.js';
import { markRunning, preferring } from '../support/fixtures.js';
import { lab } from '../support/lab.js';
import {
  adviceOn,
  attempt,
  disks,
  emptyVolumes,
  follow,
  paste,
  placedPodOf,
  QUICK,
  report,
  setReady,
} from './support.js';

test.each([
  ['Deployment', 'data', { strategy: { type: 'Recreate' }, pod: { claims: ['data'], ...QUICK } }],
  ['StatefulSet', 'data-db-0', { templates: { data: {} }, pod: QUICK }],
])("a %s's pod leaves a lost node for an empty volume, and the old one is kept", async (kind, name, spec) => {
  const [volume, itsClaim] = localClaim(name, [byHostname('lost')], { storageClassName: 'disks' });
  volume.spec.persistentVolumeReclaimPolicy = 'Delete';
  await lab.given([node('a'), node('lost'), disks, volume, itsClaim, emptyVolumes, workload(kind, 'db', spec)]);
  const old = await placedPodOf('db');
  await markRunning(old);
  await setReady(node('lost'), 'Unknown');

  await paste((await adviceOn(`${kind}/db`, 'stuck/local-node-unreachable')).alternative);
  // The lab runs no controller that deletes the pods of a node that is gone.
  await lab.api.remove(old);
  await follow(`${kind}/db`, 'local-volume/node-gone');

  expect((await placedPodOf('db', old)).spec.nodeName).toBe('a');
  expect((await lab.api.read(itsClaim)).spec.volumeName).toMatch(/^empty-/);
  expect(await lab.api.read(volume)).toMatchObject({
    spec: { persistentVolumeReclaimPolicy: 'Retain' },
    status: { phase: 'Released' },
  });
});

test('the out-of-service taint is offered once, and its removal waits until the node has recovered', async () => {
  const taints = async () => (await lab.api.read(node('a'))).spec.taints?.map(({ key }) => key) ?? [];
  await lab.given([nodeTaking('a', 25), boundClaim('data'), pod('app', { claims: ['data'], nodeName: 'a' })]);
  await setReady(node('a'), 'Unknown');

  const [taint, untaint] = (await adviceOn('pod/app', 'stuck/node-unreachable')).commands;
  await paste([taint]);
  const removal = paste([untaint]);

  expect((await adviceOn('pod/app', 'stuck/node-unreachable')).commands).toEqual(['kubectl describe node a', untaint]);
  expect(await taints()).toEqual(['node.kubernetes.io/out-of-service']);
  await setReady(node('a'), 'True');
  await removal;
  expect(await taints()).toEqual([]);
});

test("a pod starts once the cordoned node in its volume's zone is open", async () => {
  const app = pod('app', { claims: ['data'] });
  const closed = nodeTaking('b', 25, { labels: { [ZONE]: 'b' }, unschedulable: true });
  await lab.given([nodeTaking('a', 25), closed, boundClaim('data', { terms: [term(isIn(ZONE, 'b'))] }), app]);

  await follow('node/b', 'topology/node-unavailable');

  expect(await lab.api.nodeOf(app)).toBe('b');
});

test('a pod leaves a node that refuses its attach, although it prefers that node, which is open again after', async () => {
  const spec = { claims: ['data'], affinity: preferring('full'), ...QUICK };
  await lab.given([
    ['full', 'other'].map((name) => attaching(nodeTaking(name, 25))),
    boundClaim('data', { volumeName: randomUUID() }),
  ]);
  startAttacher(({ nodeName }) => (nodeName === 'full' ? EBS_IS_FULL : undefined));
  await lab.api.create(workload('Deployment', 'web', { strategy: { type: 'Recreate' }, pod: spec }));
  const old = await placedPodOf('web');

  await follow('deploy/web', 'attach-limit/attach-refused');

  expect([old.spec.nodeName, (await placedPodOf('web', old)).spec.nodeName]).toEqual(['full', 'other']);
  expect((await lab.api.read(node('full'))).spec.unschedulable).toBeUndefined();
});

test("only the dead plugin is restarted, and not another driver's or another node's", async () => {
  const plugin = (name, driver) => {
    const paths = ['plugins_registry/', `plugins/${driver}/`];
    const volumes = paths.map((path, i) => ({ name: `p${i}`, hostPath: { path: `/var/lib/kubelet/${path}` } }));
    return workload('DaemonSet', name, { pod: { volumes, ...QUICK } });
  };
  const app = pod('app', { claims: ['data'], nodeName: 'a' });
  const plugins = [plugin('ebs', EBS), plugin('other', `${EBS}.other`)];
  await lab.given([nodeTaking('a', 25), nodeTaking('b', 25), boundClaim('data'), plugins, app]);
  await lab.placed(5);
  const before = await lab.api.list('Pod');
  const error = 'dial unix /var/lib/kubelet/plugins/ebs.csi.aws.com/csi.sock: connect: connection refused';
  await report(eventOn(app, 'FailedMount', `MountVolume.MountDevice failed for volume "pv-data" : ${error}`));

  expect(await follow('pod/app', 'stuck/mount-failed')).toMatch(/^default +ebs-/m);

  await eventually(async () => (await lab.api.list('Pod')).length === 5);
  const left = (await lab.api.list('Pod')).map(({ metadata }) => metadata.uid);
  const gone = before.filter(({ metadata }) => !left.includes(metadata.uid));
  expect(gone.map(({ metadata, spec }) => `${metadata.labels.app} on ${spec.nodeName}`)).toEqual(['ebs on a']);
});

test('a bare pod that is saved before a drain runs on another node after it', async () => {
  const bare = pod('bare', { claims: ['data'], affinity: preferring('a'), ...QUICK });
  await lab.given([nodeTaking('a', 25), nodeTaking('b', 25), boundClaim('data'), bare]);
  expect(await lab.api.nodeOf(bare)).toBe('a');

  const [save, create] = (await attempt('stowage plan drain a')).stdout.match(/(?<=^ +\$ ).*/gm);
  await paste([save]);
  expect((await lab.cluster.kubectl(['drain', 'a', '--force'])).code).toBe(0);
  await paste([create]);

  expect(await lab.api.nodeOf(bare)).toBe('b');
});
