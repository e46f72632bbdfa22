import { describe, expect, test } from 'vitest';
import {
  boundClaim,
  byNodeName,
  EBS,
  ephemerals,
  freeVolume,
  INSTANCE_TYPE,
  isIn,
  nodePool,
} from '../../support/objects.js';
import { nodeTaking, notIn, pod, requiring, storageClass, term, termsOf, ZONE } from '../../support/objects.js';
import { webhookOver } from '../../support/webhook.js';

const gp3 = storageClass('gp3', EBS, { isDefault: true });
const small = nodeTaking('small', 2, { type: 'small', labels: { [ZONE]: 'a', pool: 'general', cores: '4' } });
const large = (options) => nodeTaking('large', 40, { type: 'large', labels: { [ZONE]: 'b', cores: '64' }, ...options });
const admit = (objects, spec = {}, config = {}, needed = 5) =>
  webhookOver([gp3, objects], config).admit(pod('p', { volumes: ephemerals(needed), ...spec }));

describe('a pod is denied only if the large node is no target', () => {
  const taint = (key, effect = 'NoSchedule') => ({ taints: [{ key, value: 'x', effect }] });
  test.each([
    ['nothing excludes it', {}, {}, true],
    ['nodeName', {}, { nodeName: 'small' }, false],
    ['a selector', {}, { nodeSelector: { pool: 'general' } }, false],
    ['NotIn', {}, { affinity: requiring(term(notIn(ZONE, 'b'))) }, false],
    ['NotIn on a label that it lacks', {}, { affinity: requiring(term(notIn('pool', 'x'))) }, true],
    ['Exists', {}, { affinity: requiring(term({ key: 'pool', operator: 'Exists' })) }, false],
    ['Lt', {}, { affinity: requiring(term({ key: 'cores', operator: 'Lt', values: ['64'] })) }, false],
    ['Gt', {}, { affinity: requiring(term({ key: 'cores', operator: 'Gt', values: ['3'] })) }, true],
    ['matchFields', {}, { affinity: requiring(byNodeName('small')) }, false],
    ['a second term', {}, { affinity: requiring(byNodeName('small'), term(isIn(ZONE, 'b'))) }, true],
    ['an empty second term', {}, { affinity: requiring(byNodeName('small'), {}) }, false],
    ['a taint', taint('dedicated'), {}, false],
    ['a tolerated taint', taint('dedicated'), { tolerations: [{ key: 'dedicated', value: 'x' }] }, true],
    ['a toleration of another value', taint('dedicated'), { tolerations: [{ key: 'dedicated', value: 'y' }] }, false],
    ['a toleration of everything', taint('dedicated', 'NoExecute'), { tolerations: [{ operator: 'Exists' }] }, true],
    ['a taint that nodeName bypasses', taint('dedicated'), { nodeName: 'large' }, true],
    ['PreferNoSchedule', taint('dedicated', 'PreferNoSchedule'), {}, true],
    ['a cordon', { unschedulable: true }, {}, true],
    ['an unreachable node', taint('node.kubernetes.io/unreachable', 'NoExecute'), {}, true],
    ["a driver's start-up taint", taint('ebs.csi.aws.com/agent-not-ready', 'NoExecute'), {}, true],
    ["an autoscaler's drain", taint('ToBeDeletedByClusterAutoscaler'), {}, true],
  ])('%s', async (_, nodeOptions, spec, allowed) => {
    expect((await admit([small, large(nodeOptions)], spec)).allowed).toBe(allowed);
  });

  test("a NodePool's start-up taint passes too", async () => {
    const pool = nodePool('gpu', [isIn(INSTANCE_TYPE, 'd3.8xlarge')], { startupTaints: taint('warming').taints });
    expect((await admit([small, large(taint('warming')), pool])).allowed).toBe(true);
  });

  test('a zonal volume confines the pod', async () => {
    const zonal = boundClaim('data', { terms: [term(isIn(ZONE, 'a'))] });
    expect((await admit([small, large(), zonal], { claims: ['data'] })).allowed).toBe(false);
  });

  test("a new large node counts before its driver has given it the volume's label", async () => {
    const zonal = boundClaim('data', { terms: [term(isIn('topology.ebs.csi.aws.com/zone', 'a'))] });
    const labelled = nodeTaking('small', 2, { labels: { 'topology.ebs.csi.aws.com/zone': 'a' } });
    expect((await admit([labelled, large(), zonal], { claims: ['data'] })).warnings).toEqual([
      'attach-limit: needs 6 ebs.csi.aws.com volumes, but no node has room now: 1 too small, 1 node out of reach of claim data (topology.ebs.csi.aws.com/zone=a). It will wait for one of those nodes, or a new one that suits it. [attach-limit/no-room]',
    ]);
  });

  test('allowedTopologies confines it, unless an existing volume could be taken instead', async () => {
    const allowedTopologies = [{ matchLabelExpressions: [{ key: ZONE, values: ['a'] }] }];
    const zonal = storageClass('gp3', EBS, { isDefault: true, allowedTopologies });
    const available = freeVolume('spare', { storageClassName: 'gp3' });
    expect((await admit([small, large(), zonal])).allowed).toBe(false);
    expect((await admit([small, large(), zonal, available])).allowed).toBe(true);
  });
});

