import { describe, expect, test } from 'vitest';
import { boundClaim, ephemerals, namespace, nodeTaking, pod, storageClass, workload } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { refusalOf } from '../support/api.js';
import { UNSCHEDULED } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const cluster = [nodeTaking('a', 2), storageClass('gp3', undefined, { isDefault: true })];
const onHugeVolume = { claims: ['huge'], securityContext: { fsGroup: 1 } };
const tooMany = { volumes: ephemerals(3) };

let flushes = 0;

/** Events are sent in order, so all earlier ones are stored once that of one more finding is. */
async function flushEvents() {
  const name = `flush-${flushes++}`;
  await lab.api.create(pod(name, { claims: ['missing'] }));
  await eventually(async () => (await lab.eventsOn(name)).length > 0);
}

describe('Events', () => {
  test("of a Deployment's pods go to the Deployment, once, where kubectl describe shows them", async () => {
    await lab.given([cluster, boundClaim('huge', { size: '500Gi' })]);

    await lab.api.create(workload('Deployment', 'shop', { replicas: 5, pod: onHugeVolume }));
    await lab.placed(5);
    await flushEvents();

    const all = await lab.api.list('Event');
    const ours = all.filter((each) => each.source.component === 'stowage' && /^shop/.test(each.involvedObject.name));
    expect(ours).toMatchObject([{ type: 'Normal', reason: 'StoragePatched', involvedObject: { kind: 'Deployment' } }]);
    const { stdout } = await lab.cluster.kubectl(['describe', 'deployment', 'shop']);
    expect(stdout).toMatch(/StoragePatched .* stowage +ownership: set fsGroupChangePolicy to OnRootMismatch/);
  });

  test("of a CronJob's pods go to the CronJob", async () => {
    await lab.given([cluster, boundClaim('huge', { size: '500Gi' })]);

    await lab.api.create(workload('CronJob', 'backup', { pod: onHugeVolume }));
    await lab.cluster.kubectl(['create', 'job', 'backup-now', '--from=cronjob/backup']);
    await lab.placed(1);
    await flushEvents();

    expect(await lab.eventsOn('backup')).toMatchObject([{ reason: 'StoragePatched' }]);
    expect(await lab.eventsOn('backup-now')).toEqual([]);
  });

  test('record a repeated denial once, and a dry run never', async () => {
    await lab.given(cluster);
    const refused = (name, query?) => refusalOf(lab.api.create(workload('Deployment', name, { pod: tooMany }), query));

    const rehearsed = await refused('rehearsed', { dryRun: 'All' });
    const messages = [await refused('retried'), await refused('retried'), await refused('retried')];
    await flushEvents();

    expect(rehearsed).toMatch(/^attach-limit: needs 3 ebs\.csi\.aws\.com volumes .* \[attach-limit\/exceeded\]$/);
    expect(messages).toEqual([rehearsed, rehearsed, rehearsed]);
    expect(await lab.eventsOn('rehearsed')).toEqual([]);
    expect(await lab.eventsOn('retried')).toMatchObject([{ reason: 'StorageDenied', message: messages[0] }]);
  });

  test('say what warn mode would have done, while it does neither', async () => {
    const inTrial = { namespace: 'trial' };
    const trial = namespace('trial', { 'stowage.dev/mode': 'warn' });
    const huge = { volumes: ephemerals(1, { size: '500Gi' }), securityContext: { fsGroup: 1 } };
    const fileSystem = storageClass('ext4', undefined, { isDefault: true, parameters: { fsType: 'ext4' } });
    await lab.given([trial, nodeTaking('a', 2), fileSystem]);
    // Never scheduled, since the namespace outlives this test.
    const held = { ...inTrial, ...UNSCHEDULED };

    const denied = await lab.apply(pod('large', { ...tooMany, ...held }));
    const patched = await lab.api.create(pod('huge', { ...huge, ...held }));
    await flushEvents();

    expect(denied.code).toBe(0);
    expect(denied.warnings[0]).toContain('attach-limit: would deny: needs 3 ebs.csi.aws.com volumes');
    expect(patched.spec.securityContext).toEqual({ fsGroup: 1 });
    expect(await lab.eventsOn('large', 'trial')).toMatchObject([{ reason: 'StorageWouldDeny' }]);
    expect(await lab.eventsOn('huge', 'trial')).toMatchObject([{ reason: 'StorageWouldPatch' }]);
  });
});
