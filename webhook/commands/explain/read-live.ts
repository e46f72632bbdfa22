// Reads what `explain` needs from a live cluster. Pods are by far the largest list, so only relevant ones are read.
import type { Config } from '../../engine/index.js';
import { hasFinished, isSameType, schedulerMessage, typeOf } from '../../kube/index.js';
import type { ObjectReference, Resource, StoredPod } from '../../kube/index.js';
import { findPlacement } from '../../placement/index.js';
import type { Inventory, Listed, LiveSource, Source, Visitor } from '../../sources/index.js';
import { ATTACHMENTS, CLAIMS, EVENTS, KINDS, PATCHED, PODS, resolveVolumes, VOLUMES } from '../../view/index.js';
import { NODES, whyUnavailable } from '../../view/kinds/nodes.js';
import type { View, WritableView } from '../../view/view.js';
import { findAdapter, INTERMEDIATE_OWNERS, ownerChain, ownerOf, TEMPLATE_HOLDERS } from '../../workloads/index.js';

/** With more candidate nodes than this, their slots are not counted, and the scheduler's message is trusted. */
const MAX_NODES = 50;

export async function readRelated(
  subject: ObjectReference,
  type: Resource,
  source: Source & { live: LiveSource },
  inventory: Inventory,
): Promise<WritableView> {
  const { live, config } = source;
  const allButPods = KINDS.filter((kind) => kind.kind !== PODS.kind && kind !== EVENTS);
  const view = await source.read(() => undefined, [], allButPods);
  const intoView: Visitor = (object) => view.put(object);
  const keep: Visitor = (object) => {
    view.put(object);
    inventory.add(object);
  };

  const { namespace, name } = subject;
  if (type === PODS) await live.visit([named(PODS, subject)], keep);
  else if (type === CLAIMS) await live.visit([{ ...PODS, namespace }], keep);
  else if (type === NODES) {
    await live.visit([podsOn(name)], keep);
    await live.visit(
      namespacesWaitingFor(name, view).map((each) => ({ ...PODS, namespace: each })),
      keep,
    );
  } else await live.visit([named(type, subject), ...INTERMEDIATE_OWNERS.map((kind) => ({ ...kind, namespace }))], keep);

  const pods = inventory.pods.filter((pod) => type === PODS || (pod.status?.phase !== 'Running' && !hasFinished(pod)));
  const namespaces = new Set(
    [namespace, ...pods.map(({ metadata }) => metadata?.namespace)].filter((each) => each !== undefined),
  );
  await live.visit(
    [...namespaces].map((each) => ({ ...EVENTS, namespace: each })),
    intoView,
  );
  const holdsDeletedClaim = (pod: StoredPod): boolean =>
    resolveVolumes(view, pod.metadata?.namespace ?? 'default', pod).some(({ claim }) => claim?.isTerminating);
  await readOwners([...pods, ...inventory.pods.filter(holdsDeletedClaim)], live, inventory, config);

  // Only the first pod of a healthy group is described, so with many pods skip the nodes of the running ones.
  const concerned = inventory.pods.length <= MAX_NODES ? inventory.pods : pods;
  const counted = new Set([type === NODES ? name : undefined, ...relevantNodes(concerned, view, config)]);
  await live.visit(
    [...counted].flatMap((nodeName) => (nodeName ? podsOn(nodeName) : [])),
    intoView,
  );
  // The other nodes' pods were not read, so their attachments would all look like leftovers.
  for (const each of [...view.all(ATTACHMENTS)])
    if (!counted.has(each.nodeName) && type !== CLAIMS) view.table(ATTACHMENTS).delete(each.name);
  // Only pods of the same namespace can hold a ReadWriteOncePod claim, or one that is being deleted.
  const needsHolders = (pod: StoredPod): boolean =>
    schedulerMessage(pod)?.includes('ReadWriteOncePod') === true || holdsDeletedClaim(pod);
  if (type === PODS && pods.some(needsHolders)) await live.visit([{ ...PODS, namespace }], intoView);
  return view;
}

function named(kind: Resource, { name, namespace }: ObjectReference): Listed {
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
    if (!inventory.get(reference)) await live.visit([named(type, reference)], inventory.add);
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
