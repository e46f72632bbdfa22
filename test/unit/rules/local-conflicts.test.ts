import { describe, expect, test } from 'vitest';
import { byHostname, byNodeName, claim, EBS, localClaim, node, notIn, pod, requiring } from '../../support/objects.js';
import { storageClass, term, termsOf, ZONE } from '../../support/objects.js';
import { webhookOver } from '../../support/webhook.js';

const nodes = ['a', 'b'].map((name) => node(name, { labels: { [ZONE]: name } }));
const volumes = [localClaim('on-a', [byHostname('a')]), localClaim('on-b', [byNodeName('b')])];
const admit = (spec, objects = []) =>
  webhookOver([nodes, volumes, objects]).admit(pod('p', { claims: ['on-a'], ...spec }));

describe('contradictions are denied', () => {
  test.each([
    [{ claims: ['on-a', 'on-b'] }, 'that of claim on-b is on node b. Use volumes of one node, or split the pod.'],
    [{ nodeName: 'b' }, "the pod's nodeName is b. Change or remove the nodeName, or use another volume."],
    [
      { nodeSelector: { [ZONE]: 'b' } },
      "the pod's nodeSelector rules that out. Change or remove the nodeSelector, or use another volume.",
    ],
    [
      { affinity: requiring(term(notIn(ZONE, 'a'))) },
      "the pod's required node affinity rules that out. Change or remove the required node affinity, or use another volume.",
    ],
  ])('%j', async (spec, rest) => {
    const result = await admit(spec);
    expect(result).toMatchObject({ allowed: false, patch: [], warnings: [] });
    expect(result.denial).toBe(
      `local-volume: the local volume of claim on-a is on node a, but ${rest} [local-volume/conflict]`,
    );
  });

  test('the right nodeName is admitted as it is', async () => {
    expect(await admit({ nodeName: 'a' })).toMatchObject({ allowed: true, patch: [], warnings: [] });
  });
});

describe('passing states only warn', () => {
  test('the node is gone', async () => {
    const result = await admit({ claims: ['lost', 'on-a'] }, localClaim('lost', [byHostname('dead')]));
    expect(result).toMatchObject({ allowed: true, patch: [] });
    expect(result.warnings).toEqual([
      'local-volume: the local volume of claim lost is on node dead, which is not in the cluster. Bring the node back, or give up the data: delete the claim, its PersistentVolume and then the pod. [local-volume/node-gone]',
    ]);
  });

  test('a gone node that the scheduler would overlook is still pinned to', async () => {
    const { object } = await admit({ claims: ['lost'] }, localClaim('lost', [byNodeName('dead')]));
    expect(termsOf(object)).toEqual([byNodeName('dead')]);
  });

  test.each([
    [node('a', { unschedulable: true }), 'which is cordoned. The pod will wait for it.'],
    [{ ...node('a'), status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } }, 'which is not ready.'],
    [node('a', { taints: [{ key: 'db', effect: 'NoSchedule' }] }), 'which has a taint that the pod does not tolerate.'],
  ])('the node takes no pods now (%#)', async (unavailable, state) => {
    const { allowed, warnings, object } = await admit({}, [unavailable]);
    expect(allowed).toBe(true);
    expect(warnings).toEqual([expect.stringContaining(state)]);
    expect(termsOf(object)).toEqual([byHostname('a')]);
  });

  test('scenario 15: nodeName with a claim that waits for the scheduler', async () => {
    const classes = [storageClass('late'), storageClass('now', EBS, { volumeBindingMode: 'Immediate' })];
    const warningsFor = async (options) =>
      (await admit({ claims: ['new'], nodeName: 'a' }, [classes, claim('new', options)])).warnings;
    expect(await warningsFor({ storageClassName: 'late' })).toEqual([
      'local-volume: nothing will provision claim new: WaitForFirstConsumer waits for the scheduler, which nodeName bypasses. Use node affinity instead of nodeName. [local-volume/never-provisioned]',
    ]);
    expect(await warningsFor({ storageClassName: 'now' })).toEqual([]);
    const annotations = { 'volume.kubernetes.io/selected-node': 'a' };
    expect(await warningsFor({ storageClassName: 'late', annotations })).toEqual([]);
  });
});
