import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';

export interface KubeconfigOptions {
  kubeconfig?: string;
  context?: string;
}

/**
 * Finds the cluster as kubectl does. The library's own `loadFromDefault` differs: the last file's context wins, a name
 * that two files share is an error, and with no file at all it tries localhost.
 */
export function loadKubeconfig({ kubeconfig, context }: KubeconfigOptions): KubeConfig {
  const config = new KubeConfig();
  const files = kubeconfig === undefined ? defaultFiles() : [kubeconfig];
  if (files.length > 0) mergeFiles(config, files);
  else if (process.env.KUBERNETES_SERVICE_HOST) config.loadFromCluster();
  else throw new Error('no cluster to read: pass --cluster FILE or --kubeconfig FILE, or set KUBECONFIG');

  if (context !== undefined) config.setCurrentContext(context);
  if (!config.getCurrentCluster()) {
    const known = config.contexts.map(({ name }) => name).join(', ') || 'none';
    throw new Error(`the kubeconfig has no usable context "${config.currentContext}" (its contexts: ${known})`);
  }
  return config;
}

function defaultFiles(): string[] {
  const listed = process.env.KUBECONFIG || join(homedir(), '.kube', 'config');
  return listed.split(delimiter).filter((file) => existsSync(file));
}

function mergeFiles(config: KubeConfig, files: string[]): void {
  const parts = files.map((file) => {
    const part = new KubeConfig();
    try {
      part.loadFromFile(file);
    } catch (cause) {
      // A YAML error goes on to quote the file, credentials included.
      const [reason] = (cause as Error).message.split('\n');
      throw new Error(`cannot read the kubeconfig ${file}: ${reason ?? ''}`, { cause });
    }
    return part;
  });
  const contexts = parts.flatMap((part) => part.contexts);
  // Look-ups take the first entry of a name, which is kubectl's rule too.
  config.loadFromOptions({
    // The library refuses a plain HTTP server, such as `kubectl proxy`, unless it is marked this way.
    clusters: parts
      .flatMap((part) => part.clusters)
      .map((cluster) => (cluster.server.startsWith('http:') ? { ...cluster, skipTLSVerify: true } : cluster)),
    // For a context with no user, the library would not apply the cluster's CA either.
    users: [...parts.flatMap((part) => part.users), ...contexts.map(({ user }) => ({ name: user }))],
    contexts,
    currentContext: parts.find((part) => part.currentContext)?.currentContext ?? '',
  });
}
