import { describe, expect, test } from 'vitest';
import { amongReplicas, boundClaim, byHostname, claim, csiDriver, csiNode, EBS } from '../../../support/objects.js';
import {
  ephemerals,
  HOSTNAME,
  localClaim,
  node,
  nodeTaking,
  pod,
  storageClass,
  workload,
} from '../../../support/objects.js';
import { judge } from '../../../support/webhook.js';

const nodes = [nodeTaking('a', 25), nodeTaking('b', 25), storageClass('gp3', EBS, { isDefault: true })];
const withModes = (...accessModes) => boundClaim('data', { accessModes });
const [once, oncePod] = [withModes('ReadWriteOnce'), withModes('ReadWriteOncePod')];
const unattached = csiDriver(EBS, { attachRequired: false });
const deployment = (replicas, strategy?, spec?) =>
  workload('Deployment', 'web', { replicas, strategy, pod: { claims: ['data'], ...spec } });
const rolling = (maxSurge, maxUnavailable) => ({ rollingUpdate: { maxSurge, maxUnavailable } });
const idsFor = async (objects, object) => (await judge([nodes, objects], object)).ids;
const apart = { affinity: amongReplicas('podAntiAffinity', 'web') };

/** Each keeps ReadWriteOnce from being a problem, and none helps with ReadWriteOncePod. */
const ON_ONE_NODE = [
  ['a selector for one node', [], { nodeSelector: { [HOSTNAME]: 'a' } }],
  ['nodeName', [], { nodeName: 'a' }],
  ['pod affinity', [], { affinity: amongReplicas('podAffinity', 'web') }],
  ['a second, local volume', [localClaim('local', [byHostname('a')])], { claims: ['data', 'local'] }],
  ['a volume that needs no attachment', [unattached], {}],
];

describe.each([
  ['sharing/replicas', 3],
  ['sharing/rollout', 1],
])('%s', (id, replicas) => {
  test.each([
    ['ReadWriteOnce', [once], {}],
    ['a claim that is not bound yet', [claim('data')], {}],
    ['a CSIDriver that attaches', [once, csiDriver(EBS, { attachRequired: true })], {}],
    ['anti-affinity and one node', [once], { ...apart, nodeSelector: { [HOSTNAME]: 'a' } }],
    ['anti-affinity and a local volume', [localClaim('data', [byHostname('a')])], apart],
  ])('is the one finding for %s', async (_, objects, spec) => {
    expect(await idsFor(objects, deployment(replicas, undefined, spec))).toEqual([id]);
  });

  test.each(ON_ONE_NODE)('with %s, only ReadWriteOncePod warns', async (_, objects, spec) => {
    expect(await idsFor([once, objects], deployment(replicas, undefined, spec))).toEqual([]);
    expect(await idsFor([oncePod, objects], deployment(replicas, undefined, spec))).toEqual([id]);
  });

  const perNode = (name) => ({ ...csiNode(name, {}), spec: { drivers: [{ name: EBS, topologyKeys: [HOSTNAME] }] } });
  test.each([
    ['ReadWriteMany', [withModes('ReadWriteMany')], {}],
    ['ReadOnlyMany beside ReadWriteOnce', [withModes('ReadWriteOnce', 'ReadOnlyMany')], {}],
    ['a local volume', [localClaim('data', [byHostname('a')])], {}],
    ['NFS', [boundClaim('data', { source: { nfs: { server: 'nas', path: '/' } } })], apart],
    [
      'a claim that will be local',
      [storageClass('path', 'rancher.io/local-path'), claim('data', { storageClassName: 'path' })],
      {},
    ],
    ['a driver that makes volumes for one node', [perNode('a'), perNode('b'), claim('data')], {}],
    ['an ephemeral volume', [], { claims: [], volumes: ephemerals(1, { accessModes: ['ReadWriteOncePod'] }) }],
    [
      'a CSIDriver from a snapshot of version 1',
      [boundClaim('data', { driver: 'nas.example.com' }), csiDriver('nas.example.com', {})],
      {},
    ],
  ])('is silent for %s', async (_, objects, spec) => {
    expect(await idsFor(objects, deployment(replicas, undefined, spec))).toEqual([]);
  });
});

