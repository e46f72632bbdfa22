import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Engine, parseConfig } from '../../../webhook/engine/index.js';
import { formatFinding } from '../../../webhook/outputs/messages.js';
import { Inventory } from '../../../webhook/sources/index.js';
import { CLAIMS, PODS, Shares, WATCHED_KINDS, WritableView } from '../../../webhook/view/index.js';
import { volumeSnapshot } from '../../examples/inputs.js';
import { autoscalerLease, autoscalerStatus, clusterApiGroup, ofClusterApi } from '../../support/autoscalers.js';
import { openShiftMachineSet, statusConfigMap } from '../../support/autoscalers.js';
import { boundClaim, byHostname, capacity, claim, claimTemplates, EBS, ephemerals } from '../../support/objects.js';
import { isIn, localClaim, namespace, nodeTaking, pod, slowWalk, storageClass, term } from '../../support/objects.js';
import { quota, times, workload, ZONE } from '../../support/objects.js';
import { fill, reviewOf } from '../../support/webhook.js';

const SHARE = 400_000;
const FS_GROUP = { securityContext: { fsGroup: 1 } };
const cluster = [
  namespace('default'),
  ofClusterApi(nodeTaking('a', 2, { type: 'small', labels: { [ZONE]: 'a' } })),
  ofClusterApi(nodeTaking('b', 4, { type: 'large', labels: { [ZONE]: 'a' } })),
  storageClass('gp3', EBS, { isDefault: true }),
  boundClaim('huge', { size: '1Ti' }),
  boundClaim('small'),
  boundClaim('slow'),
  boundClaim('far', { terms: [term(isIn(ZONE, 'c'))] }),
  localClaim('local', [byHostname('a')]),
  pod('holder', { claims: ['small'], nodeName: 'a' }),
  slowWalk(pod('earlier'), 'pv-slow'),
];
const probes = [
  ...[1, 3, 5, 200].map((n) => pod('p', { volumes: ephemerals(n) })),
  ...['huge', 'small', 'slow', 'far', 'local', 'missing'].map((name) => pod('p', { claims: [name], ...FS_GROUP })),
  pod('p', { claims: ['local'], nodeName: 'b' }),
  pod('p', { claims: ['small'], nodeName: 'b' }),
  workload('StatefulSet', 'db', { replicas: 9, templates: claimTemplates(1) }),
];

function viewWith(objects) {
  return fill(new WritableView(parseConfig(), new Shares(SHARE)), [objects, cluster]);
}

async function verdicts(objects) {
  const engine = new Engine({ view: viewWith(objects) }, parseConfig());
  const all = [];
  for (const probe of probes) {
    const { findings, patch } = await engine.admit(reviewOf(probe).request);
    all.push({ patch, messages: findings.map((each) => `${each.effect} ${formatFinding(each)}`) });
  }
  return all;
}

// The names of the other namespace's objects, and some that are far too long.
const name = fc.constantFrom('huge', 'small', 'slow', 'local', 'missing', 'holder', 'p', 'db', 'data0-db-0');
const text = fc.oneof(name, fc.string(), fc.constant('x'.repeat(100_000)));
const podOf = (phases) =>
  fc
    .tuple(
      name,
      fc.array(text, { minLength: 1, maxLength: 20, size: 'max' }),
      fc.constantFrom('a', 'b', undefined),
      fc.constantFrom(...phases),
    )
    .map(([own, claims, nodeName, phase]) => ({
      // Claims that do not exist take no slot. A pod with slots of its own rightly changes what others find.
      ...pod(own, {
        claims: claims.map((each) => `no-${each}`),
        nodeName,
        controller: { kind: 'StatefulSet', name: 'db' },
      }),
      status: { phase },
    }));
const group = (kind) =>
  fc
    .tuple(name, fc.nat(2))
    .map(([own, replicas]) => clusterApiGroup(kind, own, { replicas, capacity: { 'csi-driver': `${EBS}=999` } }));

const BY_KIND = {
  ' Pod': podOf(['Pending', 'Running', 'Succeeded']),
  ' PersistentVolumeClaim': fc
    .tuple(name, name, text)
    .map(([own, other, value]) =>
      claim(own, { volumeName: `pv-${other}`, annotations: { 'stowage.dev/huge': value } }),
    ),
  ' Event': fc.tuple(name, name, text).map(([own, volume, rest]) => slowWalk(pod(own), `pv-${volume}`, rest)),
  ' ResourceQuota': name.map((own) => quota(own, { 'requests.storage': '0' })),
  'snapshot.storage.k8s.io VolumeSnapshot': fc
    .tuple(name, text)
    .map(([own, message]) => volumeSnapshot(own, { error: { message } })),
  ' ConfigMap': fc.oneof(
    text.map((each) => statusConfigMap(each)),
    text.map((each) => autoscalerStatus({ [each]: [0, 1] })),
  ),
  'coordination.k8s.io Lease': fc.constant(autoscalerLease()),
  'cluster.x-k8s.io MachineDeployment': group('MachineDeployment'),
  'cluster.x-k8s.io MachineSet': group('MachineSet'),
  'cluster.x-k8s.io MachinePool': group('MachinePool'),
  'machine.openshift.io MachineSet': name.map((own) => openShiftMachineSet(own, {})),
  // The scheduler reads these from every namespace too, but only for a driver that asks for that.
  'storage.k8s.io CSIStorageCapacity': name.map((own) => capacity(own, 'gp3', '0', {})),
};
const inTeamA = (object) => ({ ...object, metadata: { ...object.metadata, namespace: 'team-a' } });

