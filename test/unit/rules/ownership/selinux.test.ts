import { describe, expect, it } from 'vitest';
import { boundClaim, csiDriver, EBS } from '../../../support/objects.js';
import { asyncPod, containerWith, groupPod, ownershipWarnings, sidecarOf, webhook } from './support.js';

const LEVEL = { level: 's0:c26,c5' };
const LABELS_AT_MOUNT = csiDriver(EBS, { seLinuxMount: true });
const CRI_O = 'On CRI-O, allow and set the annotation io.kubernetes.cri-o.TrySkipVolumeSELinuxLabel.';
const MOUNT_OPTION =
  'Set seLinuxChangePolicy: MountOption, which needs the SELinuxMount gate before 1.37. All pods of the claim then need one level.';
const ONE_POD = `${MOUNT_OPTION} Or see "Moving to ReadWriteOncePod" in docs/rules/ownership.md.`;

const data = (options) => boundClaim('data', { size: '500Gi', ...options });
const onePod = data({ accessModes: ['ReadWriteOncePod'] });

function admit({ objects, securityContext, ...options }) {
  const pod = groupPod({
    securityContext: { fsGroup: undefined, seLinuxOptions: LEVEL, ...securityContext },
    ...options,
  });
  return webhook(objects).admit(pod);
}

describe('SELinux relabelling', () => {
  it.each([
    ['a driver without seLinuxMount', { objects: [onePod] }, CRI_O],
    [
      "a container's own level",
      {
        securityContext: { seLinuxOptions: undefined },
        containers: containerWith({ securityContext: { seLinuxOptions: LEVEL } }),
      },
      CRI_O,
    ],
    ['ReadWriteOnce', { objects: [LABELS_AT_MOUNT] }, ONE_POD],
    ['iSCSI', { objects: [data({ source: { iscsi: {} } })] }, ONE_POD],
    ['ReadWriteMany', { objects: [LABELS_AT_MOUNT, data({ accessModes: ['ReadWriteMany'] })] }, MOUNT_OPTION],
    [
      'an explicit Recursive',
      { objects: [LABELS_AT_MOUNT, onePod], securityContext: { seLinuxChangePolicy: 'Recursive' } },
      'Remove seLinuxChangePolicy: Recursive.',
    ],
  ])('names the remedy for %s, and patches nothing', async (_case, options, remedy) => {
    const result = await admit(options);

    expect(result.patch).toEqual([]);
    // A long remedy gets a line of its own.
    expect(ownershipWarnings(result).join('').replace('[ownership/selinux-relabel]ownership: ', '')).toBe(
      `ownership: SELinux relabels all of claim data (500Gi) at every start. ${remedy} [ownership/selinux-relabel]`,
    );
  });

  it.each([
    ['no level', { securityContext: { seLinuxOptions: { type: 'container_t' } } }],
    ['spc_t', { securityContext: { seLinuxOptions: { ...LEVEL, type: 'spc_t' } } }],
    ['a privileged container', { containers: containerWith({ securityContext: { privileged: true } }) }],
    ['a small volume', { objects: [data({ size: '1Gi' })] }],
    ['a block volume', { objects: [data({ volumeMode: 'Block' })] }],
    ['NFS', { objects: [data({ source: { nfs: {} } })] }],
    ['a driver of NFS shares', { objects: [data({ driver: 'efs.csi.aws.com' })] }],
    [
      'a read-only claim',
      { claims: [], volumes: [{ name: 'v0', persistentVolumeClaim: { claimName: 'data', readOnly: true } }] },
    ],
    ['ReadWriteOncePod with seLinuxMount', { objects: [LABELS_AT_MOUNT, onePod] }],
    [
      'MountOption with seLinuxMount',
      { objects: [LABELS_AT_MOUNT], securityContext: { seLinuxChangePolicy: 'MountOption' } },
    ],
    ["CRI-O's annotation", { annotations: { 'io.kubernetes.cri-o.TrySkipVolumeSELinuxLabel': 'true' } }],
    ["CRI-O's newer annotation", { annotations: { 'try-skip-volume-selinux-label.crio.io': 'true' } }],
  ])('is silent for %s', async (_case, options) => {
    expect(ownershipWarnings(await admit(options))).toEqual([]);
  });

  it('warns once for many volumes, async or not, and gives the sidecar no label', async () => {
    const pod = asyncPod({ claims: ['data', 'more'], securityContext: { seLinuxOptions: LEVEL } });

    const result = await webhook([boundClaim('more', { size: '1Ti' })]).admit(pod);

    expect(sidecarOf(result.object).securityContext).not.toHaveProperty('seLinuxOptions');
    expect(ownershipWarnings(result)).toEqual([
      `ownership: SELinux relabels all of claim data (500Gi, and 1 other) at every start. ${CRI_O} [ownership/selinux-relabel]`,
    ]);
  });
});
