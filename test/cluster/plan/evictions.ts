// Whose evictions the webhook reviews, and that it holds none of them up.
import { expect, onTestFinished, test } from 'vitest';
import { registerWebhooks } from '../../support/manifests.js';
import { boundClaim, byHostname, localClaim, nodeTaking, workload } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { metric } from '../support/catch-up.js';
import { besideControl } from '../support/control.js';
import { podOf, preferring } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const set = (name) =>
  workload('StatefulSet', name, {
    templates: { data: {} },
    pod: { terminationGracePeriodSeconds: 0, affinity: preferring('a') },
  });
const cluster = [
  nodeTaking('a', 25),
  nodeTaking('b', 25),
  localClaim('data-local-0', [byHostname('a')]),
  boundClaim('data-free-0'),
  set('local'),
  set('free'),
];
const drain = (...flags) => lab.cluster.kubectl(['drain', 'a', ...flags]);
const warningsIn = ({ stderr }) => stderr.match(/(?<=^Warning: ).*/gm) ?? [];

async function start(given = (objects) => lab.given(objects)) {
  await given(cluster);
  expect(await lab.placed(2)).toEqual({ a: 2 });
  await lab.catchUp();
}

besideControl(({ hasStowage, given }) => {
  test('a drain evicts every pod, and the one with a local volume then waits', async () => {
    await start(given);

    const drained = await drain();

    expect([drained.code, warningsIn(drained).join().includes('[plan/last-node]')]).toEqual([0, hasStowage]);
    await eventually(async () => (await podOf('free')).spec.nodeName === 'b');
    await eventually(async () => (await podOf('local')).status.conditions[0].reason === 'Unschedulable');
  });
});

test('a dry run of a drain warns of that pod alone, and leaves no Event', async () => {
  await start();
  const { uid } = (await podOf('local')).metadata;

  expect(warningsIn(await drain('--dry-run=server'))).toEqual([
    'plan: pod local-0 can run on no other node than a: claim data-local-0 is a local volume on node a. It will wait while that node is cordoned. See `stowage plan drain a`. [plan/last-node]',
  ]);

  expect((await podOf('local')).metadata.uid).toBe(uid);
  await eventually(() => lab.stowage.logs.some(({ kind, dryRun }) => kind === 'Eviction' && dryRun));
  const events = await lab.api.list('Event');
  expect(
    events.filter(({ message, involvedObject }) => message.includes('plan/last-node') && involvedObject.uid === uid),
  ).toEqual([]);
});

test("a controller's evictions are not reviewed", async () => {
  await start();
  const reviews = () => metric(lab.stowage, 'stowage_reviews_total', 'kind="Eviction"');
  const as = (user) => drain('--dry-run=server', `--as=${user}`, '--as-group=system:masters');
  const before = await reviews();

  for (const user of ['system:serviceaccount:karpenter:karpenter', 'eks:node-manager'])
    expect(await as(user)).toMatchObject({ code: 0, stderr: '' });
  expect(await reviews()).toBe(before);

  expect(warningsIn(await as('system:admin'))).toHaveLength(1);
});

test('a node is drained while Stowage does not answer', async () => {
  await start();
  await registerWebhooks(lab.cluster, lab.stowage);
  lab.stowage.child.kill('SIGSTOP');
  onTestFinished(() => (lab.stowage.child.kill('SIGCONT'), lab.unregister()));

  expect((await drain()).code).toBe(0);
});
