import { symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, it } from 'vitest';
import { exitCodeOf } from '../../../../webhook/commands/check/run.js';
import { formatText } from '../../../../webhook/outputs/check/text.js';
import { painter } from '../../../../webhook/outputs/terminal.js';
import * as make from '../../../support/objects.js';
import { check, documents, fileOf, folderOf, lastOf, runOn, SMALL_CLUSTER } from '../../../support/commands.js';

const { claim, ephemerals, namespace, pod, storageClass, times, workload } = make;
const DENIED = ['denied', 'attach-limit/exceeded'];
const names = times(4, (n) => `data-${n}`);
const tooLarge = (options?) => pod('large', { volumes: ephemerals(4), ...options });
const unplaced = (object) => ({ ...object, metadata: { ...object.metadata, namespace: undefined } });

describe('objects among the manifests', () => {
  it('denies a Deployment whose new claims cannot fit, wherever they stand', async () => {
    const deployment = workload('Deployment', 'app', { pod: { claims: names } });
    const { results, exitCode } = await check([deployment, names.map((name) => claim(name))]);
    expect(results.map(({ verdict }) => verdict)).toEqual(['denied', 'used', 'used', 'used', 'used']);
    expect(exitCode).toBe(1);
    expect(await lastOf([deployment])).toEqual(['admitted', 'attach-limit/missing-claims-exceed']);
  });

  it("keeps a bound claim's volume", async () => {
    const more = make.localClaim('data', [make.byNodeName('b')]);
    const manifests = [claim('data'), pod('app', { claims: ['data'] })];
    expect(await lastOf(manifests, { more })).toEqual(['admitted', 'local-volume/pinned']);
  });

  it("keeps an existing claim's class, though the default has changed", async () => {
    const more = [storageClass('nfs', 'nfs.csi.k8s.io'), names.map((name) => claim(name, { storageClassName: 'nfs' }))];
    expect(await lastOf([names.map((name) => claim(name)), pod('app', { claims: names })], { more })).toEqual([
      'admitted',
    ]);
  });

  it("makes a new default class the newest, and keeps an existing one's age", async () => {
    const aged = (object, creationTimestamp) => ({ ...object, metadata: { ...object.metadata, creationTimestamp } });
    const nfs = aged(storageClass('nfs', 'nfs.csi.k8s.io', { isDefault: true }), '2001-01-01T00:00:00Z');
    const gp3 = aged(storageClass('gp3', make.EBS, { isDefault: true }), '2020-01-01T00:00:00Z');
    expect(await lastOf([nfs, tooLarge()], { more: [gp3] })).toEqual(['admitted']);
    expect(await lastOf([aged(nfs, undefined), tooLarge()], { more: [gp3, nfs] })).toEqual(DENIED);
  });

  it('binds a claim to the volume that is reserved for it', async () => {
    const [volume] = make.localClaim('data', [make.byHostname('b')]);
    const elsewhere = pod('app', { claims: ['data'], nodeName: 'a' });
    expect(await lastOf([claim('data'), volume, elsewhere])).toEqual(['denied', 'local-volume/conflict']);
    expect(await lastOf([volume, elsewhere], { more: [claim('data')] })).toEqual(['denied', 'local-volume/conflict']);
  });

  it('takes a new volume to be available to claims', async () => {
    const allowedTopologies = [{ matchLabelExpressions: [{ key: make.ZONE, values: ['far'] }] }];
    const more = [storageClass('far', make.EBS, { allowedTopologies }), claim('data', { storageClassName: 'far' })];
    const [volume] = make.boundClaim('other', { storageClassName: 'far' });
    const free = { ...volume, spec: { ...volume.spec, claimRef: undefined } };
    const user = pod('app', { claims: ['data'] });
    expect(await lastOf([user], { more })).toEqual(['admitted', 'topology/no-node']);
    expect(await lastOf([free, user], { more })).toEqual(['admitted']);
  });

  it("obeys a Namespace's mode", async () => {
    const manifests = [namespace('default', { 'stowage.dev/mode': 'warn' }), tooLarge()];
    expect(await lastOf(manifests)).toEqual(['admitted', 'attach-limit/exceeded']);
  });

  it.each(['1Ti', '1.5T', '500G', '1e12', '"1e12"', '1000000000000'])('reads the size %s', async (size) => {
    const manifests = documents(claim('data'), pod('app', { claims: ['data'], securityContext: { fsGroup: 1 } }));
    expect(await lastOf(manifests.replace('"1Gi"', size))).toEqual(['admitted', 'ownership/on-root-mismatch']);
    expect(await lastOf(manifests)).toEqual(['admitted']);
  });

  it('adds the async ownership sidecar, as the installed webhook would', async () => {
    const options = {
      claims: ['data'],
      securityContext: { fsGroup: 1 },
      annotations: { 'stowage.dev/ownership': 'async' },
    };
    const { results } = await check([claim('data', { size: '1Ti' }), pod('app', options)]);
    expect(results[1].warnings).toEqual([]);
    expect(results[1].diff).toEqual(expect.arrayContaining(['-     fsGroup: 1', '+   initContainers:']));
  });
});

