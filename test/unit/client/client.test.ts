import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import fc from 'fast-check';
import forge from 'node-forge';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Connection } from '../../../webhook/client/connection.js';
import { ApiClient } from '../../../webhook/client/client.js';
import { Reflector, WATCH_TIMING } from '../../../webhook/client/index.js';
import { ListSplitter } from '../../../webhook/client/list-splitter.js';
import { NODES } from '../../../webhook/view/index.js';
import { times } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { recordingLog } from '../../support/tls.js';

describe('a list that arrives in pieces', () => {
  const awkward = fc.string({ unit: fc.constantFrom(...'"\\{}[],:é😀a') });
  const anyItem = fc.dictionary(awkward, fc.oneof(awkward, fc.jsonValue({ maxDepth: 3 })), { maxKeys: 4 });

  test('gives what JSON.parse gives, wherever it is cut', () => {
    const anyList = fc.record({ items: fc.option(fc.array(anyItem)), metadata: anyItem, isMetadataLast: fc.boolean() });
    const property = fc.property(anyList, fc.integer({ min: 1, max: 40 }), fc.nat(2), (list, size, indent) => {
      const { items, metadata } = list;
      const json = JSON.stringify(list.isMetadataLast ? { items, metadata } : { metadata, items }, null, indent);
      const [bytes, seen] = [Buffer.from(json), []];
      const splitter = new ListSplitter((item) => seen.push(JSON.parse(item)));
      for (let at = 0; at < bytes.length; at += size) splitter.write(bytes.subarray(at, at + size));
      expect(JSON.stringify([seen, JSON.parse(splitter.end()).metadata])).toBe(JSON.stringify([items ?? [], metadata]));
    });
    fc.assert(property, { seed: 12, numRuns: 1000 });
  });

  test('shows each item at once, and is an error if it ends early', () => {
    const json = '{"metadata":{},"items":[{"a":1},{"b":2}]}';
    for (let length = 0; length < json.length; length++) {
      const seen = [];
      const splitter = new ListSplitter((item) => seen.push(JSON.parse(item)));
      splitter.write(Buffer.from(json.slice(0, length)));
      expect(seen).toHaveLength(json.slice(0, length).match(/\d}/g)?.length ?? 0);
      expect(() => JSON.parse(splitter.end())).toThrow(SyntaxError);
    }
  });
});

