import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { certificatesIn } from '../../certs/inspect.js';
import { HOUR_MS, issueAuthority, issueServing } from '../../certs/issue.js';
import { DEFAULT_SCHEDULE } from '../../certs/renewal.js';
import { openShared } from '../../certs/shared.js';
import { ApiClient } from '../../webhook/kube/index.js';
import { loadKubeconfig } from '../../webhook/kube/kubeconfig.js';
import { startCluster } from '../support/cluster.js';
import { isWebhookConfiguration, registerWebhooks, shippedCredentials, shippedObjects } from '../support/manifests.js';
import { outputOf } from '../support/run.js';
import { handshake, recordingLog, serialOf } from '../support/tls.js';

const host = 'localhost';
const secretPath = '/api/v1/namespaces/stowage/secrets/stowage-tls';
const emptySecret = shippedObjects().find(({ kind }) => kind === 'Secret');
const configurations = shippedObjects().filter(isWebhookConfiguration);
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });

let cluster, kubeconfig;
beforeAll(async () => {
  cluster = await startCluster();
  kubeconfig = await shippedCredentials(cluster);
});
afterAll(() => cluster?.stop());
beforeEach(() => recreate([emptySecret, ...configurations]));

const kubectlOn = (items, ...args) =>
  outputOf(cluster.kubectl([...args, '-f', '-'], { input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) }));
const recreate = (items) => kubectlOn(items, 'replace', '--force', '--save-config');
const stored = async () => (await cluster.api.find(secretPath)).data;
const editSecret = (data) =>
  cluster.api.request('PATCH', secretPath, { body: { data }, contentType: 'application/merge-patch+json' });

/** Runs under the shipped RBAC. */
function startReplica(schedule = {}) {
  const { log, messages } = recordingLog();
  const client = new ApiClient(loadKubeconfig({ kubeconfig }));
  const names = { namespace: 'stowage', secret: 'stowage-tls', host, webhookConfiguration: 'stowage' };
  const ready = openShared({ ...names, client, log, schedule: { ...DEFAULT_SCHEDULE, ...schedule } });
  onTestFinished(async () => (await ready).stop());
  return { ready, messages };
}

async function caBundles() {
  const found = await Promise.all(
    configurations.map(({ kind }) =>
      cluster.api.find(`/apis/admissionregistration.k8s.io/v1/${kind.toLowerCase()}s/stowage`),
    ),
  );
  return found.flatMap(({ webhooks }) => webhooks.map(({ clientConfig }) => atob(clientConfig.caBundle ?? '')));
}

async function expectTrusted(source) {
  const pair = source.current();
  for (const bundle of new Set(await caBundles())) await handshake(pair, bundle, host);
}

test('replicas that start together agree on one CA and one certificate, trusted before any is ready', async () => {
  const replicas = Array.from({ length: 5 }, () => startReplica());
  await expectTrusted(await Promise.race(replicas.map(({ ready }) => ready)));
  const sources = await Promise.all(replicas.map(({ ready }) => ready));
  const data = await stored();
  expect(new Set(sources.map((source) => source.current().cert))).toEqual(new Set([atob(data['tls.crt'])]));
  expect(new Set(await caBundles())).toEqual(new Set([atob(data['ca.crt'])]));
  expect(certificatesIn(atob(data['ca.crt']))).toHaveLength(1);
  const messages = replicas.flatMap((replica) => replica.messages);
  expect(messages.filter((message) => /issued a CA|cannot/.test(message))).toEqual(['issued a CA']);
});

test('a re-apply keeps the certificates, and what a replace wipes is restored', async () => {
  const source = await startReplica().ready;
  const [data, bundles] = [await stored(), await caBundles()];
  await kubectlOn([emptySecret, ...configurations], 'apply', '--server-side');
  expect([await stored(), await caBundles()]).toEqual([data, bundles]);

  for (const wipe of [(items) => kubectlOn(items, 'replace'), recreate]) {
    await wipe([emptySecret, ...configurations]);
    // Sooner than the periodic check would come, so it is the watch that notices.
    await vi.waitFor(async () => expect([await stored(), await caBundles()]).toEqual([data, bundles]), 30_000);
  }
  expect(source.current().cert).toBe(atob(data['tls.crt']));
});

