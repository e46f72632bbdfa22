// Volumes that only one node, or only one pod, can have at a time.
import { spend } from '../../budget.js';
import { inTreePluginOf, isMultiNodeMode, parseWorkloadKey, usedNames, workloadKey } from '../../kube/index.js';
import { labelRequirements, namesNodes, objectKey, requiredTerms, requirementsOf } from '../../kube/index.js';
import { antiAffinityKeys, findPlacement, followsOtherPods } from '../../placement/index.js';
import { byName } from '../../util.js';
import {
  APPLIED_WORKLOADS,
  CSI_DRIVERS,
  disksByDriver,
  hasNoCluster,
  holdersOf,
  isLocal,
  POD_AUTOSCALERS,
  PodFact,
  PODS,
} from '../../view/index.js';
import type { NodeSet, PodRecord, ResolvedVolume, View } from '../../view/index.js';
import type { Workload } from '../../workloads/index.js';
import { clip, inClaims } from '../kit.js';
import type { Finding, Subject } from './declarations.js';

const [ONE_POD, ONE_NODE] = ['ReadWriteOncePod', 'ReadWriteOnce'];
const LONG_RUNNING = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'Rollout', 'DeploymentConfig'];
/** The names of classes and drivers whose volumes usually need no attachment, or keep all their pods on one node. */
const SHARED_STORAGE = /nfs|smb|efs|file|cephfs|local|hostpath|lvm|zfs/i;
const ATTACHED_IN_TREE = ['iscsi', 'fc', 'rbd', 'vsphereVolume'];

/** Warns if a workload's own pods will compete for a claim: its replicas, or else the old and the new in an update. */
export function checkSharedByReplicas(subject: Subject, { replicas, surge }: Workload): Finding | undefined {
  const [autoscaler] = replicas === 1 ? subject.view.where(POD_AUTOSCALERS, 'workload', subject.workload ?? '') : [];
  const isSeveral = replicas === undefined || replicas > 1 || autoscaler !== undefined;
  if (!isSeveral && !surge) return undefined;
  const shared = subject.volumes.filter(({ claim, isPlanned }) => claim && !claim.isTerminating && !isPlanned);
  const contested = shared.find(isForOnePod) ?? findOneNodeVolume(shared, subject);
  if (!contested) return undefined;

  const { claimName = '' } = contested;
  const [mode, others] = isForOnePod(contested)
    ? [ONE_POD, 'the others']
    : [ONE_NODE, 'those on other nodes than the first'];
  if (!isSeveral && surge) {
    const { nodes, pools } = findPlacement(subject);
    const when =
      nodes.isEmpty && pools.length === 0 && !hasNoCluster(subject.view)
        ? 'no node matches it now. Once some do, '
        : '';
    return {
      id: 'sharing/rollout',
      text: `${when}a rolling update keeps the old pod until the new one is ready, but claim ${clip(claimName)} is ${mode}, so ${mode === ONE_POD ? 'the new pod' : 'a new pod on another node'} never starts.`,
      ...remedyForSurge(surge),
      field: ['strategy'],
      evidence: { claims: [claimName] },
    };
  }
  // A DaemonSet that selects one node has one pod.
  if (replicas === undefined && findPlacement(subject).nodes.size <= 1) return undefined;
  return {
    id: 'sharing/replicas',
    text: `${autoscaler ? `the up to ${autoscaler.maxReplicas} replicas of HorizontalPodAutoscaler ${clip(autoscaler.name)}` : `${replicas ?? 'its'} ${replicas ? 'replicas' : 'pods'}`} share claim ${clip(claimName)}, which is ${mode}, so ${others} cannot start.`,
    remedy: 'Give each its own claim with a StatefulSet, or use a ReadWriteMany volume.',
    ...inClaims(subject, [claimName]),
  };
}

function remedyForSurge(part: NonNullable<Workload['surge']>): Pick<Finding, 'remedy' | 'edits'> {
  if (part === 'canary')
    return { remedy: 'Use a canary with maxSurge 0 and no traffic routing, or a ReadWriteMany volume.' };
  if (part === 'updateStrategy') return { remedy: 'Set maxUnavailable to 1.' };
  return {
    // The API server sets defaults in that part, and then rejects Recreate while it is present.
    remedy: `Set strategy.${part}.maxUnavailable to 1. Or set strategy.type to Recreate and remove strategy.${part}.`,
    edits: [{ field: ['strategy', part, 'maxUnavailable'], value: 1 }],
  };
}

