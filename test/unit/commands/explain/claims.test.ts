// A claim's life, from binding to deletion. test/cluster/advice follows the steps on a real control plane.
import { describe, expect, test } from 'vitest';
import { fromSnapshot, growing, volumeSnapshot, withMetadata, withSpec, withStatus } from '../../../examples/inputs.js';
import { explainTarget } from '../../../../webhook/commands/explain/index.js';
import { fileOf } from '../../../support/commands.js';
import { causeOf, explain, textOf } from '../../../support/explain.js';
import { boundClaim, claim, EBS, eventOn, freeVolume, namespace, pod, storageClass } from '../../../support/objects.js';

const DELETED = { deletionTimestamp: '2026-01-01T00:00:00Z' };
const minutesAgo = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();
const running = withStatus(pod('app', { claims: ['data'], nodeName: 'a' }), { phase: 'Running' });

test.each([
  [{ size: '5Gi' }, 'it has 1Gi, and the claim asks for 5Gi'],
  [{ accessModes: ['ReadWriteMany'] }, 'it lacks the access mode ReadWriteMany'],
  [{ volumeMode: 'Block' }, "its volumeMode is Filesystem, and the claim's is Block"],
  [{ selector: { matchLabels: { tier: 'fast' } } }, "its labels do not meet the claim's selector"],
])('a claim with %j is told how the nearest volume differs', async (spec, difference) => {
  const offered = [
    storageClass('static', 'kubernetes.io/no-provisioner'),
    freeVolume('disk', { storageClassName: 'static' }),
  ];
  const { text } = await causeOf('pvc/data', offered, claim('data', { storageClassName: 'static', ...spec }));
  expect(text).toMatch(new RegExp(`disk.*${difference}`));
});

describe('a Released volume', () => {
  const [volume] = boundClaim('data');
  const released = (policy) =>
    withStatus(withSpec(volume, { persistentVolumeReclaimPolicy: policy }), { phase: 'Released' });

  test('is shown beside a new claim of that name that has another volume, and never takes its place', async () => {
    const objects = [released('Retain'), boundClaim('data', { volumeName: 'pv-new' })];
    expect(await textOf('pvc/data', objects)).toContain('left its data on the Released volume pv-data');
    const { steps } = await causeOf('pv/pv-data', objects);
    expect(JSON.stringify(steps)).toContain('data-recovered');
    expect(JSON.stringify(steps)).not.toMatch(/delete|pv-new/);
  });

  test('under Delete is about to be erased, and the way to stop that starts with Retain', async () => {
    const { id, alternative } = await causeOf('pv/pv-data', released('Delete'));
    expect([id, alternative.steps[0].command]).toEqual([
      'stuck/volume-not-erased',
      expect.stringContaining('"Retain"'),
    ]);
  });

  test("of another namespace's claim gets no command that changes it", async () => {
    const theirs = withSpec(released('Retain'), { claimRef: { namespace: 'other', name: 'secret-name' } });
    const { text, steps } = await causeOf('pvc/data', theirs, claim('data', { volumeName: 'pv-data' }));
    expect(text).not.toContain('secret-name');
    expect(steps.map(({ command }) => command)).toEqual(['kubectl describe pv pv-data']);
  });
});

describe('a claim that is being deleted', () => {
  const [volume, itsClaim] = boundClaim('data');
  const deleted = (...finalizers) => [
    withSpec(volume, { persistentVolumeReclaimPolicy: 'Delete' }),
    withMetadata(itsClaim, { ...DELETED, finalizers }),
  ];

  test.each([
    ['finished pod app', [deleted('kubernetes.io/pvc-protection'), withStatus(running, { phase: 'Succeeded' })]],
    ['the finalizer example.com/backup', deleted('example.com/backup')],
    [
      'the unfinished VolumeSnapshot nightly',
      [deleted('snapshot.storage.kubernetes.io/pvc-as-source-protection'), volumeSnapshot('nightly', {})],
    ],
  ])('is held by %s, for the claim and for its namespace', async (holder, objects) => {
    const going = withMetadata(namespace('default'), DELETED);
    for (const { text, command } of [await causeOf('pvc/data', objects), await causeOf('ns/default', objects, going)]) {
      expect(text).toContain(`It is held by ${holder}. Its data will be erased`);
      expect(command).toContain('"Retain"');
    }
  });
});

