import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { SecretPaths } from '../../certs/secret-paths.js';
import { ApiClient } from '../../webhook/client/client.js';
import { loadKubeconfig } from '../../webhook/client/kubeconfig.js';
import { isSecretPath } from '../../webhook/server/paths.js';
import { startCluster } from '../support/cluster.js';
import { agentFor, postJson } from '../support/https.js';
import { credentialsOf } from '../support/manifests.js';
import { binding, boundClaim, definitionOf, EBS, namespace, nodeTaking, pod } from '../support/objects.js';
import { outputOf, run } from '../support/run.js';
import { servingPair, startStowage, STOWAGE } from '../support/stowage.js';
import { recordingLog } from '../support/tls.js';
import { idsOf, reviewOf } from '../support/webhook.js';
import { chartCalling, startService, WITHOUT_SECRET_PATHS } from './chart/loopback.js';
import { FAIL, helm, read } from './chart/support.js';
import { metric } from './support/catch-up.js';

const CONFIGURATIONS = ['mutating', 'validating'].map(
  (phase) => `/apis/admissionregistration.k8s.io/v1/${phase}webhookconfigurations/stowage`,
);
const SELF_MANAGED = {
  STOWAGE_TLS_SECRET: 'stowage-tls',
  POD_NAMESPACE: 'stowage',
  STOWAGE_SERVICE: 'stowage',
  STOWAGE_WEBHOOK_CONFIGURATION: 'stowage',
};
const config = { limits: [{ driver: EBS, max: 1 }] };
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });
const waiting = (name, inNamespace, claims = [name]) =>
  pod(name, { namespace: inNamespace, claims, schedulerName: 'none' });

let cluster, service, chart, tenant, ownSecret;

beforeAll(async () => {
  vi.stubEnv('AGGREGATOR_ROUTING', 'false');
  [cluster, service] = await Promise.all([startCluster(), startService()]);
  chart = chartCalling(cluster, service.port);
  ownSecret = { source: 'secret', secretName: 'mine', caBundle: (await servingPair()).cert };
  const [account, apiGroup] = [{ namespace: 'tenant', name: 'tenant' }, 'rbac.authorization.k8s.io'];
  await cluster.apply([
    ...['stowage', 'tenant'].map((name) => namespace(name)),
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: account },
    {
      apiVersion: `${apiGroup}/v1`,
      kind: 'RoleBinding',
      metadata: account,
      roleRef: { apiGroup, kind: 'ClusterRole', name: 'edit' },
      subjects: [{ kind: 'ServiceAccount', ...account }],
    },
    ...['Certificate', 'Issuer'].map((kind) =>
      definitionOf({ apiVersion: 'cert-manager.io/v1', kind, metadata: { namespace: 'stowage' } }),
    ),
    ...nodeTaking('a', 25),
    ...['one', 'two'].flatMap((name) => boundClaim(name, { namespace: 'tenant' })),
    ...['ledger', 'payroll'].flatMap((name) => [...boundClaim(name), waiting(name, 'default')]),
  ]);
  tenant = new ApiClient(loadKubeconfig({ kubeconfig: await credentialsOf(cluster, 'tenant', 'tenant') }));
});
afterAll(async () => {
  tenant?.close();
  service?.stop();
  await cluster?.stop();
});

const release = (...args) => outputOf(cluster.run(['helm', ...args, '-n', 'stowage']));
const upgrade = (from, values, ...flags) =>
  outputOf(helm(cluster, ['upgrade', '--install', 'stowage', from, '-n', 'stowage', ...flags], values));
const configurations = () => Promise.all(CONFIGURATIONS.map((path) => cluster.api.request('GET', path)));
const paths = async () => [
  ...new Set((await configurations()).flatMap(({ webhooks }) => webhooks.map((w) => w.clientConfig.service.path))),
];
const selfTest = () =>
  run([...STOWAGE, 'self-test', 'stowage', '-n', 'tenant', '--timeout=0', '--kubeconfig', cluster.kubeconfig]);
const failure = (reason) => ({ code: 1, stderr: expect.stringContaining(reason) });

/** Waits until both configurations have a secret path that is none of these, and that nobody owns. */
const secretPaths = (earlier = []) =>
  eventually(async () => {
    const found = await paths();
    expect(found.map((path) => isSecretPath(path) && !earlier.includes(path))).toEqual([true, true]);
    expect(JSON.stringify((await configurations()).map(({ metadata }) => metadata))).not.toContain('"f:path"');
    return found;
  });

