import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { boundClaim, claim, ephemeral, namespace, storageClass, workload } from '../../../support/objects.js';
import { asJson, recordOf } from '../../../support/webhook.js';
import { asyncPod, containerWith, groupPod, IMAGE, ownershipWarnings, SIDECAR, sidecarOf, webhook } from './support.js';

const walkedBy = (pod) => sidecarOf(pod).args.filter((arg) => arg.startsWith('/volumes/'));
const patched = async (pod, objects?) => (await webhook(objects).admit(pod)).object;

describe('the async patch', () => {
  it('moves fsGroup to a sidecar with the least that it needs', async () => {
    const result = await webhook().admit(
      asyncPod({ securityContext: { supplementalGroups: [7], runAsNonRoot: true } }),
    );

    expect(ownershipWarnings(result)).toEqual([]);
    expect(result.object.spec.securityContext).toEqual({ supplementalGroups: [7, 2000], runAsNonRoot: true });
    expect(sidecarOf(result.object)).toMatchObject({
      image: IMAGE,
      restartPolicy: 'Always',
      args: ['chown', '--group', '2000', '--stay', '--state', '/run/stowage/started', '/volumes/v0'],
      startupProbe: { exec: { command: ['test', '-e', '/run/stowage/started'] } },
      resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { cpu: '2', memory: '256Mi' } },
      securityContext: {
        runAsNonRoot: false,
        readOnlyRootFilesystem: true,
        allowPrivilegeEscalation: false,
        capabilities: { drop: ['ALL'], add: ['CHOWN', 'FOWNER', 'FSETID', 'DAC_OVERRIDE'] },
      },
    });
    expect(recordOf(result.object).ownership.note).toBe(
      'moved fsGroup 2000 to supplementalGroups, and added a sidecar that chowns claim data (500Gi) while the app runs. ' +
        'Until the log of stowage-ownership says finished, the app can meet a file of the old group.',
    );
  });

  it('works on the volumes that the kubelet would walk, smallest first, and on no others', async () => {
    const objects = [
      storageClass('gp3', undefined, { isDefault: true }),
      boundClaim('small'),
      boundClaim('block', { volumeMode: 'Block' }),
      boundClaim('share', { source: { nfs: { server: 'nas.invalid', path: '/' } } }),
    ];
    const pod = asyncPod({
      claims: ['data', 'small', 'block', 'share'],
      volumes: [
        { name: 'scratch', emptyDir: {} },
        ephemeral('cache', { size: '5Gi' }),
        { name: 'read-only', persistentVolumeClaim: { claimName: 'small', readOnly: true } },
        { name: 'host', hostPath: { path: '/var/log' } },
        { name: 'script', configMap: { name: 'script', defaultMode: 0o755 } },
        { name: 'keys', secret: { defaultMode: 0o400, items: [{ key: 'a', path: 'a', mode: 0o444 }] } },
        { name: 'token', projected: { defaultMode: 0o644, sources: [{ serviceAccountToken: { path: 'token' } }] } },
        { name: 'nothing', projected: { sources: null } },
      ],
    });
    pod.spec.volumes.push({ name: 'unmounted', secret: { defaultMode: 0o400 } });

    expect(walkedBy(await patched(pod, objects))).toEqual(
      ['scratch', 'v1', 'cache', 'v0'].map((name) => `/volumes/${name}`),
    );
  });

  it('keeps a Guaranteed pod Guaranteed', async () => {
    const resources = { requests: { cpu: '2000m' }, limits: { cpu: 2, memory: '1Gi' } };
    const { requests, limits } = sidecarOf(
      await patched(asyncPod({ containers: containerWith({ resources }) })),
    ).resources;

    expect(requests).toEqual(limits);
  });

  it.each([
    [['migrate'], [SIDECAR, 'migrate']],
    [
      ['restore-wait', 'migrate'],
      ['restore-wait', SIDECAR, 'migrate'],
    ],
    [['restic-wait'], ['restic-wait', SIDECAR]],
  ])('puts the sidecar among %j', async (before, after) => {
    const { spec } = await patched(asyncPod({ initContainers: before.map((name) => ({ name })) }));

    expect(spec.initContainers.map(({ name }) => name)).toEqual(after);
  });

  it.each([
    ['baseline', { objects: [namespace('default', { 'pod-security.kubernetes.io/enforce': 'baseline' })] }],
    ['the SCC of the docs', { annotations: { 'openshift.io/scc': 'stowage-ownership' } }],
    ['an explicit Always', { securityContext: { fsGroupChangePolicy: 'Always' } }],
    ['group 0', { securityContext: { fsGroup: 0 } }],
  ])('goes ahead with %s', async (_case, { objects, ...options }) => {
    const result = await webhook(objects).admit(asyncPod(options));

    expect([walkedBy(result.object), ownershipWarnings(result)]).toEqual([['/volumes/v0'], []]);
  });

  it('has nothing to say about a StatefulSet that opts in', async () => {
    const pod = {
      annotations: { 'stowage.dev/ownership': 'async' },
      securityContext: { fsGroup: 2000, fsGroupChangePolicy: 'Always' },
    };
    const set = workload('StatefulSet', 'db', { pod, templates: { data: { size: '1Ti', storageClassName: 'gp3' } } });

    expect(ownershipWarnings(await webhook([storageClass('gp3')]).admit(set))).toEqual([]);
  });

  it('keeps unknown fields, and is empty the second time', async () => {
    const volumes = fc.subarray([
      { name: 'scratch', emptyDir: {}, future: 1 },
      { name: 'key', secret: { defaultMode: 0o400 } },
      { name: 'later', persistentVolumeClaim: { claimName: 'later' } },
    ]);
    const initContainers = fc.shuffledSubarray([{ name: 'restore-wait' }, { name: 'migrate', future: 1 }]);
    const securityContext = fc.record(
      {
        fsGroupChangePolicy: fc.constantFrom('Always', 'OnRootMismatch'),
        supplementalGroups: fc.subarray([7, 2000]),
        future: fc.constant(1),
      },
      { requiredKeys: ['future'] },
    );
    const stowage = webhook();
    const property = fc.asyncProperty(fc.record({ volumes, initContainers, securityContext }), async (options) => {
      const pod = asyncPod({ ...options, future: 1 });
      const { object } = await stowage.admit(pod);
      const unknownFields = (each) => JSON.stringify(each).match(/"future":1/g).length;

      expect(unknownFields(object)).toBe(unknownFields(pod));
      expect((await stowage.admit(object)).patch).toEqual([]);
    });
    await fc.assert(property, { seed: 5, numRuns: 60 });
  });
});

