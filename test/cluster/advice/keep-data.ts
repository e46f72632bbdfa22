// The steps for claims that are being deleted, and for volumes that have lost their claim.
import { describe, expect, test } from 'vitest';
import { claim, freeVolume, namespace, nodeTaking, pod, storageClass, workload } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { lab } from '../support/lab.js';
import { adviceOn, attempt, disks, emptyVolumes, expectOnOldVolume, follow, paste } from './support.js';
import { placedPodOf, QUICK, withData } from './support.js';

const DELETED = 'stuck/claim-deleted';
const isReleased = (volume) => eventually(async () => (await lab.api.read(volume)).status.phase === 'Released');

describe('the steps for a claim that is being deleted leave the pod on its old volume', () => {
  test('under a StatefulSet, which creates both of its claims again by itself', async () => {
    const both = [withData('data-db-0', 'Delete'), withData('wal-db-0', 'Retain')];
    const set = workload('StatefulSet', 'db', { templates: { data: {}, wal: {} }, pod: QUICK });
    await lab.given([nodeTaking('a', 25), disks, both, emptyVolumes, set]);
    const old = await placedPodOf('db');
    for (const [, itsClaim] of both) await lab.api.remove(itsClaim);

    await follow('pvc/wal-db-0', DELETED);

    await placedPodOf('db', old);
    for (const each of both) await expectOnOldVolume(each);
  });

  test('under a StatefulSet whose template asks for more than the volume has', async () => {
    const data = withData('data-big-0');
    const set = workload('StatefulSet', 'big', { templates: { data: { size: '9Ti' } }, pod: QUICK });
    await lab.given([nodeTaking('a', 25), disks, data, set]);
    const old = await placedPodOf('big');
    await lab.api.remove(data[1]);

    await follow('pvc/data-big-0', DELETED);

    await placedPodOf('big', old);
    await expectOnOldVolume(data);
  });

  test.each([
    ['that a finished pod holds too', [1], 'pod', DELETED],
    ['whose volume was deleted too', [0, 1], 'pod', DELETED],
    ['of which only the volume was deleted', [0], 'pv/pv-data', 'stuck/volume-deleted'],
  ])("for a Deployment's claim %s", async (_, deleted, target, id) => {
    const data = withData('data');
    const web = workload('Deployment', 'web', { strategy: { type: 'Recreate' }, pod: { claims: ['data'], ...QUICK } });
    const backup = pod('backup', { claims: ['data'], nodeName: 'a', ...QUICK });
    await lab.given([nodeTaking('a', 25), disks, data, emptyVolumes, web, backup, pod('other', { nodeName: 'a' })]);
    await lab.api.setStatus(backup, { phase: 'Succeeded' });
    const old = await placedPodOf('web');
    await lab.api.setStatus(old, { phase: 'Running' });
    for (const index of deleted) await lab.api.remove(data[index]);

    await follow(target === 'pod' ? `pod/${old.metadata.name}` : target, id);

    await placedPodOf('web', old);
    await expectOnOldVolume(data);
    expect((await lab.api.read(pod('other'))).metadata.deletionTimestamp).toBeUndefined();
  });
});

test('a rescued claim takes its old manifest again', async () => {
  const [
    volume,
    {
      spec: { volumeName, ...spec },
      ...rest
    },
  ] = withData('data');
  const manifest = { ...rest, metadata: { name: 'data' }, spec };
  await lab.given([nodeTaking('a', 25), disks, volume]);
  await lab.apply(manifest);
  await lab.given([workload('Deployment', 'web', { pod: { claims: ['data'], ...QUICK } })]);
  await placedPodOf('web');
  await lab.api.remove(manifest);

  await follow('pvc/data', DELETED);

  expect((await lab.apply(manifest)).code).toBe(0);
  await expectOnOldVolume([volume, manifest]);
});

test('two claims and their volumes all come back, under a pod template with a nodeName', async () => {
  const both = ['one', 'two'].map((name) => withData(name));
  const spec = { claims: ['one', 'two'], nodeName: 'a', ...QUICK };
  await lab.given([
    nodeTaking('a', 25),
    disks,
    both,
    workload('Deployment', 'web', { strategy: { type: 'Recreate' }, pod: spec }),
  ]);
  await placedPodOf('web');
  for (const each of both.flat()) await lab.api.remove(each);

  await follow('deploy/web', DELETED);

  for (const each of both) await expectOnOldVolume(each);
});

