import { describe, expect, onTestFinished, test } from 'vitest';
import { boundClaim, byHostname, byNodeName, isIn, localClaim, namespace, nodeTaking } from '../../support/objects.js';
import { notIn, pod, requiring, term, ZONE } from '../../support/objects.js';
import { boundClaims, names } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const cluster = [
  nodeTaking('a', 25, { type: 'm5.large' }),
  nodeTaking('small', null, { type: 'd3.8xlarge' }),
  localClaim('spare', [byHostname('a')]),
  localClaim('needed', [byNodeName('a')]),
  boundClaim('huge', { size: '500Gi' }),
  boundClaims(names(4)),
];
const affinity = requiring(term(notIn(ZONE, 'x')), term(notIn(ZONE, 'y')));
const oldRecord = { note: 'n', claims: [{ claim: 'spare', volume: 'old' }], added: byHostname('gone') };
const asAsync = {
  claims: ['huge'],
  annotations: { 'stowage.dev/ownership': 'async' },
  initContainers: [{ name: 'setup', image: 'setup' }],
  securityContext: { fsGroup: 7, supplementalGroups: [3] },
};

/** By name, with whether Stowage patches it. */
const PODS = {
  'spare-pin': [{ claims: ['spare'] }, true],
  'own-terms': [{ claims: ['spare'], affinity }, false],
  'needed-pin': [{ claims: ['needed'], affinity }, true],
  steered: [{ claims: names(4), affinity }, true],
  'pinned-and-async': [{ ...asAsync, claims: ['needed', 'huge'], affinity }, true],
  async: [asAsync, true],
  always: [
    { claims: ['huge'], securityContext: { fsGroup: 7, supplementalGroups: [3], fsGroupChangePolicy: 'Always' } },
    true,
  ],
  restored: [
    {
      claims: ['spare'],
      annotations: { 'stowage.dev/patched': JSON.stringify({ version: 1, 'local-volume': oldRecord }) },
      affinity: requiring(byHostname('gone')),
    },
    true,
  ],
};
// No scheduler takes them, so that none becomes another's earlier writer.
const podNamed = (name, changes?) => pod(name, { ...PODS[name][0], schedulerName: 'by-hand', ...changes });
const all = { apiVersion: 'v1', kind: 'List', items: Object.keys(PODS).map((name) => podNamed(name)) };
const stored = async () =>
  (await lab.api.list('Pod')).map(({ metadata, spec }) => [
    metadata.name,
    spec,
    metadata.annotations?.['stowage.dev/patched'],
  ]);

export function defineReapplyTests({ given, hasStowage }) {
  describe("a bare pod's manifest", () => {
    const overrideAlways = (value) =>
      lab.api.patch(namespace('default'), { metadata: { labels: { 'stowage.dev/override-always': value } } });

    test.each([
      ['client-side', [], []],
      ['server-side', ['--server-side'], ['--server-side']],
      ['client-side and then server-side', [], ['--server-side']],
    ])('can be applied twice, %s', async (_, first, second) => {
      await overrideAlways('true');
      onTestFinished(() => overrideAlways(null));
      await given(cluster);
      expect(await lab.apply(all, ...first)).toMatchObject({ code: 0 });
      const before = await stored();
      const isPatched = ([name, , record]) => record !== PODS[name][0].annotations?.['stowage.dev/patched'];
      expect(before.map(isPatched)).toEqual(before.map(([name]) => hasStowage && PODS[name][1]));

      expect(await lab.apply(all, ...second)).toMatchObject({ code: 0, stderr: '' });

      expect(await stored()).toEqual(before);
    });

    test('is still refused when it changes an immutable field', async () => {
      await given(cluster);
      const changes = {
        'needed-pin': { affinity: requiring(term(isIn(ZONE, 'z'))) },
        steered: { affinity: requiring(term(notIn(ZONE, 'x'))) },
        async: { securityContext: { fsGroup: 8, supplementalGroups: [3] } },
      };
      for (const [name, change] of Object.entries(changes)) {
        await lab.apply(podNamed(name));
        expect((await lab.apply(podNamed(name, change))).stderr, name).toContain('pod updates may not change fields');
      }
    });
  });
}
