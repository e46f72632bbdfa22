import { describe, expect, test } from 'vitest';
import { check, fileOf, folderOf } from '../../../support/commands.js';
import * as make from '../../../support/objects.js';

const { claim, ephemerals, namespace, pod, storageClass, workload } = make;
const large = (name) => pod(name, { volumes: ephemerals(4) });
const db = (options?) => workload('StatefulSet', 'db', { templates: { data: {} }, ...options });
const annotated = (object, annotations) => ({ ...object, metadata: { ...object.metadata, annotations } });

/** The exit code, and each finding as `name id`. */
async function compare(before, after, options?) {
  const [base, now] = [before, after].map((each) => folderOf(Array.isArray(each) ? { 'all.yaml': each } : each));
  const { exitCode, results } = await check(undefined, { paths: [now], base, strict: true, ...options });
  const said = results.flatMap(({ name, findings }) =>
    findings.map(({ id, known }) => `${name} ${id}${known ? ' known' : ''}`),
  );
  return [exitCode, ...said];
}

describe('a finding', () => {
  test('that the base has too is known, wherever its object has moved, and does not fail the run', async () => {
    expect(await compare([large('old')], { 'moved/here.yaml': [large('old')] })).toEqual([
      0,
      'old attach-limit/exceeded known',
    ]);
  });

  test('of the same kind on another object, or about another claim, is new', async () => {
    expect(await compare([large('old')], [large('old'), large('new')])).toEqual([
      1,
      'old attach-limit/exceeded known',
      'new attach-limit/exceeded',
    ]);
    const using = (name) => workload('Job', 'job', { pod: { claims: [name] } });
    expect(await compare([using('a')], [using('b')])).toEqual([1, 'job attach-limit/missing-claims']);
  });
});

describe.each([
  ['with a cluster', {}],
  ['without a cluster', { cluster: false }],
])('%s', (_, options) => {
  test('a change that the API server will refuse is denied', async () => {
    const grown = db({ templates: { data: { size: '2Gi' } } });
    expect(await compare([db()], [grown], options)).toEqual([1, 'db claim/refused-change']);
    expect(await compare([db()], [db({ replicas: 2 })], options)).toEqual([0]);
  });

  test('a claim that is gone is judged as a deletion, unless it is kept', async () => {
    const gp3 = storageClass('gp3', make.EBS, { isDefault: true });
    expect(await compare([gp3, claim('data')], [gp3], options)).toEqual([1, 'data data/erase']);
    const kept = annotated(claim('data'), { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' });
    expect(await compare([gp3, kept], [gp3], options)).toEqual([0]);
    const retaining = storageClass('safe', make.EBS, { reclaimPolicy: 'Retain' });
    expect(await compare([retaining, claim('data', { storageClassName: 'safe' })], [retaining], options)).toEqual([0]);
  });

  test('a StatefulSet takes its claims with it only if its policy says so', async () => {
    const other = namespace('other');
    const deleting = { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete', whenScaled: 'Delete' } };
    expect(await compare([other, db()], [other], options)).toEqual([0]);
    expect(await compare([other, db(deleting)], [other], options)).toEqual([1, 'db data/erase']);
    expect(await compare([db({ ...deleting, replicas: 2 })], [db({ ...deleting, replicas: 1 })], options)).toEqual([
      1,
      'db data/erase',
    ]);
  });
});

test.each([
  ['its count is dropped', { replicas: 3 }, {}, 2],
  ['its first ordinal moves up', { replicas: 3 }, { replicas: 3, ordinals: { start: 1 } }, 1],
  ['it grows', { replicas: 1 }, { replicas: 3 }, 0],
  ['an autoscaler has its count', {}, {}, 0],
])('a StatefulSet loses the claims of the ordinals that go when %s', async (_, before, after, claims) => {
  const deleting = { persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } };
  const [, ...findings] = await compare([db({ ...deleting, ...before })], [db({ ...deleting, ...after })]);
  expect(findings).toEqual(Array(claims).fill('db data/erase'));
});

test('a namespace that is gone takes the claims that its StatefulSets have made', async () => {
  const [, ...findings] = await compare([namespace('shop'), db({ namespace: 'shop' })], [pod('a')], { cluster: false });
  expect(findings).toEqual(['shop data/erase']);
});

test("a claim goes by its volume's policy after the change", async () => {
  const [volume, bound] = make.boundClaim('data');
  const having = (persistentVolumeReclaimPolicy) => ({
    ...volume,
    spec: { ...volume.spec, persistentVolumeReclaimPolicy },
  });
  expect(await compare([having('Retain'), bound], [having('Delete')])).toEqual([1, 'data data/erase']);
  expect(await compare([having('Delete'), bound], [having('Retain')])).toEqual([0]);
});

test('a namespace that is gone takes the claims that the cluster has in it', async () => {
  const [volume, bound] = make.boundClaim('data', { namespace: 'shop' });
  const more = [
    namespace('shop'),
    { ...volume, spec: { ...volume.spec, persistentVolumeReclaimPolicy: 'Delete' } },
    bound,
  ];
  expect(await compare([namespace('shop'), pod('a')], [pod('a')], { more })).toEqual([1, 'shop data/erase']);
});

test('nothing counts as gone while a file that may have it is broken or excluded', async () => {
  const before = { 'a.yaml': [pod('a')], 'data.yaml': [claim('data')] };
  expect(await compare(before, { ...before, 'data.yaml': 'kind: [' })).toEqual([2]);
  expect(await compare(before, before, { exclude: ['data.yaml'] })).toEqual([0]);
});

test('a base that does not exist is an error', async () => {
  await expect(check([pod('a')], { base: `${fileOf('')}.absent` })).rejects.toThrow('does not exist');
});