describe('sharing/rollout', () => {
  test.each([
    [1, undefined, true],
    [1, rolling(1, 0), true],
    [1, rolling('1%', '99%'), true],
    [1, { type: 'Recreate' }, false],
    [1, rolling(0, 1), false],
    [1, rolling(1, 1), false],
    [1, rolling(0, '25%'), false],
    [1, rolling('25%', '100%'), false],
    [0, undefined, false],
  ])('%i replica with %j: %s', async (replicas, strategy, warns) => {
    expect(await idsFor(once, deployment(replicas, strategy))).toEqual(warns ? ['sharing/rollout'] : []);
  });

  test.each([
    ['a', []],
    ['b', ['sharing/rollout']],
  ])('an update that selects node %s, while the old pod is on a', async (name, ids) => {
    const controller = { kind: 'ReplicaSet', name: 'web-1' };
    const old = pod('web-1-x', { claims: ['data'], nodeName: 'a', controller, labels: { 'pod-template-hash': '1' } });
    expect(await idsFor([once, old], deployment(1, undefined, { nodeSelector: { [HOSTNAME]: name } }))).toEqual(ids);
  });

  test.each(['StatefulSet', 'ReplicaSet', 'Job'])('a %s never surges', async (kind) => {
    expect(await idsFor(oncePod, workload(kind, 'web', { pod: { claims: ['data'] } }))).toEqual([]);
  });
});

describe('sharing/replicas', () => {
  test('says how many share what', async () => {
    expect((await judge([nodes, once], deployment(3, { type: 'Recreate' }))).messages).toEqual([
      '3 replicas share claim data, which is ReadWriteOnce, so those on other nodes than the first cannot start. Give each its own claim with a StatefulSet, or use a ReadWriteMany volume.',
    ]);
  });

  test('is silent if only one node takes that many volumes', async () => {
    const web = workload('Deployment', 'web', { replicas: 2, pod: { claims: ['data', 'logs'] } });
    const idsBeside = async (count) =>
      (await judge([nodeTaking('a', 25), nodeTaking('b', count), once, boundClaim('logs')], web)).ids;
    expect([await idsBeside(1), await idsBeside(2)]).toEqual([[], ['sharing/replicas']]);
  });

  test('a DaemonSet shares a claim only if it has several nodes', async () => {
    const set = (spec?) => workload('DaemonSet', 'agent', { pod: { claims: ['data'], ...spec } });
    expect(await idsFor(oncePod, set())).toEqual(['sharing/replicas']);
    expect(await idsFor(oncePod, set({ nodeSelector: { [HOSTNAME]: 'a' } }))).toEqual([]);
  });

  test("a StatefulSet's templates are not shared", async () => {
    const set = workload('StatefulSet', 'db', { replicas: 3, templates: { data: {} } });
    expect(await idsFor([boundClaim('data-db-0'), boundClaim('data-db-1')], set)).toEqual([]);
  });
});

