// Reads what `explain` needs from a live cluster. Pods are by far the largest list, so only relevant ones are read.
import type { Config } from '../../engine/index.js';
import { isSameType, typeOf, type ObjectReference, type Resource, type StoredPod } from '../../kube/index.js';
import { findPlacement } from '../../placement/index.js';
import { hasStorage, markUnread } from '../../sources/index.js';
import type { Inventory, Listed, LiveSource, Source, Visitor } from '../../sources/index.js';
import { ATTACHMENTS, EVENTS, KINDS, NAMESPACES, PATCHED, PODS, resolveVolumes, VOLUMES } from '../../view/index.js';
import type { Kind, View, WritableView } from '../../view/index.js';
import { CLAIMS, type Claim } from '../../view/kinds/claims.js';
import { NODES, whyUnavailable } from '../../view/kinds/nodes.js';
import { allAdapters, findAdapter, STATEFUL_SET, TEMPLATE_HOLDERS } from '../../workloads/index.js';
import { INTERMEDIATE_OWNERS, ownerChain, ownerOf } from '../../workloads/owners.js';
import { conditionOfPod, isSound } from './health.js';

/** With more candidate nodes than this, their slots are not counted, and the scheduler's message is trusted. */
const MAX_NODES = 50;
/** Finished pods too, which hold their claims. */
const ALL_PODS: Listed = { ...PODS, fieldSelector: undefined };

export async function readRelated(
  subject: ObjectReference,
  type: Resource,
  source: Source & { live: LiveSource },
  inventory: Inventory,
): Promise<WritableView> {
  const { live, config } = source;
  const isPerNamespace = (kind: Kind): boolean => kind.kind === PODS.kind || kind.concernsOwnNamespace === true;
  const view = await source.read(
    () => undefined,
    [],
    KINDS.filter((kind) => !isPerNamespace(kind)),
  );
  const intoView: Visitor = (object) => view.put(object);
  const keep: Visitor = (object) => {
    view.put(object);
    inventory.add(object);
  };

  const { name } = subject;
  const home =
    type === NAMESPACES
      ? [name]
      : type === VOLUMES
        ? namespacesOfVolume(name, view)
        : subject.namespace === undefined
          ? []
          : [subject.namespace];
  const podsIn = (namespace: string): Listed => ({ ...ALL_PODS, namespace });
  if (type === PODS) await live.visit([oneNamed(PODS, subject)], keep);
  else if (type === NODES)
    await live.visit([podsOn(name), podsOn(''), ...namespacesWaitingFor(name, view).map(podsIn)], keep);
  else if (type === CLAIMS || type === VOLUMES) {
    // A claim that no pod uses may still be a StatefulSet's.
    await live.visit(
      home.flatMap((namespace) => [podsIn(namespace), { ...STATEFUL_SET, namespace }]),
      keep,
    );
  } else {
    const workloads = type === NAMESPACES ? allAdapters(config) : [oneNamed(type, subject)];
    const owners = INTERMEDIATE_OWNERS.map((kind) => (kind === PODS ? ALL_PODS : kind));
    await live.visit(
      [...new Set([...workloads, ...owners])].map((kind) => ({ ...kind, namespace: home[0] })),
      keep,
    );
  }

  const isTroubled = (pod: StoredPod): boolean =>
    conditionOfPod(pod, view.now()).health === 'unwell' || claimsOf(pod, view).some((claim) => !isSound(claim, view));
  const pods = inventory.pods.filter((pod) => type === PODS || (hasStorage(pod) && isTroubled(pod)));
  const namespaces = new Set([...home, ...pods.map(({ metadata }) => metadata?.namespace ?? 'default')]);
  const perNamespace = KINDS.filter((kind) => isPerNamespace(kind) && kind.kind !== PODS.kind);
  // The Events about nodes and volumes are in the default namespace.
  const ofCluster =
    (type === NODES || type === VOLUMES) && !namespaces.has('default') ? [{ ...EVENTS, namespace: 'default' }] : [];
  await live.visit(
    [...ofCluster, ...[...namespaces].flatMap((namespace) => perNamespace.map((kind) => ({ ...kind, namespace })))],
    intoView,
  );
  markUnread(view, [...live.unread]);
  await readOwners(inventory.pods.length <= MAX_NODES ? inventory.pods : pods, live, inventory, config);

  const concerned = inventory.pods.length <= MAX_NODES ? inventory.pods : pods;
  const counted = new Set([type === NODES ? name : undefined, ...relevantNodes(concerned, view, config)]);
  await live.visit(
    [...counted].flatMap((nodeName) => (nodeName ? podsOn(nodeName) : [])),
    intoView,
  );
  // The other nodes' pods were not read, so their attachments would all look like leftovers.
  const keepsAttachments = type === CLAIMS || type === VOLUMES || type === NAMESPACES;
  for (const each of [...view.all(ATTACHMENTS)])
    if (!counted.has(each.nodeName) && !keepsAttachments) view.table(ATTACHMENTS).delete(each.name);
  // Only the pods of its namespace can share a claim with the pod, or hold one that is being deleted.
  const isContested = (claim: Claim): boolean =>
    !isSound(claim, view) || claim.accessModes.some((mode) => mode !== 'ReadWriteOnce');
  const contested = type === PODS || type === NODES ? pods.filter((pod) => claimsOf(pod, view).some(isContested)) : [];
  await live.visit(
    [...new Set(contested.map(({ metadata }) => metadata?.namespace ?? 'default'))].map(podsIn),
    intoView,
  );
  return view;
}

