import { describe, expect, test } from 'vitest';
import {
  boundClaim,
  CINDER,
  claim,
  csiNode,
  EBS,
  ephemerals,
  node,
  nodeTaking,
  pod,
} from '../../../support/objects.js';
import { storageClass, times } from '../../../support/objects.js';
import { webhookOver } from '../../../support/webhook.js';

const classes = [
  storageClass('gp3', EBS, { isDefault: true }),
  storageClass('gp2', 'kubernetes.io/aws-ebs'),
  storageClass('nfs', 'example.com/nfs'),
];
const inline = (volumeID) => ({ name: `inline-${volumeID.length}`, awsElasticBlockStore: { volumeID } });

describe('what takes an attach slot', () => {
  const one = boundClaim('one');
  // The node takes one volume, which claim "one" fills. Each case adds to that.
  test.each([
    ['a bound claim', boundClaim('x'), { claims: ['x'] }, true],
    ['an unbound claim of a CSI class', [claim('x', { storageClassName: 'gp3' })], { claims: ['x'] }, true],
    ['an unbound claim of the default class', [claim('x')], { claims: ['x'] }, true],
    ['an unbound claim of an in-tree class', [claim('x', { storageClassName: 'gp2' })], { claims: ['x'] }, true],
    ['a claim whose volume is missing', [claim('x', { volumeName: 'gone' })], { claims: ['x'] }, true],
    ['a generic ephemeral volume', [], { volumes: ephemerals(1) }, true],
    ['an inline in-tree disk', [], { volumes: [inline('vol-1')] }, true],
    [
      'an in-tree volume',
      boundClaim('x', { source: { awsElasticBlockStore: { volumeID: 'v' } } }),
      { claims: ['x'] },
      true,
    ],
    ['the same claim again', [], { claims: ['one'] }, false],
    ['another volume with the same handle', boundClaim('x', { source: one[0].spec }), { claims: ['x'] }, false],
    ['the same disk inline', [], { volumes: [inline('aws://us-east-1a/pv-one')] }, false],
    ["another driver's volume", boundClaim('x', { driver: 'other.example.com' }), { claims: ['x'] }, false],
    ['a claim with no class', [claim('x', { storageClassName: '' })], { claims: ['x'] }, false],
    ['a claim of a class that does not exist', [claim('x', { storageClassName: 'new' })], { claims: ['x'] }, false],
    ['a claim of a provisioner that is no driver', [claim('x', { storageClassName: 'nfs' })], { claims: ['x'] }, false],
    ['an inline CSI volume', [], { volumes: [{ name: 'csi', csi: { driver: EBS } }] }, false],
    [
      'a claim whose beta annotation overrides its class',
      [claim('x', { storageClassName: 'gp3', annotations: { 'volume.beta.kubernetes.io/storage-class': 'nfs' } })],
      { claims: ['x'] },
      false,
    ],
  ])('%s', async (_, objects, { claims = [], volumes }, takesSlot) => {
    const webhook = webhookOver([nodeTaking('a', 1), classes, one, objects]);
    const { allowed } = await webhook.admit(pod('p', { claims: ['one', ...claims], volumes }));
    expect(allowed).toBe(!takesSlot);
  });

  test('of two default classes the newer one counts', async () => {
    const created = (name, driver, creationTimestamp) => {
      const object = storageClass(name, driver, { isDefault: true });
      return { ...object, metadata: { ...object.metadata, creationTimestamp } };
    };
    const defaults = [created('a', EBS, '2026-01-01T00:00:00Z'), created('b', CINDER, '2026-02-01T00:00:00Z')];
    const webhook = webhookOver([node('n'), csiNode('n', { [EBS]: 1, [CINDER]: 1 }), defaults]);
    expect((await webhook.admit(pod('p', { volumes: ephemerals(2) }))).denial).toContain(`needs 2 ${CINDER} volumes`);
  });
});

describe('the denial', () => {
  test('one short message for 202 nodes', async () => {
    const nodes = times(202, (i) => nodeTaking(`n${i}`, 25, { type: 'm5.large' }));
    const result = await webhookOver([nodes, classes]).admit(pod('p', { volumes: ephemerals(30) }));
    expect(result).toMatchObject({ allowed: false, patch: [], warnings: [] });
    expect(result.denial).toBe(
      'attach-limit: needs 30 ebs.csi.aws.com volumes on one node, but the 202 nodes it can run on take at most 25 (m5.large, reported by CSINode). Use 25 or fewer claims, allow a larger instance type, or list a larger node group under `pools`. [attach-limit/exceeded]',
    );
  });

  test('a pod that exactly fills a node is admitted', async () => {
    const result = await webhookOver([nodeTaking('a', 25), classes]).admit(pod('p', { volumes: ephemerals(25) }));
    expect(result).toMatchObject({ allowed: true, patch: [], warnings: [] });
  });

  test('names both drivers when each rules out some of the nodes', async () => {
    const nodes = [
      node('a'),
      csiNode('a', { [EBS]: 1, [CINDER]: 9 }),
      node('b'),
      csiNode('b', { [EBS]: 9, [CINDER]: 2 }),
    ];
    const claims = times(3, (i) => boundClaim(`c${i}`, { driver: CINDER }));
    const both = pod('p', { claims: ['c0', 'c1', 'c2'], volumes: ephemerals(2) });
    expect((await webhookOver([nodes, classes, claims]).admit(both)).denial).toContain(
      `needs 3 ${CINDER} volumes and 2 ${EBS} volumes on one node, but each of the 2 nodes it can run on falls short of one: they take at most 2 (reported by CSINode) of ${CINDER} and 1 (reported by CSINode) of ${EBS}.`,
    );
  });
});

describe('missing claims', () => {
  test('a pod created before its claim is admitted', async () => {
    const result = await webhookOver([nodeTaking('a', 25), classes]).admit(pod('p', { claims: ['later'] }));
    expect(result).toMatchObject({ allowed: true, patch: [] });
    expect(result.warnings).toEqual([
      'attach-limit: claim later does not exist. It was not checked, and the pod will wait until it is created. [attach-limit/missing-claims]',
    ]);
  });

  test('30 missing claims are admitted, with a warning that they would not fit', async () => {
    const many = pod('p', { claims: times(30, (i) => `c${i}`) });
    const result = await webhookOver([nodeTaking('a', 25), classes]).admit(many);
    expect(result.allowed).toBe(true);
    expect(result.warnings).toEqual([
      'attach-limit: 30 of its claims are missing, and would not fit as ebs.csi.aws.com volumes: it would need 30, and its nodes take at most 25 (reported by CSINode). Use fewer claims. [attach-limit/missing-claims-exceed]',
    ]);
  });
});
