import { describe, expect, test } from 'vitest';
import { boundClaim, byHostname, byNodeName, HOSTNAME, isIn, localClaim, node, notIn } from '../../support/objects.js';
import { pod, requiring, term, termsOf, times, ZONE } from '../../support/objects.js';
import { recordOf, webhookOver } from '../../support/webhook.js';

const TOPOLVM = 'topology.topolvm.io/node';
const nodes = ['a', 'b'].map((name) =>
  node(name, { labels: { [ZONE]: `zone-${name}`, [TOPOLVM]: name, 'x.io/node': 'all' } }),
);
const onA = localClaim('data', [byHostname('a')]);
const admit = (objects, spec = {}, config = {}) =>
  webhookOver([nodes, objects], config).admit(pod('p', { claims: ['data'], ...spec }));
const annotated = (value) => ({
  source: { hostPath: { path: '/x' } },
  volumeAnnotations: { 'volume.alpha.kubernetes.io/node-affinity': value },
});

describe('which volumes are pinned to', () => {
  test.each([
    ['local', onA, [byHostname('a')]],
    [
      'hostPath',
      boundClaim('data', { source: { hostPath: { path: '/x' } }, terms: [byHostname('b')] }),
      [byHostname('b')],
    ],
    ['node-scoped CSI', boundClaim('data', { terms: [term(isIn(TOPOLVM, 'a'))] }), [term(isIn(TOPOLVM, 'a'))]],
    ['scenario 14: matchFields', localClaim('data', [byNodeName('b')]), [byNodeName('b')]],
    [
      'the old annotation',
      boundClaim('data', annotated(JSON.stringify(requiring(byHostname('a')).nodeAffinity))),
      [byHostname('a')],
    ],
    ['a replicated volume', boundClaim('data', { terms: [byHostname('a', 'b')] }), [byHostname('a'), byHostname('b')]],
    [
      'one that repeats its zone',
      localClaim('data', [term(isIn(ZONE, 'zone-a'), isIn(HOSTNAME, 'a'))]),
      [byHostname('a')],
    ],
    [
      'not a zonal disk, even with one node in the zone',
      boundClaim('data', { terms: [term(isIn(ZONE, 'zone-a'))] }),
      undefined,
    ],
    ['not a label that many nodes share', boundClaim('data', { terms: [term(isIn('x.io/node', 'all'))] }), undefined],
    ['not hostPath with no affinity', boundClaim('data', { source: { hostPath: { path: '/x' } } }), undefined],
  ])('%s', async (_, objects, terms) => {
    const { object, warnings } = await admit(objects);
    expect(termsOf(object)).toEqual(terms);
    expect(object.spec.nodeName).toBeUndefined();
    expect(warnings).toEqual([]);
  });

  test.each([['{oops'], [JSON.stringify(requiring(term(isIn(HOSTNAME))).nodeAffinity)]])(
    'an annotation that would make the pod invalid is reported: %s',
    async (value) => {
      expect(await admit(boundClaim('data', annotated(value)))).toMatchObject({
        patch: [],
        ids: ['local-volume/bad-annotation'],
      });
    },
  );

  test('a terminating claim is left alone', async () => {
    const [volume, claim] = localClaim('data', [byNodeName('a')]);
    claim.metadata.deletionTimestamp = '2026-01-01T00:00:00Z';
    expect(await admit([volume, claim], { nodeSelector: { [HOSTNAME]: 'b' } })).toMatchObject({
      allowed: true,
      patch: [],
    });
  });
});

