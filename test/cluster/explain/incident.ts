import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { isWebhookConfiguration, parseObjects, readerCredentials } from '../../support/manifests.js';
import {
  boundClaim,
  byHostname,
  claim,
  csiNode,
  EBS,
  ephemerals,
  HOSTNAME,
  isIn,
  localClaim,
} from '../../support/objects.js';
import { node, nodeTaking, pod, storageClass, term, workload, ZONE } from '../../support/objects.js';
import { outputOf, run } from '../../support/run.js';
import { eventually, STOWAGE } from '../../support/stowage.js';
import { CHART, helm } from '../chart/support.js';
import { startApiProxy } from '../support/api-proxy.js';
import { mapFew } from '../support/api.js';
import { attaching, startAttacher } from '../support/attacher.js';
import { markRunning, whyUnschedulable } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const stowage = (...args) => run([...STOWAGE, ...args]);
const inZone = (name, zone) => boundClaim(name, { terms: [term(isIn(ZONE, zone))] });
const onDisk = (name, nodeName) => localClaim(name, [byHostname(nodeName)]);
const on = (nodeName) => ({ nodeSelector: { [HOSTNAME]: nodeName } });
const attachments = () => lab.api.list('VolumeAttachment', undefined, 'storage.k8s.io/v1');

async function snapshotWith(kubeconfig) {
  const [file, { code, stdout, stderr }] = [
    join(lab.cluster.dir, 'incident.yaml'),
    await stowage('snapshot', '--kubeconfig', kubeconfig),
  ];
  expect([code, stderr]).toEqual([0, '']);
  await writeFile(file, stdout);
  return file;
}

/** By the pod's name, which is also its first claim's: the cause, its storage, and the rest of its spec. */
const STUCK = {
  'full-node': ['attach-limit/no-room', boundClaim('full-node'), on('small')],
  'empty-zone': ['topology/no-node', inZone('empty-zone', 'far')],
  'two-zones': [
    'topology/conflict',
    [inZone('two-zones', 'a'), inZone('in-b', 'b')],
    { claims: ['two-zones', 'in-b'] },
  ],
  'missing-claim': ['attach-limit/missing-claims', []],
  'missing-class': ['claim/no-class', claim('missing-class', { storageClassName: 'typo' })],
  'missing-driver': ['topology/no-driver', boundClaim('missing-driver'), on('bare')],
  'attach-error': ['stuck/attach-failed', boundClaim('attach-error'), on('a')],
  'failed-detach': ['stuck/detach-failed', [], on('a')],
  'cordoned-local': ['local-volume/node-unavailable', onDisk('cordoned-local', 'cordoned')],
  'lost-local': ['local-volume/node-gone', onDisk('lost-local', 'lost')],
  'local-conflict': [
    'local-volume/conflict',
    [onDisk('local-conflict', 'a'), onDisk('on-b', 'b')],
    { claims: ['local-conflict', 'on-b'] },
  ],
};
const PLACED = ['missing-driver', 'attach-error', 'failed-detach'];

