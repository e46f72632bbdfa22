import { describe, expect, test } from 'vitest';
import { parseConfig, podSubject } from '../../../../webhook/engine/index.js';
import { outdatedCaps } from '../../../../webhook/rules/attach-limit/cap.js';
import { findRefusedPods, hasRecentEviction, noteEviction, planMoves } from '../../../../webhook/rules/index.js';
import { toPodRecord } from '../../../../webhook/view/index.js';
import { replacesAtNoCost } from '../../../../webhook/workloads/index.js';
import { EBS_IS_FULL } from '../../../support/attach-errors.js';
import { karpenterPool } from '../../../support/autoscalers.js';
import {
  amongReplicas,
  attachment,
  binding,
  boundClaim,
  byHostname,
  createdAgo,
  EBS,
} from '../../../support/objects.js';
import {
  ephemerals,
  learnedNode,
  node,
  nodeTaking,
  pod,
  storageClass,
  times,
  workload,
} from '../../../support/objects.js';
import { asJson, viewOf, webhookOver } from '../../../support/webhook.js';

const config = parseConfig();
const gp3 = storageClass('gp3', EBS, { isDefault: true });
const SET = { controller: { kind: 'StatefulSet', name: 'db' } };
const full = learnedNode('a', 260, 2, { type: 'big' });
const spare = nodeTaking('b', 260, { type: 'big' });
const capped = (objects = []) => [full[0], outdatedCaps(viewOf([full, objects]), config, true)[0].apply(full[1])];
const filling = times(2, (i) => [boundClaim(`old-${i}`), pod(`old-${i}`, { claims: [`old-${i}`], nodeName: 'a' })]);
const recent = { ...karpenterPool('np', []), status: { nodes: 1 } };

describe('a new pod, where a node is at its learned limit and not capped', () => {
  const admit = (spec?, objects = spare) =>
    webhookOver([gp3, full, filling, objects]).admit(pod('p', { volumes: ephemerals(1), ...spec }));
  const preferencesOf = ({ spec }) => spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution;
  const awayFromA = {
    weight: 100,
    preference: { matchFields: [{ key: 'metadata.name', operator: 'NotIn', values: ['a'] }] },
  };
  const own = { weight: 7, preference: byHostname('b') };
  const preferring = { affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [own] } } };

  test('of a controller prefers other nodes, keeps its own preferences, and is patched once', async () => {
    const { object, warnings } = await admit({ ...SET, ...preferring });
    expect([preferencesOf(object), warnings]).toEqual([[own, awayFromA], []]);
    expect((await webhookOver([gp3, full, filling, spare]).admit(object)).patch).toEqual([]);
    expect(preferencesOf((await admit(SET, [spare, recent])).object)).toEqual([awayFromA]);
  });

  test.each([
    ['is bare', {}, spare],
    ['belongs to a DaemonSet', { controller: { kind: 'DaemonSet', name: 'd' } }, spare],
    ['would be ignored by a Karpenter before 1.5', SET, [spare, karpenterPool('np', [])]],
    ["would lose its own preference in Karpenter's eyes", { ...SET, ...preferring }, [spare, recent]],
  ])('is only warned if it %s', async (_, spec, objects) => {
    expect(await admit(spec, objects)).toMatchObject({ allowed: true, patch: [], ids: ['attach-limit/learned'] });
  });

  test('prefers other nodes while the refused attachment of the pod before it is still there', async () => {
    const left = { ...attachment('left', 'a', 'pv-data'), status: { attachError: { message: EBS_IS_FULL } } };
    const { object } = await admit({ ...SET, volumes: [], claims: ['data'] }, [spare, boundClaim('data'), left]);
    expect(preferencesOf(object)).toEqual([awayFromA]);
  });

  test('prefers other nodes than a capped one too, while the pod that it replaces is still there', async () => {
    const left = { ...attachment('left', 'a', 'pv-data'), status: { attachError: { message: EBS_IS_FULL } } };
    const leaving = [boundClaim('data'), pod('leaving', { claims: ['data'], nodeName: 'a' })];
    const admitBeside = (objects) =>
      webhookOver([capped(), filling, spare, leaving, objects]).admit(pod('p', { ...SET, claims: ['data'] }));
    expect(preferencesOf((await admitBeside(left)).object)).toEqual([awayFromA]);
    expect((await admitBeside([])).patch).toEqual([]);
  });

  test('is left alone if it needs no further slot there', async () => {
    expect(await admit({ ...SET, volumes: [], claims: ['old-0'] })).toMatchObject({ patch: [] });
  });
});