test("no objects in one namespace change another's denials, patches or messages, but for one fixed warning", async () => {
  const watched = WATCHED_KINDS.filter(({ isNamespaced }) => isNamespaced).map(({ group, kind }) => `${group} ${kind}`);
  expect(Object.keys(BY_KIND).sort()).toEqual([...new Set(watched)].sort());
  const [control, lifted] = [await verdicts([]), await verdicts([autoscalerLease('team-a')])];
  const changed = lifted.filter((each, index) => JSON.stringify(each) !== JSON.stringify(control[index]));
  expect(changed.map(({ patch, messages }) => [patch, messages.length])).toEqual([[undefined, 1]]);
  expect(changed[0].messages[0]).toMatch(/^warned .*\[attach-limit\/unseen-pool\]$/);

  let overflows = 0;
  const property = fc.asyncProperty(
    fc.array(fc.oneof(...Object.values(BY_KIND), BY_KIND[' Pod']), { maxLength: 25, size: 'max' }),
    async (drawn) => {
      const objects = drawn.map(inTeamA);
      overflows += viewWith(objects).shares.gaps.size;
      const hasSign = objects.some(({ kind }) => kind === 'ConfigMap' || kind === 'Lease');
      expect(hasSign ? [control, lifted] : [control]).toContainEqual(await verdicts(objects));
    },
  );
  await fc.assert(property, { seed: 22, numRuns: 60 });
  expect(overflows).toBeGreaterThan(5);
});

describe("a namespace's share", () => {
  const flood = times(400, (i) => inTeamA(claim(`c-${i}`)));
  const verdictIn = async (view) =>
    (await new Engine({ view }, parseConfig()).admit(reviewOf(inTeamA(probes[2])).request)).findings.map(
      ({ id }) => id,
    );

  test('leaves out what does not fit, and its own pods then go unchecked', async () => {
    const view = viewWith([namespace('team-a')]);
    expect(await verdictIn(view)).toEqual(['attach-limit/exceeded']);
    fill(view, [flood, times(400, (i) => inTeamA(claim(`d-${i}`)))]);
    expect(view.where(CLAIMS, 'namespace', 'team-a').size).toBeLessThan(800);
    expect(await verdictIn(view)).toEqual(['stowage/too-large']);
  });

  test('is given back whole', () => {
    const view = viewWith([flood, inTeamA(pod('p', { claims: ['x'.repeat(50_000)] }))]);
    expect(view.get(PODS, 'p', 'team-a').claimNames[0]).toHaveLength(16 * 1024);
    fill(
      view,
      flood.map((each) => ({ ...each, spec: { ...each.spec, volumeName: 'bound' } })),
    );
    for (const kind of [CLAIMS, PODS])
      for (const key of [...view.table(kind).keys()]) if (key.startsWith('team-a/')) view.table(kind).delete(key);
    expect(view.shares.usedBy('team-a')).toBe(0);
  });
});

test("thousands of a tenant's volumes on each node use up no other review's budget", async () => {
  const claims = times(4000, (i) => `c${i}`);
  const pods = times(10, (i) => inTeamA(pod(`p${i}`, { claims, nodeName: i % 2 ? 'a' : 'b' })));
  const engine = new Engine({ view: fill(new WritableView(), [cluster, pods]) }, parseConfig());
  expect(await engine.admit(reviewOf(probes[0]).request)).toEqual({ findings: [] });
});

test('an object with a million empty terms is turned away before any schema reads it, and only in its namespace', async () => {
  const required = { nodeSelectorTerms: times(1_000_000, () => ({})) };
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } };
  const spec = { claims: ['data'], affinity };
  const [wide, set] = [
    pod('wide', { namespace: 'tenant', ...spec }),
    workload('ReplicaSet', 'wide', { namespace: 'tenant', pod: spec }),
  ];

  const engine = new Engine({ view: viewWith([]) }, parseConfig());
  for (const object of [wide, set]) {
    const { findings } = await engine.admit(reviewOf(object).request);
    expect(findings.map(formatFinding)).toEqual([expect.stringContaining('more than 50000 items')]);
  }
  const inventory = new Inventory(parseConfig());
  inventory.add(set);
  expect([[...inventory.all()], [...inventory.shares.gaps.keys()]]).toEqual([[], ['tenant']]);
  expect([...viewWith([wide]).shares.gaps.keys()]).toEqual(['tenant']);
  expect(await verdicts([wide])).toEqual(await verdicts([]));
});
