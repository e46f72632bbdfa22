import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { loadKubeconfig } from '../../../webhook/client/kubeconfig.js';
import { proxyFor } from '../../../webhook/client/proxy.js';

const dir = mkdtempSync(join(tmpdir(), 'stowage-kubeconfig-'));
afterAll(() => rmSync(dir, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

// test/cluster/kubeconfig.test.ts has the cases that are compared with kubectl.

function kubeconfig(name, user?) {
  const cluster = { server: `https://${name}.invalid`, 'certificate-authority-data': btoa(`CA of ${name}`) };
  const content = {
    clusters: [name, 'shared'].map((each) => ({ name: each, cluster })),
    contexts: [name, 'shared'].map((each) => ({ name: each, context: { cluster: each, user: user && 'u' } })),
    users: [{ name: 'u', user }],
    'current-context': name,
  };
  writeFileSync(join(dir, name), JSON.stringify(content));
  return join(dir, name);
}

const serverOf = (options) => loadKubeconfig(options).getCurrentCluster().server;

test('in KUBECONFIG the first file wins, and a missing one is passed over', () => {
  vi.stubEnv('KUBECONFIG', [join(dir, 'missing'), kubeconfig('first'), kubeconfig('second')].join(delimiter));
  expect([{}, { context: 'shared' }, { context: 'second' }, { kubeconfig: kubeconfig('given') }].map(serverOf)).toEqual(
    ['first', 'first', 'second', 'given'].map((name) => `https://${name}.invalid`),
  );
});

test('an unknown context is refused, with those that exist', () => {
  expect(() => serverOf({ kubeconfig: kubeconfig('a'), context: 'b' })).toThrow('"b" (its contexts: a, shared)');
});

test("a context with no user still trusts its cluster's CA", async () => {
  const options = {};
  await loadKubeconfig({ kubeconfig: kubeconfig('a') }).applyToHTTPSOptions(options);
  expect(String(options.ca)).toBe('CA of a');
});

test('a broken file is named, and its credentials are not quoted', () => {
  writeFileSync(join(dir, 'broken'), 'users:\n- user: {token: hunter2\n');
  expect(() => serverOf({ kubeconfig: join(dir, 'broken') })).toThrow(
    /^cannot read the kubeconfig .*broken: (?!.*hunter2)/s,
  );
});

test("in a pod, an empty file gives way to the pod's own cluster, unless it was asked for by name", () => {
  const empty = join(dir, 'empty');
  writeFileSync(empty, '');
  vi.stubEnv('KUBECONFIG', empty);
  vi.stubEnv('KUBERNETES_SERVICE_HOST', 'own.invalid');
  vi.stubEnv('KUBERNETES_SERVICE_PORT', '443');
  const account = '/var/run/secrets/kubernetes.io/serviceaccount';
  expect(loadKubeconfig({})).toMatchObject({
    clusters: [{ server: 'https://own.invalid:443', caFile: `${account}/ca.crt`, skipTLSVerify: false }],
    tokenFile: `${account}/token`,
  });
  expect(() => serverOf({ kubeconfig: empty })).toThrow('has no current context: pass --context');
});

test('a token file is read again, and its last token serves while it is gone', async () => {
  const config = loadKubeconfig({ kubeconfig: kubeconfig('a', { tokenFile: 'token' }) });
  const sent = async () => {
    const options = {};
    await config.applyToHTTPSOptions(options);
    return options.headers.Authorization;
  };
  await expect(sent()).rejects.toThrow('cannot read the token file: ENOENT');
  for (const token of ['one', 'two']) {
    writeFileSync(join(dir, 'token'), token);
    expect(await sent()).toBe(`Bearer ${token}`);
  }
  rmSync(join(dir, 'token'));
  expect(await sent()).toBe('Bearer two');
});

test.each([
  [{ 'as-groups': 'admins' }, 'users[0].user.as-groups: expected array, received string'],
  [{ exec: { command: 'x', apiVersion: 'client.authentication.k8s.io/v1alpha1' } }, 'exec.apiVersion must be one of'],
])('the user %j is refused with its field', (user, message) => {
  expect(() => serverOf({ kubeconfig: kubeconfig('a', user) })).toThrow(message);
});

test.each([
  ['api.corp.test', 'corp.test', false],
  ['corp.test', 'CORP.test:443', false],
  ['corp.test', '.corp.test', true],
  ['api.corp.test', '*.corp.test', false],
  ['mycorp.test', 'corp.test,', true],
  ['corp.test:6443', 'corp.test:443', true],
  ['10.96.0.1', '10.96.0.0/12', false],
  ['10.96.0.1', '10.0.0.0/16, 10.96.0.1/99, 0.1, ::/0', true],
  ['[fd00::1]', 'fd00::/8', false],
  ['[fd00::1]:6443', '[fd00:0::1]:6443', false],
  ['[::1]', '', false],
  ['localhost', '', false],
])('%s with NO_PROXY=%s is proxied: %s', (host, NO_PROXY, isProxied) => {
  const proxy = proxyFor(new URL(`https://${host}`), undefined, { HTTPS_PROXY: 'proxy.test:3128', NO_PROXY });
  expect(proxy).toBe(isProxied ? 'http://proxy.test:3128' : undefined);
});

test('a bad proxy is refused without its password', () => {
  expect(() => proxyFor(new URL('https://a.test'), 'ftp://me:hunter2@b.test')).toThrow(/^proxy-url must (?!.*hunter2)/);
});
