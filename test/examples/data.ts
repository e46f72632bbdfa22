import { boundClaim, claim, workload } from '../support/objects.js';
import { db, gp3, running, twoNodes, withSpec, withStatus } from './inputs.js';
import { admitted, deleted } from './ways.js';

const [volume, itsClaim] = boundClaim('data', { size: '100Gi' });
const under = (persistentVolumeReclaimPolicy) => withSpec(volume, { persistentVolumeReclaimPolicy });
const unmounted = workload('StatefulSet', 'db', { templates: { data: {} } });
unmounted.spec.template.spec.containers[0].volumeMounts = [];

export const DATA = {
  'data/erase': deleted(itsClaim, [twoNodes, under('Delete'), running(db({ nodeName: 'a' }))]),
  'data/left-behind': admitted(claim('data'), [twoNodes, gp3, withStatus(under('Retain'), { phase: 'Released' })]),
  'data/not-mounted': admitted(unmounted, [twoNodes, gp3]),
};
