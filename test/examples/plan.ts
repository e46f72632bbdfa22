import { boundClaim, byHostname, isIn, localClaim, node, nodePool, nodeTaking } from '../support/objects.js';
import { pod, term, ZONE } from '../support/objects.js';
import { data, db, m5, OF_STATEFUL_SET, twoNodes, withSpec } from './inputs.js';
import { evicted, planned } from './ways.js';

const onA = (options?) => db({ nodeName: 'a', ...OF_STATEFUL_SET, ...options });
const under = ([volume, claim], persistentVolumeReclaimPolicy) => [
  withSpec(volume, { persistentVolumeReclaimPolicy }),
  claim,
];
const local = under(localClaim('data', [byHostname('a')], { size: '100Gi' }), 'Retain');
const zonal = under(boundClaim('data', { size: '100Gi', terms: [term(isIn(ZONE, 'us-east-1a'))] }), 'Delete');
const twoZones = ['a', 'b'].map((name) => m5(name, { labels: { [ZONE]: `us-east-1${name}` } }));
const other = [boundClaim('logs'), pod('db-1', { nodeName: 'a', claims: ['logs'], ...OF_STATEFUL_SET })];
const following = [
  boundClaim('cache'),
  pod('cache-0', { nodeName: 'a', claims: ['cache', 'data'], ...OF_STATEFUL_SET }),
];

export const PLAN = {
  'plan/data-lost': planned('remove', onA(), [twoNodes, local]),
  'plan/data-unreachable': planned('remove', onA(), [twoZones, zonal]),
  'plan/tied-to-node': planned('drain', onA(), [twoNodes, local]),
  'plan/no-place': planned('drain', onA(), [twoZones, zonal]),
  'plan/no-room-for-all': planned('drain', onA(), [m5('a'), nodeTaking('b', 1), data, other]),
  'plan/wrong-node': planned('drain', onA(), [twoNodes, node('c'), data]),
  'plan/returns': planned('drain', onA({ tolerations: [{ operator: 'Exists' }] }), [twoNodes, local]),
  'plan/bare-pod': planned('drain', db({ nodeName: 'a' }), [twoNodes, data]),
  'plan/needs-pool': planned('drain', onA(), [twoZones, zonal, nodePool('general', [])]),
  'plan/some-orders': planned('drain', onA(), [twoNodes, m5('c'), data, following]),
  'plan/unchecked': planned('drain', onA({ claims: ['gone'] }), [twoNodes, data]),
  'plan/last-node': evicted(onA(), [twoZones, zonal]),
};
