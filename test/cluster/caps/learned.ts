import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { mayRefuseReplacement } from '../../../webhook/controllers/evictions.js';
import { boundClaim, csiNode, EBS, namespace, node, pod } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { idsOf } from '../../support/webhook.js';
import { whyUnschedulable } from '../support/fixtures.js';
import { evictForNothing, expectAllSixtyServed, explain, LEARNED, letADayPass } from '../support/full-nodes.js';
import {
  overfillNode,
  showLookAlikes,
  startCloud,
  stickPreciousPods,
  withSecondReplica,
} from '../support/full-nodes.js';
import { kubeletOf } from '../support/kubelet.js';
import { lab } from '../support/lab.js';

describe('a node that takes fewer volumes than it advertises', () => {
  test('keeps the pods that it cannot serve, on stock Kubernetes', async () => {
    await lab.serve();
    await lab.unregister();
    startCloud();
    const { before, now } = await overfillNode({ isLearned: false });
    await sleep(3_000);
    expect(await now()).toEqual(before);
  });

  test('is not capped where counts are immutable, and its stuck pods are moved once', async () => {
    const { evictions } = await withSecondReplica();
    startCloud();
    const [big, tight, expectSpared, expectIgnored] = await Promise.all([
      overfillNode({ isLearned: true }),
      evictForNothing(),
      stickPreciousPods(),
      showLookAlikes(),
    ]);
    const moved = await expectAllSixtyServed(big);
    expect(moved[0].affinity.nodeAffinity).toEqual({
      preferredDuringSchedulingIgnoredDuringExecution: [
        {
          weight: 100,
          preference: { matchFields: [{ key: 'metadata.name', operator: 'NotIn', values: ['big-full'] }] },
        },
      ],
    });
    await tight.until(({ nodeName }) => nodeName === 'tight-full');
    expect(await evictions()).toBe(8 + 1);

    const full = big.kubelets['big-full'];
    await full.restartDriver(EBS, 260);
    expect(await full.counts()).toEqual({ [EBS]: 260 });
    await lab.given(boundClaim('data'));
    const { warnings } = await lab.apply(pod('warned', { claims: ['data'] }), '--dry-run=server');
    expect(idsOf(warnings)).toEqual(['attach-limit/learned']);

    // A replica that knows nothing of the eviction has time for several rounds.
    await lab.takeDown();
    await lab.serve();
    await Promise.all([sleep(20_000), letADayPass(full), expectIgnored()]);
    await tight.until(({ nodeName }) => nodeName === 'tight-full');
    await expectSpared();
  }, 300_000);

  test("has a learned cap of 0.2.0 named by explain, and lifted by its driver's restart", async () => {
    await lab.given([node('old'), boundClaim('one'), boundClaim('two')]);
    await lab.takeDown();
    const kubelet = await kubeletOf(lab.api, 'old');
    const annotations = {
      [LEARNED]: JSON.stringify({ version: 1, limits: [{ driver: EBS, max: 1, seen: new Date() }] }),
      'stowage.dev/patched': JSON.stringify({
        version: 1,
        'attach-limit': { note: 'capped', capped: [{ driver: EBS, cap: 1, reported: 25 }] },
      }),
    };
    await lab.api.patch(csiNode('old', {}), { metadata: { annotations }, spec: csiNode('old', { [EBS]: 1 }).spec });
    await lab.serve();
    await lab.api.nodeOf(await lab.api.create(pod('one', { claims: ['one'] })));
    await whyUnschedulable(await lab.api.create(pod('two', { claims: ['two'] })));
    expect(await explain('pod/two')).toMatch(/capped ebs.csi.aws.com on node old at 1 .*\[attach-limit\/behind-cap\]/);

    await letADayPass(kubelet);
    const remedy = 'Delete the node pod of ebs.csi.aws.com on old';
    expect(await explain('pod/two')).toContain(remedy);
    await eventually(async () => (await lab.eventsOn('old')).some(({ message }) => message.includes(remedy)));
    await kubelet.restartDriver(EBS, 25);
    expect(await kubelet.counts()).toEqual({ [EBS]: 25 });
  });
});

test('a namespace that may refuse a replacement is known by a newer Pod Security level, or by an exceeded quota', async () => {
  const name = 'tightened';
  await lab.cluster.apply([namespace(name, { 'pod-security.kubernetes.io/enforce': 'baseline' })]);
  const isRefusedIfCreated = (offsetMs) =>
    mayRefuseReplacement(lab.cluster.api, { namespace: name, createdAt: Date.now() + offsetMs });
  expect([await isRefusedIfCreated(-60_000), await isRefusedIfCreated(0)]).toEqual([true, false]);

  const quota = (pods) => ({
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { namespace: name, name },
    spec: { hard: { pods } },
  });
  await eventually(() => lab.api.create(pod('only', { namespace: name })));
  onTestFinished(() => lab.api.remove(pod('only', { namespace: name })));
  await lab.cluster.apply([quota('0')]);
  await eventually(() => isRefusedIfCreated(0));
  await lab.cluster.apply([quota('1')]);
  expect(await isRefusedIfCreated(0)).toBe(false);
});
