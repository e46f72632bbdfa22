// The evidence for an explanation, one line for each fact.
import { Scope, type Engine, type Verdict } from '../../engine/index.js';
import { hasFinished, isGated, objectKey, referenceOf, schedulerMessage, timeOf } from '../../kube/index.js';
import type { StoredPod } from '../../kube/index.js';
import { isNodeScopedKey, requirementsOf } from '../../kube/selectors.js';
import { age, attachmentsOf, clip, quoteMessage, RULES, shorten, someOf } from '../../rules/index.js';
import { CLAIMS, followClaim, isUnknown, leftoversAreKnown, NODES, VOLUMES, whyUnavailable } from '../../view/index.js';
import type { Attachment, Backing, Claim, Kind, View, Volume } from '../../view/index.js';

const MAX_VOLUMES = 4;
const MAX_LEFTOVERS = 5;

/** The volumes that the cause is about come first. */
export function describeVolumes(backings: readonly Backing[], view: View, blamed: readonly string[] = []): string[] {
  const isBlamed = ({ claimName = '' }: Backing): number => Number(blamed.includes(claimName));
  const sorted = backings.toSorted((a, b) => isBlamed(b) - isBlamed(a));
  const lines = sorted
    .slice(0, MAX_VOLUMES)
    .flatMap((backing) => [
      describeBacking(backing, view),
      ...attachmentsOf(backing, view).map((each) => `  ${describeAttachment(each, view)}`),
    ]);
  return sorted.length > MAX_VOLUMES ? [...lines, `and ${sorted.length - MAX_VOLUMES} more`] : lines;
}

function describeBacking({ claimName, claim, volume, storageClass, disk }: Backing, view: View): string {
  const absence = (kind: Kind): string => (view.doubtAbout([kind]) ? 'unknown' : 'does not exist');
  if (claimName === undefined) return `disk ${clip(disk?.id ?? '')}`;
  const name = `claim ${clip(claimName)}`;
  if (!claim) return `${name}: ${absence(CLAIMS)}`;
  if (volume) {
    const facts = [
      placeOf(volume),
      volume.accessModes.join(' '),
      volume.reclaimPolicy && `reclaim ${volume.reclaimPolicy}`,
    ];
    return `${name} -> ${clip(volume.name)}${volume.disk ? ` -> ${clip(volume.disk.id)}` : ''} (${facts.filter(Boolean).join(', ')})`;
  }
  if (claim.volumeName !== undefined) return `${name} -> ${clip(claim.volumeName)}: ${absence(VOLUMES)}`;
  const className = storageClass?.name ?? claim.className;
  return `${name}: not bound, ${className ? `class ${clip(className)}` : 'no class'}${storageClass ? ` (${clip(storageClass.provisioner)})` : ''}`;
}

function placeOf({ affinity, zones }: Volume): string {
  const listed = (affinity ?? zones ?? []).flatMap(requirementsOf).filter(({ operator }) => operator === 'In');
  const onNodes = listed.filter(({ key }) => key === 'metadata.name' || isNodeScopedKey(key));
  const values = (onNodes.length > 0 ? onNodes : listed).flatMap((each) => each.values ?? []);
  return values.length > 0 ? `${onNodes.length > 0 ? 'on' : 'in'} ${someOf(values)}` : '';
}

export function describeLeftovers(nodeName: string, view: View): string[] {
  const leftovers = leftoversAreKnown(view) ? view.usage(nodeName).leftovers.slice(0, MAX_LEFTOVERS) : [];
  const nameOf = ({ name, volumeName = '' }: Attachment): string => view.get(VOLUMES, volumeName)?.claimKey ?? name;
  return leftovers.map((each) => `no pod here uses ${clip(nameOf(each))}: ${describeAttachment(each, view)}`);
}

function describeAttachment(attachment: Attachment, view: View): string {
  const { nodeName, isAttached, createdAt, deletedAt, attachError, detachError } = attachment;
  const state = deletedAt ? 'detaching from' : isAttached === false ? 'attaching to' : 'attached to';
  const since = deletedAt ?? createdAt;
  const error = detachError ?? attachError?.message;
  const nodeState = describeNodeState(nodeName, view);
  return `${state} ${clip(nodeName)}${nodeState ? ` (${nodeState})` : ''}${since ? ` for ${age(since, view.now())}` : ''}${error ? `: ${quoteMessage(error)}` : ''}`;
}

/** "unreachable for 16m", or undefined for a healthy node. */
function describeNodeState(nodeName: string, view: View): string | undefined {
  const node = view.nodes.get(nodeName);
  if (!node) return isUnknown(view, NODES) ? 'unknown' : 'gone';
  const [nodeState, since] = [whyUnavailable(node), node.readinessChangedAt];
  return nodeState && nodeState !== 'cordoned' && since ? `${nodeState} for ${age(since, view.now())}` : nodeState;
}

export function describeNode(nodeName: string, { cluster: { view }, config, settings }: Engine): string {
  const [node, scope] = [view.nodes.get(nodeName), new Scope(referenceOf(NODES, nodeName), view, settings)];
  const facts = RULES.flatMap((rule) => scope.guarded(() => node && rule.describeNode?.(node, view, config)) ?? []);
  return `node ${clip(nodeName)}: ${[describeNodeState(nodeName, view) ?? 'ready', ...facts].join('; ')}`;
}

/** From the pod's patch record, which its author can write too. */
export function changesTo(pod: StoredPod): string[] {
  return RULES.flatMap(({ name, record }) => {
    const { note } = (record?.entry.read(pod) ?? {}) as { note?: string };
    return note === undefined ? [] : `${name}: the pod's record says ${JSON.stringify(shorten(note, 600))}`;
  });
}

export function stageOf(pod: StoredPod): string {
  if (pod.metadata?.deletionTimestamp !== undefined) return 'is being deleted';
  if (hasFinished(pod)) return `has ${pod.status?.phase?.toLowerCase() ?? ''}`;
  return pod.status?.phase === 'Running' ? 'is running' : 'is waiting';
}

export function stateOf(pod: StoredPod, now: number): string {
  const [stage, since] = [stageOf(pod), timeOf(pod.metadata?.creationTimestamp)];
  return stage === 'is waiting' && since !== undefined ? `has waited ${age(since, now)}` : stage;
}

export function stateOfClaim(claim: Claim, { cause, isUnchecked }: Verdict, view: View): string {
  const { volume } = followClaim(view, claim);
  if (claim.isTerminating) return 'is being deleted';
  if (volume && !volume.releasedBy && (volume.claimKey ?? objectKey(claim)) === objectKey(claim)) return 'is bound';
  if (!cause && !volume && claim.volumeName !== undefined) return 'names a volume';
  return (cause ?? volume ?? isUnchecked) ? 'is not bound' : 'waits for its first pod';
}

export function otherReason(pod: StoredPod): string | undefined {
  if (isGated(pod)) return 'It has scheduling gates.';
  const message = schedulerMessage(pod);
  if (message !== undefined) return `The scheduler says ${quoteMessage(message)}.`;
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const reason = [...initContainerStatuses, ...containerStatuses]
    .map(({ state }) => state?.waiting?.reason)
    .find(Boolean);
  return reason && `The kubelet says ${clip(reason)}.`;
}
