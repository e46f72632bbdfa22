import { afterEach, describe, expect, test, vi } from 'vitest';
import { PODS } from '../../../webhook/view/index.js';
import { laggingSource } from '../../support/lagging.js';
import { attachment, binding, boundClaim, byNodeName, EBS, localClaim, node } from '../../support/objects.js';
import { namespace, nodeTaking, pod, times } from '../../support/objects.js';
import { fill, idsOf, webhookOver } from '../../support/webhook.js';

const pending = (n, options?) =>
  times(n, (i) => [boundClaim(`c${i}`), pod(`p${i}`, { claims: [`c${i}`], ...options })]);
const boundTo = (nodeName, i) => pod(`p${i}`, { claims: [`c${i}`], nodeName });
const ONE_SLOT = { limits: [{ driver: EBS, max: 1 }] };
const guardOver = (objects, config = ONE_SLOT, options?) => {
  const webhook = webhookOver(objects, config, options);
  const bind = (name, nodeName = 'a', overrides = {}) =>
    webhook.validate(binding(name, nodeName), { subResource: 'binding', ...overrides });
  return { ...webhook, bind, allows: async (...args) => (await bind(...args)).allowed };
};

afterEach(() => vi.restoreAllMocks());

describe('slots', () => {
  test('of 60 bindings at once, a node declared to take 52 gets 52', async () => {
    const { bind } = guardOver([nodeTaking('a', 260), pending(60)], { limits: [{ driver: EBS, max: 52 }] });
    const refused = (await Promise.all(times(60, (i) => bind(`p${i}`)))).filter(({ allowed }) => !allowed);
    expect(refused).toHaveLength(8);
    expect(refused[0].status.message).toMatch(
      /^attach-limit: node a has 52 ebs.csi.aws.com volumes and takes 52 \(declared in `limits`\), so 1 more will not attach\./,
    );
  });

  test('a dry run takes none', async () => {
    const { allows } = guardOver([nodeTaking('a', 9), pending(3)]);
    expect([await allows('p0', 'a', { dryRun: true }), await allows('p1'), await allows('p2')]).toEqual([
      true,
      true,
      false,
    ]);
  });

  test("a retry moves the pod's reservation instead of adding one", async () => {
    const { allows } = guardOver([nodeTaking('a', 9), nodeTaking('b', 9), pending(2)]);
    expect([await allows('p0'), await allows('p0'), await allows('p0', 'b'), await allows('p1')]).toEqual([
      true,
      true,
      true,
      true,
    ]);
  });

  test('a slot is held until the watch shows the binding, and then goes with the pod', async () => {
    const { allows, view } = guardOver([nodeTaking('a', 9), pending(2)]);
    await allows('p0');
    fill(view, [boundTo('a', 0)]);
    expect(await allows('p1')).toBe(false);
    view.table(PODS).delete('default/p0');
    expect(await allows('p1')).toBe(true);
  });

  test('a pod that is being deleted takes none', async () => {
    const leaving = pod('p0', { claims: ['c0'] });
    leaving.metadata.deletionTimestamp = '2026-01-01T00:00:00Z';
    const { allows } = guardOver([nodeTaking('a', 9), pending(2), leaving]);
    expect([await allows('p0'), await allows('p1')]).toEqual([true, true]);
  });

  test.each([
    ['reported', {}],
    ['declared, and in the CSINode', ONE_SLOT],
  ])('a limit that is %s is left to the scheduler', async (_, config) => {
    const { bind } = guardOver([nodeTaking('a', 1), pending(2), boundTo('a', 0)], config);
    expect(await bind('p1')).toEqual({ uid: 'review-1', allowed: true });
  });

  test.each([
    ['is gone', []],
    ['is an in-tree disk', boundClaim('old', { source: { awsElasticBlockStore: { volumeID: 'vol-1' } } })],
  ])('an attachment whose volume %s takes none, as in the scheduler', async (_, objects) => {
    const { allows } = guardOver([nodeTaking('a', 9), pending(1), objects, attachment('va', 'a', 'pv-old')]);
    expect(await allows('p0')).toBe(true);
  });

  test('a namespace that enforces only warns while the cluster-wide mode caps nothing', async () => {
    const enforcing = namespace('default', { 'stowage.dev/mode': 'enforce' });
    const { bind } = guardOver([enforcing, nodeTaking('a', 9), pending(2), boundTo('a', 0)], {
      ...ONE_SLOT,
      mode: 'warn',
    });
    const { allowed, warnings } = await bind('p1');
    expect([allowed, idsOf(warnings)]).toEqual([true, ['attach-limit/node-full']]);
  });

  test('a volume that is already on a full node takes none', async () => {
    const { allows } = guardOver([nodeTaking('a', 9), pending(1, { nodeName: 'a' }), pod('twin', { claims: ['c0'] })]);
    expect(await allows('twin')).toBe(true);
  });

  test('the catalog never refuses a node', async () => {
    const { allows } = guardOver([node('a', { type: 'd3.8xlarge' }), pending(3)], {});
    expect([await allows('p0'), await allows('p1'), await allows('p2')]).toEqual([true, true, true]);
  });
});

