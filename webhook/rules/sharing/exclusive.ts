// Volumes that only one node, or only one pod, can have at a time.
import { spend } from '../../budget.js';
import { inTreePluginOf, isMultiNodeMode, parseWorkloadKey, usedNames, workloadKey } from '../../kube/index.js';
import { antiAffinityKeys, findPlacement, followsOtherPods } from '../../placement/index.js';
import { byName } from '../../util.js';
import { CSI_DRIVERS, disksByDriver, holdersOf, isLocal, PODS } from '../../view/index.js';
import type { NodeSet, PodRecord, ResolvedVolume, View } from '../../view/index.js';
import type { Workload } from '../../workloads/index.js';
import { clip, inClaims } from '../kit.js';
import type { Finding, Subject } from './declarations.js';

const [ONE_POD, ONE_NODE] = ['ReadWriteOncePod', 'ReadWriteOnce'];
const ATTACHED_IN_TREE = ['iscsi', 'fc', 'rbd', 'vsphereVolume'];

/** Warns if a workload's own pods will compete for a claim: its replicas, or else the old and the new in an update. */
export function checkSharedByReplicas(subject: Subject, { replicas, surge }: Workload): Finding | undefined {
  const isSeveral = replicas === undefined || replicas > 1;
  if (!isSeveral && !surge) return undefined;
  const shared = subject.volumes.filter(({ claim, isPlanned }) => claim && !claim.isTerminating && !isPlanned);
  const contested = shared.find(isForOnePod) ?? findOneNodeVolume(shared, subject);
  if (!contested) return undefined;

  const { claimName = '' } = contested;
  const [mode, others] = isForOnePod(contested)
    ? [ONE_POD, 'the others']
    : [ONE_NODE, 'those on other nodes than the first'];
  if (!isSeveral && surge) {
    return {
      id: 'sharing/rollout',
      text: `a rolling update keeps the old pod until the new one is ready, but claim ${clip(claimName)} is ${mode}, so ${mode === ONE_POD ? 'the new pod' : 'a new pod on another node'} never starts.`,
      ...remedyForSurge(surge),
      field: ['strategy'],
      evidence: { claims: [claimName] },
    };
  }
  // A DaemonSet that selects one node has one pod.
  if (replicas === undefined && findPlacement(subject).nodes.size <= 1) return undefined;
  return {
    id: 'sharing/replicas',
    text: `${replicas ?? 'its'} ${replicas ? 'replicas' : 'pods'} share claim ${clip(claimName)}, which is ${mode}, so ${others} cannot start.`,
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
  if (left) return left;
  if (attached.length === 0 || followsOtherPods(subject) || shared.some((each) => mayBecomeLocal(each, view)))
    return undefined;
  const { nodes, pools } = findPlacement(subject);
  return fitsSeveral(nodes, subject) || (nodes.isEmpty && pools.length > 0) ? attached[0] : undefined;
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

/** Warns if a pod of another workload holds a volume that this pod cannot share. */
export function checkInUse(subject: Subject): Finding | undefined {
  const { pod, namespace, volumes, view } = subject;
  for (const resolved of volumes) {
    const { claim, entry, isPlanned } = resolved;
    if (!claim || isPlanned) continue;
    const holders = holdersOf(view, namespace, claim.name).filter(
      (each) => !each.isTerminating && !isOwn(each, subject),
    );
    if (holders.length === 0) continue;
    const isSingle = isForOnePod(resolved);
    if (!isSingle && !(attachesToOneNode(resolved, view) && usedNames(pod).has(entry.name))) continue;
    // Of several holders, the running one has the volume.
    const running = holders.filter(({ isRunning }) => isRunning);
    const [holder] = (running.length > 0 ? running : holders).sort(byName);
    const node = view.nodes.get(holder?.nodeName ?? '');
    const { nodes, repelling } = findPlacement(subject);
    if (!holder || !node || (!isSingle && nodes.has(node.bit) && !repelling.cordoned.has(node.bit))) continue;
    return {
      id: 'sharing/in-use',
      text: `claim ${clip(claim.name)} is ${isSingle ? ONE_POD : ONE_NODE}, and pod ${clip(holder.name)} holds it on node ${clip(node.name)}${isSingle ? '' : ', where this pod cannot run'}.`,
      remedy: isSingle
        ? remedyForOnePod(subject, holder)
        : 'It will wait until that pod ends. Let it run on that node, or use a snapshot of the volume.',
      ...inClaims(subject, [claim.name]),
      restsOn: [PODS],
    };
  }
  return undefined;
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

function isForOnePod({ claim, entry }: ResolvedVolume): boolean {
  return !entry.ephemeral && claim?.accessModes.includes(ONE_POD) === true;
}

/** Only the attach-detach controller enforces ReadWriteOnce, and it goes by the volume's modes. */
function attachesToOneNode({ claim, volume, disk }: ResolvedVolume, view: View): boolean {
  const modes = (volume ?? claim)?.accessModes ?? [];
  if (modes.length === 0 || modes.some(isMultiNodeMode)) return false;
  if (!disk) return ATTACHED_IN_TREE.includes(volume?.type ?? '');
  const driver = view.get(CSI_DRIVERS, disk.driver);
  if (driver) return driver.attachRequired ?? inTreePluginOf(disk.driver) !== undefined;
  return !view.nodes.withDriver(disk.driver).isEmpty;
}

/** Whether an unbound claim may get a volume on one node, which all the pods will then follow. */
function mayBecomeLocal({ volume, disk, storageClass }: ResolvedVolume, view: View): boolean {
  if (volume) return false;
  if (!disk) return storageClass?.waitsForConsumer === true;
  const [node] = view.nodes.each(view.nodes.withDriver(disk.driver));
  return node?.drivers.some(({ driver, isPerNode }) => driver === disk.driver && isPerNode) ?? false;
}
