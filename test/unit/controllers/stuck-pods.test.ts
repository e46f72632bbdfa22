import { describe, expect, test } from 'vitest';
import { CsiNodeController } from '../../../webhook/controllers/csi-nodes.js';
import { StuckPodEvictor } from '../../../webhook/controllers/stuck-pods.js';
import { ATTACHMENTS, CLAIMS, PODS } from '../../../webhook/view/index.js';
import { EBS_IS_FULL } from '../../support/attach-errors.js';
import { attachment, boundClaim, learnedNode, namespace, nodeTaking, pod, workload } from '../../support/objects.js';
import { secondsAfterStart, standInCluster, withMetadata } from './stand-in.js';

const [NOTE, EVICT] = ['PUT csinodes/a', 'POST pods/app-0/eviction'];

const disk = (name, status) => [boundClaim(name), { ...attachment(name, 'a', `pv-${name}`), status }];
const owner = (kind, name = 'app') => withMetadata(workload(kind, name), { uid: 'owner' });

function stuckPod({ name = 'app-0', kind = 'ReplicaSet', createdAt = -60, status, ...options } = {}) {
  const object = pod(name, { claims: ['data'], nodeName: 'a', controller: { kind, name: 'app' }, ...options });
  const created = withMetadata(object, { creationTimestamp: secondsAfterStart(createdAt) });
  return { ...created, status: { phase: 'Pending', ...status } };
}

/** Node a takes one volume and has it, and refuses that of app-0. Node b has room. */
async function stuckCluster(changes = [], { config, isCapped = true } = {}) {
  const world = standInCluster(
    [
      [learnedNode('a', 25, 1, { seen: secondsAfterStart(0) }), nodeTaking('b', 25)],
      [disk('old', { attached: true }), disk('data', { attached: false, attachError: { message: EBS_IS_FULL } })],
      [owner('ReplicaSet'), owner('StatefulSet'), stuckPod(), changes],
    ],
    config,
  );
  const csiNodes = new CsiNodeController(world.options);
  const cap = async () => (await csiNodes.sweep(), world.watch(), (world.api.writes = []), (world.api.requests = []));
  if (isCapped) await cap();
  const replica = () => new StuckPodEvictor(world.options, csiNodes);
  const evictor = replica();
  return { ...world, cap, replica, sweep: () => evictor.sweep() };
}

const quota = (used) => ({
  apiVersion: 'v1',
  kind: 'ResourceQuota',
  metadata: { name: 'memory', namespace: 'default' },
  spec: { hard: { 'requests.memory': '1Gi' } },
  status: { used: { 'requests.memory': used } },
});

function podSecuritySetAt(seconds) {
  const fieldsV1 = { 'f:metadata': { 'f:labels': { 'f:pod-security.kubernetes.io/enforce': {} } } };
  return withMetadata(namespace('default'), { managedFields: [{ time: secondsAfterStart(seconds), fieldsV1 }] });
}

