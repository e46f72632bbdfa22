import { once } from 'node:events';
import { request } from 'node:http';
import supertest from 'supertest';
import { describe, expect, test } from 'vitest';
import { boundClaim, byHostname, EBS, ephemerals, localClaim, nodeTaking, pod } from '../../support/objects.js';
import { storageClass } from '../../support/objects.js';
import { reviewOf, webhookOver } from '../../support/webhook.js';

const cluster = [
  nodeTaking('a', 1),
  storageClass('gp3', EBS, { isDefault: true }),
  localClaim('data', [byHostname('a')]),
];
const webhook = webhookOver(cluster);
const post = (path) => supertest(webhook.app).post(path).type('json');
const review = reviewOf(pod('p'));

describe.each(['/mutate', '/validate'])('%s', (path) => {
  test('echoes the version, kind and uid', async () => {
    const response = { uid: 'review-1', allowed: true };
    await post(path).send(review).expect(200, { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response });
  });

  test.each([
    ['broken JSON', '{"apiVersion":', /^the body is not valid JSON: /],
    ['a bare pod', pod('p'), /AdmissionReview: apiVersion: expected "admission.k8s.io\/v1"/],
    ['v1beta1', { ...review, apiVersion: 'admission.k8s.io/v1beta1' }, /apiVersion: expected/],
    ['an array', [], /the object: expected object, received array/],
    ['no request', { ...review, request: undefined }, /request: expected object/],
    ['no uid', reviewOf(pod('p'), { uid: undefined }), /request\.uid: expected string/],
    ['an unknown operation', reviewOf(pod('p'), { operation: 'PATCH' }), /request\.operation: .*"CREATE"/],
  ])('%s gets a 400 with the cause', async (_, body, cause) => {
    expect((await post(path).send(body).expect(400)).body.message).toMatch(cause);
  });

  test('the wrong type, encoding or method gets its own status', async () => {
    await supertest(webhook.app).post(path).type('text').send('hello').expect(415);
    await post(path).set('Content-Encoding', 'gzip').send(review).expect(415);
    await supertest(webhook.app).get(path).expect(405).expect('Allow', 'POST');
  });
});

test('an unknown path, even a malformed one, is a 404', async () => {
  await post('/admit').send(review).expect(404);
  await post('/%E0%A4%A').send(review).expect(404);
});

describe('the size limit', () => {
  const MIB = 1024 * 1024;

  test('a review of just under 7 MiB is answered', async () => {
    await post('/validate')
      .send({ ...review, padding: 'x'.repeat(7 * MIB - 1000) })
      .expect(200);
  });

  async function statusOf(headers, write) {
    const server = webhook.app.listen(0, '127.0.0.1');
    await once(server, 'listening');
    const address = { host: '127.0.0.1', port: server.address().port };
    const upload = request({
      ...address,
      method: 'POST',
      path: '/mutate',
      headers: { 'content-type': 'application/json', ...headers },
    });
    write(upload);
    const [{ statusCode }] = await once(upload, 'response');
    upload.destroy();
    server.close();
    return statusCode;
  }

  test('a larger one is refused before its body is sent', async () => {
    expect(await statusOf({ 'content-length': 7 * MIB + 1 }, (upload) => upload.flushHeaders())).toBe(413);
  });

  test('a larger one of unstated length is refused while it is still being sent', async () => {
    expect(await statusOf({ 'transfer-encoding': 'chunked' }, (upload) => upload.write(' '.repeat(8 * MIB)))).toBe(413);
  });
});

describe('the answer', () => {
  test('a denial is a 403 whose message kubectl prints, and is audited', async () => {
    expect(await webhook.validate(pod('p', { volumes: ephemerals(2) }))).toEqual({
      uid: 'review-1',
      allowed: false,
      status: { status: 'Failure', code: 403, reason: 'Forbidden', message: expect.stringContaining('needs 2') },
      auditAnnotations: { 'attach-limit.exceeded': 'denied' },
    });
  });

  test('mutation never denies, and validation never patches', async () => {
    const both = pod('p', { claims: ['data'], volumes: ephemerals(2), controller: { kind: 'ReplicaSet', name: 'r' } });
    expect(await webhook.mutate(both)).toMatchObject({ allowed: true, patchType: 'JSONPatch' });
    expect(Object.keys(await webhook.validate(pod('p', { claims: ['data'] })))).toEqual(['uid', 'allowed']);
  });

  test('a patch keeps fields that Stowage does not know', async () => {
    const future = {
      ...pod('p', { claims: ['data'], warpDrive: { on: true }, annotations: { 'a/b~c': 'd' } }),
      extra: [1],
    };
    const { object, patch } = await webhook.admit(future);
    expect(patch.map(({ op, path }) => `${op} ${path}`).sort()).toEqual([
      'add /metadata/annotations/stowage.dev~1patched',
      'add /spec/affinity',
    ]);
    expect(object).toMatchObject({
      extra: [1],
      spec: { warpDrive: { on: true } },
      metadata: { annotations: { 'a/b~c': 'd' } },
    });
  });

  test('warnings are single lines of at most 256 characters that keep their ID', async () => {
    const claims = [`a\n\u001b[31m${'😀'.repeat(200)}`, `b\u2028${'y'.repeat(300)}`];
    const { warnings, ids } = await webhook.admit(pod('p', { claims, nodeName: 'n'.repeat(253) }));
    expect(ids).toContain('attach-limit/missing-claims');
    for (const warning of warnings) expect(warning).toMatch(/^[^\p{Cc}\p{Cs}\p{Zl}]+$/u);
    expect(Math.max(...warnings.map(({ length }) => length))).toBeLessThanOrEqual(256);
  });

  test('a field of the wrong type is allowed with a warning that names it', async () => {
    const { allowed, warnings } = await webhook.admit({ ...pod('p'), spec: { volumes: [{ name: 7 }] } });
    expect([allowed, warnings]).toEqual([
      true,
      [
        'stowage: not checked: spec.volumes[0].name: expected string, received number. Correct that field. [stowage/unreadable]',
      ],
    ]);
  });

  test('an internal error allows and warns', async () => {
    const broken = webhookOver([cluster, boundClaim('x')]);
    broken.view.get = () => {
      throw new Error('injected');
    };
    const result = await broken.admit(pod('p', { claims: ['x'], volumes: ephemerals(9) }));
    expect(result).toMatchObject({ allowed: true, patch: [], ids: ['stowage/internal-error'] });
  });
});
