import { boundClaim, byHostname, byNodeName, claim, isIn, localClaim, node, requiring } from '../support/objects.js';
import { storageClass, term, times, workload } from '../support/objects.js';
import { db, OF_STATEFUL_SET, twoNodes, withMetadata } from './inputs.js';
import { admitted, bound, patched, swept } from './ways.js';

const localTo = (nodeName) => localClaim('data', [byHostname(nodeName)]);
const pinnedToB = (options?) => patched(db(options), [twoNodes, localTo('b')]);
const racks = requiring(...times(40, (i) => term(isIn('rack', `r${i}`))));

export const LOCAL_VOLUME = {
  'local-volume/pinned': admitted(db(), [twoNodes, localTo('a')]),
  // As when a backup is restored into another cluster.
  'local-volume/unpinned': admitted(await pinnedToB(), [node('c'), boundClaim('data')]),
  'local-volume/conflict': admitted(db({ nodeName: 'b' }), [twoNodes, localTo('a')]),
  'local-volume/node-mismatch': admitted(db(), [
    twoNodes,
    localClaim('data', [term(isIn('topology.topolvm.io/node', 'a'))]),
  ]),
  'local-volume/node-gone': admitted(db(), [twoNodes, localTo('c')]),
  'local-volume/node-unavailable': admitted(db(), [node('a', { unschedulable: true }), localTo('a')]),
  'local-volume/no-affinity': admitted(db(), [
    twoNodes,
    boundClaim('data', { source: { hostPath: { path: '/data' } } }),
  ]),
  'local-volume/never-provisioned': admitted(db({ nodeName: 'a' }), [
    twoNodes,
    storageClass('local-path', 'rancher.io/local-path'),
    claim('data', { storageClassName: 'local-path' }),
  ]),
  'local-volume/pin-too-large': admitted(db({ affinity: racks }), [
    node('a', { labels: { rack: 'r0' } }),
    node('b', { labels: { rack: 'r1' } }),
    localClaim('data', [byNodeName('a'), byNodeName('b')]),
  ]),
  'local-volume/bad-annotation': admitted(db(), [
    twoNodes,
    boundClaim('data', {
      source: { hostPath: { path: '/mnt/data' } },
      volumeAnnotations: { 'volume.alpha.kubernetes.io/node-affinity': 'node-a' },
    }),
  ]),
  'local-volume/wrong-node': bound(db(), 'a', [twoNodes, localClaim('data', [byNodeName('b')])]),
  'local-volume/evicted': swept(
    await pinnedToB(OF_STATEFUL_SET),
    [twoNodes, localTo('a')],
    withMetadata(workload('StatefulSet', 'db'), { uid: 'owner' }),
  ),
  'local-volume/stale-pin': swept(await pinnedToB(), [twoNodes, localTo('a')]),
};