test('a step that is pasted twice loses no saved copy, and a claim that it leaves Lost is repaired', async () => {
  const data = withData('data-big-0');
  await lab.given([
    nodeTaking('a', 25),
    disks,
    data,
    workload('StatefulSet', 'big', { templates: { data: { size: '9Ti' } }, pod: QUICK }),
  ]);
  const old = await placedPodOf('big');
  await lab.api.remove(data[1]);
  const { commands } = await adviceOn('pvc/data-big-0', DELETED);

  for (const command of commands) await paste([command]).then(() => attempt(command));
  await attempt(commands.find((each) => each.includes('claimRef')));
  await follow('pvc/data-big-0', 'stuck/claim-lost');

  await placedPodOf('big', old);
  await expectOnOldVolume(data);
});

test('a finalizer is removed, and no step lets go of the claim if the first one was skipped', async () => {
  const [data, holder] = [withData('data'), pod('holder', { claims: ['data'], nodeName: 'a', ...QUICK })];
  data[1].metadata.finalizers = ['example.com/backup'];
  await lab.given([nodeTaking('a', 25), disks, data, holder]);
  await lab.api.remove(data[1]);
  const { commands } = await adviceOn('pvc/data', DELETED);

  const lettingGo = commands.filter((command) => /delete pod|finalizers":\[/.test(command));
  expect((await Promise.all(lettingGo.map((each) => attempt(each)))).map(({ code }) => code)).toEqual([1, 1]);
  expect((await lab.api.read(holder)).metadata.deletionTimestamp).toBeUndefined();
  expect((await lab.api.read(data[1])).metadata.finalizers).toContain('example.com/backup');

  await paste(commands);
  await expectOnOldVolume(data);
});

test('a namespace that is being deleted goes, and its volume is kept and then claimed again', async () => {
  const [shop, data] = [namespace('shop'), withData('data', 'Delete', { namespace: 'shop' })];
  // With no kubelet this pod never stops by itself, and so it holds the claim.
  const holder = pod('holder', { namespace: 'shop', claims: ['data'], nodeName: 'a' });
  await lab.given([shop, nodeTaking('a', 25), disks, data, holder]);
  await lab.api.remove(shop);

  const [retain, ...rest] = (await adviceOn('ns/shop', DELETED)).commands;
  await paste([retain]);
  await lab.api.remove(holder);
  await paste(rest);
  await eventually(async () => !(await lab.api.read(shop)));

  await follow('pv/pv-shop-data', 'stuck/volume-released');
  await expectOnOldVolume(withData('data', 'Retain', { namespace: 'shop' }));
});

describe('a Released volume goes', () => {
  const data = withData('data', 'Retain');
  async function release(...more) {
    await lab.given([nodeTaking('a', 25), disks, data, more]);
    await lab.api.remove(data[1]);
    await isReleased(data[0]);
  }

  test.each([
    ['that names it', claim('data', { volumeName: 'pv-data' })],
    ['of another name that names it', claim('renamed', { volumeName: 'pv-data' })],
    ['of its old name that would get an empty volume', claim('data')],
  ])('to a new claim %s', async (_, created) => {
    await release();
    await lab.api.create(created);

    await follow(`pvc/${created.metadata.name}`, 'stuck/volume-released');

    await expectOnOldVolume([data[0], created]);
  });

  test.each([false, true])(
    'back to the pod whose claim is missing, also once it is reserved: %s',
    async (isReserved) => {
      await release(emptyVolumes);
      if (isReserved) await lab.api.patch(data[0], { spec: { claimRef: { uid: null } } });
      const app = await lab.api.create(pod('app', { claims: ['data'] }));

      await follow('pod/app', 'attach-limit/missing-claims');

      expect(await lab.api.nodeOf(app)).toBe('a');
      await expectOnOldVolume(data);
    },
  );

  test('to a claim beside the one that has got another volume', async () => {
    await release();
    const successor = withData('data', 'Delete', { volumeName: 'pv-new' });
    await lab.api.createAll(successor);

    await follow('pv/pv-data', 'stuck/volume-released');

    await expectOnOldVolume([data[0], claim('data-recovered')]);
    await expectOnOldVolume(successor);
  });
});

test('a claim that took the default class binds the volume that it names', async () => {
  const named = [freeVolume('disk'), claim('data', { volumeName: 'disk' })];
  await lab.given([nodeTaking('a', 25), storageClass('gp3', 'example.com/disks', { isDefault: true }), named[0]]);
  await lab.api.create(named[1]);

  await follow('pvc/data', 'claim/cannot-bind');

  await expectOnOldVolume(named);
});
