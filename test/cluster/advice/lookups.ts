// The commands that only read. Each has to show what its step says that it shows.
import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { fromSnapshot, volumeSnapshot } from '../../examples/inputs.js';
import { EBS_IS_FULL } from '../../support/attach-errors.js';
import { boundClaim, capacity, claim, csiDriver, csiNode, definitionOf, EBS, eventOn } from '../../support/objects.js';
import {
  freeVolume,
  HOSTNAME,
  namespace,
  node,
  nodeTaking,
  pod,
  storageClass,
  workload,
} from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { attaching, startAttacher } from '../support/attacher.js';
import { lab } from '../support/lab.js';
import { adviceOn, disks, follow, paste, report, setReady, withData } from './support.js';

const app = pod('app', { claims: ['data'] });
const placed = pod('app', { claims: ['data'], nodeName: 'a' });
const now = storageClass('now', EBS, { volumeBindingMode: 'Immediate' });
const filledFrom = (dataSourceRef) => claim('data', { storageClassName: 'now', dataSourceRef });
const controller = pod('ebs-controller', {
  containers: ['csi-attacher', 'csi-provisioner', 'csi-snapshotter'].map((name) => ({
    name,
    image: `sig-storage/${name}:v5`,
  })),
});

async function createFor(object) {
  await lab.api.create(object);
  onTestFinished(() => lab.api.remove(object));
}

test.each([
  ['claim/no-class', 'pod/app', [now, claim('data', { storageClassName: 'typo' }), app], /^now +ebs/m],
  ['attach-limit/missing-claims', 'pod/app', [boundClaim('date'), app], /^date +Bound/m],
  [
    'claim/no-volume',
    'pvc/data',
    [freeVolume('small'), claim('data', { storageClassName: '', size: '5Gi' })],
    /^small +1Gi/m,
  ],
  [
    'claim/no-capacity',
    'pod/app',
    [
      [
        csiDriver(EBS, { storageCapacity: true }),
        storageClass('thin'),
        capacity('room', 'thin', '5Gi', { [HOSTNAME]: 'a' }),
      ],
      [claim('data', { storageClassName: 'thin', size: '20Gi' }), app],
    ],
    /^thin +5Gi .*hostname:a/m,
  ],
  [
    'topology/no-driver',
    'pod/app',
    [node('bare'), csiNode('bare', {}), boundClaim('data'), pod('app', { claims: ['data'], nodeName: 'bare' })],
    /^a +ebs.*\nbare +<none>/m,
  ],
  [
    'stuck/not-provisioned',
    'pvc/data',
    [now, claim('data', { storageClassName: 'now' }), controller],
    /ebs-controller/,
  ],
  [
    'stuck/waits-for-source',
    'pvc/data',
    [
      now,
      claim('original', { storageClassName: 'now' }),
      filledFrom({ kind: 'PersistentVolumeClaim', name: 'original' }),
    ],
    /original waits for ebs.csi.aws.com/,
  ],
  [
    'stuck/waits-for-source',
    'pvc/data',
    [now, filledFrom({ apiGroup: 'example.com', kind: 'Backup', name: 'nightly' })],
    /^NAME +SHORTNAMES.*\nName: +data\n/,
  ],
  [undefined, 'pod/app', [boundClaim('data'), placed], /^Name: +app\n/],
  [
    undefined,
    'sts/db',
    [disks, workload('StatefulSet', 'db', { templates: { data: {} }, pod: { serviceAccountName: 'gone' } })],
    /serviceaccount "gone" not found/,
  ],
])('%s, for %s', async (id, target, objects, shown) => {
  await lab.given([nodeTaking('a', 1), objects]);

  expect(await follow(target, id)).toMatch(shown);
});

