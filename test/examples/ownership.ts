import { boundClaim, claim, eventOn, namespace, pod, slowWalk } from '../support/objects.js';
import { data, dataOn, db, gp3, recent, running, startingOnA, twoNodes, waitingFor } from './inputs.js';
import { admitted, explained } from './ways.js';

const huge = [twoNodes, boundClaim('data', { size: '500Gi' })];
const inGroup = (securityContext?, options?) =>
  db({ securityContext: { fsGroup: 2000, ...securityContext }, ...options });
const asking = (value) => ({ annotations: { 'stowage.dev/ownership': value } });

const SELINUX = { seLinuxOptions: { level: 's0:c26,c5' } };
const chown = {
  name: 'perm',
  command: ['chown', '-R', '1001:1001', '/data'],
  volumeMounts: [{ name: 'v0', mountPath: '/data' }],
};
const neighbour = (securityContext) => running(pod('backup', { claims: ['data'], nodeName: 'a', securityContext }));
const walkedSlowly = neighbour({ fsGroup: 2000, fsGroupChangePolicy: 'OnRootMismatch' });
const walking = waitingFor('ContainerCreating', inGroup({}, { nodeName: 'a' }));
const relabelling = waitingFor('CreateContainerError', db({ nodeName: 'a', securityContext: SELINUX }));

export const OWNERSHIP = {
  'ownership/on-root-mismatch': admitted(inGroup(), huge),
  'ownership/explicit-always': admitted(inGroup({ fsGroupChangePolicy: 'Always' }), huge),
  'ownership/other-group': admitted(inGroup(), [huge, neighbour({ fsGroup: 2001 })]),
  'ownership/init-walk': admitted(inGroup({}, { initContainers: [chown] }), huge),
  'ownership/async': admitted(inGroup({}, asking('async')), huge),
  'ownership/async-fallback': admitted(inGroup({}, asking('async')), [
    huge,
    namespace('default', { 'pod-security.kubernetes.io/enforce': 'restricted' }),
  ]),
  'ownership/async-unused': admitted(db(asking('async')), huge),
  'ownership/selinux-relabel': admitted(db({ securityContext: SELINUX }), huge),
  'ownership/slow-walk': admitted(inGroup(), [twoNodes, data, walkedSlowly, recent(slowWalk(walkedSlowly, 'pv-data'))]),
  'ownership/walking': explained(walking, [
    huge,
    dataOn('a'),
    recent(slowWalk(walking, 'pv-data', ', processed 91000 files.')),
  ]),
  'ownership/relabelling': explained(relabelling, [
    huge,
    dataOn('a'),
    recent(eventOn(relabelling, 'Failed', 'Currently at stage container volume configuration')),
  ]),
  'ownership/not-writable': admitted(db({ securityContext: { runAsUser: 999 } }), [twoNodes, gp3, claim('data')]),
  'ownership/selinux-conflict': explained(startingOnA, [
    twoNodes,
    data,
    dataOn('a'),
    neighbour(SELINUX),
    recent(eventOn(startingOnA, 'FailedMount', 'conflicting SELinux labels of volume pv-data: "s0:c1" and "s0:c2"')),
  ]),
  'ownership/bad-annotation': admitted(inGroup({}, asking('yes')), huge),
};
