import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { ADAPTERS } from '../../../webhook/workloads/index.js';
import {
  boundClaim,
  claimSpec,
  ephemerals,
  isIn,
  nodeTaking,
  storageClass,
  term,
  times,
  workload,
  ZONE,
} from '../../support/objects.js';
import { cloneSet, custom, deploymentConfig, elasticsearch, jobSet, OPERATORS } from '../../support/operators.js';
import { postgres, rollout, templateOf, tenant, tenantPool } from '../../support/operators.js';
import { webhookOver } from '../../support/webhook.js';
import { check, lastOf, SMALL_CLUSTER } from '../../support/commands.js';

const resultOf = async (manifests, options?) => (await check(manifests, options)).results.at(-1);
const customAdapters = ADAPTERS.filter(({ isCustom }) => isCustom);

test('the chart registers, the docs list and these tests cover every kind', () => {
  const registered = parse(readFileSync('manifests/chart/files/workloads.yaml', 'utf8'));
  expect(registered).toEqual(customAdapters.map(({ group, plural, versions }) => ({ group, plural, versions })));
  expect(OPERATORS.map(({ kind }) => kind)).toEqual(customAdapters.map(({ kind }) => kind));
  for (const { kind } of customAdapters) expect(readFileSync('docs/rules/operators.md', 'utf8')).toContain(kind);
});

describe.each(OPERATORS)('a $kind', ({ make, count, first, onlyWarns }) => {
  test('that fits is admitted in silence', async () => {
    expect(await lastOf([make(3)])).toEqual(['admitted']);
  });

  test('with too many claims is told which field to change, in every version', async () => {
    const object = make(4);
    const { group, versions } = customAdapters.find(({ kind }) => kind === object.kind);
    for (const version of versions) {
      const { verdict, message, warnings } = await resultOf([{ ...object, apiVersion: `${group}/${version}` }]);
      expect(verdict).toBe(onlyWarns ? 'admitted' : 'denied');
      expect(message ?? warnings.join()).toContain(`The field to change is ${count}.`);
    }
  });

  test('with a class that does not exist is warned of that claim', async () => {
    expect((await resultOf([make(2, { storageClassName: 'typo' })])).warnings).toEqual([
      expect.stringContaining(`The field to change is ${first}. [claim/no-class]`),
    ]);
  });

  test('is never patched, and may be updated with a fault that it has', async () => {
    const webhook = webhookOver([SMALL_CLUSTER, nodeTaking('large', 5)]);
    const version = (object) => ({
      kind: { kind: object.kind, group: object.apiVersion.split('/')[0], version: object.apiVersion.split('/')[1] },
    });
    expect(await webhook.admit(make(4), version(make(4)))).toMatchObject({ allowed: true, patch: [] });
    const updated = await webhook.admit(make(6), { ...version(make(6)), oldObject: make(6) });
    expect(updated).toMatchObject({ allowed: true, ids: ['attach-limit/exceeded'] });
  });
});

