import type { ApiClient } from '../cluster/live/client.js';
import type { KubeconfigOptions } from '../cluster/live/kubeconfig.js';

/** The SOURCE flags: a file, or else the live cluster. */
export interface SourceOptions extends KubeconfigOptions {
  cluster?: string;
}

/** The Kubernetes library is slow to load and large, so only a live cluster pays for it. */
export async function connect(options: KubeconfigOptions): Promise<ApiClient> {
  const [{ ApiClient }, { loadKubeconfig }] = await Promise.all([
    import('../cluster/live/client.js'),
    import('../cluster/live/kubeconfig.js'),
  ]);
  return new ApiClient(loadKubeconfig(options));
}
