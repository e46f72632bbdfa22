import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ApiClient } from '../../webhook/client/client.js';
import { loadKubeconfig } from '../../webhook/client/kubeconfig.js';
import { outputOf, repository, run, type Outcome, type RunOptions } from './run.js';

const script = join(repository, 'test/lab/cluster');

export interface Cluster {
  /** Deleted by `stop`. It holds the components' logs, and a real node sees it at the same path. */
  dir: string;
  /** The path of an administrator's kubeconfig. */
  kubeconfig: string;
  /** As the API server reports it, such as 1.34.3. */
  version: string;
  /** Only without a real node: with one, the API server is in another network namespace. */
  readonly api: ApiClient;
  /** Runs a program with the cluster's kubeconfig and binaries, and inside a real node's namespaces. */
  run(command: string[], options?: RunOptions): Promise<Outcome>;
  kubectl(args: string[], options?: RunOptions): Promise<Outcome>;
  /** `kubectl apply`, which has to succeed. */
  apply(objects: object[]): Promise<void>;
  /** `kubectl get -o json`, parsed. */
  get(...args: string[]): Promise<ReturnType<typeof JSON.parse>>;
  stopApiServer(): Promise<void>;
  startApiServer(): Promise<void>;
  restartApiServer(): Promise<void>;
  stop(): Promise<void>;
}

/** Starts a real control plane and, with `node`, a real kubelet whose node is named `real`. See test/lab/cluster. */
export async function startCluster({ node = false, gates = '' } = {}): Promise<Cluster> {
  const dir = await mkdtemp(join(tmpdir(), 'stowage-lab-'));
  const kubeconfig = join(dir, 'kubeconfig');
  const tearDown = armTearDown(dir);
  const lab = async (verb: string, ...args: string[]) =>
    void (await outputOf(run(['env', `GATES=${gates}`, script, verb, dir, ...args])));
  const inside = (command: string[], options?: RunOptions) => run([script, 'in', dir, ...command], options);
  const kubectl = (args: string[], options?: RunOptions) => inside(['kubectl', ...args], options);

  let version: string;
  try {
    await lab('up', ...(node ? ['--node'] : []));
    version = JSON.parse(await outputOf(kubectl(['get', '--raw', '/version']))).gitVersion.match(/\d+\.\d+\.\d+/)[0];
  } catch (cause) {
    await tearDown();
    throw new Error(`the test cluster did not start: ${(cause as Error).message}`, { cause });
  }
  const api = new ApiClient(loadKubeconfig({ kubeconfig }));

  return {
    dir,
    kubeconfig,
    version,
    get api() {
      if (node) throw new Error('a cluster with a real node is reached through kubectl or run');
      return api;
    },
    run: inside,
    kubectl,
    async apply(items) {
      const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
      await outputOf(kubectl(['apply', '-f', '-'], { input }));
    },
    get: async (...args) => JSON.parse(await outputOf(kubectl(['get', ...args, '-o', 'json']))),
    stopApiServer: () => lab('stop-apiserver'),
    startApiServer: () => lab('start-apiserver'),
    async restartApiServer() {
      await lab('stop-apiserver');
      await lab('start-apiserver');
    },
    async stop() {
      api.close();
      await tearDown();
    },
  };
}

/** The cluster goes down when a pipe from this process closes, so even a killed test run leaves nothing behind. */
function armTearDown(dir: string): () => Promise<void> {
  const watcher = spawn('sh', ['-c', 'read -r _; exec "$0" down "$1"', script, dir], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const exited = once(watcher, 'exit');
  return async () => {
    watcher.stdin.end();
    const [code] = await exited;
    if (code !== 0) throw new Error(`could not take down the cluster in ${dir}`);
  };
}