/** A volume that only one node can have, if the scheduler may or must spread the pods over several nodes. */
function findOneNodeVolume(shared: ResolvedVolume[], subject: Subject): ResolvedVolume | undefined {
  const { pod, view } = subject;
  if (shared.length === 0 || pod.spec.nodeName) return undefined;
  const used = usedNames(pod);
  const attached = shared.filter((each) => used.has(each.entry.name) && attachesToOneNode(each, view));
  if (antiAffinityKeys(subject).length > 0)
    return (
      attached[0] ??
      shared.find(
        ({ volume }) => volume && isLocal(volume, view.nodes) && view.nodes.matching(volume.affinity ?? []).size === 1,
      )
    );
  const left = attached.find((each) => isLeftOnAnotherNode(each, subject));
  return left ?? (attached.length > 0 && mayLandAnywhere(subject) ? attached[0] : undefined);
}

/** Whether nothing keeps the pod to one node. If no node matches it now, those that come may be several. */
function mayLandAnywhere(subject: Subject): boolean {
  const { pod, volumes, view } = subject;
  const shared = volumes.filter(({ claim, isPlanned }) => claim && !isPlanned);
  if (pod.spec.nodeName || followsOtherPods(subject) || shared.some((each) => mayBecomeLocal(each, view))) return false;
  const { nodes } = findPlacement(subject);
  if (!nodes.isEmpty) return fitsSeveral(nodes, subject);
  const required = [
    ...labelRequirements(pod.spec.nodeSelector ?? {}),
    ...(requiredTerms(pod) ?? []).flatMap(requirementsOf),
  ];
  return !required.some(namesNodes) && !shared.some(({ volume }) => volume && isLocal(volume, view.nodes));
}

/** Whether the workload's present pod has the volume on a node that its new template rules out. */
function isLeftOnAnotherNode({ claimName = '' }: ResolvedVolume, subject: Subject): boolean {
  const { view, namespace, workload } = subject;
  return holdersOf(view, namespace, claimName).some(({ nodeName = '', ...holder }) => {
    const node = holder.workload === workload && !holder.isTerminating ? view.nodes.get(nodeName) : undefined;
    return node !== undefined && !findPlacement(subject).selected.has(node.bit);
  });
}

/** The scheduler skips a node whose CSINode count is below the pod's own volumes. */
function fitsSeveral(nodes: NodeSet, { volumes, view }: Subject): boolean {
  const disks = disksByDriver(volumes);
  let fitting = 0;
  for (const { drivers } of view.nodes.each(nodes)) {
    spend(0.02);
    const fits = drivers.every(({ driver, count = Infinity }) => count >= (disks.get(driver)?.size ?? 0));
    if (fits && ++fitting > 1) return true;
  }
  return false;
}

/** A pod that has to join others must not be joined in turn: neither could then be the first. */
export const FOLLOWS = new PodFact('follows', (pod) => followsOtherPods({ pod }) || undefined);

/** Warns if another workload has a volume that this pod cannot share, or can share only by landing beside it. */
export function checkInUse(subject: Subject): Finding | undefined {
  const { pod, namespace, volumes, view, toPlace, workload = '', isStored } = subject;
  if (!isStored && toPlace === 0 && view.where(PODS, 'placedReplicaOf', workload).size === 0) return undefined;
  for (const resolved of volumes) {
    const { claim, entry, isPlanned } = resolved;
    if (!claim || isPlanned) continue;
    if (!isForOnePod(resolved) && !attachesToOneNode(resolved, view)) continue;
    const holders = holdersOf(view, namespace, claim.name).filter(
      (each) => !each.isTerminating && !isOwn(each, subject),
    );
    const applied = [...view.where(APPLIED_WORKLOADS, 'claim', objectKey(claim))].filter(
      (each) => each.workload !== subject.workload && !each.followsOtherPods && keepsRunning(each),
    );
    if (holders.length + applied.length === 0 || !(isForOnePod(resolved) || usedNames(pod).has(entry.name))) continue;
    const found =
      besideHolder(resolved, holders, subject) ??
      besideWorkload(
        resolved,
        [...applied, ...holders.filter((each) => keepsRunning(each) && !FOLLOWS.of(each))],
        subject,
      );
    if (found) return { id: 'sharing/in-use', ...found, ...inClaims(subject, [claim.name]) };
  }
  return undefined;
}

type Conflict = Pick<Finding, 'text' | 'remedy' | 'restsOn' | 'certainty'>;

function besideHolder(resolved: ResolvedVolume, holders: PodRecord[], subject: Subject): Conflict | undefined {
  const [isSingle, { claimName = '' }] = [isForOnePod(resolved), resolved];
  // Of several holders, the running one has the volume.
  const running = holders.filter(({ isRunning }) => isRunning);
  const [holder] = (running.length > 0 ? running : holders).sort(byName);
  const node = subject.view.nodes.get(holder?.nodeName ?? '');
  const { nodes, repelling } = findPlacement(subject);
  if (!holder || !node || (!isSingle && nodes.has(node.bit) && !repelling.cordoned.has(node.bit))) return undefined;
  return {
    text: `claim ${clip(claimName)} is ${isSingle ? ONE_POD : ONE_NODE}, and pod ${clip(holder.name)} holds it on node ${clip(node.name)}${isSingle ? '' : ', where this pod cannot run'}.`,
    remedy: isSingle
      ? remedyForOnePod(subject, holder)
      : 'It will wait until that pod ends. Let it run on that node, or use a snapshot of the volume.',
    restsOn: [PODS],
  };
}

