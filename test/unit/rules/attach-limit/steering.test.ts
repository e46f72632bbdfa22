import { describe, expect, test } from 'vitest';
import { parseConfig } from '../../../../webhook/engine/index.js';
import { findStaleExclusion } from '../../../../webhook/rules/attach-limit/stale-exclusion.js';
import { PODS } from '../../../../webhook/view/index.js';
import {
  boundClaim,
  EBS,
  ephemerals,
  HOSTNAME,
  INSTANCE_TYPE,
  nodeTaking,
  notIn,
  pod,
} from '../../../support/objects.js';
import { requiring, storageClass, term, termsOf, times, ZONE } from '../../../support/objects.js';
import { recordOf, viewOf, webhookOver } from '../../../support/webhook.js';

const gp3 = storageClass('gp3', EBS, { isDefault: true });
const mixed = [nodeTaking('a', 2, { type: 'd3.8xlarge' }), nodeTaking('b', 25, { type: 'm5.large' })];
/** The scheduler sees no count here: the small node's limit comes from the catalog. */
const uncounted = [nodeTaking('a', null, { type: 'd3.8xlarge' }), mixed[1]];
const over = (nodes, config?) => webhookOver([gp3, nodes], config);
const needing = (n, spec?) => pod('p', { volumes: ephemerals(n), ...spec });

describe('steering', () => {
  test('excludes the instance type that is too small, once', async () => {
    const webhook = over(mixed);
    const { object, warnings } = await webhook.admit(needing(4));
    expect(termsOf(object)).toEqual([term(notIn(INSTANCE_TYPE, 'd3.8xlarge'))]);
    expect(recordOf(object)['attach-limit'].note).toBe(
      'kept off d3.8xlarge: it needs 4 ebs.csi.aws.com volumes on one node, and those take at most 2 (d3.8xlarge, reported by CSINode).',
    );
    expect(warnings).toEqual([]);
    expect((await webhook.admit(object)).patch).toEqual([]);
  });

  test('narrows every term, and keeps the rest of the affinity', async () => {
    const own = [term(notIn(ZONE, 'x')), term(notIn(ZONE, 'y'))];
    const affinity = { ...requiring(...own), podAntiAffinity: { future: true } };
    affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution = [{ weight: 1, preference: own[0] }];
    const { object } = await over(mixed).admit(needing(4, { affinity, controller: { kind: 'Job', name: 'j' } }));
    const exclusion = notIn(INSTANCE_TYPE, 'd3.8xlarge');
    expect(termsOf(object)).toEqual([term(notIn(ZONE, 'x'), exclusion), term(notIn(ZONE, 'y'), exclusion)]);
    expect(object.spec.affinity).toMatchObject({
      podAntiAffinity: { future: true },
      nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: own[0] }] },
    });
  });

  test('excludes by the label that a declared limit selects', async () => {
    const nodes = ['old', 'new'].map((pool) => nodeTaking(pool, 25, { type: 'same', labels: { pool } }));
    const webhook = over(nodes, { limits: [{ driver: EBS, nodeSelector: { pool: 'old' }, max: 3 }] });
    const { object } = await webhook.admit(needing(4));
    expect(termsOf(object)).toEqual([term(notIn('pool', 'old'))]);
    expect((await webhook.admit(object)).patch).toEqual([]);
  });

  const spread = (extra) => ({
    topologySpreadConstraints: [{ minDomains: 2, whenUnsatisfiable: 'DoNotSchedule', ...extra }],
  });
  test.each([
    [
      'nodes of one type differ',
      [nodeTaking('a', 9, { type: 't' }), nodeTaking('b', 9, { type: 't' })],
      {},
      { limits: [{ driver: EBS, nodeSelector: { [HOSTNAME]: 'a' }, max: 2 }] },
      'Select the larger nodes by a label.',
    ],
    [
      'the nodes have no type',
      [nodeTaking('a', 9), nodeTaking('b', 9, { labels: { pool: 'x' } })],
      {},
      {
        limits: [
          { driver: EBS, nodeSelector: { pool: 'x' }, max: 9 },
          { driver: EBS, max: 2 },
        ],
      },
      'Select the larger nodes by a label.',
    ],
    [
      'only a hostname tells them apart',
      [nodeTaking('a', 9), nodeTaking('b', 9)],
      {},
      { limits: [{ driver: EBS, nodeSelector: { [HOSTNAME]: 'a' }, max: 2 }] },
      'Select the larger nodes by a label.',
    ],
    ['the pod spreads with minDomains', uncounted, spread(), {}, 'Excluding those could break its minDomains.'],
    ['the pod is gated', uncounted, { schedulingGates: [{ name: 'queue' }] }, {}, 'A gated pod is not steered'],
    [
      'a tainted large node has the same type',
      [...uncounted, nodeTaking('c', 9, { type: 'd3.8xlarge', taints: [{ key: 'x', effect: 'NoSchedule' }] })],
      {},
      {},
      'Select the larger nodes by a label.',
    ],
  ])('only warns when %s', async (_, nodes, spec, config, remedy) => {
    const { patch, warnings } = await over(nodes, config).admit(needing(4, spec));
    expect(patch).toEqual([]);
    expect(warnings).toEqual([
      expect.stringMatching(
        /^attach-limit: needs 4 .* but 1 node that it can run on takes at most 2 \(.*some-too-small]$/,
      ),
    ]);
    expect(warnings[0]).toContain(remedy);
  });

  test('says nothing of small nodes that it cannot exclude, where the scheduler avoids them', async () => {
    expect(await over([nodeTaking('a', 2), nodeTaking('b', 9)]).admit(needing(4))).toMatchObject({
      patch: [],
      warnings: [],
    });
  });

  test('minDomains that ignores affinity is no obstacle', async () => {
    const { object } = await over(uncounted).admit(needing(4, spread({ nodeAffinityPolicy: 'Ignore' })));
    expect(termsOf(object)).toHaveLength(1);
  });

  test.each([
    ['under a required spread', spread({ minDomains: undefined })],
    ['on a bare pod with terms of its own', { affinity: requiring(term(notIn(ZONE, 'x'))) }],
  ])('%s, is left to a scheduler that sees the limit', async (_, spec) => {
    expect(await over(mixed).admit(needing(4, spec))).toMatchObject({ patch: [], warnings: [] });
    expect(recordOf((await over(uncounted).admit(needing(4, spec))).object)).toHaveProperty('attach-limit');
  });

  test('a full or cordoned node is never written into the affinity', async () => {
    const nodes = [nodeTaking('a', 4, { type: 'x' }), nodeTaking('b', 4, { type: 'y', unschedulable: true })];
    const occupant = pod('busy', { nodeName: 'a', volumes: [{ name: 'd', awsElasticBlockStore: { volumeID: 'v' } }] });
    expect(await over([nodes, occupant]).admit(needing(4))).toMatchObject({ patch: [], ids: ['attach-limit/no-room'] });
  });

  test('the patch stays small among many types, and a warning covers the rest', async () => {
    const webhook = over([times(50, (i) => nodeTaking(`n${i}`, 9, { type: `t${i}` })), mixed[1]], {
      limits: [
        { driver: EBS, nodeSelector: { [INSTANCE_TYPE]: 'm5.large' }, max: 25 },
        { driver: EBS, max: 2 },
      ],
    });
    const { object, ids } = await webhook.admit(needing(4));
    expect(termsOf(object)[0].matchExpressions[0].values).toHaveLength(32);
    expect(ids).toEqual(['attach-limit/some-too-small']);
    expect((await webhook.admit(object)).patch).toEqual([]);
  });
});

