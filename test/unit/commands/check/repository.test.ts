import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { describe, expect, test } from 'vitest';
import { check, documents, fileOf, folderOf, lastOf, SMALL_CLUSTER } from '../../../support/commands.js';
import * as make from '../../../support/objects.js';

const { claim, ephemerals, pod, workload } = make;
const large = pod('large', { volumes: ephemerals(4) });
const web = workload('Deployment', 'web', { pod: { claims: ['data'] } });
const annotated = (object, annotations) => ({ ...object, metadata: { ...object.metadata, annotations } });

async function verdictsIn(files, options?) {
  const { results } = await check(undefined, { paths: [folderOf(files)], ...options });
  return results.map(({ file, verdict }) => `${basename(file)} ${verdict}`);
}

describe('a folder', () => {
  test('loses only the bad object of a file', async () => {
    const text = `${documents({ ...web, apiVersion: 'apps/v1beta2' })}---\nkind: Pod\na: [\n${documents(large)}`;
    expect(await verdictsIn({ 'all.yaml': text })).toEqual(['all.yaml error', 'all.yaml error', 'all.yaml denied']);
  });

  test("may hold other tools' YAML, even if it is broken", async () => {
    const files = { 'a.yaml': [large], 'play.yaml': '- hosts: all\n  vars: {{ x }: [', 'list.json': '[1]' };
    expect(await verdictsIn(files)).toEqual(['a.yaml denied', 'list.json not-checked', 'play.yaml not-checked']);
  });

  test.each([['tests'], ['tests/'], ['./apps/tests'], ['apps/*/*.yaml'], ['**/b.yaml'], ['b.*']])(
    'leaves out %s',
    async (glob) => {
      const files = { 'apps/a.yaml': [pod('a')], 'apps/tests/b.yaml': [large] };
      expect(await verdictsIn(files, { exclude: [glob] })).toEqual(['a.yaml admitted']);
    },
  );

  test('counts the kinds that hide workloads', async () => {
    const release = { apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease', metadata: { name: 'a' } };
    const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'a' } };
    expect((await check([release, service])).summary).toMatchObject({ 'not-seen': 1, judged: 0 });
  });
});

test('a snapshot in a checked folder is not taken for manifests', async () => {
  const folder = folderOf({
    'ci/cluster.json': readFileSync('test/stored/0.2.0/snapshot.json'),
    'app.yaml': [pod('app')],
  });
  const { results } = await check(undefined, { paths: [folder], cluster: false });
  expect(results.map(({ verdict }) => verdict)).toEqual(['admitted', 'not-checked']);
});

describe('a Flux variable', () => {
  const ofClass = (storageClassName, size?) => [
    claim('data', { storageClassName, size }),
    pod('app', { claims: ['data'] }),
  ];

  test('takes its default', async () => {
    expect(await lastOf(ofClass('${CLASS:=gp3}', '${SIZE:=1Gi}'))).toEqual(['admitted']);
    expect(await lastOf(ofClass('${CLASS:=absent}'))).toEqual(['admitted', 'claim/no-class']);
    expect(await lastOf([claim('data'), { ...web, spec: { ...web.spec, replicas: '${N:=2}' } }])).toEqual([
      'admitted',
      'sharing/replicas',
    ]);
  });

  test('with no default leaves its field unknown', async () => {
    const { results, exitCode } = await check(ofClass('${CLASS}', '${SIZE}'), { strict: true });
    expect([exitCode, results[0].unknownFields.length]).toEqual([0, 2]);
    expect(await lastOf([claim('data'), { ...web, spec: { ...web.spec, replicas: '${N}' } }])).toEqual(['admitted']);
  });
});

describe('stowage.dev/ignore', () => {
  test('silences a warning on the workload itself, and lifts no denial', async () => {
    expect(await lastOf([claim('data'), web])).toEqual(['admitted', 'sharing/rollout']);
    expect(
      await lastOf([claim('data'), annotated(web, { 'stowage.dev/ignore': 'claim/quota, sharing/rollout' })]),
    ).toEqual(['admitted']);
    expect(await lastOf([annotated(large, { 'stowage.dev/ignore': 'attach-limit/exceeded' })])).toEqual([
      'denied',
      'attach-limit/exceeded',
    ]);
  });

  test.each([
    ['stowage.dev/ignore', 'sharing/rolout'],
    ['stowage.dev/skip', 'sharing'],
  ])('warns of %s: %s there', async (key, value) => {
    const outcome = await lastOf([claim('data'), annotated(web, { [key]: value })]);
    expect(outcome.sort()).toEqual(['admitted', 'sharing/rollout', 'stowage/bad-annotation']);
  });
});

test('--no-cluster finds what the manifests show, and nothing that rests on a cluster', async () => {
  const options = { cluster: false };
  expect(await lastOf([claim('data', { storageClassName: 'elsewhere' }), web], options)).toEqual([
    'admitted',
    'sharing/rollout',
  ]);
  expect(await lastOf([web], options)).toEqual(['admitted']);
  expect(await lastOf([large], options)).toEqual(['admitted']);
});

test('--max-age fails on an older snapshot, and on a file with no date', async () => {
  const header = {
    apiVersion: 'stowage.dev/v2',
    kind: 'Snapshot',
    cluster: 'a',
    takenAt: new Date(Date.now() - 7_200_000),
    unread: [],
  };
  const cluster = fileOf([header, SMALL_CLUSTER]);
  expect((await check([pod('a')], { cluster, maxAge: 10_800_000 })).exitCode).toBe(0);
  await expect(check([pod('a')], { cluster, maxAge: 3_600_000 })).rejects.toThrow('past --max-age');
  await expect(check([pod('a')], { maxAge: 3_600_000 })).rejects.toThrow('says when it was taken');
});
