import { expect, test } from 'vitest';
import { cleanCsiNodes } from '../../../webhook/controllers/cleanup.js';
import { CsiNodeController } from '../../../webhook/controllers/csi-nodes.js';
import { csiNode, EBS, learnedNode } from '../../support/objects.js';
import { secondsAfterStart, standInCluster, withMetadata } from './stand-in.js';

/** Node a is capped, b has only annotations, and c has nothing of Stowage's. */
async function leftBehind() {
  const { api, options } = standInCluster(learnedNode('a', 25, 10, { seen: secondsAfterStart(0) }));
  await new CsiNodeController(options).sweep();
  const annotations = { 'stowage.dev/evicted': '{"version":1,"evictions":[]}', theirs: 'kept' };
  api.put(withMetadata(csiNode('b', { [EBS]: 25 }), { annotations }), csiNode('c', { [EBS]: 25 }));
  return api;
}
const annotationsOn = (api, name) => api.get(`csinodes/${name}`).metadata.annotations;

test("cleanup lifts caps and removes only Stowage's annotations", async () => {
  const api = await leftBehind();
  expect(api.countOn('a')).toBe(10);
  expect(await cleanCsiNodes(api)).toEqual({ cleaned: ['a', 'b'], stillCapped: [] });
  expect([api.countOn('a'), annotationsOn(api, 'a'), annotationsOn(api, 'b')]).toEqual([25, {}, { theirs: 'kept' }]);
});

test('where counts are immutable, it names the capped node and leaves its record', async () => {
  const api = await leftBehind();
  api.hasImmutableCounts = true;
  expect(await cleanCsiNodes(api)).toEqual({ cleaned: ['b'], stillCapped: ['a'] });
  expect(annotationsOn(api, 'a')).toHaveProperty(['stowage.dev/patched']);
});

test('it reads a node again after each of four conflicts', async () => {
  const api = await leftBehind();
  api.before('PUT csinodes/a', () => api.put(api.get('csinodes/a')), 4);
  await cleanCsiNodes(api);
  expect(api.countOn('a')).toBe(25);
});

test.each([
  [409, 5],
  [403, 1],
])('it gives up on a %d at try %d', async (status, times) => {
  const api = await leftBehind();
  api.fail('PUT csinodes/a', status, { times });
  await expect(cleanCsiNodes(api)).rejects.toMatchObject({ status });
});

test('it passes over a node that has gone since the list', async () => {
  const api = await leftBehind();
  api.before('GET csinodes/a', () => api.remove('csinodes/a'));
  expect(await cleanCsiNodes(api)).toEqual({ cleaned: ['b'], stillCapped: [] });
});
