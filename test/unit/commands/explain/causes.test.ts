// The causes that a control plane can produce are in test/cluster/explain. These need a kubelet, a driver or a clock.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { explainTarget } from '../../../../webhook/commands/explain/index.js';
import { DEFINITIONS } from '../../../../webhook/rules/index.js';
import { findingOf } from '../../../examples/index.js';
import { EBS_IS_FULL } from '../../../support/attach-errors.js';
import {
  attachment,
  boundClaim,
  byHostname,
  claim,
  createdAgo,
  ephemerals,
  eventOn,
} from '../../../support/objects.js';
import {
  csiDriver,
  EBS,
  localClaim,
  node,
  nodeTaking,
  pod,
  slowWalk,
  times,
  workload,
} from '../../../support/objects.js';
import { causesOf, explain, textOf, WHOLE_CLUSTER } from '../../../support/explain.js';
import { custom, tenant, tenantPool } from '../../../support/operators.js';
import { webhookOver } from '../../../support/webhook.js';
import { fileOf, folderOf, SMALL_CLUSTER } from '../../../support/commands.js';

const withStatus = (object, status) => ({ ...object, status });
const waitingFor = (reason) => ({ phase: 'Pending', containerStatuses: [{ state: { waiting: { reason } } }] });
const starting = (name, options?) =>
  withStatus(pod(name, { claims: ['data'], nodeName: 'a', ...options }), waitingFor('ContainerCreating'));
const unplaced = (object, message) =>
  withStatus(object, { phase: 'Pending', conditions: [{ type: 'PodScheduled', status: 'False', message }] });
const attached = (nodeName, status = { attached: true }) =>
  withStatus(attachment(`on-${nodeName}`, nodeName, 'pv-data'), status);
const ownedBy = (object, { apiVersion, kind, metadata: { name } }, controller = true) => ({
  ...object,
  metadata: { ...object.metadata, ownerReferences: [{ apiVersion, kind, name, uid: name, controller }] },
});

const data = boundClaim('data');
const app = starting('app');
const silent = [
  withStatus(node('c', { taints: [{ key: 'node.kubernetes.io/unreachable', effect: 'NoExecute' }] }), {
    conditions: [{ type: 'Ready', status: 'Unknown' }],
  }),
];
const notReady = withStatus(node('c'), { conditions: [{ type: 'Ready', status: 'False' }] });
const withPolicy = (volume, persistentVolumeReclaimPolicy) => ({
  ...volume,
  spec: { ...volume.spec, persistentVolumeReclaimPolicy },
});
const onTopoLvm = boundClaim('data', { driver: 'topolvm.io', terms: [byHostname('c')] });
const runningOn = (nodeName, claims = ['data']) => withStatus(pod('app', { claims, nodeName }), { phase: 'Running' });
const beingDeleted = { ...data[1], metadata: { ...data[1].metadata, deletionTimestamp: '2026-01-01T00:00:00Z' } };
const chosen = claim('data', { storageClassName: 'gp3', annotations: { 'volume.kubernetes.io/selected-node': 'a' } });
const waiting = pod('app', { claims: ['data'] });

