import { describe, expect, test } from 'vitest';
import {
  boundClaim,
  byHostname,
  byNodeName,
  HOSTNAME,
  isIn,
  localClaim,
  node,
  notIn,
} from '../../../support/objects.js';
import { pod, requiring, term, termsOf, times, ZONE } from '../../../support/objects.js';
import { recordOf, webhookOver } from '../../../support/webhook.js';

const TOPOLVM = 'topology.topolvm.io/node';
const nodes = ['a', 'b'].map((name) =>
  node(name, { labels: { [ZONE]: `zone-${name}`, [TOPOLVM]: name, 'x.io/node': 'all' } }),
);
const onA = localClaim('data', [byHostname('a')]);
const admit = (objects, spec = {}, config = {}) =>
  webhookOver([nodes, objects], config).admit(pod('p', { claims: ['data'], ...spec }));
const replica = { controller: { kind: 'ReplicaSet', name: 'r' } };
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
    [
      'node-scoped CSI',
      boundClaim('data', { driver: 'topolvm.io', terms: [term(isIn(TOPOLVM, 'a'))] }),
      [term(isIn(TOPOLVM, 'a'))],
    ],
    ['matchFields', localClaim('data', [byNodeName('b')]), [byNodeName('b')]],
    [
      'the old annotation',
      boundClaim('data', annotated(JSON.stringify(requiring(byHostname('a')).nodeAffinity))),
      [byHostname('a')],
    ],
    ['a volume of two nodes', localClaim('data', [byHostname('a', 'b')]), [byHostname('a'), byHostname('b')]],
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
    [
      'not NFS with the old annotation',
      boundClaim('data', {
        ...annotated(JSON.stringify(requiring(byHostname('gone')).nodeAffinity)),
        source: { nfs: {} },
      }),
      undefined,
    ],
  ])('%s', async (_, objects, terms) => {
    const { object, warnings } = await admit(objects);
    expect(termsOf(object)).toEqual(terms);
    expect(object.spec.nodeName).toBeUndefined();
    expect(warnings).toEqual([]);
  });

  test('not hostPath with no affinity, which gets a warning unless several nodes share it', async () => {
    const source = { hostPath: { path: '/x' } };
    const { object, warnings } = await admit(boundClaim('data', { source }));
    expect([termsOf(object), warnings]).toEqual([undefined, [expect.stringContaining('[local-volume/no-affinity]')]]);
    expect((await admit(boundClaim('data', { source, accessModes: ['ReadWriteMany'] }))).warnings).toEqual([]);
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
  test('both terms gain it, and a second pass changes nothing', async () => {
    const [first, second] = [isIn(ZONE, 'zone-a'), notIn(ZONE, 'zone-b')];
    const webhook = webhookOver([nodes, onA]);
    const { object } = await webhook.admit(
      pod('p', { claims: ['data'], affinity: requiring(term(first), term(second)), ...replica }),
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
  const apart = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: ZONE }] } };
  const controlledBy = (kind, apiVersion) => ({ controller: { kind, name: 'c', apiVersion } });
  describe.each([
    [
      'under a required spread',
      [],
      { ...replica, topologySpreadConstraints: [{ whenUnsatisfiable: 'DoNotSchedule' }] },
    ],
    ["on a Job's pod", [], controlledBy('Job', 'batch/v1')],
    ["on a DaemonSet's pod", [], controlledBy('DaemonSet', 'apps/v1')],
    ["on an unknown controller's pod", [], controlledBy('TaskRun', 'tekton.dev/v1')],
    ["on the pod of another group's StatefulSet", [], controlledBy('StatefulSet', 'apps.kruise.io/v1beta1')],
    ['on a gated pod', [], { ...replica, schedulingGates: [{ name: 'queue' }] }],
    ['on a cordoned node', [node('a', { unschedulable: true })], replica],
    ['on a node that Karpenter manages', [karpenter], {}],
    ['on a bare pod that may wait for other pods', [], { affinity: apart }],
    ['on a bare pod that waits for a claim', [], { claims: ['data', 'later'] }],
    ['with pin: when-needed', [], {}, { localVolume: { pin: 'when-needed' } }],
  ])('%s', (_, objects, spec, config = {}) => {
    test.each([[undefined], ['gke.io/optimize-utilization-scheduler']])(
      'is left out where the scheduler, named %s, enforces the volume',
      async (schedulerName) => {
        expect((await admit([objects, onA], { ...spec, schedulerName }, config)).patch).toEqual([]);
      },
    );

    test('is written where it does not', async () => {
      const { object } = await admit([objects, localClaim('data', [byNodeName('a')])], spec, config);
      expect(termsOf(object)).toEqual([byNodeName('a')]);
    });
  });

  test.each([
    ["a ReplicationController's pod", controlledBy('ReplicationController', 'v1')],
    ["a StatefulSet's pod", controlledBy('StatefulSet', 'apps/v1')],
    ['a pod that only prefers to spread', { topologySpreadConstraints: [{ whenUnsatisfiable: 'ScheduleAnyway' }] }],
  ])('is written as a spare on %s', async (_, spec) => {
    expect(termsOf((await admit(onA, spec)).object)).toEqual([byHostname('a')]);
  });

  test("as a spare, leaves a bare pod's own terms alone", async () => {
    expect((await admit(onA, { affinity: requiring(term(notIn(ZONE, 'x'))) })).patch).toEqual([]);
  });

  test.each(['linstor.csi.linbit.com', 'driver.longhorn.io', 'unknown.example.com'])(
    'as a spare, ties no bare pod to a volume that %s may move',
    async (driver) => {
      const movable = boundClaim('data', { driver, terms: [byHostname('a')] });
      expect((await admit(movable)).patch).toEqual([]);
      expect(termsOf((await admit(movable, replica)).object)).toEqual([byHostname('a')]);
    },
  );

  test('is left out, with a warning, when it would need too many terms', async () => {
    const affinity = requiring(...times(40, (i) => term(notIn(ZONE, `z${i}`))));
    const result = await admit(localClaim('data', [byNodeName('a'), byNodeName('b')]), { affinity });
    expect(result).toMatchObject({ allowed: true, patch: [], ids: ['local-volume/pin-too-large'] });
  });
});

