import { describe, expect, it } from 'vitest';
import { boundClaim, csiDriver, EBS, ephemeral, storageClass } from '../../../support/objects.js';
import { recordOf } from '../../../support/webhook.js';
import { groupPod, ownershipWarnings, webhook } from './support.js';

const data = (options) => boundClaim('data', { size: '500Gi', ...options });
const huge = (value) => ({ annotations: { 'stowage.dev/huge': value } });
const ALWAYS = { securityContext: { fsGroupChangePolicy: 'Always' } };

const admit = ({ objects, config, ...options }) => webhook(objects, config).admit(groupPod(options));
const policyFor = async (options) => (await admit(options)).object.spec.securityContext.fsGroupChangePolicy;

describe('OnRootMismatch', () => {
  it.each([
    ['exactly 10Gi', { objects: [data({ size: '10Gi' })] }],
    ['a small claim marked huge', { objects: [data({ size: '1Gi', ...huge('true') })] }],
    ['a lower threshold', { objects: [data({ size: '1Gi' })], config: { ownership: { hugeVolumeSize: '1Gi' } } }],
    ['a local volume', { objects: [data({ source: { local: { path: '/mnt' } } })] }],
    [
      'a shared volume with fsGroupPolicy File',
      { objects: [data({ accessModes: ['ReadWriteMany'] }), csiDriver(EBS, { fsGroupPolicy: 'File' })] },
    ],
    [
      'an ephemeral volume',
      {
        objects: [storageClass('gp3')],
        claims: [],
        volumes: [ephemeral('x', { size: '1Ti', storageClassName: 'gp3' })],
      },
    ],
    ['Always under overrideAlways', { ...ALWAYS, config: { ownership: { overrideAlways: true } } }],
  ])('is set for %s', async (_case, options) => {
    expect(await policyFor(options)).toBe('OnRootMismatch');
  });

  it.each([
    ['no fsGroup', { securityContext: { fsGroup: undefined } }],
    ['10G, which is below 10Gi', { objects: [data({ size: '10G' })] }],
    ['a claim marked not huge', { objects: [data(huge('false'))] }],
    ['a volume that no container mounts', { containers: [{ name: 'app' }] }],
    [
      'a read-only claim',
      { claims: [], volumes: [{ name: 'x', persistentVolumeClaim: { claimName: 'data', readOnly: true } }] },
    ],
    ['a block volume', { objects: [data({ volumeMode: 'Block' })] }],
    ['NFS', { objects: [data({ source: { nfs: {} } })] }],
    ['fsGroupPolicy None', { objects: [csiDriver(EBS, { fsGroupPolicy: 'None' })] }],
    ['a shared volume under the default fsGroupPolicy', { objects: [data({ accessModes: ['ReadWriteMany'] })] }],
    ['a driver that mounts with the group', { objects: [data({ driver: 'file.csi.azure.com' })] }],
  ])('is not set for %s', async (_case, options) => {
    expect(await policyFor(options)).toBeUndefined();
  });

  it('notes what is no longer repaired, and how to get one full walk', async () => {
    expect(recordOf((await admit({})).object).ownership.note).toBe(
      'set fsGroupChangePolicy to OnRootMismatch, so that claim data (500Gi) is not chowned at every start. ' +
        "Files below a correct root are no longer repaired, on any volume of this pod. For one full walk, run chmod g-s on the volume's root and recreate the pod.",
    );
  });

  it('keeps an explicit Always, with a warning', async () => {
    const result = await admit(ALWAYS);

    expect(result.patch).toEqual([]);
    expect(ownershipWarnings(result)).toEqual([
      'ownership: fsGroupChangePolicy is Always, so every file of claim data (500Gi) is chowned at every start. ' +
        'Set it to OnRootMismatch, or label the namespace stowage.dev/override-always=true. [ownership/explicit-always]',
    ]);
  });

  it('warns of a stowage.dev/huge that is neither true nor false', async () => {
    expect(ownershipWarnings(await admit({ objects: [data(huge('yes'))] }))).toEqual([
      'ownership: stowage.dev/huge on claim data is "yes", so its size decides. Use "true" or "false". [ownership/bad-annotation]',
    ]);
  });
});
