import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { auditSource } from '../../../webhook/commands/report.js';
import { policyReports, REPORT_APIS } from '../../../webhook/outputs/policy-reports.js';
import { auditAsJson, formatAudit } from '../../../webhook/outputs/report.js';
import { painter } from '../../../webhook/outputs/terminal.js';
import { withSource } from '../../../webhook/sources/index.js';
import * as make from '../../support/objects.js';
import { webhookOver } from '../../support/webhook.js';
import { fileOf, SMALL_CLUSTER } from '../../support/commands.js';

const { attachment, boundClaim, byHostname, CINDER, EBS, ephemerals, localClaim, nodeTaking, pod, times } = make;

function audit(objects, config = {}, namespace?) {
  const list = { apiVersion: 'v1', kind: 'List', items: [SMALL_CLUSTER, objects].flat(Infinity) };
  return withSource(
    { cluster: fileOf(JSON.stringify(list)), config: fileOf(JSON.stringify(config)) },
    async (source) => {
      const found = await auditSource(source, namespace);
      return { ...found, ...auditAsJson(found) };
    },
  );
}
const textOf = (result) => formatAudit(result, painter(false));
const holding = (nodeName, count, options?) =>
  times(count, (n) => [
    boundClaim(`${nodeName}-${n}`, options),
    pod(`${nodeName}-${n}`, { nodeName, claims: [`${nodeName}-${n}`] }),
  ]);

it('draws the slots, fullest first, with the source of each limit', async () => {
  const others = [
    nodeTaking('big', 100),
    nodeTaking('new', null, { driver: 'x.io' }),
    nodeTaking('over', 9, { labels: { old: 'yes' } }),
  ];
  const pods = [holding('b', 3), holding('big', 4), holding('over', 2), holding('new', 1, { driver: 'x.io' })];
  const lines = textOf(
    await audit([others, pods], { limits: [{ driver: EBS, nodeSelector: { old: 'yes' }, max: 1 }] }),
  );
  expect(lines.slice(2, 19)).toEqual([
    'Attach slots, fullest first',
    '  ebs.csi.aws.com: 9 used and 99 free on 4 nodes (1 over the limit, 1 full)',
    '  x.io: 1 used on 1 node (1 with no known limit)',
    '',
    '  NODE  DRIVER                                        USED  FREE  LIMIT',
    '  over  ebs.csi.aws.com  [####################] over     2     0      1',
    '  b     ebs.csi.aws.com  [####################]          3     0      3',
    '  big   ebs.csi.aws.com  [#...................]          4    96    100',
    '  a     ebs.csi.aws.com  [....................]          0     3      3',
    '  new   x.io                                             1     ?      ?',
    '',
    'Where the limits come from',
    '  NODES  DRIVER           INSTANCE TYPE  LIMIT  SOURCE',
    '      2  ebs.csi.aws.com  -                  3  reported by CSINode',
    '      1  ebs.csi.aws.com  -                  1  declared in `limits`',
    '      1  ebs.csi.aws.com  -                100  reported by CSINode',
    '      1  x.io             -                  ?  unknown',
  ]);
});

it('adds the slots up by zone and group, and names the nodes that cannot be drained', async () => {
  const inZone = (name, group) =>
    nodeTaking(name, 2, { labels: { [make.ZONE]: name[0], 'karpenter.sh/nodepool': group } });
  const controller = { kind: 'StatefulSet', name: 'db' };
  const on = (nodeName, claim) => [
    claim,
    pod(`on-${nodeName}`, { nodeName, controller, claims: [claim[1].metadata.name] }),
  ];
  const zonal = (name) => boundClaim(name, { terms: [make.term(make.isIn(make.ZONE, name[0]))] });
  const result = await audit([
    [inZone('x1', 'old'), inZone('x2', 'new'), inZone('y1', 'old')],
    [on('x1', zonal('x')), on('x2', localClaim('local', [byHostname('x2')])), on('y1', zonal('y'))],
  ]);
  const sums = (list) => list.map(({ name, nodes, used, free }) => [name, nodes, used, free].join(' '));
  expect(sums(result.slotsByZone)).toEqual([' 2 0 6', 'x 2 1 3', 'y 1 1 1']);
  expect(sums(result.slotsByGroup)).toEqual([' 2 0 6', 'new 1 0 2', 'old 2 2 2']);
  expect(result.undrainableNodes.map(({ node, pods: [{ id }] }) => `${node} ${id}`)).toEqual([
    'x2 plan/tied-to-node',
    'y1 plan/no-place',
  ]);
  expect(result.zonesWithoutSpareNode).toEqual([{ zone: 'y', nodes: ['y1'] }]);
  expect(textOf(result)).toContain('  Zone y cannot lose node y1.');
});

