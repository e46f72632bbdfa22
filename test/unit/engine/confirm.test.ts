import { describe, expect, test } from 'vitest';
import { laggingSource } from '../../support/lagging.js';
import { boundClaim, byHostname, EBS, ephemerals, localClaim, namespace, nodeTaking } from '../../support/objects.js';
import { pod, storageClass, termsOf, workload } from '../../support/objects.js';
import { webhookOver } from '../../support/webhook.js';

const nodes = [nodeTaking('a', 1), nodeTaking('b', 1), storageClass('gp3', EBS, { isDefault: true })];
const on = (name) => localClaim('data', [byHostname(name)]);
const withClaim = pod('p', { claims: ['data'] });

function lagging(cached, live, faults?) {
  const source = { ...laggingSource([nodes, cached], [nodes, live]), ...faults };
  return { ...webhookOver([], {}, { source }), reads: source.reads };
}

describe('a view that is behind', () => {
  test('a claim that it missed is pinned to', async () => {
    const { object, warnings } = await lagging([], on('b')).admit(withClaim);
    expect([termsOf(object), warnings]).toEqual([[byHostname('b')], []]);
  });

  test('a pin follows a volume that was replaced', async () => {
    expect(termsOf((await lagging(on('a'), on('b')).admit(withClaim)).object)).toEqual([byHostname('b')]);
  });

  test('a claim that is gone is not pinned to', async () => {
    expect((await lagging(on('a'), []).admit(withClaim)).patch).toEqual([]);
  });

  test('a denial is withdrawn when its claims have changed', async () => {
    const spec = { claims: ['data'], nodeName: 'b' };
    for (const object of [pod('p', spec), workload('Deployment', 'w', { pod: spec })]) {
      expect((await lagging(on('a'), on('a')).admit(object)).allowed).toBe(false);
      expect((await lagging(on('a'), on('b')).admit(object)).allowed).toBe(true);
    }
  });

  test('a namespace that has just opted out is heeded', async () => {
    const optedOut = namespace('default', { 'stowage.dev/mode': 'off' });
    expect((await lagging([], [optedOut]).admit(pod('p', { volumes: ephemerals(2) }))).allowed).toBe(true);
  });

  test('a pod that is neither pinned nor denied costs no read', async () => {
    const huge = boundClaim('data', { size: '1Ti' });
    const webhook = lagging(huge, huge);
    expect((await webhook.admit(pod('p', { claims: ['data'], securityContext: { fsGroup: 1 } }))).patch).toHaveLength(
      2,
    );
    expect(webhook.reads).toEqual([]);
  });
});

describe.each([
  ['the reads fail', { reader: () => ({ evidence: () => Promise.reject(new Error('429')) }) }, 'stowage/unconfirmed'],
  ['the view is stale', { staleness: () => 'no news of nodes' }, 'stowage/stale-view'],
])('when %s', (_, faults, id) => {
  const admit = (object) => lagging(on('a'), on('a'), faults).admit(object);

  test.each([
    ['pinned', withClaim],
    ['denied', pod('p', { claims: ['data'], nodeName: 'b' })],
  ])('a pod that would be %s is allowed unpatched, with a warning', async (_, object) => {
    expect(await admit(object)).toMatchObject({ allowed: true, patch: [], ids: [id] });
  });

  test('a pod with no volumes hears nothing of it', async () => {
    expect((await admit(pod('p'))).warnings).toEqual([]);
  });
});
