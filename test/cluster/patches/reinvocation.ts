import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { issueServing } from '../../../certs/issue.js';
import { boundClaim, byNodeName, localClaim, nodeTaking, pod, termsOf } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { refusalOf } from '../support/api.js';
import { boundClaims, names } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

// The API server calls mutating webhooks in the order of their configurations' names.
const LATER = 'zz-after-stowage';

/** A pod that asks the later webhook for this change. */
const patchedLater = (path, value, { name = 'db', ...options }) =>
  pod(name, { ...options, annotations: { later: JSON.stringify([{ op: 'add', path, value }]) } });

const withLaterClaim = (claimName, options) =>
  patchedLater('/spec/volumes/-', { name: 'injected', persistentVolumeClaim: { claimName } }, options);

async function answerWithAnnotation(req, res) {
  const { apiVersion, kind, request } = await json(req);
  const patch = request.object.metadata.annotations?.later;
  const response = { uid: request.uid, allowed: true, ...(patch && { patchType: 'JSONPatch', patch: btoa(patch) }) };
  res.setHeader('content-type', 'application/json').end(JSON.stringify({ apiVersion, kind, response }));
}

describe('a later mutating webhook', () => {
  let server;

  beforeAll(async () => {
    const { cert, key } = await issueServing(['127.0.0.1'], { from: Date.now() - 60_000, until: Date.now() + 3.6e6 });
    server = createServer({ cert, key }, answerWithAnnotation).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const webhook = {
      name: 'later.example.com',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(cert) },
      rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }],
      matchConditions: [{ name: 'asks', expression: "'later' in object.metadata.?annotations.orValue({})" }],
    };
    const type = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'MutatingWebhookConfiguration' };
    await lab.cluster.apply([{ ...type, metadata: { name: LATER }, webhooks: [webhook] }]);
    const probe = patchedLater('/spec/hostname', 'patched', { name: 'probe' });
    await eventually(async () => (await lab.api.create(probe, { dryRun: 'All' })).spec.hostname);
  });

  afterAll(async () => {
    await lab.cluster.kubectl(['delete', 'mutatingwebhookconfiguration', LATER]);
    server.close().closeAllConnections();
  });

  test('adds fsGroup, and the pod gets OnRootMismatch', async () => {
    await lab.given([nodeTaking('a', 25), boundClaim('data', { size: '500Gi' })]);

    const { spec } = await lab.api.create(patchedLater('/spec/securityContext/fsGroup', 7, { claims: ['data'] }));

    expect(spec.securityContext).toEqual({ fsGroup: 7, fsGroupChangePolicy: 'OnRootMismatch' });
  });

  test('adds a local claim, and the pod is pinned', async () => {
    await lab.given([nodeTaking('a', 25), nodeTaking('b', 25), boundClaim('data'), localClaim('l', [byNodeName('b')])]);

    expect(termsOf(await lab.api.create(withLaterClaim('l', { claims: ['data'] })))).toEqual([byNodeName('b')]);
  });

  test('adds one more claim, and the exclusion grows to match', async () => {
    const nodes = [1, 2, 3].map((limit) => nodeTaking(`n${limit}`, limit, { type: `takes-${limit}` }));
    await lab.given([nodes, boundClaims(names(3))]);

    const stored = await lab.api.create(withLaterClaim('disk-2', { claims: names(2) }));

    expect(termsOf(stored)).toMatchObject([{ matchExpressions: [{ values: ['takes-1'] }, { values: ['takes-2'] }] }]);
  });

  test('adds one claim too many, and the pod is denied', async () => {
    await lab.given([nodeTaking('a', 2), boundClaims(names(3))]);

    expect(await refusalOf(lab.api.create(withLaterClaim('disk-2', { claims: names(2) })))).toMatch(
      /needs 3 .* most 2/,
    );
  });
});