function claimsOf(pod: StoredPod, view: View): Claim[] {
  return resolveVolumes(view, pod.metadata?.namespace ?? 'default', pod).flatMap(({ claim }) => claim ?? []);
}

function namespacesOfVolume(name: string, view: View): string[] {
  return [
    ...new Set([...view.all(CLAIMS)].flatMap(({ volumeName, namespace }) => (volumeName === name ? namespace : []))),
  ];
}

function oneNamed(kind: Resource, { name, namespace }: ObjectReference): Listed {
  return { ...kind, namespace, fieldSelector: `metadata.name=${selectorValue(name)}` };
}

function podsOn(nodeName: string): Listed {
  return { ...PODS, fieldSelector: `spec.nodeName=${selectorValue(nodeName)},${PODS.fieldSelector ?? ''}` };
}

function selectorValue(name: string): string {
  return name.replace(/[\\,=]/g, '\\$&');
}

/** The namespaces of claims that are attached to this node, and that a pod elsewhere may be waiting for. */
function namespacesWaitingFor(nodeName: string, view: View): string[] {
  const node = view.nodes.get(nodeName);
  const held =
    !node || whyUnavailable(node) ? [...view.where(ATTACHMENTS, 'node', nodeName)] : view.usage(nodeName).leftovers;
  return [
    ...new Set(held.flatMap(({ volumeName = '' }) => view.get(VOLUMES, volumeName)?.claimKey?.split('/')[0] ?? [])),
  ];
}

async function readOwners(pods: StoredPod[], live: LiveSource, inventory: Inventory, config: Config): Promise<void> {
  const find = async (type: Resource, reference: ObjectReference): Promise<unknown> => {
    if (!inventory.get(reference)) await live.visit([oneNamed(type, reference)], inventory.add);
    return inventory.get(reference);
  };
  for (const pod of pods) {
    const first = ownerOf(pod, pod.metadata?.namespace);
    const top = first && (await ownerChain(first, find)).at(-1);
    const adapter = top && findAdapter(typeOf(top), config);
    const object = adapter && (await find(adapter, top));
    const other = object ? adapter.refersTo?.(object) : undefined;
    const holder = other && TEMPLATE_HOLDERS.find((kind) => isSameType(kind, typeOf(other)));
    if (holder) await find(holder, { ...other, namespace: top?.namespace });
  }
}

/** The pods' nodes, the nodes that their volumes are attached to, and the candidate nodes of unscheduled pods. */
function relevantNodes(pods: StoredPod[], view: View, config: Config): string[] {
  const volumeNames = new Set<string | undefined>();
  const names = pods.flatMap((pod) => {
    const namespace = pod.metadata?.namespace ?? 'default';
    const volumes = resolveVolumes(view, namespace, pod);
    if (volumes.length === 0) return [];
    for (const { volume } of volumes) volumeNames.add(volume?.name);
    if (pod.spec.nodeName) return pod.spec.nodeName;
    const { nodes } = findPlacement({ pod, namespace, volumes, view, config });
    // With too many candidates, keep only those that Stowage has capped, so that a blocking cap can be named.
    const counted = [...view.nodes.each(nodes)].filter(
      ({ annotations }) => nodes.size <= MAX_NODES || annotations?.[PATCHED],
    );
    return counted.slice(0, MAX_NODES).map(({ name }) => name);
  });
  const attached = [...view.all(ATTACHMENTS)].filter(
    ({ volumeName }) => volumeName !== undefined && volumeNames.has(volumeName),
  );
  return [...names, ...attached.map(({ nodeName }) => nodeName)];
}
