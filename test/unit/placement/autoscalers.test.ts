import { describe, expect, test } from 'vitest';
import { labelOfType } from '../../../webhook/placement/index.js';
import { autoscalerStatus, autoscalerStatusInProse, AWS, clusterApiGroup } from '../../support/autoscalers.js';
import { computeClass, karpenterPool, openShiftMachineSet, statusConfigMap } from '../../support/autoscalers.js';
import { autoscalerLease, ofClusterApi } from '../../support/autoscalers.js';
import { boundClaim, createdAgo, csiDriver, csiNode, EBS, ephemerals, INSTANCE_TYPE } from '../../support/objects.js';
import { isIn, node, nodeTaking, notIn, pod, requiring, storageClass, term } from '../../support/objects.js';
import { termsOf, ZONE } from '../../support/objects.js';
import { fill, idsOf, webhookOver } from '../../support/webhook.js';

const [AUTO, AZURE, GCE] = ['ebs.csi.eks.amazonaws.com', 'disk.csi.azure.com', 'pd.csi.storage.gke.io'];
const plain = nodeTaking('small', 25, { type: 'm5.large', labels: { 'eks.amazonaws.com/nodegroup': 'small' } });
const small = ofClusterApi(plain);
const over = (objects, { driver = EBS, config } = {}) =>
  webhookOver([storageClass('disks', driver, { isDefault: true }), objects], config);
const needing = (n, spec?) => pod('p', { volumes: ephemerals(n), ...spec });
const admit = (objects, n, { spec, ...options } = {}) => over(objects, options).admit(needing(n, spec));
const gt = (key, n, operator = 'Gt') => ({ key, operator, values: [String(n)] });

/** The most volumes that a pod may have without being denied. */
async function ceiling(objects, options?) {
  const { denial } = await admit(objects, 200, options);
  return denial ? Number(/at most (\d+)/.exec(denial)[1]) : 'unknown';
}

