// The warnings of `check` whose failure only a real kubelet with a CSI driver shows.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { boundClaim, claim, csiDriver, EBS, pod, storageClass } from '../support/objects.js';
import { outputOf } from '../support/run.js';
import { eventually, STOWAGE } from '../support/stowage.js';

export function predictionTests(clusterOf) {
  const kubectl = (...args) => clusterOf().kubectl(args);
  const app = (name, spec, script = 'exec sleep 100000') => {
    const object = pod(name, { restartPolicy: 'Never', terminationGracePeriodSeconds: 1, ...spec });
    object.spec.containers[0].command = ['sh', '-c', script];
    return object;
  };

  /** The IDs that `check` gives for the objects, which are then applied. */
  async function checkAndApply(...items) {
    const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: items.flat() });
    const { results } = JSON.parse(
      await outputOf(clusterOf().run([...STOWAGE, 'check', '-', '-o', 'json'], { input })),
    );
    await clusterOf().apply(items.flat());
    return results.flatMap(({ findings }) => findings.map(({ id }) => id));
  }
  const reaches = async (name, phase, seconds = 60) =>
    (await kubectl('wait', `pod/${name}`, `--for=jsonpath={.status.phase}=${phase}`, `--timeout=${seconds}s`)).code ===
    0;

  describe('with a CSI driver', () => {
    test('that registers', async () => {
      const { dir } = clusterOf();
      await clusterOf().apply([csiDriver(EBS, { attachRequired: false }), storageClass('gp3', EBS)]);
      // It ends with the node, whose process namespace it is in.
      const driver = [process.execPath, 'test/lab/csi-driver.mjs', join(dir, 'kubelet'), EBS, '25', join(dir, 'disks')];
      await outputOf(
        clusterOf().run(['setsid', '--fork', 'sh', '-c', 'exec "$@" >/dev/null 2>&1 </dev/null', 'sh', ...driver]),
      );
      expect(await eventually(async () => (await clusterOf().get('csinode', 'real')).spec.drivers[0].name)).toBe(EBS);
    });

    test.each([
      ['bare', undefined, ['ownership/not-writable'], 'Failed'],
      ['grouped', 999, [], 'Succeeded'],
    ])('ownership/not-writable: a %s user writes to a new disk', async (name, fsGroup, ids, phase) => {
      const writer = app(name, { claims: [name], securityContext: { runAsUser: 999, fsGroup } }, 'touch /mnt/v0/file');
      expect(await checkAndApply(claim(name, { storageClassName: 'gp3' }), writer)).toEqual(ids);
      // The lab has no provisioner.
      await clusterOf().apply([boundClaim(name, { storageClassName: 'gp3' })[0]]);
      expect(await reaches(name, phase)).toBe(true);
    });

    test('sharing/same-handle: the pod waits, while one with two handles starts', async () => {
      const withHandles = (name, ...handles) => {
        const claims = handles.map((_, i) => `${name}-${i}`);
        const volumes = handles.flatMap((volumeHandle, i) =>
          boundClaim(claims[i], { source: { csi: { driver: EBS, volumeHandle } } }),
        );
        for (const { metadata } of volumes) metadata.annotations = undefined;
        return [...volumes, app(name, { claims })];
      };
      expect(await checkAndApply(withHandles('same', 'one', 'one'))).toEqual(['sharing/same-handle']);
      expect(await checkAndApply(withHandles('apart', 'two', 'three'))).toEqual([]);
      expect([await reaches('apart', 'Running'), await reaches('same', 'Running', 5)]).toEqual([true, false]);
    });

    test('topology/no-driver: the kubelet has no plugin for an in-tree volume that the API server takes', async () => {
      const volumes = [{ name: 'old', glusterfs: { endpoints: 'cluster', path: 'data' } }];
      expect(await checkAndApply(app('gluster', { volumes }))).toEqual(['topology/no-driver']);
      await eventually(async () =>
        (await kubectl('events', '--for', 'pod/gluster')).stdout.includes('no volume plugin matched'),
      );
    });
  });
}
