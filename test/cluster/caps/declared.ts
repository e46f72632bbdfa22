import { describe, expect, test } from 'vitest';
import { CINDER, EBS, ephemerals, node, pod, storageClass } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { recordOf } from '../../support/webhook.js';
import { refusalOf } from '../support/api.js';
import { kubeletOf } from '../support/kubelet.js';
import { lab } from '../support/lab.js';

const OTHER = 'other.csi.example.com';

const declaring = (cinder) => ({
  limits: [
    { driver: EBS, nodeSelector: { disks: 'few' }, max: 52 },
    { driver: CINDER, max: cinder },
  ],
});

/** The kubelet of a new node, which Stowage has not had time to see. */
async function newNode(config = declaring(25), labels = { disks: 'few' }) {
  await lab.serve(config);
  await lab.api.create(node('a', { labels }));
  return kubeletOf(lab.api, 'a');
}

async function cappedNode() {
  const kubelet = await newNode();
  await kubelet.register(CINDER, 256);
  expect(await kubelet.counts()).toEqual({ [CINDER]: 25 });
  return kubelet;
}

const capsOn = async (kubelet) => recordOf(await kubelet.stored())['attach-limit'].capped;

describe('the CSINode cap', () => {
  test("lowers a count as its driver registers, by labels that the view lacks, and records the driver's", async () => {
    await lab.serve(declaring(25));
    await lab.proxy.holdingBack(['nodes'], async () => {
      const kubelet = await newNode();
      await kubelet.register(EBS, 260);

      expect(await kubelet.counts()).toEqual({ [EBS]: 52 });
      expect(await capsOn(kubelet)).toEqual([{ driver: EBS, cap: 52, reported: 260 }]);
    });
  });

  test('leaves alone a node outside the selector, and a count below the limit', async () => {
    const kubelet = await newNode(declaring(25), { disks: 'many' });
    await kubelet.register(EBS, 260);
    await kubelet.register(CINDER, 20);

    expect(await kubelet.counts()).toEqual({ [EBS]: 260, [CINDER]: 20 });
    expect((await kubelet.stored()).metadata.annotations).toBeUndefined();
  });

  test('lets more drivers register beside a capped one, with a count or without', async () => {
    const kubelet = await cappedNode();
    await kubelet.register(OTHER, 300);
    await kubelet.register(EBS, null);

    expect(await kubelet.counts()).toEqual({ [CINDER]: 25, [OTHER]: 300, [EBS]: 52 });
    expect(await capsOn(kubelet)).toEqual([
      { driver: CINDER, cap: 25, reported: 256 },
      { driver: EBS, cap: 52 },
    ]);
  });

  test('holds when the kubelet restarts, and when the driver does', async () => {
    const kubelet = await cappedNode();

    for (const restart of [kubelet.register, kubelet.restartDriver]) {
      expect(await restart(CINDER, 256)).toBe('registered');
      expect(await kubelet.counts()).toEqual({ [CINDER]: 25 });
      expect(await capsOn(kubelet)).toEqual([{ driver: CINDER, cap: 25, reported: 256 }]);
    }
  });

  test("never raises a driver's lower count", async () => {
    const kubelet = await cappedNode();

    // A stored count is immutable, so any changed one takes a second try, with or without Stowage.
    expect(await kubelet.register(CINDER, 10)).toBe('refused');
    expect(await kubelet.register(CINDER, 10)).toBe('registered');

    expect(await kubelet.counts()).toEqual({ [CINDER]: 10 });
    expect((await kubelet.stored()).metadata.annotations).toBeUndefined();
  });

  test('is lost, after one failed registration, if the kubelet restarts while Stowage is down', async () => {
    const kubelet = await cappedNode();
    await kubelet.register(EBS, 260);
    await lab.takeDown();

    await eventually(() => kubelet.register(OTHER, 300));
    expect(await kubelet.register(CINDER, 256)).toBe('refused');
    expect(await kubelet.counts()).toEqual({ [EBS]: 52, [OTHER]: 300 });
    expect(await kubelet.register(CINDER, 256)).toBe('registered');
    expect(await kubelet.restartDriver(EBS, 260)).toBe('registered');

    // Back up, Stowage neither trips over its old record nor fails a write by capping a stored entry.
    await lab.given(storageClass('cinder', CINDER, { isDefault: true }), declaring(25));
    expect(await kubelet.restartDriver(OTHER, 300)).toBe('registered');
    expect(await kubelet.counts()).toEqual({ [CINDER]: 256, [EBS]: 260, [OTHER]: 300 });
    expect(await refusalOf(lab.api.create(pod('db', { volumes: ephemerals(30) })))).toContain('at most 25 (declared');
    await kubelet.restartDriver(CINDER, 256);
    expect(await capsOn(kubelet)).toEqual([{ driver: CINDER, cap: 25, reported: 256 }]);
  });

  test('denies nothing once the limit is raised, and follows when the driver restarts', async () => {
    const kubelet = await cappedNode();
    await lab.given(storageClass('cinder', CINDER, { isDefault: true }), declaring(100));
    const tryPod = () => lab.apply(pod('db', { volumes: ephemerals(30) }), '--dry-run=server');

    expect(await kubelet.register(OTHER, 300)).toBe('registered');
    expect(await kubelet.register(CINDER, 256)).toBe('registered');
    expect(await kubelet.counts()).toEqual({ [CINDER]: 25, [OTHER]: 300 });
    expect(await tryPod()).toMatchObject({
      code: 0,
      warnings: [
        expect.stringContaining(
          `earlier cap of 25 on 1 node. If the cap stays, restart the node pods of ${CINDER} there`,
        ),
      ],
    });

    await kubelet.restartDriver(CINDER, 256);
    await lab.catchUp();
    expect(await kubelet.counts()).toEqual({ [CINDER]: 100, [OTHER]: 300 });
    expect(await tryPod()).toMatchObject({ code: 0, stderr: '' });
  });

  test('is lifted by removing the limit and restarting the driver', async () => {
    const kubelet = await cappedNode();
    await lab.serve({});

    expect(await kubelet.register(OTHER, 300)).toBe('registered');
    expect(await kubelet.counts()).toEqual({ [CINDER]: 25, [OTHER]: 300 });
    expect(await kubelet.restartDriver(CINDER, 256)).toBe('registered');

    expect(await kubelet.counts()).toEqual({ [CINDER]: 256, [OTHER]: 300 });
    expect((await kubelet.stored()).metadata.annotations).toBeUndefined();
  });

  test('is only reported in warn mode', async () => {
    const kubelet = await newNode({ ...declaring(25), mode: 'warn' });
    await kubelet.register(CINDER, 256);

    expect(await kubelet.counts()).toEqual({ [CINDER]: 256 });
    const event = await eventually(async () =>
      (await lab.eventsOn('a')).find(({ reason }) => reason === 'StorageWouldPatch'),
    );
    expect(event.message).toContain(`would patch: capped ${CINDER} at 25 (it reports 256)`);
  });
});
