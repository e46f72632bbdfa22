import { describe, expect, test } from 'vitest';
import { planFor } from '../../../../webhook/commands/plan.js';
import { Snapshot } from '../../../../webhook/sources/index.js';
import { fileOf } from '../../../support/commands.js';
import * as make from '../../../support/objects.js';
import { outcomeOf, plan, planAsText } from '../../../support/plan.js';
import { asJson } from '../../../support/webhook.js';

const { amongReplicas, boundClaim, byHostname, EBS, HOSTNAME, isIn, localClaim, nodeTaking, term, times, ZONE } = make;

/** The first letter of a node's name is its zone. */
const nodes = (limits, { labels, ...options } = {}) =>
  Object.entries(limits).map(([name, limit]) =>
    nodeTaking(name, limit, { labels: { [ZONE]: name[0], ...labels }, ...options }),
  );
const inZone = (zone) => ({ terms: [term(isIn(ZONE, zone))] });

function running(name, nodeName, { kind = 'StatefulSet', ...options } = {}) {
  const app = name.replace(/-\d+$/, '');
  const controller = kind && { kind, name: app };
  return { ...make.pod(name, { nodeName, labels: { app }, controller, ...options }), status: { phase: 'Running' } };
}

/** A pod with zonal disks of its own. */
function app(name, nodeName, { disks = 1, volume = inZone(nodeName[0]), ...options } = {}) {
  const claims = times(disks, (i) => `data${i}-${name}`);
  return [claims.map((each) => boundClaim(each, volume)), running(name, nodeName, { claims, ...options })];
}

const changed = (object, part, fields) => ({ ...object, [part]: { ...object[part], ...fields } });
const spread = (topologyKey, rest?) => ({
  topologySpreadConstraints: [
    {
      topologyKey,
      maxSkew: 1,
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: { matchLabels: { app: 'db' } },
      ...rest,
    },
  ],
});
const onEach = (names, options) => names.map((name, i) => app(`db-${i}`, name, options));
const THREE = nodes({ a1: 9, a2: 9, a3: 9 });
const local = [localClaim('data', [byHostname('a1')], { size: '2Ti' }), running('db-0', 'a1', { claims: ['data'] })];

describe('slots', () => {
  test.each([
    ['fit exactly', { a2: 1, a3: 1 }, [1, 1], [0]],
    ['fit exactly, two at a time', { a2: 4, a3: 2 }, [2, 2, 2], [0]],
    ['are one short', { a2: 1 }, [1, 1], [1, 'db-0 no-room-for-all', 'db-1 no-room-for-all']],
    ['are enough, but not on one node', { a2: 1, a3: 1 }, [2], [1, 'db-0 no-place']],
    ['are enough only if the large pod goes first', { a2: 2, a3: 1 }, [2, 1], [1, 'db-0 some-orders']],
    ['are free only in another zone', { b1: 9 }, [1], [1, 'db-0 no-place']],
  ])('that %s', async (_, limits, sizes, outcome) => {
    const pods = sizes.map((disks, i) => app(`db-${i}`, 'a1', { disks }));
    expect(await outcomeOf('drain a1', [nodes({ a1: 9, ...limits }), pods])).toEqual(outcome);
  });

  test('are held by the pods that stay, and by leftover attachments', async () => {
    const cluster = [nodes({ a1: 9, a2: 2 }), app('db-0', 'a1'), app('other', 'a2'), boundClaim('old')];
    expect(await outcomeOf('drain a1', cluster)).toEqual([0]);
    expect(await outcomeOf('drain a1', [cluster, make.attachment('left', 'a2', 'pv-old')])).toEqual([
      1,
      'db-0 no-place',
    ]);
  });

  test('are not needed for a volume that the node has already', async () => {
    const shared = boundClaim('shared', { accessModes: ['ReadWriteMany'] });
    const pods = ['a1', 'a2'].map((name, i) => running(`web-${i}`, name, { claims: ['shared'] }));
    expect(await outcomeOf('drain a1', [nodes({ a1: 1, a2: 1 }), shared, pods])).toEqual([0]);
  });

  test('can go to a pod that waits already, which is not reported itself', async () => {
    const waiting = [boundClaim('late'), make.pod('late', { claims: ['late'] })];
    expect(await outcomeOf('drain a1', [nodes({ a1: 9, a2: 1 }), app('db-0', 'a1'), waiting])).toEqual([
      1,
      'db-0 some-orders',
    ]);
  });

  test('go by the declared limit, and a node whose count is too high is a trap once it may fill up', async () => {
    const cluster = [nodes({ a1: 9, a2: 9, a3: 9 }), onEach(['a1', 'a1'])];
    const under = (max) => outcomeOf('drain a1', cluster, { config: { limits: [{ driver: EBS, max }] } });
    expect([await under(2), await under(1)]).toEqual([[0], [1, 'db-0 wrong-node', 'db-1 wrong-node']]);
  });
});

