import { describe, expect, test } from 'vitest';
import { autoscalerStatus, karpenterPool } from '../../../support/autoscalers.js';
import {
  amongReplicas,
  boundClaim,
  byHostname,
  capacity,
  claim,
  createdAgo,
  csiDriver,
} from '../../../support/objects.js';
import { csiNode, EBS, ephemerals, HOSTNAME, isIn, localClaim, node, nodeTaking } from '../../../support/objects.js';
import { notIn, pod, requiring, storageClass, term, times, workload, ZONE } from '../../../support/objects.js';
import { judge } from '../../../support/webhook.js';

const inZone = (zone, options?) => nodeTaking(zone, 25, { labels: { [ZONE]: zone }, ...options });
const zones = [inZone('a'), inZone('b'), storageClass('gp3', EBS, { isDefault: true })];
const zonal = (name, ...values) => boundClaim(name, { terms: [term(isIn(ZONE, ...values))] });
const labelled = (name, value, key = ZONE) => boundClaim(name, { volumeLabels: { [key]: value } });
const idsFor = async (objects, spec, config?) => (await judge(objects, pod('p', spec), config)).ids;
const [one, two] = [{ claims: ['x'] }, { claims: ['x', 'y'] }];
const BETA_ZONE = 'failure-domain.beta.kubernetes.io/zone';

describe('topology/conflict', () => {
  test('names both claims and both zones, and is the only finding', async () => {
    expect(await judge([zones, zonal('x', 'a'), zonal('y', 'b')], pod('p', two))).toEqual({
      ids: ['topology/conflict!'],
      messages: [
        'claim x needs topology.kubernetes.io/zone=a, but claim y needs topology.kubernetes.io/zone=b, and no node can have both. Use volumes of one zone: restore a snapshot of one beside the other.',
      ],
    });
  });

  test.each([
    ['a selector', [zonal('x', 'a')], { ...one, nodeSelector: { [ZONE]: 'b' } }],
    ['NotIn', [zonal('x', 'a')], { ...one, affinity: requiring(term(notIn(ZONE, 'a'))) }],
    ['zone labels', [labelled('x', 'a'), labelled('y', 'b')], two],
    ['a zone label and affinity', [labelled('x', 'a__c'), zonal('y', 'b')], two],
    [
      'three regional disks',
      [zonal('x', 'a', 'b'), zonal('y', 'b', 'c'), zonal('z', 'a', 'c')],
      { claims: ['x', 'y', 'z'] },
    ],
    ['zones that have no node', [zonal('x', 'c'), zonal('y', 'd')], two],
  ])('denies %s', async (_, objects, spec) => {
    expect(await idsFor([zones, objects], spec)).toEqual(['topology/conflict!']);
  });

  test.each([
    ['one zone', [zonal('x', 'a'), zonal('y', 'a')], two],
    ['a regional disk', [zonal('x', 'a', 'b'), zonal('y', 'b')], two],
    ['a label of two zones', [labelled('x', 'a__b'), labelled('y', 'b')], two],
    ['the old label, on nodes that have the new', [labelled('x', 'a', BETA_ZONE)], one],
    ['a malformed label', [labelled('x', 'c__'), zonal('y', 'b')], two],
    ['zone labels, beside a node that has none', [labelled('x', 'a'), labelled('y', 'b'), nodeTaking('bare', 25)], two],
    [
      'zone labels, which the kubelet does not read',
      [labelled('x', 'a'), labelled('y', 'b')],
      { ...two, nodeName: 'a' },
    ],
    ['a second term', [zonal('x', 'a')], { ...one, affinity: requiring(term(isIn(ZONE, 'b')), byHostname('a')) }],
  ])('is silent for %s', async (_, objects, spec) => {
    expect(await idsFor([zones, objects], spec)).toEqual([]);
  });

  test('a claim that is being deleted may come back elsewhere', async () => {
    const [volume, old] = zonal('y', 'b');
    const leaving = { ...old, metadata: { ...old.metadata, deletionTimestamp: '2026-01-01T00:00:00Z' } };
    expect(await idsFor([zones, zonal('x', 'a'), volume, leaving], two)).toEqual([]);
  });

  test('each ordinal is judged with its own volumes', async () => {
    const set = workload('StatefulSet', 'db', { replicas: 2, templates: { data: {}, wal: {} } });
    const claims = [zonal('data-db-0', 'a'), zonal('wal-db-0', 'a'), zonal('data-db-1', 'b')];
    expect((await judge([zones, claims, zonal('wal-db-1', 'b')], set)).ids).toEqual([]);
    expect(await judge([zones, claims, zonal('wal-db-1', 'a')], set)).toMatchObject({
      ids: ['topology/conflict'],
      messages: [expect.stringContaining('pod db-1 cannot run with its present claims: claim data-db-1 needs')],
    });
  });
});

