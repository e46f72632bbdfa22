import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { CONFIGURATIONS } from '../../certs/configurations.js';
import { certificatesIn } from '../../certs/inspect.js';
import { HOUR_MS, issueAuthority, issueServing } from '../../certs/issue.js';
import { DEFAULT_SCHEDULE } from '../../certs/renewal.js';
import { openShared } from '../../certs/shared.js';
import { CertificateStore } from '../../certs/store.js';
import { watchObject } from '../../certs/watch.js';
import { ApiClient } from '../../webhook/client/client.js';
import { loadKubeconfig } from '../../webhook/client/kubeconfig.js';
import { startCluster } from '../support/cluster.js';
import { isWebhookConfiguration, registerWebhooks, shippedCredentials, shippedObjects } from '../support/manifests.js';
import { namespace } from '../support/objects.js';
import { outputOf } from '../support/run.js';
import { handshake, recordingLog, serialOf } from '../support/tls.js';

const host = 'localhost';
const secretPath = '/api/v1/namespaces/stowage/secrets/stowage-tls';
const emptySecret = shippedObjects().find(({ kind }) => kind === 'Secret');
const configurations = shippedObjects().filter(isWebhookConfiguration);
const { overlapMs } = DEFAULT_SCHEDULE;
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
  const find = vi.spyOn(client, 'find');
  const passes = () => find.mock.calls.filter(([path]) => path === secretPath).length;
  const names = { namespace: 'stowage', secret: 'stowage-tls', host, webhookConfiguration: 'stowage' };
  const watch = vi.spyOn(CertificateStore.prototype, 'watch');
  const ready = openShared({ ...names, client, log, schedule: { ...DEFAULT_SCHEDULE, ...schedule } });
  const [wake] = watch.mock.lastCall;
  watch.mockRestore();
  onTestFinished(async () => (await ready).stop());
  return { ready, messages, passes, wake };
}

/** Returns a function that moves both clocks on. An overlap outlasts a test, so nothing comes due without it. */
function takeClocks() {
  let skipped = 0;
  for (const clock of [Date, performance]) {
    const now = clock.now.bind(clock);
    const spy = vi.spyOn(clock, 'now').mockImplementation(() => now() + skipped);
    onTestFinished(() => spy.mockRestore());
  }
  return (ms) => void (skipped += ms);
}

/** Wakes the replicas until each has made a whole pass that changed nothing. */
async function settle(replicas) {
  const state = async () => JSON.stringify([await stored(), await caBundles()]);
  for (let before; before !== (before = await state());) {
    // The second pass to begin shows that the first has ended.
    for (let round = 0; round < 2; round++) {
      const counts = replicas.map(({ passes }) => passes());
      for (const { wake } of replicas) wake();
      await eventually(() => replicas.forEach(({ passes }, i) => expect(passes()).toBeGreaterThan(counts[i])));
    }
  }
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

test('a watch starts although other kinds have changed since its own did', async () => {
  await cluster.apply([namespace('newer')]);
  const [stop, onChange, { log, messages }] = [new AbortController(), vi.fn(), recordingLog()];
  onTestFinished(() => stop.abort());
  const client = new ApiClient(loadKubeconfig({ kubeconfig }));
  watchObject({ ...CONFIGURATIONS.mutate, name: 'stowage' }, { client, log, stopped: stop.signal }, onChange);
  await eventually(() => expect(onChange.mock.calls.length + messages.length).toBeGreaterThan(0));
  expect(messages).toEqual([]);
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
  const skip = takeClocks();
  const replicas = [startReplica({ overlapMs: 100 * overlapMs }), startReplica()];
  const [patient, hasty] = await Promise.all(replicas.map(({ ready }) => ready));
  const before = patient.current();
  await editSecret({ 'ca.key': null });
  await settle(replicas);
  expect(hasty.current().cert).toBe(before.cert);

  skip(overlapMs);
  await settle(replicas);
  expect(hasty.current().cert).not.toBe(before.cert);
  expect(patient.current()).toBe(before);

  // Once the hasty one drops the old CA, waiting any longer would do harm.
  skip(6 * overlapMs);
  await settle(replicas);
  expect(patient.current().cert).toBe(hasty.current().cert);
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
  const skip = takeClocks();
  const dueIn = (ms, lifetime) => ({ from: Date.now() - HOUR_MS, until: Date.now() + lifetime / 3 + ms });
  const validity = dueIn(2 * HOUR_MS, DEFAULT_SCHEDULE.authorityMs);
  const ca = await issueAuthority(validity);
  const first = await issueServing([host], dueIn(HOUR_MS, DEFAULT_SCHEDULE.servingMs), ca);
  const entries = { 'ca.crt': ca.cert, 'ca.key': ca.key, 'tls.crt': first.cert, 'tls.key': first.key };
  await editSecret(Object.fromEntries(Object.entries(entries).map(([name, pem]) => [name, btoa(pem)])));

  let calls = 0;
  let probe;
  const server = createServer(first, async (request, response) => {
    const { apiVersion, kind, request: review } = await json(request);
    // Each call is a new handshake, with the other replica's pair.
    server.setSecureContext(probe ?? sources[calls++ % 2].current());
    response.writeHead(200, { connection: 'close', 'content-type': 'application/json' });
    response.end(JSON.stringify({ apiVersion, kind, response: { uid: review.uid, allowed: true } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const url = `https://${host}:${server.address().port}`;
  await registerWebhooks(cluster, { url, caBundle: ca.cert, failurePolicy: 'Fail' });
  const replicas = [startReplica(), startReplica()];
  const sources = await Promise.all(replicas.map(({ ready }) => ready));

  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
  const body = { metadata: { name: 'p' }, spec: { containers: [{ name: 'c', image: 'i' }], volumes } };
  const createPod = () => cluster.api.request('POST', '/api/v1/namespaces/default/pods?dryRun=All', { body });
  let pods = 0;
  /** Creates pods all the while, and returns the steps that the replicas took. */
  async function stepsAfter(ms) {
    skip(ms);
    let isSettled = false;
    const traffic = async () => {
      for (let afterwards = 0; afterwards < 5; pods++) {
        await createPod();
        if (isSettled) afterwards++;
      }
    };
    await Promise.all([traffic(), settle(replicas).finally(() => (isSettled = true))]);
    return replicas.flatMap(({ messages }) => messages.splice(0)).filter((each) => /^(issued|dropped)/.test(each));
  }

  /** The overlap is there for the API server to learn of the new CA, so it may be skipped only once that is so. */
  async function untilNewCaIsKnown() {
    const data = await stored();
    const signer = { cert: certificatesIn(atob(data['ca.crt']))[0].toString(), key: atob(data['ca.key']) };
    probe = await issueServing([host], validity, signer);
    server.setSecureContext(probe);
    await eventually(createPod);
    probe = undefined;
    server.setSecureContext(sources[0].current());
  }

  expect(await stepsAfter(0)).toEqual([]);
  expect(await stepsAfter(HOUR_MS)).toEqual(['issued a serving certificate']);
  expect(await stepsAfter(HOUR_MS)).toEqual(['issued a CA']);
  await untilNewCaIsKnown();
  expect(await stepsAfter(overlapMs)).toEqual(['issued a serving certificate']);
  expect(await stepsAfter(6 * overlapMs)).toEqual(['dropped the old CA']);
  expect(calls).toBe(2 * pods);
});