describe('Karpenter', () => {
  test.each([
    ['m7i-flex.large', 'm 7 m7i-flex large 2'],
    ['c7i.metal-48xl', 'c 7 c7i metal-48xl 192'],
    ['r5.xlarge', 'r 5 r5 xlarge 4'],
    ['inf2.24xlarge', 'inf 2 inf2 24xlarge ?'],
    ['c4.8xlarge', 'c 4 c4 8xlarge ?'],
    ['u-6tb1.metal', 'u 1 u-6tb1 metal ?'],
    ['mac-m4.metal', '  mac-m4 metal ?'],
  ])('labels %s as AWS does', (type, labels) => {
    const keys = ['category', 'generation', 'family', 'size', 'cpu'];
    expect(keys.map((key) => labelOfType(type, AWS + key) ?? '?').join(' ')).toBe(labels);
  });

  test.each([
    ['Standard_D4ads_v5', 'd dads_v5 5 4'],
    ['Standard_NC24ads_A100_v4', 'n ncads_v4 4 ?'],
    ['Standard_DS2_v2', 'd ds_v2 2 ?'],
    ['Standard_E64-32s_v3', 'e es_v3 3 ?'],
    ['Standard_B2s', 'b bs 1 ?'],
  ])('labels %s as AKS does', (type, labels) => {
    const keys = ['family', 'series', 'version', 'cpu'];
    expect(keys.map((key) => labelOfType(type, `karpenter.azure.com/sku-${key}`) ?? '?').join(' ')).toBe(labels);
  });

  const cmr = isIn(`${AWS}category`, 'c', 'm', 'r');
  test.each([
    ['a family and a size', [isIn(`${AWS}family`, 'm5'), isIn(`${AWS}size`, 'large')], 26],
    ['a family with a metal size', [isIn(`${AWS}family`, 'm5')], 30],
    ['types whose figure is a guess', [isIn(INSTANCE_TYPE, 'm5.large', 't3.large')], 26],
    ['categories and a generation', [cmr, gt(`${AWS}generation`, 2)], 127],
    ['an inclusive bound', [cmr, gt(`${AWS}generation`, 5, 'Gte'), gt(`${AWS}generation`, 6, 'Lte')], 30],
    ['processors', [cmr, gt(`${AWS}generation`, 4), isIn(`${AWS}cpu`, '4', '8', '16', '32')], 31],
    ['excluded sizes', [isIn(`${AWS}family`, 'm7i'), notIn(`${AWS}size`, '48xlarge', 'metal-48xl')], 63],
    ['types that a family narrows', [isIn(INSTANCE_TYPE, 'm5.large', 'm7i.48xlarge'), isIn(`${AWS}family`, 'm5')], 26],
    ['an unknown family', [isIn(`${AWS}family`, 'm5', 'm99')], 'unknown'],
    ['an unknown type', [isIn(INSTANCE_TYPE, 'm5.large', 'm99.large')], 'unknown'],
    ['an unknown size', [isIn(`${AWS}family`, 'm5'), isIn(`${AWS}size`, 'large', 'huge')], 'unknown'],
    ['a generation to come', [gt(`${AWS}generation`, 40)], 'unknown'],
  ])('a NodePool with %s', async (_, requirements, most) => {
    expect(await ceiling([small, karpenterPool('np', requirements)])).toBe(most);
  });

  test.each([
    [
      AUTO,
      'eks.amazonaws.com',
      [isIn('eks.amazonaws.com/instance-family', 'c7i'), isIn('eks.amazonaws.com/instance-size', 'large')],
      31,
    ],
    [AZURE, 'karpenter.azure.com', [isIn('karpenter.azure.com/sku-name', 'Standard_D4s_v5')], 8],
    [AZURE, 'karpenter.azure.com', [isIn('karpenter.azure.com/sku-series', 'Ds_v5')], 32],
    [AZURE, 'karpenter.azure.com', [isIn('karpenter.azure.com/sku-series', 'Ds_v99')], 'unknown'],
  ])('a NodePool for %s under %s', async (driver, group, requirements, most) => {
    expect(await ceiling([karpenterPool('np', requirements, { group })], { driver })).toBe(most);
  });

  test("Auto Mode's nodes are never judged by the catalog alone", async () => {
    expect((await admit([node('a', { type: 'c7i.large' })], 40, { driver: AUTO })).allowed).toBe(true);
  });

  const wide = karpenterPool('np', [isIn(`${AWS}family`, 'm7i', 'm5', 'm99')]);
  test.each([
    ['a family', { [`${AWS}family`]: 'm5' }, 30],
    ['a type', { [INSTANCE_TYPE]: 'm7i.16xlarge' }, 47],
    ['a type of another family', { [INSTANCE_TYPE]: 'c7i.48xlarge' }, 'unknown'],
    ['a label that the pool does not define', { 'eks.amazonaws.com/nodegroup': 'small' }, 25],
    ['a well-known label', { 'karpenter.sh/capacity-type': 'spot', [`${AWS}family`]: 'm7i' }, 127],
  ])('a pod that selects %s', async (_, nodeSelector, most) => {
    expect(await ceiling([small, wide], { spec: { nodeSelector } })).toBe(most);
  });

  test('an unknown provider may have labels of its own', async () => {
    const pool = karpenterPool('np', [], { group: 'karpenter.example.com' });
    expect(await ceiling([pool], { spec: { nodeSelector: { 'example.com/shape': 'tall' } } })).toBe(127);
  });

  test("a volume's zone rules out a pool in another, under the driver's key too", async () => {
    const zonal = boundClaim('data', { terms: [term(isIn('topology.ebs.csi.aws.com/zone', 'a'))] });
    const inZone = (name, zone, type) => karpenterPool(name, [isIn(ZONE, zone), isIn(INSTANCE_TYPE, type)]);
    const pools = [inZone('near', 'a', 'm7i.large'), inZone('far', 'b', 'm7i.48xlarge')];
    expect(await ceiling([zonal, pools], { spec: { claims: ['data'] } })).toBe(31);
  });

  const large = (options?) => karpenterPool('np', [isIn(INSTANCE_TYPE, 'm7i.48xlarge')], options);
  test.each([
    ['ready', large(), 127],
    ['not yet known to be ready', large({ ready: 'Unknown' }), 127],
    ['not ready', large({ ready: 'False' }), 127],
    ['static', large({ replicas: 0 }), 25],
    ['being deleted', { ...large(), metadata: { name: 'np', deletionTimestamp: '2026-01-01T00:00:00Z' } }, 25],
  ])('a NodePool that is %s', async (_, pool, most) => {
    expect(await ceiling([small, pool])).toBe(most);
  });

  test('a node that reports more than the catalog shows what the pool can bring', async () => {
    const tainted = { taints: [{ key: 'other', effect: 'NoSchedule' }] };
    const m5 = karpenterPool('np', [isIn(`${AWS}category`, 'm'), isIn(`${AWS}size`, 'large')]);
    expect(await ceiling([m5, nodeTaking('a', 50, { type: 'c5.large', ...tainted })])).toBe(50);
    expect(await ceiling([m5, nodeTaking('a', 50, { type: 'm99.large', ...tainted })])).toBe(50);
    expect(await ceiling([m5, nodeTaking('a', 50, { type: 'c99.large', ...tainted })])).toBe(38);
  });

  test('a declared limit for one type counts, although a later one covers all', async () => {
    const limits = [
      { driver: EBS, nodeSelector: { [INSTANCE_TYPE]: 'm7i.48xlarge' }, max: 100 },
      { driver: EBS, max: 20 },
    ];
    const ofFamily = (family) => karpenterPool('np', [isIn(`${AWS}family`, family)]);
    expect(await ceiling([ofFamily('m7i')], { config: { limits } })).toBe(100);
    expect(await ceiling([ofFamily('m5')], { config: { limits } })).toBe(20);
    expect(await ceiling([karpenterPool('np', [])], { config: { limits } })).toBe(100);
  });

  test('a pod is kept off a NodePool that is too small, and is warned only of one that may be', async () => {
    const m5 = karpenterPool('m5', [isIn(`${AWS}family`, 'm5')]);
    const m7i = (...more) => karpenterPool('m7i', [isIn(`${AWS}family`, 'm7i'), ...more]);
    const sure = await admit([m5, m7i(isIn(`${AWS}size`, '24xlarge', '48xlarge'))], 40);
    expect(termsOf(sure.object)).toEqual([term(notIn('karpenter.sh/nodepool', 'm5'))]);
    expect(sure.warnings).toEqual([]);
    expect((await admit([m5, m7i()], 40)).ids).toEqual(['attach-limit/open-pool']);
  });

  describe('minValues', () => {
    const listing = (minValues) =>
      karpenterPool('np', [{ ...isIn(INSTANCE_TYPE, 'm5d.large', 'm7i.large', 'm7i.xlarge'), minValues }]);

    test('stops steering that would leave too few types', async () => {
      expect(await admit([listing(3)], 30)).toMatchObject({
        patch: [],
        warnings: [
          expect.stringContaining('takes at most 25'),
          expect.stringContaining('would take NodePool np below its minValues of 3'),
        ],
      });
    });

    test('allows steering that leaves enough', async () => {
      expect(termsOf((await admit([listing(2)], 30)).object)).toEqual([term(notIn(INSTANCE_TYPE, 'm5d.large'))]);
    });

    test('counts families too', async () => {
      const pool = listing(1);
      pool.spec.template.spec.requirements.push({ key: `${AWS}family`, operator: 'Exists', minValues: 2 });
      expect((await admit([pool], 30)).patch).toEqual([]);
    });
  });
});

