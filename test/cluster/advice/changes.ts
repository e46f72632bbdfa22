// The steps that grow a volume, raise a quota, or change a workload, a claim or a volume.
import { expect, onTestFinished, test } from 'vitest';
import { crashing } from '../../examples/inputs.js';
import { boundClaim, eventOn, HOSTNAME, nodeTaking, pod, quota, workload } from '../../support/objects.js';
import { eventually, STOWAGE } from '../../support/stowage.js';
import { markRunning, podOf } from '../support/fixtures.js';
import { lab } from '../support/lab.js';
import { adviceOn, disks, follow, paste, placedPodOf, QUICK, report, withData } from './support.js';

async function limitStorageTo(size) {
  const limit = quota('storage', { 'requests.storage': size });
  await lab.api.create(limit);
  onTestFinished(() => lab.api.remove(limit));
  await eventually(async () => (await lab.api.read(limit)).status.used);
}

const sizeAskedBy = ({ spec }) => spec.resources.requests.storage;

test("a StatefulSet's claims and its template grow past a quota, and its pods keep running", async () => {
  const claims = ['data-db-0', 'data-db-1'].map((name) => withData(name, 'Delete', { size: '10Gi' }));
  const set = workload('StatefulSet', 'db', {
    replicas: 2,
    podManagementPolicy: 'Parallel',
    templates: { data: { size: '10Gi' } },
  });
  await lab.given([nodeTaking('a', 25), disks, claims, set]);
  await limitStorageTo('20Gi');
  await lab.placed(2);
  await markRunning(pod('db-1'));
  await lab.api.setStatus(pod('db-0'), crashing({}, 'write /mnt/data/wal: no space left on device').status);
  const uids = async () => (await lab.api.list('Pod')).map(({ metadata }) => metadata.uid);
  const before = await uids();

  const { commands } = await adviceOn('pod/db-0', 'stuck/volume-full');
  // The lab has no driver, so this stands in for its resizer.
  const resized = eventually(async () => sizeAskedBy(await lab.api.read(claims[0][1])) === '15Gi').then(() =>
    lab.api.setStatus(claims[0][1], { capacity: { storage: '15Gi' } }),
  );
  await Promise.all([paste(commands), resized]);

  const { metadata, spec } = await lab.api.read(set);
  const sizes = [...(await lab.api.list('PersistentVolumeClaim')), ...spec.volumeClaimTemplates].map(sizeAskedBy);
  expect(sizes).toEqual(['15Gi', '15Gi', '15Gi']);
  await eventually(async () =>
    (await lab.api.list('Pod')).every((each) => each.metadata.ownerReferences[0].uid === metadata.uid),
  );
  expect(await uids()).toEqual(before);
});

test("after check's steps, a larger claim template is applied beside pods that keep running", async () => {
  const set = (size) => workload('StatefulSet', 'db', { templates: { data: { size } } });
  const data = withData('data-db-0', 'Delete', { size: '10Gi' });
  await lab.given([nodeTaking('a', 25), disks, data, set('10Gi')]);
  const { metadata } = await placedPodOf('db');
  expect((await lab.apply(set('20Gi'))).stderr).toContain('Forbidden');

  const { stdout } = await lab.cluster.run([...STOWAGE, 'check', '-'], { input: JSON.stringify(set('20Gi')) });
  await paste(stdout.match(/(?<=^ +\$ ).*/gm));

  expect((await lab.apply(set('20Gi'))).code).toBe(0);
  expect([sizeAskedBy(await lab.api.read(data[1])), (await podOf('db')).metadata.uid]).toEqual(['20Gi', metadata.uid]);
});