/** Runs under the rights that the release grants. */
async function startReplica(options = {}) {
  const kubeconfig = await credentialsOf(cluster, 'stowage');
  return startStowage(['--kubeconfig', kubeconfig, '--webhook-configuration=stowage'], { config, ...options });
}

async function replicaOfThisTest() {
  const replica = await startReplica();
  onTestFinished(() => replica.stop('SIGKILL'));
  return replica;
}

/** As a pod would, which need not check the certificate. */
async function ask(replica, path, review) {
  const agent = agentFor({}, { keepAlive: false, rejectUnauthorized: false });
  return JSON.parse((await postJson(agent, replica.url + path, review)).text).response;
}

const createGreedyPod = (onWarning?) =>
  tenant.request('POST', '/api/v1/namespaces/tenant/pods', {
    body: waiting('greedy', 'tenant', ['one', 'two']),
    query: { dryRun: 'All' },
    onWarning,
  });
const untilJudged = () => eventually(() => expect(createGreedyPod()).rejects.toThrow('[attach-limit/exceeded]'));

/** Neither kind of apply would change anything, or meet a conflict. */
async function expectNoDrift(source, input?, manager = 'gitops') {
  for (const flags of [[], ['--server-side', `--field-manager=${manager}`]]) {
    const diff = await cluster.kubectl(['diff', ...flags, ...source], { input });
    expect(diff).toMatchObject({ code: 0, stdout: '' });
  }
}

async function expectSecondUpgradeToChangeNothing() {
  const state = async () => (await configurations()).map(({ metadata, webhooks }) => [metadata.generation, webhooks]);
  const before = await state();
  await expectNoDrift(['-f', '-', '-l', 'stowage.dev/secret-path'], await manifestAsHelmApplies(), 'helm');
  await upgrade(chart, {}, '--reuse-values');
  expect(await state()).toEqual(before);
}

/** Helm adds a label and two annotations of its own. */
async function manifestAsHelmApplies() {
  const own = '    meta.helm.sh/release-name: stowage\n    meta.helm.sh/release-namespace: stowage\n';
  return (await release('get', 'manifest', 'stowage'))
    .replaceAll(/^ {2}annotations:\n/gm, `$&${own}`)
    .replaceAll(/^ {2}labels:\n/gm, '$&    app.kubernetes.io/managed-by: Helm\n');
}