describe.each([autoscalerStatus, autoscalerStatusInProse])("cluster-autoscaler's status, by $name", (status) => {
  test('a group at zero turns the denial into a warning that names it', async () => {
    expect((await admit([small, status({ small: [1, 5], big: [0, 2] })], 30)).warnings).toEqual([
      'attach-limit: needs 30 ebs.csi.aws.com volumes on one node, and no node that it can run on takes that many. It will wait unless node group big brings a larger one. If none is large enough, use fewer claims. [attach-limit/unseen-pool]',
    ]);
  });

  test.each([
    ['a group at zero', { small: [1, 5], big: [0, 2] }, 127],
    ['nodes in every group', { small: [1, 5], big: [2, 2] }, 25],
    ['a group that may not grow', { small: [1, 5], big: [0, 0] }, 25],
  ])('with %s', async (_, groups, most) => {
    expect(await ceiling([small, status(groups)])).toBe(most);
  });

  test('an ordinary pod hears nothing of it', async () => {
    expect(await admit([small, status({ big: [0, 2] })], 25)).toMatchObject({ warnings: [], patch: [] });
  });
});

describe("cluster-autoscaler's status", () => {
  test.each(['autoscalerStatus: Initializing', 'Cluster-autoscaler status at noon:\nInitializing', '{', ''])(
    'that lists no groups is unknown, and not none: %j',
    async (text) => expect(await ceiling([small, statusConfigMap(text)])).toBe(127),
  );

  test('is read only from the ConfigMap of its name', async () => {
    expect(await ceiling([small, statusConfigMap('{', 'other')])).toBe(25);
  });

  test('gives way to a description of the group', async () => {
    const pools = [{ name: 'big', labels: { [INSTANCE_TYPE]: 'm7i.16xlarge' } }];
    expect(await ceiling([small, autoscalerStatus({ big: [0, 2] })], { config: { pools } })).toBe(47);
    const set = openShiftMachineSet('big', { instanceType: 'm7i.16xlarge' });
    expect(await ceiling([small, set, autoscalerStatus({ 'MachineSet/openshift-machine-api/big': [0, 2] })])).toBe(47);
  });
});