describe('connections', () => {
  function issue(name, issuer?) {
    const encoding = { format: 'pem', type: 'pkcs1' };
    const keys = generateKeyPairSync('rsa', {
      modulusLength: 2048,
      publicKeyEncoding: encoding,
      privateKeyEncoding: encoding,
    });
    const certificate = forge.pki.createCertificate();
    certificate.publicKey = forge.pki.publicKeyFromPem(keys.publicKey);
    certificate.validity = { notBefore: new Date(Date.now() - 60_000), notAfter: new Date(Date.now() + 3_600_000) };
    certificate.setSubject([{ name: 'commonName', value: name }]);
    certificate.setIssuer([{ name: 'commonName', value: issuer?.name ?? name }]);
    const address = { name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] };
    certificate.setExtensions([name === 'server' ? address : { name: 'basicConstraints', cA: true }]);
    certificate.sign(forge.pki.privateKeyFromPem(issuer?.key ?? keys.privateKey), forge.md.sha256.create());
    return { name, cert: forge.pki.certificateToPem(certificate), key: keys.privateKey };
  }
  const root = issue('root');
  const [intermediate, sibling] = [issue('intermediate', root), issue('sibling', root)];
  const { cert, key } = issue('server', intermediate);

  async function clientTrusting(ca, answer, { user = {}, proxy = undefined } = {}) {
    const server = createServer({ cert, key }, answer).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const address = `https://127.0.0.1:${server.address().port}`;
    const cluster = { server: address, 'certificate-authority-data': btoa(ca.cert), 'proxy-url': proxy };
    const client = new ApiClient(new Connection({ name: 'c', cluster, user }));
    onTestFinished(() => (client.close(), server.close().closeAllConnections()));
    return client;
  }

  test("an intermediate CA is trusted as the cluster's, and its sibling is not", async () => {
    const ask = async (ca) => (await clientTrusting(ca, (_, res) => res.end('{}'))).request('GET', '/');
    expect(await ask(intermediate)).toEqual({});
    await expect(ask(sibling)).rejects.toThrow('unable to get local issuer');
  });

  test.each([
    ['a read is tried eleven times', '0.001', (client) => client.request('GET', '/'), 11],
    ['so is a list', '0.001', (client) => client.list('/', {}, () => {}), 11],
    ['a write is left to its caller', '0.001', (client) => client.request('POST', '/'), 1],
    ['so is a watch', '0.001', (client) => client.stream('/', {}).next(), 1],
    ['so is a long wait', '600', (client) => client.request('GET', '/'), 1],
    ['so is an answer that names no wait', '', (client) => client.request('GET', '/'), 1],
    ["the caller's signal ends the wait", '40', (client, signal) => client.request('GET', '/', { signal }), 1],
  ])('after 429, %s', { timeout: 30_000 }, async (_, seconds, ask, tries) => {
    const caller = new AbortController();
    let asked = 0;
    const client = await clientTrusting(intermediate, (_, res) => {
      asked++;
      res.writeHead(429, { 'retry-after': seconds }).end();
    });
    const failure = ask(client, caller.signal).catch((error) => error);
    // The connection is idle again once the client has read the answer.
    if (seconds === '40')
      await eventually(() => Object.keys(client.pool.freeSockets).length).then(() => caller.abort());
    expect([await failure, asked]).toMatchObject([{ status: 429, retryAfterMs: seconds * 1000 }, tries]);
  });

  /** Each run's token is its process ID. */
  function plugin(more = '', before = '') {
    const apiVersion = 'client.authentication.k8s.io/v1';
    const script = `${before} printf '{"apiVersion":"${apiVersion}","status":{"token":"%s"${more}}}' $$`;
    return { user: { exec: { apiVersion, command: 'sh', args: ['-c', script], env: [], interactiveMode: 'Never' } } };
  }
  const echoToken = ({ url, headers }, res) =>
    res.writeHead(url === '/refuse' ? 401 : 200).end(JSON.stringify(headers.authorization));

  test("a plugin's token is shared by all requests until the server refuses it", async () => {
    const client = await clientTrusting(intermediate, echoToken, plugin());
    const tokens = new Set(await Promise.all(times(3, () => client.request('GET', '/'))));
    expect(tokens.add(await client.request('GET', '/')).size).toBe(1);
    await expect(client.request('GET', '/refuse')).rejects.toThrow('401');
    expect(tokens.add(await client.request('GET', '/')).size).toBe(2);
  });

  test.each([
    ['2001-01-01T00:00:00Z', 2],
    ['2999-01-01T00:00:00Z', 1],
  ])('with a token that expires at %s, two requests run the plugin %i times', async (time, runs) => {
    const client = await clientTrusting(intermediate, echoToken, plugin(`,"expirationTimestamp":"${time}"`));
    expect(new Set([await client.request('GET', '/'), await client.request('GET', '/')]).size).toBe(runs);
  });

  test.each([
    ['exit 3;', /plugin sh: it ended with exit code 3$/],
    ['echo hunter2;', /plugin sh: it printed no ExecCredential of [\w./]+$/],
  ])('a plugin that does `%s` is named, and its output is not quoted', async (before, message) => {
    const client = await clientTrusting(intermediate, echoToken, plugin('', before));
    await expect(client.request('GET', '/')).rejects.toThrow(message);
  });

  test("the caller's signal ends the wait for a plugin, and for a silent proxy", async () => {
    const silent = createTcpServer((socket) => socket.unref()).listen(0, '127.0.0.1');
    await once(silent, 'listening');
    onTestFinished(() => void silent.close());
    for (const options of [plugin('', 'sleep 2; exit 1;'), { proxy: `http://127.0.0.1:${silent.address().port}` }]) {
      const client = await clientTrusting(intermediate, echoToken, options);
      await expect(client.request('GET', '/', { signal: AbortSignal.timeout(50) })).rejects.toThrow('timeout');
    }
  });

  test("a kind's age counts from the start of its list", async () => {
    let askedAt;
    const client = await clientTrusting(intermediate, ({ url }, res) => {
      askedAt ??= performance.now();
      if (!url.includes('watch=')) res.end('{"metadata":{"resourceVersion":"1"},"items":[]}');
    });
    const reflector = new Reflector(NODES, { keys: () => [] }, client, recordingLog().log, WATCH_TIMING);
    onTestFinished(() => reflector.stop());
    void reflector.run();
    expect(await eventually(() => reflector.currentAt)).toBeLessThan(askedAt);
  });

  test('after one silent watch, no idle connection is tried', async () => {
    const dead = new Set();
    let [isCut, askedOnDead] = [false, 0];
    const client = await clientTrusting(intermediate, ({ socket, url }, res) => {
      if (!isCut) dead.add(socket);
      const isWatch = url.includes('watch=');
      if (isCut && dead.has(socket)) askedOnDead++;
      else if (!isWatch) res.end('{"metadata":{"resourceVersion":"1"},"items":[]}');
      else if (isCut) res.write('{"type":"ADDED","object":{"metadata":{"name":"new","resourceVersion":"2"}}}\n');
      isCut ||= isWatch;
    });
    await Promise.all(times(10, () => client.request('GET', '/')));

    const seen = [];
    const sink = { put: ({ metadata }) => seen.push(metadata.name), delete() {}, keys: () => [] };
    const timing = { ...WATCH_TIMING, watchSeconds: 1, silenceMs: 100, firstBackoffMs: 10 };
    const reflector = new Reflector(NODES, sink, client, recordingLog().log, timing);
    onTestFinished(() => reflector.stop());
    void reflector.run();
    await eventually(() => seen.includes('new'));
    expect([dead.size, askedOnDead]).toEqual([10, 0]);
  });
});