describe('a denial needs all the pods to be known, and none to be able to run', () => {
  const big = templateOf({ volumes: ephemerals(4) });
  const tablespaces = times(3, (i) => ({ name: `t${i}`, storage: { size: '1Gi' } }));
  const largePostgres = (metadata) => postgres({ storage: { size: '1Gi' }, tablespaces }, metadata);
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };

  test.each([
    ['one pool of two fits', [tenant(tenantPool(4), tenantPool(2, {}, { name: 'small' }))]],
    ['a patch may change the pod', [largePostgres({ annotations: { 'cnpg.io/podPatch': '[]' } })]],
    [
      'the template is that of another object',
      [workload('Deployment', 'web', { replicas: 0, pod: { volumes: ephemerals(4) } }), rollout({ workloadRef })],
    ],
    ['another controller runs it', [jobSet(big, { managedBy: 'kueue.x-k8s.io/multikueue' })]],
    ['it asks for no pod', [rollout({ replicas: 0, template: big })]],
  ])('so it only warns if %s', async (_, manifests) => {
    expect(await lastOf(manifests)).toEqual(['admitted', 'attach-limit/exceeded']);
  });

  test('a JobSet only warns if one Job selects its nodes, and so gets a toleration', async () => {
    const set = jobSet(big);
    set.spec.replicatedJobs[0].template.metadata = {
      annotations: { 'alpha.jobset.sigs.k8s.io/node-selector': 'true' },
    };
    expect(await lastOf([set])).toEqual(['admitted', 'attach-limit/exceeded']);
  });

  test('a Prometheus may be moved away from the zone of its claims, and no field is blamed', async () => {
    const more = [
      boundClaim('prometheus-db-db-prometheus-db-0', { terms: [term(isIn(ZONE, 'a'))] }),
      nodeTaking('in-b', 3, { labels: { [ZONE]: 'b' } }),
    ];
    const spec = { nodeSelector: { [ZONE]: 'b' }, storage: { volumeClaimTemplate: { spec: claimSpec() } } };
    const { verdict, warnings } = await resultOf([custom('monitoring.coreos.com/v1', 'Prometheus', spec)], { more });
    expect([verdict, warnings.at(-1)]).toEqual([
      'admitted',
      expect.stringMatching(/is Retain\. \[topology\/conflict\]$/),
    ]);
  });

  test("a pool's own selector and tolerations count", async () => {
    const more = nodeTaking('large', 9, { labels: { disk: 'many' }, taints: [{ key: 'minio', effect: 'NoSchedule' }] });
    const verdictWith = async (rest) => (await lastOf([tenant(tenantPool(4, {}, rest))], { more }))[0];
    expect(await verdictWith({})).toBe('denied');
    expect(await verdictWith({ tolerations: [{ key: 'minio', operator: 'Exists' }] })).toBe('admitted');
  });

  test("a Tenant's and an Elasticsearch's existing claims are found by their names", async () => {
    const inZone = (name, zone) => boundClaim(name, { terms: [term(isIn(ZONE, zone))] });
    const more = [
      inZone('data0-db-pool-0-0', 'a'),
      inZone('data1-db-pool-0-0', 'b'),
      inZone('elasticsearch-data-db-es-hot-0', 'a'),
    ];
    expect(await lastOf([tenant(tenantPool(2))], { more })).toContain('topology/conflict');
    const zoneAwareness = { zones: ['b'] };
    expect(await lastOf([elasticsearch({ name: 'hot', count: 1, zoneAwareness })], { more })).toContain(
      'topology/conflict',
    );
  });
});

describe('sharing a ReadWriteOnce claim', () => {
  const template = templateOf({ claims: ['data'] });
  const strategy = (updateStrategy) => cloneSet({ template, updateStrategy });

  test.each([
    ['a canary', rollout({ template, strategy: { canary: {} } }), ['sharing/rollout']],
    ['blue-green', rollout({ template, strategy: { blueGreen: {} } }), ['sharing/rollout']],
    ['a canary with no surge', rollout({ template, strategy: { canary: { maxSurge: 0 } } }), []],
    ['a rolling DeploymentConfig', deploymentConfig({ template }), ['sharing/rollout']],
    ['a recreated DeploymentConfig', deploymentConfig({ template, strategy: { type: 'Recreate' } }), []],
    ['a CloneSet, which does not surge by default', strategy({}), []],
    ['a CloneSet that surges', strategy({ maxSurge: 1, maxUnavailable: 0 }), ['sharing/rollout']],
    ['a CloneSet whose 20% rounds down beside a surge', strategy({ maxSurge: 1 }), ['sharing/rollout']],
    ['a CloneSet that lets one go', strategy({ maxSurge: 1, maxUnavailable: 1 }), []],
    ['a CloneSet that updates in place', strategy({ type: 'InPlaceOnly', maxSurge: 1, maxUnavailable: 0 }), []],
    ["a JobSet's parallel pods", jobSet(template, {}, { parallelism: 2 }), ['sharing/replicas']],
    ["a JobSet's one pod", jobSet(template), []],
  ])('%s', async (_, object, ids) => {
    expect(await lastOf([object], { more: boundClaim('data') })).toEqual(['admitted', ...ids]);
  });
});