describe('node groups that can grow', () => {
  const storage = { labels: { pool: 'storage', [INSTANCE_TYPE]: 'big' }, limits: { [EBS]: 127 } };

  test('a group with no nodes now is no matter of storage', async () => {
    const result = await admit(small, { nodeSelector: { pool: 'storage' } }, {}, 30);
    expect(result).toMatchObject({ allowed: true, patch: [], warnings: [] });
  });

  test.each([
    ['is a target', storage, {}, true],
    ['may have any zone', storage, { nodeSelector: { [ZONE]: 'a' } }, true],
    ['is outside the selector', storage, { nodeSelector: { pool: 'general' } }, false],
    ['lacks a custom label', storage, { nodeSelector: { cores: '4' } }, false],
    ['never brings a named node', storage, { affinity: requiring(byNodeName('small')) }, false],
    ['is tainted', { ...storage, taints: [{ key: 'storage', effect: 'NoSchedule' }] }, {}, false],
    ['goes by the catalog', { labels: { [INSTANCE_TYPE]: 'm7i.48xlarge' } }, {}, true],
    ['is too small by the catalog', { labels: { [INSTANCE_TYPE]: 'd3.8xlarge' } }, {}, false],
  ])('a declared pool %s', async (_, pool, spec, allowed) => {
    expect((await admit(small, spec, { pools: [pool] })).allowed).toBe(allowed);
  });

  test('a pool that is too small is named in the denial', async () => {
    expect((await admit(small, {}, { pools: [storage] }, 128)).denial).toContain(
      'the 1 node and 1 pool it can run on take at most 127 (big, declared in `pools`).',
    );
  });

  test('a NodePool that lists its types is judged by the catalog', async () => {
    const listing = nodePool('disks', [isIn(INSTANCE_TYPE, 'd3.8xlarge', 'm7i.large')]);
    const steered = await admit([listing], {}, {}, 31);
    expect(steered).toMatchObject({ allowed: true, warnings: [] });
    expect(termsOf(steered.object)).toEqual([term(notIn(INSTANCE_TYPE, 'd3.8xlarge'))]);
    expect((await admit([listing], {}, {}, 32)).denial).toContain(
      'the only pool it can run on takes at most 31 (m7i.large, from the catalog).',
    );
  });

  describe('a NodePool that does not list them', () => {
    const open = nodePool('default', [
      { key: 'karpenter.k8s.aws/instance-generation', operator: 'Gte', values: ['5'] },
    ]);

    test('steers and warns', async () => {
      const result = await admit([small, open], {}, {}, 127);
      expect(termsOf(result.object)).toEqual([term(notIn(INSTANCE_TYPE, 'small'))]);
      expect(result.warnings).toEqual([
        'attach-limit: needs 127 ebs.csi.aws.com volumes on one node, and NodePool default may bring a node that takes fewer. Require instance types that are large enough, in the pod or the NodePool. [attach-limit/open-pool]',
      ]);
    });

    test("denies only above the driver's largest figure", async () => {
      expect((await admit([small, open], {}, {}, 128)).denial).toContain('at most 127 (the largest in the catalog).');
    });

    test('says nothing of an ordinary pod', async () => {
      expect(await admit([small, open], {}, {}, 1)).toMatchObject({ allowed: true, warnings: [], patch: [] });
    });

    test('never excludes the one type that the pod insists on', async () => {
      const result = await admit([small, nodePool('any', [])], { nodeSelector: { [INSTANCE_TYPE]: 'small' } });
      expect(result).toMatchObject({ allowed: true, patch: [] });
    });

    test('is no target for a pod that selects another NodePool', async () => {
      const owned = nodeTaking('owned', 2, { labels: { 'karpenter.sh/nodepool': 'other' } });
      expect((await admit([owned, open], { nodeSelector: { 'karpenter.sh/nodepool': 'other' } })).allowed).toBe(false);
    });
  });
});