describe('an earlier exclusion', () => {
  const three = [...mixed, nodeTaking('c', 4, { type: 'medium' })];

  test('grows when a later webhook adds a claim', async () => {
    const webhook = over(three);
    const { object } = await webhook.admit(needing(4));
    object.spec.volumes = ephemerals(5);
    const again = await webhook.admit(object);
    expect(termsOf(again.object)).toEqual([term(notIn(INSTANCE_TYPE, 'd3.8xlarge'), notIn(INSTANCE_TYPE, 'medium'))]);
  });

  test("is never taken back, since a forged record could name a policy's", async () => {
    const policy = term(notIn('tenant', 'bank'), notIn(INSTANCE_TYPE, 'm5.large'));
    const excluded = policy.matchExpressions.map(({ key, values }) => ({ key, values }));
    const annotations = {
      'stowage.dev/patched': JSON.stringify({ version: 1, 'attach-limit': { note: '', excluded } }),
    };
    expect((await over(mixed).admit(needing(1, { annotations, affinity: requiring(policy) }))).patch).toEqual([]);
  });
});

describe('an exclusion is outdated', () => {
  const larger = (options?) => nodeTaking('c', 4, { type: 'd3.8xlarge', ...options });
  const claims = times(4, (n) => `data-${n}`);
  const bound = claims.map((name) => boundClaim(name));
  async function evictionBeside(objects, config = {}, edit = (object) => object) {
    const { object } = await over([mixed, bound]).admit(pod('p', { claims }));
    const view = viewOf([mixed, bound, objects, edit(object)]);
    return findStaleExclusion(view.get(PODS, 'p', 'default'), view, parseConfig(config));
  }

  test('once a node of that type has room, and the next pod is then not kept off it', async () => {
    expect((await evictionBeside(larger())).evicted.text).toContain('was kept off nodes like c,');
    expect((await over([mixed, bound, larger()]).admit(pod('p', { claims }))).patch).toEqual([]);
    expect((await evictionBeside(larger(), { learn: { evictStuckPods: false } })).obstacle).toBeDefined();
  });

  test.each([
    ['by itself', []],
    ['beside a node that is full', [larger(), boundClaim('other'), pod('other', { claims: ['other'], nodeName: 'c' })]],
    [
      'beside a node that is declared to take less',
      larger(),
      { limits: [{ driver: EBS, nodeSelector: { [HOSTNAME]: 'c' }, max: 3 }] },
    ],
    [
      'for a record that the pod does not bear out',
      larger(),
      {},
      (object) => ({ ...object, spec: { ...object.spec, affinity: requiring(term(notIn(ZONE, 'x'))) } }),
    ],
  ])('not %s', async (_, ...args) => {
    expect(await evictionBeside(...args)).toBeUndefined();
  });
});
