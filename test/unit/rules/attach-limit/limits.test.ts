import { describe, expect, test } from 'vitest';
import { largestFigure, lookUp } from '../../../../webhook/rules/attach-limit/catalog/index.js';
import { CINDER, csiNode, EBS, ephemerals, node, nodeTaking, pod, storageClass } from '../../../support/objects.js';
import { webhookOver } from '../../../support/webhook.js';

const [AZURE, GCE] = ['disk.csi.azure.com', 'pd.csi.storage.gke.io'];

const admit = (nodes, needed, { driver = EBS, config, env } = {}) =>
  webhookOver([nodes, storageClass('disk', driver, { isDefault: true, parameters: { type: 'dynamic' } })], config, {
    env,
  }).admit(pod('p', { volumes: ephemerals(needed) }));

const withAllocatable = (name, value, nodeInfo = { kubeletVersion: 'v1.31.4-eks-1' }) => ({
  ...node('a'),
  status: { allocatable: { [name]: value }, nodeInfo },
});
const limits = (...entries) => ({ config: { limits: entries.map((entry) => ({ driver: EBS, ...entry })) } });

test('a denial suggests a larger node only where the declared limit leaves one possible', async () => {
  const labelled = nodeTaking('a', 9, { labels: { pool: 'x' } });
  expect((await admit(labelled, 5, limits({ max: 4 }))).denial).toContain(
    'Use 4 or fewer claims, or raise the declared limit if the nodes take more. [',
  );
  expect((await admit(labelled, 5, limits({ max: 4, nodeSelector: { pool: 'x' } }))).denial).toContain(
    'allow a larger',
  );
});

describe("a node's limit, and the source that the denial names", () => {
  test.each([
    ['reported', nodeTaking('a', 9), {}, '9 (reported by CSINode)'],
    ['declared below reported', nodeTaking('a', 9), limits({ max: 4 }), '4 (declared in `limits`)'],
    ['reported below declared', nodeTaking('a', 3), limits({ max: 4 }), '3 (reported by CSINode)'],
    ['declared, with no count', nodeTaking('a', null), limits({ max: 4 }), '4 (declared in `limits`)'],
    [
      'the first declared entry that matches',
      nodeTaking('a', 9, { labels: { pool: 'x' } }),
      limits({ max: 2, nodeSelector: { pool: 'y' } }, { max: 6, nodeSelector: { pool: 'x' } }, { max: 3 }),
      '6 (declared in `limits`)',
    ],
    ['KUBE_MAX_PD_VOLS', nodeTaking('a', 9), { env: { KUBE_MAX_PD_VOLS: '5' } }, '5 (declared by KUBE_MAX_PD_VOLS)'],
    [
      '`limits` before KUBE_MAX_PD_VOLS',
      nodeTaking('a', 9),
      { ...limits({ max: 7 }), env: { KUBE_MAX_PD_VOLS: '5' } },
      '7 (declared in `limits`)',
    ],
    [
      'the in-tree resource',
      [withAllocatable('attachable-volumes-aws-ebs', '8')],
      {},
      "8 (reported by the Node's attachable-volumes)",
    ],
    [
      'the CSI resource',
      [withAllocatable(`attachable-volumes-csi-${EBS}`, '7')],
      {},
      "7 (reported by the Node's attachable-volumes)",
    ],
    [
      'CSINode before the old resource',
      [withAllocatable('attachable-volumes-aws-ebs', '3'), csiNode('a', { [EBS]: 9 })],
      {},
      '9 (reported by CSINode)',
    ],
    ['the catalog, less the root disk', [node('a', { type: 'd3.8xlarge' })], {}, '2 (d3.8xlarge, from the catalog)'],
    [
      'the catalog, in any case',
      [node('a', { type: 'Standard_D2s_v3' })],
      { driver: AZURE },
      '4 (Standard_D2s_v3, from the catalog)',
    ],
  ])('%s', async (_, nodes, options, limit) => {
    const max = parseInt(limit);
    expect(await admit(nodes, max, options)).toMatchObject({ allowed: true, warnings: [] });
    expect((await admit(nodes, max + 1, options)).denial).toContain(
      `the only node it can run on takes at most ${limit}.`,
    );
  });

  test('KUBE_MAX_PD_VOLS leaves other drivers alone', async () => {
    const driver = 'csi.example.com';
    const result = await admit(nodeTaking('a', 9, { driver }), 9, { driver, env: { KUBE_MAX_PD_VOLS: '5' } });
    expect(result.allowed).toBe(true);
  });
});