// One story: each test starts where the one before it ended.
describe('with its own certificates, under failurePolicy Fail', () => {
  const options = { env: SELF_MANAGED, hasKeyPair: false };
  const replicas = [];
  const seen = [];
  const prying = reviewOf(waiting('prying', 'default', ['ledger', 'payroll']));
  const grabbing = reviewOf(binding('ledger', 'a'), { name: 'ledger', subResource: 'binding' });

  beforeAll(async () => {
    await upgrade(chart, { webhooks: FAIL });
    replicas.push(await startReplica(options));
    seen.push(...(await secretPaths()));
    service.leadTo(...replicas);
  });
  afterAll(async () => {
    await Promise.all(replicas.map((replica) => replica.stop('SIGKILL')));
    await release('uninstall', 'stowage', '--no-hooks');
  });

  test('a replica that starts replaces the paths, no review is missed, and both replicas accept them', async () => {
    await untilJudged();
    let isDone = false;
    const keepCreating = async () => {
      while (!isDone) await expect(createGreedyPod()).rejects.toThrow('[attach-limit/exceeded]');
    };
    const start = async () => {
      replicas.push(await startReplica(options));
      seen.push(...(await secretPaths(seen)));
    };
    await Promise.all([keepCreating(), start().finally(() => (isDone = true))]);
    service.leadTo(...replicas);
    for (const replica of replicas) {
      const dryRun = { ...prying, request: { ...prying.request, dryRun: true } };
      expect((await ask(replica, seen.at(-1), dryRun)).status.message).toContain(`needs 2 ${EBS}`);
      expect(await metric(replica, 'stowage_unknown_caller_requests_total')).toBe(0);
    }
  });

  test("a tenant learns nothing of another namespace's claims, reserves no slot and causes no Event", async () => {
    const [replica] = replicas;
    service.leadTo(replica);
    await untilJudged();
    for (const path of CONFIGURATIONS) await expect(tenant.request('GET', path)).rejects.toThrow('403');
    const guesses = ['/', '/mutate', '/validate', `/validate/${'0'.repeat(32)}`];
    const answers = await Promise.all(
      guesses.flatMap((path) => [prying, grabbing].map((review) => ask(replica, path, review))),
    );
    expect(answers).toEqual(Array(8).fill(answers[0]));
    expect([answers[0].allowed, idsOf(answers[0].warnings)]).toEqual([true, ['stowage/unknown-caller']]);
    expect(await metric(replica, 'stowage_unknown_caller_requests_total')).toBe(8);

    // The node's one slot is still free. Events are sent in order, so this refusal's comes after any of the tenant's.
    const bind = (name) =>
      cluster.api.request('POST', `/api/v1/namespaces/default/pods/${name}/binding`, { body: binding(name, 'a') });
    await bind('payroll');
    await expect(bind('ledger')).rejects.toThrow('[attach-limit/node-full]');
    const subjects = async () =>
      (await cluster.get('events', '--field-selector=source=stowage')).items.map((each) => each.involvedObject.name);
    await eventually(async () => expect(await subjects()).toContain('ledger'));
    expect(await subjects()).toEqual(['ledger']);

    for (const path of ['/metrics', '/readyz']) expect((await replica.ops(path)).text).not.toMatch(/ledger|payroll/);
  });

  test('the self-test passes, and a second upgrade changes nothing', async () => {
    expect(await selfTest()).toMatchObject({ code: 0, stderr: '' });
    await expectSecondUpgradeToChangeNothing();
  });

  test('after the emergency stop, the configurations come back with new paths', async () => {
    for (const path of CONFIGURATIONS) await cluster.api.request('DELETE', path);
    await eventually(createGreedyPod);
    await upgrade(chart, { webhooks: FAIL });
    seen.push(...(await secretPaths(seen)));
    await untilJudged();
  });

  test('the API server quotes the path of a failed call, but nothing of Stowage does', async () => {
    service.leadTo();
    await expect(createGreedyPod()).rejects.toThrow(seen.at(-2));
    const failed = await selfTest();
    expect(failed).toMatchObject(failure('/mutate/SECRET'));

    // A controller puts that error into an Event.
    const involvedObject = { kind: 'ReplicaSet', namespace: 'tenant', name: 'r' };
    const event = { metadata: { name: 'r' }, involvedObject, type: 'Warning', reason: 'FailedCreate' };
    await cluster.api.request('POST', '/api/v1/namespaces/tenant/events', { body: { ...event, message: seen.at(-2) } });
    const snapshot = await outputOf(run([...STOWAGE, 'snapshot', '--kubeconfig', cluster.kubeconfig]));
    const said = JSON.stringify([
      failed,
      snapshot,
      replicas.map(({ logs }) => logs),
      await Promise.all(replicas.map(({ ops }) => ops('/metrics'))),
      await cluster.get('events', '--all-namespaces', '--field-selector=source=stowage'),
    ]);
    expect(seen.filter((path) => said.includes(path.slice(-32)))).toEqual([]);
  });
});

test("with cert-manager, its injector and Stowage keep each other's fields", async () => {
  onTestFinished(async () => void (await release('uninstall', 'stowage', '--no-hooks')));
  await upgrade(chart, { certificates: { source: 'cert-manager' } });
  const replica = await replicaOfThisTest();
  service.leadTo(replica);
  const before = await secretPaths();
  // The injector applies each webhook's name and caBundle, and nothing else.
  for (const [index, { apiVersion, kind, webhooks }] of (await configurations()).entries()) {
    const injected = webhooks.map(({ name }) => ({ name, clientConfig: { caBundle: btoa(replica.caBundle) } }));
    await cluster.api.request('PATCH', CONFIGURATIONS[index], {
      contentType: 'application/apply-patch+yaml',
      query: { fieldManager: 'cert-manager-cainjector' },
      body: { apiVersion, kind, metadata: { name: 'stowage' }, webhooks: injected },
    });
  }
  await untilJudged();
  expect(await paths()).toEqual(before);
  expect(idsOf((await ask(replica, '/', reviewOf(pod('p')))).warnings)).toEqual(['stowage/unknown-caller']);
  await expectSecondUpgradeToChangeNothing();
});

test('a replica that cannot read the configurations stays unready, and names the permission', async () => {
  const client = new ApiClient(loadKubeconfig({ kubeconfig: await credentialsOf(cluster, 'tenant', 'tenant') }));
  const keeper = new SecretPaths({ client, name: 'stowage', log: recordingLog().log });
  onTestFinished(() => keeper.stop());
  await eventually(() => expect(keeper.whyNotReady()).toMatch(/not read yet: .*cannot get resource/));
});