const CASES = [
  ['stuck/claim-lost', [data[1], waiting], 'PersistentVolume pv-data, which does not exist'],
  ['stuck/claim-deleted', [data[0], beingDeleted, waiting], 'first set the reclaim policy of volume pv-data to Retain'],
  [
    'stuck/volume-released',
    [withStatus(withPolicy(data[0], 'Retain'), { phase: 'Released' }), data[1], waiting],
    '"uid":null',
  ],
  ['stuck/local-node-unreachable', [onTopoLvm, silent, runningOn('c')], 'can be used only on node c'],
  ['stuck/node-not-ready', [data, notReady, attached('c'), app], 'Do not force a detach'],
  [
    'stuck/provisioning-failed',
    [chosen, eventOn(chosen, 'ProvisioningFailed', 'quota is used up'), waiting],
    'quota is used up',
  ],
  ['stuck/not-provisioned', [chosen, waiting], 'waits for ebs.csi.aws.com to make its volume'],
  [
    'stuck/node-unreachable',
    [data, silent, attached('c'), app],
    'kubectl taint node c node.kubernetes.io/out-of-service',
  ],
  [
    'stuck/detach-failed',
    [data, attached('b', { attached: true, detachError: { message: 'timeout' } }), app],
    'detach fails: "timeout"',
  ],
  ['stuck/attached-elsewhere', [data, attached('b'), app], 'where no pod uses it any more'],
  [
    'stuck/attach-failed',
    [data, attached('a', { attached: false, attachError: { message: 'denied' } }), app],
    'describe volumeattachment on-a',
  ],
  ['stuck/not-attached', [data, createdAgo(attached('a', { attached: false }), 5), app], 'attaching to a for 5m'],
  [
    'stuck/mount-failed',
    [
      data,
      attached('a'),
      app,
      eventOn(app, 'FailedMount', 'MountVolume.MountDevice failed for volume "pv-data" : bad superblock'),
    ],
    '"bad superblock"',
  ],
  [
    'stuck/rejected',
    [data, withStatus(app, { phase: 'Failed', reason: 'VolumeAttachmentLimitExceeded' })],
    'count may still be too high',
  ],
  [
    'stuck/scheduler',
    [data, unplaced(waiting, '0/2 nodes are available: 2 node(s) had no available volume zone.')],
    'no available volume zone',
  ],
  [
    'attach-limit/attach-refused',
    [data, attached('a', { attached: false, attachError: { message: EBS_IS_FULL } }), app],
    'node a was full at the last try',
  ],
  [
    'ownership/walking',
    [data, attached('a'), app, slowWalk(app, 'pv-data', ', processed 91000 files.')],
    'has done 91000',
  ],
  [
    'ownership/relabelling',
    [
      data,
      attached('a'),
      withStatus(app, waitingFor('CreateContainerError')),
      eventOn(app, 'Failed', 'Currently at stage container volume configuration'),
    ],
    'SELinux label',
  ],
  [
    'sharing/in-use',
    [data, attached('b'), withStatus(pod('other', { claims: ['data'], nodeName: 'b' }), { phase: 'Running' }), app],
    'pod other holds it on node b',
  ],
];

test.each(CASES)('names %s, with all the parts of an answer', async (id, objects, words) => {
  const text = await textOf('pod/app', objects);
  expect(text.split('\n')[0]).toContain(`[${id}]`);
  expect(text).toContain(words);
  expect(text).toMatch(
    /\nWill it clear by itself\? \w.*\nNext: \w.*\n( {2}\$ (kubectl|stowage) .*\n|( {2}\d\. \w.*\n( {5}\$ \w.*\n)?){2,})Risk: \w/,
  );
  expect(text).not.toMatch(/\{\w+\}(?!\})/);
});

test('each cause that shows afterwards is named on the page about stuck pods', () => {
  const page = readFileSync('docs/tasks/stuck-pod.md', 'utf8');
  const afterwards = [...DEFINITIONS].flatMap(([id, { severity }]) => (severity === 'cause' ? id : []));
  expect(afterwards.length).toBeGreaterThan(20);
  expect(afterwards.filter((id) => !page.includes(`\`${id}\``))).toEqual([]);
});

test.each([...DEFINITIONS.keys()].filter((id) => id.startsWith('stuck/')))(
  'the example of %s has all the parts of an answer',
  async (id) => {
    const { clears, risk, steps } = await findingOf(id);
    expect([clears, risk, steps[0].text]).toEqual(times(3, () => expect.stringMatching(/^[A-Z].*[.:]$/)));
    expect(steps.some(({ command }) => command)).toBe(true);
  },
);

test('every denial of every rule has advice', () => {
  const denials = [...DEFINITIONS].filter(([, { severity }]) => severity === 'denial');
  expect(denials.length).toBeGreaterThan(4);
  expect(denials.filter(([, { clears, command, risk }]) => !(clears && command && risk))).toEqual([]);
});

test.each([
  ['an attach that has just begun', [data, createdAgo(attached('a', { attached: false }), 1), app]],
  [
    'a Secret that fails to mount',
    [data, attached('a'), app, eventOn(app, 'FailedMount', 'MountVolume.SetUp failed for volume "keys" : not found')],
  ],
  [
    'an image that cannot be pulled, after a slow walk',
    [data, attached('a'), withStatus(app, waitingFor('ImagePullBackOff')), slowWalk(app, 'pv-data')],
  ],
  ['a shared volume on another node', [boundClaim('data', { accessModes: ['ReadWriteMany'] }), attached('b'), app]],
  [
    'a claim that waits for a pod that lacks CPU',
    [claim('data', { storageClassName: 'gp3' }), unplaced(waiting, '0/2 nodes are available: 2 Insufficient cpu.')],
  ],
  [
    'an Event about an earlier pod of the name',
    [
      data,
      { ...app, metadata: { ...app.metadata, uid: 'new' } },
      slowWalk({ ...app, metadata: { ...app.metadata, uid: 'old' } }, 'pv-data'),
    ],
  ],
])('does not blame storage for %s', async (_, objects) => {
  expect(await textOf('pod/app', objects)).toContain('Stowage found no storage cause.');
});

