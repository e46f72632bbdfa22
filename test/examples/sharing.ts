import { boundClaim, HOSTNAME, pod, workload } from '../support/objects.js';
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
  'sharing/same-handle': admitted(db({ claims: ['data', 'logs'] }), [
    twoNodes,
    ['data', 'logs'].map((name) =>
      boundClaim(name, { source: { csi: { driver: 'efs.csi.aws.com', volumeHandle: 'fs-1' } } }),
    ),
  ]),
  'sharing/listed-twice': admitted(pod('mail', { volumes: ['config', 'spool'].map(volumeOfData) }), [twoNodes, data]),
};
