import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { WaitingPodEvictor } from '../../../webhook/controllers/waiting-pods.js';
import { RULES } from '../../../webhook/rules/index.js';
import { byHostname, localClaim, namespace, node, pod, times, workload } from '../../support/objects.js';
import { webhookOver } from '../../support/webhook.js';
import { standInCluster, withMetadata } from './stand-in.js';

const EVICT = 'POST pods/app-0/eviction';
const NODES = [node('a'), node('b')];
const volumeOn = (name) => localClaim('data', [byHostname(name)]);
const REPLICA_SET = withMetadata(workload('ReplicaSet', 'app', { pod: { claims: ['data'] } }), { uid: 'owner' });

const { object: PINNED } = await webhookOver([NODES, volumeOn('a')]).admit(
  pod('app-0', { claims: ['data'], controller: { kind: 'ReplicaSet', name: 'app' } }),
);

/** app-0 is pinned to node a, and its volume is now on b. */
function movedVolume(changes = [], config?, env?) {
  const world = standInCluster([NODES, volumeOn('b'), REPLICA_SET, PINNED, changes], config, env);
  const evictor = new WaitingPodEvictor(world.options);
  return { ...world, sweep: () => evictor.sweep() };
}

describe('a pod with a stale pin', () => {
  test('is evicted once by two replicas, at the version that they read', async () => {
    const { api, events, problems, options, sweep } = movedVolume();
    const { uid, resourceVersion } = api.get('pods/app-0').metadata;
    await Promise.all([sweep(), new WaitingPodEvictor(options).sweep()]);
    expect(api.sent(EVICT).map(({ body }) => body.deleteOptions)).toEqual(
      times(2, () => ({ preconditions: { uid, resourceVersion } })),
    );
    expect([api.writes, problems]).toEqual([[EVICT], []]);
    expect(events).toMatchObject([{ on: 'ReplicaSet/app', id: 'local-volume/evicted' }]);
  });

  test.each([
    ['its volume is back', volumeOn('a')],
    ['it has a node', { ...PINNED, spec: { ...PINNED.spec, nodeName: 'a' } }],
    ['another pod has its name', withMetadata(PINNED, { uid: 'another' })],
    [
      'it skips the rule',
      withMetadata(PINNED, { annotations: { ...PINNED.metadata.annotations, 'stowage.dev/skip': 'local-volume' } }),
    ],
    ['the objectSelector leaves it out', withMetadata(PINNED, { labels: { exempt: 'yes' } })],
    ['its namespace is in warn mode', namespace('default', { 'stowage.dev/mode': 'warn' })],
  ])('stays if the live read shows that %s', async (_, change) => {
    const selector = JSON.stringify({ matchExpressions: [{ key: 'exempt', operator: 'DoesNotExist' }] });
    const { api, events, problems, sweep } = movedVolume([], {}, { STOWAGE_OBJECT_SELECTOR: selector });
    api.put(change);
    await sweep();
    expect([api.sent('GET pods/app-0').length, api.writes, events, problems]).toEqual([1, [], [], []]);
  });

  test('is not looked at while the view is stale', async () => {
    const { api, cluster, sweep } = movedVolume();
    cluster.staleness = () => 'no answer';
    await sweep();
    expect(api.requests).toEqual([]);
  });

  const template = { metadata: { annotations: PINNED.metadata.annotations }, spec: PINNED.spec };
  const ofJob = pod('', { controller: { kind: 'Job', name: 'app' } }).metadata.ownerReferences;
  const saying = (why) => [
    { id: 'local-volume/stale-pin', about: { kind: 'Pod', uid: 'uid-app-0' }, text: expect.stringContaining(why) },
  ];

  test.each([
    ['it has no controller', withMetadata(PINNED, { ownerReferences: undefined })],
    ['a Job may not replace it', withMetadata(PINNED, { ownerReferences: ofJob })],
    ['its ReplicaSet is gone', withMetadata(REPLICA_SET, { uid: 'another' })],
    ['the patch is in the template of its ReplicaSet', { ...REPLICA_SET, spec: { ...REPLICA_SET.spec, template } }],
    ['`evictStalePins` is off', [], { localVolume: { evictStalePins: false } }],
  ])('stays, with an Event, as %s', async (why, changes, config?) => {
    const { api, events, sweep } = movedVolume(changes, config);
    await sweep();
    expect(api.writes).toEqual([]);
    expect(events).toMatchObject(saying(why));
  });

  test.each([...[400, 403, 429].map((status) => [status, saying('the API server refused')]), [500, []]])(
    'is left alone for ten seconds after a %d',
    async (status, said) => {
      const { api, events, problems, pass, sweep } = movedVolume();
      api.fail(EVICT, status);
      await sweep();
      pass(9);
      await sweep();
      expect([api.writes, problems]).toEqual([[], ['could not evict a pod']]);
      expect(events).toMatchObject(said);
      pass(1);
      await sweep();
      expect(api.writes).toEqual([EVICT]);
    },
  );

  test('that changes just before the eviction is evicted at the next sweep', async () => {
    const { api, events, problems, sweep } = movedVolume();
    api.before(EVICT, () => api.put(PINNED));
    await sweep();
    expect([api.writes, events, problems]).toEqual([[], [], []]);
    await sweep();
    expect(api.writes).toEqual([EVICT]);
  });
});

describe('a sweep', () => {
  /** Their claim is gone. */
  const podsIn = (name, count) => [
    namespace(name),
    withMetadata(REPLICA_SET, { namespace: name }),
    times(count, (i) => withMetadata(PINNED, { name: `app-${i}`, namespace: name })),
  ];
  const evictionsIn = (api, name) => api.writes.filter((line) => line.startsWith(`POST ${name}/`)).length;

  test('takes twenty pods of a namespace, and fifty in all', async () => {
    const { api, sweep } = movedVolume(['x', 'y', 'z'].map((name) => podsIn(name, 21)));
    await sweep();
    expect([evictionsIn(api, 'x'), evictionsIn(api, 'y'), api.writes.length]).toEqual([20, 20, 50]);
  });

  test('takes a pod that has not been tried before those that were refused', async () => {
    const { api, pass, sweep } = movedVolume(podsIn('x', 21));
    times(20, (i) => api.fail(`POST x/pods/app-${i}/eviction`, 429, { times: Infinity }));
    await sweep();
    expect(evictionsIn(api, 'x')).toBe(0);
    pass(10);
    await sweep();
    expect(evictionsIn(api, 'x')).toBe(1);
  });

  test('goes on to the next rule, and the next pod, when a rule throws', async () => {
    const [first, second] = RULES.filter((rule) => rule.findEviction);
    onTestFinished(() => void vi.restoreAllMocks());
    vi.spyOn(first, 'findEviction').mockImplementationOnce(() => {
      throw new Error('a bug');
    });
    const next = vi.spyOn(second, 'findEviction');
    const { api, problems, sweep } = movedVolume(podsIn('x', 1));
    await sweep();
    expect(next.mock.calls[0][0]).toMatchObject({ namespace: 'default', name: 'app-0' });
    expect([api.writes, problems]).toEqual([['POST x/pods/app-0/eviction'], ['internal error in a sweep']]);
  });
});