describe("a VirtualMachine's DataVolume", () => {
  const machine = (spec) =>
    custom('kubevirt.io/v1', 'VirtualMachine', {
      runStrategy: 'Always',
      dataVolumeTemplates: [{ metadata: { name: 'root' }, spec }],
      template: { spec: { volumes: [{ name: 'root', dataVolume: { name: 'root' } }] } },
    });
  const shared = claimSpec({ accessModes: ['ReadWriteMany'] });
  const forMachines = storageClass('machines');
  forMachines.metadata.annotations = { 'storageclass.kubevirt.io/is-default-virt-class': 'true' };
  const noDefault = [storageClass('gp3'), forMachines];

  test.each([
    ['leaves the volume mode to CDI', { storage: shared }, [], []],
    ['states a file system', { storage: { ...shared, volumeMode: 'Filesystem' } }, [], ['claim/access-mode']],
    ['is a plain claim', { pvc: shared }, [], ['claim/access-mode']],
    ['takes the default class for machines', { storage: claimSpec() }, noDefault, []],
    ['does not take that class as a plain claim', { pvc: claimSpec() }, noDefault, ['claim/no-class']],
  ])('%s', async (_, spec, more, ids) => {
    expect(await lastOf([machine(spec)], { more })).toEqual(['admitted', ...ids]);
  });
});

test("the ownership rule names the resource's own security context", async () => {
  const podSecurityContext = { fsGroup: 26, fsGroupChangePolicy: 'Always' };
  expect((await resultOf([postgres({ storage: { size: '1Ti' }, podSecurityContext })])).warnings.at(-1)).toContain(
    'The field to change is spec.podSecurityContext. [ownership/explicit-always]',
  );
});

test.each([
  ['a field of another type', postgres({ tablespaces: { one: {} } }), 'spec.tablespaces'],
  ['more volumes than are read', tenant(tenantPool(1_000_000)), 'spec.pools[0].volumesPerServer'],
  [
    'a reference to an unknown kind',
    rollout({ workloadRef: { apiVersion: 'v1', kind: 'Secret', name: 'a' } }),
    'spec.workloadRef',
  ],
])('%s is admitted as not checked', async (_, object, field) => {
  const [group, version] = object.apiVersion.split('/');
  const { allowed, warnings } = await webhookOver(SMALL_CLUSTER).admit(object, {
    kind: { group, version, kind: object.kind },
  });
  expect([allowed, warnings]).toEqual([true, [expect.stringContaining(field)]]);
  expect(warnings[0]).toContain('not checked');
});

test("an unknown version, and another group's kind of the same name, are not judged", async () => {
  const large = tenant(tenantPool(4));
  for (const apiVersion of ['minio.min.io/v3', 'capsule.clastix.io/v2'])
    expect(await lastOf([{ ...large, apiVersion }])).toEqual(['not-checked']);
});

describe("the config's own kinds", () => {
  const pods = [{ each: 'spec.shards', template: 'pod', replicas: 'size', claimTemplates: 'disks' }];
  const kind = { group: 'example.com', kind: 'Database', plural: 'databases', versions: ['v1'], pods };
  const disks = times(4, (i) => ({ metadata: { name: `d${i}` }, spec: claimSpec() }));
  const database = custom('example.com/v1', 'Database', { shards: [{ size: 2, pod: templateOf({}), disks }] });

  test('warn, and deny only if they are declared exact', async () => {
    expect(await lastOf([database])).toEqual(['not-checked']);
    expect(await lastOf([database], { config: { workloads: [kind] } })).toEqual(['admitted', 'attach-limit/exceeded']);
    const { message } = await resultOf([database], { config: { workloads: [{ ...kind, exact: true }] } });
    expect(message).toContain('The field to change is spec.shards[0].disks.');
  });
});
