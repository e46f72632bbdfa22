// Which claims the webhook reviews, and that it holds none of them up.
import { expect, onTestFinished, test } from 'vitest';
import { registerWebhooks } from '../../support/manifests.js';
import {
  boundClaim,
  claim,
  EBS,
  freeVolume,
  namespace,
  nodeTaking,
  pod,
  storageClass,
  times,
  workload,
} from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { metric } from '../support/catch-up.js';
import { lab } from '../support/lab.js';

function erasable(name, options?) {
  const [volume, itsClaim] = boundClaim(name, options);
  return [{ ...volume, spec: { ...volume.spec, persistentVolumeReclaimPolicy: 'Delete' } }, itsClaim];
}
const remove = (...args) => lab.cluster.kubectl(['delete', 'pvc', '--wait=false', ...args]);

test('claims that are applied right after their class and their volumes get no warning', async () => {
  await lab.given([nodeTaking('a', 25)]);
  const items = times(15, (i) => [
    storageClass(`class-${i}`, EBS),
    claim(`dynamic-${i}`, { storageClassName: `class-${i}` }),
    freeVolume(`disk-${i}`, { storageClassName: `static-${i}` }),
    claim(`static-${i}`, { storageClassName: `static-${i}`, volumeName: i % 2 ? `disk-${i}` : undefined }),
  ]).flat();
  expect(await lab.apply({ apiVersion: 'v1', kind: 'List', items })).toMatchObject({ code: 0, warnings: [] });
});

test('a dry run warns and deletes nothing, and the command in the warning keeps the data', async () => {
  const [volume, itsClaim] = erasable('rehearsed');
  await lab.given([nodeTaking('a', 25), volume, itsClaim, pod('app', { claims: ['rehearsed'], nodeName: 'a' })]);

  expect((await remove('--all', '--dry-run=server')).stderr).toContain('[data/erase]');
  expect((await lab.api.read(itsClaim)).metadata.deletionTimestamp).toBeUndefined();
  expect(await lab.eventsOn('rehearsed')).toEqual([]);

  const [, command] = /`(kubectl .*?)`/.exec((await remove('rehearsed')).stderr);
  expect((await lab.cluster.run(['sh', '-c', command])).code).toBe(0);
  expect((await lab.api.read(volume)).spec.persistentVolumeReclaimPolicy).toBe('Retain');
  await eventually(async () => (await lab.eventsOn('rehearsed')).length === 1);
});

test("the claims that Kubernetes' controllers create and delete are not reviewed, and a pipeline's are", async () => {
  await lab.given([nodeTaking('a', 25), namespace('going'), erasable('data', { namespace: 'going' })]);
  const reviews = () => metric(lab.stowage, 'stowage_reviews_total', 'kind="PersistentVolumeClaim"');
  const pipeline = await lab.tenantOf('pipeline');
  const before = await reviews();

  await lab.api.create(workload('StatefulSet', 'db', { templates: { data: {} } }));
  await lab.api.remove(namespace('going'));
  await eventually(async () => (await lab.api.read(claim('data-db-0'))) && !(await lab.api.read(namespace('going'))));
  const owned = claim('owned', { namespace: 'pipeline' });
  owned.metadata.ownerReferences = [{ apiVersion: 'example.com/v1', kind: 'Database', name: 'db', uid: '1' }];
  await pipeline.create(owned, { dryRun: 'All' });
  expect(await reviews()).toBe(before);

  await pipeline.create(claim('applied', { namespace: 'pipeline' }), { dryRun: 'All' });
  expect(await reviews()).toBe(before + 1);
});

test('claims are created and deleted while Stowage does not answer', async () => {
  await lab.given([nodeTaking('a', 25), erasable('data')]);
  await registerWebhooks(lab.cluster, lab.stowage);
  lab.stowage.child.kill('SIGSTOP');
  onTestFinished(() => (lab.stowage.child.kill('SIGCONT'), lab.unregister()));

  expect([(await remove('data')).code, (await lab.apply(claim('new'))).code]).toEqual([0, 0]);
  await eventually(async () => !(await lab.api.read(claim('data'))));
});