describe('a workload that exists', () => {
  const broken = (options) => workload('Deployment', 'app', { pod: { volumes: ephemerals(4) }, ...options });

  it('is not denied for a fault that it has already', async () => {
    const { results } = await check([broken({ replicas: 2 })], { more: [broken({ replicas: 3 })] });
    expect(results).toMatchObject([{ verdict: 'admitted', operation: 'UPDATE' }]);
    expect(await lastOf([broken({ replicas: 2 })], { more: [broken({ namespace: 'other' })] })).toEqual(DENIED);
  });

  it('is denied for a new fault, also when it leaves its replicas to an autoscaler', async () => {
    const more = [workload('Deployment', 'app', { replicas: 3, pod: { volumes: ephemerals(1) } })];
    expect(await lastOf([broken({})], { more })).toEqual(DENIED);
  });

  it('is judged although the manifest was exported while it was being deleted', async () => {
    const exported = broken({});
    exported.metadata.deletionTimestamp = '2020-01-01T00:00:00Z';
    expect(await lastOf([exported])).toEqual(DENIED);
  });
});

describe('-n', () => {
  it('places the objects that name no namespace', async () => {
    const manifests = [...names.map((name) => claim(name)), pod('app', { claims: names }), storageClass('x')];
    const { results } = await check(manifests.map(unplaced), { namespace: 'shop' });
    expect(results.slice(-2)).toMatchObject([{ namespace: 'shop', verdict: 'denied' }, { verdict: 'used' }]);
    expect(results.at(-1).namespace).toBeUndefined();
  });

  it('refuses an object of another namespace', async () => {
    const { results } = await check([pod('app')], { namespace: 'shop' });
    expect(results).toMatchObject([
      { verdict: 'error', message: expect.stringContaining('default, but -n says shop') },
    ]);
  });
});

describe('--mode', () => {
  const labelled = (mode) => [namespace('default', { 'stowage.dev/mode': mode })];
  const WARNED = ['admitted', 'attach-limit/exceeded'];
  it.each([
    ['enforce', { config: { mode: 'warn' } }, DENIED],
    ['enforce', { config: { mode: 'off' } }, DENIED],
    ['enforce', { config: { rules: { 'attach-limit': 'warn' } } }, DENIED],
    ['enforce', { more: labelled('warn') }, DENIED],
    ['enforce', { config: { rules: { 'attach-limit': 'off' } } }, ['admitted']],
    ['enforce', { more: labelled('off') }, ['admitted']],
    ['warn', { config: { rules: { 'attach-limit': 'enforce' } }, more: labelled('enforce') }, WARNED],
  ])('%s with %j', async (mode, options, expected) => {
    expect(await lastOf([tooLarge()], { mode, ...options })).toEqual(expected);
  });

  it('outranks a label among the manifests too', async () => {
    expect(await lastOf([labelled('warn'), tooLarge()], { mode: 'enforce' })).toEqual(DENIED);
  });
});

