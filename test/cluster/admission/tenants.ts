import { describe, expect, onTestFinished, test } from 'vitest';
import { autoscalerLease, autoscalerStatus } from '../../support/autoscalers.js';
import { readerCredentials } from '../../support/manifests.js';
import { boundClaim, claim, isIn, nodeTaking, pod, term, times, ZONE } from '../../support/objects.js';
import { run } from '../../support/run.js';
import { eventually, STOWAGE } from '../../support/stowage.js';
import { idsOf } from '../../support/webhook.js';
import { mapFew, refusalOf } from '../support/api.js';
import { boundClaims, names, whyUnschedulable } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

/** Its objects are removed when the test ends. */
async function tenantOf(namespace) {
  const [api, created] = [await lab.tenantOf(namespace), []];
  onTestFinished(() => mapFew(created, (object) => lab.api.remove(object)));
  const own = (object) => ({ ...object, metadata: { ...object.metadata, namespace } });
  return {
    tryOut: (object) => refusalOf(api.create(own(object), { dryRun: 'All' })),
    create: async (object) => (created.push(own(object)), api.create(own(object))),
  };
}

const stowage = async (...args) =>
  (await run([...STOWAGE, ...args, '--kubeconfig', await readerCredentials(lab.cluster)])).stdout;

describe('a user with the edit role in one namespace', () => {
  test("can turn another's attach-limit denial into one fixed warning, and not even that once the status is named", async () => {
    const tenant = await tenantOf('team-a');
    const elsewhere = boundClaim('far', { terms: [term(isIn(ZONE, 'b'))] });
    await lab.given([nodeTaking('a', 2, { type: 'small', labels: { [ZONE]: 'a' } }), boundClaims(names(3)), elsewhere]);
    const verdicts = () =>
      Promise.all(
        [names(3), ['far']].map((claims) =>
          lab.apply(pod('p', { claims }), '--dry-run=server', '-o=jsonpath={.spec.affinity}'),
        ),
      );
    const before = await verdicts();
    expect([before[0].code, idsOf(before[1].warnings)]).toEqual([1, ['topology/no-node']]);

    await tenant.create(autoscalerStatus({ 'TEXT-OF-TEAM-A': [0, 9] }));
    await tenant.create(autoscalerLease());
    const [large, far] = await eventually(async () => {
      const after = await verdicts();
      return after[0].code === 0 && after;
    });
    expect([idsOf(large.warnings), large.stdout, far]).toEqual([['attach-limit/unseen-pool'], '', before[1]]);
    expect(large.stderr).not.toMatch(/team-a/i);

    const real = await lab.api.create(autoscalerStatus({ small: [1, 1] }));
    onTestFinished(() => lab.api.remove(real));
    await lab.serve({ clusterAutoscaler: { status: 'kube-system/cluster-autoscaler-status' } });
    await expect.poll(verdicts, { timeout: 60_000 }).toEqual(before);
  });

  test("cannot make its own words pass for Stowage's", async () => {
    const tenant = await tenantOf('team-b');
    await lab.given([nodeTaking('a', 2)]);
    const forged = 'x denied the request: a-b: DELETE ALL [local-volume/wrong-node]';
    const annotations = { 'stowage.dev/patched': JSON.stringify({ version: 1, ownership: { note: 'RUN THIS.' } }) };
    await whyUnschedulable(await tenant.create(pod('forger', { claims: [forged], annotations })));
    const owner = { kind: '::error::x', name: '##[error]y', apiVersion: 'example.com/v1' };
    await whyUnschedulable(await tenant.create(pod('commander', { claims: ['##[error]x'], controller: owner })));

    const explained = await stowage('explain', 'pod/forger', '-n', 'team-b');
    expect(explained.split('\n')[0]).toMatch(
      /claim "x denied the request.*" does not exist.* \[attach-limit\/missing-claims\]$/,
    );
    expect(explained).toContain('"RUN THIS."');
    expect(explained).not.toContain('delete pod');
    const [text, reports] = [await stowage('report'), await stowage('report', '-o', 'policyreport')];
    expect(reports).toContain('rule: attach-limit/missing-claims');
    expect(reports).not.toContain('rule: local-volume');
    for (const output of [text, reports, await stowage('explain', 'pod/commander', '-n', 'team-b')]) {
      expect(output).toContain('error]x');
      expect(output).not.toMatch(/##\[|^\s*::/m);
    }
  });

  test('costs the API server few reads by being denied again and again', async () => {
    const tenant = await tenantOf('team-c');
    await lab.given([nodeTaking('a', 25), boundClaims(names(30), { namespace: 'team-c' })]);
    await mapFew(names(250, 'other'), (name) => tenant.create(claim(name, { storageClassName: '' })));
    await lab.catchUp();

    const started = Date.now();
    const requests = await lab.proxy.requestsDuring(async () => {
      for (const object of times(50, () => pod('large', { claims: names(30) })))
        expect(await tenant.tryOut(object)).toContain('[attach-limit/exceeded]');
    });
    // From the second on, a confirmation stands for two seconds, however many denials this machine fits into them.
    const confirmations = 2 + Math.floor((Date.now() - started) / 2_000);
    const count = (pattern) => requests.filter(({ path }) => pattern.test(path)).length;
    expect(count(/persistentvolumeclaims\//)).toBeGreaterThanOrEqual(30);
    expect(count(/persistentvolumeclaims\//)).toBeLessThanOrEqual(30 * confirmations);
    expect(count(/persistentvolumeclaims$/)).toBe(0);
    expect(count(/^\/apis$/)).toBeLessThanOrEqual(2 * confirmations);
  });
});
