// The evidence for an explanation, one line for each fact.
import { Scope, type Engine } from '../../engine/index.js';
import { formatBytes, isGated, isNodeScopedKey, referenceOf, requirementsOf, timeOf } from '../../kube/index.js';
import { crashesOf, schedulerMessage, statusesOf, type StoredPod } from '../../kube/index.js';
import { attachmentsOf, releasedVolumesOf, RULES } from '../../rules/index.js';
import { age, clip, count, nameAll, quoteMessage, shorten, someOf } from '../../rules/wording.js';
import { CLAIMS, NODES, ownsItsVolume, VOLUMES, whyUnavailable } from '../../view/index.js';
import type { Attachment, Backing, Kind, Volume } from '../../view/index.js';
import { isUnknown, leftoversAreKnown, type View } from '../../view/view.js';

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
      ...describeEarlierData(backing, view),
      ...attachmentsOf(backing, view).map((each) => `  ${describeAttachment(each, view)}`),
    ]);
  return sorted.length > MAX_VOLUMES ? [...lines, `and ${sorted.length - MAX_VOLUMES} more`] : lines;
}

function describeBacking(backing: Backing, view: View): string {
  const { claimName, claim, volume, storageClass, disk } = backing;
  const absence = (kind: Kind): string => (view.doubtAbout([kind]) ? 'unknown' : 'does not exist');
  if (claimName === undefined) return volume ? `volume ${describeVolume(volume)}` : `disk ${clip(disk?.id ?? '')}`;
  const name = `claim ${clip(claimName)}`;
  if (!claim) return `${name}: ${absence(CLAIMS)}`;
  if (volume) {
    const isBound = ownsItsVolume(backing) && !claim.progress?.isPending;
    return `${name}${isBound ? ' ->' : ': not bound, names'} ${describeVolume(volume)}`;
  }
  if (claim.volumeName !== undefined) return `${name} -> ${clip(claim.volumeName)}: ${absence(VOLUMES)}`;
  const className = storageClass?.name ?? claim.className;
  return `${name}: not bound, ${formatBytes(claim.bytes)}, ${className ? `class ${clip(className)}` : 'no class'}${storageClass ? ` (${clip(storageClass.provisioner)})` : ''}`;
}

function describeVolume(volume: Volume): string {
  const { name, disk, bytes, accessModes, reclaimPolicy, releasedBy } = volume;
  const facts = [
    releasedBy && 'Released',
    formatBytes(bytes),
    placeOf(volume),
    accessModes.join(' '),
    reclaimPolicy && `reclaim ${reclaimPolicy}`,
  ];
  return `${clip(name)}${disk ? ` -> ${clip(disk.id)}` : ''} (${facts.filter(Boolean).join(', ')})`;
}

/** Whoever created the claim again may think that it has the old data. */
function describeEarlierData({ claim }: Backing, view: View): string[] {
  const released = claim ? releasedVolumesOf(claim, view).filter(({ name }) => name !== claim.volumeName) : [];
  return released.length > 0
    ? [`  an earlier claim of that name left its data on the Released ${nameAll('volume', released)}`]
    : [];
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
export function describeNodeState(nodeName: string, view: View): string | undefined {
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

/** The containers that do not run, or that have crashed. */
export function describeContainers(pod: StoredPod, now: number): string[] {
  const crashes = crashesOf(pod, now);
  return statusesOf(pod).flatMap(({ name = '', state, restartCount = 0 }) => {
    const crash = crashes.find(({ container }) => container === name);
    if (!crash) return [];
    const [ended, waiting] = [timeOf(crash.finishedAt), state?.waiting?.reason];
    const facts = [
      `exit code ${crash.exitCode ?? 0}${crash.reason ? ` (${clip(crash.reason)})` : ''}${ended ? ` ${age(ended, now)} ago` : ''}`,
      restartCount > 0 && count(restartCount, 'restart'),
      waiting && `now ${clip(waiting)}`,
    ];
    return `container ${clip(name)}: ${facts.filter(Boolean).join(', ')}`;
  });
}

export function otherReason(pod: StoredPod): string | undefined {
  if (isGated(pod)) return 'It has scheduling gates.';
  const message = schedulerMessage(pod);
  if (message !== undefined) return `The scheduler says ${quoteMessage(message)}.`;
  const reason = statusesOf(pod)
    .map(({ state }) => state?.waiting?.reason)
    .find(Boolean);
  return reason && `The kubelet says ${clip(reason)}.`;
}
