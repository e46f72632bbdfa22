// Upgrades from a released commit and rolls back, on a real node. UPGRADE_FROM names another commit than 0.2.0's.
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { isSecretPath } from '../../webhook/server/paths.js';
import { appPod, localVolume } from '../node/ownership-pods.js';
import { EBS_IS_FULL } from '../support/attach-errors.js';
import { startCluster } from '../support/cluster.js';
import { IMAGE, loadImage } from '../support/image.js';
import { rolledOut, webhookPaths } from '../support/manifests.js';
import {
  attachment,
  boundClaim,
  byNodeName,
  CINDER,
  claim,
  csiDriver,
  csiNode,
  EBS,
  localClaim,
  node,
  pod,
  storageClass,
  times,
} from '../support/objects.js';
import { outputOf, run } from '../support/run.js';
import { expectNoMissedReviewDuring } from '../support/steady-load.js';
import { eventually } from '../support/stowage.js';
import { recordOf } from '../support/webhook.js';

const RELEASED = process.env.UPGRADE_FROM ?? 'dab3978';
const OLD_IMAGE = `${IMAGE.repository}:released`;

let cluster, before;

const helm = (verb, args, options?) =>
  outputOf(cluster.run(['helm', verb, '--namespace', 'stowage', 'stowage', ...args], options));

const create = (object) => outputOf(cluster.kubectl(['create', '-f', '-'], { input: JSON.stringify(object) }));

async function runs(image) {
  await rolledOut(cluster);
  const images = async () =>
    (await cluster.get('pods', '-n', 'stowage')).items.map(({ spec }) => spec.containers[0].image);
  await eventually(async () => (await images()).join() === `${image},${image}`, 90_000);
}

/** What the release has stored, and would lose if it were rewritten or evicted. */
async function stored() {
  const lasting = ({ metadata: { uid, annotations }, spec, data }) => ({ uid, annotations, spec, data });
  const { items } = await cluster.get('csinode/cinder', 'csinode/full', 'pod/running', 'pod/waiting');
  return [...items, await cluster.get('secret', 'stowage-tls', '-n', 'stowage')].map(lasting);
}

/** The kubelet's write when it starts again, which the API server refuses unless Stowage keeps the cap. */
async function register(name, counts) {
  const input = JSON.stringify({ ...(await cluster.get(`csinode/${name}`)), spec: csiNode(name, counts).spec });
  await outputOf(cluster.kubectl(['replace', '-f', '-'], { input }));
}

/** Two volumes attach and the third is refused. The release learns the limit, and caps at the driver's next start. */
async function teachLimit() {
  const attachments = times(3, (n) => attachment(`full-${n}`, 'full', `pv-full-${n}`));
  const volumes = times(3, (n) => boundClaim(`full-${n}`)).flat();
  await cluster.apply([node('full', { unschedulable: true }), ...volumes, ...attachments]);
  await create(csiNode('full', { [EBS]: 25 }));
  for (const n of [0, 1, 2]) {
    const status =
      n < 2 ? { attached: true } : { attached: false, attachError: { message: EBS_IS_FULL, time: new Date() } };
    const patch = ['--subresource=status', '--type=merge', '-p', JSON.stringify({ status })];
    await outputOf(cluster.kubectl(['patch', `volumeattachment/full-${n}`, ...patch]));
  }
  await eventually(
    async () => (await cluster.get('csinode/full')).metadata.annotations?.['stowage.dev/learned'],
    120_000,
  );
  await outputOf(cluster.kubectl(['delete', 'volumeattachment/full-2']));
  await register('full', {});
  await register('full', { [EBS]: 25 });
}

beforeAll(async () => {
  cluster = await startCluster({ node: true });
  const [source, archive, disk] = ['released', 'released.tar', 'disk'].map((name) => join(cluster.dir, name));
  [source, disk].forEach((folder) => mkdirSync(folder));
  await outputOf(run(['bash', '-o', 'pipefail', '-c', 'git archive "$0" | tar -x -C "$1"', RELEASED, source]));
  await outputOf(run(['test/lab/build-image', source, OLD_IMAGE, archive]));
  await outputOf(cluster.run(['ctr', '-n', 'k8s.io', 'images', 'import', archive]));
  await loadImage(cluster);

  const values = {
    image: { repository: IMAGE.repository, tag: 'released' },
    config: { ...parse(readFileSync('test/stored/0.2.0/config.yaml', 'utf8')), rules: {} },
    webhooks: { failurePolicy: 'Fail', bindingGuard: { failurePolicy: 'Fail' } },
  };
  await helm('install', [join(source, 'manifests/chart'), '--create-namespace', '--values', '-'], {
    input: JSON.stringify(values),
  });
  await runs(OLD_IMAGE);

  const [volume, bound] = localClaim('waiting', [byNodeName('cinder')]);
  await cluster.apply([
    csiDriver(EBS, { fsGroupPolicy: 'File' }),
    storageClass('disks'),
    claim('huge', { storageClassName: 'disks', size: '500Gi' }),
    node('cinder', { type: 'm1.large', unschedulable: true }),
    volume,
    { ...bound, metadata: { name: 'waiting' } },
    ...localVolume('running', disk),
  ]);
  await outputOf(cluster.kubectl(['wait', 'pvc/waiting', 'pvc/running', '--for=jsonpath={.status.phase}=Bound']));
  await eventually(
    async () => (await cluster.apply([appPod('running', 2000), pod('waiting', { claims: ['waiting'] })]), true),
  );
  await create(csiNode('cinder', { [CINDER]: 256 }));
  await outputOf(cluster.kubectl(['wait', 'pod/running', '--for=condition=Ready', '--timeout=90s']));
  await teachLimit();
  before = await stored();
}, 900_000);
afterAll(() => cluster?.stop());

test('the release has capped two nodes and pinned both pods', () => {
  const rulesOf = ({ annotations }) => Object.keys(recordOf({ metadata: { annotations } })).slice(1);
  expect(before.slice(0, 4).map(rulesOf)).toEqual([
    ['attach-limit'],
    ['attach-limit'],
    ['local-volume', 'ownership'],
    ['local-volume'],
  ]);
  expect(before.slice(0, 2).map(({ spec }) => spec.drivers[0].allocatable.count)).toEqual([25, 2]);
});

test.for([
  [
    'an upgrade with its values',
    'upgrade',
    ['manifests/chart', '--reuse-values', '--set', `image.tag=${IMAGE.tag}`],
    IMAGE.name,
    isSecretPath,
  ],
  ['a rollback', 'rollback', [], OLD_IMAGE, (path) => ['/mutate', '/validate'].includes(path)],
])('%s fails no review, and loses nothing', async ([, verb, args, image, isExpectedPath], { annotate }) => {
  await expectNoMissedReviewDuring(cluster, annotate, async () => {
    await helm(verb, args);
    await runs(image);
    await eventually(async () => (await webhookPaths(cluster)).every(isExpectedPath));
  });
  await register('cinder', { [CINDER]: 256 });
  await register('full', { [EBS]: 25 });
  expect(await stored()).toEqual(before);
});
