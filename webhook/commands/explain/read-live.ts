// Reads what an explanation needs from a live cluster. Its pods are by far the most to list, so only those that matter are.
import type { Config } from '../../engine/index.js';
import { hasFinished, isSameType, schedulerMessage, typeOf } from '../../kube/index.js';
import type { ObjectReference, Resource, StoredPod } from '../../kube/index.js';
import { findPlacement } from '../../placement/index.js';
import type { Inventory, Listed, LiveSource, Source, Visitor } from '../../sources/index.js';
import { ATTACHMENTS, CLAIMS, EVENTS, KINDS, PATCHED, PODS, resolveVolumes, VOLUMES } from '../../view/index.js';
import { NODES, troubleOf } from '../../view/kinds/nodes.js';
import type { View, WritableView } from '../../view/view.js';
import { findAdapter, INTERMEDIATE_OWNERS, ownerChain, ownerOf, TEMPLATE_HOLDERS } from '../../workloads/index.js';

/** With more candidates than this, their slots are not counted, and the scheduler is taken at its word. */
const MAX_NODES = 50;

export async function readAround(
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

  // Each group of healthy pods is described by its first, which need not cost a list for every node.
  const concerned = inventory.pods.length <= MAX_NODES ? inventory.pods : pods;
  const counted = new Set([type === NODES ? name : undefined, ...nodesThatMatter(concerned, view, config)]);
  await live.visit(
    [...counted].flatMap((nodeName) => (nodeName ? podsOn(nodeName) : [])),
    intoView,
  );
  // Without their pods, the attachments of the other nodes would all pass for leftovers.
  for (const each of [...view.all(ATTACHMENTS)])
    if (!counted.has(each.nodeName) && type !== CLAIMS) view.table(ATTACHMENTS).delete(each.name);
  // Only its namespace's pods can hold a claim that is for one pod, or that is being deleted.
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

/** Those of the claims that the node may be keeping from a pod elsewhere. */
function namespacesWaitingFor(nodeName: string, view: View): string[] {
  const node = view.nodes.get(nodeName);
  const held =
    !node || troubleOf(node) ? [...view.where(ATTACHMENTS, 'node', nodeName)] : view.usage(nodeName).leftovers;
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

/** The nodes of the pods, those that their volumes are attached to, and those whose slots the scheduler says are taken. */
function nodesThatMatter(pods: StoredPod[], view: View, config: Config): string[] {
  const volumeNames = new Set<string | undefined>();
  const names = pods.flatMap((pod) => {
    const namespace = pod.metadata?.namespace ?? 'default';
    const volumes = resolveVolumes(view, namespace, pod);
    if (volumes.length === 0) return [];
    for (const { volume } of volumes) volumeNames.add(volume?.name);
    if (pod.spec.nodeName) return pod.spec.nodeName;
    const { nodes } = findPlacement({ pod, namespace, volumes, view, config });
    // Of many, those that Stowage has capped, so that a cap that is in the way is named.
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
