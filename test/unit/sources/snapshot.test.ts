import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseEntries, Snapshot } from '../../../webhook/sources/index.js';
import * as make from '../../support/objects.js';
import { asJson } from '../../support/webhook.js';

const { node, pod, workload } = make;
const FORMATS = ['yaml', 'json'];

function snapshotOf(objects, format = 'yaml') {
  const snapshot = new Snapshot(format);
  for (const object of asJson(objects.flat())) snapshot.add(object);
  return snapshot.lines().join('\n');
}
const readBack = (text) => parseEntries(text, 'snapshot').map(({ object }) => object);

it.each(FORMATS)('is the same %s whatever the order of objects and labels', (format) => {
  const objects = (labels) => [node('b', { labels }), node('a'), make.boundClaim('x'), make.namespace('default')];
  const text = snapshotOf(objects({ one: '1', two: '2' }), format);
  expect(snapshotOf(objects({ two: '2', one: '1' }).reverse(), format)).toBe(text);
  expect(readBack(text).map(({ metadata }) => metadata.name)).toEqual(['default', 'a', 'b', 'pv-x', 'x']);
});

it('leaves out environment values, commands, volume attributes and Secret references', () => {
  const secretRef = { name: 'PRIVATE' };
  const spec = {
    claims: ['data'],
    imagePullSecrets: [secretRef],
    annotations: { 'kubectl.kubernetes.io/last-applied-configuration': 'PRIVATE' },
    containers: [{ name: 'app', args: ['PRIVATE'], env: [{ name: 'A', value: 'PRIVATE' }], envFrom: [{ secretRef }] }],
    volumes: [
      { name: 'keys', secret: { secretName: 'PRIVATE', items: [{ key: 'PRIVATE', path: 'PRIVATE' }] } },
      { name: 'more', projected: { sources: [{ secret: secretRef }] } },
      { name: 'inline', csi: { driver: 'x', volumeAttributes: { a: 'PRIVATE' }, nodePublishSecretRef: secretRef } },
    ],
  };
  const csi = { driver: 'x', volumeHandle: 'h', volumeAttributes: { a: 'PRIVATE' }, nodeStageSecretRef: secretRef };
  const text = snapshotOf([
    pod('app', spec),
    workload('CronJob', 'app', { pod: spec }),
    make.boundClaim('data', { source: { csi } }),
    make.boundClaim('old', { source: { rbd: { secretRef } } }),
    make.storageClass('gp3', 'x', { parameters: { 'csi.storage.k8s.io/node-stage-secret-name': 'PRIVATE' } }),
  ]);
  expect(readBack(text)).toHaveLength(7);
  expect(text).not.toContain('PRIVATE');
  expect(text).toContain('rbd: {}');
});

it("keeps the gist of a volume's errors, and none of what else a status or an Event can quote", () => {
  const log = 'token PRIVATE\nopen /mnt/v0/wal as PRIVATE: no space left on device';
  const failing = (name, message) => ({
    ...pod(name, { claims: ['data'], nodeName: 'a' }),
    status: {
      phase: 'Running',
      message: 'PRIVATE',
      conditions: [{ type: 'Ready', status: 'False', message: 'PRIVATE' }],
      containerStatuses: [
        {
          name: 'app',
          image: 'PRIVATE',
          state: { waiting: { reason: 'CrashLoopBackOff', message: 'PRIVATE' } },
          lastState: { terminated: { exitCode: 1, message } },
        },
      ],
    },
  });
  const app = failing('app', log);
  const mount =
    'mount -o user=bob,password=PRIVATE //smb/share via https://bob:PRIVATE@host?sig=PRIVATE redis://:PRIVATE@host {"secretAccessKey":"PRIVATE"} map[password:PRIVATE] Authorization: Basic PRIVATE --s3-secret-access-key PRIVATE auth.password -v PRIVATE username=bob%PRIVATE';
  const text = snapshotOf([
    [app, failing('other', 'login PRIVATE failed'), failing('elsewhere', '/run/PRIVATE: Permission denied')],
    make.eventOn(app, 'Unhealthy', 'Liveness probe failed: PRIVATE'),
    make.eventOn(app, 'Failed', 'Error: secret "PRIVATE" not found'),
    make.eventOn(app, 'FailedMount', `MountVolume.SetUp failed for volume "pv-data" : ${mount}`),
    { ...make.attachment('x', 'a', 'pv'), status: { attached: false, attachError: { message: mount } } },
  ]);
  expect(text).not.toContain('PRIVATE');
  for (const kept of ['/mnt/v0/wal: No space left on device', 'reason: Unhealthy', 'password=***'])
    expect(text).toContain(kept);
});

it('takes a time that is not set, which the API server writes as null', () => {
  const ready = { ...node('a'), status: { conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: null }] } };
  const failing = { ...make.attachment('x', 'a', 'pv'), status: { detachError: { message: 'no', time: null } } };
  expect(readBack(snapshotOf([ready, failing]))).toHaveLength(2);
});

it('keeps only the pods and workloads that a verdict can depend on', () => {
  const owned = workload('ReplicaSet', 'owned', { pod: { claims: ['x'] } });
  owned.metadata.ownerReferences = [{ kind: 'Deployment', name: 'app', controller: true }];
  const text = snapshotOf([
    [
      pod('kept', { claims: ['x'] }),
      pod('no-volumes'),
      { ...pod('holds-a-claim', { claims: ['x'] }), status: { phase: 'Failed' } },
      { ...pod('done'), status: { phase: 'Failed' } },
    ],
    [
      workload('StatefulSet', 'kept', { namespace: 'shop', templates: { data: {} } }),
      workload('Job', 'no-volumes'),
      owned,
    ],
  ]);
  expect(readBack(text).map(({ kind, metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`)).toEqual([
    'Pod default/holds-a-claim',
    'Pod default/kept',
    'StatefulSet shop/kept',
  ]);
});

it.each(FORMATS)('writes any label so that it is read back from %s as it was', (format) => {
  const tricky = fc.constantFrom('yes', 'N', '1_000', '0o17', '089', '0X1f', '1e3', 'null', '', '<<', '2020-01-01');
  const value = fc.oneof(tricky, fc.stringMatching(/^[-+.\d_exob]{1,5}$/), fc.string({ unit: 'binary' }));
  fc.assert(
    fc.property(tricky, value, (key, label) => {
      const [{ metadata }] = readBack(snapshotOf([node('a', { labels: { [key]: label } })], format));
      expect(metadata.labels[key]).toBe(label);
    }),
    { numRuns: 300 },
  );
});

it.each(FORMATS)('is refused when its %s is cut off between two objects', (format) => {
  const whole = snapshotOf([node('a'), node('b')], format);
  const cut = whole.slice(0, whole.lastIndexOf(format === 'yaml' ? '- apiVersion' : '{"apiVersion'));
  expect(() => readBack(cut)).toThrow(/cut off|unexpected end/);
});
