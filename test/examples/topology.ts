import {
  amongReplicas,
  boundClaim,
  byHostname,
  claim,
  csiNode,
  EBS,
  isIn,
  localClaim,
  node,
} from '../support/objects.js';
import { nodeTaking, storageClass, term, times, workload, ZONE } from '../support/objects.js';
import { data, db, m5, secondsAgo, twoNodes, withMetadata } from './inputs.js';
import { admitted } from './ways.js';

const GCE = 'pd.csi.storage.gke.io';
const twoZones = ['a', 'b'].map((name) => m5(name, { labels: { [ZONE]: `us-east-1${name}` } }));
const claimIn = (name, zone) => boundClaim(name, { terms: [term(isIn(ZONE, zone))] });

export const TOPOLOGY = {
  'topology/conflict': admitted(db({ claims: ['data', 'logs'] }), [
    twoZones,
    claimIn('data', 'us-east-1a'),
    claimIn('logs', 'us-east-1b'),
  ]),
  'topology/no-node': admitted(db(), [twoZones, claimIn('data', 'us-east-1c')]),
  'topology/node-unavailable': admitted(db(), [
    twoZones,
    m5('c', { labels: { [ZONE]: 'us-east-1c' }, unschedulable: true }),
    claimIn('data', 'us-east-1c'),
  ]),
  'topology/no-driver': admitted(db(), [
    m5('a'),
    [node('b'), csiNode('b', {})].map((each) => withMetadata(each, { creationTimestamp: secondsAgo(3600) })),
    data,
  ]),
  'topology/no-affinity': admitted(db(), [
    twoZones,
    boundClaim('data', { source: { csi: { driver: EBS, volumeHandle: 'vol-0abc' } } }),
  ]),
  'topology/disk-type': admitted(db(), [
    nodeTaking('a', 31, { driver: GCE, type: 'c4-standard-16' }),
    storageClass('balanced', GCE, { parameters: { type: 'pd-balanced' } }),
    claim('data', { storageClassName: 'balanced' }),
  ]),
  'topology/anti-affinity': admitted(
    workload('StatefulSet', 'db', {
      replicas: 2,
      templates: { data: {} },
      pod: { affinity: amongReplicas('podAntiAffinity', 'db') },
    }),
    [twoNodes, times(2, (i) => localClaim(`data-db-${i}`, [byHostname('a')]))],
  ),
};
