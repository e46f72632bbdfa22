import { describe, expect, test } from 'vitest';
import { Engine, parseConfig } from '../../../../webhook/engine/index.js';
import { CAPACITIES } from '../../../../webhook/view/index.js';
import { karpenterPool } from '../../../support/autoscalers.js';
import { boundClaim, byHostname, capacity, claim, createdAgo, csiDriver, EBS } from '../../../support/objects.js';
import {
  ephemeral,
  freeVolume,
  HOSTNAME,
  nodeTaking,
  pod,
  storageClass,
  times,
  workload,
} from '../../../support/objects.js';
import { judge, reviewOf, viewOf } from '../../../support/webhook.js';

const nodes = [nodeTaking('a', 25), nodeTaking('b', 25)];
const gp3 = storageClass('gp3', EBS, { isDefault: true });
const user = (spec?) => pod('p', { claims: ['data'], ...spec });
const idsFor = async (objects, object = user()) => (await judge([nodes, objects], object)).ids;

describe('claim/no-class', () => {
  test.each([
    [
      [gp3, claim('data', { storageClassName: 'standard' })],
      'claim data asks for StorageClass standard, which does not exist, and no volume matches it. Use gp3, or create that class.',
    ],
    [
      [storageClass('gp3'), claim('data')],
      'claim data names no StorageClass, the cluster has no default, and no volume matches it. Use gp3, or mark a class as the default, which the claim then takes.',
    ],
  ])('%#', async (objects, message) => {
    expect(await judge([nodes, objects], user())).toEqual({ ids: ['claim/no-class'], messages: [message] });
  });

  test('judges claim templates and ephemeral volumes', async () => {
    const spec = { storageClassName: 'standard' };
    expect(await idsFor(gp3, workload('StatefulSet', 'db', { templates: { data: spec } }))).toEqual(['claim/no-class']);
    expect((await judge([nodes, gp3], pod('p', { volumes: [ephemeral('tmp', spec)] }))).messages[0]).toContain(
      'volume tmp asks',
    );
  });

  test.each([
    ['the default class', [gp3, claim('data')]],
    ['a bound claim whose class is gone', [boundClaim('data', { storageClassName: 'gone' })]],
    [
      'a volume that carries the name',
      [claim('data', { storageClassName: 'manual' }), freeVolume('v', { storageClassName: 'manual' })],
    ],
    ['a volume with no class, and no default', [claim('data'), freeVolume('v')]],
  ])('is silent for %s', async (_, objects) => expect(await idsFor(objects)).toEqual([]));
});

