// Each piece of advice is followed as printed, and the end state is checked.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { boundClaim, byHostname, claim, EBS, freeVolume, localClaim, node } from '../../support/objects.js';
import { nodeTaking, pod, storageClass, workload } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { adviceOn, paste } from '../support/advice.js';
import { podOf } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

/** With no kubelet, only such a pod goes when it is deleted. */
const QUICK = { terminationGracePeriodSeconds: 0 };
const disks = storageClass('disks', EBS, { isDefault: true });
/** A new claim takes one of these, as it would get an empty volume from a provisioner. */
const emptyVolumes = ['empty-1', 'empty-2'].map((name) => freeVolume(name, { storageClassName: 'disks' }));

function withData(name, persistentVolumeReclaimPolicy) {
  const [volume, itsClaim] = boundClaim(name, { storageClassName: 'disks' });
  return [{ ...volume, spec: { ...volume.spec, persistentVolumeReclaimPolicy } }, itsClaim];
}

/** Resolves to the pod of this app that has a node, once it is another than `old`. */
const placedPodOf = (app, old?) =>
  eventually(async () => {
    const found = await podOf(app);
    return found.spec.nodeName && found.metadata.uid !== old?.metadata.uid && found;
  });

async function expectOnOldVolume([volume, itsClaim]) {
  const [storedVolume, { metadata, spec }] = await Promise.all([volume, itsClaim].map(lab.api.read));
  expect([spec.volumeName, metadata.deletionTimestamp]).toEqual([volume.metadata.name, undefined]);
  expect(storedVolume).toMatchObject({
    spec: { claimRef: { uid: metadata.uid }, persistentVolumeReclaimPolicy: volume.spec.persistentVolumeReclaimPolicy },
    status: { phase: 'Bound' },
  });
  expect(storedVolume.metadata.deletionTimestamp).toBeUndefined();
}

describe('the steps for a claim that is being deleted leave the pod on its old volume', () => {
  test('under a StatefulSet, which creates both of its claims again by itself', async () => {
    const both = [withData('data-db-0', 'Delete'), withData('wal-db-0', 'Retain')];
    const set = workload('StatefulSet', 'db', { templates: { data: {}, wal: {} }, pod: QUICK });
    await lab.given([nodeTaking('a', 25), disks, both, emptyVolumes, set]);
    const old = await placedPodOf('db');
    for (const [, itsClaim] of both) await lab.api.remove(itsClaim);

    const { id, commands } = await adviceOn('pvc/wal-db-0');
    await paste(commands);

    expect(id).toBe('stuck/claim-deleted');
    await placedPodOf('db', old);
    for (const each of both) await expectOnOldVolume(each);
  });

  test('under a StatefulSet whose template asks for more than the volume has', async () => {
    const data = withData('data-big-0', 'Delete');
    const larger = { resources: { requests: { storage: '9Ti' } } };
    const set = workload('StatefulSet', 'big', { templates: { data: larger }, pod: QUICK });
    await lab.given([nodeTaking('a', 25), disks, data, set]);
    const old = await placedPodOf('big');
    await lab.api.remove(data[1]);

    await paste((await adviceOn('pvc/data-big-0')).commands);

    await placedPodOf('big', old);
    await expectOnOldVolume(data);
  });

  test.each([
    ['that a finished pod holds too', 'Delete', false],
    ['whose volume was deleted too', 'Delete', true],
  ])("for a Deployment's claim %s", async (_, policy, isVolumeDeleted) => {
    const data = withData('data', policy);
    const web = workload('Deployment', 'web', { strategy: { type: 'Recreate' }, pod: { claims: ['data'], ...QUICK } });
    const backup = pod('backup', { claims: ['data'], nodeName: 'a', ...QUICK });
    await lab.given([nodeTaking('a', 25), disks, data, emptyVolumes, web, backup, pod('other', { nodeName: 'a' })]);
    await lab.api.setStatus(backup, { phase: 'Succeeded' });
    const old = await placedPodOf('web');
    await lab.api.setStatus(pod(old.metadata.name), { phase: 'Running' });
    for (const object of isVolumeDeleted ? data : [data[1]]) await lab.api.remove(object);

    await paste((await adviceOn(`pod/${old.metadata.name}`)).commands);

    await placedPodOf('web', old);
    await expectOnOldVolume(data);
    expect((await lab.api.read(pod('other'))).metadata.deletionTimestamp).toBeUndefined();
  });
});

