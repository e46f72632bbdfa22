import { once } from 'node:events';
import http from 'node:http';
import { json } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { ADAPTERS } from '../../../webhook/workloads/index.js';
import { times } from '../../support/objects.js';
import { applyPatch, asJson, patchOf } from '../../support/webhook.js';
import { fuzzedWebhook, seedGroups } from './fuzz-seeds.js';

// `npm run test:fuzz` raises this to 100,000.
const RUNS = Number(process.env.FUZZ_RUNS ?? 3000);
const SEED = Number(process.env.FUZZ_SEED ?? 20260102);
const CONNECTIONS = 8;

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

const allSeeds = async (webhook) => (await seedGroups(webhook)).flatMap(({ seeds }) => seeds);

const subjectOf = ({ operation, kind, resource, subResource }) =>
  subResource === 'scale' ? `scale ${resource.group}/${resource.resource}` : `${operation} ${kind.group}/${kind.kind}`;

test('every workload kind has seed reviews, and so has its scale if that is judged', async () => {
  const seeded = (await allSeeds(fuzzedWebhook())).map(({ review }) => subjectOf(review.request));
  const needed = ADAPTERS.flatMap(({ group, kind, plural, isScalable }) => [
    `CREATE ${group}/${kind}`,
    `UPDATE ${group}/${kind}`,
    ...(isScalable ? [`scale ${group}/${plural}`] : []),
  ]);
  expect(needed.filter((subject) => !seeded.includes(subject))).toEqual([]);
});

// Mutations of a review that Stowage passes over would test nothing.
test('every kind of seed review gets a finding or a patch', async () => {
  const webhook = fuzzedWebhook();
  const isJudged = {};
  for (const { hook, review } of await allSeeds(webhook)) {
    const { patch, auditAnnotations } = await webhook[hook](
      review.request.object ?? review.request.oldObject,
      review.request,
    );
    expect(Object.values(auditAnnotations ?? {}), JSON.stringify(review)).not.toContain('unchecked');
    isJudged[`${hook} ${subjectOf(review.request)}`] ||= !!(patch ?? auditAnnotations);
  }
  expect(Object.keys(isJudged).filter((subject) => !isJudged[subject])).toEqual([]);
});

test(
  `${RUNS} mutations of valid reviews from seed ${SEED}: no 5xx, no internal error, no patch that fails`,
  { timeout: 600_000 },
  async () => {
    const webhook = fuzzedWebhook();
    const groups = await seedGroups(webhook);
    const valid = fc.oneof(...groups.map(({ weight, seeds }) => ({ weight, arbitrary: fc.constantFrom(...seeds) })));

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
    const cases = fc.sample(fc.tuple(fc.noBias(valid), fc.array(edit, { minLength: 1, maxLength: 3 })), {
      seed: SEED,
      numRuns: RUNS,
    });
    const seen = { refused: 0, patched: 0, denied: 0, unreadable: 0 };
    const work = async () => {
      while (cases.length > 0) {
        const [{ hook, review: original }, edits] = cases.pop();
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