describe('a learned limit', () => {
  const large = pod('large', { volumes: ephemerals(3) });

  test('denies no pod, with or without its cap', async () => {
    for (const objects of [full, capped()]) {
      const { allowed, patch, ids } = await webhookOver([gp3, objects]).admit(large);
      expect([allowed, patch, ids]).toEqual([true, [], ['attach-limit/no-room']]);
    }
  });

  test('is silent for a pod that fits', async () => {
    expect((await webhookOver([gp3, full]).admit(pod('small', { volumes: ephemerals(2) }))).ids).toEqual([]);
  });

  test('refuses no binding', async () => {
    const { allowed } = await webhookOver([gp3, full, large]).validate(binding('large', 'a'), {
      subResource: 'binding',
    });
    expect(allowed).toBe(true);
  });

  test('does not cap a driver that registers, since that count may be immutable', async () => {
    const oldObject = { ...full[1], spec: { drivers: [] } };
    expect((await webhookOver([full[0]]).admit(full[1], { oldObject })).patch).toEqual([]);
  });

  const waiting = (minutes, message = '1 node(s) exceed max volume count', { terms, ...spec } = {}) => [
    boundClaim('new', { terms }),
    {
      ...createdAgo(pod('new', { claims: ['new'], ...spec }), minutes),
      status: { phase: 'Pending', conditions: [{ type: 'PodScheduled', message }] },
    },
  ];
  test.each([
    ['no pod waits', [], undefined],
    ['a pod has waited four minutes', waiting(4), undefined],
    ['a pod has waited six', waiting(6), 260],
    ["another scheduler's pod has", waiting(6, 'no', { schedulerName: 'volcano' }), 260],
    ['a pod waits for CPU', waiting(6, '1 Insufficient cpu'), undefined],
    ["a pod's refused attachment is still there", [waiting(6), attachment('left', 'a', 'pv-new')], 260],
    ['a pod selects other nodes', waiting(6, undefined, { nodeSelector: { gpu: 'yes' } }), undefined],
    ["a pod's volume is elsewhere", waiting(6, undefined, { terms: [byHostname('b')] }), undefined],
  ])('has its cap lifted, or kept, when %s', (_, objects, count) => {
    const [, csiNode] = capped();
    const [update] = outdatedCaps(viewOf([capped(), filling, objects]), config, true);
    expect(update?.apply(csiNode).spec.drivers[0].allocatable.count).toBe(count);
  });

  test.each([
    ['Job', 6, 260],
    ['Job', 4, undefined],
    ['StatefulSet', 6, undefined],
  ])(
    "has its cap lifted, or kept, for a %s's pod of one minute, %i minutes after the last error",
    (kind, minutes, count) => {
      const view = viewOf([capped(), filling, waiting(1 - minutes, undefined, { controller: { kind, name: 'x' } })]);
      view.takenAt = Date.now() + minutes * 60_000;
      const [update] = outdatedCaps(view, config, true);
      expect(update?.apply(capped()[1]).spec.drivers[0].allocatable.count).toBe(count);
    },
  );
});

