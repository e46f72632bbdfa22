import { ApiClient, hasStatus } from '../kube/index.js';
import type { KubeconfigOptions } from '../kube/kubeconfig.js';
import { warn } from '../outputs/terminal.js';
import { KINDS, visitAll, WritableView, type Visitor } from '../view/index.js';
import type { Adapter } from '../workloads/index.js';
import { at, NOT_AN_OBJECT, readEntries } from './input/objects.js';
import { InputError, nameOf, type SizeLimit } from './input/text.js';

/** The SOURCE flags: a file, or else the live cluster. */
export interface SourceOptions extends KubeconfigOptions {
  cluster?: string;
}

/** The Kubernetes library is slow to load and large, so only a live cluster pays for it. */
export async function connect(options: KubeconfigOptions): Promise<ApiClient> {
  const { loadKubeconfig } = await import('../kube/kubeconfig.js');
  return new ApiClient(loadKubeconfig(options));
}

/** Reads the cluster once, from a file or live. `namespace` is that of the kubeconfig's context. */
export async function readCluster(
  options: SourceOptions,
  visit: Visitor,
  workloads: readonly Adapter[],
): Promise<{ view: WritableView; namespace?: string }> {
  const view = options.cluster === undefined ? new WritableView() : await loadClusterFile(options.cluster, visit);
  const putAndVisit: Visitor = (object) => {
    view.put(object);
    visit(object);
  };
  const namespace = options.cluster === undefined ? await visitLive(options, putAndVisit, workloads) : undefined;
  if (view.nodes.size === 0) warn('the cluster has no nodes, so only `pools` can say what fits.');
  return { view, namespace };
}

/** Shows the visitor the live cluster's objects of the view, and these workloads. Resolves to the context's namespace. */
export async function visitLive(
  options: KubeconfigOptions,
  visit: Visitor,
  workloads: readonly Adapter[],
): Promise<string | undefined> {
  const client = await connect(options);
  try {
    for (const kind of KINDS) await visitAll(client, kind, visit);
    const forbidden: string[] = [];
    for (const adapter of workloads) {
      await visitAll(client, adapter, visit).catch((error: unknown) => {
        if (!hasStatus((error as Error).cause, 403)) throw error;
        forbidden.push(adapter.kind);
      });
    }
    if (forbidden.length > 0) {
      warn(`no permission to list ${forbidden.join(', ')}: an update of one will be judged as if it were new.`);
    }
    return client.namespace;
  } finally {
    client.close();
  }
}

/** Just under the longest string that Node can hold. */
const CLUSTER_LIMIT: SizeLimit = { mebibytes: 500, remedy: 'Use `stowage snapshot`, which keeps far fewer fields.' };

/** A view with a hole in it would give wrong verdicts, so any fault in the file is an error. */
export async function loadClusterFile(file: string, visit?: Visitor): Promise<WritableView> {
  const view = new WritableView();
  let isEmpty = true;
  for (const { place, object } of await readEntries(file, CLUSTER_LIMIT)) {
    if (!object) throw new InputError(place, NOT_AN_OBJECT);
    if (at(place, () => view.put(object))) isEmpty = false;
    at(place, () => visit?.(object));
  }
  if (!isEmpty) return view;
  const reason = 'holds no Kubernetes object that describes a cluster, such as a Node. `stowage snapshot` writes one.';
  throw new InputError({ file: nameOf(file) }, reason);
}
