import supertest from 'supertest';
import { expect, test } from 'vitest';
import {
  byHostname,
  byNodeName,
  claimTemplates,
  EBS,
  ephemerals,
  HOSTNAME,
  isIn,
  localClaim,
} from '../../support/objects.js';
import { nodeTaking, notIn, pod, requiring, storageClass, term, termsOf, times } from '../../support/objects.js';
import { workload } from '../../support/objects.js';
import { patchOf, reviewOf, webhookOver } from '../../support/webhook.js';

const cluster = [
  times(40, (i) => nodeTaking(`n${i}`, 25)),
  storageClass('gp3', EBS, { isDefault: true }),
  localClaim('data', [byNodeName('n0')]),
];
const webhook = webhookOver(cluster);
const send = async (hook, json) =>
  (await supertest(webhook.app).post(hook).type('json').send(json).expect(200)).body.response;

test('5,000 volumes are denied in one short message', async () => {
  const { denial } = await webhook.admit(pod('p', { volumes: ephemerals(5000) }));
  expect(denial).toMatch(/^attach-limit: needs 5000 .{100,300}$/);
});

test.each([
  ['5001 volumes', { volumes: ephemerals(5001) }],
  ['257 node selector requirements', { affinity: requiring(...times(257, (i) => term(notIn(`k${i}`, 'v')))) }],
  ['257 node selector requirements', { topologySpreadConstraints: times(257, (i) => ({ topologyKey: `k${i}` })) }],
  ['2049 node selector values', { affinity: requiring(term(notIn('k', ...times(2049, String)))) }],
  ['257 tolerations', { tolerations: times(257, (i) => ({ key: `k${i}` })) }],
])('%s pass unchecked, and the warning states the limit', async (size, spec) => {
  for (const object of [
    pod('p', { claims: ['data'], ...spec }),
    workload('Job', 'j', { pod: { claims: ['data'], ...spec } }),
  ]) {
    const { allowed, patch, warnings } = await webhook.admit(object);
    expect([allowed, patch]).toEqual([true, []]);
    expect(warnings).toEqual([
      expect.stringContaining(`${size.replace(/^\d+/, '')}, and Stowage reads at most ${parseInt(size) - 1}.`),
    ]);
  }
});

test('a pod with no volume is never told that it is too large', async () => {
  const { warnings } = await webhook.admit(pod('p', { tolerations: times(300, (i) => ({ key: `k${i}` })) }));
  expect(warnings).toEqual([]);
});

test('39 two-node volumes, whose cross product has 2^39 terms, are pinned to their one common node', async () => {
  const claims = times(39, (i) => localClaim(`c${i}`, [byHostname('n0'), byHostname(`n${i + 1}`)]));
  const { object } = await webhookOver([cluster, claims]).admit(pod('p', { claims: times(39, (i) => `c${i}`) }));
  expect(termsOf(object)).toEqual([byHostname('n0')]);
});

test('a cross product that cannot be pruned is given up, with a warning', async () => {
  const narrowedBy = (key) => ({
    matchFields: [notIn('metadata.name', 'n1')],
    ...term(isIn(HOSTNAME, 'n0', 'n1'), notIn(key, 'v')),
  });
  const claims = times(30, (i) => localClaim(`c${i}`, [narrowedBy(`x${i}`), narrowedBy(`y${i}`)]));
  const result = await webhookOver([cluster, claims]).admit(pod('p', { claims: times(30, (i) => `c${i}`) }));
  expect(result).toMatchObject({ allowed: true, patch: [], ids: ['local-volume/pin-too-large'] });
});

test('a StatefulSet with a million replicas is judged like any other', async () => {
  const million = (templates) => workload('StatefulSet', 'db', { replicas: 1e6, templates: claimTemplates(templates) });
  expect((await webhook.admit(million(1))).warnings[0]).toContain('only 1000 of 1000000 new pods fit');
  expect((await webhook.admit(million(26))).allowed).toBe(false);
});

test('ordinals past the bound are not judged, and so prevent a denial', async () => {
  // New claims would not help, since the pod mounts them and they would be raw blocks.
  const statefulSet = (replicas) =>
    workload('StatefulSet', 'db', { replicas, templates: { d: { volumeMode: 'Block' } }, pod: { nodeName: 'n1' } });
  const many = webhookOver([cluster, times(101, (i) => localClaim(`d-db-${i}`, [byHostname('n0')]))]);
  expect((await many.admit(statefulSet(100))).allowed).toBe(false);
  expect((await many.admit(statefulSet(101))).warnings[0]).toContain('pods db-0 and 99 more can never run');
});

test('fields nested 100,000 deep are passed over', async () => {
  const deep = `${'{"a":'.repeat(100_000)}1${'}'.repeat(100_000)}`;
  const json = JSON.stringify(reviewOf(pod('p', { claims: ['data'], future: 'DEEP' }))).replace('"DEEP"', deep);
  expect(patchOf(await send('/mutate', json))).toHaveLength(2);
  expect(await send('/validate', json)).toEqual({ uid: 'review-1', allowed: true });
});

test('keys such as __proto__ are plain keys', async () => {
  const spec = {
    claims: ['data'],
    annotations: { PROTO: 'x' },
    PROTO: { nodeName: 'n1' },
    affinity: { PROTO: { polluted: 1 } },
  };
  const json = JSON.stringify(reviewOf(pod('p', spec))).replaceAll('PROTO', '__proto__');
  const paths = patchOf(await send('/mutate', json)).map(({ path }) => path);
  expect(paths.sort()).toEqual(['/metadata/annotations/stowage.dev~1patched', '/spec/affinity/nodeAffinity']);
  expect((await send('/validate', json)).allowed).toBe(true);
  expect({}.polluted).toBeUndefined();
});

test('a term with a __proto__ key stays whole when a pin moves it', async () => {
  const homes = [byHostname('n0'), byNodeName('n1')];
  const [own, odd] = [term(notIn('pool', 'spot')), JSON.parse('{"__proto__": {"polluted": 1}}')];
  const twoHomes = webhookOver([cluster, localClaim('either', homes)]);
  const { object, patch } = await twoHomes.admit(pod('p', { claims: ['either'], affinity: requiring(own, odd) }));
  expect(patch).toContainEqual({ op: 'remove', path: expect.stringMatching(/nodeSelectorTerms\/1\/__proto__$/) });
  expect(JSON.stringify(termsOf(object).slice(2))).toBe(JSON.stringify([odd]));
  expect({}.polluted).toBeUndefined();
});

test('a label named constructor is absent unless a node has it', async () => {
  const requiringLabel = (operator) =>
    pod('p', { volumes: ephemerals(26), affinity: requiring(term({ key: 'constructor', operator })) });
  expect((await webhook.admit(requiringLabel('Exists'))).allowed).toBe(true);
  expect((await webhook.admit(requiringLabel('DoesNotExist'))).allowed).toBe(false);
});

test('a patch is withheld if its record would take the annotations past their limit', async () => {
  const result = await webhook.admit(pod('p', { claims: ['data'], annotations: { big: 'x'.repeat(256 * 1024 - 10) } }));
  expect(result).toMatchObject({ allowed: true, patch: [], ids: ['stowage/too-large'] });
});
