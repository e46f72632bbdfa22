import { describe, expect, test } from 'vitest';
import { CsiNodeController } from '../../../webhook/controllers/csi-nodes.js';
import { ATTACHMENTS, CSI_NODES } from '../../../webhook/view/index.js';
import { EBS_IS_FULL } from '../../support/attach-errors.js';
import { attachment, boundClaim, EBS, nodeTaking, pod, times } from '../../support/objects.js';
import { secondsAfterStart, standInCluster } from './stand-in.js';

const PUT = 'PUT csinodes/a';

describe('a node that refuses a third volume', () => {
  function refusing(replicaCount = 1) {
    const disk = (name, status) => ({ ...attachment(name, 'a', `pv-${name}`), status });
    const world = standInCluster([
      nodeTaking('a', 25),
      times(2, (i) => disk(`old-${i}`, { attached: true })),
      [boundClaim('data'), pod('app', { claims: ['data'], nodeName: 'a' }), disk('data', { attached: false })],
    ]);
    const replicas = times(replicaCount, () => new CsiNodeController(world.options));
    world.watch(disk('data', { attached: false, attachError: { message: EBS_IS_FULL, time: secondsAfterStart(0) } }));
    world.pass(30);
    const learned = () => world.api.get('csinodes/a').metadata.annotations?.['stowage.dev/learned'];
    return { ...world, replicas, learned, sweep: () => replicas[0].sweep() };
  }

  test('has its limit stored, and is then capped', async () => {
    const { api, events, learned, sweep, watch } = refusing();
    await sweep();
    expect(JSON.parse(learned()).limits).toEqual([{ driver: EBS, max: 2, seen: secondsAfterStart(30) }]);
    expect(api.countOn('a')).toBe(25);
    watch();
    await sweep();
    expect(api.countOn('a')).toBe(2);
    expect(events).toMatchObject([{ id: 'attach-limit/learned', about: { kind: 'Node', name: 'a', uid: 'a' } }]);
  });

  test('keeps what the kubelet wrote meanwhile, and has its limit stored at the next sweep', async () => {
    const { api, events, problems, learned, sweep } = refusing();
    api.before(PUT, () => api.put(nodeTaking('a', 24)));
    await sweep();
    expect([learned(), events, problems]).toEqual([undefined, [], []]);
    await sweep();
    expect([learned(), api.countOn('a')]).toEqual([expect.stringContaining('"max":2'), 24]);
  });

  test.each([ATTACHMENTS, CSI_NODES])('teaches nothing if $plural were in doubt meanwhile', async (lagging) => {
    const { api, view, sweep } = refusing();
    view.findLag = (kind) => (kind === lagging ? 'relisting' : undefined);
    await sweep();
    view.findLag = undefined;
    await sweep();
    expect(api.writes).toEqual([]);
  });

  test('gets one write and one Event from two replicas that race and one that is late', async () => {
    const { api, events, replicas } = refusing(3);
    await Promise.all([replicas[0].sweep(), replicas[1].sweep()]);
    await replicas[2].sweep();
    expect([api.sent(PUT).length, api.writes, events.length]).toEqual([2, [PUT], 1]);
  });
});

describe('a declared limit', () => {
  function declared(names = ['a', 'b']) {
    const world = standInCluster(
      names.map((name) => nodeTaking(name, 25)),
      { limits: [{ driver: EBS, max: 10 }] },
    );
    const controller = new CsiNodeController(world.options);
    return { ...world, sweep: () => controller.sweep() };
  }

  test('is not written while the view is stale', async () => {
    const { api, cluster, sweep } = declared();
    cluster.staleness = () => 'no answer';
    await sweep();
    expect(api.requests).toEqual([]);
    cluster.staleness = () => undefined;
    await sweep();
    expect([api.countOn('a'), api.countOn('b')]).toEqual([10, 10]);
  });

  test.each([
    [500, ['could not update a CSINode']],
    [404, []],
  ])('goes to the other nodes after a %d, and to that one five seconds later', async (status, logged) => {
    const { api, problems, pass, sweep } = declared();
    api.fail(PUT, status);
    await sweep();
    pass(4);
    await sweep();
    expect([api.countOn('a'), api.countOn('b'), problems]).toEqual([25, 10, logged]);
    pass(2);
    await sweep();
    expect(api.countOn('a')).toBe(10);
  });

  test('goes to fifty nodes in a sweep', async () => {
    const { api, sweep } = declared(times(51, (i) => `n${i}`));
    await sweep();
    expect(api.writes).toHaveLength(50);
    await sweep();
    expect(api.writes).toHaveLength(51);
  });

  test('costs one dry run for all nodes where counts are immutable, and another after two minutes', async () => {
    const { api, events, problems, pass, sweep } = declared();
    api.hasImmutableCounts = true;
    await sweep();
    pass(119);
    await sweep();
    expect(api.requests).toMatchObject([{ line: 'GET csinodes/a' }, { line: PUT, query: { dryRun: 'All' } }]);
    expect([events, problems]).toEqual([[], []]);
    api.hasImmutableCounts = false;
    pass(2);
    await sweep();
    expect([api.countOn('a'), api.countOn('b')]).toEqual([10, 10]);
  });

  test("is not kept from the other nodes by a policy's refusal for one", async () => {
    const { api, sweep } = declared();
    api.fail(PUT, 422, { message: "ValidatingAdmissionPolicy 'x' with binding 'y' denied request: no" });
    await sweep();
    expect([api.countOn('a'), api.countOn('b')]).toEqual([25, 10]);
  });

  test('that was withdrawn leaves an Event on each node whose cap cannot be lifted', async () => {
    const { api, events, options, sweep, watch } = declared();
    await sweep();
    watch();
    api.hasImmutableCounts = true;
    await new CsiNodeController({ ...options, config: { ...options.config, limits: [] } }).sweep();
    expect(events).toMatchObject(['Node/a', 'Node/b'].map((on) => ({ on, id: 'attach-limit/outdated-cap' })));
  });
});