describe('a pod that comes back with the sidecar', () => {
  it('keeps what the API server and other webhooks added to it', async () => {
    const pod = await patched(asyncPod());
    Object.assign(sidecarOf(pod), { image: 'mirror.test/stowage:1', terminationMessagePolicy: 'File' });
    sidecarOf(pod).volumeMounts.push({ name: 'certs', mountPath: '/certs' });
    pod.spec.volumes.push({ name: 'certs', configMap: { name: 'certs' } });

    expect((await webhook().admit(pod)).patch).toEqual([]);
  });

  it('has a claim that a later webhook added walked too', async () => {
    const pod = await patched(asyncPod());
    pod.spec.volumes.push({ name: 'extra', persistentVolumeClaim: { claimName: 'extra' } });
    pod.spec.containers[0].volumeMounts.push({ name: 'extra', mountPath: '/extra' });

    const again = await patched(pod, [storageClass('gp3'), claim('extra', { storageClassName: 'gp3' })]);

    expect([again.spec.initContainers.length, walkedBy(again)]).toEqual([1, ['/volumes/extra', '/volumes/v0']]);
  });

  it('follows an fsGroup that a later webhook added, or warns if that one had the last word', async () => {
    const pod = await patched(asyncPod());
    pod.spec.securityContext.fsGroup = 3000;

    const again = await patched(pod);

    expect([again.spec.securityContext, sidecarOf(again).args[2]]).toEqual([
      { supplementalGroups: [2000, 3000] },
      '3000',
    ]);
    expect(ownershipWarnings(await webhook().validate(pod))).toEqual([
      'ownership: async is off: the pod has fsGroup beside the sidecar, so the kubelet chowns its volumes first. ' +
        'Exempt the pod from the policy that adds fsGroup. [ownership/async-fallback]',
    ]);
  });

  it.each([
    [undefined, 'OnRootMismatch'],
    ['Always', 'Always'],
  ])('gives it up when restored into a restricted namespace (policy %s)', async (fsGroupChangePolicy, policy) => {
    const original = asyncPod({ securityContext: { fsGroupChangePolicy } });
    const restricted = [namespace('default', { 'pod-security.kubernetes.io/enforce': 'restricted' })];

    const { spec } = await patched(await patched(original), restricted);

    const securityContext = { fsGroup: 2000, fsGroupChangePolicy: policy, supplementalGroups: [2000] };
    expect(spec).toEqual({ ...original.spec, securityContext });
  });

  it("keeps the scratch volume while Velero's helper mounts it", async () => {
    const pod = await patched(asyncPod());
    pod.spec.initContainers.unshift({
      name: 'restore-wait',
      volumeMounts: [{ name: SIDECAR, mountPath: '/restores/x' }],
    });
    expect((await webhook().admit(pod)).patch).toEqual([]);
    pod.metadata.annotations['openshift.io/scc'] = 'restricted-v2';

    const { spec } = await patched(pod);

    expect(spec.initContainers.map(({ name }) => name)).toEqual(['restore-wait']);
    expect(spec.volumes.map(({ name }) => name)).toEqual(['v0', SIDECAR]);
  });
});

describe('a forgery', () => {
  it('of stowage.dev/patched undoes nothing', async () => {
    const record = { version: 1, ownership: { note: 'x', sidecar: 'audit', fsGroup: 0, group: 7 } };
    const pod = groupPod({
      annotations: { 'stowage.dev/patched': JSON.stringify(record) },
      securityContext: { fsGroupChangePolicy: 'OnRootMismatch', supplementalGroups: [7] },
      initContainers: [{ name: 'audit' }],
    });

    expect((await patched(pod)).spec).toEqual(pod.spec);
  });

  it('of the sidecar gains the pod no group', async () => {
    const initContainers = [{ name: SIDECAR, args: ['chown', '--group', '0'] }];
    const pod = asyncPod({ initContainers, securityContext: { fsGroup: undefined } });

    expect(await patched(pod)).toEqual(asJson(pod));
  });
});
