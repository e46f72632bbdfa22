import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import { afterAll, describe, it, vi } from 'vitest';
import { HOUR_MS, issueAuthority, issueServing } from '../../certs/issue.js';
import { withSource } from '../../webhook/sources/index.js';
import { pod } from '../support/objects.js';
import { outputOf, run } from '../support/run.js';
import { STOWAGE } from '../support/stowage.js';

// kubectl and Stowage each get the same files, and a server that records what reaches it.

const root = mkdtempSync(join(tmpdir(), 'stowage-kubeconfig-'));
afterAll(() => rmSync(root, { recursive: true }));

const KUBECTL = join((await outputOf(run(['test/lab/tools']))).trim(), 'kubectl');
/** It reaches this machine, but unlike 127.0.0.1 it is not exempt from proxies. */
const PROXIED_HOST = '0.0.0.0';
const validity = { from: Date.now() - HOUR_MS, until: Date.now() + HOUR_MS };
const [authority, stranger] = await Promise.all([issueAuthority(validity), issueAuthority(validity)]);
const pair = await issueServing(['127.0.0.1', PROXIED_HOST], validity, authority);

function write(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content, { mode: 0o755 });
  }
}

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

/** Runs a command with only these variables. If something is `typed`, it runs on a terminal. */
const spawned = (command) => (variables, typed) => {
  const line = typed ? ['script', '-qec', command.map((word) => `'${word}'`).join(' '), '/dev/null'] : command;
  return run(['env', '-i', ...variables.map((pair) => pair.join('=')), ...line], { input: typed });
};

/** What `stowage snapshot` does, without the second that a process takes to start. */
async function inProcess(variables) {
  for (const name of Object.keys(process.env)) if (/proxy|SSL_|_CA_|^KUBE/i.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of variables) vi.stubEnv(name, value);
  try {
    await withSource({}, (source) => source.read(() => {}, []));
    return { code: 0, stdout: '', stderr: '' };
  } catch (error) {
    return { code: 2, stdout: '', stderr: error.message };
  } finally {
    vi.unstubAllEnvs();
  }
}

/** What the server and the proxy saw of one command, and what the plugin was told. */
async function observe(ask, setup) {
  const { user, cluster, files, env, more, host = '127.0.0.1', scheme = 'https', throttle = 0, typed, encode } = setup;
  const folder = mkdtempSync(join(root, 'case-'));
  const seen = { throttled: 0, isProxied: false };
  function answer({ url, headersDistinct, socket }, res) {
    if (seen.throttled < throttle && ++seen.throttled) return res.writeHead(429, { 'retry-after': '1' }).end();
    seen.headers = Object.fromEntries(
      Object.entries(headersDistinct).filter(([name]) => /^(authorization|impersonate-)/.test(name)),
    );
    seen.hasCertificate = !!socket.getPeerX509Certificate?.();
    res.writeHead(/^\/apis\/[^/]+$/.test(url) ? 404 : 200).end('{"metadata":{},"items":[]}');
  }
  const tls = { ...pair, requestCert: true, rejectUnauthorized: false, ca: authority.cert };
  const server = scheme === 'https' ? https.createServer(tls, answer) : http.createServer(answer);
  const port = await listening(server);
  const proxy = http.createServer().on('connect', (_, socket) => {
    seen.isProxied = true;
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(port, '127.0.0.1'), socket, () => {});
  });
  const proxyAddress = `127.0.0.1:${await listening(proxy)}`;

  const address = `${scheme}://${host}:${port}`;
  const config = JSON.stringify({
    'current-context': 'c',
    clusters: [{ name: 'c', cluster: { server: address, 'certificate-authority': 'ca.pem', ...cluster } }],
    users: [{ name: 'u', user: user ?? { token: 'plain' } }, ...(more?.users ?? [])],
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }, ...(more?.contexts ?? [])],
  }).replace('PROXY', proxyAddress);
  write(folder, { config: encode?.(config) ?? config, 'ca.pem': authority.cert, calls: '', ...files });
  const variables = Object.entries({ PATH: process.env.PATH, HOME: 'DIR', KUBECONFIG: 'DIR/config', ...env }).map(
    ([name, value]) => [name, value.replaceAll('DIR', folder).replace('PROXY', proxyAddress)],
  );
  const { code, stdout, stderr } = await ask(variables, typed);
  for (const each of [server, proxy]) each.close().closeAllConnections();

  const calls = readFileSync(join(folder, 'calls'), 'utf8').replaceAll(address, 'SERVER').split('\n').filter(Boolean);
  const shown = ['Sign in, please', 'Install it first'].filter((text) => (stdout + stderr).includes(text));
  return { works: code === 0, ...seen, calls: calls.map((call) => JSON.parse(call)), shown };
}

