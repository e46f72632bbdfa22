// `npm start`: the webhook on loopback over the example cluster, and commands to try it with.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { typeOf } from '../kube/index.js';
import { readEntries } from '../sources/index.js';
import { messageOf } from '../util.js';
import { serve } from './serve.js';

const EXAMPLES = fileURLToPath(new URL('../../../examples/', import.meta.url));
const SHOW = { validate: 'response.status.message', mutate: 'response.patch' };

const DEMOS = [
  ['A denial: 30 claims per pod, on nodes that take 25', 'validate', 'too-many-claims.yaml'],
  ['A patch that steers a pod off nodes that are too small', 'mutate', 'mixed-nodes.yaml'],
  ['A patch that pins a pod to its local volume', 'mutate', 'local-volume.yaml'],
  ['A patch that spares a 500Gi volume the chown at every start', 'mutate', 'huge-volume.yaml'],
] as const;

/** Writes the AdmissionReview that the API server would send for an example manifest. */
async function writeReview(example: string, folder: string): Promise<string> {
  const [{ object } = {}] = await readEntries(join(EXAMPLES, 'manifests', example));
  const kind = object && { ...typeOf(object), version: 'v1' };
  const request = { uid: randomUUID(), operation: 'CREATE', kind, namespace: 'default', object };
  const file = join(folder, example.replace('.yaml', '.json'));
  writeFileSync(file, JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request }, null, 2));
  return file;
}

async function demo(): Promise<void> {
  const { values } = parseArgs({
    options: { port: { type: 'string', default: '8443' }, 'ops-port': { type: 'string', default: '8080' } },
  });
  const { port, opsPort } = await serve({
    cluster: join(EXAMPLES, 'cluster.yaml'),
    host: '127.0.0.1',
    port: Number(values.port),
    opsPort: Number(values['ops-port']),
  });
  const folder = mkdtempSync(join(tmpdir(), 'stowage-example-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));

  const lines = ['', 'Stowage is serving the EXAMPLE cluster in examples/cluster.yaml, not a real one. Try:'];
  for (const [title, endpoint, example] of DEMOS) {
    const value = `JSON.parse(fs.readFileSync(0)).${SHOW[endpoint]}`;
    lines.push(
      '',
      `# ${title} (examples/manifests/${example})`,
      `curl -sk https://127.0.0.1:${port}/${endpoint} -H 'Content-Type: application/json' \\`,
      `  -d '@${await writeReview(example, folder)}' |`,
      `  node -p '${endpoint === 'mutate' ? `JSON.stringify(JSON.parse(atob(${value})), null, 2)` : value}'`,
    );
  }
  console.log([...lines, '', `Metrics are at http://127.0.0.1:${opsPort}/metrics. Ctrl-C stops.`, ''].join('\n'));
}

await demo().catch((error: unknown) => {
  console.error(`stowage: ${messageOf(error)}`);
  process.exit(2);
});