describe('claim/no-volume', () => {
  const local = storageClass('local', 'kubernetes.io/no-provisioner');
  const asking = (spec?) => claim('data', { storageClassName: 'local', size: '10Gi', ...spec });
  const offer = (options?, name = 'v') => freeVolume(name, { storageClassName: 'local', size: '10Gi', ...options });
  const inPhase = (phase, volume) => ({ ...volume, status: { phase } });
  const keptFor = (name) => ({ claimRef: { namespace: 'default', name } });
  const gold = { selector: { matchLabels: { tier: 'gold' } } };

  test.each([
    ['a volume that fits', asking(), offer(), false],
    [
      'a larger one with more modes',
      asking(),
      offer({ size: '1Ti', accessModes: ['ReadWriteOnce', 'ReadWriteMany'] }),
      false,
    ],
    ['one that its selector matches', asking(gold), offer({ labels: { tier: 'gold' } }), false],
    [
      'one that is kept for it, of another class',
      asking(),
      offer({ ...keptFor('data'), storageClassName: 'x' }),
      false,
    ],
    ['one that is bound to it a moment before it is', asking(), inPhase('Bound', offer(keptFor('data'))), false],
    ['a smaller one', asking(), offer({ size: '9Gi' }), true],
    ['one that lacks a mode', asking({ accessModes: ['ReadWriteMany'] }), offer(), true],
    ['a block volume', asking(), offer({ volumeMode: 'Block' }), true],
    ['one that its selector does not match', asking(gold), offer(), true],
    ['one of another attributes class', asking({ volumeAttributesClassName: 'fast' }), offer(), true],
    ['one of another class', asking(), offer({ storageClassName: 'x' }), true],
    ['one that is kept for another claim', asking(), offer(keptFor('other')), true],
    ['one that another claim released', asking(), inPhase('Released', offer(keptFor('other'))), true],
    ['one on a node that the pod cannot use', asking(), offer({ terms: [byHostname('gone')] }), true],
  ])('%s', async (_, wanted, volume, warns) => {
    expect(await idsFor([local, wanted, volume])).toEqual(warns ? ['claim/no-volume'] : []);
  });

  test('an empty class name means none, although there is a default', async () => {
    const objects = [nodes, gp3, claim('data', { storageClassName: '' })];
    expect((await judge(objects, user())).messages).toEqual([
      'nothing provisions a claim that has no class, and no available volume matches claim data (1Gi, ReadWriteOnce). Create PersistentVolumes that match, or remove the empty storageClassName to take the default class.',
    ]);
    expect(await idsFor([objects, freeVolume('v')])).toEqual([]);
  });

  describe('for a StatefulSet', () => {
    const spec = { storageClassName: 'local', size: '10Gi' };
    const set = (templates = { data: spec }) => workload('StatefulSet', 'db', { replicas: 3, templates });
    const offers = (n) => times(n, (i) => offer({}, `v${i}`));

    test('counts the ordinals that have no claim yet', async () => {
      expect((await judge([nodes, local, offers(2)], set())).messages).toEqual([
        expect.stringContaining(
          'claim data-db-0 and 2 other claims each need a volume (10Gi, ReadWriteOnce), but only 2 are available.',
        ),
      ]);
      expect(await idsFor([local, offers(3)], set())).toEqual([]);
      expect(await idsFor([local, offers(2), boundClaim('data-db-0')], set())).toEqual([]);
      expect(await idsFor([local, times(3, (i) => offer(keptFor(`data-db-${i}`), `v${i}`))], set())).toEqual([]);
    });

    test('does not give one volume to two templates', async () => {
      const templates = { data: spec, wal: { ...spec, size: '1Gi' } };
      expect(await idsFor([local, offers(5)], set(templates))).toEqual(['claim/no-volume']);
      expect(await idsFor([local, offers(6)], set(templates))).toEqual([]);
    });
  });
});

test.each([
  ['v1.31.0', ['claim/no-volume']],
  ['v1.30.9', []],
])('a class of the in-tree RBD plugin, beside a kubelet of %s', async (kubeletVersion, ids) => {
  const known = { ...nodes[0][0], status: { nodeInfo: { kubeletVersion } } };
  expect(await idsFor([known, storageClass('ceph', 'kubernetes.io/rbd', { isDefault: true }), claim('data')])).toEqual(
    ids,
  );
});

describe('claim/access-mode', () => {
  const [RWO, ROX, RWX] = ['ReadWriteOnce', 'ReadOnlyMany', 'ReadWriteMany'];
  test.each([
    [EBS, [RWX], undefined, true],
    ['kubernetes.io/aws-ebs', [RWO, RWX], undefined, true],
    [EBS, [ROX], undefined, true],
    ['csi.hetzner.cloud', [RWX], 'Block', true],
    ['rook-ceph.rbd.csi.ceph.com', [RWX], undefined, true],
    [EBS, [RWO, ROX], undefined, true],
    [EBS, [ROX], 'Block', true],
    ['disk.csi.azure.com', [RWO, ROX], undefined, true],
    ['disk.csi.azure.com', [RWX], 'Block', true],
    ['disk.csi.azure.com', [RWO], 'Block', false],
    [EBS, [RWO], undefined, false],
    [EBS, [RWX], 'Block', false],
    ['rook-ceph.rbd.csi.ceph.com', [RWO, RWX], undefined, false],
    ['pd.csi.storage.gke.io', [ROX], undefined, false],
    ['cinder.csi.openstack.org', [RWX], undefined, false],
    ['efs.csi.aws.com', [RWX], undefined, false],
    ['disk.example.com', [RWX], undefined, false],
  ])('%s with %j, %s: %s', async (driver, accessModes, volumeMode, warns) => {
    const objects = [storageClass('c', driver, { isDefault: true }), claim('data', { accessModes, volumeMode })];
    expect(await idsFor(objects, user({ containers: [{ name: 'app' }] }))).toEqual(warns ? ['claim/access-mode'] : []);
  });

  test("is silent if Azure's class has maxShares", async () => {
    const azure = (rest?) => createdAgo(storageClass('c', 'disk.csi.azure.com', { isDefault: true, ...rest }), 60);
    const idsWith = (itsClass) =>
      idsFor([itsClass, claim('data', { accessModes: [RWX], volumeMode: 'Block' })], user({ containers: [] }));
    expect(await idsWith(azure({ reclaimPolicy: 'Delete' }))).toEqual(['claim/access-mode']);
    expect(await idsWith(azure({ reclaimPolicy: 'Delete', parameters: { maxShares: '2' } }))).toEqual([]);
  });

  test('is silent if a volume that exists has the mode', async () => {
    const volume = freeVolume('v', { storageClassName: 'gp3', accessModes: [RWX] });
    expect(await idsFor([gp3, claim('data', { accessModes: [RWX] }), volume])).toEqual([]);
  });
});