test('a namespace that still waits for its pods has all its volumes retained first', async () => {
  const objects = [boundClaim('data'), boundClaim('idle'), withMetadata(running, DELETED)];
  const { id, command } = await causeOf('ns/default', objects, withMetadata(namespace('default'), DELETED));
  expect([id, command]).toEqual(['stuck/claim-deleted', expect.stringContaining('pv pv-data pv-idle -p')]);
});

describe('a resize', () => {
  const stage = (type, minutes, message?) => ({
    conditions: [{ type, status: 'True', message, lastTransitionTime: minutesAgo(minutes) }],
  });
  const refused = { allocatedResourceStatuses: { storage: 'ControllerResizeInfeasible' } };

  test.each([
    ['that is refused', [growing(refused)], 'stuck/resize-failed', 'the driver refuses that size'],
    ['that fails', [growing(stage('NodeResizeError', 1, 'resize2fs: bad'))], 'stuck/resize-failed', 'resize2fs: bad'],
    [
      'that fails, by its Event',
      [growing(stage('Resizing', 5)), eventOn(growing()[1], 'VolumeResizeFailed', 'pool is full')],
      'stuck/resize-failed',
      'pool is full',
    ],
    [
      'with no pod',
      [growing(stage('FileSystemResizePending', 1))],
      'stuck/resize-waits-for-pod',
      'when a pod mounts it',
    ],
    ['under a pod', [growing(stage('FileSystemResizePending', 30)), running], 'stuck/resize-waits-for-pod', 'pod app'],
    ['that hangs', [growing(stage('Resizing', 30))], 'stuck/not-resized', 'began 30m ago'],
  ])('%s', async (_, objects, id, words) => {
    expect(await causeOf('pvc/data', objects)).toMatchObject({ id, text: expect.stringContaining(words) });
  });

  test.each(['Resizing', 'FileSystemResizePending'])(
    'that has just reached %s has no cause, and is not healthy',
    async (type) => {
      expect((await explain('pvc/data', growing(stage(type, 1)), running)).answer).toBe('no-cause-found');
    },
  );
});

test.each([
  [fromSnapshot('gone'), 'claim/source', 'VolumeSnapshot gone, which does not exist'],
  [fromSnapshot('slow'), 'stuck/waits-for-source', 'which is not ready'],
  [fromSnapshot('broken'), 'claim/source', 'which has failed: "no class"'],
  [fromSnapshot('large'), 'claim/source', 'which has 9Gi, and asks for only 1Gi'],
  [{ kind: 'PersistentVolumeClaim', name: 'original' }, 'stuck/waits-for-source', 'claim original, which is not bound'],
  [{ apiGroup: 'example.com', kind: 'Backup', name: 'b' }, 'stuck/waits-for-source', 'waits for a volume populator'],
])('a claim that is filled from %j', async (dataSourceRef, id, words) => {
  const sources = [
    volumeSnapshot('slow', { readyToUse: false }),
    volumeSnapshot('broken', { readyToUse: false, error: { message: 'no class' } }),
    volumeSnapshot('large', { readyToUse: true, restoreSize: '9Gi' }),
    claim('original', { storageClassName: 'now' }),
  ];
  const objects = [
    storageClass('now', EBS, { volumeBindingMode: 'Immediate' }),
    claim('data', { storageClassName: 'now', dataSourceRef }),
  ];
  expect(await causeOf('pvc/data', sources, objects)).toMatchObject({ id, text: expect.stringContaining(words) });
});

test('the rescue of one claim says which other volumes it leaves at Retain', async () => {
  const deleted = (name) => {
    const [volume, bound] = boundClaim(name);
    return [withSpec(volume, { persistentVolumeReclaimPolicy: 'Delete' }), withMetadata(bound, DELETED)];
  };
  const { steps } = await causeOf('pvc/data', running, deleted('data'), deleted('other'));
  expect(steps[0].text).toContain('These steps leave volume pv-other at Retain');
});

test('a deleted claim whose resize has failed too gets its steps once', async () => {
  const [volume, bound] = growing();
  const text = await textOf('pvc/data', running, volume, withMetadata(bound, DELETED));
  expect(text.match(/\[stuck\/claim-deleted\]/g)).toHaveLength(1);
});

test.each(['pvc/data', 'ns/default'])('%s, which is gone, leads to its Released volume', async (target) => {
  const [volume] = boundClaim('data');
  const cluster = fileOf([namespace('other'), withStatus(volume, { phase: 'Released' })]);
  await expect(explainTarget(target, { cluster })).rejects.toThrow('Run: stowage explain pv/pv-data');
});
