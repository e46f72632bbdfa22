import { HOSTNAME, pod, workload } from '../support/objects.js';
import { data, db, running, twoNodes } from './inputs.js';
import { admitted } from './ways.js';

const web = (replicas) => workload('Deployment', 'web', { replicas, pod: { claims: ['data'] } });
const volumeOfData = (name) => ({ name, persistentVolumeClaim: { claimName: 'data' } });

export const SHARING = {
  'sharing/replicas': admitted(web(3), [twoNodes, data]),
  'sharing/rollout': admitted(web(1), [twoNodes, data]),
  'sharing/in-use': admitted(pod('backup', { claims: ['data'], nodeSelector: { [HOSTNAME]: 'b' } }), [
    twoNodes,
    data,
    running(db({ nodeName: 'a' })),
  ]),
  'sharing/listed-twice': admitted(pod('mail', { volumes: ['config', 'spool'].map(volumeOfData) }), [twoNodes, data]),
};