describe.each(['MachineDeployment', 'MachineSet', 'MachinePool'])("Cluster API's %s", (kind) => {
  const sixty = { 'csi-driver': `efs.csi.aws.com=16, broken, ${EBS} = 60` };
  const role = { 'node-role.kubernetes.io/storage': '' };
  const notStorage = { affinity: requiring(term({ key: Object.keys(role)[0], operator: 'DoesNotExist' })) };
  test.each([
    ['a capacity', { capacity: sixty }, {}, 60],
    ['a capacity of no limit', { capacity: { 'csi-driver': `${EBS}=0` } }, {}, 'unknown'],
    ['an instance type', { capacity: { labels: `a=b,${INSTANCE_TYPE}=m7i.16xlarge` } }, {}, 47],
    ['neither', {}, {}, 127],
    ['no room to grow', { capacity: sixty, max: 0 }, {}, 25],
    ['a taint', { capacity: { ...sixty, taints: 'db=yes:NoSchedule' } }, {}, 25],
    [
      'a tolerated taint',
      { capacity: { ...sixty, taints: 'db=yes:NoSchedule' } },
      { tolerations: [{ key: 'db', value: 'yes' }] },
      60,
    ],
    [
      'a taint in its template',
      { capacity: sixty, taints: [{ key: 'db', effect: 'NoSchedule', propagation: 'Always' }] },
      {},
      25,
    ],
    [
      'a first taint',
      { capacity: sixty, taints: [{ key: 'db', effect: 'NoSchedule', propagation: 'OnInitialization' }] },
      {},
      60,
    ],
    ['a selected label', { capacity: { ...sixty, labels: 'tier=db' } }, { nodeSelector: { tier: 'db' } }, 60],
    ['a label that reaches its nodes', { capacity: sixty, labels: role }, notStorage, 25],
    [
      'a label that may not',
      { capacity: sixty, labels: { tier: 'db' } },
      { affinity: requiring(term(notIn('tier', 'db'))) },
      60,
    ],
  ])('with %s', async (_, options, spec, most) => {
    expect(await ceiling([small, clusterApiGroup(kind, 'big', options)], { spec })).toBe(most);
  });
});

describe("OpenShift's MachineSet", () => {
  test.each([
    [EBS, { instanceType: 'm7i.16xlarge' }, 47],
    [AZURE, { vmSize: 'Standard_D8s_v3' }, 16],
    [GCE, { machineType: 'e2-medium' }, 15],
    ['cinder.csi.openstack.org', { flavor: 'm1.large' }, 'unknown'],
  ])('for %s', async (driver, value, most) => {
    expect(await ceiling([openShiftMachineSet('big', value)], { driver })).toBe(most);
  });

  test('has its labels and taints', async () => {
    const options = { labels: { tier: 'db' }, taints: [{ key: 'db', effect: 'NoSchedule' }] };
    const objects = [small, openShiftMachineSet('big', { instanceType: 'm7i.16xlarge' }, options)];
    expect(await ceiling(objects)).toBe(25);
    const spec = { nodeSelector: { tier: 'db' }, tolerations: [{ key: 'db', operator: 'Exists' }] };
    expect(await ceiling(objects, { spec })).toBe(47);
  });
});

