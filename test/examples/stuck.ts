import { byHostname, claim, eventOn, localClaim, node } from '../support/objects.js';
import { data, dataOn, db, gp3, m5, recent, running, secondsAgo, startingOnA, twoNodes, unplaced } from './inputs.js';
import { withMetadata, withSpec, withStatus } from './inputs.js';
import { explained } from './ways.js';

const [volume, itsClaim] = data;
const reclaimedBy = (persistentVolumeReclaimPolicy) => withSpec(volume, { persistentVolumeReclaimPolicy });
const readinessOfB = (status) => [m5('a'), withStatus(node('b'), { conditions: [{ type: 'Ready', status }] })];
const unbound = claim('data', { storageClassName: 'gp3', annotations: { 'volume.kubernetes.io/selected-node': 'a' } });
const starting = (...objects) => explained(startingOnA, [twoNodes, data, objects]);

export const STUCK = {
  'stuck/claim-deleted': explained(running(db({ nodeName: 'a' })), [
    twoNodes,
    reclaimedBy('Delete'),
    withMetadata(itsClaim, { deletionTimestamp: secondsAgo(300) }),
  ]),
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
  'stuck/scheduler': explained(unplaced(db(), '0/2 nodes are available: 2 node(s) had no available volume zone.'), [
    twoNodes,
    data,
  ]),
};