it('names the nodes that advertise the wrong limit, and the drivers to restart', async () => {
  const limits = (max) => ({ limits: [{ driver: CINDER, max }] });
  const capped = async (name, max) => {
    const [node, csiNode] = nodeTaking(name, 256, { driver: CINDER });
    return [node, (await webhookOver([node], limits(max)).admit(csiNode)).object];
  };
  const nodes = [nodeTaking('silent', null, { driver: CINDER }), nodeTaking('boastful', 39, { type: 'm7i.large' })];
  const result = await audit([nodes, await capped('right', 25), await capped('stale', 10)], limits(25));
  expect(result.mismatches).toEqual([
    { node: 'boastful', driver: EBS, instanceType: 'm7i.large', advertised: 39, expected: 31, cause: 'above-catalog' },
    { node: 'silent', driver: CINDER, expected: 25, cause: 'above-declared' },
    { node: 'stale', driver: CINDER, advertised: 10, expected: 25, cause: 'outdated-cap' },
  ]);
  expect(result.slots.find(({ node }) => node === 'stale')).toMatchObject({ limit: 25, free: 10 });
  expect(textOf(result).join('\n')).toContain(
    `${CINDER} advertises no limit on node silent, but the declared limit is 25.\n  => In enforce mode Stowage caps these. Where counts are immutable, it needs a restart of the node pods of ${CINDER}`,
  );
});

