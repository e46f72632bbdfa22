import { afterEach, describe, expect, test, vi } from 'vitest';
import { laggingSource } from '../../support/lagging.js';
import { attachment, binding, boundClaim, byNodeName, EBS, localClaim, node } from '../../support/objects.js';
import { nodeTaking, pod, times } from '../../support/objects.js';
import { fill, idsOf, webhookOver } from '../../support/webhook.js';

const pending = (n, options?) =>
  times(n, (i) => [boundClaim(`c${i}`), pod(`p${i}`, { claims: [`c${i}`], ...options })]);
const boundTo = (nodeName, i) => pod(`p${i}`, { claims: [`c${i}`], nodeName });
const guardOver = (objects, config?, options?) => {
  const webhook = webhookOver(objects, config, options);
  const bind = (name, nodeName = 'a', overrides = {}) =>
    webhook.validate(binding(name, nodeName), { subResource: 'binding', ...overrides });
  return { ...webhook, bind, allows: async (...args) => (await bind(...args)).allowed };
};

afterEach(() => vi.restoreAllMocks());

describe('slots', () => {
  test('scenario 3: of 60 bindings at once, a node declared to take 52 gets 52', async () => {
    const { bind } = guardOver([nodeTaking('a', 260), pending(60)], { limits: [{ driver: EBS, max: 52 }] });
    const refused = (await Promise.all(times(60, (i) => bind(`p${i}`)))).filter(({ allowed }) => !allowed);
    expect(refused).toHaveLength(8);
    expect(refused[0].status.message).toMatch(
      /^attach-limit: node a has 52 ebs.csi.aws.com volumes and takes 52 \(declared in `limits`\), so 1 more will not attach\./,
    );
  });

  test('a dry run takes none', async () => {
    const { allows } = guardOver([nodeTaking('a', 1), pending(3)]);
    expect([await allows('p0', 'a', { dryRun: true }), await allows('p1'), await allows('p2')]).toEqual([
      true,
      true,
      false,
    ]);
  });

  test("a retry moves the pod's reservation instead of adding one", async () => {
    const { allows } = guardOver([nodeTaking('a', 1), nodeTaking('b', 1), pending(2)]);
    expect([await allows('p0'), await allows('p0'), await allows('p0', 'b'), await allows('p1')]).toEqual([
      true,
      true,
      true,
      true,
    ]);
  });

  test('a slot is held until the watch shows the binding, and then goes with the pod', async () => {
    const { allows, store } = guardOver([nodeTaking('a', 1), pending(2)]);
    await allows('p0');
    fill(store, [boundTo('a', 0)]);
    expect(await allows('p1')).toBe(false);
    store.tables.Pod.delete('default/p0');
    expect(await allows('p1')).toBe(true);
  });

  test('a slot whose binding never shows expires', async () => {
    const { allows } = guardOver([nodeTaking('a', 1), pending(2)]);
    await allows('p0');
    expect(await allows('p1')).toBe(false);
    vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 31_000);
    expect(await allows('p1')).toBe(true);
  });

  test('a volume that is already on a full node takes none', async () => {
    const { allows } = guardOver([nodeTaking('a', 1), pending(1, { nodeName: 'a' }), pod('twin', { claims: ['c0'] })]);
    expect(await allows('twin')).toBe(true);
  });

  test('the catalog never refuses a node', async () => {
    const { allows } = guardOver([node('a', { type: 'd3.8xlarge' }), pending(3)]);
    expect([await allows('p0'), await allows('p1'), await allows('p2')]).toEqual([true, true, true]);
  });
});

describe('scenario 2: a local volume', () => {
  const annotations = { 'stowage.dev/skip': 'local-volume' };
  const cluster = [
    node('a'),
    node('b'),
    localClaim('data', [byNodeName('a')]),
    pod('p', { claims: ['data'], annotations }),
  ];

  test('refuses the other node, whatever the pod skips', async () => {
    const { bind, allows } = guardOver(cluster);
    expect((await bind('p', 'b')).status.message).toContain('the local volume of claim data is on node a, not on b.');
    expect(await allows('p', 'a')).toBe(true);
  });

  test('only warns in warn mode', async () => {
    const { allowed, warnings } = await guardOver(cluster, { mode: 'warn' }).bind('p', 'b');
    expect([allowed, idsOf(warnings)]).toEqual([true, ['local-volume/wrong-node']]);
  });
});

describe('on a view that is behind', () => {
  const cluster = [nodeTaking('a', 1), pending(2), pod('plain')];
  const lagging = (cached, live) => {
    const source = laggingSource([cluster, cached], [cluster, live]);
    return { ...guardOver([], {}, { source }), reads: source.reads };
  };

  test.each([
    ['a pod', boundTo('a', 0)],
    ['an attachment', attachment('va', 'a', 'pv-c0')],
  ])('%s refuses a node only if it is still there', async (_, occupant) => {
    expect(await lagging(occupant, occupant).allows('p1')).toBe(false);
    expect(await lagging(occupant, []).allows('p1')).toBe(true);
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
