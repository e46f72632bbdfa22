import { once } from 'node:events';
import http from 'node:http';
import { json } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { binding, boundClaim, byHostname, byNodeName, claimTemplates, csiNode, EBS } from '../../support/objects.js';
import { ephemerals, INSTANCE_TYPE, isIn, localClaim, nodePool, nodeTaking, notIn } from '../../support/objects.js';
import { pod, requiring, storageClass, term, times, workload } from '../../support/objects.js';
import { applyPatch, asJson, patchOf, reviewOf, webhookOver } from '../../support/webhook.js';

// `npm run test:fuzz` raises this to 100,000.
const RUNS = Number(process.env.FUZZ_RUNS ?? 4000);
const CONNECTIONS = 8;

const cluster = [
  [
    nodeTaking('a', 2, { type: 's' }),
    nodeTaking('b', 9, { type: 'l' }),
    nodePool('np', [isIn(INSTANCE_TYPE, 'd3.8xlarge')]),
  ],
  [storageClass('gp3', EBS, { isDefault: true }), boundClaim('huge', { size: '1Ti' })],
  [localClaim('local', [byNodeName('b'), byHostname('a')]), pod('waiting', { claims: ['huge', 'local'] })],
];
const config = { limits: [{ driver: EBS, max: 8 }] };
const spec = {
  claims: ['huge', 'local'],
  volumes: ephemerals(2),
  securityContext: { fsGroup: 1 },
  affinity: requiring(term(notIn('x', 'y')), byNodeName('b')),
  tolerations: [{ key: 'k', operator: 'Exists' }],
  nodeSelector: {},
};

const ODD_VALUES = [
  ...[null, true, 0, -1, 1.5, 1e308, 2 ** 31, '', ' ', 'a', 'b', '../..', '\n\u0000', 'x'.repeat(300), '{"version":1}'],
  ...['__proto__', 'constructor', 'In', 'Gt', 'Always', 'async', 'UPDATE', 'DELETE', 'Pod', 'StatefulSet', 'CSINode'],
  ...[[], {}, [null], [[]], [{}], { name: 'v0' }, JSON.parse('{"__proto__": {"name": 1}, "toString": 1, "length": 9}')],
];

/** Every place in the value, as its parent and key. */
function placesIn(value, places = []) {
  if (typeof value !== 'object' || value === null) return places;
  for (const key of Object.keys(value)) {
    places.push([value, key]);
    placesIn(value[key], places);
  }
  return places;
}

function mutated(review, edits) {
  const copy = asJson(review);
  for (const [where, how, what] of edits) {
    const places = placesIn(copy);
    const [parent, key] = places[where % places.length];
    const [otherParent, otherKey] = places[what % places.length];
    if (how === 'replace') parent[key] = asJson(ODD_VALUES[what % ODD_VALUES.length]);
    else if (how === 'transplant') parent[key] = asJson(otherParent[otherKey]);
    else if (Array.isArray(parent)) parent.splice(Number(key), ...(how === 'remove' ? [1] : [0, asJson(parent[key])]));
    else delete parent[key];
  }
  return copy;
}

test(
  `${RUNS} seeded mutations of valid reviews: no 5xx, no internal error, no patch that fails`,
  { timeout: 600_000 },
  async () => {
    const webhook = webhookOver(cluster, config, { env: { STOWAGE_IMAGE: 'stowage:test' } });
    const async = pod('p', { ...spec, annotations: { 'stowage.dev/ownership': 'async' } });
    const capped = (await webhook.admit(csiNode('a', { [EBS]: 99 }))).object;
    const set = workload('StatefulSet', 'db', { replicas: 3, pod: spec, templates: claimTemplates(9) });
    const valid = [
      ...[pod('p', spec), async, (await webhook.admit(async)).object].flatMap((each) => [
        ['mutate', reviewOf(each)],
        ['validate', reviewOf(each)],
      ]),
      ['mutate', reviewOf({ ...capped, spec: csiNode('a', { [EBS]: 99 }).spec }, { oldObject: capped })],
      ['validate', reviewOf(set)],
      ['validate', reviewOf(set, { oldObject: set })],
      ['validate', reviewOf(workload('CronJob', 'cron', { pod: spec }))],
      ['validate', reviewOf(binding('waiting', 'b'))],
    ];

    const server = webhook.app.listen(0, '127.0.0.1');
    await once(server, 'listening');
    const agent = new http.Agent({ keepAlive: true });
    onTestFinished(() => (agent.destroy(), void server.close()));
    const target = {
      agent,
      host: '127.0.0.1',
      port: server.address().port,
      headers: { 'content-type': 'application/json' },
    };

    const place = fc.noBias(fc.nat());
    const edit = fc.tuple(place, fc.constantFrom('replace', 'transplant', 'remove', 'repeat'), place);
    const cases = fc.sample(fc.tuple(fc.constantFrom(...valid), fc.array(edit, { minLength: 1, maxLength: 3 })), {
      seed: 20260102,
      numRuns: RUNS,
    });
    const seen = { refused: 0, patched: 0, denied: 0, unreadable: 0 };
    const work = async () => {
      while (cases.length > 0) {
        const [[hook, original], edits] = cases.pop();
        const review = mutated(original, edits);
        const body = JSON.stringify(review);
        const [answer] = await once(
          http.request({ ...target, method: 'POST', path: `/${hook}` }).end(body),
          'response',
        );
        const { response } = await json(answer);
        expect([200, 400], body).toContain(answer.statusCode);
        expect(response?.auditAnnotations?.['stowage.internal-error'] && response.warnings, body).toBeUndefined();
        if (response?.patch) expect(() => applyPatch(review.request.object, patchOf(response)), body).not.toThrow();
        seen.refused += Number(!response);
        seen.patched += Number(!!response?.patch);
        seen.denied += Number(response?.allowed === false);
        seen.unreadable += Number(!!response?.auditAnnotations?.['stowage.unreadable']);
      }
    };
    await Promise.all(times(CONNECTIONS, work));
    for (const [outcome, count] of Object.entries(seen)) expect(count, outcome).toBeGreaterThan(RUNS / 200);
  },
);
