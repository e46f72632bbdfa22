// Warnings about a pod that will not be able to use its volume, or will take it from another.
import { describe, expect, test } from 'vitest';
import { gp3, running, twoNodes } from '../../../examples/inputs.js';
import {
  boundClaim,
  claim,
  csiDriver,
  EBS,
  nodeTaking,
  pod,
  storageClass,
  workload,
} from '../../../support/objects.js';
import { judge } from '../../../support/webhook.js';

const app = (securityContext, options?) => pod('app', { claims: ['data'], securityContext, ...options });
const mounting = (name, securityContext?, mount?) => ({
  name,
  securityContext,
  volumeMounts: [{ name: 'v0', mountPath: '/data', ...mount }],
});
const nodeWith = (osImage, labels?) => {
  const [node, csi] = nodeTaking('a', 25, { labels });
  return [{ ...node, status: { nodeInfo: { osImage } } }, csi];
};
const OPENSHIFT = nodeWith('Red Hat Enterprise Linux CoreOS 9', { 'node.openshift.io/os_id': 'rhcos' });
const USER = { runAsUser: 999 };

describe('ownership/not-writable', () => {
  const fresh = claim('data');
  const rbd = storageClass('rbd', 'rbd.csi.ceph.com', { volumeBindingMode: 'Immediate' });
  const restoring = storageClass('restore', 'driver.longhorn.io', { parameters: { fromBackup: 's3://backups' } });
  const regrouped = pod('db-9', {
    claims: ['old'],
    nodeName: 'a',
    securityContext: { fsGroup: 1 },
    controller: { kind: 'StatefulSet', name: 'db' },
  });
  const set = workload('StatefulSet', 'db', { replicas: 2, templates: { data: {} }, pod: { securityContext: USER } });

  test.each([
    ['a user', [fresh], app(USER), true],
    ['runAsNonRoot', [fresh], app({ runAsNonRoot: true }), true],
    ['a claim template', [], set, true],
    [
      'an fsGroup that the driver turns off',
      [fresh, csiDriver(EBS, { fsGroupPolicy: 'None' })],
      app({ ...USER, fsGroup: 1 }),
      true,
    ],
    ['an init container that is not root either', [fresh], app(USER, { initContainers: [mounting('init')] }), true],
    ['an fsGroup', [fresh], app({ ...USER, fsGroup: 1 }), false],
    ["the image's user", [fresh], app(undefined), false],
    [
      'an init container that is root',
      [fresh],
      app(USER, { initContainers: [mounting('init', { runAsUser: 0 })] }),
      false,
    ],
    ['a mount that only reads', [fresh], app(USER, { containers: [mounting('app', {}, { readOnly: true })] }), false],
    ['a volume that exists', [boundClaim('data')], app(USER), false],
    [
      'a copy',
      [boundClaim('c'), claim('data', { dataSource: { kind: 'PersistentVolumeClaim', name: 'c' } })],
      app(USER),
      false,
    ],
    ['a driver that opens its disks to all', [rbd, claim('data', { storageClassName: 'rbd' })], app(USER), false],
    ['a class that restores a backup', [restoring, claim('data', { storageClassName: 'restore' })], app(USER), false],
    ['Windows', [fresh], app({ runAsNonRoot: true }, { nodeSelector: { 'kubernetes.io/os': 'windows' } }), false],
    ['OpenShift, which adds a group', [fresh, OPENSHIFT], app(USER), false],
    ['a policy that gave the present pods a group', [boundClaim('old'), regrouped], set, false],
  ])('%s', async (_, objects, object, warns) => {
    const { ids } = await judge([twoNodes, gp3, objects], object);
    expect(ids.includes('ownership/not-writable')).toBe(warns);
  });
});

describe('ownership/selinux-conflict', () => {
  const at = (level, more?) => ({ seLinuxOptions: { level }, ...more });
  const first = (securityContext) => running(pod('first', { claims: ['data'], nodeName: 'a', securityContext }));
  const [enforcing, ubuntu] = [nodeWith('Bottlerocket OS 1.50'), nodeWith('Ubuntu 24.04')];
  const nfs = boundClaim('data', { driver: 'nfs.csi.k8s.io' });
  const mountOption = at('s0:c1', { seLinuxChangePolicy: 'MountOption' });

  test.each([
    ['two levels', [first(at('s0:c2'))], at('s0:c1'), 'takes the files'],
    ['levels that the runtime picks', [enforcing, first()], undefined, 'takes the files'],
    [
      'MountOption beside another level',
      [csiDriver(EBS, { seLinuxMount: true }), first(at('s0:c2'))],
      mountOption,
      'will not mount',
    ],
    ['one level', [enforcing, first(at('s0:c1'))], at('s0:c1'), undefined],
    ['one level in two spellings', [enforcing, first(at('s0:c1.c3'))], at('s0:c3,c1,c2'), undefined],
    ['nodes without SELinux', [ubuntu, first(at('s0:c2'))], at('s0:c1'), undefined],
    ['no sign of SELinux', [first()], undefined, undefined],
    ['a volume that holds no labels', [enforcing, nfs, first(at('s0:c2'))], at('s0:c1'), undefined],
    ['a level that OpenShift has yet to add', [OPENSHIFT, first(at('s0:c2'))], undefined, undefined],
  ])('%s', async (_, objects, securityContext, words) => {
    const { messages } = await judge([nodeTaking('a', 25), boundClaim('data'), objects], app(securityContext));
    expect(messages.filter((each) => each.includes('SELinux'))).toEqual(words ? [expect.stringContaining(words)] : []);
  });
});

test.each([
  ['Bottlerocket OS 1.50', '500Gi', undefined, ['ownership/selinux-relabel']],
  ['Ubuntu 24.04', '500Gi', undefined, []],
  ['Bottlerocket OS 1.50', '20Gi', undefined, []],
  ['Ubuntu 24.04', '500Gi', { fsGroup: 1, fsGroupChangePolicy: 'Always' }, ['ownership/explicit-always']],
  ['Ubuntu 24.04', '20Gi', { fsGroup: 1, fsGroupChangePolicy: 'Always' }, []],
])('on %s, a new volume of %s with %j gets %j', async (osImage, size, securityContext, ids) => {
  expect((await judge([nodeWith(osImage), gp3, claim('data', { size })], app(securityContext))).ids).toEqual(ids);
});
