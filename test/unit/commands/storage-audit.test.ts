import { expect, test } from 'vitest';
import { auditSource } from '../../../webhook/commands/report.js';
import { formatAudit } from '../../../webhook/outputs/report.js';
import { painter } from '../../../webhook/outputs/terminal.js';
import { withSource } from '../../../webhook/sources/index.js';
import { SNAPSHOT_FIELDS } from '../../../webhook/sources/snapshot.js';
import { growing, withMetadata, withSpec, withStatus } from '../../examples/inputs.js';
import { fileOf, SMALL_CLUSTER } from '../../support/commands.js';
import { boundClaim, claim, EBS, pod, storageClass, times, workload } from '../../support/objects.js';

const header = (unread = []) => ({
  apiVersion: 'stowage.dev/v2',
  kind: 'Snapshot',
  takenAt: new Date().toISOString(),
  unread,
  fields: SNAPSHOT_FIELDS,
});
const audit = (objects, unread?) =>
  withSource({ cluster: fileOf([header(unread), SMALL_CLUSTER, objects]) }, auditSource);
const textOf = (result) => formatAudit(result, painter(false)).join('\n');
const namesOf = (list) => list.map(({ name }) => name);
const inPhase = (name, phase, persistentVolumeReclaimPolicy) =>
  withStatus(withSpec(boundClaim(name, { size: '5Gi' })[0], { persistentVolumeReclaimPolicy }), { phase });

test('lists what is broken with its cause and size, and not a claim that waits for its first pod', async () => {
  const [volume, going] = boundClaim('going');
  const result = await audit([
    [claim('pending', { storageClassName: 'typo' }), claim('new', { storageClassName: 'gp3' })],
    withStatus(boundClaim('lost')[1], { phase: 'Lost' }),
    [volume, withMetadata(going, { deletionTimestamp: '2026-01-01T00:00:00Z' }), growing()],
    [inPhase('failed', 'Failed', 'Delete'), inPhase('kept', 'Released', 'Retain')],
    storageClass('second', EBS, { isDefault: true }),
  ]);
  expect(result.storage.brokenStorage.map(({ name, size, cause }) => `${name} ${size} ${cause.id}`)).toEqual([
    'default/data 20Gi stuck/not-resized',
    'default/going 1Gi stuck/claim-deleted',
    'default/lost 1Gi stuck/claim-lost',
    'default/pending 1Gi claim/no-class',
    'pv-failed 5Gi stuck/volume-not-erased',
  ]);
  expect(textOf(result)).toMatch(/pv-kept +5Gi +default\/kept/);
  expect(textOf(result)).toContain('gp3 and second are all marked as the default');
});

const idle = [
  ['forgotten', 'nightly', 'stopped', 'done', ...times(3, (i) => `data-db-${i}`)].map((name) => boundClaim(name)),
  workload('CronJob', 'backup', { pod: { claims: ['nightly'] } }),
  workload('Deployment', 'web', { replicas: 0, pod: { claims: ['stopped'] } }),
  workload('StatefulSet', 'db', { replicas: 1, templates: { data: {} } }),
  withStatus(pod('once', { claims: ['done'], nodeName: 'a' }), { phase: 'Succeeded' }),
];

test("calls neither a CronJob's claim nor a scaled-down replica's unused", async () => {
  const { storage } = await audit(idle);
  expect(namesOf(storage.unusedClaims)).toEqual(['default/forgotten']);
  expect(namesOf(storage.scaledDownClaims)).toEqual(['default/data-db-1', 'default/data-db-2']);
});

test('calls no claim unused while a kind of workload is unread, and says so', async () => {
  const result = await audit(idle, ['cronjobs.batch']);
  expect(result.storage.unusedClaims).toBeUndefined();
  expect(textOf(result)).toMatch(/Left out of this report\n.*claims that nothing uses/);
});

test('gives the empty sections one line together', async () => {
  const lines = textOf(await audit([])).split('\n');
  expect(lines.at(-1)).toMatch(/^These sections are empty: stuck pods; broken claims and volumes; idle storage;/);
  expect(lines).not.toContain('Stuck pods');
});