test('attach-limit/no-room, for pod/app', async () => {
  await lab.given([nodeTaking('a', 1), boundClaim('data'), boundClaim('other'), pod('other', { claims: ['other'] })]);
  await lab.placed(1);
  await lab.given([app]);

  expect(await follow('pod/app', 'attach-limit/no-room')).toMatch(/a +ebs.csi.aws.com +\[#+\] +1 +0 +1/);
});

test.each([
  ['stuck/attach-failed', 'the array is offline', /Message: +the array is offline[^]*ebs-controller/],
  ['attach-limit/attach-refused', EBS_IS_FULL, /^default +app /m],
])('%s, for an error of the attacher', async (id, error, shown) => {
  startAttacher(() => error);
  await lab.given([
    attaching(nodeTaking('a', 25)),
    boundClaim('data', { volumeName: randomUUID() }),
    controller,
    placed,
  ]);

  expect(await follow('pod/app', id)).toMatch(shown);
});

test('a volume that cannot be erased leads to its status', async () => {
  const claimRef = { namespace: 'default', name: 'gone', uid: 'gone' };
  await lab.given([nodeTaking('a', 25), controller]);
  await lab.api.create(freeVolume('old', { persistentVolumeReclaimPolicy: 'Delete', claimRef }));

  expect(await follow('pv/old', 'stuck/volume-not-erased')).toMatch(/Status: +Failed/);
});

test('a missing Secret leads to those that exist', async () => {
  await lab.given([nodeTaking('a', 25), boundClaim('data'), placed]);
  await createFor({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'keyz' } });
  const error = 'failed to find the secret keys in the namespace default with error: secrets "keys" not found';
  await report(eventOn(placed, 'FailedMount', `MountVolume.MountDevice failed for volume "pv-data" : ${error}`));

  expect(await follow('pod/app', 'stuck/mount-failed')).toMatch(/^keyz /m);
});

test('a claim that a LimitRange refuses leads to that range', async () => {
  await lab.given([nodeTaking('a', 25), now]);
  const limits = [{ type: 'PersistentVolumeClaim', max: { storage: '5Gi' } }];
  await createFor({ apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'small' }, spec: { limits } });
  const large = { storageClassName: 'now', size: '9Gi' };
  await eventually(() => lab.api.create(claim('probe', large), { dryRun: 'All' }).then(() => false, Boolean));
  await lab.api.create(workload('StatefulSet', 'limited', { templates: { data: large } }));

  expect(await follow('sts/limited', 'stuck/claim-refused')).toMatch(/PersistentVolumeClaim +storage +- +5Gi/);
});

test('a snapshot that is not ready leads to that snapshot', async () => {
  const snapshot = volumeSnapshot('nightly', { readyToUse: false });
  const definition = definitionOf(snapshot);
  definition.metadata.annotations = { 'api-approved.kubernetes.io': 'unapproved, for a test' };
  await lab.given([nodeTaking('a', 25), now, definition, controller, filledFrom(fromSnapshot('nightly'))]);
  await eventually(() => lab.api.create(snapshot));

  expect(await follow('pvc/data', 'stuck/waits-for-source')).toMatch(/ebs-controller[^]*Ready To Use: +false/);
});

test('a claim that a pod on a dead node holds leads to that node', async () => {
  const data = withData('data', 'Delete', { volumeName: randomUUID() });
  await lab.given([attaching(nodeTaking('a', 25)), data, placed]);
  await setReady(node('a'), 'Unknown');
  await lab.api.remove(data[1]);

  const { commands } = await adviceOn('pvc/data', 'stuck/claim-deleted');

  expect(await paste(commands.filter((each) => each.startsWith('stowage')))).toContain('out-of-service');
});

test('a namespace that something else holds leads to its conditions', async () => {
  const held = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'a', namespace: 'held', finalizers: ['example.com/x'] },
  };
  await lab.given([nodeTaking('a', 25), namespace('held'), held]);
  await lab.api.remove(namespace('held'));
  await eventually(async () => (await lab.api.read(namespace('held'))).status.conditions);

  expect(await follow('ns/held', undefined)).toContain('example.com/x');
});