describe('claim/no-capacity', () => {
  const tracked = [gp3, csiDriver(EBS, { storageCapacity: true }), claim('data', { size: '20Gi' })];
  const on = (name, size, rest?) => capacity(name, 'gp3', size, { [HOSTNAME]: name }, rest);

  test('gives the most that there is', async () => {
    expect((await judge([nodes, tracked, on('a', '5Gi'), on('b', '0')], user())).messages).toEqual([
      'claim data asks for 20Gi, but the most that StorageClass gp3 reports for a node of the pod is 5Gi. Ask for less, or add storage.',
    ]);
  });

  test.each([
    ['room on a node that is gone', [on('gone', '1Ti')], true],
    ['room in small pieces', [on('a', '1Ti', { maximumVolumeSize: '10Gi' })], true],
    ['room that no node can reach', [capacity('x', 'gp3', '1Ti', undefined)], true],
    ['an old class with no figures', [createdAgo(gp3, 60)], true],
    ['room on one node', [on('a', '0'), on('b', '20Gi')], false],
    ['room everywhere', [capacity('x', 'gp3', '1Ti', {})], false],
    ['thin provisioning', [on('a', '1Gi', { maximumVolumeSize: '1Ti' })], false],
    ['a new class with no figures', [createdAgo(gp3, 1)], false],
    ['a driver that does not ask for it', [on('a', '0'), csiDriver(EBS, {})], false],
    ['immediate binding', [on('a', '0'), { ...gp3, volumeBindingMode: 'Immediate' }], false],
    ['a volume that exists', [on('a', '0'), freeVolume('v', { storageClassName: 'gp3', size: '20Gi' })], false],
    ['a pool that can bring a node', [on('a', '0'), karpenterPool('np', [])], false],
  ])('%s', async (_, objects, warns) => {
    expect(await idsFor([tracked, objects])).toEqual(warns ? ['claim/no-capacity'] : []);
  });

  test('says nothing while the figures cannot be read', async () => {
    const view = viewOf([nodes, tracked, createdAgo(gp3, 60)]);
    view.unknown.set(CAPACITIES, { state: 'unknown', reason: 'forbidden' });
    expect(await new Engine({ view }, parseConfig()).admit(reviewOf(user()).request)).toMatchObject({
      findings: [],
    });
  });
});

describe('claim/volume-mode', () => {
  const asDevice = [{ name: 'app', volumeDevices: [{ name: 'v0', devicePath: '/dev/data' }] }];
  const block = boundClaim('data', { volumeMode: 'Block' });

  test.each([
    ['a mounted block volume', block, {}, true],
    ['an unbound one', claim('data', { volumeMode: 'Block' }), {}, true],
    [
      'one that only an init container mounts',
      block,
      { containers: asDevice, initContainers: user().spec.containers },
      true,
    ],
    ['a file system as a device', boundClaim('data'), { containers: asDevice }, true],
    ['a block volume as a device', block, { containers: asDevice }, false],
    ['a block volume that no container uses', block, { containers: [{ name: 'app' }] }, false],
    ['a mounted file system', boundClaim('data'), {}, false],
  ])('%s', async (_, objects, spec, denies) => {
    expect(await idsFor([gp3, objects], user(spec))).toEqual(denies ? ['claim/volume-mode!'] : []);
  });

  test('an ordinal goes by its own claim, and not by the template', async () => {
    const set = workload('StatefulSet', 'db', { templates: { data: { volumeMode: 'Block' } } });
    expect(await idsFor(gp3, set)).toEqual(['claim/volume-mode!']);
    expect(await idsFor([gp3, boundClaim('data-db-0')], set)).toEqual([]);
  });
});
