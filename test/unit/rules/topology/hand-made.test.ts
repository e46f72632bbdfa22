// Volumes that no provisioner made.
import { expect, test } from 'vitest';
import { boundClaim, createdAgo, EBS, isIn, nodeTaking, pod, term, ZONE } from '../../../support/objects.js';
import { judge } from '../../../support/webhook.js';

const [GCE, AZURE] = ['pd.csi.storage.gke.io', 'disk.csi.azure.com'];
const nodesWith = (driver) =>
  ['a', 'b'].flatMap((name) =>
    nodeTaking(name, 25, { driver, labels: { [ZONE]: name } }).map((each) => createdAgo(each, 60)),
  );

test.each([
  ['an EBS disk', { driver: EBS, volumeHandle: 'vol-1' }, {}, {}, true],
  ['a zonal GCE disk', { driver: GCE, volumeHandle: 'projects/p/zones/a/disks/d' }, {}, {}, true],
  ['a regional one', { driver: GCE, volumeHandle: 'projects/p/regions/r/disks/d' }, {}, {}, false],
  ['an Azure disk that may be zone-redundant', { driver: AZURE, volumeHandle: 'd' }, {}, {}, false],
  [
    'a volume that names its zone',
    { driver: EBS, volumeHandle: 'vol-1' },
    { terms: [term(isIn(ZONE, 'a'))] },
    {},
    false,
  ],
  ['a pod that names one', { driver: EBS, volumeHandle: 'vol-1' }, {}, { nodeSelector: { [ZONE]: 'a' } }, false],
])('topology/no-affinity: %s', async (_, csi, options, spec, warns) => {
  const objects = [nodesWith(csi.driver), boundClaim('data', { source: { csi }, ...options })];
  expect((await judge(objects, pod('app', { claims: ['data'], ...spec }))).ids).toEqual(
    warns ? ['topology/no-affinity'] : [],
  );
});

test.each([
  [{ csi: { driver: 'bucket.example.com' } }, true],
  [{ glusterfs: {} }, true],
  [{ csi: { driver: EBS } }, false],
  [{ nfs: {} }, false],
])('topology/no-driver: the inline volume %j', async (source, warns) => {
  const { ids } = await judge(nodesWith(EBS), pod('app', { volumes: [{ name: 'data', ...source }] }));
  expect(ids).toEqual(warns ? ['topology/no-driver'] : []);
});
