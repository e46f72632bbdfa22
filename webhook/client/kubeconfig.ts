import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { messageOf } from '../util.js';
import { Connection } from './connection.js';
import { readKubeconfigFile, type KubeconfigFile } from './kubeconfig-file.js';

export interface KubeconfigOptions {
  kubeconfig?: string;
  context?: string;
}

/**
 * Finds the cluster as kubectl does. The library's own `loadFromDefault` differs: it takes the last file's context,
 * fails on a name that two files share, and with no file at all tries localhost.
 */
export function loadKubeconfig({ kubeconfig, context }: KubeconfigOptions): Connection {
  const files = (kubeconfig === undefined ? defaultFiles() : [kubeconfig]).map(readKubeconfigFile);
  const name = context || files.find((file) => file['current-context'])?.['current-context'];
  if (name !== undefined) return connectionOf(name, files);
  // With --kubeconfig, never fall back to the in-cluster config: a CI job may run in another cluster.
  if (kubeconfig === undefined && process.env.KUBERNETES_SERVICE_HOST) return inCluster();
  if (files.length > 0) throw new Error(`the kubeconfig has no current context: pass --context (${listed(files)})`);
  throw new Error('no cluster to read: pass --cluster FILE or --kubeconfig FILE, or set KUBECONFIG');
}

function defaultFiles(): string[] {
  const paths = process.env.KUBECONFIG || join(homedir(), '.kube', 'config');
  return paths.split(delimiter).filter((file) => existsSync(file));
}

/** The first entry of each name is used, and only the entries that the context names have to be complete. */
function connectionOf(name: string, files: KubeconfigFile[]): Connection {
  const { context } = files.flatMap((file) => file.contexts).find((each) => each.name === name) ?? {};
  const { cluster } = files.flatMap((file) => file.clusters).find((each) => each.name === context?.cluster) ?? {};
  const { user = {} } = files.flatMap((file) => file.users).find((each) => each.name === context?.user) ?? {};
  if (!context) throw new Error(`the kubeconfig has no context "${name}" (${listed(files)})`);
  try {
    if (!cluster) throw new Error(`the kubeconfig has no cluster "${context.cluster ?? ''}"`);
    return new Connection({ name, clusterName: context.cluster, namespace: context.namespace, cluster, user });
  } catch (cause) {
    throw new Error(`cannot use the context "${name}": ${messageOf(cause)}`, { cause });
  }
}

function listed(files: KubeconfigFile[]): string {
  return `its contexts: ${files.flatMap(({ contexts }) => contexts.map(({ name }) => name)).join(', ') || 'none'}`;
}

function inCluster(): Connection {
  const pod = new KubeConfig();
  pod.loadFromCluster();
  const { server, caFile } = pod.getCurrentCluster() ?? {};
  const { tokenFile } = (pod.getCurrentUser()?.authProvider as { config: { tokenFile: string } }).config;
  return new Connection({
    name: pod.currentContext,
    namespace: pod.getContextObject(pod.currentContext)?.namespace,
    cluster: { server, 'certificate-authority': caFile },
    user: { tokenFile },
  });
}
