import { byHostname, claim, eventOn, localClaim, node, quota, workload } from '../support/objects.js';
import { data, dataOn, db, gp3, m5, recent, running, secondsAgo, startingOnA, twoNodes, unplaced } from './inputs.js';
import { crashing, fromSnapshot, growing, volumeSnapshot, withMetadata, withSpec, withStatus } from './inputs.js';
import { explained, explainedStorage, explainedWorkload } from './ways.js';

const [volume, itsClaim] = data;
const reclaimedBy = (persistentVolumeReclaimPolicy) => withSpec(volume, { persistentVolumeReclaimPolicy });
const readinessOfB = (status) => [m5('a'), withStatus(node('b'), { conditions: [{ type: 'Ready', status }] })];
const unbound = claim('data', { storageClassName: 'gp3', annotations: { 'volume.kubernetes.io/selected-node': 'a' } });
const starting = (...objects) => explained(startingOnA, [twoNodes, data, objects]);
const failing = (message) => explained(crashing(db({ nodeName: 'a' }), message), [twoNodes, data]);

const set = workload('StatefulSet', 'db', { templates: { data: { size: '100Gi' } } });
const refused = (reason, ...objects) =>
  explainedWorkload(set, [
    twoNodes,
    objects,
    gp3,
    recent(eventOn(set, 'FailedCreate', `persistentvolumeclaims "data-db-0" is forbidden: ${reason}`)),
  ]);

const inFolder = [{ name: 'app', volumeMounts: [{ name: 'v0', mountPath: '/data', subPath: 'db/files' }] }];
const lackingFolder = withStatus(db({ nodeName: 'a', containers: inFolder }), {
  phase: 'Pending',
  containerStatuses: [
    {
      name: 'app',
      state: {
        waiting: {
          reason: 'CreateContainerConfigError',
          message: 'failed to prepare subPath for volumeMount "v0" of container "app"',
        },
      },
    },
  ],
});
const resizing = (type, message?) => ({ conditions: [{ type, status: 'True', message }] });

export const STUCK = {
  'stuck/claim-deleted': explained(running(db({ nodeName: 'a' })), [
    twoNodes,
    reclaimedBy('Delete'),
    withMetadata(itsClaim, { deletionTimestamp: secondsAgo(300) }),
  ]),
  'stuck/volume-deleted': explainedStorage([
    withStatus(withMetadata(reclaimedBy('Delete'), { deletionTimestamp: secondsAgo(300) }), { phase: 'Bound' }),
    itsClaim,
  ]),
  'stuck/volume-not-erased': explainedStorage([
    withStatus(reclaimedBy('Delete'), { phase: 'Failed', message: 'the disk has snapshots' }),
  ]),
  'stuck/quota': refused(
    'exceeded quota: storage, requested: requests.storage=100Gi, used: requests.storage=100Gi, limited: requests.storage=150Gi',
    quota('storage', { 'requests.storage': '150Gi' }, { 'requests.storage': '100Gi' }),
  ),
  'stuck/claim-refused': refused('maximum storage usage per PersistentVolumeClaim is 50Gi, but request is 100Gi'),
  'stuck/subpath': explained(lackingFolder, [twoNodes, data]),
  'stuck/not-mounted': explained(withMetadata(startingOnA, { creationTimestamp: secondsAgo(600) }), [
    twoNodes,
    data,
    dataOn('a'),
  ]),
  'stuck/waits-for-source': explained(db(), [
    twoNodes,
    gp3,
    withSpec(unbound, { dataSourceRef: fromSnapshot('nightly') }),
    volumeSnapshot('nightly', { readyToUse: false }),
  ]),
  'stuck/volume-full': failing('write /mnt/v0/wal: no space left on device'),
  'stuck/io-error': failing('read /mnt/v0/index: input/output error'),
  'stuck/resize-failed': explainedStorage(
    growing(resizing('ControllerResizeError', 'api error VolumeModificationRateExceeded')),
  ),
  'stuck/resize-waits-for-pod': explainedStorage(growing(resizing('FileSystemResizePending'))),
  'stuck/not-resized': explainedStorage(growing()),
  'stuck/claim-lost': explained(db(), [twoNodes, itsClaim]),
  'stuck/volume-released': explained(db(), [
    twoNodes,
    withStatus(reclaimedBy('Retain'), { phase: 'Released' }),
    itsClaim,
  ]),
  'stuck/local-node-unreachable': explained(running(db({ nodeName: 'b' })), [
    readinessOfB('Unknown'),
    localClaim('data', [byHostname('b')]),
  ]),
  'stuck/node-unreachable': explained(startingOnA, [readinessOfB('Unknown'), data, dataOn('b')]),
  'stuck/node-not-ready': explained(startingOnA, [readinessOfB('False'), data, dataOn('b')]),
  'stuck/detach-failed': starting(
    dataOn('b', { attached: true, detachError: { message: 'context deadline exceeded' } }),
  ),
  'stuck/attached-elsewhere': starting(dataOn('b')),
  'stuck/attach-failed': starting(
    dataOn('a', { attached: false, attachError: { message: 'api error UnauthorizedOperation' } }),
  ),
  'stuck/not-attached': starting(
    withMetadata(dataOn('a', { attached: false }), { creationTimestamp: secondsAgo(300) }),
  ),
  'stuck/mount-failed': starting(
    dataOn('a'),
    recent(eventOn(startingOnA, 'FailedMount', 'MountVolume.MountDevice failed for volume "pv-data" : bad superblock')),
  ),
  'stuck/provisioning-failed': explained(db(), [
    twoNodes,
    gp3,
    unbound,
    recent(eventOn(unbound, 'ProvisioningFailed', 'api error VolumeLimitExceeded')),
  ]),
  'stuck/not-provisioned': explained(db(), [twoNodes, gp3, unbound]),
  'stuck/rejected': explained(withStatus(startingOnA, { phase: 'Failed', reason: 'VolumeAttachmentLimitExceeded' }), [
    twoNodes,
    data,
  ]),
  'stuck/evicted': explained(
    withStatus(startingOnA, {
      phase: 'Failed',
      reason: 'Evicted',
      message: 'Usage of EmptyDir volume "tmp" exceeds the limit "1Gi"',
    }),
    [twoNodes, data],
  ),
  'stuck/scheduler': explained(unplaced(db(), '0/2 nodes are available: 2 node(s) had no available volume zone.'), [
    twoNodes,
    data,
  ]),
};