describe('a restored pod', () => {
  const own = [term(notIn(ZONE, 'x'))];
  const restore = async (cluster, spec?) => {
    const { object } = await admit(onA, { ...replica, ...spec });
    expect(recordOf(object)).toHaveProperty('local-volume');
    return webhookOver(cluster).admit(object);
  };
  const withoutA = [nodes[1], boundClaim('data')];

  test('is pinned afresh to where its volume now is', async () => {
    const { object, allowed } = await restore([nodes, localClaim('data', [byHostname('b')])], {
      affinity: requiring(...own),
    });
    expect(allowed).toBe(true);
    expect(termsOf(object)).toEqual([term(notIn(ZONE, 'x'), isIn(HOSTNAME, 'b'))]);
  });

  test('loses the pin, and only the pin, when its node is not in this cluster', async () => {
    expect(termsOf((await restore(withoutA, { affinity: requiring(...own) })).object)).toEqual(own);
    const { object } = await restore(withoutA);
    expect(object.spec).toEqual(pod('p', { claims: ['data'] }).spec);
    expect(object.metadata.annotations).toEqual({});
  });

  test('keeps a pin that it can run with, or that is right though the node is away', async () => {
    expect((await restore([nodes, boundClaim('data')])).patch).toEqual([]);
    expect((await restore([nodes[1], onA])).patch).toEqual([]);
  });

  test('keeps a hostname rule that its author wrote', async () => {
    const { object } = await admit(onA, { ...replica, affinity: requiring(byHostname('a'), ...own) });
    expect(termsOf((await webhookOver(withoutA).admit(object)).object)[0]).toEqual(byHostname('a'));
  });
});

describe("a forged record sheds no policy's affinity", () => {
  const sandbox = byHostname('a');
  const naming = (claim) => [{ claim, volume: 'old' }];
  const onB = localClaim('data', [byHostname('b')]);
  const wide = term(isIn(ZONE, 'zone-a'), isIn(HOSTNAME, 'a', 'gone'), notIn(HOSTNAME, 'b'), isIn('x.io/node', 'all'));
  test.each([
    ['that the pod can run with', boundClaim('data'), naming('data'), sandbox, [sandbox]],
    ['while the claim does not exist', [], naming('data'), sandbox, [sandbox]],
    ['by naming no claim', onB, [], sandbox, [sandbox]],
    ["by naming another pod's claim", onB, naming('other'), sandbox, [sandbox]],
    [
      'by a rule of its own that nothing meets',
      boundClaim('data'),
      naming('data'),
      sandbox,
      [term(isIn(HOSTNAME, 'a'), isIn(ZONE, 'none'))],
    ],
    [
      'by naming only the node that is gone',
      boundClaim('data'),
      naming('data'),
      byHostname('gone'),
      [byHostname('gone'), sandbox],
    ],
    ['that is more than one node', onB, naming('data'), wide, [wide]],
  ])('%s', async (_, objects, claims, added, terms) => {
    const record = { version: 1, 'local-volume': { note: '', claims, added } };
    const annotations = { 'stowage.dev/patched': JSON.stringify(record) };
    expect(termsOf((await admit(objects, { annotations, affinity: requiring(...terms) })).object)).toEqual(terms);
  });
});
