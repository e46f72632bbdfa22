import { hasStatus } from '../../../webhook/client/index.js';
import { pluralOf } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';

const BIND_COMPLETED = 'pv.kubernetes.io/bind-completed';

/** In the order in which they can be deleted. */
const WIPED_KINDS = [
  ['batch/v1', 'CronJob', 'Job'],
  ['apps/v1', 'Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'],
  ['v1', 'ReplicationController', 'Pod', 'PersistentVolumeClaim', 'PersistentVolume', 'Node'],
  ['storage.k8s.io/v1', 'VolumeAttachment', 'CSINode', 'StorageClass', 'CSIDriver', 'CSIStorageCapacity'],
];
const CLUSTER_SCOPED =
  /^(Namespace|Node|PersistentVolume|VolumeAttachment|CSINode|StorageClass|CSIDriver|NodePool|ComputeClass|CustomResourceDefinition)$/;

function collectionOf({ apiVersion, kind, metadata }) {
  const scope = CLUSTER_SCOPED.test(kind) ? '' : `/namespaces/${metadata?.namespace ?? 'default'}`;
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${scope}/${pluralOf(kind)}`;
}

const pathOf = (object) => `${collectionOf(object)}/${object.metadata.name}`;

/** Like `Promise.all` over a map, but with few calls under way at a time. */
export async function mapFew(items, call, width = 8) {
  const results = [];
  const queue = items.entries();
  const work = async () => {
    for (const [index, item] of queue) results[index] = await call(item);
  };
  await Promise.all(Array.from({ length: width }, work));
  return results;
}

/** An administrator's requests, for where kubectl itself is not the point: it takes far longer. */
export function adminApi(client) {
  const api = {
    create: (object, query?) => client.request('POST', collectionOf(object), { body: object, query }),
    read: (object) => client.find(pathOf(object)),
    replace: (object) => client.request('PUT', pathOf(object), { body: object }),
    patch: (object, body) =>
      client.request('PATCH', pathOf(object), { body, contentType: 'application/merge-patch+json' }),
    setStatus: (object, status) =>
      client.request('PATCH', `${pathOf(object)}/status`, {
        body: { status },
        contentType: 'application/merge-patch+json',
      }),
    remove: (object) => client.request('DELETE', pathOf(object), { query: { gracePeriodSeconds: 0 } }),
    list: async (kind, namespace = 'default', apiVersion = 'v1') =>
      (await client.request('GET', collectionOf({ apiVersion, kind, metadata: { namespace } }))).items,

    /** Creates kind after kind, in the order in which they first appear, and waits until bound claims are bound. */
    async createAll(...nested) {
      const objects = nested.flat(Infinity);
      for (const kind of new Set(objects.map((object) => object.kind))) {
        const ofKind = objects.filter((object) => object.kind === kind);
        await mapFew(ofKind, (object) => api.create(leftToBind(object)));
        if (kind === 'PersistentVolume') await inPhase(ofKind, 'Available');
        if (kind === 'PersistentVolumeClaim')
          await inPhase(
            ofKind.filter(({ spec }) => spec.volumeName),
            'Bound',
          );
        if (kind === 'Namespace') await mapFew(ofKind, ({ metadata }) => hasServiceAccount(metadata.name));
      }
    },

    /** Resolves to the name of the pod's node, once it has one. */
    nodeOf: (pod) => eventually(async () => (await api.read(pod)).spec.nodeName),

    /** Deletes the nodes, the storage and whatever runs in the default namespace. */
    async wipe() {
      for (const [apiVersion, ...kinds] of WIPED_KINDS) {
        for (const kind of kinds) await eventually(() => deleteAll({ apiVersion, kind }));
      }
    },
  };
  /** Whether there was nothing left to delete. It drops finalizers, whose controllers can take seconds. */
  async function deleteAll(type) {
    const query = { gracePeriodSeconds: 0, propagationPolicy: 'Background' };
    const { items } = await client.request('DELETE', collectionOf(type), { query });
    const held = items.filter(({ metadata }) => metadata.finalizers);
    await Promise.allSettled(held.map((item) => api.patch({ ...type, ...item }, { metadata: { finalizers: null } })));
    return items.length === 0;
  }
  const inPhase = (objects, phase) =>
    mapFew(objects, (object) => eventually(async () => (await api.read(object)).status.phase === phase));
  const hasServiceAccount = (namespace) =>
    eventually(() => api.read({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name: 'default' } }));
  return api;
}

/** The real controller takes a claim that says it is bound, but whose UID its volume lacks, for lost. */
function leftToBind(object) {
  const { [BIND_COMPLETED]: _, ...annotations } = object.metadata.annotations ?? {};
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** Resolves to the message with which Stowage refused a request, or to undefined if the request succeeded. */
export async function refusalOf(request) {
  try {
    await request;
    return undefined;
  } catch (error) {
    const [, message] = /stowage\.dev" denied the request: (.*)/.exec(error.message) ?? [];
    if (!message || hasStatus(error, 500)) throw error;
    return message;
  }
}