const V1 = 'client.authentication.k8s.io/v1';
const bearer = (token) => ({ works: true, headers: { authorization: [`Bearer ${token}`] } });
const REFUSED = { works: false };

function plugin(exec, { before = '', status = '{"token":"from-plugin"}', apiVersion = V1 } = {}) {
  const script = `#!/bin/sh
printf '%s\\n' "$KUBERNETES_EXEC_INFO" >>"$HOME/calls"
${before}
cat <<END
{"kind":"ExecCredential","apiVersion":"${apiVersion}","status":${status}}
END
`;
  const user = { exec: { apiVersion: V1, command: './bin/plugin', interactiveMode: 'IfAvailable', ...exec } };
  return { user, files: { 'bin/plugin': script } };
}

const noAuthority = { 'certificate-authority': undefined };
const proxied = (env, cluster?) => ({ host: PROXIED_HOST, env, cluster });
const withToken = ({ user, files }) => ({ user: { ...user, token: 'own' }, files });

describe('a kubeconfig means to Stowage what it means to kubectl', () => {
  it.for([
    [
      'a relative tokenFile wins over token',
      { user: { token: 'old', tokenFile: 'secret/token' }, files: { 'secret/token': 'from-file\n' } },
      bearer('from-file'),
    ],
    ['a missing tokenFile', { user: { tokenFile: 'absent' } }, REFUSED],
    [
      'impersonation',
      {
        user: { token: 't', as: 'ann', 'as-uid': '7', 'as-groups': ['a,b', 'c'], 'as-user-extra': { 'x.io/y': ['é'] } },
      },
      {
        headers: {
          'impersonate-user': ['ann'],
          'impersonate-uid': ['7'],
          'impersonate-group': ['a,b', 'c'],
          'impersonate-extra-x.io%2fy': [Buffer.from('é').toString('latin1')],
        },
      },
    ],
    ['groups with no user', { user: { token: 't', 'as-groups': ['a'] } }, REFUSED],
    [
      'empty files, UTF-16, and incomplete entries that are not used',
      {
        env: { KUBECONFIG: 'DIR/empty:DIR/comment::DIR/config' },
        files: { empty: '', comment: '# nothing\n' },
        encode: (text) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
        more: {
          contexts: [{ name: 'x', context: {} }],
          users: [{ name: 'x', user: { tokenFile: 'absent', exec: {} } }],
        },
      },
      bearer('plain'),
    ],
    ['no credentials go over plain HTTP', { scheme: 'http' }, { works: true, headers: {} }],
    [
      'a relative plugin runs once, with its arguments, variables and cluster',
      {
        ...plugin(
          { args: ['a b'], env: [{ name: 'B', value: 'c' }], provideClusterInfo: true },
          { status: '{"token":"$1-$B"}' },
        ),
        cluster: { extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'x' } }] },
      },
      {
        ...bearer('a b-c'),
        calls: [
          { apiVersion: V1, spec: { interactive: false, cluster: { server: 'SERVER', config: { audience: 'x' } } } },
        ],
      },
    ],
    [
      'a plugin prompts on a terminal',
      {
        ...plugin({}, { before: 'echo Sign in, please >&2; read -r code', status: '{"token":"$code"}' }),
        typed: '1234\n',
      },
      { ...bearer('1234'), shown: ['Sign in, please'], calls: [{ spec: { interactive: true } }] },
    ],
    ['a plugin needs a terminal and has none', plugin({ interactiveMode: 'Always' }), { ...REFUSED, calls: [] }],
    [
      'a plugin gives a certificate, which is used through a proxy',
      {
        ...plugin({}, { status: JSON.stringify({ clientCertificateData: pair.cert, clientKeyData: pair.key }) }),
        ...proxied({ HTTPS_PROXY: 'http://PROXY' }),
      },
      { works: true, hasCertificate: true, isProxied: true },
    ],
    ['a token wins over a plugin', withToken(plugin()), { ...bearer('own'), calls: [] }],
    ['a plugin answers in another version', plugin({}, { apiVersion: `${V1}beta1` }), REFUSED],
    [
      'a plugin is not installed',
      plugin({ command: 'absent-plugin', installHint: 'Install it first' }),
      { ...REFUSED, shown: ['Install it first'] },
    ],
    ['https_proxy with no scheme', proxied({ https_proxy: 'PROXY' }), { works: true, isProxied: true }],
    [
      'a range in NO_PROXY',
      proxied({ HTTPS_PROXY: 'PROXY', NO_PROXY: 'x.test, 0.0.0.0/8' }),
      { works: true, isProxied: false },
    ],
    ['loopback is never proxied', { env: { HTTPS_PROXY: 'PROXY' } }, { works: true, isProxied: false }],
    [
      'proxy-url wins over NO_PROXY',
      proxied({ NO_PROXY: '*' }, { 'proxy-url': 'http://PROXY' }),
      { works: true, isProxied: true },
    ],
    ['SSL_CERT_FILE', { cluster: noAuthority, env: { SSL_CERT_FILE: 'DIR/ca.pem' } }, { works: true }],
    ['SSL_CERT_DIR', { cluster: noAuthority, env: { SSL_CERT_DIR: 'DIR/absent:DIR' } }, { works: true }],
    ['a CA that the system does not know', { cluster: noAuthority }, REFUSED],
    [
      "the system's roots do not add to a stated CA",
      {
        cluster: { 'certificate-authority': 'other.pem' },
        files: { 'other.pem': stranger.cert },
        env: { SSL_CERT_FILE: 'DIR/ca.pem' },
      },
      REFUSED,
    ],
    ['429 with Retry-After', { throttle: 1 }, { works: true, throttled: 1 }],
  ])('%s', async ([, setup, expected], { expect }) => {
    const kubectl = await observe(spawned([KUBECTL, 'get', '--raw', '/api/v1/namespaces']), setup);
    const stowage = await observe(setup.typed ? spawned([...STOWAGE, 'snapshot']) : inProcess, setup);
    expect(kubectl).toMatchObject(expected);
    expect(stowage).toEqual(kubectl);
  });
});