describe('other pods', () => {
  const apart = { affinity: amongReplicas('podAntiAffinity', 'db') };
  const besideAgent = { affinity: amongReplicas('podAffinity', 'agent') };
  test.each([
    ['anti-affinity with no node to spare', 'a1', onEach(['a1', 'a2', 'a3'], apart), ['db-0 no-place']],
    ['anti-affinity with one to spare', 'a1', onEach(['a1', 'a2'], apart), []],
    [
      'anti-affinity with one to spare for two',
      'a1 a2',
      onEach(['a1', 'a2'], apart),
      ['db-0 no-room-for-all', 'db-1 no-room-for-all'],
    ],
    [
      'the anti-affinity of pods without volumes',
      'a1 a2',
      [app('db-0', 'a1'), running('web', 'a3', apart)],
      ['db-0 no-place'],
    ],
    ['affinity for a pod that stays', 'a1', [app('db-0', 'a1', besideAgent), running('agent', 'a2')], []],
    [
      "affinity for a DaemonSet's pod that is only there",
      'a1',
      [app('db-0', 'a1', besideAgent), running('agent', 'a1', { kind: 'DaemonSet' })],
      ['db-0 no-place'],
    ],
    [
      'affinity for a pod that can go only where it can',
      'a1',
      [app('db-0', 'a1', besideAgent), app('agent', 'a1')],
      [],
    ],
    [
      'a spread, in which the drained node counts',
      'a1',
      onEach(['a1', 'a2', 'a3'], spread(HOSTNAME)),
      ['db-0 no-place'],
    ],
    [
      'a spread that honours taints',
      'a1',
      onEach(['a1', 'a2', 'a3'], spread(HOSTNAME, { nodeTaintsPolicy: 'Honor' })),
      [],
    ],
  ])('%s', async (_, drained, pods, findings) => {
    const outcome = [Math.sign(findings.length), ...findings];
    expect(await outcomeOf(`drain ${drained}`, [THREE, pods])).toEqual(outcome);

    const snapshot = new Snapshot('json');
    for (const object of asJson([THREE, pods]).flat(Infinity)) snapshot.add(object);
    const cluster = fileOf(snapshot.lines({ takenAt: new Date().toISOString(), unread: [] }).join('\n'));
    expect(await outcomeOf(`drain ${drained}`, [], { cluster })).toEqual(outcome);
  });

  test('a partner that may go to another zone leaves the pod behind', async () => {
    const pods = [app('db-0', 'a1', besideAgent), running('agent', 'a1')];
    expect(await outcomeOf('drain a1', [THREE, nodes({ b1: 9 }), pods])).toEqual([1, 'db-0 some-orders']);
  });

  test('a spread over zones is kept when every node is replaced', async () => {
    const names = ['a1', 'a2', 'b1', 'b2', 'c1', 'c2'];
    const cluster = [
      nodes(Object.fromEntries(names.map((name) => [name, 9])), { type: 'm5.large' }),
      onEach(names, spread(ZONE)),
    ];
    expect(await outcomeOf(`drain ${names.join(' ')}`, cluster, { replaceWith: 'm5.large' })).toEqual([0]);
  });

  test('a spread over zones is kept when it selects the pods of several workloads', async () => {
    const ofOwnSet = (name, i) => app(`set${i}-0`, name, { labels: { app: 'db' }, ...spread(ZONE) });
    const cluster = [nodes({ a1: 9, a2: 9, b1: 9 }), ['a1', 'a1', 'a1', 'b1', 'b1', 'b1'].map(ofOwnSet)];
    expect(await outcomeOf('drain a1', cluster)).toEqual([0]);
  });

  test('a snapshot has only the pods without volumes that matter, and an older one is not trusted to', async () => {
    const objects = asJson([THREE, app('db-0', 'a1', besideAgent), running('agent', 'a2'), running('web', 'a2')]);
    const snapshot = new Snapshot('json');
    for (const object of objects.flat(Infinity)) snapshot.add(object);
    const { items, ...list } = JSON.parse(snapshot.lines({ takenAt: new Date().toISOString(), unread: [] }).join('\n'));
    expect(items.flatMap(({ kind, metadata }) => (kind === 'NeighbourPod' ? metadata.name : []))).toEqual(['agent']);

    const older = items.flatMap(({ fields, ...item }) => (item.kind === 'NeighbourPod' ? [] : item));
    const cluster = fileOf(JSON.stringify({ ...list, items: older }));
    expect(await outcomeOf('drain a1', [], { cluster })).toEqual([2, 'db-0 unchecked']);
  });

  const sharers = (options?) => [
    boundClaim('data'),
    times(2, (i) => running(`db-${i}`, 'a1', { claims: ['data'], ...options })),
  ];
  test.each([
    ['take one slot on the only node left', { a2: 1 }, {}, [0]],
    ['may be split over two nodes', { a2: 1, a3: 1 }, {}, [1, 'db-0 some-orders', 'db-1 some-orders']],
    ['stay together by affinity', { a2: 1, a3: 1 }, { affinity: amongReplicas('podAffinity', 'db') }, [0]],
  ])('pods that share a ReadWriteOnce volume %s', async (_, limits, options, outcome) => {
    expect(await outcomeOf('drain a1', [nodes({ a1: 9, ...limits }), sharers(options)])).toEqual(outcome);
  });

  test("a DaemonSet's pod is not moved, and keeps its volume on the drained node", async () => {
    const agent = [boundClaim('data'), running('agent', 'a1', { kind: 'DaemonSet', claims: ['data'] })];
    const beside = [agent, running('db-0', 'a1', { claims: ['data'] })];
    expect(await outcomeOf('drain a1', [THREE, agent])).toEqual([0]);
    expect(await outcomeOf('drain a1', [THREE, beside])).toEqual([1, 'db-0 wrong-node']);
    expect(await outcomeOf('remove a1', [THREE, beside])).toEqual([0]);
  });
});

