import { KIND_NAMES, objectKey, viewKind } from '../cluster/kinds.js';
import type { ApiClient } from '../cluster/live/client.js';
import type { KubeconfigOptions } from '../cluster/live/kubeconfig.js';
import { listObjects, pages, type RawObject } from '../cluster/live/list.js';
import { ClusterStore } from '../cluster/store.js';
import { WORKLOAD_KINDS } from '../engine/workload-kinds.js';
import { messageOf, ShapeError } from '../shape.js';
import { loadClusterFile, type Visitor } from './cluster-file.js';
import type { KubeObject } from './input/objects.js';
import { warn } from './output.js';
import { connect, type SourceOptions } from './source.js';

export const ALL_WORKLOAD_KINDS = [...WORKLOAD_KINDS.keys()];

export interface Reading {
  visit: Visitor;
  /** The kinds of workload to list in a live cluster, besides the kinds of the view. */
  workloadKinds: readonly string[];
}

export interface Cluster {
  store: ClusterStore;
  /** The namespace of the kubeconfig's context. */
  namespace?: string;
}

/** Reads the cluster once, from a file or live. */
export async function readCluster(options: SourceOptions, { visit, workloadKinds }: Reading): Promise<Cluster> {
  let cluster: Cluster;
  if (options.cluster === undefined) {
    const store = new ClusterStore();
    const put: Visitor = (object) => {
      const kind = viewKind(object.apiVersion, object.kind);
      if (kind) store.tables[kind].put(object);
      visit(object);
    };
    cluster = { store, ...(await visitLive(options, { visit: put, workloadKinds })) };
  } else {
    cluster = { store: await loadClusterFile(options.cluster, visit) };
  }
  if (cluster.store.nodes.size === 0) warn('the cluster has no nodes, so only `pools` can say what fits.');
  return cluster;
}

/** Shows the visitor every object of the live cluster, a page at a time. */
export async function visitLive(options: KubeconfigOptions, reading: Reading): Promise<Pick<Cluster, 'namespace'>> {
  const client = await connect(options);
  try {
    for (const kind of KIND_NAMES) await visitAll(kind, listObjects(client, kind), reading.visit);
    const forbidden: string[] = [];
    for (const kind of reading.workloadKinds) {
      await visitAll(kind, listWorkloads(client, kind), reading.visit).catch((error: unknown) => {
        if (((error as Error).cause as { status?: number }).status !== 403) throw error;
        forbidden.push(kind);
      });
    }
    if (forbidden.length > 0) {
      warn(`no permission to list ${forbidden.join(', ')}: an update of one will be judged as if it were new.`);
    }
    return { namespace: client.namespace };
  } finally {
    client.close();
  }
}

async function visitAll(kind: string, objects: AsyncIterable<RawObject>, visit: Visitor): Promise<void> {
  let current = '';
  try {
    for await (const object of objects) {
      current = objectKey(object.metadata);
      visit(object as RawObject & KubeObject);
    }
  } catch (cause) {
    const what = cause instanceof ShapeError ? `${kind} ${current}` : `the cluster's ${kind} objects`;
    // A refused connection to a host with several addresses has a code and no message.
    const reason = messageOf(cause) || String((cause as NodeJS.ErrnoException).code);
    throw new Error(`cannot read ${what}: ${reason}`, { cause });
  }
}

async function* listWorkloads(client: ApiClient, kind: string): AsyncGenerator<RawObject, void> {
  const group = WORKLOAD_KINDS.get(kind)?.group;
  const type = { apiVersion: group ? `${group}/v1` : 'v1', kind };
  const path = `/${group ? 'apis' : 'api'}/${type.apiVersion}/${kind.toLowerCase()}s`;
  for await (const { items } of pages(client, path, {})) {
    for (const item of items ?? []) yield { ...type, ...item };
  }
}
