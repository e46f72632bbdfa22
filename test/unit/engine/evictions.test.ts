import { expect, test } from 'vitest';
import { Engine, isDryRun, parseConfig } from '../../../webhook/engine/index.js';
import * as make from '../../support/objects.js';
import { asJson, evictionOf, viewOf } from '../../support/webhook.js';

const { amongReplicas, boundClaim, byHostname, isIn, localClaim, nodeTaking, pod, term, ZONE } = make;

const inZone = (name, limit = 9, options?) => nodeTaking(name, limit, { labels: { [ZONE]: name[0] }, ...options });
const zonal = boundClaim('data', { terms: [term(isIn(ZONE, 'a'))] });
const controller = { kind: 'StatefulSet', name: 'db' };
const db = (options?) =>
  pod('db-0', { nodeName: 'a1', claims: ['data'], labels: { app: 'db' }, controller, ...options });
const apart = { affinity: amongReplicas('podAntiAffinity', 'db') };
const sibling = (labels) => [
  boundClaim('other'),
  pod('db-1', { nodeName: 'a2', claims: ['other'], labels, controller }),
];

async function evict(objects, { config, read } = {}) {
  const all = asJson([inZone('a1'), inZone('b1'), objects]).flat(Infinity);
  const reads = [];
  const find = async ({ kind }, name) => (
    reads.push(name),
    all.find((each) => each.kind === kind && each.metadata.name === name)
  );
  const engine = new Engine(
    { view: viewOf(all.filter(({ kind }) => kind !== 'StatefulSet')), reader: () => ({ find: read ?? find }) },
    parseConfig(config),
  );
  const { findings } = await engine.validate(evictionOf('db-0').request);
  return { said: findings.map(({ id, effect }) => `${id} ${effect}`), text: findings[0]?.text, reads };
}

test.each([
  [
    'a local volume',
    [localClaim('data', [byHostname('a1')]), db(), make.nodePool('any', [])],
    'is a local volume on node a1',
  ],
  ['the last node of its zone', [zonal, db()], 'and no other node has that'],
  ['a full node beside it', [zonal, db(), inZone('a2', 1), sibling()], 'node a2, with none free'],
  ['a cordoned node beside it', [zonal, db(), inZone('a2', 9, { unschedulable: true })], 'which is cordoned'],
  ['a replica on the node beside it', [zonal, db(apart), inZone('a2'), sibling({ app: 'db' })], 'anti-affinity'],
])('an eviction gets a warning for %s', async (_, objects, text) => {
  expect(await evict(objects)).toMatchObject({ said: ['plan/last-node warned'], text: expect.stringContaining(text) });
});

test.each([
  ['another node in its zone', [zonal, db(), inZone('a2')]],
  ['a pool', [zonal, db(), make.nodePool('any', [])]],
  [
    'a tainted node that it tolerates',
    [
      zonal,
      db({ tolerations: [{ key: 'db', operator: 'Exists' }] }),
      inZone('a2', 9, { taints: [{ key: 'db', effect: 'NoSchedule' }] }),
    ],
  ],
  ['a replica that its anti-affinity does not select', [zonal, db(apart), inZone('a2'), sibling({ app: 'backup' })]],
  [
    'affinity for pods that a review does not know',
    [zonal, db({ affinity: amongReplicas('podAffinity', 'agent') }), inZone('a2')],
  ],
  [
    'a template that selects other nodes by now',
    [
      boundClaim('data'),
      db({ nodeSelector: { [ZONE]: 'a' } }),
      make.workload('StatefulSet', 'db', { pod: { nodeSelector: { [ZONE]: 'b' } } }),
    ],
  ],
  ["a DaemonSet's pod", [zonal, db({ controller: { kind: 'DaemonSet', name: 'db' } })]],
  ['the ID under `ignore`', [zonal, db()], { ignore: ['plan/last-node'] }],
  ['a namespace that is off', [zonal, db(), make.namespace('default', { 'stowage.dev/mode': 'off' })]],
])('an eviction gets no warning with %s', async (_, objects, config?) => {
  expect((await evict(objects, { config })).said).toEqual([]);
});

test('a pod without volumes costs no read, and a failed read fails open', async () => {
  expect(await evict([db({ claims: [] })])).toMatchObject({ said: [], reads: [] });
  const read = () => Promise.reject(new Error('refused'));
  expect((await evict([zonal, db()], { read })).said).toEqual(['stowage/unconfirmed unchecked']);
});

test("a dry run is known by the Eviction's deleteOptions", () => {
  const options = [undefined, {}, { dryRun: [] }, { dryRun: ['All'] }];
  expect(options.map((each) => isDryRun(evictionOf('db-0', each).request))).toEqual([false, false, false, true]);
});