describe('a node that is on its way', () => {
  const LARGE = 'm7i.48xlarge';
  const pool = (options?) => karpenterPool('np', [isIn(INSTANCE_TYPE, LARGE)], options);
  const ordered = (group, replicas, readyReplicas) => ({
    ...group,
    spec: { ...group.spec, replicas },
    status: { readyReplicas },
  });
  const fixedGroup = clusterApiGroup('MachineDeployment', 'secret', { max: 0 });
  const fixedSet = openShiftMachineSet('secret', { instanceType: LARGE }, { max: 0 });
  const readyNode = nodeTaking('b', 25, { labels: { 'karpenter.sh/nodepool': 'np' } });

  test.each([
    ['a NodePool that is not ready', pool({ ready: 'False' }), 'until NodePool np, which is not ready, brings'],
    ['a static NodePool that lacks a node', [pool({ replicas: 2 }), readyNode], 'nodes that NodePool np is starting'],
    ['a MachineDeployment that lacks one', ordered(fixedGroup, 2, 1), 'nodes that a node group is starting'],
    [
      'a MachineDeployment that is rolling out',
      { ...ordered(fixedGroup, 1), status: { replicas: 2, readyReplicas: 1 } },
      'nodes that a node group is starting',
    ],
    ['a MachineSet that lacks one', ordered(fixedSet, 1), 'nodes that a node group is starting'],
    ["cluster-autoscaler's Lease without its status", autoscalerLease(), 'unless a node group brings'],
  ])('shows in %s: the pod is warned, and neither denied nor steered', async (_, objects, remedy) => {
    const { allowed, patch, ids, warnings } = await admit([small, objects], 30);
    expect([allowed, patch, ids]).toEqual([true, [], ['attach-limit/unseen-pool']]);
    expect(warnings.join()).toContain(remedy);
  });

  test.each([
    ['a static NodePool that has its nodes', [pool({ replicas: 1 }), readyNode]],
    ['a MachineDeployment that has them', ordered(fixedGroup, 1, 1)],
    ['an unready NodePool of small nodes', karpenterPool('np', [isIn(INSTANCE_TYPE, 'm5d.large')], { ready: 'False' })],
    ['a Lease beside a status with no empty group', [autoscalerLease(), autoscalerStatus({ small: [1, 5] })]],
    ['a Lease that an uninstall left', autoscalerLease('kube-system', 26)],
  ])('is not %s', async (_, objects) => {
    expect((await admit([small, objects], 30)).denial).toContain('[attach-limit/exceeded]');
  });

  test('of which nothing is known is no reason to exclude the type that its group has now', async () => {
    expect((await admit([small, autoscalerStatus({ other: [0, 2] })], 30)).patch).toEqual([]);
  });
});

describe("a sign of an autoscaler in a tenant's namespace", () => {
  const inNamespace = (object, namespace, name = object.metadata.name) => ({
    ...object,
    metadata: { ...object.metadata, namespace, name },
  });
  const forged = inNamespace(autoscalerStatus({ 'TEXT-OF-TEAM-A': [0, 2] }), 'team-a');
  const sixty = clusterApiGroup('MachineDeployment', 'secret', { capacity: { 'csi-driver': `${EBS}=60` } });

  test.each([
    ['a status', [small, forged]],
    ['a Lease', [small, autoscalerLease('team-a')]],
    ['a machine group, where no node names its cluster', [plain, inNamespace(sixty, 'team-a')]],
  ])('such as %s turns a denial into one fixed warning, and does nothing else', async (_, objects) => {
    const { patch, warnings } = await admit(objects, 30);
    expect([patch, warnings]).toEqual([[], (await admit([small, forged], 30)).warnings]);
    expect(idsOf(warnings)).toEqual(['attach-limit/unseen-pool']);
    expect(warnings.join()).not.toMatch(/team-a|secret/i);
    expect((await admit(objects, 200)).denial).toBe((await admit([small], 200)).denial);
    expect((await admit(objects, 30, { spec: { nodeName: 'small' } })).allowed).toBe(false);
  });

  test.each([
    ['a group of another namespace', inNamespace(sixty, 'team-a')],
    ['a group of another cluster', { ...sixty, spec: { ...sixty.spec, clusterName: 'other' } }],
    ['a MachineSet that nothing reconciles', inNamespace(openShiftMachineSet('big', {}), 'team-a')],
  ])('is none if it is %s', async (_, group) => {
    expect(await admit([small, group], 30)).toEqual(await admit([small], 30));
  });

  describe('with clusterAutoscaler.status', () => {
    const config = { clusterAutoscaler: { status: 'scaling/renamed' } };
    const named = (groups) => inNamespace(autoscalerStatus(groups), 'scaling', 'renamed');

    test('is not read, and nor is the usual status', async () => {
      const others = [forged, autoscalerLease('team-a'), autoscalerStatus({ big: [0, 2] })];
      expect((await admit([small, others, named({ small: [1, 5] })], 30, { config })).allowed).toBe(false);
    });

    test('is believed if it is the one that is named', async () => {
      expect((await admit([small, named({ big: [0, 2] })], 30, { config })).warnings.join()).toContain('group big');
    });

    test('is taken to be restarting while it is missing', async () => {
      expect((await admit([small], 30, { config })).ids).toEqual(['attach-limit/unseen-pool']);
    });
  });

  test('is not expanded if it has aliases, even in kube-system', async () => {
    const aliased = 'autoscalerStatus: Running\nnodeGroups:\n- &g {name: big, health: {maxSize: 1}}\n- *g';
    expect((await admit([small, statusConfigMap(aliased)], 30)).warnings.join()).toContain(
      'unless a node group brings',
    );
  });
});