it("--ignore adds to the config's list, lifts no denial, and refuses an unknown ID", async () => {
  const manifests = [pod('few', { claims: ['absent'] }), pod('many', { claims: names }), tooLarge()];
  const ignore = ['attach-limit/missing-claims-exceed', 'attach-limit/exceeded'];
  const { results } = await check(manifests, { config: { ignore: ['attach-limit/missing-claims'] }, ignore });
  expect(results.map(({ findings }) => findings.map(({ effect }) => effect))).toEqual([[], [], ['denied']]);
  await expect(check(manifests, { ignore: ['no-room'] })).rejects.toThrow('--ignore: "no-room" is no finding. Use any');
});

it('refuses --stdin-name where nothing is piped', async () => {
  await expect(check([pod('a')], { stdinName: 'a.yaml' })).rejects.toThrow('but no path is -');
});

describe('a cluster file with no nodes', () => {
  const cluster = fileOf(SMALL_CLUSTER.filter(({ kind }) => kind === 'Namespace' || kind === 'StorageClass'));
  const nodePool = { apiVersion: 'karpenter.sh/v1', kind: 'NodePool', metadata: { name: 'a' }, spec: { template: {} } };

  it('is an error when there is a pod to judge', async () => {
    await expect(check([tooLarge()], { cluster })).rejects.toThrow('file.yaml: has no nodes and no pools');
  });

  it.each([
    ['nothing to judge', [claim('data')], undefined, 0],
    ['a declared pool', [tooLarge()], { pools: [{ labels: { a: 'b' }, limits: { [make.EBS]: 9 } }] }, 1],
    ['a NodePool among the manifests', [nodePool, tooLarge()], undefined, 1],
  ])('is enough with %s', async (_, manifests, config, judged) => {
    expect(await check(manifests, { cluster, config })).toMatchObject({ exitCode: 0, summary: { judged } });
  });
});

describe('the exit code', () => {
  const warned = pod('app', { claims: ['absent'] });
  const unreadable = pod('app', { nodeSelector: { gpu: true } });
  it.each([
    ['a kind with no rule', [{ apiVersion: 'v1', kind: 'Service' }], {}, 0, 'not-checked'],
    ["another group's Job", [{ ...workload('Job', 'app'), apiVersion: 'batch.volcano.sh/v1' }], {}, 0, 'not-checked'],
    ['a warning', [warned], {}, 0, 'admitted'],
    ['a warning under --strict', [warned], { strict: true }, 1, 'admitted'],
    [
      'an ignored warning',
      [warned],
      { strict: true, config: { ignore: ['attach-limit/missing-claims'] } },
      0,
      'admitted',
    ],
    ['an unreadable pod beside a denial', [unreadable, tooLarge()], {}, 2, 'error'],
    ['an unreadable pod that is ignored', [unreadable], { config: { ignore: ['stowage/unreadable'] } }, 2, 'error'],
    ['an unreadable claim', [claim('data', { size: '10GB' })], {}, 2, 'error'],
    ['a pod with no name', [pod(undefined)], {}, 2, 'error'],
    ['a named file of other YAML', 'replicas: 3', {}, 2, 'error'],
  ])('for %s', async (_, manifests, options, exitCode, verdict) => {
    const result = await check(manifests, options);
    expect([result.exitCode, result.results[0].verdict]).toEqual([exitCode, verdict]);
  });

  it('is never 0 for input with no object', async () => {
    const paths = [fileOf('# nothing\n---\n'), folderOf({ 'values.yaml': 'replicas: 3' })];
    await expect(check(undefined, { paths })).rejects.toThrow('found no Kubernetes object in');
  });
});

