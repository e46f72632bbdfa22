import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ApiClient } from '../../../webhook/client/client.js';
import { loadKubeconfig } from '../../../webhook/client/kubeconfig.js';
import { readerCredentials, shippedObjects } from '../../support/manifests.js';
import { boundClaim, node, pod } from '../../support/objects.js';
import { outputOf, run } from '../../support/run.js';
import { eventually, STOWAGE } from '../../support/stowage.js';
import { markRunning } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const [volume, claim] = boundClaim('data', { size: '500Gi' });
const app = pod('app', { claims: ['data'], securityContext: { runAsUser: 1000, fsGroup: 2000 } });
const restore = pod('restore', { claims: ['data'], securityContext: { runAsUser: 0 } });

const stored = async () => JSON.parse((await lab.api.read(volume)).metadata.annotations['stowage.dev/writers']);

/** Whether the app would skip the walk, by the webhook and by `check` on a snapshot. */
async function skipsWalk() {
  const [snapshot, manifest] = ['writers.yaml', 'app.json'].map((name) => join(lab.cluster.dir, name));
  await writeFile(
    snapshot,
    await outputOf(run([...STOWAGE, 'snapshot', '--kubeconfig', await readerCredentials(lab.cluster)])),
  );
  const next = { ...app, metadata: { name: 'next' } };
  await writeFile(manifest, JSON.stringify(next));
  const checked = await outputOf(run([...STOWAGE, 'check', manifest, '--cluster', snapshot]));
  const { spec } = await lab.api.create(next, { dryRun: 'All' });
  return [
    spec.securityContext.fsGroupChangePolicy === 'OnRootMismatch',
    checked.includes('ownership/on-root-mismatch'),
  ];
}

describe("a volume's last writer", () => {
  test('survives a restart and travels in a snapshot, under a policy that allows Stowage no other change', async () => {
    const policy = shippedObjects().filter(({ kind }) => kind.startsWith('ValidatingAdmissionPolicy'));
    await lab.cluster.apply(policy);
    onTestFinished(() =>
      lab.cluster.kubectl(['delete', 'validatingadmissionpolicybinding,validatingadmissionpolicy', 'stowage']),
    );
    await lab.given([node('a'), volume, claim]);
    const stowage = new ApiClient(loadKubeconfig({ kubeconfig: lab.proxy.kubeconfig }));
    onTestFinished(() => stowage.close());
    const refusalOf = (body, part = '/status') =>
      stowage
        .request('PATCH', `/api/v1/persistentvolumes/pv-data${part}`, {
          body,
          query: { dryRun: 'All' },
          contentType: 'application/merge-patch+json',
        })
        .then(
          () => 'allowed',
          ({ message }) => message,
        );
    const REFUSED = 'may change only the annotation';
    await expect.poll(() => refusalOf({ status: { phase: 'Released' } }), { timeout: 60_000 }).toContain(REFUSED);
    for (const metadata of [{ annotations: { other: 'x' } }, { finalizers: null }])
      expect(await refusalOf({ metadata })).toContain(REFUSED);
    expect(await refusalOf({ spec: { persistentVolumeReclaimPolicy: 'Delete' } }, '')).toContain('403');

    await lab.api.nodeOf(await lab.api.create(restore));
    await lab.api.remove(restore);
    expect(await eventually(stored)).toEqual({ version: 1, writer: '0: ' });
    await lab.takeDown();
    await lab.serve();
    expect(await skipsWalk()).toEqual([false, false]);

    const second = await lab.startReplica();
    onTestFinished(() => second.stop());
    await lab.api.nodeOf(await lab.api.create(app));
    await markRunning(app);
    await eventually(async () => (await stored()).walkedAt);
    await lab.api.remove(app);
    expect(await skipsWalk()).toEqual([true, true]);
  });

  test('may be a pod that finished while Stowage was down', async () => {
    await lab.given([node('a'), volume, claim]);
    await lab.takeDown();
    await lab.api.nodeOf(await lab.api.create(restore));
    await lab.api.setStatus(restore, { phase: 'Succeeded' });
    await lab.serve();
    expect(await skipsWalk()).toEqual([false, false]);
  });
});