describe('GKE', () => {
  const [POOL, CLASS] = ['cloud.google.com/gke-nodepool', 'cloud.google.com/compute-class'];
  const micro = nodeTaking('a', 15, { driver: GCE, type: 'e2-medium', labels: { [POOL]: 'default-pool' } });
  const onGke = (objects, options?) => ceiling([micro, objects], { driver: GCE, ...options });

  test.each([
    ['detect', 127, 25],
    ['any', 127, 127],
    ['none', 15, 25],
  ])('unlistedPools: %s', async (unlistedPools, there, elsewhere) => {
    expect(await onGke([], { config: { unlistedPools } })).toBe(there);
    expect(await ceiling([small], { config: { unlistedPools } })).toBe(elsewhere);
  });

  test.each([
    [{ [POOL]: 'default-pool' }, 15],
    [{ [POOL]: 'at-zero' }, 127],
    [{ [INSTANCE_TYPE]: 'e2-medium' }, 15],
  ])('auto-provisioning for a pod that selects %j', async (nodeSelector, most) => {
    expect(await onGke([], { spec: { nodeSelector } })).toBe(most);
  });

  test.each([
    ['only small types', [{ machineType: 'e2-small' }], {}, 15],
    ['a family too', [{ machineType: 'e2-small' }, { machineFamily: 'n2' }], {}, 127],
    ['a fallback', [{ machineType: 'e2-small' }], { whenUnsatisfiable: 'ScaleUpAnyway' }, 127],
  ])('a ComputeClass with %s', async (_, priorities, spec, most) => {
    expect(await onGke(computeClass('db', priorities, spec), { spec: { nodeSelector: { [CLASS]: 'db' } } })).toBe(most);
  });

  test('a ComputeClass is no help to a pod that does not select it', async () => {
    expect(await onGke(computeClass('db', [{ machineFamily: 'n2' }]), { config: { unlistedPools: 'none' } })).toBe(15);
  });
});

describe('preventPodSchedulingIfMissing', () => {
  const required = csiDriver(EBS, { preventPodSchedulingIfMissing: true });

  test.each([
    ['is off', [node('win'), csiDriver(EBS, {})], {}, 'unknown'],
    ['rules out a node without the driver', [createdAgo(node('win'), 60), required], {}, 25],
    ['spares a node that is starting', [createdAgo(node('win'), 1), required], {}, 'unknown'],
    ['does not bind nodeName', [node('win'), required], { nodeName: 'win' }, 'unknown'],
  ])('%s', async (_, objects, spec, most) => {
    expect(await ceiling([small, objects], { spec })).toBe(most);
  });

  test('spares a node whose driver is restarting', async () => {
    const webhook = over([small, required, createdAgo(node('big'), 60), csiNode('big', { [EBS]: 100 })]);
    fill(webhook.view, [csiNode('big', {})]);
    expect((await webhook.admit(needing(30))).allowed).toBe(true);
  });
});

test('a denial names a larger node that only a taint closes', async () => {
  const big = nodeTaking('big', 40, { taints: [{ key: 'dedicated', value: 'db', effect: 'NoSchedule' }] });
  expect((await admit([small, big], 30)).denial).toContain(
    'Use 25 or fewer claims, or tolerate dedicated=db:NoSchedule: node big has that taint, and is large enough.',
  );
  expect((await admit([small, big], 41)).denial).not.toContain('tolerate');
});