test('a replica that cannot set the paths fails open, and says so', async () => {
  onTestFinished(async () => void (await release('uninstall', 'stowage', '--no-hooks')));
  const readOnly = chartCalling(cluster, service.port, ['rbac.yaml', '[get, watch, patch]', '[get, watch]']);
  await upgrade(readOnly, { certificates: ownSecret, webhooks: FAIL });
  const replica = await replicaOfThisTest();
  service.leadTo(replica);
  await eventually(async () => {
    const warnings = [];
    await createGreedyPod((warning) => warnings.push(warning));
    expect(warnings.join()).toContain('[stowage/unknown-caller]');
  });
  expect(await selfTest()).toMatchObject(failure('Stowage does not recognise the API server'));
  expect(await metric(replica, 'stowage_webhooks_without_secret_path')).toBe(10);
  expect(await metric(replica, 'stowage_unknown_caller_requests_total')).toBeGreaterThan(0);
  expect(JSON.stringify(replica.logs)).toMatch(/cannot update the paths of .*cannot patch/);
});

test('with your own Secret, an upgrade keeps the plain paths for the older pods, and a rollback restores them', async () => {
  onTestFinished(async () => void (await release('uninstall', 'stowage', '--no-hooks')));
  const older = chartCalling(cluster, service.port, ...WITHOUT_SECRET_PATHS);
  await upgrade(older, { certificates: ownSecret, webhooks: FAIL });
  const olderSet = await eventually(async () => {
    const { items } = await cluster.get('replicasets', '-n', 'stowage');
    const { metadata, status } = items.find(({ spec }) => !JSON.stringify(spec).includes('--webhook-configuration'));
    expect(status.replicas).toBe(2);
    return metadata.name;
  });
  await upgrade(chart, {}, '--reuse-values');
  expect(await paths()).toEqual(['/mutate', '/validate']);

  const replica = await replicaOfThisTest();
  service.leadTo(replica);
  await eventually(() => expect(JSON.stringify(replica.logs)).toContain(olderSet));
  await untilJudged();
  expect(await selfTest()).toMatchObject(failure('have no secret path'));

  await outputOf(cluster.kubectl(['-n', 'stowage', 'delete', 'replicaset', olderSet]));
  const secret = await secretPaths();
  await untilJudged();
  await upgrade(chart, {}, '--reuse-values');
  expect(await paths()).toEqual(secret);
  await expectSecondUpgradeToChangeNothing();

  await release('rollback', 'stowage', '1');
  expect(await paths()).toEqual(['/mutate', '/validate']);
  await untilJudged();
  expect(await metric(replica, 'stowage_unknown_caller_requests_total')).toBe(0);
});

describe('under kubectl apply -k', () => {
  let keeper;
  beforeAll(async () => {
    // The first step of the upgrade in the docs.
    const [allButWebhooks] = read('docs/tasks/upgrade-stowage.md').match(/^kubectl apply -k manifests --selector.*/m);
    const applied = await outputOf(cluster.run(['sh', '-c', allButWebhooks]));
    expect([applied.includes('deployment.apps/stowage'), applied.includes('webhookconfiguration')]).toEqual([
      true,
      false,
    ]);
    await outputOf(cluster.kubectl(['apply', '-k', 'manifests']));
    const client = new ApiClient(loadKubeconfig({ kubeconfig: await credentialsOf(cluster, 'stowage') }));
    keeper = new SecretPaths({ client, name: 'stowage', log: recordingLog().log });
  });
  afterAll(() => keeper?.stop());

  test('a second apply shows no difference and no conflict, and keeps the paths', async () => {
    const before = await secretPaths();
    await expectNoDrift(['-k', 'manifests']);
    for (const flags of [[], ['--server-side']])
      await outputOf(cluster.kubectl(['apply', ...flags, '-k', 'manifests']));
    expect(await paths()).toEqual(before);
  });

  test('a pod of an older release gets the plain paths back, for as long as it is there', async () => {
    const { metadata, spec } = (await cluster.get('deployment', 'stowage', '-n', 'stowage')).spec.template;
    spec.containers[0].args = ['serve'];
    await cluster.api.request('POST', '/api/v1/namespaces/stowage/pods', {
      body: { metadata: { ...metadata, name: 'older' }, spec },
    });
    keeper.checkNow();
    await eventually(async () => expect(await paths()).toEqual(['/mutate', '/validate']));
    await cluster.api.request('DELETE', '/api/v1/namespaces/stowage/pods/older');
    keeper.checkNow();
    await secretPaths();
  });

  test('the paths are replaced after a day', async () => {
    const before = await secretPaths();
    const now = performance.now.bind(performance);
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + 24 * 3_600_000);
    keeper.checkNow();
    await secretPaths(before).finally(() => clock.mockRestore());
  });
});