describe('one pod', () => {
  const template = (spec) => make.workload('StatefulSet', 'db', { pod: spec });
  const edited = (spec) =>
    changed(changed(template(spec), 'status', { updateRevision: '2' }), 'spec', { volumeClaimTemplates: [] });
  const ofRevision = (hash, [claims, pod]) => [
    claims,
    changed(pod, 'metadata', { labels: { app: 'db', 'controller-revision-hash': hash } }),
  ];
  const job = (spec) => changed(make.workload('Job', 'job', { pod: { claims: ['data0-job'] } }), 'spec', spec);
  const groups = [nodes({ a1: 9 }, { labels: { group: 'old' } }), nodes({ a2: 9 }, { labels: { group: 'new' } })];
  const inOld = app('db-0', 'a1', { nodeSelector: { group: 'old' } });
  const stale = { version: 1, 'attach-limit': { note: 'n', excluded: [{ key: 'group', values: ['new'] }] } };
  test.each([
    ['with a local volume', [THREE, local], ['db-0 tied-to-node']],
    ['that is bare', [THREE, app('db', 'a1', { kind: null })], ['db bare-pod']],
    ['that has finished', [THREE, local[0], { ...local[1], status: { phase: 'Succeeded' } }], []],
    ['that selects its group', [groups, inOld], ['db-0 no-place']],
    ['whose template selects the new group by now', [groups, inOld, template({ nodeSelector: { group: 'new' } })], []],
    [
      'below the partition, which returns from the old template',
      [
        groups,
        inOld,
        changed(template({ nodeSelector: { group: 'new' } }), 'spec', {
          updateStrategy: { rollingUpdate: { partition: 1 } },
        }),
      ],
      ['db-0 no-place'],
    ],
    ['whose template selects no group by now', [groups, inOld, edited({})], []],
    [
      'whose template is its own, and that got its selector at admission',
      [groups, ofRevision('2', inOld), edited({})],
      ['db-0 no-place'],
    ],
    [
      'whose template has anti-affinity by now',
      [nodes({ a1: 9, a2: 9 }), onEach(['a1', 'a2']), edited({ affinity: amongReplicas('podAntiAffinity', 'db') })],
      ['db-0 no-place'],
    ],
    [
      'whose Job fails on an eviction',
      [THREE, app('job', 'a1', { kind: 'Job' }), job({ backoffLimit: 0 })],
      ['job bare-pod'],
    ],
    ['whose Job tries again', [THREE, app('job', 'a1', { kind: 'Job' }), job({ backoffLimit: 1 })], []],
    [
      'that selects its own node',
      [nodes({ a1: 9, b1: 9 }), app('db-0', 'a1', { nodeSelector: { [HOSTNAME]: 'a1' } })],
      ['db-0 tied-to-node'],
    ],
    ['whose template has a nodeName', [THREE, app('db-0', 'a1'), template({ nodeName: 'a1' })], ['db-0 returns']],
    [
      'that Stowage steered, since its replacement is steered afresh',
      [
        groups,
        app('db-0', 'a1', {
          annotations: { 'stowage.dev/patched': JSON.stringify(stale) },
          affinity: make.requiring(term(make.notIn('group', 'new'))),
        }),
      ],
      [],
    ],
    [
      'whose other node is cordoned',
      [nodes({ a1: 9 }), nodes({ a2: 9 }, { unschedulable: true }), app('db-0', 'a1')],
      ['db-0 no-place'],
    ],
    [
      'whose other node lacks the driver',
      [nodes({ a1: 9 }), make.node('a2'), app('db-0', 'a1', { volume: {} })],
      ['db-0 wrong-node'],
    ],
    [
      'that a pool could take',
      [nodes({ a1: 9 }), app('db-0', 'a1'), make.nodePool('general', [])],
      ['db-0 needs-pool'],
    ],
    [
      'whose pool is in another zone',
      [nodes({ a1: 9 }), app('db-0', 'a1'), make.nodePool('far', [isIn(ZONE, 'b')])],
      ['db-0 no-place'],
    ],
    [
      'whose ephemeral volume is made anew in another zone',
      [
        nodes({ a1: 9, b1: 9 }),
        make.storageClass('gp3', EBS, { isDefault: true }),
        boundClaim('db-0-scratch0', inZone('a')),
        running('db-0', 'a1', { volumes: make.ephemerals(1) }),
      ],
      [],
    ],
  ])('%s', async (_, cluster, findings) => {
    expect(await outcomeOf('drain a1', cluster)).toEqual([Math.sign(findings.length), ...findings]);
  });

  test('whose disk the other machine type does not take', async () => {
    const driver = 'pd.csi.storage.gke.io';
    const source = { csi: { driver, volumeHandle: 'disk', volumeAttributes: { type: 'pd-balanced' } } };
    const cluster = [nodes({ a1: 9 }, { driver, type: 'n2-standard-4' }), app('db-0', 'a1', { volume: { source } })];
    expect(await outcomeOf('remove a1', cluster, { replaceWith: 'c4-standard-4' })).toEqual([1, 'db-0 wrong-node']);
    expect(await outcomeOf('remove a1', cluster, { replaceWith: 'n2-standard-8' })).toEqual([0]);
  });

  test('is unchecked if the file lacks its claim, or all CSINodes', async () => {
    const [claims, pod] = app('db-0', 'a1');
    expect(await outcomeOf('drain a1', [THREE, boundClaim('other'), pod])).toEqual([2, 'db-0 unchecked']);
    expect(await outcomeOf('drain a1', [THREE.map(([node]) => node), claims, pod])).toEqual([2, 'stowage/stale-view']);
  });
});