it('walks a folder once, in order, and goes on after a broken file', async () => {
  const folder = folderOf({
    'b/deep/pod.YML': [pod('deep')],
    'a.json': '{"kind": ',
    'c.yaml': [tooLarge()],
    'values.yaml': 'replicas: 3',
    'snapshot.yaml': SMALL_CLUSTER,
    'README.md': '# not: [a manifest',
    '.hidden.yaml': [pod('hidden')],
    '.github/ci.yaml': 'on: push',
    'node_modules/x/package.json': '{}',
  });
  symlinkSync(folder, join(folder, 'b/circle'));
  symlinkSync('nowhere', join(folder, 'dangling'));
  const { results } = await check(undefined, {
    paths: [folder, join(folder, 'c.yaml')],
    cluster: join(folder, 'snapshot.yaml'),
  });
  expect(results.map(({ file, line, verdict }) => `${relative(folder, file)}:${line} ${verdict}`)).toEqual([
    '.hidden.yaml:2 admitted',
    'a.json:2 error',
    'b/deep/pod.YML:2 admitted',
    'c.yaml:2 denied',
    'values.yaml:1 not-checked',
  ]);
});

describe('what the webhook leaves out', () => {
  const installed = (coverage) => ({
    apiVersion: 'stowage.dev/v2',
    kind: 'Snapshot',
    takenAt: '2026-12-01T09:00:00Z',
    webhook: { name: 'storage/stowage', config: '', coverage },
  });
  const withCoverage = (coverage, more = []) => ({ cluster: fileOf([installed(coverage), SMALL_CLUSTER, more]) });
  const labelled = (object, labels) => ({ ...object, metadata: { ...object.metadata, labels } });
  const LEFT_OUT = ['not-checked'];

  it.each([
    ['kube-system', LEFT_OUT],
    ['openshift-monitoring', LEFT_OUT],
    ['openshift', DENIED],
  ])('is by default what the chart leaves out: %s', async (name, result) => {
    expect(await lastOf([tooLarge({ namespace: name })])).toEqual(result);
  });

  it("follows the installed webhook's list, also beside --config", async () => {
    const options = {
      ...withCoverage({ STOWAGE_EXCLUDED_NAMESPACES: 'storage,batch-*' }),
      config: { mode: 'enforce' },
    };
    expect(await lastOf([tooLarge({ namespace: 'batch-1' })], options)).toEqual(LEFT_OUT);
    expect(await lastOf([claim('x', { storageClassName: 'no', namespace: 'storage' })], options)).toEqual(LEFT_OUT);
    expect(await lastOf([tooLarge({ namespace: 'kube-system' })], options)).toEqual(DENIED);
  });

  it('reads the labels that the manifests give a namespace', async () => {
    const options = withCoverage({ STOWAGE_NAMESPACE_SELECTOR: '{"matchLabels":{"team":"a"}}' });
    expect(await lastOf([tooLarge()], options)).toEqual(LEFT_OUT);
    expect(await lastOf([namespace('default', { team: 'a' }), tooLarge()], options)).toEqual(DENIED);
  });

  it('reviews an update that matches the object selector before it or after it', async () => {
    const coverage = { STOWAGE_OBJECT_SELECTOR: '{"matchExpressions":[{"key":"exempt","operator":"DoesNotExist"}]}' };
    const sized = (n) => workload('Deployment', 'app', { pod: { volumes: ephemerals(n) } });
    const exempt = (object) => labelled(object, { exempt: 'yes' });
    expect(await lastOf([exempt(sized(4))], withCoverage(coverage))).toEqual(LEFT_OUT);
    expect(await lastOf([exempt(sized(4))], withCoverage(coverage, [exempt(sized(1))]))).toEqual(LEFT_OUT);
    expect(await lastOf([exempt(sized(4))], withCoverage(coverage, [sized(1)]))).toEqual(DENIED);
  });

  it('says why, and passes', async () => {
    const run = await runOn([tooLarge({ namespace: 'kube-system' })]);
    expect(formatText(run, painter(false))[1]).toBe('    note: the webhook leaves out the namespace kube-system.');
    expect(exitCodeOf(run)).toBe(0);
  });
});
