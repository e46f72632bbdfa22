import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { parse, stringify } from 'yaml';
import { isWebhookConfiguration, parseObjects } from '../../support/manifests.js';
import { pod } from '../../support/objects.js';
import { outputOf, repository } from '../../support/run.js';
import { eventually } from '../../support/stowage.js';

const CHECKOUT = resolve(process.env.TWIN_CHECKOUT ?? repository);

async function writeCredentials(cluster, path) {
  const kubeconfig = parse(await readFile(cluster.kubeconfig, 'utf8'));
  const token = await outputOf(cluster.kubectl(['-n', 'stowage', 'create', 'token', 'stowage']));
  kubeconfig.users[0].user.token = token.trim();
  await writeFile(path, stringify(kubeconfig));
}

async function serve(files) {
  const flags = Object.entries(files).flatMap(([flag, path]) => [`--${flag}`, path]);
  const address = ['--host', '127.0.0.1', '--port', '0', '--ops-port', '0'];
  const child = spawn(process.execPath, [join(CHECKOUT, 'dist/webhook/cli/main.js'), 'serve', ...flags, ...address], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const killChild = () => child.kill('SIGKILL');
  process.once('exit', killChild);
  const exited = once(child, 'exit').finally(() => process.off('exit', killChild));
  let ports;
  createInterface({ input: child.stdout }).on('line', (line) => {
    if (!ports && JSON.parse(line).msg === 'listening') ports = JSON.parse(line);
  });
  await eventually(async () => ports && (await fetch(`http://127.0.0.1:${ports.opsPort}/readyz`)).ok);
  return { url: `https://127.0.0.1:${ports.port}`, kill: () => (killChild(), exited) };
}

/** Runs a checkout's built server, under the RBAC and the webhook configurations that it ships. */
export async function installStowage({ cluster, api, referee }, config) {
  const shipped = parseObjects(await readFile(join(CHECKOUT, 'manifests/install.yaml'), 'utf8'));
  const names = {
    kubeconfig: 'stowage.kubeconfig',
    config: 'stowage.json',
    'tls-cert': 'tls.crt',
    'tls-key': 'tls.key',
  };
  const files = Object.fromEntries(Object.entries(names).map(([flag, name]) => [flag, join(cluster.dir, name)]));
  const configurations = shipped.filter(isWebhookConfiguration);
  for (const webhook of configurations.flatMap(({ webhooks }) => webhooks))
    webhook.clientConfig = referee.clientConfig(webhook.clientConfig.service.path);
  const access = shipped.filter(({ kind }) => /^(Namespace|ServiceAccount|.*Role(Binding)?)$/.test(kind));
  await cluster.apply([...access, ...configurations]);
  await writeCredentials(cluster, files.kubeconfig);
  await writeFile(files.config, JSON.stringify(config));

  let server;
  const stowage = {
    async start() {
      server = await serve(files);
      referee.stowageUrl = server.url;
    },
    async kill() {
      referee.stowageUrl = undefined;
      await server.kill();
    },
  };
  await stowage.start();
  await eventually(async () => {
    await api.create(pod('probe', { claims: ['probe'] }), { dryRun: 'All' });
    return referee.relayedPaths.has('/mutate') && referee.relayedPaths.has('/validate');
  });
  return stowage;
}