it('a folder holds the same manifests for both', async ({ expect }) => {
  const folder = mkdtempSync(join(root, 'manifests-'));
  const utf16 = (name) => Buffer.from(`\uFEFF${JSON.stringify(pod(name))}\r\n`, 'utf16le');
  write(folder, {
    '.hidden.yaml': JSON.stringify(pod('hidden')),
    'big.json': utf16('big-endian').swap16(),
    'little.yaml': utf16('little-endian'),
  });
  const names = await outputOf(run([KUBECTL, 'label', '--local', '-f', folder, 'a=b', '-o', 'name']));
  const json = await outputOf(run([...STOWAGE, 'check', folder, '--cluster', 'examples/cluster.yaml', '-o', 'json']));
  expect(names).toBe('pod/hidden\npod/big-endian\npod/little-endian\n');
  expect(
    JSON.parse(json)
      .results.map(({ name }) => `pod/${name}\n`)
      .join(''),
  ).toBe(names);
});

it("findings in Helm's output land in the chart's templates", async ({ expect }) => {
  const chart = mkdtempSync(join(root, 'chart-'));
  write(chart, {
    'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0',
    'templates/web.yaml': JSON.stringify(pod('web')),
    'charts/db/Chart.yaml': 'apiVersion: v2\nname: db\nversion: 1.0.0',
    'charts/db/templates/db.yaml': JSON.stringify(pod('db')),
  });
  const input = await outputOf(run([join(dirname(KUBECTL), 'helm'), 'template', chart]));
  const flags = ['--stdin-name', chart, '--cluster', 'examples/cluster.yaml', '-o', 'json'];
  const { results } = JSON.parse(await outputOf(run([...STOWAGE, 'check', '-', ...flags], { input })));
  expect(results.map(({ file }) => file)).toEqual([
    `${chart}/charts/db/templates/db.yaml`,
    `${chart}/templates/web.yaml`,
  ]);
});
