import { describe, expect, test } from 'vitest';
import { boundClaim, claim, csiDriver, EBS, ephemerals, pod, storageClass } from '../../../support/objects.js';
import { recordOf, webhookOver } from '../../../support/webhook.js';

const size = '500Gi';
const securityContext = { fsGroup: 2000 };
const huge = (options?) => boundClaim('data', { size, ...options });
const admit = (objects, spec = {}, config = {}) =>
  webhookOver([storageClass('gp3', EBS, { isDefault: true }), objects], config).admit(
    pod('p', { claims: ['data'], securityContext, ...spec }),
  );
const policyOf = ({ object }) => object.spec.securityContext?.fsGroupChangePolicy;

describe('OnRootMismatch is set for a huge volume that the kubelet would walk', () => {
  const noFsType = { source: { csi: { driver: EBS, volumeHandle: 'h' } } };
  const many = { accessModes: ['ReadWriteMany'] };
  const marked = (value) => ({ annotations: { 'stowage.dev/huge': value } });
  const readOnly = {
    claims: [],
    volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'data', readOnly: true } }],
  };
  test.each([
    ['a CSI disk', huge(), {}, true],
    ['exactly 10Gi', huge({ size: '10Gi' }), {}, true],
    ['10G, which is less', huge({ size: '10G' }), {}, false],
    ['a small volume marked huge', huge({ size: '1Gi', ...marked('true') }), {}, true],
    ['a large volume marked not huge', huge(marked('false')), {}, false],
    ['a small claim on a large volume', [huge()[0], claim('data', { volumeName: 'pv-data' })], {}, true],
    ['an unbound claim', [claim('data', { size })], {}, true],
    ['an ephemeral volume', [], { claims: [], volumes: ephemerals(1, { size }) }, true],
    ['a local volume', huge({ source: { local: { path: '/x' } } }), {}, true],
    ['an in-tree disk', huge({ source: { cinder: { volumeID: 'v', fsType: 'ext4' } } }), {}, true],
    ['group 0', huge(), { securityContext: { fsGroup: 0 } }, true],
    ['no fsGroup', huge(), { securityContext: {} }, false],
    ['NFS', huge({ source: { nfs: { server: 's', path: '/' } } }), {}, false],
    ['hostPath', huge({ source: { hostPath: { path: '/x' } } }), {}, false],
    ['a raw block volume', huge({ volumeMode: 'Block' }), {}, false],
    ['a read-only claim', huge(), readOnly, false],
    ['a volume that no container mounts', huge(), { containers: [{ name: 'app' }] }, false],
    ['no fsType, under the default policy', huge(noFsType), {}, false],
    ['ReadWriteMany, under the default policy', huge(many), {}, false],
    ['fsGroupPolicy File', [huge({ ...many, ...noFsType }), csiDriver(EBS, { fsGroupPolicy: 'File' })], {}, true],
    ['fsGroupPolicy None', [huge(), csiDriver(EBS, { fsGroupPolicy: 'None' })], {}, false],
    ['a driver that mounts with the group', huge({ driver: 'file.csi.azure.com' }), {}, false],
  ])('%s', async (_, objects, spec, isSet) => {
    expect(policyOf(await admit(objects, spec))).toBe(isSet ? 'OnRootMismatch' : undefined);
  });

  test('the note says what is given up, and how to get one full walk', async () => {
    const { object, warnings } = await admit(huge());
    expect(warnings).toEqual([]);
    expect(recordOf(object).ownership.note).toMatch(/claim data \(500Gi\).*no longer repaired.*chmod g-s/);
  });

  test('hugeVolumeSize moves the threshold', async () => {
    expect(policyOf(await admit(huge(), {}, { ownership: { hugeVolumeSize: '1Ti' } }))).toBeUndefined();
  });

  test('a bad stowage.dev/huge is reported, and the size decides', async () => {
    const result = await admit(huge(marked('yes')));
    expect(policyOf(result)).toBe('OnRootMismatch');
    expect(result.warnings).toEqual([expect.stringContaining('stowage.dev/huge on claim data is "yes"')]);
  });

  test('fsGroup added by a later webhook is handled on reinvocation', async () => {
    const webhook = webhookOver([huge()]);
    const { object, patch } = await webhook.admit(pod('p', { claims: ['data'] }));
    expect(patch).toEqual([]);
    expect(policyOf(await webhook.admit({ ...object, spec: { ...object.spec, securityContext } }))).toBe(
      'OnRootMismatch',
    );
  });
});

describe('an explicit Always', () => {
  const always = { securityContext: { ...securityContext, fsGroupChangePolicy: 'Always' } };

  test('is kept, with a warning', async () => {
    const { patch, warnings } = await admit(huge(), always);
    expect(patch).toEqual([]);
    expect(warnings).toEqual([
      'ownership: fsGroupChangePolicy is Always, so every file of claim data (500Gi) is chowned at every start. Set it to OnRootMismatch, or label the namespace stowage.dev/override-always=true. [ownership/explicit-always]',
    ]);
  });

  test('is replaced with overrideAlways', async () => {
    const result = await admit(huge(), always, { ownership: { overrideAlways: true } });
    expect([policyOf(result), result.warnings]).toEqual(['OnRootMismatch', []]);
  });
});
