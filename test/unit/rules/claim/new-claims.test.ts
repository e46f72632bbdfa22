// What the webhook and `check` say of a claim before Kubernetes has tried it.
import { describe, expect, test } from 'vitest';
import { fromSnapshot, gp3, twoNodes, volumeSnapshot, withStatus } from '../../../examples/inputs.js';
import { check, lastOf } from '../../../support/commands.js';
import { laggingSource } from '../../../support/lagging.js';
import {
  boundClaim,
  claim,
  ephemerals,
  freeVolume,
  pod,
  quota,
  storageClass,
  workload,
} from '../../../support/objects.js';
import { judge, webhookOver } from '../../../support/webhook.js';

const idsFor = async (objects, object) => (await judge([twoNodes, gp3, objects], object)).ids;
const naming = claim('data', { volumeName: 'pv-data', storageClassName: '' });
const [volume] = boundClaim('data');

test.each([
  ['is missing', [], 'does not exist'],
  ['is Released', [withStatus(volume, { phase: 'Released' })], 'remove the uid'],
  [
    'is taken',
    [freeVolume('pv-data', { claimRef: { namespace: 'secret', name: 'secret' } })],
    'belongs to another claim',
  ],
  ['is too small', [freeVolume('pv-data', { size: '1Mi' })], 'it has 1Mi'],
])('claim/cannot-bind: the volume %s', async (_, objects, words) => {
  const { ids, messages } = await judge([twoNodes, objects], naming);
  expect([ids, messages]).toEqual([['claim/cannot-bind'], [expect.stringContaining(words)]]);
  expect(messages.join()).not.toContain('secret');
});

test('a volume or a source that the view does not have yet is read live', async () => {
  const source = laggingSource([twoNodes, gp3], [twoNodes, gp3, volume, boundClaim('original')]);
  const copy = claim('copy', { dataSource: { kind: 'PersistentVolumeClaim', name: 'original' } });
  for (const each of [naming, copy]) expect((await webhookOver([], {}, { source }).admit(each)).warnings).toEqual([]);
});

describe('a provisioner of folders on one node', () => {
  const path = (volumeBindingMode) => storageClass('path', 'rancher.io/local-path', { volumeBindingMode });
  const asking = (options?) => claim('data', { storageClassName: 'path', ...options });
  const [chosen, many] = [
    { annotations: { 'volume.kubernetes.io/selected-node': 'a' } },
    { accessModes: ['ReadWriteMany'] },
  ];
  const onSharedPath = boundClaim('other', { volumeName: 'pvc-1', source: { hostPath: { path: '/nas/1' } } });

  test.each([
    ['needs a node', [path('Immediate')], asking(), ['claim/needs-node']],
    ['gets one from the scheduler', [path('WaitForFirstConsumer')], asking(), []],
    ['gets one from the claim', [path('Immediate')], asking(chosen), []],
    ['refuses ReadWriteMany', [path('WaitForFirstConsumer')], asking(many), ['claim/access-mode']],
    ['needs neither once it has used a shared file system', [path('Immediate'), onSharedPath], asking(many), []],
  ])('%s', async (_, objects, object, ids) => {
    expect(await idsFor(objects, object)).toEqual(ids);
  });
});

test.each([
  ['a snapshot that is missing', [], fromSnapshot('s'), true],
  ['a snapshot that has failed', [volumeSnapshot('s', { error: { message: 'no' } })], fromSnapshot('s'), true],
  ['a larger snapshot', [volumeSnapshot('s', { readyToUse: true, restoreSize: '2Gi' })], fromSnapshot('s'), true],
  ['a larger claim', [boundClaim('c', { size: '2Gi' })], { kind: 'PersistentVolumeClaim', name: 'c' }, true],
  ['a snapshot of its size', [volumeSnapshot('s', { readyToUse: true, restoreSize: '1Gi' })], fromSnapshot('s'), false],
  ['a snapshot that is being taken', [volumeSnapshot('s', {})], fromSnapshot('s'), false],
  ["another namespace's snapshot", [], { ...fromSnapshot('s'), namespace: 'other' }, false],
  ["a populator's object", [], { apiGroup: 'example.com', kind: 'Backup', name: 'b' }, false],
])('claim/source: %s', async (_, objects, dataSourceRef, warns) => {
  expect(await idsFor(objects, claim('data', { dataSourceRef }))).toEqual(warns ? ['claim/source'] : []);
});

test('claim/source rests on no snapshot that a cluster file leaves out', async () => {
  expect(await lastOf([claim('data', { dataSource: fromSnapshot('s') })])).toEqual(['used']);
});

describe('claim/quota', () => {
  const set = (replicas) => workload('StatefulSet', 'db', { replicas, templates: { data: {} } });
  const upTo = (size, used?) => quota('q', { 'requests.storage': size }, used && { 'requests.storage': used });

  test.each([
    ['replicas that fit exactly', [upTo('3Gi')], set(3), false],
    ['one too many', [upTo('3Gi')], set(4), true],
    ['replicas that have their claims', [upTo('1Gi', '1Gi'), boundClaim('data-db-0')], set(1), false],
    ['the number of claims', [quota('q', { persistentvolumeclaims: '1' })], pod('p', { volumes: ephemerals(2) }), true],
    [
      "the default class's own quota",
      [quota('q', { 'gp3.storageclass.storage.k8s.io/requests.storage': '0' })],
      set(1),
      true,
    ],
    ["another class's quota", [quota('q', { 'io2.storageclass.storage.k8s.io/requests.storage': '0' })], set(1), false],
  ])('%s', async (_, objects, object, warns) => {
    expect(await idsFor(objects, object)).toEqual(warns ? ['claim/quota'] : []);
  });

  test('counts the claims and the quota that are applied together', async () => {
    const warned = async (...manifests) => (await check(manifests, { more: [upTo('1Gi')] })).summary.warned;
    const two = [claim('a'), claim('b')];
    expect([await warned(two[0]), await warned(two), await warned(two, upTo('2Gi'))]).toEqual([0, 2, 0]);
  });
});
