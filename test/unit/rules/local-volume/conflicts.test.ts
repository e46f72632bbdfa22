import { describe, expect, test } from 'vitest';
import {
  byHostname,
  byNodeName,
  claim,
  EBS,
  localClaim,
  node,
  notIn,
  pod,
  requiring,
} from '../../../support/objects.js';
import { boundClaim, HOSTNAME, isIn, storageClass, term, termsOf, workload, ZONE } from '../../../support/objects.js';
import { webhookOver } from '../../../support/webhook.js';

const nodes = ['a', 'b'].map((name) => node(name, { labels: { [ZONE]: name } }));
const volumes = [localClaim('on-a', [byHostname('a')]), localClaim('on-b', [byNodeName('b')])];
const admit = (spec, objects = []) =>
  webhookOver([nodes, volumes, objects]).admit(pod('p', { claims: ['on-a'], ...spec }));

describe('contradictions are denied', () => {
  test.each([
    [{ claims: ['on-a', 'on-b'] }, 'that of claim on-b is on node b. Use volumes of one node, or split the pod.'],
    [{ nodeName: 'b' }, "the pod's nodeName is b. Change or remove the nodeName, or use another volume."],
    [
      { nodeSelector: { [HOSTNAME]: 'b' } },
      "the pod's nodeSelector rules that out. Change or remove the nodeSelector, or use another volume.",
    ],
    [
      { affinity: requiring(term(notIn(HOSTNAME, 'a')), byNodeName('b')) },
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
      'local-volume: the local volume of claim lost is on node dead, which is not in the cluster. [local-volume/node-gone]',
      "local-volume: Bring the node back. If it is lost for good, start again with an empty volume: set the volume's reclaim policy to Retain, delete the claim and then the pod, and create the claim again without volumeName. [local-volume/node-gone]",
    ]);
  });

  test.each([
    [{ nodeSelector: { gpu: 'yes' } }, 'nodeSelector'],
    [{ affinity: requiring(term(notIn(ZONE, 'a'))) }, 'required node affinity'],
  ])("the volume's node does not match %j today", async (spec, field) => {
    expect(await admit(spec)).toMatchObject({
      allowed: true,
      patch: [],
      warnings: [
        `local-volume: the local volume of claim on-a is on node a, but the pod's ${field} rules that out. The pod will wait. Label the node to match, or change the ${field}. [local-volume/node-mismatch]`,
      ],
    });
  });

  test('a pin that is needed is written though the node lacks a label', async () => {
    expect(termsOf((await admit({ claims: ['on-b'], nodeSelector: { gpu: 'yes' } })).object)).toEqual([
      byNodeName('b'),
    ]);
  });

  test('two replicated volumes have only an absent node in common', async () => {
    const replicated = ['a', 'b'].map((name) => boundClaim(`r${name}`, { terms: [byHostname(name, 'away')] }));
    expect(await admit({ claims: ['ra', 'rb'] }, replicated)).toMatchObject({
      allowed: true,
      ids: ['local-volume/node-mismatch'],
    });
  });

  const TOPOLVM = 'topology.topolvm.io/node';
  test.each([
    [isIn(TOPOLVM, 'a'), [], `needs ${TOPOLVM}=a, but node a lacks that label. Check that the volume's driver runs`],
    [
      isIn(HOSTNAME, 'box.corp.test'),
      node('box.corp.test', { labels: { [HOSTNAME]: 'worker1' } }),
      `needs ${HOSTNAME}=box.corp.test, but node box.corp.test has worker1.`,
    ],
    [isIn(HOSTNAME, 'a.corp.test'), [], `needs ${HOSTNAME}=a.corp.test, but node a has a.`],
    [isIn('disk', 'nvme-7'), [], 'needs disk=nvme-7, but no node has that.'],
    [isIn('openebs.io/nodeid', '7f3a'), [], 'needs openebs.io/nodeid=7f3a, but no node has that.'],
  ])('a node that does not meet %j is not called gone', async (requirement, objects, text) => {
    const { ids, warnings } = await admit({ claims: ['data'] }, [objects, localClaim('data', [term(requirement)])]);
    expect(ids).toEqual(['local-volume/node-mismatch']);
    expect(warnings[0]).toContain(text);
    expect(warnings.join()).not.toMatch(/delete|not in the cluster/);
  });

  test('a cluster with no Nodes proves nothing', async () => {
    expect((await webhookOver(volumes).admit(pod('p', { claims: ['on-a'] }))).warnings).toEqual([]);
  });

  test("a StatefulSet gets a Deployment's warning, unless its pod has a node", async () => {
    const cluster = [
      node('a', { taints: [{ key: 'gpu', effect: 'NoSchedule' }] }),
      localClaim('data-db-0', [byHostname('a')]),
    ];
    const warningsOf = async (object, objects = []) => (await webhookOver([cluster, objects]).admit(object)).warnings;
    const set = workload('StatefulSet', 'db', { templates: { data: {} } });
    const ofDeployment = await warningsOf(workload('Deployment', 'web', { pod: { claims: ['data-db-0'] } }));

    expect(ofDeployment).toEqual([expect.stringContaining('[local-volume/node-unavailable]')]);
    expect(await warningsOf(set)).toEqual(ofDeployment);
    expect(await warningsOf(set, pod('db-0', { claims: ['data-db-0'], nodeName: 'a' }))).toEqual([]);
  });

  test('a gone node that the scheduler would overlook is still pinned to', async () => {
    const { object } = await admit({ claims: ['lost'] }, localClaim('lost', [byNodeName('dead')]));
    expect(termsOf(object)).toEqual([byNodeName('dead')]);
  });

  test.each([
    [node('a', { unschedulable: true }), 'which is cordoned. Uncordon the node when'],
    [{ ...node('a'), status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } }, 'which is not ready.'],
    [node('a', { taints: [{ key: 'db', effect: 'NoSchedule' }] }), 'which has a taint that the pod does not tolerate.'],
  ])('the node takes no pods now (%#)', async (unavailable, state) => {
    const { allowed, warnings, object } = await admit({}, [unavailable]);
    expect(allowed).toBe(true);
    expect(warnings).toEqual([expect.stringContaining(state)]);
    expect(termsOf(object)).toBeUndefined();
  });

  test('nodeName with a claim that waits for the scheduler', async () => {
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
