import { describe, expect, test } from 'vitest';
import { WriteHistoryKeeper } from '../../../webhook/controllers/write-histories.js';
import { FINISHED_PODS, PODS } from '../../../webhook/view/index.js';
import { boundClaim, namespace, pod, times } from '../../support/objects.js';
import { standInCluster, withMetadata } from './stand-in.js';

const WRITERS = 'stowage.dev/writers';
const PATCH = 'PATCH persistentvolumes/pv-data/status';
const [VOLUME] = boundClaim('data');

const writer = (name, claim, runAsUser = 1000) => ({
  ...pod(name, { claims: [claim], nodeName: 'a', securityContext: { runAsUser, runAsGroup: 1000, fsGroup: 2000 } }),
  status: { phase: 'Running' },
});
const inUse = (name) => [boundClaim(name), writer(name, name)];

function keeperOver(objects = inUse('data'), config?) {
  const world = standInCluster(objects, config);
  const keeper = new WriteHistoryKeeper(world.options);
  const stored = () => JSON.parse(world.api.get('pv-data').metadata.annotations[WRITERS]);
  return { ...world, stored, sweep: () => keeper.sweep() };
}

describe("a volume's writers", () => {
  test('are written once, through the status subresource, at the version that was read', async () => {
    const { api, sweep, watch } = keeperOver();
    const { resourceVersion } = api.get('pv-data').metadata;
    await sweep();
    watch();
    await sweep();
    expect(api.writes).toEqual([PATCH]);
    expect(api.sent(PATCH)[0]).toEqual({
      line: PATCH,
      contentType: 'application/merge-patch+json',
      body: { metadata: { resourceVersion, annotations: { [WRITERS]: '{"version":1,"writer":"1000:1000 2000"}' } } },
    });
  });

  test('are written again when another user mounts it', async () => {
    const { stored, sweep, watch } = keeperOver();
    await sweep();
    watch();
    await sweep();
    watch(writer('backup', 'data', 0));
    await sweep();
    expect(stored().othersUntil).toBe('still');
  });

  test('are left to a replica that came first, until the watch shows its write', async () => {
    const { api, stored, sweep, watch } = keeperOver();
    api.before(PATCH, () =>
      api.put(withMetadata(VOLUME, { annotations: { [WRITERS]: '{"version":1,"writer":"0:0"}' } })),
    );
    await sweep();
    expect(api.writes).toEqual([]);
    watch();
    await sweep();
    expect(stored()).toMatchObject({ writer: '1000:1000 2000', othersUntil: expect.any(String) });
  });

  test('are tried again after a conflict', async () => {
    const { api, sweep } = keeperOver();
    api.before(PATCH, () => api.put(VOLUME));
    await sweep();
    expect([api.sent(PATCH).length, api.writes]).toEqual([2, [PATCH]]);
  });

  test('are tried again after a failure, which ends the sweep', async () => {
    const { api, sweep } = keeperOver();
    api.fail(PATCH, 500);
    await expect(sweep()).rejects.toMatchObject({ status: 500 });
    await sweep();
    expect(api.writes).toEqual([PATCH]);
  });

  test('are given up when the volume is gone', async () => {
    const { api, sweep } = keeperOver();
    api.remove('pv-data');
    await sweep();
    await sweep();
    expect(api.requests).toHaveLength(1);
  });

  test.each([
    ['in the config', [], { rules: { ownership: 'off' } }],
    ['in the namespace', namespace('default', { 'stowage.dev/mode': 'off' }), {}],
  ])('are not written when ownership is off %s', async (_, changes, config) => {
    const { api, sweep } = keeperOver([inUse('data'), changes], config);
    await sweep();
    expect(api.requests).toEqual([]);
  });

  test.each([
    ['the view is stale', 'staleness', () => 'no answer'],
    ['pods are in doubt', 'findLag', (kind) => (kind === PODS ? 'relisting' : undefined)],
    ['finished pods are in doubt', 'findLag', (kind) => (kind === FINISHED_PODS ? 'relisting' : undefined)],
  ])('wait while %s', async (_, method, answer) => {
    const { api, cluster, view, sweep } = keeperOver();
    const target = method === 'findLag' ? view : cluster;
    target[method] = answer;
    await sweep();
    expect(api.requests).toEqual([]);
    target[method] = () => undefined;
    await sweep();
    expect(api.writes).toEqual([PATCH]);
  });

  test("are not written while their own namespace's pods are in doubt", async () => {
    const { api, view, sweep } = keeperOver();
    view.findLag = (_, where) => (where === 'default' ? 'a Pod cannot be read' : undefined);
    await sweep();
    expect(api.requests).toEqual([]);
    view.findLag = undefined;
    await sweep();
    expect(api.writes).toEqual([PATCH]);
  });
});

test('a sweep writes ten volumes, and a fresh change before the backlog', async () => {
  const { api, sweep, watch } = keeperOver(times(12, (i) => inUse(`old-${i}`)));
  watch(inUse('data'));
  await sweep();
  expect([api.writes.length, api.writes[0]]).toEqual([10, PATCH]);
  await sweep();
  expect(new Set(api.writes).size).toBe(13);
});

test('a volume that always fails does not hold up the backlog', async () => {
  const { api, sweep, watch } = keeperOver(times(5, (i) => inUse(`old-${i}`)));
  api.fail(PATCH, 403, { times: Infinity });
  watch(inUse('data'));
  await expect(sweep()).rejects.toMatchObject({ status: 403 });
  await sweep();
  expect(api.writes).toHaveLength(5);
});