describe('sharing/in-use', () => {
  const holder = ({ metadata, phase = 'Running', ...spec } = {}) => {
    const object = pod('db-0', {
      claims: ['data'],
      nodeName: 'a',
      controller: { kind: 'StatefulSet', name: 'db' },
      ...spec,
    });
    return { ...object, metadata: { ...object.metadata, ...metadata }, status: { phase } };
  };
  const onB = { claims: ['data'], nodeSelector: { [HOSTNAME]: 'b' } };
  const readOnly = {
    claims: [],
    volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'data', readOnly: true } }],
  };

  test.each([
    [{ priority: 11 }, 'priority is higher, so the scheduler will evict that pod'],
    [{ priorityClassName: 'high' }, "If this pod's priority is higher"],
    [{ priority: 10 }, 'It will wait'],
    [{ priority: 11, preemptionPolicy: 'Never' }, 'It will wait'],
    [{ priority: 11, nodeName: 'a' }, 'It will wait'],
  ])('says whether %j preempts the holder of a ReadWriteOncePod claim', async (spec, words) => {
    const { messages } = await judge(
      [nodes, oncePod, holder({ priority: 10 })],
      pod('urgent', { claims: ['data'], ...spec }),
    );
    expect(messages).toEqual([expect.stringContaining(words)]);
  });

  test('names the pod and the node', async () => {
    expect((await judge([nodes, once, holder()], pod('backup', onB))).messages).toEqual([
      'claim data is ReadWriteOnce, and pod db-0 holds it on node a, where this pod cannot run. It will wait until that pod ends. Let it run on that node, or use a snapshot of the volume.',
    ]);
  });

  test.each([
    ['a reader holds it too', [once, holder(readOnly)], onB, true],
    [
      'a cordon keeps the pod from joining',
      [once, holder(), node('a', { unschedulable: true })],
      { claims: ['data'] },
      true,
    ],
    ['ReadWriteOncePod allows no second pod', [oncePod, holder()], { claims: ['data'] }, true],
    ['the pod can join, and can land elsewhere too', [once, holder()], { claims: ['data'] }, true],
    ['the pod has to join', [once, holder()], { claims: ['data'], nodeSelector: { [HOSTNAME]: 'a' } }, false],
    ['the pod follows it', [once, holder()], { claims: ['data'], affinity: amongReplicas('podAffinity', 'db') }, false],
    ['the pod can join a Job', [once, holder({ controller: { kind: 'Job', name: 'j' } })], { claims: ['data'] }, false],
    ['the volume needs no attachment', [once, holder(), unattached], onB, false],
    ['the holder has finished', [oncePod, holder({ phase: 'Succeeded' })], onB, false],
    [
      'the holder is being deleted',
      [oncePod, holder({ metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } })],
      onB,
      false,
    ],
    ['the holder has no node', [oncePod, holder({ nodeName: undefined })], onB, false],
    [
      'the holder is of the same workload',
      [oncePod, holder()],
      { ...onB, controller: { kind: 'StatefulSet', name: 'db' } },
      false,
    ],
  ])('%s', async (_, objects, spec, warns) => {
    expect(await idsFor(objects, pod('backup', spec))).toEqual(warns ? ['sharing/in-use'] : []);
  });

  test("a CronJob's last run is its own", async () => {
    const lastRun = holder({ controller: { kind: 'Job', name: 'nightly-29800000' } });
    expect(await idsFor([oncePod, lastRun], workload('CronJob', 'nightly', { pod: onB }))).toEqual([]);
    expect(await idsFor([oncePod, lastRun], workload('CronJob', 'weekly', { pod: onB }))).toEqual(['sharing/in-use']);
  });
});

describe('sharing/listed-twice', () => {
  const twice = pod('p', { claims: ['data', 'data'] });
  const kubelet = (name, kubeletVersion) => ({ ...node(name), status: { nodeInfo: { kubeletVersion } } });

  test.each([
    ['v1.34.3', 'v1.35.0', true],
    ['v1.35.0', 'v1.36.1', false],
  ])('kubelets %s and %s: %s', async (a, b, warns) => {
    expect(await idsFor([once, kubelet('a', a), kubelet('b', b)], twice)).toEqual(
      warns ? ['sharing/listed-twice'] : [],
    );
  });

  test('is silent for one volume that is mounted twice, and for an entry that no container uses', async () => {
    const containers = [{ name: 'app', volumeMounts: ['/a', '/b'].map((mountPath) => ({ name: 'v0', mountPath })) }];
    expect(await idsFor(once, pod('p', { claims: ['data', 'data'], containers }))).toEqual([]);
  });
});
