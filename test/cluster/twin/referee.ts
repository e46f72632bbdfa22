import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { Agent, createServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { postJson } from '../../support/https.js';
import { shortName } from './objects.js';
import { identify } from './world.js';

const ownWebhook = (clientConfig) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingWebhookConfiguration',
  metadata: { name: 'referee' },
  webhooks: [
    {
      name: 'referee.example.com',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      timeoutSeconds: 30,
      clientConfig,
      rules: [
        { apiGroups: [''], apiVersions: ['v1'], resources: ['pods/binding', 'pods/eviction'], operations: ['CREATE'] },
      ],
    },
  ],
});

/** Notes bindings and evictions, and fails the bindings that the history wants to fail. */
function answer(twin, { uid, subResource, name, object }) {
  const pod = { name, ...identify(name), at: Date.now() };
  const failed = subResource === 'binding' && twin?.world.failing[pod.workload];
  if (subResource === 'eviction') twin?.evictionRequests.push(pod);
  else twin?.bindings.push({ ...pod, uid: object.metadata.uid, node: shortName(object.target.name), failed });
  const response = { uid, allowed: !failed, status: { message: 'the history fails this binding' } };
  return JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response });
}

function noteVerdict(twin, { object: written, oldObject, operation }, { allowed, status, patch }, at) {
  const object = written ?? oldObject;
  const { name, generateName, uid, ownerReferences } = object.metadata;
  const subject = { name, uid, ...identify(name ?? generateName), at, answeredAt: Date.now() };
  if (object.kind === 'CSINode') return patch && twin.cappedNodes.add(shortName(name));
  if (allowed) return;
  const { message } = status;
  if (object.kind === 'Binding') twin.refusals.push({ ...subject, node: shortName(object.target.name), message });
  else twin.denials.push({ ...subject, kind: object.kind, owner: ownerReferences?.[0].kind, operation, message });
}

/**
 * A control plane's webhook server, which writes what it sees into the twins of `twinsById`. It is a webhook itself,
 * called at the same time as Stowage's. It also relays Stowage's reviews unchanged, as a Service would, so the address
 * outlasts a restart.
 */
export async function startReferee(cluster, twinsById) {
  const [cert, key] = await Promise.all(['tls.crt', 'tls.key'].map((name) => readFile(join(cluster.dir, name))));
  const agent = new Agent({ ca: cert, keepAlive: true });

  /** Each history keeps to one replica for as long as that is up, as an API server keeps to its connection. */
  async function relay(path, body, first) {
    for (const replica of [first, 1 - first]) {
      const url = referee.replicaUrls[replica];
      const relayed = url && (await postJson(agent, url + path, body).catch(() => undefined));
      if (relayed) return relayed;
    }
    return { status: 503 };
  }

  async function reply(path, body) {
    const { request } = JSON.parse(body);
    const twin = twinsById.get(request.namespace || request.name.split('-')[0]);
    if (path.startsWith('/referee')) return { status: 200, text: answer(twin, request) };
    const at = Date.now();
    const relayed = await relay(path, body, twin?.firstReplica ?? 0);
    if (relayed.status !== 200) return relayed;
    referee.relayedPaths.add(path.split('?')[0]);
    if (twin) noteVerdict(twin, request, JSON.parse(relayed.text).response, at);
    return relayed;
  }

  const server = createServer({ cert, key, keepAliveTimeout: 120_000 }, async (incoming, outgoing) => {
    const body = await text(incoming).catch(() => undefined);
    if (!body) return;
    const replied = await reply(incoming.url, body);
    outgoing.writeHead(replied.status, { 'content-type': 'application/json' }).end(replied.text);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  const referee = {
    replicaUrls: [],
    relayedPaths: new Set(),
    clientConfig: (path) => ({ url: `https://127.0.0.1:${server.address().port}${path}`, caBundle: btoa(cert) }),
    close() {
      agent.destroy();
      server.close().closeAllConnections();
    },
  };
  await cluster.apply([ownWebhook(referee.clientConfig('/referee'))]);
  return referee;
}
