import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cp, mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import supertest from 'supertest';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { ephemerals, pod } from '../support/objects.js';
import { outputOf, repository, run } from '../support/run.js';
import { reviewOf } from '../support/webhook.js';

let dir, source;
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

const SPECS = {
  'npm pack': async () => {
    await symlink(join(repository, 'node_modules'), join(source, 'node_modules'));
    const output = await outputOf(inFolder(source, 'npm', 'pack', '--silent', '--pack-destination', dir));
    return join(dir, output.trim().split('\n').at(-1));
  },
  'a git URL': async () => `git+${pathToFileURL(source).href}`,
};

it.each(Object.keys(SPECS))('checks and serves when installed from %s', { timeout: 600_000 }, async (way) => {
  const project = join(dir, way);
  await mkdir(project);
  const flags = ['--prefix', '.', '--prefer-offline', '--no-audit', '--no-fund'];
  await outputOf(inFolder(project, 'npm', 'install', ...flags, await SPECS[way]()));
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
