import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cp, mkdir, mkdtemp, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import supertest from 'supertest';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { ephemerals, pod } from '../support/objects.js';
import { parseObjects } from '../support/manifests.js';
import { outputOf, repository, run } from '../support/run.js';
import { reviewOf } from '../support/webhook.js';

let dir, source;
const readJson = async (...path) => JSON.parse(await readFile(join(...path), 'utf8'));
const { version, packages } = await readJson(repository, 'package-lock.json');
const LIBRARIES = ['@kubernetes/client-node', 'express', 'fast-json-patch', 'node-forge', 'zod'];
const asLocked = (name) => `${name}@${packages[`node_modules/${name}`].version}`;
const toolNamed = async (name) => join((await outputOf(run(['test/lab/tools']))).trim(), name);
const inFolder = (folder, ...command) => run(['sh', '-c', 'cd "$0" && exec "$@"', folder, ...command]);

// A repository of the working tree's files, with no dist: what is tested is what would be committed.
beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), 'stowage-install-'));
  source = join(dir, 'source');
  const list = async (...flags) =>
    (await outputOf(run(['git', 'ls-files', '-z', ...flags]))).split('\0').filter(Boolean);
  const deleted = await list('--deleted');
  for (const file of await list('--cached', '--others', '--exclude-standard')) {
    if (!deleted.includes(file)) await cp(join(repository, file), join(source, file));
  }
  const commit = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '--no-gpg-sign', '-m', 'test'];
  for (const args of [['init'], ['add', '.'], commit]) await outputOf(inFolder(source, 'git', ...args));
});
afterAll(() => rm(dir, { recursive: true, force: true }));

const release = (...args) => inFolder(source, 'env', 'REGISTRY=registry.example.com/team', 'scripts/release', ...args);

it('releases only the tag that the package and the changelog name', async () => {
  const refusal = (reason) => ({ code: 1, stderr: expect.stringContaining(reason) });
  await writeFile(join(source, 'CHANGELOG.md'), '## Unreleased\n\nNew.\n');
  expect(await release('check', `v${version}`)).toMatchObject(refusal('CHANGELOG.md has no section'));
  await writeFile(join(source, 'CHANGELOG.md'), `## ${version}\n\nNew.\n\n## 0.0.1\n\nOld.\n`);
  expect(await release('check', 'v0.0.1')).toMatchObject(refusal('the tag is v0.0.1'));
  expect(await release('check', `v${version}`)).toMatchObject({ code: 0, stderr: '' });
});

// These stand-ins record their calls, and one of them refuses its login.
it.each(['npm whoami', 'buildah login', 'helm registry'])('pushes nothing if `%s` fails', async (refused) => {
  const bin = await mkdtemp(join(dir, 'bin-'));
  const script = `#!/bin/sh\ncall="\${0##*/} $1"; echo "$call" >> "${bin}/calls"; [ "$call" != "${refused}" ]\n`;
  for (const name of ['npm', 'buildah', 'helm']) await writeFile(join(bin, name), script, { mode: 0o755 });
  const variables = ['REGISTRY', 'REGISTRY_USERNAME', 'REGISTRY_PASSWORD', 'NPM_TOKEN'].map((name) => `${name}=test`);
  const tools = [`PATH=${bin}:${process.env.PATH}`, `HELM=${bin}/helm`];
  expect((await inFolder(source, 'env', ...variables, ...tools, 'scripts/release', 'publish', dir)).code).toBe(1);
  const logins = ['npm config', 'npm whoami', 'buildah login', 'helm registry'];
  expect((await readFile(join(bin, 'calls'), 'utf8')).trim().split('\n')).toEqual(
    logins.slice(0, logins.indexOf(refused) + 1),
  );
});

// Git ignores node_modules, so the git URL is built from nothing.
async function buildRelease() {
  await symlink(join(repository, 'node_modules'), join(source, 'node_modules'));
  await outputOf(release('package', dir));
}
let packaged;
const packageRelease = () => (packaged ??= buildRelease());

