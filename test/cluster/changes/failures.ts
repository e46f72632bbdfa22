// Each finding about a change, beside the failure that it predicts. Those that need a kubelet are in test/node/predictions.ts.
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import {
  boundClaim,
  claim,
  EBS,
  freeVolume,
  nodeTaking,
  pod,
  quota,
  storageClass,
  workload,
  ZONE,
} from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { idsOf } from '../../support/webhook.js';
import { attaching, startAttacher } from '../support/attacher.js';
import { besideControl } from '../support/control.js';
import { podOf, preferring } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const nodes = ['a', 'b'].map((name) => attaching(nodeTaking(name, 25, { labels: { [ZONE]: name } })));
const disks = storageClass('disks', EBS, { isDefault: true, volumeBindingMode: 'Immediate' });
const spare = (name) =>
  freeVolume(name, { storageClassName: 'disks', accessModes: ['ReadWriteOnce', 'ReadWriteMany'] });
const volumeOf = (name) => eventually(async () => (await lab.api.read(claim(name))).spec.volumeName);

async function eventSays(object, words) {
  const { metadata } = await lab.api.read({ apiVersion: 'v1', kind: 'Pod', ...object });
  const says = ({ involvedObject, message }) => involvedObject.uid === metadata.uid && message.includes(words);
  await eventually(async () => (await lab.api.list('Event')).some(says));
}

besideControl(({ hasStowage, given }) => {
  async function applyWarnedOf(id, object) {
    await lab.catchUp();
    const { code, warnings } = await lab.apply(object);
    expect([code, idsOf(warnings)]).toEqual([0, hasStowage && id ? [id] : []]);
  }

  test('claim/cannot-bind: the volume is taken', async () => {
    const second = claim('second', { volumeName: 'pv-first', storageClassName: '' });
    await given([nodes, boundClaim('first')]);
    await applyWarnedOf('claim/cannot-bind', second);
    await eventSays(second, 'already bound to a different claim');
  });

  test('claim/quota: the StatefulSet is taken, and makes no pod', async () => {
    const [limit, set] = [
      quota('small', { 'requests.storage': '1Gi' }),
      workload('StatefulSet', 'db', { templates: { data: { size: '2Gi' } } }),
    ];
    await given([nodes, disks, limit]);
    onTestFinished(() => lab.api.remove(limit));
    await eventually(async () => (await lab.api.read(limit)).status.used);
    await applyWarnedOf('claim/quota', set);
    await eventSays(set, 'exceeded quota');
  });

  test('data/erase: the volume is erased when its pod goes', async () => {
    // Kubernetes itself erases a hostPath volume below /tmp.
    const path = join(lab.cluster.dir, randomUUID());
    mkdirSync(path);
    const [[volume, itsClaim], app] = [
      boundClaim('data', { source: { hostPath: { path } } }),
      pod('app', { claims: ['data'], nodeName: 'a' }),
    ];
    volume.spec.persistentVolumeReclaimPolicy = 'Delete';
    await given([nodes, volume, itsClaim, app]);

    const { code, stderr } = await lab.cluster.kubectl(['delete', 'pvc', 'data', '--wait=false']);

    expect([code, stderr.includes('[data/erase]'), existsSync(path)]).toEqual([0, hasStowage, true]);
    await lab.api.remove(app);
    await eventually(() => !existsSync(path));
  });

  test('data/left-behind: a renamed StatefulSet gets another volume', async () => {
    const set = workload('StatefulSet', 'db', { templates: { data: {} } });
    await given([nodes, disks, spare('one'), spare('two'), set]);
    const old = await volumeOf('data-db-0');
    await applyWarnedOf('data/left-behind', { ...set, metadata: { name: 'db-primary' } });
    expect(await volumeOf('data-db-primary-0')).not.toBe(old);
  });

  test('data/left-behind: a claim that is created again gets another volume', async () => {
    const [volume, itsClaim] = boundClaim('data', { storageClassName: 'disks' });
    await given([nodes, disks, volume, itsClaim, spare('empty')]);
    await lab.api.remove(itsClaim);
    await eventually(async () => (await lab.api.read(volume)).status.phase === 'Released');
    await applyWarnedOf('data/left-behind', claim('data'));
    expect(await volumeOf('data')).toBe('empty');
  });

  test('data/not-mounted: the replica takes a volume that its containers do not have', async () => {
    const set = workload('StatefulSet', 'db', { templates: { data: {} } });
    set.spec.template.spec.containers[0].volumeMounts = [];
    await given([nodes, disks, spare('one')]);
    await applyWarnedOf('data/not-mounted', set);
    expect(await volumeOf('data-db-0')).toBe('one');
    expect((await podOf('db')).spec.containers[0].volumeMounts.map(({ name }) => name)).not.toContain('data');
  });

  test.each([
    ['topology/no-affinity', { csi: { driver: EBS, volumeHandle: 'vol-in-a' } }],
    ['local-volume/no-affinity', { hostPath: { path: '/on-a' } }],
  ])('%s: the scheduler takes the pod away from its data', async (id, source) => {
    const app = pod('app', { claims: ['data'], affinity: preferring('b') });
    await given([nodes, boundClaim('data', { source, volumeName: randomUUID() })]);
    await applyWarnedOf(id, app);
    expect(await lab.api.nodeOf(app)).toBe('b');
  });

  test("sharing/in-use: the scheduler puts a Job away from a Deployment's volume", async () => {
    const on = (name) => ({ pod: { claims: ['data'], affinity: preferring(name) } });
    await given([nodes, boundClaim('data', { volumeName: randomUUID() }), workload('Deployment', 'web', on('a'))]);
    startAttacher();
    await eventually(
      async () => (await lab.api.list('VolumeAttachment', undefined, 'storage.k8s.io/v1'))[0].status.attached,
    );
    await applyWarnedOf('sharing/in-use', workload('Job', 'backup', on('b')));
    await eventSays(await podOf('backup'), 'Multi-Attach error');
  });
});