describe('topology/no-node', () => {
  const onlyIn = (zone) =>
    storageClass('gp3', EBS, {
      isDefault: true,
      allowedTopologies: [{ matchLabelExpressions: [{ key: ZONE, values: [zone] }] }],
    });
  const chosen = (nodeName) => claim('x', { annotations: { 'volume.kubernetes.io/selected-node': nodeName } });
  const OTHER_KEY = 'topology.ebs.csi.aws.com/zone';

  test.each([
    [
      'an empty zone',
      [zonal('x', 'c')],
      one,
      'claim x needs topology.kubernetes.io/zone=c, but the nodes that the pod can run on have a and b. Add a node there.',
    ],
    ['a zone label', [labelled('x', 'c')], one, 'zone=c, but'],
    ['allowedTopologies', [onlyIn('c'), claim('x')], one, 'zone=c, but'],
    [
      'tainted nodes',
      [zonal('x', 'c'), inZone('c', { taints: [{ key: 'gpu', effect: 'NoSchedule' }] })],
      one,
      'the nodes there have taints',
    ],
    ['nodeName', [zonal('x', 'a')], { ...one, nodeName: 'b' }, "Let the pod's nodeName"],
    [
      'a local volume and a disk of another zone',
      [localClaim('x', [byHostname('a')]), zonal('y', 'b')],
      two,
      'the nodes that can use claim x have a.',
    ],
    ['a pool in another zone', [zonal('x', 'c'), karpenterPool('np', [isIn(ZONE, 'a')])], one, 'zone=c, but'],
    ['a selected node that is gone', [chosen('gone')], one, 'the scheduler chose node gone for the unbound claim x'],
    [
      'two keys for the zone, which a label could mend',
      [
        inZone('a', { labels: { [ZONE]: 'a', [OTHER_KEY]: 'a' } }),
        inZone('b', { labels: { [ZONE]: 'b', [OTHER_KEY]: 'b' } }),
        boundClaim('x', { terms: [term(isIn(OTHER_KEY, 'a'))] }),
      ],
      { ...one, nodeSelector: { [ZONE]: 'b' } },
      'but the nodes that the pod can run on have b.',
    ],
  ])('is the one finding for %s', async (_, objects, spec, text) => {
    expect(await judge([zones, objects], pod('p', spec))).toEqual({
      ids: ['topology/no-node'],
      messages: [expect.stringContaining(text)],
    });
  });

  test.each([
    ['a pool in that zone', [zonal('x', 'c'), karpenterPool('np', [isIn(ZONE, 'c')])]],
    ['a group at zero', [zonal('x', 'c'), autoscalerStatus({ other: [0, 1] })]],
    ['a selected node that suits the pod', [chosen('b')]],
  ])('is silent for %s', async (_, objects) => {
    expect(await idsFor([zones, objects], one)).toEqual([]);
  });

  test("gives way to the finding about a local volume's node", async () => {
    expect(await idsFor([zones, localClaim('x', [byHostname('gone')])], one)).toEqual(['local-volume/node-gone']);
  });

  test('a selected node that is too small never denies, since the claim will be bound', async () => {
    const objects = [
      storageClass('gp3', EBS, { isDefault: true }),
      nodeTaking('small', 1),
      nodeTaking('large', 9),
      chosen('small'),
    ];
    expect(await judge(objects, pod('p', { ...one, volumes: ephemerals(1) }))).toEqual({
      ids: ['attach-limit/no-room'],
      messages: [expect.stringContaining('1 too small, 1 not chosen for its unbound claim')],
    });
  });
});

