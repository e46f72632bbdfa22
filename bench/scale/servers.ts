import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { issueServing } from '../../certs/issue.js';
import { times } from '../../test/support/objects.js';
import { startStowage } from '../../test/support/stowage.js';
import { trim } from '../../webhook/sources/index.js';
import { asTheChartRunsIt } from '../../test/support/container.js';
import { resourcesOf } from './cluster.js';
import { memoryMiB } from './load.js';

const dir = mkdtempSync(join(tmpdir(), 'stowage-bench-'));
process.once('exit', () => rmSync(dir, { recursive: true }));
const keyPair = await issueServing(['127.0.0.1'], { from: Date.now() - 60_000, until: Date.now() + 86_400_000 });

/** Stowage still writes every log line. The benchmark only stops parsing them. */
const serve = (source, options?) => startStowage(source, { keepLogs: false, startTimeoutMs: 180_000, ...options });

async function ask(child, message) {
  const answered = once(child, 'message');
  child.send(message);
  return (await answered)[0];
}

export async function startBaseline() {
  const child = fork(new URL('baseline.js', import.meta.url), { execArgv: [] });
  return {
    child,
    url: `https://127.0.0.1:${await ask(child, keyPair)}`,
    caBundle: keyPair.cert,
    stop: () => child.kill(),
  };
}

/** The file is trimmed as a snapshot is: whole, the large cluster would pass 1 GB. */
export function startFromFile(nodes, { edit = (object, _i) => object, extra = [], command = undefined } = {}) {
  const items = Object.values(resourcesOf(nodes)).flatMap(([count, make]) =>
    times(count, (i) => JSON.stringify(trim(edit(make(i), i)))),
  );
  items.push(...extra.map((object) => JSON.stringify(object)));
  const file = join(dir, `cluster-${nodes}.json`);
  writeFileSync(file, `{"apiVersion":"v1","kind":"List","items":[${items.join(',\n')}]}`);
  return serve(['--cluster', file], { command });
}

export async function startApiServer(nodes, { claims, podPadding } = {}) {
  const api = fork(new URL('api-server.ts', import.meta.url), [JSON.stringify({ nodes, claims, podPadding })]);
  await once(api, 'message');
  const port = await ask(api, ['listen', keyPair]);
  const cluster = { server: `https://127.0.0.1:${port}`, 'certificate-authority-data': btoa(keyPair.cert) };
  const contexts = [{ name: 'bench', context: { cluster: 'bench', user: 'none' } }];
  const kubeconfig = join(dir, 'kubeconfig');
  writeFileSync(
    kubeconfig,
    JSON.stringify({ clusters: [{ name: 'bench', cluster }], contexts, 'current-context': 'bench' }),
  );
  return { child: api, kubeconfig };
}

/** Runs as the chart does, in a memory cgroup. */
export async function startLive(nodes, options?) {
  const { child: api, kubeconfig } = await startApiServer(nodes, options);
  const started = performance.now();
  const container = asTheChartRunsIt();
  const stowage = await serve(['--kubeconfig', kubeconfig], container);
  stowage.child.once('exit', (code) => {
    if (code !== 0) throw new Error('Stowage did not survive');
  });
  return {
    ...stowage,
    /** The peak so far: resident, and as the cgroup counts it. */
    peakMiB: () => `${memoryMiB(stowage.child, 'VmHWM').toFixed(0)} (${container.chargedMiB().toFixed(0)} charged)`,
    syncSeconds: (performance.now() - started) / 1000,
    /** Expires every watch, and resolves when the last page of the last kind has been sent. */
    relist: () => ask(api, ['relist']),
    churn: (eventsPerSecond) => ask(api, ['churn', eventsPerSecond]),
    async stop() {
      await stowage.stop();
      api.kill();
    },
  };
}
