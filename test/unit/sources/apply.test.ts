// test/cluster/cli-parity.test.ts compares the common cases with kubectl. These need files that it does not write.
import { describe, expect, it } from 'vitest';
import { Snapshot } from '../../../webhook/sources/index.js';
import { claim, ephemerals, HOSTNAME, INSTANCE_TYPE, isIn, namespace, nodePool, pod } from '../../support/objects.js';
import { boundClaim, byHostname, localClaim, workload } from '../../support/objects.js';
import { asJson } from '../../support/webhook.js';
import { check, folderOf, lastOf } from '../../support/commands.js';

const [ADMITTED, DENIED] = ['admitted', 'denied'];
const withMetadata = (object, metadata) => ({ ...object, metadata: { ...object.metadata, ...metadata } });
const lastApplied = (object, manifest = object) =>
  withMetadata(object, {
    annotations: { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(manifest) },
  });
const verdictOf = async (manifests, more) => (await lastOf(manifests, { more }))[0];
const large = pod('large', { volumes: ephemerals(4) });

describe('a taint that the manifest of a pool leaves out', () => {
  const pool = (spec?) => nodePool('big', [isIn(INSTANCE_TYPE, 'm5.large')], spec);
  const tainted = pool({ taints: [{ key: 'reserved', effect: 'NoSchedule' }] });
  const fieldsV1 = { 'f:spec': { 'f:template': { 'f:spec': { 'f:taints': {} } } } };
  const ownedBy = (...managers) =>
    withMetadata(tainted, {
      managedFields: managers.map(([manager, operation]) => ({ manager, operation, fieldsV1 })),
    });

  it.each([
    ['goes if nothing records who set it', tainted, ADMITTED],
    ['goes if Flux applied it', ownedBy(['kustomize-controller', 'Apply']), ADMITTED],
    ['goes if Helm installed it', ownedBy(['helm', 'Update']), ADMITTED],
    ['stays if `kubectl create` set it', ownedBy(['kubectl-create', 'Update']), DENIED],
    ['stays if a controller applied it', ownedBy(['pool-operator', 'Apply']), DENIED],
    ['stays if another manager owns it too', ownedBy(['kubectl', 'Apply'], ['pool-operator', 'Apply']), DENIED],
  ])('%s, in a dump and in a snapshot', async (_, stored, verdict) => {
    const snapshot = new Snapshot('json');
    snapshot.add(asJson(stored));
    expect(await verdictOf([pool(), large], [stored])).toBe(verdict);
    expect(await verdictOf([pool(), large], JSON.parse(snapshot.lines().join('')).items)).toBe(verdict);
  });
});

describe('a new volume whose claimRef names a claim', () => {
  const reserved = (volumeName, nodeName, size) => localClaim('data', [byHostname(nodeName)], { volumeName, size })[0];
  const rest = [claim('data', { size: '5Gi' }), pod('app', { claims: ['data'], nodeSelector: { [HOSTNAME]: 'b' } })];

  it.each([
    ['binds it', [reserved('one', 'a', '5Gi')], DENIED],
    ['does not if it is too small', [reserved('one', 'a', '1Gi')], ADMITTED],
    ['does not beside another', [reserved('one', 'a', '5Gi'), reserved('two', 'b', '5Gi')], ADMITTED],
    ['does not beside another that comes first', [reserved('two', 'b', '5Gi'), reserved('one', 'a', '5Gi')], ADMITTED],
  ])('%s', async (_, volumes, verdict) => {
    expect(await verdictOf([volumes, rest])).toBe(verdict);
  });
});

it("keeps a namespace's label if nothing records who set it", async () => {
  expect(await verdictOf([namespace('default'), large], [namespace('default', { 'stowage.dev/mode': 'warn' })])).toBe(
    ADMITTED,
  );
});

it("keeps a claim's volume even if it was applied, since the API server would", async () => {
  const [volume, bound] = localClaim('data', [byHostname('b')]);
  const elsewhere = pod('app', { claims: ['data'], nodeName: 'a' });
  expect(await verdictOf([claim('data'), elsewhere], [volume, lastApplied(bound)])).toBe(DENIED);
});

it("resets a workload's strategy only if it was applied", async () => {
  const web = (strategy?) => workload('Deployment', 'web', { strategy, pod: { claims: ['data'] } });
  const over = (stored) => lastOf([web()], { more: [boundClaim('data'), stored] });
  expect(await over(lastApplied(web({ type: 'Recreate' })))).toEqual([ADMITTED, 'sharing/rollout']);
  expect(await over(lastApplied(web({ type: 'Recreate' }), web()))).toEqual([ADMITTED]);
});

it('puts no value, and no name of a field that it leaves out, into a snapshot', () => {
  const labels = { PRIVATE: 'PRIVATE', 'stowage.dev/mode': 'warn' };
  const snapshot = new Snapshot('json');
  snapshot.add(lastApplied(namespace('shop', labels)));
  const text = snapshot.lines().join('');
  expect(text).not.toContain('PRIVATE');
  expect(JSON.parse(text).items[0].metadata.appliedFields).toEqual([
    '/metadata/labels',
    '/metadata/labels/stowage.dev~1mode',
  ]);
});

describe('two documents for one object', () => {
  it.each([[claim('data')], [workload('Deployment', 'web')]])('of the kind $kind are an error', async (object) => {
    const folder = folderOf({ 'a.yaml': [object], 'b.yaml': [withMetadata(object, { namespace: undefined })] });
    const { exitCode, results } = await check([], { paths: [folder] });
    expect([exitCode, results[1].verdict]).toEqual([2, 'error']);
    expect(results[1].message).toContain(`at ${folder}/a.yaml:2 and at ${folder}/b.yaml:2`);
  });

  it('are not those with a generateName, another namespace, or a kind that is not read', async () => {
    const generated = withMetadata(pod('job'), { name: undefined, generateName: 'job-' });
    const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' } };
    const manifests = [generated, generated, pod('a'), pod('a', { namespace: 'shop' }), service, service];
    expect((await check(manifests)).exitCode).toBe(0);
  });
});