describe('a local volume', () => {
  const cluster = [
    node('a'),
    node('b'),
    localClaim('data', [byNodeName('a')]),
    pod('p', { claims: ['data'] }),
    pod('skipping', { claims: ['data'], annotations: { 'stowage.dev/skip': 'local-volume' } }),
  ];

  test('refuses the other node, unless the pod skips the rule and so has no pin', async () => {
    const { bind, allows } = guardOver(cluster);
    expect((await bind('p', 'b')).status.message).toContain('the local volume of claim data is on node a, not on b.');
    expect([await allows('p', 'a'), await allows('skipping', 'b')]).toEqual([true, true]);
  });

  test('only warns in warn mode', async () => {
    const { allowed, warnings } = await guardOver(cluster, { mode: 'warn' }).bind('p', 'b');
    expect([allowed, idsOf(warnings)]).toEqual([true, ['local-volume/wrong-node']]);
  });
});

describe('on a view that is behind', () => {
  const cluster = [nodeTaking('a', 9), pending(2), pod('plain')];
  const lagging = (cached, live) => {
    const source = laggingSource([cluster, cached], [cluster, live]);
    return { ...guardOver([], ONE_SLOT, { source }), reads: source.reads, truth: source.truth };
  };

  test.each([
    ['a pod', boundTo('a', 0)],
    ['an attachment', attachment('va', 'a', 'pv-c0')],
  ])('%s refuses a node only if it is still there', async (_, occupant) => {
    expect(await lagging(occupant, occupant).allows('p1')).toBe(false);
    expect(await lagging(occupant, []).allows('p1')).toBe(true);
  });

  const later = (ms) => {
    const now = performance.now.bind(performance);
    vi.spyOn(performance, 'now').mockImplementation(() => now() + ms);
  };

  test('a binding that failed frees its slot, and its retries do not take it back', async () => {
    const { allows } = lagging([], []);
    await allows('p0');
    expect(await allows('p1', 'a', { dryRun: true })).toBe(false);
    later(2_000);
    expect(await allows('p1', 'a', { dryRun: true })).toBe(true);
    expect([await allows('p0'), await allows('p1')]).toEqual([true, true]);
  });

  test('a binding that was stored holds its slot for as long as the watch is silent', async () => {
    const { allows, truth } = lagging([], []);
    await allows('p0');
    fill(truth, [boundTo('a', 0)]);
    later(3_600_000);
    expect(await allows('p1')).toBe(false);
  });

  test('a binding that fits, or has no volumes, costs no read', async () => {
    const { allows, reads } = lagging([], []);
    expect([await allows('p0'), await allows('plain'), reads]).toEqual([true, true, []]);
  });

  test('a pod that the watch never shows is read live', async () => {
    const { allows } = lagging(boundTo('a', 0), [boundTo('a', 0), pod('unseen', { claims: ['c1'] })]);
    expect(await allows('unseen')).toBe(false);
  });
});