describe('figures that only warn', () => {
  test.each([[{ kubeletVersion: 'v1.32.0' }], [{}]])('attachable-volumes-* on a node of %j', async (nodeInfo) => {
    const old = withAllocatable('attachable-volumes-aws-ebs', '8', nodeInfo);
    expect(await admit(old, 9)).toMatchObject({
      allowed: true,
      warnings: [expect.stringMatching(/is unknown \(attachable-volumes suggests 8\).*unknown-limit]$/)],
    });
    expect((await admit(old, 8)).warnings).toEqual([]);
  });

  test('a node without the driver gives one finding, and no advice to select larger nodes', async () => {
    const nodes = [nodeTaking('a', 25, { type: 'm5.large' }), node('new', { type: 'm5.large' })];
    expect((await admit(nodes, 30)).ids).toEqual(['attach-limit/unknown-limit']);
  });

  test('no CSINode and an unlisted type is unknown, not zero', async () => {
    const fresh = [node('new', { type: 'z9.large' })];
    expect(await admit(fresh, 1)).toMatchObject({ allowed: true, warnings: [], patch: [] });
    expect((await admit(fresh, 30)).warnings).toEqual([
      'attach-limit: needs 30 ebs.csi.aws.com volumes on one node, and the limit of 1 node that it can run on is unknown (the catalog suggests 26). Check that the driver runs there, or declare the limit under `limits`. [attach-limit/unknown-limit]',
    ]);
  });

  test('one node of unknown limit prevents a denial', async () => {
    const result = await admit([nodeTaking('a', 25, { type: 'm5.large' }), node('new', { type: 'z9.large' })], 30);
    expect(result).toMatchObject({ allowed: true, ids: ['attach-limit/unknown-limit'] });
  });

  test.each([
    ['a fixed limit', 'csi.hetzner.cloud', 'cx22', 17],
    ['a range', GCE, 'c4-standard-2', 8],
    ['a glob', GCE, 'c3-highmem-192-metal', 16],
  ])('%s in the catalog', async (_, driver, type, needed) => {
    const result = await admit([node('a', { type })], needed, { driver });
    expect(result).toMatchObject({ allowed: true, ids: ['attach-limit/unknown-limit'] });
  });

  test('a catalog figure below the reported one', async () => {
    const result = await admit(nodeTaking('a', 26, { type: 'd3.8xlarge' }), 4);
    expect(result).toMatchObject({ allowed: true, patch: [] });
    expect(result.warnings).toEqual([
      'attach-limit: needs 4 ebs.csi.aws.com volumes on one node. The limit on 1 node is 26 (d3.8xlarge, reported by CSINode), but the catalog says 2. Declare the true limit under `limits`. [attach-limit/above-catalog]',
    ]);
  });

  test("a driver's guess never contradicts what a node reports", async () => {
    expect((await admit(nodeTaking('a', 60, { type: 'z9.large' }), 40)).warnings).toEqual([]);
  });

  test("Stowage's own old cap is no limit", async () => {
    const capped = csiNode('a', { [CINDER]: 25 });
    const record = { version: 1, 'attach-limit': { note: '', capped: [{ driver: CINDER, cap: 25, reported: 256 }] } };
    capped.metadata.annotations = { 'stowage.dev/patched': JSON.stringify(record) };
    const config = { limits: [{ driver: CINDER, max: 100 }] };
    const result = await admit([node('a'), capped], 30, { driver: CINDER, config });
    expect(result.allowed).toBe(true);
    expect(result.warnings).toEqual([
      "attach-limit: needs 30 volumes on one node, but the scheduler still sees Stowage's earlier cap of 25 on 1 node. If the cap stays, restart the node pods of cinder.csi.openstack.org there. [attach-limit/outdated-cap]",
    ]);
  });
});

describe('the catalog', () => {
  test.each([
    [EBS, 'm7i.48xlarge', 127, 'exact'],
    [EBS, 'c3.large', 38, 'exact'],
    [EBS, 'm5.large', 26, 'guess'],
    [AZURE, 'Standard_Unheard_Of', 16, 'guess'],
    [GCE, 'e2-micro', 15, 'exact'],
    [GCE, 'n4-standard-8', 15, 'documented'],
    [GCE, 'n4-standard-16', 31, 'documented'],
    [GCE, 'a4x-highgpu-1g', 63, 'documented'],
    [GCE, 'a4x-maxgpu-4g-metal', 31, 'documented'],
    [GCE, 'n2-standard-4', 127, 'guess'],
    ['dobs.csi.digitalocean.com', undefined, 7, 'guess'],
    ['csi.vsphere.vmware.com', undefined, 59, 'guess'],
  ])('%s on %s takes %i (%s)', (driver, type, max, trust) => {
    expect(lookUp(driver, type)).toEqual({ max, trust });
  });

  test('a guess is never a ceiling', () => {
    const drivers = [EBS, AZURE, GCE, 'csi.vsphere.vmware.com', 'dobs.csi.digitalocean.com'];
    expect(drivers.map(largestFigure)).toEqual([127, 64, 127, 255, undefined]);
  });
});