describe('a stuck pod', () => {
  test.each([
    ['ReplicaSet', 0],
    ['StatefulSet', undefined],
  ])('of a %s is noted on the CSINode, and then evicted with the grace period %s', async (kind, gracePeriodSeconds) => {
    const { api, events, sweep } = await stuckCluster(stuckPod({ kind }));
    const { uid, resourceVersion } = api.get('pods/app-0').metadata;
    await sweep();
    expect(api.writes).toEqual([NOTE, EVICT]);
    expect(api.sent(EVICT)[0].body.deleteOptions).toEqual({
      gracePeriodSeconds,
      preconditions: { uid, resourceVersion },
    });
    expect(JSON.parse(api.get('csinodes/a').metadata.annotations['stowage.dev/evicted']).evictions).toMatchObject([
      { createdBy: secondsAfterStart(-60), at: secondsAfterStart(0) },
    ]);
    expect(events).toMatchObject([{ on: `${kind}/app`, id: 'attach-limit/evicted' }]);
  });

  test.each([
    ['is stored', false],
    ['turns out to be impossible', true],
  ])('stays until the cap %s', async (_, hasImmutableCounts) => {
    const { api, cap, sweep } = await stuckCluster([], { isCapped: false });
    api.hasImmutableCounts = hasImmutableCounts;
    await sweep();
    expect(api.writes).toEqual([]);
    await cap();
    await sweep();
    expect(api.writes).toEqual([NOTE, EVICT]);
  });

  test.each([
    ['has no controller', stuckPod({ controller: undefined })],
    ["is a Job's", [stuckPod({ kind: 'Job' }), owner('Job')]],
    ['skips the rule', stuckPod({ annotations: { 'stowage.dev/skip': 'attach-limit' } })],
    ['is in a namespace in warn mode', namespace('default', { 'stowage.dev/mode': 'warn' })],
    ['is in a namespace over its quota', quota('1025Mi')],
    ["is older than its namespace's Pod Security level", podSecuritySetAt(-59)],
    ['has no other node', nodeTaking('b', 25, { unschedulable: true })],
    ['may not be evicted by the config', [], { learn: { evictStuckPods: false } }],
  ])('stays if it %s', async (_, changes, config?) => {
    const { api, events, problems, sweep } = await stuckCluster(changes, { config });
    await sweep();
    expect([api.writes, events, problems]).toEqual([[], [], []]);
  });

  test('goes from a namespace that is just at its quota, with an older Pod Security level', async () => {
    const { api, sweep } = await stuckCluster([quota('1024Mi'), podSecuritySetAt(-61)]);
    await sweep();
    expect(api.writes).toEqual([NOTE, EVICT]);
  });

  const deleted = (object) => withMetadata(object, { deletionTimestamp: secondsAfterStart(0) });
  test.each([
    ['it runs', stuckPod({ status: { phase: 'Running' } })],
    ['an init container runs', stuckPod({ status: { initContainerStatuses: [{ state: { running: {} } }] } })],
    ['a container once ran', stuckPod({ status: { containerStatuses: [{ lastState: { terminated: {} } }] } })],
    ['it is being deleted', deleted(stuckPod())],
    ['another pod has its name', withMetadata(stuckPod(), { uid: 'another' })],
    ['its claim is being deleted', deleted(boundClaim('data')[1])],
    ['its controller is being deleted', deleted(owner('ReplicaSet'))],
    ['its controller was replaced', workload('ReplicaSet', 'app')],
    ['its namespace is now in warn mode', namespace('default', { 'stowage.dev/mode': 'warn' })],
  ])('stays if the last live read shows that %s', async (_, change) => {
    const { api, problems, sweep } = await stuckCluster();
    api.before('GET csinodes/a', () => api.put(change));
    await sweep();
    expect([api.sent('GET csinodes/a').length, api.writes, problems]).toEqual([1, [], []]);
  });

  test('stays if it starts just before the eviction', async () => {
    const { api, events, problems, sweep } = await stuckCluster();
    api.before(EVICT, () => api.put(stuckPod({ status: { phase: 'Running' } })));
    await sweep();
    expect([api.writes, events, problems]).toEqual([[NOTE], [], []]);
  });

  const lagOf = (lagging) => (world) => (world.view.findLag = (kind) => (kind === lagging ? 'relisting' : undefined));
  test.each([
    ['the view is stale', ({ cluster }) => (cluster.staleness = () => 'no answer')],
    ...[ATTACHMENTS, PODS, CLAIMS].map((kind) => [`${kind.plural} are in doubt`, lagOf(kind)]),
  ])('is not looked at while %s', async (_, happen) => {
    const world = await stuckCluster();
    happen(world);
    await world.sweep();
    expect(world.api.requests).toEqual([]);
  });

  test.each([
    [NOTE, 500],
    [EVICT, 429],
  ])('is left alone for a minute after %s fails with %d', async (line, status) => {
    const { api, events, problems, pass, sweep } = await stuckCluster();
    api.fail(line, status);
    await sweep();
    pass(59);
    await sweep();
    expect([api.writes.includes(EVICT), events, problems]).toEqual([false, [], ['could not evict a stuck pod']]);
    pass(1);
    await sweep();
    expect(api.writes).toEqual([NOTE, EVICT]);
  });

  test('is read again after a read that failed', async () => {
    const { api, sweep } = await stuckCluster();
    api.fail('GET pods/app-0', 500);
    await sweep();
    expect(api.writes).toEqual([]);
    await sweep();
    expect(api.writes).toEqual([NOTE, EVICT]);
  });

  test('gets one eviction from two replicas', async () => {
    const { api, events, problems, replica } = await stuckCluster();
    await Promise.all([replica().sweep(), replica().sweep()]);
    expect([api.sent(NOTE).length, api.sent(EVICT).length, events.length, problems]).toEqual([2, 1, 1, []]);
  });
});

describe('after an eviction, a new replica', () => {
  async function evictsNext(next, seconds) {
    const { api, view, pass, replica, sweep, watch } = await stuckCluster(owner('ReplicaSet', 'other'));
    await sweep();
    view.table(PODS).delete('default/app-0');
    watch(stuckPod({ name: 'next', createdAt: 1, ...next }));
    pass(seconds);
    await replica().sweep();
    return api.writes.includes('POST pods/next/eviction');
  }
  const unrelated = { controller: { kind: 'ReplicaSet', name: 'other' } };

  test.each([
    ['leaves the replacement on that node', {}, 23 * 3600, false],
    ["leaves another workload's pod while the replacement may have no node", unrelated, 14, false],
    ["evicts another workload's pod after that", unrelated, 15, true],
  ])('%s', async (_, next, seconds, isEvicted) => {
    expect(await evictsNext(next, seconds)).toBe(isEvicted);
  });
});