it('finds leftover attachments, self-attaching nodes and stranded volumes', async () => {
  const managed = make.node('b');
  managed.metadata.annotations = { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' };
  const result = await audit([
    [
      managed,
      holding('a', 1),
      boundClaim('idle'),
      boundClaim('zonal', { terms: [make.term(make.isIn(make.ZONE, 'far'))] }),
    ],
    [attachment('in-use', 'a', 'pv-a-0'), attachment('left', 'a', 'pv-idle'), attachment('orphan', 'lost', 'pv-zonal')],
    [localClaim('here', [byHostname('a')]), localClaim('there', [byHostname('lost')])],
  ]);
  expect(result).toMatchObject({
    leftoverAttachments: [
      { name: 'left', node: 'a', volume: 'pv-idle', isNodeGone: false },
      { name: 'orphan', node: 'lost', isNodeGone: true },
    ],
    selfAttachingNodes: ['a'],
    strandedVolumes: [{ name: 'pv-there', nodes: ['lost'], claim: 'default/there' }],
  });
  expect(textOf(result)).toEqual(
    expect.arrayContaining(['  lost (gone): orphan (claim default/zonal)', '  pv-there  lost  default/there']),
  );
});

it('opens with the stuck pods, grouped by cause, of one namespace if asked', async () => {
  const lost = (name, namespace) => pod(name, { namespace, claims: ['gone'] });
  const objects = [make.namespace('shop'), lost('a', 'default'), lost('b', 'shop'), holding('a', 1)];
  expect(textOf(await audit(objects)).slice(2, 4)).toEqual([
    'Stuck pods',
    '  2 pods: A claim does not exist [attach-limit/missing-claims]',
  ]);
  const { stuck, slots } = await audit(objects, {}, 'shop');
  expect([stuck.map(({ pod }) => pod), slots[0].used]).toEqual([['shop/b'], 1]);
});

it('counts no slot of a cordoned or unreachable node as free', async () => {
  const taints = [{ key: 'node.kubernetes.io/unreachable', effect: 'NoSchedule' }];
  const text = textOf(
    await audit([nodeTaking('c', 25, { unschedulable: true }), nodeTaking('d', 25, { taints })]),
  ).join('\n');
  expect(text).toContain('0 used and 6 free on 4 nodes (2 unavailable)');
  expect(text).toMatch(/c \(cordoned\)[^]*d \(unreachable\)/);
});

it("gives a leftover attachment's claim, age, error and waiting pod", async () => {
  const left = {
    ...make.createdAgo(attachment('left', 'b', 'pv-data'), 14),
    status: { detachError: { message: 'timeout' } },
  };
  expect(textOf(await audit([boundClaim('data'), left, pod('db', { claims: ['data'], nodeName: 'a' })]))).toContain(
    '  b: left (claim default/data, 14m, pod default/db waits for it): "timeout"',
  );
});

it('prints the entry to paste once several nodes of a type have learned the same limit', async () => {
  const learned = (name, max) => make.learnedNode(name, 260, max, { type: 'big' });
  const entryFor = async (...nodes) =>
    textOf(await audit(nodes))
      .join('\n')
      .match(/^ {2}limits:(\n {4}.*)+/m)?.[0];
  expect(parse(await entryFor(learned('c', 52), learned('d', 52)))).toEqual({
    limits: [{ driver: EBS, nodeSelector: { [make.INSTANCE_TYPE]: 'big' }, max: 52 }],
  });
  expect(await entryFor(learned('c', 52))).toBeUndefined();
  expect(await entryFor(learned('c', 52), learned('d', 40))).toBeUndefined();
});

it("gives the new rules' warnings once for each workload, unless they are ignored", async () => {
  const objects = [boundClaim('data'), make.workload('Deployment', 'web', { pod: { claims: ['data'] } })];
  expect((await audit(objects)).warnings).toMatchObject([{ id: 'sharing/rollout', object: { name: 'web' } }]);
  expect((await audit(objects, { ignore: ['sharing/rollout'] })).warnings).toEqual([]);
});

it('bounds a policy report, counts all in its summary, and makes none for a healthy namespace', async () => {
  const stuck = times(300, (n) => pod(`lost-${n}`, { namespace: 'shop', claims: ['gone'] }));
  const reports = policyReports(await audit([make.namespace('shop'), stuck, holding('a', 1)]), REPORT_APIS[0]);
  expect(reports.filter(({ kind }) => kind === 'PolicyReport')).toMatchObject([
    { metadata: { namespace: 'shop' }, summary: { fail: 300 }, results: { length: 250 } },
  ]);
});

describe.each(['enforce', 'warn'])('existing pods in %s mode', (mode) => {
  const outcomes = async (...objects) =>
    (await audit(objects, { mode })).pods.map(({ outcome, id }) => `${outcome} ${id}`);
  const local = localClaim('data', [byHostname('a')]);

  it('are patched as if they had no node yet, unless they have the patch', async () => {
    const { object: pinned } = await webhookOver([SMALL_CLUSTER, local]).admit(pod('app', { claims: ['data'] }));
    expect(await outcomes(local, pod('app', { claims: ['data'], nodeName: 'a' }))).toEqual([
      'patched local-volume/pinned',
    ]);
    expect(await outcomes(local, { ...pinned, spec: { ...pinned.spec, nodeName: 'a' } })).toEqual([]);
  });

  it("are denied for sitting on another node than their volume's", async () => {
    expect(await outcomes(local, pod('app', { claims: ['data'], nodeName: 'b' }))).toContain(
      'denied local-volume/wrong-node',
    );
  });

  it("are denied if they can never run, but a StatefulSet's are only warned about", async () => {
    const [volumes, controller] = [ephemerals(4), { kind: 'StatefulSet', name: 'db' }];
    expect(await outcomes(pod('app', { volumes }), pod('db-0', { volumes, controller }))).toEqual([
      'denied attach-limit/exceeded',
      'never-runs attach-limit/exceeded',
    ]);
  });

  it('are not faulted for filling their own node', async () => {
    expect(await outcomes(holding('a', 3), holding('b', 3))).toEqual([]);
  });
});

it('fits two screens at 5,000 nodes with a fault on each', async () => {
  const objects = times(5000, (n) => [
    nodeTaking(`node-${n}`, 30, { type: `type-${n % 40}` }),
    attachment(`left-${n}`, `node-${n}`, `pv-${n}`),
    n < 500 ? localClaim(`data-${n}`, [byHostname(`lost-${n}`)]) : [],
    n < 500 ? pod(`app-${n}`, { volumes: ephemerals(3), controller: { kind: 'Job', name: `job-${n % 50}` } }) : [],
  ]);
  const result = await audit(objects, { limits: [{ driver: EBS, max: 2 }] });
  const lines = textOf(result);
  expect(result.slots).toHaveLength(5002);
  expect(lines).toContainEqual(expect.stringContaining('500 pods would be denied'));
  expect(lines).toContain('  ... and 4982 more; -o json lists all');
  expect(lines.length).toBeLessThan(125);
});

it.each([
  ['iscsi', { targetPortal: '10.0.0.1:3260', iqn: 'iqn.2001-04.com.example:disk', lun: 0 }, 'on-root-mismatch'],
  ['flexVolume', { driver: 'example/disk' }, 'on-root-mismatch'],
  ['csi', { driver: 'secrets.example.com' }, 'on-root-mismatch'],
  ['secret', { secretName: 's', defaultMode: 0o400 }, 'on-root-mismatch'],
  ['nfs', { server: 'nfs', path: '/' }, 'async'],
  ['hostPath', { path: '/mnt' }, 'async'],
  ['image', { reference: 'data:1' }, 'async'],
  ['emptyDir', {}, 'async'],
])('patches an async pod with an inline %s volume as the server does', async (source, fields, patch) => {
  const claim = boundClaim('data', { size: '1Ti' });
  const asynchronous = pod('p', {
    annotations: { 'stowage.dev/ownership': 'async' },
    claims: ['data'],
    volumes: [{ name: 'inline', [source]: fields }],
    securityContext: { fsGroup: 1 },
  });
  const server = webhookOver([SMALL_CLUSTER, claim], {}, { env: { STOWAGE_IMAGE: 'stowage' } });
  expect((await server.mutate(asynchronous)).auditAnnotations).toEqual({ [`ownership.${patch}`]: 'patched' });
  expect((await audit([claim, asynchronous])).pods.map(({ id }) => id)).toEqual([`ownership/${patch}`]);
});

it('predicts no denial and no warning where the webhook is not called', async () => {
  const tooLarge = (namespace) => [
    pod('app', { namespace, volumes: ephemerals(4) }),
    make.workload('Deployment', 'web', { namespace, pod: { volumes: ephemerals(4) } }),
  ];
  const { stuck, pods, warnings } = await audit([tooLarge('default'), tooLarge('kube-system')]);
  expect(pods.map((each) => each.pod)).toEqual(['default/app']);
  expect(warnings.map(({ object }) => object.namespace)).toEqual(['default']);
  expect(stuck.map((each) => each.pod)).toEqual(['default/app', 'kube-system/app']);
});