describe('a pod whose attach is refused', () => {
  const stuckPod = (name, spec?) =>
    pod(name, { claims: [name], nodeName: 'a', labels: { app: 'db' }, ...SET, ...spec });
  const refused = (name, volume?) => [
    boundClaim(name, volume),
    { ...attachment(name, 'a', `pv-${name}`), status: { attached: false, attachError: { message: EBS_IS_FULL } } },
  ];
  /** The names of the pods that have another place. */
  function movable(objects, { pods = [stuckPod('db-0')], volume, settings = config, from = full } = {}) {
    const stuck = pods.map((each) => [each, refused(each.metadata.name, volume)]);
    const view = viewOf([from, filling, stuck, objects]);
    const plan = planMoves(view);
    const found = findRefusedPods(view, settings).flatMap((each) => each.pods.map(({ name }) => name));
    return asJson(pods)
      .filter(({ metadata }) => found.includes(metadata.name))
      .filter((each) => plan(podSubject({ namespace: 'default', view, config }, each)))
      .map(({ metadata }) => metadata.name);
  }
  const three = times(3, (i) => stuckPod(`db-${i}`));

  test('can move to a node with room, and no two get the same slot', () => {
    expect(movable(spare, { pods: three })).toHaveLength(3);
    expect(movable(nodeTaking('b', 2), { pods: three })).toEqual(['db-0', 'db-1']);
    const apart = three.map(({ metadata }) =>
      stuckPod(metadata.name, { affinity: amongReplicas('podAntiAffinity', 'db') }),
    );
    expect(movable(spare, { pods: apart })).toEqual(['db-0']);
  });

  test('can wait for a pool only if the cap keeps it off the node, and the pool is ready', () => {
    expect(movable(recent)).toEqual([]);
    expect(movable(recent, { from: capped() })).toEqual(['db-0']);
    expect(movable(karpenterPool('np', [], { ready: 'False' }), { from: capped() })).toEqual([]);
  });

  test.each([
    ['the other node is cordoned', nodeTaking('b', 260, { unschedulable: true }), {}],
    ['the other node lacks the driver', node('b'), {}],
    ['its volume is tied to the node', spare, { volume: { terms: [byHostname('a')] } }],
    ['another pod there uses its volume', [spare, pod('other', { claims: ['db-0'], nodeName: 'a' })], {}],
    ['learn.evictStuckPods is off', spare, { settings: parseConfig({ learn: { evictStuckPods: false } }) }],
    [
      'every node of the type would refuse it',
      [spare, recent],
      { pods: [stuckPod('db-0', { claims: ['db-0', 'x', 'y'] })], from: [capped(), boundClaim('x'), boundClaim('y')] },
    ],
  ])('stays if %s', (_, objects, options) => {
    expect(movable(objects, options)).toEqual([]);
  });

  test('is evicted from a node once, and its replacement is not', () => {
    const replica = (name, minutes) =>
      toPodRecord(createdAgo(stuckPod(name, { controller: { kind: 'ReplicaSet', name: 'web' } }), minutes));
    const [first, second, replacement, now] = [replica('x', 9), replica('y', 8), replica('z', 0), Date.now()];
    const noted = noteEviction(full[1], first, [first, second], now);
    expect(noteEviction(noted, second, [second, replacement], now)).toBe(noted);
    expect(noteEviction(noted, replacement, [replacement], now + 3_600_000)).toBeUndefined();
    expect([0, 20_000].map((ms) => hasRecentEviction(noted, now + ms))).toEqual([true, false]);
  });

  const owned = (kind) => ({ metadata: { ownerReferences: [{ kind, name: 'o', controller: true }] } });
  test.each([
    [true, 'in parallel', { podManagementPolicy: 'Parallel' }, {}],
    [true, 'in order, after ready ones', {}, { status: { readyReplicas: 2 } }],
    [false, 'in order, after one that is not ready', {}, { status: { readyReplicas: 1 } }],
    [
      false,
      'with a new revision',
      { podManagementPolicy: 'Parallel', updateStrategy: { type: 'OnDelete' } },
      { status: { updateRevision: 'new' } },
    ],
    [false, 'on the same node', { podManagementPolicy: 'Parallel', pod: { nodeName: 'a' } }, {}],
    [false, 'with its whole group', { podManagementPolicy: 'Parallel' }, owned('LeaderWorkerSet')],
  ])('is free to replace (%s) if its StatefulSet makes it again %s', (isFree, _, spec, rest) => {
    expect(replacesAtNoCost({ ...workload('StatefulSet', 'db', spec), ...rest }, stuckPod('db-2'))).toBe(isFree);
  });
});