describe('topology/no-driver', () => {
  const bare = (minutes, options?) => createdAgo(node('bare', options), minutes);
  const computeType = (value) => ({ labels: { 'eks.amazonaws.com/compute-type': value } });
  const fargate = node('fg', {
    ...computeType('fargate'),
    taints: [{ key: 'eks.amazonaws.com/compute-type', value: 'fargate', effect: 'NoSchedule' }],
  });
  const disk = boundClaim('x');
  const tolerant = { ...one, tolerations: [{ operator: 'Exists' }] };

  test.each([
    [
      'an old node',
      [zones, disk, bare(60)],
      one,
      'claim x needs the driver ebs.csi.aws.com, which is not registered on node bare, where the pod can land. Run the driver there, or keep the pod off that node.',
    ],
    [
      'an in-tree class with no driver',
      [bare(60), storageClass('gp2', 'kubernetes.io/aws-ebs', { isDefault: true }), claim('x')],
      one,
      'Install the driver',
    ],
    [
      'a label that only the driver gives',
      [bare(60), boundClaim('x', { terms: [term(isIn('topology.ebs.csi.aws.com/zone', 'a'))] })],
      one,
      'where the pod would run',
    ],
    [
      'a driver that the scheduler insists on',
      [bare(60), disk, csiDriver(EBS, { preventPodSchedulingIfMissing: true })],
      one,
      'where the pod would run',
    ],
    ['a new node of Auto Mode', [zones, disk, bare(0, computeType('auto'))], one, 'cannot run on EKS Auto Mode'],
    [
      'a pool of Auto Mode',
      [disk, karpenterPool('np', [], { group: 'eks.amazonaws.com' })],
      one,
      'cannot run on EKS Auto Mode',
    ],
    ["Fargate's scheduler", [zones, disk], { ...one, schedulerName: 'fargate-scheduler' }, 'cannot run on Fargate'],
    ['a cluster of Fargate alone', [fargate, disk], one, 'cannot run on Fargate'],
    [
      'a virtual node',
      [zones, disk, bare(0, { labels: { type: 'virtual-kubelet' } })],
      one,
      'cannot run on a virtual node',
    ],
  ])('is the one finding for %s', async (_, objects, spec, text) => {
    expect(await judge(objects, pod('p', spec))).toEqual({
      ids: ['topology/no-driver'],
      messages: [expect.stringContaining(text)],
    });
  });

  test.each([
    ['a new node', [disk, bare(2)], one],
    ['a node of unknown age, as in a snapshot of version 1', [disk, node('bare')], one],
    ['a cordoned node', [disk, bare(60, { unschedulable: true })], one],
    ['a tainted node', [disk, bare(60, { taints: [{ key: 'windows', effect: 'NoSchedule' }] })], one],
    ['a node outside the zone', [zonal('x', 'a'), bare(60)], one],
    ['a driver that was just installed', [disk, bare(60), createdAgo(csiDriver(EBS, {}), 1)], one],
    ["another pod's Fargate node", [disk, fargate], tolerant],
    [
      'EFS on Fargate',
      [boundClaim('x', { driver: 'efs.csi.aws.com' })],
      { ...one, schedulerName: 'fargate-scheduler' },
    ],
    [
      'a newer virtual node',
      [disk, bare(0, { labels: { type: 'virtual-kubelet', virtualization: 'virtualnode2' } })],
      one,
    ],
    [
      'a provisioner that is no driver',
      [bare(60), storageClass('nfs', 'nfs-provisioner'), claim('x', { storageClassName: 'nfs' })],
      one,
    ],
    [
      'a driver that reports capacity',
      [
        bare(60),
        claim('x'),
        csiDriver(EBS, { storageCapacity: true }),
        capacity('a', 'gp3', '1Ti', { [HOSTNAME]: 'a' }),
      ],
      one,
    ],
    ['a volume that no container uses', [disk, bare(60)], { ...one, containers: [{ name: 'app' }] }],
  ])('is silent for %s', async (_, objects, spec) => {
    expect(await idsFor([zones, objects], spec)).toEqual([]);
  });

  test('hides the unknown limit of the same node', async () => {
    const objects = [storageClass('gp3', EBS, { isDefault: true }), nodeTaking('a', 25), bare(60)];
    expect(await idsFor(objects, { volumes: ephemerals(30) })).toEqual(['topology/no-driver']);
  });
});