describe('the pin', () => {
  test('scenario 13: both terms gain it, and a second pass changes nothing', async () => {
    const [first, second] = [isIn(ZONE, 'zone-a'), notIn(ZONE, 'zone-b')];
    const webhook = webhookOver([nodes, onA]);
    const { object } = await webhook.admit(
      pod('p', { claims: ['data'], affinity: requiring(term(first), term(second)) }),
    );
    expect(termsOf(object)).toEqual([term(first, isIn(HOSTNAME, 'a')), term(second, isIn(HOSTNAME, 'a'))]);
    expect(recordOf(object)).toEqual({
      version: 1,
      'local-volume': {
        note: 'pinned to node a, for the local volume of claim data.',
        claims: [{ claim: 'data', volume: 'pv-data' }],
        added: byHostname('a'),
      },
    });
    expect((await webhook.admit(object)).patch).toEqual([]);
  });

  test('is not repeated where the pod already has it', async () => {
    expect((await admit(onA, { affinity: requiring(byHostname('a')) })).patch).toEqual([]);
  });

  const karpenter = node('a', { labels: { 'karpenter.sh/nodepool': 'default' } });
  describe.each([
    [
      'scenario 24: with minDomains',
      [],
      { topologySpreadConstraints: [{ minDomains: 2, whenUnsatisfiable: 'DoNotSchedule' }] },
      {},
    ],
    ["on a Job's pod", [], { controller: { kind: 'Job', name: 'j' } }, {}],
    ['on a node that Karpenter manages', [karpenter], {}, {}],
    ['with pin: when-needed', [], {}, { localVolume: { pin: 'when-needed' } }],
  ])('%s', (_, objects, spec, config) => {
    test('is left out where the scheduler enforces the volume', async () => {
      expect((await admit([objects, onA], spec, config)).patch).toEqual([]);
    });

    test('is written where it does not', async () => {
      const byField = await admit([objects, localClaim('data', [byNodeName('a')])], spec, config);
      const otherScheduler = await admit([objects, onA], { ...spec, schedulerName: 'other' }, config);
      expect([termsOf(byField.object), termsOf(otherScheduler.object)]).toEqual([[byNodeName('a')], [byHostname('a')]]);
    });
  });

  test('is left out, with a warning, when it would need too many terms', async () => {
    const affinity = requiring(...times(40, (i) => term(notIn(ZONE, `z${i}`))));
    const result = await admit(localClaim('data', [byNodeName('a'), byNodeName('b')]), { affinity });
    expect(result).toMatchObject({ allowed: true, patch: [], ids: ['local-volume/pin-too-large'] });
  });
});

describe('a restored pod', () => {
  const own = [term(notIn(ZONE, 'x'))];
  const restore = async (objects, spec?) => {
    const { object } = await admit(onA, spec);
    return webhookOver([nodes, objects]).admit(object);
  };

  test('is pinned afresh to where its volume now is', async () => {
    const { object, allowed } = await restore(localClaim('data', [byHostname('b')]), { affinity: requiring(...own) });
    expect(allowed).toBe(true);
    expect(termsOf(object)).toEqual([term(notIn(ZONE, 'x'), isIn(HOSTNAME, 'b'))]);
  });

  test('loses the pin, and only the pin, when its volume is no longer local', async () => {
    expect(termsOf((await restore(boundClaim('data'), { affinity: requiring(...own) })).object)).toEqual(own);
    const { object } = await restore(boundClaim('data'));
    expect(object.spec).toEqual(pod('p', { claims: ['data'] }).spec);
    expect(object.metadata.annotations).toEqual({});
  });

  test('keeps a hostname rule that its author wrote', async () => {
    const { object } = await restore(boundClaim('data'), { affinity: requiring(byHostname('a'), ...own) });
    expect(termsOf(object)[0]).toEqual(byHostname('a'));
  });

  test('cannot use a forged record to shed a policy', async () => {
    const policy = term(isIn(ZONE, 'zone-a'), isIn(HOSTNAME, 'a', 'b'), notIn(HOSTNAME, 'b'), isIn('x.io/node', 'all'));
    const record = { version: 1, 'local-volume': { note: '', claims: [], added: policy } };
    const annotations = { 'stowage.dev/patched': JSON.stringify(record) };
    expect(termsOf((await admit(boundClaim('data'), { annotations, affinity: requiring(policy) })).object)).toEqual([
      policy,
    ]);
  });
});