describe('data', () => {
  const zones = nodes({ a1: 9, b1: 9 });
  const [released] = boundClaim('old', inZone('a'));
  const idle = [
    boundClaim('idle', inZone('a')),
    boundClaim('elsewhere', inZone('b')),
    boundClaim('anywhere'),
    changed(changed(released, 'status', { phase: 'Released' }), 'spec', { persistentVolumeReclaimPolicy: 'Retain' }),
    make.freeVolume('unused', { terms: [byHostname('a1')], nfs: undefined, local: { path: '/unused' } }),
  ];

  test('is named on a removal, also if nothing uses it, and not on a drain', async () => {
    const { findings } = await plan('remove a1', [zones, local, idle]);
    expect(findings.map(({ id, object, text }) => `${id} ${object.name}: ${text}`)).toEqual([
      'plan/data-lost data: volume pv-data (2Ti, reclaim policy unknown) is on the disks of node a1.',
      expect.stringMatching(/^plan\/data-unreachable idle: volume pv-idle \(1Gi, /),
      expect.stringMatching(
        /^plan\/data-unreachable pv-old: .*\(1Gi, reclaim policy Retain, Released by claim default\/old\)/,
      ),
      expect.stringMatching(/^plan\/tied-to-node db-0/),
    ]);
    expect(await outcomeOf('drain a1', [zones, idle])).toEqual([0]);
  });

  test('stays in reach of a pool, unless the selector rules that zone out', async () => {
    const cluster = [zones, idle[0], make.nodePool('general', [])];
    expect(await outcomeOf('remove a1', cluster)).toEqual([0]);
    expect(await outcomeOf('remove', cluster, { selector: `${ZONE}=a` })).toEqual([1, 'idle data-unreachable']);
  });

  test('of a claim that is being deleted is lost by a mere drain', async () => {
    const [[[volume, claim]], pod] = app('db-0', 'a1');
    const deleted = changed(claim, 'metadata', { deletionTimestamp: '2026-01-01T00:00:00Z' });
    const cluster = [THREE, changed(volume, 'spec', { persistentVolumeReclaimPolicy: 'Delete' }), deleted, pod];
    expect(await outcomeOf('drain a1', cluster)).toEqual([1, 'data0-db-0 data-lost']);
  });

  test('in a hostPath that is tied to no node is left behind', async () => {
    const untied = app('db-0', 'a1', { volume: { source: { hostPath: { path: '/data' } } } });
    expect(await outcomeOf('drain a1', [THREE, untied])).toEqual([1, 'data0-db-0 data-unreachable']);
  });
});

describe('a volume whose affinity misleads', () => {
  test('is lost if it is local, although other nodes match it', async () => {
    const wide = [localClaim('data', [term(isIn(ZONE, 'a'))]), running('db-0', 'a1', { claims: ['data'] })];
    expect(await outcomeOf('remove a1', [THREE, wide])).toEqual([1, 'data data-lost']);
  });

  test('is not lost if it is on the network, although it names one node', async () => {
    const pinned = app('db-0', 'a1', { volume: { terms: [byHostname('a1')] } });
    expect(await outcomeOf('remove a1', [THREE, pinned])).toEqual([
      1,
      'data0-db-0 data-unreachable',
      'db-0 tied-to-node',
    ]);
  });

  test('is in the zone of its pod if it is a zonal disk that names none', async () => {
    const handMade = app('db-0', 'a1', { volume: { source: { csi: { driver: EBS, volumeHandle: 'vol-1' } } } });
    expect(await outcomeOf('drain a1', [nodes({ a1: 9, b1: 9 }), handMade])).toEqual([1, 'db-0 wrong-node']);
    expect(await outcomeOf('drain a1', [THREE, handMade])).toEqual([0]);
  });
});

describe('a pod that joins another', () => {
  const joining = (name, other) => app(name, 'a1', { affinity: amongReplicas('podAffinity', other) });

  test('is not checked if that one moves too and has no volumes', async () => {
    expect(await outcomeOf('drain a1', [THREE, joining('db', 'cache'), running('cache', 'a1')])).toEqual([
      2,
      'db unchecked',
    ]);
  });

  test('has no place if that one joins it in turn', async () => {
    expect(await outcomeOf('drain a1', [THREE, joining('a', 'b'), joining('b', 'a')])).toEqual([
      1,
      'a no-place',
      'b no-place',
    ]);
  });
});

describe('--replace-with', () => {
  const old = [nodes({ a1: 25 }, { type: 'm5.large' }), onEach(times(3, () => 'a1'))];
  const limitOf = async (replaceWith, more = [], config?) => {
    const { exitCode, newLimits } = await plan('remove a1', [old, more], { replaceWith, config });
    return [exitCode, ...newLimits.map(({ limit, source }) => `${limit} ${source}`)];
  };

  test('takes the limit that such nodes report, or else the catalog, and a lower declared one', async () => {
    expect(await limitOf('m7i.large')).toEqual([0, '31 from the catalog']);
    expect(await limitOf('d3.8xlarge')).toEqual([1, '2 from the catalog']);
    expect(await limitOf('m7i.large', nodes({ b1: 9, b2: 2 }, { type: 'm7i.large' }))).toEqual([
      1,
      '2 reported by nodes of that type',
    ]);
    expect(await limitOf('m7i.large', [], { limits: [{ driver: EBS, max: 2 }] })).toEqual([
      1,
      '2 declared in `limits`',
    ]);
  });

  test('refuses a type that nothing knows', async () => {
    await expect(limitOf('m7i.lrage')).rejects.toThrow('no node is of the type m7i.lrage');
  });

  test('gives a new node the architecture of its type', async () => {
    const amd64 = { 'kubernetes.io/arch': 'amd64' };
    const cluster = [nodes({ a1: 9 }, { type: 'm5.large', labels: amd64 }), app('db-0', 'a1', { nodeSelector: amd64 })];
    expect(await outcomeOf('remove a1', cluster, { replaceWith: 'm7g.large' })).toEqual([1, 'db-0 no-place']);
    expect(await outcomeOf('remove a1', cluster, { replaceWith: 'g5.xlarge' })).toEqual([0]);
  });

  test("counts a DaemonSet's disks on the new node", async () => {
    const daemon = app('agent', 'a1', { kind: 'DaemonSet' });
    const options = { replaceWith: 'm7i.large', config: { limits: [{ driver: EBS, max: 3 }] } };
    expect((await plan('remove a1', old, options)).exitCode).toBe(0);
    expect((await plan('remove a1', [old, daemon], options)).exitCode).toBe(1);
  });

  test("gives a new node the old one's labels, but not its disks, its name or its cordon", async () => {
    const first = nodes({ a1: 9 }, { type: 'm5.large', labels: { rack: '1' }, unschedulable: true });
    const pods = [
      [localClaim('data', [term(isIn('rack', '1'))]), running('local', 'a1', { claims: ['data'] })],
      app('named', 'a1', { nodeSelector: { [HOSTNAME]: 'a1' } }),
      app('racked', 'a1', { nodeSelector: { rack: '1' } }),
      app('typed', 'a1', { nodeSelector: { [make.INSTANCE_TYPE]: 'm5.large' } }),
    ];
    expect(await outcomeOf('drain a1', [first, pods], { replaceWith: 'm7i.large' })).toEqual([
      1,
      'local tied-to-node',
      'named tied-to-node',
      'typed no-place',
    ]);
  });
});

describe('the nodes', () => {
  const cluster = [THREE, nodes({ b1: 9 }, { labels: { spot: 'yes' } })];
  test.each([
    [`${ZONE}=a`, 'a1 a2 a3'],
    [`${ZONE} in (a, b), ${HOSTNAME} notin (a1,a2)`, 'a3 b1'],
    [`spot,${ZONE}==b`, 'b1'],
    [`!spot,${HOSTNAME}!=a2`, 'a1 a3'],
  ])('of -l %j are %s', async (selector, names) => {
    expect((await plan('drain', cluster, { selector })).nodes.join(' ')).toBe(names);
  });

  test.each([
    [['a1', 'node/x'], undefined, 'the cluster has no node x.'],
    [[], 'zone=a', 'no node matches the selector, and none has the label zone.'],
    [[], '', 'is not a label selector'],
    [[], 'a=b c', 'is not a label selector'],
    [[], undefined, 'name some nodes'],
    [['a1'], 'spot', 'but not both'],
  ])('%j with -l %j are an error', async (names, selector, message) => {
    await expect(planFor('drain', names, { cluster: fileOf(cluster), selector })).rejects.toThrow(message);
  });
});

test('the answer comes first, then the pods by cause, then the slots before and after', async () => {
  const cluster = [nodes({ a1: 4, a2: 4, b1: 4 }), local, app('web-0', 'a1', { disks: 3 }), app('zk-0', 'b1')];
  expect(planAsText(await plan('drain a1 b1', cluster))).toMatchInlineSnapshot(`
    "Draining nodes a1 and b1 is not safe: 2 pods cannot run again. 1 other pod has a place.

    The pod is tied to its node [plan/tied-to-node]
      pod default/db-0: claim data is a local volume on node a1.
        => It will wait until its node takes pods again. Plan for that downtime, and do not delete the node.

    No other node can take the pod [plan/no-place]
      pod default/zk-0: claim data0-zk-0 needs a node with topology.kubernetes.io/zone=b, and no other node has that.
        => Add such a node first.

    Attach slots by zone
      ZONE  DRIVER                                           NODES  USED  FREE
      a     ebs.csi.aws.com  before  [#######.............]      2     3     5
                             after   [###############.....]      1     3     1
      b     ebs.csi.aws.com  before  [#####...............]      1     1     3
                             after                               0     0     0

    CPU, memory and disruption budgets are not weighed. Config: the defaults."
  `);
});