test('a Secret corrupted while no replica watches is reissued, and the old CA stays trusted', async () => {
  const old = await startReplica().ready;
  old.stop();
  await editSecret({ 'ca.crt': btoa('junk'), 'tls.key': btoa('junk'), 'from-a-later-release': btoa('kept') });
  const fresh = await startReplica().ready;
  expect(serialOf(fresh.current())).not.toBe(serialOf(old.current()));
  await expectTrusted(fresh);
  await expectTrusted(old);
  expect(atob((await stored())['from-a-later-release'])).toBe('kept');
});

test('a running replica keeps its pair until a CA that is new to it has been published for the overlap', async () => {
  const patient = await startReplica().ready;
  const before = patient.current();
  const hasty = await startReplica({ overlapMs: 200 }).ready;
  await editSecret({ 'ca.key': null });
  await eventually(() => expect(hasty.current().cert).not.toBe(before.cert));
  expect(patient.current()).toBe(before);
  // Once the hasty one drops the old CA, waiting any longer would do harm.
  await eventually(() => expect(patient.current().cert).toBe(hasty.current().cert));
  expect(certificatesIn(atob((await stored())['ca.crt']))).toHaveLength(1);
});

test('a replica waits out a missing Secret and an API outage, and says why', async () => {
  await kubectlOn([emptySecret], 'delete');
  const { ready, messages } = startReplica();
  await eventually(() => expect(messages.join()).toContain('the Secret stowage/stowage-tls does not exist'));
  await cluster.stopApiServer();
  await eventually(() => expect(messages.join()).toMatch(/will retry: .*ECONNREFUSED/));
  await cluster.startApiServer();
  await kubectlOn([emptySecret], 'create');
  await expectTrusted(await ready);
});

test('a replica is ready before the webhooks are registered, and publishes when they are', async () => {
  await kubectlOn(configurations, 'delete');
  const source = await startReplica().ready;
  await kubectlOn(configurations, 'create');
  await eventually(() => expectTrusted(source));
});

test('the API server trusts every handshake while a certificate, and then its CA, come due', async () => {
  const dueIn = (ms, lifetime) => ({ from: Date.now() - HOUR_MS, until: Date.now() + lifetime / 3 + ms });
  const ca = await issueAuthority(dueIn(15_000, DEFAULT_SCHEDULE.authorityMs));
  const first = await issueServing([host], dueIn(7000, DEFAULT_SCHEDULE.servingMs), ca);
  const entries = { 'ca.crt': ca.cert, 'ca.key': ca.key, 'tls.crt': first.cert, 'tls.key': first.key };
  await editSecret(Object.fromEntries(Object.entries(entries).map(([name, pem]) => [name, btoa(pem)])));

  let calls = 0;
  const server = createServer(first, async (request, response) => {
    const { apiVersion, kind, request: review } = await json(request);
    // Each call is a new handshake, with the other replica's pair.
    server.setSecureContext(sources[calls++ % 2].current());
    response.writeHead(200, { connection: 'close', 'content-type': 'application/json' });
    response.end(JSON.stringify({ apiVersion, kind, response: { uid: review.uid, allowed: true } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const url = `https://${host}:${server.address().port}`;
  await registerWebhooks(cluster, { url, caBundle: ca.cert, failurePolicy: 'Fail' });
  const replicas = [startReplica({ overlapMs: 1500 }), startReplica({ overlapMs: 1500 })];
  const sources = await Promise.all(replicas.map(({ ready }) => ready));

  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
  const body = { metadata: { name: 'p' }, spec: { containers: [{ name: 'c', image: 'i' }], volumes } };
  const createPod = () => cluster.api.request('POST', '/api/v1/namespaces/default/pods?dryRun=All', { body });
  const steps = () =>
    replicas.flatMap(({ messages }) => messages).filter((message) => /^(issued|dropped)/.test(message));
  let pods = 0;
  for (let podsAfterwards = 0; podsAfterwards < 20; pods++) {
    await createPod();
    if (steps().includes('dropped the old CA')) podsAfterwards++;
  }
  expect(calls).toBe(2 * pods);
  expect(steps().sort()).toEqual([
    'dropped the old CA',
    'issued a CA',
    ...Array(2).fill('issued a serving certificate'),
  ]);
});