describe('zone keys that stand for one another', () => {
  const AZURE_ZONE = 'topology.disk.csi.azure.com/zone';

  test.each([
    ['west-2', 'west-1', ['topology/no-node']],
    ['west-2', 'west-2', []],
    ['', 'west-1', ['topology/no-node']],
    ['', '0', []],
  ])('an Azure disk in %j, and a pool in %j', async (ofDisk, ofPool, ids) => {
    const disk = boundClaim('x', { terms: [term(isIn(AZURE_ZONE, ofDisk))] });
    const pool = karpenterPool('pool', [isIn(ZONE, ofPool)], { group: 'karpenter.azure.com' });
    expect(await idsFor([nodeTaking('a', 8, { labels: { [AZURE_ZONE]: 'west-1' } }), pool, disk], one)).toEqual(ids);
  });

  test.each([
    ['an in-tree disk', { awsElasticBlockStore: { volumeID: 'vol-1' } }, 'a', []],
    ['an in-tree disk in another zone', { awsElasticBlockStore: { volumeID: 'vol-1' } }, 'b', ['topology/no-node']],
    ['a CSI disk, which is not translated', undefined, 'a', ['topology/no-node']],
  ])('the beta key of %s', async (_, source, zone, ids) => {
    const current = nodeTaking('a', 25, { labels: { [ZONE]: 'a', 'topology.ebs.csi.aws.com/zone': 'a' } });
    expect(await idsFor([current, boundClaim('x', { source, terms: [term(isIn(BETA_ZONE, zone))] })], one)).toEqual(
      ids,
    );
  });
});

describe('topology/disk-type', () => {
  const [GCE, AZURE] = ['pd.csi.storage.gke.io', 'disk.csi.azure.com'];
  const on = (driver, type, parameters, x = claim('x')) =>
    idsFor(
      [nodeTaking('a', 15, { driver, type }), storageClass('disks', driver, { isDefault: true, parameters }), x],
      one,
    );

  test.each([
    [GCE, 'c4-standard-16', { type: 'pd-balanced' }, true],
    [GCE, 'c3-standard-8', { type: 'pd-standard' }, true],
    [GCE, 'e2-standard-4', { Type: 'hyperdisk-balanced' }, true],
    [AZURE, 'Standard_D4_v5', { skuName: 'Premium_LRS' }, true],
    [AZURE, 'Standard_D2_v2', { storageaccounttype: 'PremiumV2_LRS' }, true],
    [GCE, 'c4-standard-16', { type: 'hyperdisk-balanced' }, false],
    [GCE, 'c3-standard-8', { type: 'pd-balanced' }, false],
    [GCE, 'c4-standard-16', { type: 'dynamic' }, false],
    [GCE, 'c4-standard-16', { type: 'pd-balanced', 'use-allowed-disk-topology': 'true' }, false],
    [GCE, 'c4-standard-16', undefined, true],
    [GCE, 'n2-standard-8', undefined, false],
    [GCE, 'q9-standard-16', { type: 'pd-balanced' }, false],
    [AZURE, 'Standard_D4ds_v5', { skuName: 'Premium_LRS' }, false],
    [AZURE, 'Standard_DS2_v2', { skuName: 'Premium_LRS' }, false],
    [AZURE, 'Standard_M64', { skuName: 'Premium_LRS' }, false],
    [AZURE, 'Standard_D4_v5', { skuName: 'StandardSSD_LRS' }, false],
  ])('%s on %s with %j: %s', async (driver, type, parameters, warns) => {
    expect(await on(driver, type, parameters)).toEqual(warns ? ['topology/disk-type'] : []);
  });

  test('a bound volume does not take the default type of the driver', async () => {
    expect(
      await on(GCE, 'c4-standard-16', undefined, boundClaim('x', { driver: GCE, storageClassName: 'disks' })),
    ).toEqual([]);
  });

  test("a bound volume's own type wins over its class's", async () => {
    const source = { csi: { driver: AZURE, volumeHandle: 'x', volumeAttributes: { skuName: 'Standard_LRS' } } };
    const bound = (options) =>
      on(
        AZURE,
        'Standard_D4_v5',
        { skuName: 'Premium_LRS' },
        boundClaim('x', { storageClassName: 'disks', ...options }),
      );
    expect(await bound({ source })).toEqual([]);
    expect(await bound({ driver: AZURE })).toEqual(['topology/disk-type']);
  });

  test('is silent for a type that the pod does not select', async () => {
    const nodes = ['c4-standard-16', 'n2-standard-8'].map((type) => [
      node(type, { type }),
      csiNode(type, { [GCE]: 15 }),
    ]);
    const objects = [
      nodes,
      storageClass('disks', GCE, { isDefault: true, parameters: { type: 'pd-ssd' } }),
      claim('x'),
    ];
    expect(await idsFor(objects, { ...one, nodeSelector: { [HOSTNAME]: 'n2-standard-8' } })).toEqual([]);
  });
});

