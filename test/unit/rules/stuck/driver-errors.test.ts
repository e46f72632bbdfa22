// Each message has the form that its source prints. The list of errors names those sources.
import { expect, test } from 'vitest';
import { explainError, KNOWN_ERRORS } from '../../../../webhook/rules/stuck/driver-errors.js';
import { dataOn, db, waitingFor } from '../../../examples/inputs.js';
import { causeOf } from '../../../support/explain.js';
import { boundClaim, EBS, eventOn } from '../../../support/objects.js';
import { viewOf } from '../../../support/webhook.js';

const rpc = (code, text) => `rpc error: code = ${code} desc = ${text}`;
const mount = (output) => rpc('Internal', `mount failed: exit status 32\nMounting command: mount\nOutput: ${output}`);

const ERRORS = [
  [
    'mount',
    'failed to find the secret keys in the namespace shop with error: secrets "keys" not found',
    'Secret shop/keys does not exist',
  ],
  [
    'provision',
    'error getting secret keys in namespace shop: secrets "keys" not found',
    'Secret shop/keys does not exist',
  ],
  ['attach', 'failed to load secret "shop/keys": secrets "keys" not found', 'Secret shop/keys does not exist'],
  ['provision', rpc('Internal', 'api error UnauthorizedOperation: You are not authorized'), 'cloud identity'],
  ['attach', rpc('NotFound', 'Volume not found, failed with error: 404 AuthorizationFailed'), 'cloud identity'],
  [
    'mount',
    rpc('Unavailable', 'transport: Error while dialing: dial unix /p/csi.sock: connect: connection refused'),
    'node plugin',
  ],
  ['mount', 'driver name ebs.csi.aws.com not found in the list of registered CSI drivers', 'node plugin'],
  [
    'mount',
    mount('bad option; for several filesystems (e.g. nfs, cifs) you might need a /sbin/mount.<type> helper program.'),
    'helper program',
  ],
  ['mount', mount('mount.nfs: an incorrect mount option was specified'), 'mount option is wrong'],
  [
    'mount',
    mount('wrong fs type, bad option, bad superblock on /dev/xvdb, missing codepage or helper program'),
    'fsType',
  ],
  ['mount', "'fsck' found errors on device /dev/xvdb but could not correct them", 'damaged'],
  ['mount', mount('/dev/longhorn/pvc-1 already mounted or mount point busy.'), 'probably because another program'],
  ['mount', mount('special device /mnt/disks/a does not exist.'), 'is missing on node a'],
  ['mount', 'path "/opt/local-path/pvc-1" does not exist', 'does not see that path'],
  ['mount', mount('mount.nfs: access denied by server while mounting nfs:/x'), 'does not export'],
  ['mount', mount('mount.nfs4: Connection timed out'), 'cannot reach the NFS server'],
  [
    'attach',
    rpc('Internal', "api error InvalidVolume.ZoneMismatch: The volume 'vol-1' is not in the same availability zone"),
    'another zone',
  ],
  [
    'attach',
    rpc('Internal', "api error InvalidVolume.NotFound: The volume 'vol-1' does not exist."),
    'no disk of that ID',
  ],
  ['provision', rpc('Internal', 'api error InvalidKMSKey.InvalidState'), 'encryption key'],
  ['provision', 'configuration error, no node was specified', 'binds before any node is chosen'],
  [
    'provision',
    'error generating accessibility requirements: no topology key found on CSINode a',
    'has not registered',
  ],
  [
    'provision',
    'CSI driver does not support VolumeAttributesClass: controller MODIFY_VOLUME capability is not reported',
    'supports none',
  ],
  ['provision', 'volumeattributesclasses.storage.k8s.io "gold" not found', 'VolumeAttributesClass does not exist'],
  [
    'provision',
    'error getting handle for DataSource Type VolumeSnapshot by Name s: snapshot s is not Ready',
    'is not ready',
  ],
  ['provision', rpc('OutOfRange', 'Requested capacity exceeds maximum allowed'), 'no volume of that size'],
  ['provision', rpc('Internal', "googleapi: Error 403: Quota 'SSD_TOTAL_GB' exceeded"), 'quota for disks'],
  ['provision', rpc('ResourceExhausted', 'not enough capacity: have 1Gi, need 5Gi'), 'too little room'],
  ['provision', rpc('Aborted', 'an operation with the given Volume ID pvc-1 already exists'), 'still hangs'],
  ['resize', rpc('Internal', 'api error VolumeModificationRateExceeded'), 'how often'],
  ['resize', "can't expand volume: the driver only supports offline expansion", 'not in use'],
];
const site = { view: viewOf([]), driver: EBS, nodeName: 'a' };

test.each(ERRORS)('names the cause of the %s error %j', (stage, error, cause) => {
  const { text, remedy, steps } = explainError(stage, 'it fails', error, site);
  expect(text.split(': "')[0]).toContain(cause);
  expect([remedy, steps.length > 0]).toEqual([expect.stringMatching(/^[A-Z].*\.$/), true]);
});

test('every entry of the table has a case', () => {
  const isUsed = ({ stages, pattern }) =>
    ERRORS.some(([stage, error]) => stages.includes(stage) && pattern.test(error));
  expect(KNOWN_ERRORS.filter((each) => !isUsed(each))).toEqual([]);
});

test('an unknown error gets no cause, and the text keeps its end while the data has all of it', async () => {
  const error = `${'Mounting arguments: -t ext4 '.repeat(60)}Output: the real reason`;
  const app = waitingFor('ContainerCreating', db({ nodeName: 'a' }));
  const event = eventOn(app, 'FailedMount', `MountVolume.SetUp failed for volume "pv-data" : ${error}`);
  const cause = await causeOf('pod/db-0', boundClaim('data'), dataOn('a'), app, event);
  expect(cause).toMatchObject({
    error,
    text: expect.stringMatching(/^claim data cannot be mounted: .{1,600}the real reason"\.$/),
  });
  expect(cause.steps[0].text).toContain('Stowage does not know this error.');
});
