// The advice and the warnings whose outcome only a real kubelet shows. Nothing here needs the webhook.
import fs from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { notPasted, ON_REAL_NODE, userOf } from '../support/advice.js';
import { startCluster } from '../support/cluster.js';
import { byHostname, claim, freeVolume, storageClass, workload } from '../support/objects.js';
import { outputOf } from '../support/run.js';
import { eventually } from '../support/stowage.js';
import { predictionTests } from './predictions.js';

let cluster, user;

beforeAll(async () => {
  cluster = await startCluster({ node: true });
  user = userOf(cluster);
  await cluster.apply([storageClass('disks', 'kubernetes.io/no-provisioner', { volumeBindingMode: 'Immediate' })]);
});

afterAll(() => cluster?.stop());

const kubectl = (...args) => outputOf(cluster.kubectl(args));
const awaitOutput = (name, text) => eventually(async () => (await kubectl('logs', name)).includes(text), 90_000);

/** A volume on a new folder. Under `Delete`, Kubernetes itself erases a hostPath volume below /tmp. */
async function addVolume(name, { type = 'local', ...spec } = {}) {
  const path = join(cluster.dir, name);
  fs.mkdirSync(path, 0o755);
  const source = { nfs: undefined, [type]: { path } };
  await cluster.apply([
    freeVolume(name, { storageClassName: 'disks', terms: [byHostname('real')], ...source, ...spec }),
  ]);
  return path;
}

/** Starts NAME-0, which runs the script with its claim at /data. */
async function startApp(name, script, { subPath, ...spec } = {}) {
  const container = {
    name: 'app',
    image: 'localhost/busybox:lab',
    command: ['sh', '-ec', `${script}\nexec sleep 100000`],
    terminationMessagePolicy: 'FallbackToLogsOnError',
  };
  const set = workload('StatefulSet', name, {
    templates: { data: { storageClassName: 'disks' } },
    pod: { containers: [{ ...container, volumeMounts: [] }], terminationGracePeriodSeconds: 1, ...spec },
  });
  set.spec.template.spec.containers[0].volumeMounts = [{ name: 'data', mountPath: '/data', subPath }];
  await cluster.apply([claim(`data-${name}-0`, { storageClassName: 'disks', volumeName: name }), set]);
}

async function deleteClaimUnder(name) {
  const path = await addVolume(name, { type: 'hostPath', persistentVolumeReclaimPolicy: 'Delete' });
  await startApp(
    name,
    'if [ -e /data/note ]; then echo "read $(cat /data/note)"; else hostname > /data/note; echo wrote; fi',
  );
  await awaitOutput(`${name}-0`, 'wrote');
  await kubectl('delete', 'pvc', `data-${name}-0`, '--wait=false');
  return path;
}

test('after the rescue of a deleted claim the app reads its old file, which a mere restart erases', async () => {
  const [, control] = await Promise.all(['rescued', 'control'].map(deleteClaimUnder));
  for (const name of ['empty-1', 'empty-2']) await addVolume(name);
  // The control goes first, since the rescue keeps every volume of the namespace that is at risk.
  await kubectl('delete', 'pod', 'control-0');
  await eventually(() => !fs.existsSync(control));

  await user.paste((await user.adviceOn('pod/rescued-0', 'stuck/claim-deleted')).commands);

  await awaitOutput('rescued-0', 'read rescued-0');
  await kubectl('wait', 'pod/rescued-0', '--for=condition=Ready');
  expect((await user.adviceOn('sts/rescued')).text).toContain('Its storage is healthy.');
});

test('an app that cannot write to its volume can after the steps', async () => {
  await addVolume('denied');
  await startApp('denied', 'mkdir /data/db; echo wrote', { securityContext: { runAsUser: 999 } });

  await user.paste((await user.adviceOn('pod/denied-0', 'ownership/not-writable')).commands);

  await awaitOutput('denied-0', 'wrote');
});

test('a full volume and a subPath through a file are named', async () => {
  await outputOf(cluster.run(['mount', '-t', 'tmpfs', '-o', 'size=1m', 'tmpfs', await addVolume('full')]));
  fs.writeFileSync(join(await addVolume('path'), 'db'), '');
  await startApp('full', 'dd if=/dev/zero of=/data/wal bs=1M count=9');
  await startApp('path', 'true', { subPath: 'db/files' });

  expect((await user.adviceOn('pod/full-0', 'stuck/volume-full')).text).toContain('/data/wal: No space left on device');
  expect(await user.paste((await user.adviceOn('pod/path-0', 'stuck/subpath')).commands)).toContain('subPath');
});

test('a crash that storage did not cause leads to the log that says why', async () => {
  await Promise.all(['looping', 'once'].map((name) => addVolume(name)));
  const script = 'echo no queue; exit 3';
  await startApp('looping', script);
  const once = workload('Job', 'once', { backoffLimit: 0, pod: { claims: ['once'] } });
  Object.assign(once.spec.template.spec.containers[0], { command: ['sh', '-c', script] });
  await cluster.apply([claim('once', { storageClassName: 'disks', volumeName: 'once' }), once]);
  await kubectl('wait', 'job/once', '--for=condition=Failed', '--timeout=90s');

  expect(await user.paste((await user.adviceOn('job/once')).commands)).toBe('no queue\n');
  // The kubelet shows a container as waiting only between its tries.
  await eventually(async () => {
    const { commands } = await user.adviceOn('pod/looping-0');
    return commands[0].includes('--previous') && (await user.paste(commands)) === 'no queue\n';
  }, 120_000);
});

predictionTests(() => cluster);

test('the tests above have run every command that needs a kubelet', () => {
  expect(notPasted(ON_REAL_NODE)).toEqual([]);
});