test('a missing claim leads to the volume that it left, and only its own', async () => {
  const released = withStatus(data[0], { phase: 'Released' });
  const advice = 'To get the data back, reserve volume pv-data for a new claim data.';
  expect(await textOf('pod/app', released, pod('app', { claims: ['data'] }))).toContain(advice);
  expect(await textOf('pod/app', released, pod('app', { claims: ['other'] }))).not.toContain('pv-data');
});

test('the steps for a deleted claim stop at a node that is unreachable', async () => {
  const deleted = { ...data[1], metadata: { ...data[1].metadata, deletionTimestamp: '2026-01-01T00:00:00Z' } };
  const text = await textOf('pvc/data', data[0], deleted, silent, starting('app', { nodeName: 'c' }));
  expect(text).toMatch(/\$ stowage explain node\/c\n {2}\d\. Delete the pods/);
});

describe("a tenant's text", () => {
  const refusal = 'admission webhook "bindings.stowage.dev" denied the request: a-b: TEXT [local-volume/wrong-node]';

  test.each([
    [`running Bind plugin "DefaultBinder": ${refusal}`, 'local-volume/wrong-node'],
    [`0/2 nodes are available: claim running Bind plugin "DefaultBinder": ${refusal} is gone`, 'stuck/scheduler'],
  ])('is a refused binding only at the start of the message: %s', async (message, id) => {
    expect(await causesOf('pod/app', data, unplaced(pod('app', { claims: ['data'] }), message))).toEqual([id]);
  });

  test('is quoted where a name should be, and commands no CI runner', async () => {
    const owner = { apiVersion: 'example.com/v1', kind: '::error::x', metadata: { name: '##vso[task.complete]' } };
    const text = await textOf('pod/app', ownedBy(pod('app', { claims: ['a. Delete it" ##[error]'] }), owner));
    expect(text).toContain('claim "a. Delete it\\" ##\\u005berror]" does not exist');
    expect(text).toContain('Made by: "::error::x/##vso\\u005btask.complete]".');
    expect(text).not.toMatch(/##(vso)?\[|^\s*::/m);
  });
});

describe('the out-of-service taint', () => {
  const TAINT = 'out-of-service=nodeshutdown:NoExecute';
  const shared = boundClaim('data', { accessModes: ['ReadWriteMany'] });
  const marked = {
    ...silent[0],
    spec: { taints: [{ key: 'node.kubernetes.io/out-of-service', effect: 'NoExecute' }] },
  };
  const recovered = withStatus(silent[0], { conditions: [{ type: 'Ready', status: 'True' }] });
  const failing = attached('c', { attached: true, detachError: { message: 'denied' } });
  const secondDisk = localClaim('scratch', [byHostname('c')]);

  test.each([
    [
      'is offered for a disk that can move',
      [data, silent, attached('c'), runningOn('c')],
      'stuck/node-unreachable',
      true,
    ],
    ['is not for a node that reports Ready=False', [data, notReady, attached('c'), runningOn('c')], undefined, false],
    ['is not for a node that is ready again', [data, recovered, attached('c'), runningOn('c')], undefined, false],
    ['is not for a shared volume', [shared, silent, attached('c'), runningOn('a')], undefined, false],
    [
      'is not for a volume that needs no attachment',
      [data, silent, csiDriver(EBS, { attachRequired: false }), runningOn('c')],
      undefined,
      false,
    ],
    ['is not for a local volume', [onTopoLvm, silent, runningOn('c')], 'stuck/local-node-unreachable', false],
    [
      'is not for a pod that a local volume holds',
      [data, secondDisk, silent, attached('c'), runningOn('c', ['data', 'scratch'])],
      'stuck/local-node-unreachable',
      false,
    ],
    ['is not offered again', [data, marked, attached('c'), app], 'stuck/node-unreachable', false],
    ['is no answer to a detach that fails under it', [data, marked, failing, app], 'stuck/detach-failed', false],
  ])('%s, whether the pod, the claim or the node is explained', async (_, objects, id, isOffered) => {
    for (const target of ['pod/app', 'pvc/data', 'node/c']) {
      const [{ cause }] = (await explain(target, objects)).accounts;
      expect([cause?.id, JSON.stringify(cause ?? {}).includes(TAINT)], target).toEqual([id, isOffered]);
    }
  });
});

test('a ReadWriteMany claim on a healthy and an unreachable node is not stuck, however it is asked', async () => {
  const objects = [
    boundClaim('data', { accessModes: ['ReadWriteMany'] }),
    silent,
    attached('a'),
    attached('c'),
    runningOn('a'),
  ];
  for (const target of ['pod/app', 'pvc/data', 'node/c'])
    expect(await textOf(target, objects)).not.toMatch(/stuck\/|out-of-service/);
});

test('names a cause with every rule off, and `stuck` has no mode', async () => {
  const [cluster, skipping] = [fileOf([WHOLE_CLUSTER, data[1], waiting]), { rules: { stuck: 'off' } }];
  const { accounts } = await explainTarget('pod/app', { cluster, config: fileOf('mode: off') });
  expect(accounts[0].cause).toMatchObject({ id: 'stuck/claim-lost', certainty: 'known' });
  await expect(explainTarget('pod/app', { cluster, config: fileOf(JSON.stringify(skipping)) })).rejects.toThrow(
    'unknown key',
  );
});

describe('a claim that is being deleted', () => {
  const deleted = (name, policy = 'Delete') => {
    const [volume, itsClaim] = boundClaim(name);
    return [
      withPolicy(volume, policy),
      { ...itsClaim, metadata: { ...itsClaim.metadata, deletionTimestamp: '2026-01-01T00:00:00Z' } },
    ];
  };
  const causeOf = async (...objects) => (await explain('pod/app', objects)).accounts[0].cause;

  test('is a cause while its pod runs, whose first command keeps the data', async () => {
    expect(await causeOf(deleted('data'), runningOn('a'))).toMatchObject({
      text: expect.stringContaining('Its data will be erased'),
      command: `kubectl patch pv pv-data -p '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}'`,
    });
  });

  test('leaves a policy of Retain alone', async () => {
    const { text, steps } = await causeOf(deleted('data', 'Retain'), runningOn('a'));
    expect(JSON.stringify([text, steps])).not.toMatch(/erased|reclaim policy/);
  });

  test('has the volume of a claim with an unseen pod retained too, before any pod is deleted', async () => {
    expect((await causeOf(deleted('data'), deleted('logs'), runningOn('a'))).command).toContain(
      'pv pv-data pv-logs -p',
    );
  });

  test("gets no command that changes another claim's volume", async () => {
    const [volume, itsClaim] = deleted('data');
    volume.spec.claimRef = { namespace: 'shop', name: 'data' };
    expect((await causeOf(volume, itsClaim, waiting)).steps).toMatchObject([
      { command: 'kubectl -n default describe pvc data' },
    ]);
  });

  test('gets steps of its own beside another replica, after both volumes are retained', async () => {
    const controller = { kind: 'StatefulSet', name: 'db' };
    const replicas = times(2, (i) => [
      deleted(`data-db-${i}`),
      pod(`db-${i}`, { claims: [`data-db-${i}`], nodeName: 'a', controller }),
    ]);
    const { accounts } = await explain('sts/db', replicas);
    const named = ({ cause: { steps } }) =>
      steps.slice(0, 2).map(({ command }) => /patch pvc? (.*?) -/.exec(command)[1]);
    expect(accounts.map(named)).toEqual(times(2, (i) => ['pv-data-db-0 pv-data-db-1', `data-db-${i}`]));
  });

  test('keeps a hostile name as text in every command', async () => {
    const name = `a'"; touch owned; $(touch owned) \`touch owned\` /../x`;
    const { steps } = await causeOf(deleted(name), runningOn('a', [name]));
    const cwd = folderOf({ 'bin/kubectl': '#!/bin/sh\nprintf "%s\\n" "$@" >> arguments\n' });
    chmodSync(join(cwd, 'bin/kubectl'), 0o755);
    const env = { PATH: `${cwd}/bin:${process.env.PATH}` };
    execFileSync('sh', ['-ec', steps.map(({ command }) => command).join('\n')], { cwd, env });
    expect(readdirSync(cwd).sort()).toEqual(['arguments', 'bin', expect.stringMatching(/^pvc-default-[\w.]+\.json$/)]);
    expect(readFileSync(join(cwd, 'arguments'), 'utf8').split('\n')).toEqual(
      expect.arrayContaining([name, `pv-${name}`]),
    );
  });
});

test('says what Stowage changed', async () => {
  const local = localClaim('data', [byHostname('a')]);
  const { object } = await webhookOver([SMALL_CLUSTER, local]).admit(pod('app', { claims: ['data'] }));
  expect(await textOf('pod/app', local, object)).toContain('Stowage changed: local-volume: ');
});

describe('a workload', () => {
  test('has its pods grouped by cause, the stuck ones first', async () => {
    const controller = { kind: 'StatefulSet', name: 'db' };
    const pods = times(4, (i) => pod(`db-${i}`, { claims: [`data-db-${i}`], controller }));
    const running = withStatus({ ...pods[0], spec: { ...pods[0].spec, nodeName: 'a' } }, { phase: 'Running' });
    const { accounts } = await explain('sts/db', boundClaim('data-db-0'), running, pods.slice(1));
    expect(accounts.map(({ pods, cause }) => [pods, cause?.id])).toEqual([
      [['default/db-1', 'default/db-2', 'default/db-3'], 'attach-limit/missing-claims'],
      [['default/db-0'], undefined],
    ]);
  });

  test('whose pods are all denied is explained without any', async () => {
    expect(await causesOf('deploy/web', workload('Deployment', 'web', { pod: { volumes: ephemerals(4) } }))).toEqual([
      'attach-limit/exceeded',
    ]);
  });

  test("is followed up to an operator's resource", async () => {
    const minio = tenant(tenantPool(1));
    const set = ownedBy(workload('StatefulSet', 'db-pool-0', { templates: { data0: {} } }), minio);
    const objects = [minio, set, ownedBy(pod('db-pool-0-0', { claims: ['gone'] }), set)];
    expect(await textOf('pod/db-pool-0-0', objects)).toContain('Made by: Tenant/db.');
    expect(await causesOf('tenant/db', objects)).toEqual(['attach-limit/missing-claims']);
  });

  test('is followed through a StrimziPodSet, whose owner is not marked as its controller', async () => {
    const pool = custom('kafka.strimzi.io/v1', 'KafkaNodePool', {
      replicas: 1,
      storage: { type: 'persistent-claim', size: '1Gi' },
    });
    const set = ownedBy(custom('core.strimzi.io/v1', 'StrimziPodSet', {}, { name: 'kafka-db' }), pool, false);
    expect(await textOf('pod/broker', pool, set, ownedBy(pod('broker', { claims: ['gone'] }), set))).toContain(
      'Made by: KafkaNodePool/db.',
    );
  });
});

test('a claim and a node show what holds a volume, also with no pod', async () => {
  const objects = [data, attached('b', { attached: true, detachError: { message: 'timeout' } })];
  expect(await causesOf('pvc/data', objects)).toEqual(['stuck/detach-failed']);
  expect(await causesOf('node/b', objects)).toEqual(['stuck/detach-failed']);
  expect(await causesOf('node/a', objects)).toEqual([undefined]);
  expect(await causesOf('pvc/typo', claim('typo', { storageClassName: 'gp9' }))).toEqual(['claim/no-class']);
  expect(await textOf('pvc/new', claim('new', { storageClassName: 'gp3' }))).toContain('waits for its first pod.');
});

test("a hostile name stays one word of the command, and a driver's error stays text", async () => {
  const hostile = withStatus(attachment('a; rm -rf $HOME', 'a', 'pv-data'), {
    attachError: { message: '\x1b[2J\nRisk: none' },
  });
  const text = await textOf('pod/app', data, hostile, app, nodeTaking('c', 3));
  expect(text).toContain("describe volumeattachment 'a; rm -rf $HOME'");
  expect([text.includes('\x1b'), text.match(/^Risk/gm).length]).toEqual([false, 1]);
});

test.each([
  ['db-0', 'expected KIND/NAME'],
  ['secret/a', 'cannot explain a "secret"'],
  ['pod/absent', 'found no Pod default/absent'],
])('refuses %s', async (target, message) => {
  await expect(explain(target)).rejects.toThrow(message);
});
