import { describe, expect, it } from 'vitest';
import { boundClaim, claim, isIn, namespace, requiring, storageClass, term } from '../../../support/objects.js';
import { asyncPod, containerWith, ownershipWarnings, SIDECAR, webhook } from './support.js';

const WINDOWS = 'the pod is for Windows, and the sidecar needs Linux. Remove stowage.dev/ownership.';
const SUB_PATH = 'volume v0 is mounted by subPath. Mount the whole volume.';
const DROP_IT = 'Remove that volume, or stowage.dev/ownership.';
const scc = (name) =>
  `the SCC ${name} is not known to admit a root sidecar. Create the SCC stowage-ownership from Stowage's docs, and name it in openshift.io/required-scc.`;
const narrow = (mode) =>
  `volume x has files of mode ${mode}, which the app may reach only through fsGroup. Use 0444 or 0555 if every user in the pod may read them.`;
const inline = (source) => ({ volumes: [{ name: 'x', ...source }] });

describe('async ownership falls back to OnRootMismatch', () => {
  it.each([
    [
      { objects: [namespace('default', { 'pod-security.kubernetes.io/enforce': 'restricted' })] },
      "the namespace's Pod Security level is restricted, which forbids a root sidecar. Set the namespace's Pod Security level to baseline.",
    ],
    [{ annotations: { 'openshift.io/scc': 'restricted-v2' } }, scc('restricted-v2')],
    [{ annotations: { 'openshift.io/required-scc': 'anyuid' } }, scc('anyuid')],
    [{ os: { name: 'windows' } }, WINDOWS],
    [{ nodeSelector: { 'kubernetes.io/os': 'windows' } }, WINDOWS],
    [{ affinity: requiring(term(isIn('kubernetes.io/os', 'windows'))) }, WINDOWS],
    [
      { resources: { limits: { memory: '1Gi' } } },
      "the sidecar may not fit the pod's own spec.resources. Set resources on the containers instead.",
    ],
    [
      { containers: containerWith({ securityContext: { seLinuxOptions: { type: 'db_t' } } }) },
      "container app has an SELinux label that the sidecar would not share. Move seLinuxOptions to the pod's securityContext.",
    ],
    [
      { containers: containerWith({ name: SIDECAR }) },
      'a container or volume is already named stowage-ownership. Rename it.',
    ],
    [{ env: {} }, "STOWAGE_IMAGE is not set. Set it to Stowage's own image."],
    [{ containers: containerWith({}, { subPath: 'pgdata' }) }, SUB_PATH],
    [{ initContainers: containerWith({ name: 'init' }, { subPathExpr: '$(POD)' }) }, SUB_PATH],
    [inline({ secret: { defaultMode: 0o400 } }), narrow('0400')],
    [inline({ configMap: { defaultMode: 0o754 } }), narrow('0754')],
    [inline({ downwardAPI: { items: [{ path: 'a' }, { path: 'b', mode: 0o604 }] } }), narrow('0604')],
    [inline({ projected: { sources: [{ secret: { items: [{ key: 'a', mode: 0o440 }] } }] } }), narrow('0440')],
    [inline({ projected: { defaultMode: 0o600, sources: [{ serviceAccountToken: {} }] } }), narrow('0600')],
    [
      inline({ projected: { sources: [{ podCertificate: { keyPath: 'key' } }] } }),
      `volume x holds a private key that only fsGroup keeps from other users. ${DROP_IT}`,
    ],
    ...[{ driver: 'lvm.test' }, { driver: 'secrets-view.csi.k8s.io', readOnly: true }].map((csi) => [
      { volumes: [{ name: 'x', csi }] },
      'volume x is an inline volume whose driver may be given fsGroup. Remove that volume, or stowage.dev/ownership.',
    ]),
    ...[{ iscsi: {} }, { awsElasticBlockStore: { volumeID: 'vol-1' } }].map((source) => [
      inline(source),
      `volume x is an inline volume that the kubelet may give to fsGroup. ${DROP_IT}`,
    ]),
    [
      { claims: ['data', 'smb'], objects: [boundClaim('smb', { driver: 'smb.csi.k8s.io' })] },
      `volume v1 is mounted with fsGroup by its driver. ${DROP_IT}`,
    ],
    [{ claims: ['data', 'later'] }, 'the claim of volume v1 does not exist yet. Create it before the pod.'],
    [
      {
        claims: ['data', 'unbound'],
        objects: [
          storageClass('static', 'kubernetes.io/no-provisioner'),
          claim('unbound', { storageClassName: 'static', accessModes: ['ReadWriteMany'] }),
        ],
      },
      'volume v1 is not bound yet, and may need fsGroup. Bind it first.',
    ],
  ])('%#: %j', async ({ objects, env, ...options }, message) => {
    const pod = asyncPod(options);

    const result = await webhook(objects, {}, env).admit(pod);

    expect(result.object.spec).toEqual({
      ...pod.spec,
      securityContext: { fsGroup: 2000, fsGroupChangePolicy: 'OnRootMismatch' },
    });
    expect(ownershipWarnings(result)).toEqual([`ownership: async is off: ${message} [ownership/async-fallback]`]);
  });
});

describe('a pod that asks in vain is left alone', () => {
  it.each([
    [
      { securityContext: { fsGroup: undefined } },
      'async has nothing to do: the pod has no fsGroup. Set one, or remove stowage.dev/ownership. [ownership/async-unused]',
    ],
    [
      { claims: ['small'] },
      'async has nothing to do: the kubelet would chown no huge volume of this pod. ' +
        'If a small claim holds many files, annotate it with stowage.dev/huge: "true". [ownership/async-unused]',
    ],
    [
      { claims: ['later'] },
      'async is off: the claim of volume v0 does not exist yet. Create it before the pod. [ownership/async-fallback]',
    ],
    [
      { claims: ['small'], annotations: { 'stowage.dev/ownership': 'true' } },
      'stowage.dev/ownership is "true", and is ignored. Use "async", or remove it. [ownership/bad-annotation]',
    ],
  ])('%j', async (options, message) => {
    const result = await webhook([boundClaim('small')]).admit(asyncPod(options));

    expect([result.patch, ownershipWarnings(result)]).toEqual([[], [`ownership: ${message}`]]);
  });
});
