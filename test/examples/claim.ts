import { boundClaim, capacity, claim, csiDriver, freeVolume, HOSTNAME, nodeTaking } from '../support/objects.js';
import { quota, storageClass, workload } from '../support/objects.js';
import { db, fromSnapshot, gp3, twoNodes, volumeSnapshot } from './inputs.js';
import { admitted, changed } from './ways.js';

const TOPOLVM = 'topolvm.io';
const set = (size) => workload('StatefulSet', 'db', { replicas: 3, templates: { data: { size } } });

export const CLAIM = {
  'claim/no-class': admitted(db(), [twoNodes, gp3, claim('data', { storageClassName: 'standard' })]),
  'claim/no-volume': admitted(
    workload('StatefulSet', 'db', { replicas: 3, templates: { data: { storageClassName: 'local', size: '100Gi' } } }),
    [
      twoNodes,
      storageClass('local', 'kubernetes.io/no-provisioner'),
      freeVolume('disk-1', { storageClassName: 'local', size: '100Gi' }),
    ],
  ),
  'claim/cannot-bind': admitted(db(), [twoNodes, gp3, freeVolume('disk-1'), claim('data', { volumeName: 'disk-1' })]),
  'claim/access-mode': admitted(db(), [twoNodes, gp3, claim('data', { accessModes: ['ReadWriteMany'] })]),
  'claim/needs-node': admitted(claim('data', { storageClassName: 'local' }), [
    twoNodes,
    storageClass('local', 'openebs.io/local', { volumeBindingMode: 'Immediate' }),
  ]),
  'claim/source': admitted(claim('data', { dataSource: fromSnapshot('nightly') }), [
    twoNodes,
    gp3,
    volumeSnapshot('nightly', { readyToUse: true, restoreSize: '50Gi' }),
  ]),
  'claim/quota': admitted(set('100Gi'), [twoNodes, gp3, quota('storage', { 'requests.storage': '250Gi' })]),
  'claim/refused-change': changed(set('200Gi'), set('100Gi'), [twoNodes, gp3]),
  'claim/no-capacity': admitted(db(), [
    nodeTaking('a', null, { driver: TOPOLVM }),
    csiDriver(TOPOLVM, { storageCapacity: true }),
    storageClass('thin', TOPOLVM),
    capacity('thin-a', 'thin', '5Gi', { [HOSTNAME]: 'a' }),
    claim('data', { storageClassName: 'thin', size: '20Gi' }),
  ]),
  'claim/volume-mode': admitted(db(), [twoNodes, boundClaim('data', { volumeMode: 'Block' })]),
};