/** The scheduler does not look where a volume is attached. */
function besideWorkload(
  resolved: ResolvedVolume,
  others: { workload?: string }[],
  subject: Subject,
): Conflict | undefined {
  const [other] = others.map(({ workload = '' }) => workload).sort();
  const isSingle = isForOnePod(resolved);
  if (other === undefined || !(isSingle || mayLandAnywhere(subject))) return undefined;
  const { kind, name } = parseWorkloadKey(other);
  return {
    certainty: 'likely',
    text: `${clip(kind)} ${clip(name)} uses claim ${clip(resolved.claimName ?? '')} too, which is ${isSingle ? `${ONE_POD}, so only one of their pods can start` : `${ONE_NODE}, so this pod hangs whenever it lands on another node`}.`,
    remedy: isSingle
      ? 'Give each its own claim, or use a ReadWriteMany volume.'
      : "Give one of the two, not both, required pod affinity for the other's pods by kubernetes.io/hostname. Or use a ReadWriteMany volume.",
  };
}

/** A pod that waits for a Job's volume gets it when that Job ends. */
function keepsRunning({ workload }: { workload?: string }): boolean {
  return LONG_RUNNING.includes(parseWorkloadKey(workload).kind);
}

/** The scheduler preempts the holder of a ReadWriteOncePod claim for a pod of higher priority. */
function remedyForOnePod({ pod: { spec } }: Subject, { priority: held = 0 }: PodRecord): string {
  const instead = 'To keep that pod running, use a snapshot of the volume.';
  const mayPreempt = !spec.nodeName && spec.preemptionPolicy !== 'Never';
  // A template has only `priorityClassName`, and Stowage does not read PriorityClasses.
  if (mayPreempt && spec.priority === undefined && spec.priorityClassName)
    return `If this pod's priority is higher, the scheduler will evict that pod. Otherwise it will wait until that pod ends. ${instead}`;
  if (mayPreempt && (spec.priority ?? 0) > held)
    return `This pod's priority is higher, so the scheduler will evict that pod to free the claim. ${instead}`;
  return 'It will wait until that pod ends. Stop that pod first, or use a snapshot of the volume.';
}

function isOwn(other: PodRecord, { pod, workload }: Subject): boolean {
  if (other.name === pod.metadata?.name || (workload && other.workload === workload)) return true;
  // A CronJob names each Job after itself and the minute.
  const lineage = (key: string): string => {
    const { namespace, kind, name, group } = parseWorkloadKey(key);
    const cronJob = kind === 'Job' && !group ? /^(.*)-\d{8}$/.exec(name)?.[1] : undefined;
    return cronJob === undefined ? key : workloadKey(namespace, { kind: 'CronJob', name: cronJob });
  };
  return workload !== undefined && other.workload !== undefined && lineage(other.workload) === lineage(workload);
}

export function isForOnePod({ claim, entry }: ResolvedVolume): boolean {
  return !entry.ephemeral && claim?.accessModes.includes(ONE_POD) === true;
}

/** Only the attach-detach controller enforces ReadWriteOnce, and it goes by the volume's modes. */
export function attachesToOneNode({ claim, volume, disk, storageClass }: ResolvedVolume, view: View): boolean {
  const modes = (volume ?? claim)?.accessModes ?? [];
  if (modes.length === 0 || modes.some(isMultiNodeMode)) return false;
  // With no cluster, the manifests have to work on one that attaches disks, as most do.
  if (hasNoCluster(view) && !volume && !storageClass)
    return claim?.className !== '' && !SHARED_STORAGE.test(claim?.className ?? '');
  if (!disk) return ATTACHED_IN_TREE.includes(volume?.type ?? '');
  const driver = view.get(CSI_DRIVERS, disk.driver);
  if (driver) return driver.attachRequired ?? inTreePluginOf(disk.driver) !== undefined;
  return hasNoCluster(view) ? !SHARED_STORAGE.test(disk.driver) : !view.nodes.withDriver(disk.driver).isEmpty;
}

/** Whether an unbound claim may get a volume on one node, which all the pods will then follow. */
function mayBecomeLocal({ volume, disk, storageClass }: ResolvedVolume, view: View): boolean {
  if (volume) return false;
  if (!disk) return storageClass?.waitsForConsumer === true;
  const [node] = view.nodes.each(view.nodes.withDriver(disk.driver));
  return node?.drivers.some(({ driver, isPerNode }) => driver === disk.driver && isPerNode) ?? false;
}
