// Pods that have their volumes, and fail on them. test/node/advice.test.ts has the same on a real kubelet.
import { describe, expect, test } from 'vitest';
import { crashing, withMetadata, withSpec, withStatus } from '../../../examples/inputs.js';
import { causeOf } from '../../../support/explain.js';
import { boundClaim, createdAgo, EBS, pod, storageClass } from '../../../support/objects.js';
import { postgres } from '../../../support/operators.js';

const data = boundClaim('data');
const nfs = boundClaim('data', { source: { nfs: {} }, accessModes: ['ReadWriteMany'] });
const app = (options?) => pod('app', { claims: ['data'], nodeName: 'a', ...options });
const asUser = (securityContext?) => app({ securityContext: { runAsUser: 999, ...securityContext } });
const readOnly = app({
  containers: [{ name: 'app', volumeMounts: [{ name: 'v0', mountPath: '/mnt/v0', readOnly: true }] }],
});

test.each([
  ['write /mnt/v0/wal: no space left on device', app(), 'stuck/volume-full', 'known'],
  ['OSError: [Errno 28] No space left on device', app(), 'stuck/volume-full', 'likely'],
  ['read /mnt/v0/a: Input/output error', app(), 'stuck/io-error', 'likely'],
  ['open /mnt/v0/a: read-only file system', app(), 'stuck/io-error', 'likely'],
  ['open /mnt/v0/a: read-only file system', readOnly, 'ownership/not-writable', 'known'],
  ["mkdir: can't create directory '/mnt/v0/db': Permission denied", asUser(), 'ownership/not-writable', 'known'],
  [undefined, asUser(), 'ownership/not-writable', 'likely'],
])('the termination message %j has a cause', async (message, object, id, certainty) => {
  expect(await causeOf('pod/app', data, crashing(object, message))).toMatchObject({ id, certainty });
});

test.each([
  ['a full /tmp', 'write /tmp/x: no space left on device', app()],
  ['a path that only starts like the mount', 'write /mnt/v00/x: no space left on device', app()],
  ['the limit on watches', 'inotify_add_watch /mnt/v0/src: No space left on device', app()],
  ['a port', 'bind :80: permission denied', app()],
  ['a file of the image', 'open /etc/app.conf: permission denied', asUser()],
  ['another error', 'cannot reach the queue', asUser()],
  ['no message, as root', undefined, app()],
  ['no message, with an fsGroup', undefined, asUser({ fsGroup: 999 })],
])('%s is not blamed on the claim', async (_, message, object) => {
  expect(await causeOf('pod/app', data, crashing(object, message))).toBeUndefined();
});

test('fsGroup is not advised for a volume that the kubelet applies none to', async () => {
  const { text, remedy } = await causeOf('pod/app', nfs, crashing(asUser(), '/mnt/v0/db: Permission denied'));
  expect([text, remedy]).toEqual([
    expect.stringContaining('applies no fsGroup'),
    expect.not.stringContaining('fsGroup'),
  ]);
});

test.each([['/mnt/v0/a: Read-only file system'], [undefined]])(
  'a volume with the option ro explains %j',
  async (message) => {
    const { id, text } = await causeOf(
      'pod/app',
      withSpec(data[0], { mountOptions: ['ro'] }),
      data[1],
      crashing(app(), message),
    );
    expect([id, text]).toEqual([
      'ownership/not-writable',
      expect.stringContaining('pv-data has claim data mounted read-only'),
    ]);
  },
);

test.each([
  ['Usage of EmptyDir volume "tmp" exceeds the limit "10Mi". ', 5, 'stuck/evicted'],
  ['The node was low on resource: ephemeral-storage. Threshold quantity: 1Gi, available: 0.', 5, 'stuck/evicted'],
  ['Usage of EmptyDir volume "tmp" exceeds the limit "10Mi". ', 600, undefined],
  ['The node was low on resource: memory. ', 5, undefined],
])('a workload whose pod was evicted with %j %d minutes ago has the cause %s', async (message, minutes, id) => {
  const options = { nodeName: 'a', controller: { kind: 'DaemonSet', name: 'web' } };
  const evicted = withStatus(createdAgo(pod('old', options), minutes), { phase: 'Failed', reason: 'Evicted', message });
  const replacement = withStatus(pod('new', { ...options, claims: ['data'] }), { phase: 'Running' });
  for (const target of ['ds/web', 'ns/default'])
    expect((await causeOf(target, data, evicted, replacement))?.id).toBe(id);
});

describe('a full volume', () => {
  const full = crashing(app(), '/mnt/v0/wal: No space left on device');
  const inClass = (allowVolumeExpansion) => [
    storageClass('disks', EBS, { allowVolumeExpansion }),
    ...boundClaim('data', { storageClassName: 'disks' }),
  ];

  test('is not told to grow in a class that cannot', async () => {
    const { remedy, command } = await causeOf('pod/app', inClass(false), full);
    expect([remedy, command]).toEqual([
      expect.stringContaining('does not allow expansion'),
      'kubectl get storageclass',
    ]);
  });

  test("of an operator is grown through the operator's resource", async () => {
    const [itsClass, volume, itsClaim] = inClass(true);
    const { apiVersion, kind } = postgres({});
    const owned = withMetadata(itsClaim, { ownerReferences: [{ apiVersion, kind, name: 'db', controller: true }] });
    const { command } = await causeOf('pod/app', itsClass, volume, owned, full);
    expect(command).toBe('kubectl -n default edit cluster.postgresql.cnpg.io/db');
  });
});