/** The real controller asks for the detach, and the driver's finalizer keeps the attachment while that fails. */
async function failToDetach(claimName, nodeName) {
  const old = pod('old', { claims: [claimName], nodeName });
  await lab.api.createAll(boundClaim(claimName), old);
  const found = await eventually(async () =>
    (await attachments()).find(
      ({ spec, status }) => spec.source.persistentVolumeName === `pv-${claimName}` && status.attached,
    ),
  );
  const held = { apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment', ...found };
  await lab.api.patch(held, { metadata: { finalizers: ['external-attacher/ebs-csi-aws-com'] } });
  await lab.api.remove(old);
  await eventually(async () => (await lab.api.read(held)).metadata.deletionTimestamp);
  await lab.api.setStatus(held, { detachError: { message: 'rpc error: code = DeadlineExceeded' } });
}

async function stageIncident() {
  await lab.unregister();
  const errors = { 'pv-attach-error': 'UnauthorizedOperation', 'pv-failed-detach': 'VolumeInUse' };
  startAttacher(({ source, nodeName }) => nodeName === 'a' && errors[source.persistentVolumeName]);
  const zoned = (name, count, zone, rest?) => attaching(nodeTaking(name, count, { labels: { [ZONE]: zone }, ...rest }));
  const healthy = pod('healthy', { claims: ['healthy'], nodeName: 'small' });
  await lab.api.createAll(
    [
      zoned('a', 25, 'a'),
      zoned('b', 25, 'b'),
      zoned('small', 1, 'a'),
      zoned('cordoned', 25, 'a', { unschedulable: true }),
    ],
    [node('bare', { labels: { [ZONE]: 'a' } }), csiNode('bare', {})],
    [boundClaim('healthy'), inZone('no-cpu', 'a'), Object.values(STUCK).map(([, storage]) => storage), healthy],
  );
  await markRunning(healthy);
  await failToDetach('failed-detach', 'b');

  const greedy = pod('no-cpu', { claims: ['no-cpu'] });
  greedy.spec.containers[0].resources = { requests: { cpu: '100' } };
  const pods = [greedy, ...Object.entries(STUCK).map(([name, [, , spec]]) => pod(name, { claims: [name], ...spec }))];
  await lab.api.createAll(pods);
  for (const each of pods) await (PLACED.includes(each.metadata.name) ? lab.api.nodeOf(each) : whyUnschedulable(each));
  await eventually(async () =>
    (await attachments()).some(({ status }) => status.attachError?.message === errors['pv-attach-error']),
  );
}

test('explain and report name the cause of each of eleven stuck pods, and clear the two that storage does not hold', async () => {
  await stageIncident();
  const proxy = await startApiProxy(lab.cluster, await readerCredentials(lab.cluster));
  onTestFinished(() => proxy.close());
  const live = ['--kubeconfig', proxy.kubeconfig];
  const sources = [live, ['--cluster', await snapshotWith(proxy.kubeconfig)]];
  const causes = Object.fromEntries(Object.entries(STUCK).map(([name, [id]]) => [`default/${name}`, id]));

  for (const source of sources) {
    const { stuck } = JSON.parse(await outputOf(stowage('report', ...source, '-o', 'json')));
    expect(Object.fromEntries(stuck.map(({ pod, id }) => [pod, id]))).toEqual(causes);
  }
  const explain = async (name) => {
    const { code, stdout, stderr } = await stowage('explain', `pod/${name}`, ...live, '-o', 'json');
    const { cause, otherwise } = JSON.parse(stdout).accounts[0];
    return [name, code, cause?.id ?? otherwise, stderr];
  };
  const requests = await proxy.requestsDuring(async () => {
    expect(await mapFew([...Object.keys(STUCK), 'healthy', 'no-cpu'], explain, 2)).toEqual([
      ...Object.entries(STUCK).map(([name, [id]]) => [name, 1, id, '']),
      ['healthy', 0, undefined, ''],
      ['no-cpu', 0, expect.stringMatching(/^The scheduler says .*Insufficient cpu/), ''],
    ]);
  });
  expect(new Set(requests.map(({ method }) => method))).toEqual(new Set(['GET']));
  // Only a claim that is in trouble leads to all the pods of its namespace.
  const podLists = requests
    .filter(({ path }) => path.endsWith('/pods'))
    .map(({ path, query }) => query.fieldSelector?.split('=')[0] ?? path);
  expect(new Set(podLists)).toEqual(new Set(['metadata.name', 'spec.nodeName', '/api/v1/namespaces/default/pods']));

  for (const target of ['pvc/failed-detach', 'node/b'])
    expect(await stowage('explain', target, ...live)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('[stuck/detach-failed]'),
    });
});

test("explain follows a Deployment's pods, live and from a snapshot", async () => {
  await lab.given([nodeTaking('a', 25), workload('Deployment', 'web', { replicas: 3, pod: { claims: ['gone'] } })]);
  await eventually(async () => (await lab.api.list('Pod')).length === 3);
  const kubeconfig = await readerCredentials(lab.cluster);
  for (const source of [
    ['--kubeconfig', kubeconfig],
    ['--cluster', await snapshotWith(kubeconfig)],
  ]) {
    const { stdout } = await stowage('explain', 'deploy/web', ...source);
    expect(stdout).toMatch(/^Pod default\/web-.*\[attach-limit\/missing-claims\]\n.*\nThe same holds for 2 other pods/);
  }
});

test("the commands use the installed webhook's config, live and from a snapshot, unless they are given another", async () => {
  await lab.unregister();
  const values = { config: { mode: 'warn' }, kubeMaxPdVols: 10, replicas: 1 };
  const rendered = parseObjects(
    await outputOf(helm(lab.cluster, ['template', 'stowage', CHART, '-n', 'stowage', '--no-hooks'], values)),
  );
  const installed = rendered.filter((each) => isWebhookConfiguration(each) || each.kind === 'Deployment');
  await lab.api.createAll(nodeTaking('a', 25), storageClass('gp3', EBS, { isDefault: true }));
  await lab.cluster.apply(installed);
  onTestFinished(() =>
    lab.cluster.kubectl(['delete', '-f', '-'], {
      input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items: installed }),
    }),
  );
  const [manifest, other] = ['twelve.json', 'other.yaml'].map((name) => join(lab.cluster.dir, name));
  await writeFile(manifest, JSON.stringify(pod('twelve', { volumes: ephemerals(12) })));
  await writeFile(other, 'mode: enforce');
  const kubeconfig = await readerCredentials(lab.cluster);

  for (const source of [
    ['--kubeconfig', kubeconfig],
    ['--cluster', await snapshotWith(kubeconfig)],
  ]) {
    const { code, stdout } = await stowage('check', manifest, ...source, '--mode', 'enforce');
    expect([code, stdout]).toEqual([1, expect.stringContaining('at most 10')]);
    expect(stdout).toMatch(/(Cluster: lab|Snapshot of lab, taken \d+s ago)\. Config: .*stowage\/stowage/);
    expect(await stowage('check', manifest, ...source, '--config', other)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`Config: ${other}.`),
    });
  }
});