test("check's steps keep the pods and claims of a StatefulSet whose manifest leaves replicas to an autoscaler", async () => {
  const rest = { podManagementPolicy: 'Parallel', persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } };
  const set = (size) => workload('StatefulSet', 'db', { templates: { data: { size } }, ...rest });
  await lab.given([
    nodeTaking('a', 25),
    disks,
    [0, 1].map((i) => withData(`data-db-${i}`, 'Delete', { size: '10Gi' })),
  ]);
  await lab.apply(set('10Gi'));
  await lab.api.patch(set('10Gi'), { spec: { replicas: 2 } });
  await lab.placed(2);
  const state = async () =>
    (await lab.api.list('Pod')).map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp]);
  const before = await state();

  const { stdout } = await lab.cluster.run([...STOWAGE, 'check', '-'], { input: JSON.stringify(set('20Gi')) });
  await paste(stdout.match(/(?<=^ +\$ ).*/gm));

  expect((await lab.apply(set('20Gi'))).code).toBe(0);
  await eventually(async () => (await lab.api.read(set('20Gi'))).status.replicas === 2);
  expect([(await lab.api.read(set('20Gi'))).spec.replicas, await state()]).toEqual([2, before]);
});

test('a StatefulSet gets all its pods once its quota is raised', async () => {
  await lab.given([nodeTaking('a', 25), disks]);
  await limitStorageTo('15Gi');
  await lab.api.create(
    workload('StatefulSet', 'db', {
      replicas: 3,
      podManagementPolicy: 'Parallel',
      templates: { data: { size: '20Gi' } },
    }),
  );

  await follow('sts/db', 'stuck/quota');

  await expect.poll(async () => (await lab.api.list('Pod')).length, { timeout: 30_000 }).toBe(3);
});

test('a size that the driver refuses is lowered', async () => {
  const [volume, itsClaim] = withData('data', 'Delete', { size: '10Gi' });
  await lab.given([nodeTaking('a', 25), disks, volume, itsClaim]);
  await lab.api.patch(itsClaim, { spec: { resources: { requests: { storage: '900Ti' } } } });
  const refuse = (storage) => lab.api.setStatus(itsClaim, { allocatedResourceStatuses: { storage } });
  // Kubernetes 1.30 has another name for it.
  await refuse('ControllerResizeInfeasible').catch(() => refuse('ControllerResizeFailed'));

  await follow('pvc/data', 'stuck/resize-failed', 's/storage: 900Ti/storage: 20Gi/');

  expect(sizeAskedBy(await lab.api.read(itsClaim))).toBe('20Gi');
});

test("a volume's mount option is corrected", async () => {
  const [[volume, itsClaim], app] = [boundClaim('data'), pod('app', { claims: ['data'], nodeName: 'a' })];
  volume.spec.mountOptions = ['noatiem'];
  await lab.given([nodeTaking('a', 25), volume, itsClaim, app]);
  const error = "ext4: Unknown parameter 'noatiem'";
  await report(eventOn(app, 'FailedMount', `MountVolume.MountDevice failed for volume "pv-data" : ${error}`));

  await follow('pod/app', 'stuck/mount-failed', 's/noatiem/noatime/');

  expect((await lab.api.read(volume)).spec.mountOptions).toEqual(['noatime']);
});

test('a pod template that mounts a block volume is edited', async () => {
  const web = workload('Deployment', 'web', { strategy: { type: 'Recreate' }, pod: { claims: ['data'], ...QUICK } });
  await lab.given([nodeTaking('a', 25), web]);
  const old = await podOf('web');
  await lab.api.createAll(boundClaim('data', { volumeMode: 'Block' }));

  await follow('deploy/web', 'claim/volume-mode', 's/volumeMounts/volumeDevices/; s/mountPath/devicePath/');

  expect((await placedPodOf('web', old)).spec.containers[0].volumeDevices).toHaveLength(1);
});

test('a rolling update that waits for its own volume finishes', async () => {
  const onNode = (name) => ({ claims: ['data'], nodeSelector: { [HOSTNAME]: name }, ...QUICK });
  const web = (name) => workload('Deployment', 'web', { pod: onNode(name) });
  await lab.given([
    nodeTaking('a', 25),
    nodeTaking('b', 25),
    boundClaim('data', { accessModes: ['ReadWriteOncePod'] }),
    web('a'),
  ]);
  const old = await placedPodOf('web');
  await markRunning(old);
  await lab.api.patch(web('a'), web('b'));

  await follow('deploy/web', 'sharing/rollout');

  expect((await placedPodOf('web', old)).spec.nodeName).toBe('b');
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