describe('topology/anti-affinity', () => {
  const set = (affinity) => workload('StatefulSet', 'db', { replicas: 2, templates: { data: {} }, pod: { affinity } });
  const apart = (...rest) => amongReplicas('podAntiAffinity', 'db', ...rest);
  const local = (...names) => names.map((name, i) => localClaim(`data-db-${i}`, [byHostname(name)]));
  const disksIn = (...values) => values.map((zone, i) => zonal(`data-db-${i}`, zone));
  const secondInA = nodeTaking('a2', 25, { labels: { [ZONE]: 'a' } });

  test('names the pods and the node', async () => {
    expect((await judge([zones, local('a', 'a')], set(apart()))).messages).toEqual([
      expect.stringContaining(
        'the volumes of pods db-0 and db-1 are all on kubernetes.io/hostname=a, where required anti-affinity allows only 1 of these 2.',
      ),
    ]);
  });

  test.each([
    ['one zone, and a zone each', [disksIn('a', 'a'), secondInA], apart(ZONE), true],
    ['one zone that has one node', disksIn('a', 'a'), apart(), true],
    ['one zone that has two', [disksIn('a', 'a'), secondInA], apart(), false],
    ['one zone in which a pool can grow', [disksIn('a', 'a'), karpenterPool('np', [])], apart(), false],
    ['different nodes', local('a', 'b'), apart(), false],
    ['no anti-affinity', local('a', 'a'), undefined, false],
    ['anti-affinity for other pods', local('a', 'a'), amongReplicas('podAntiAffinity', 'web'), false],
    ['anti-affinity for another namespace', local('a', 'a'), apart(HOSTNAME, { namespaces: ['other'] }), false],
    ['a key that the node lacks', local('a', 'a'), apart('rack'), false],
    [
      'a term from a snapshot of version 1',
      local('a', 'a'),
      { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{}] } },
      false,
    ],
  ])('%s: %#', async (_, objects, affinity, warns) => {
    expect((await judge([zones, objects], set(affinity))).ids).toEqual(warns ? ['topology/anti-affinity'] : []);
  });

  test('is silent where the cluster is too small whatever the volumes', async () => {
    const claims = times(2, (i) => boundClaim(`data-db-${i}`));
    expect(
      (await judge([inZone('a'), storageClass('gp3', EBS, { isDefault: true }), claims], set(apart()))).ids,
    ).toEqual([]);
  });
});