it('packages a chart and manifests that name the released image, and an SBOM', { timeout: 600_000 }, async () => {
  await packageRelease();
  const helm = await toolNamed('helm');
  const rendered = await outputOf(run([helm, 'template', join(dir, `stowage-${version}.tgz`)]));
  for (const yaml of [rendered, await readFile(join(dir, 'install.yaml'), 'utf8')]) {
    const { spec } = parseObjects(yaml).find(({ kind }) => kind === 'Deployment').spec.template;
    expect(spec.containers[0].image).toBe(`registry.example.com/team/stowage:${version}`);
  }
  const { components } = await readJson(dir, `stowage-webhook-${version}.cdx.json`);
  const listed = components.map((each) => `${each.name}@${each.version}`);
  expect(listed).toEqual(expect.arrayContaining(LIBRARIES.map(asLocked)));
  expect(listed).not.toContain(asLocked('vitest'));
  const builtIn = await readdir(join(source, 'dist/third-party'), { recursive: true });
  expect(new Set(listed)).toEqual(new Set(builtIn.filter((path) => path.endsWith('/package.json')).map(dirname)));
  const locked = Object.entries(packages).map(
    ([path, each]) => `${path.split('node_modules/').at(-1)}@${each.version}`,
  );
  expect(locked).toEqual(expect.arrayContaining(listed));
});

const SPECS = {
  // With no registry and an empty cache, nothing can come from elsewhere.
  'a tarball': async () => {
    await packageRelease();
    return ['--offline', '--cache', join(dir, 'cache'), join(dir, `stowage-webhook-${version}.tgz`)];
  },
  'a git URL': async () => ['--prefer-offline', `git+${pathToFileURL(source).href}`],
};

it.each(Object.keys(SPECS))('runs its commands when installed from %s', { timeout: 600_000 }, async (way) => {
  const project = join(dir, way);
  await mkdir(project);
  const flags = ['--prefix', '.', '--no-audit', '--no-fund'];
  await outputOf(inFolder(project, 'npm', 'install', ...flags, ...(await SPECS[way]())));
  expect(await readdir(join(project, 'node_modules'))).toEqual(['.bin', '.package-lock.json', 'stowage-webhook']);
  const builtIn = join(project, 'node_modules/stowage-webhook/dist/third-party');
  for (const name of LIBRARIES) {
    const files = await readdir(join(builtIn, asLocked(name)));
    expect(files, name).toEqual(expect.arrayContaining(['package.json', expect.stringMatching(/^licen[cs]e/i)]));
  }
  expect(await outputOf(run([join(project, 'node_modules/.bin/kubectl-stowage'), '--version']))).toBe(`${version}\n`);
  const stowage = join(project, 'node_modules/.bin/stowage');
  const examples = join(project, 'node_modules/stowage-webhook/examples');
  const cluster = ['--cluster', join(examples, 'cluster.yaml')];

  const { code, stdout } = await inFolder(
    project,
    stowage,
    'check',
    join(examples, 'manifests/too-many-claims.yaml'),
    ...cluster,
  );
  expect([code, stdout]).toEqual([1, expect.stringContaining('[attach-limit/exceeded]')]);
  expect(await outputOf(inFolder(project, stowage, 'report', ...cluster))).toContain('Attach slots');
  const drain = ['plan', 'drain', 'b1', '--cluster', join(examples, 'upgrade.yaml')];
  expect(await inFolder(project, stowage, ...drain)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('[plan/no-place]'),
  });
  const plugin = [
    'env',
    `PATH=${join(project, 'node_modules/.bin')}:${process.env.PATH}`,
    await toolNamed('kubectl'),
    'stowage',
  ];
  const explained = await inFolder(
    project,
    ...plugin,
    'explain',
    'pod/db-0',
    '--cluster',
    join(examples, 'incident.yaml'),
  );
  expect(explained).toMatchObject({ code: 1, stdout: expect.stringContaining('[stuck/node-unreachable]') });
  // Only a live cluster loads the Kubernetes client.
  const { stderr } = await inFolder(project, stowage, 'snapshot', '--kubeconfig', 'absent');
  expect(stderr).toContain('cannot read the kubeconfig absent');

  const server = spawn(stowage, ['serve', ...cluster, '--host', '127.0.0.1', '--port', '0', '--ops-port', '0'], {
    cwd: project,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(server, 'exit');
  onTestFinished(async () => void (server.kill('SIGINT'), await exited));
  const { body } = await supertest(`https://127.0.0.1:${await portOf(server)}`)
    .post('/validate')
    .disableTLSCerts()
    .send(reviewOf(pod('large', { volumes: ephemerals(30) })));
  expect(body.response).toMatchObject({ allowed: false, status: { message: expect.stringContaining('needs 30') } });
});

async function portOf(server) {
  for await (const line of createInterface({ input: server.stdout })) {
    const { msg, port } = JSON.parse(line);
    if (msg === 'listening') return port;
  }
  throw new Error('stowage serve ended before it listened');
}
