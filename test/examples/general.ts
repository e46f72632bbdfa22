import { byHostname, localClaim, namespace, times } from '../support/objects.js';
import { db, twoNodes } from './inputs.js';
import { admitted, sentByStranger } from './ways.js';

const cluster = [twoNodes, localClaim('data', [byHostname('a')])];
const despite = (faults) => admitted(db(), cluster, { faults });

export const GENERAL = {
  'stowage/bad-annotation': admitted(db(), [cluster, namespace('default', { 'stowage.dev/mode': 'of' })]),
  'stowage/stale-view': despite({ staleness: () => 'no news of nodes for over 45 s' }),
  'stowage/unconfirmed': despite({ reader: () => ({ evidence: () => Promise.reject(new Error('socket hang up')) }) }),
  'stowage/unreadable': admitted(db({ nodeName: 7 }), cluster),
  'stowage/too-large': admitted(db({ claims: times(5001, (i) => `data-${i}`) }), cluster),
  'stowage/unknown-caller': sentByStranger(db()),
  'stowage/internal-error': despite({
    staleness() {
      throw new RangeError('out of range');
    },
  }),
};