test.each(['data', 'renamed'])('a new claim named %s gets the Released volume that it asks for', async (name) => {
  const data = withData('data', 'Retain');
  await lab.given([nodeTaking('a', 25), disks, data]);
  await lab.api.remove(data[1]);
  await eventually(async () => (await lab.api.read(data[0])).status.phase === 'Released');
  const created = claim(name, { volumeName: 'pv-data' });
  await lab.api.create(created);

  const { id, commands } = await adviceOn(`pvc/${name}`);
  // By itself the controller looks at a waiting claim only every 15 s.
  const touch = () => lab.api.patch(created, { metadata: { annotations: { touched: randomUUID() } } });
  await Promise.all([paste(commands), eventually(async () => (await touch()).status.phase === 'Bound')]);

  expect(id).toBe('stuck/volume-released');
  await expectOnOldVolume([data[0], created]);
});

test("the docs' steps for a lost node start the pod on an empty volume, and keep the old one", async () => {
  const [volume, itsClaim] = localClaim('data', [byHostname('lost')], { storageClassName: 'disks' });
  volume.spec.persistentVolumeReclaimPolicy = 'Delete';
  await lab.given([node('a'), disks, volume, itsClaim, emptyVolumes]);
  await lab.api.create(workload('Deployment', 'db', { pod: { claims: ['data'], ...QUICK } }));
  const old = await podOf('db');
  const [, script] = /## When a node is lost[^]*?```sh\n([^]*?)```/.exec(readFileSync('docs/local-volume.md', 'utf8'));

  await paste([`set -e\n${script.replace('POD', old.metadata.name)}`]);
  await lab.api.create(claim('data'));

  await placedPodOf('db', old);
  expect((await lab.api.read(itsClaim)).spec.volumeName).toMatch(/^empty-/);
  expect(await lab.api.read(volume)).toMatchObject({
    spec: { persistentVolumeReclaimPolicy: 'Retain' },
    status: { phase: 'Released' },
  });
});

test('the out-of-service taint is offered once, and its removal waits until the node has recovered', async () => {
  const setReady = (status) => lab.api.setStatus(node('a'), { conditions: [{ type: 'Ready', status }] });
  const taints = async () => (await lab.api.read(node('a'))).spec.taints?.map(({ key }) => key) ?? [];
  await lab.given([nodeTaking('a', 25), boundClaim('data'), pod('app', { claims: ['data'], nodeName: 'a' })]);
  await setReady('Unknown');

  const [taint, untaint] = (await adviceOn('pod/app')).commands;
  await paste([taint]);
  const removal = paste([untaint]);

  expect((await adviceOn('pod/app')).commands).toEqual(['kubectl describe node a', untaint]);
  expect(await taints()).toEqual(['node.kubernetes.io/out-of-service']);
  await setReady('True');
  await removal;
  expect(await taints()).toEqual([]);
});

test("the API server takes each of sharing/rollout's remedies, and the warning then goes", async () => {
  await lab.given([nodeTaking('a', 25), nodeTaking('b', 25), boundClaim('data')]);
  const web = (strategy?) => workload('Deployment', 'web', { paused: true, strategy, pod: { claims: ['data'] } });
  const change = (strategy) =>
    lab.cluster.kubectl(['patch', 'deployment/web', '--type=merge', '-p', JSON.stringify({ spec: { strategy } })]);
  const silent = { code: 0, stderr: '' };

  expect((await lab.apply(web(), '--server-side')).warnings.join()).toContain(
    'Set strategy.rollingUpdate.maxUnavailable to 1. Or set strategy.type to Recreate and remove strategy.rollingUpdate.',
  );

  expect((await change({ type: 'Recreate' })).stderr).toContain('spec.strategy.rollingUpdate: Forbidden');
  expect(await lab.apply(web({ rollingUpdate: { maxUnavailable: 1 } }), '--server-side')).toMatchObject(silent);
  expect(await change({ type: 'Recreate', rollingUpdate: null })).toMatchObject(silent);
});
