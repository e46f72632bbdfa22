import { EBS, labelsMatch, removedPluginIn, usedNames, type Labels } from '../../kube/index.js';
import { findPlacement, schedulableNow, type Placement } from '../../placement/index.js';
import { getOwn } from '../../util.js';
import { CSI_DRIVERS, CSI_NODES, lacksOldPlugins, NO_NODES, NODES, SETTLE_MS } from '../../view/index.js';
import type { IndexedNode, ResolvedVolume, View } from '../../view/index.js';
import { clip, describeClaim, inClaims, inVolume, named, NEVER, RANK } from '../kit.js';
import { NO_TARGET, type Finding, type Subject } from './declarations.js';

const COMPUTE_TYPE = 'eks.amazonaws.com/compute-type';
const EFS = 'efs.csi.aws.com';
const AUTO_MODE_EBS = 'ebs.csi.eks.amazonaws.com';

/**
 * A kind of node on which some drivers can never run. The sources are the Amazon EKS user guide at 4d52b4d0, and
 * virtual-kubelet/azure-aci at 382bbaad.
 */
interface RestrictedNodeType {
  name: string;
  matches(labels: Labels): boolean;
  forbids(driver: string): boolean;
  remedy: string;
}

const FARGATE: RestrictedNodeType = {
  name: 'Fargate',
  matches: (labels) => getOwn(labels, COMPUTE_TYPE) === 'fargate',
  forbids: (driver) => driver !== EFS,
  remedy: 'Use an EFS volume, or run the pod on EC2 nodes.',
};

const RESTRICTED_NODE_TYPES: readonly RestrictedNodeType[] = [
  FARGATE,
  {
    name: 'a virtual node',
    // The second generation of AKS's virtual nodes does take claims.
    matches: (labels) =>
      labelsMatch({ type: 'virtual-kubelet' }, labels) && getOwn(labels, 'virtualization') === undefined,
    forbids: () => true,
    remedy: 'Keep the pod off virtual nodes.',
  },
  {
    name: 'EKS Auto Mode',
    matches: (labels) => getOwn(labels, COMPUTE_TYPE) === 'auto',
    forbids: (driver) => driver === EBS,
    remedy: `Use a volume of ${AUTO_MODE_EBS}, or keep the pod off those nodes.`,
  },
];

/** Warns if the pod can land on a node where a volume's driver is not, and is not about to be. */
export function checkDriver(subject: Subject): Finding | undefined {
  const { pod, volumes, view } = subject;
  const seen = new Set<string>();
  const inline = (pod.spec.volumes ?? []).flatMap((entry) => (entry.csi ? { entry, isPlanned: false } : []));
  for (const resolved of [...volumes, ...inline] as ResolvedVolume[]) {
    const driver = (resolved.disk ?? resolved.entry.csi)?.driver;
    if (driver === undefined || seen.has(driver)) continue;
    const placement = findPlacement(subject);
    const isEverywhere = !placement.nodes.isEmpty && placement.nodes.without(view.nodes.withDriver(driver)).isEmpty;
    const isOnFargate = pod.spec.schedulerName === 'fargate-scheduler' && FARGATE.forbids(driver);
    if (!isEverywhere || isOnFargate) {
      if (!usedNames(pod).has(resolved.entry.name) || !isCsi(driver, resolved, view)) continue;
      const needs = `${describeClaim(resolved)} needs the driver ${clip(driver)}`;
      const gap = isOnFargate ? restrictedGap(FARGATE, 'the pod will run') : findGap(driver, resolved, placement, view);
      if (gap)
        return {
          id: 'topology/no-driver',
          ...gap,
          text: `${needs}, which ${gap.text}.`,
          ...inVolume(subject, resolved),
          restsOn: [NODES, CSI_NODES],
        };
    }
    seen.add(driver);
  }
  return undefined;
}

/** The API server still takes a volume of an in-tree plugin that no kubelet has any more. */
export function checkRemovedPlugins(subject: Subject): Finding | undefined {
  const { pod, volumes, view } = subject;
  for (const entry of pod.spec.volumes ?? []) {
    const backing = entry.persistentVolumeClaim ? volumes.find((each) => each.entry === entry) : undefined;
    const plugin = backing ? backing.volume?.removedPlugin : removedPluginIn(entry);
    if (plugin === undefined || !usedNames(pod).has(entry.name) || !lacksOldPlugins(view)) continue;
    return {
      id: 'topology/no-driver',
      text: `${describeClaim(backing ?? { entry })} needs the in-tree plugin ${plugin}, which Kubernetes has removed.`,
      remedy: 'Use a volume of its CSI driver.',
      clears: NEVER,
      missing: [],
      ...inVolume(subject, backing ?? { entry }),
    };
  }
  return undefined;
}

/** Other provisioners make NFS or hostPath volumes, which need no driver. */
function isCsi(driver: string, { volume, claim }: ResolvedVolume, view: View): boolean {
  if (volume || !claim || /(^|\.)csi\./.test(driver)) return true;
  return view.get(CSI_DRIVERS, driver) !== undefined || !view.nodes.withDriver(driver).isEmpty;
}

type Gap = Pick<Finding, 'text' | 'remedy' | 'hides'>;

function restrictedGap({ name, remedy }: RestrictedNodeType, where: string): Gap {
  return { text: `cannot run on ${name}, where ${where}`, remedy };
}

function findGap(driver: string, resolved: ResolvedVolume, placement: Placement, view: View): Gap | undefined {
  const { nodes, pools, unlabelled, driverless, reachable, repelling } = placement;
  const nodeTypeOf = (labels: Labels): RestrictedNodeType | undefined =>
    RESTRICTED_NODE_TYPES.find((each) => each.forbids(driver) && each.matches(labels));
  const having = view.nodes.withDriver(driver);
  // Each Fargate node is made for one pod, and takes no other.
  const fargate = view.nodes.labelled(COMPUTE_TYPE, 'fargate');
  const open = schedulableNow(nodes, repelling).without(fargate);
  if (open.intersects(having) && avoidsOtherNodes(driver, resolved, view)) return undefined;

  // With no target at all, the nodes that would be targets if they had the driver.
  const hasNoTarget = nodes.without(fargate).isEmpty && pools.length === 0;
  const onlyFargate = reachable.without(fargate).isEmpty ? reachable : NO_NODES;
  const candidates = hasNoTarget ? unlabelled.or(driverless.without(repelling.tainted)).or(onlyFargate) : open;
  if (hasNoTarget && candidates.intersects(having)) return undefined;
  const lacking = [...view.nodes.each(candidates.without(having))];
  // A node that lacks the driver also lacks the labels that the driver would give it.
  const hiding = hasNoTarget && { hides: ['topology/no-node', ...NO_TARGET] };

  const nodeType = [...lacking, ...pools].map(({ labels }) => nodeTypeOf(labels)).find(Boolean);
  if (nodeType) {
    const names = lacking.flatMap(({ name, labels }) => (nodeTypeOf(labels) === nodeType ? name : []));
    return {
      ...restrictedGap(nodeType, `the pod can land${names.length > 0 ? ` (${named('node', names)})` : ''}`),
      ...hiding,
    };
  }
  const names = lacking.flatMap((node) => (isPastStartUp(node, driver, view) ? node.name : []));
  if (names.length === 0) return undefined;
  return {
    text: `is not registered on ${named('node', names)}, where the pod ${hasNoTarget ? 'would run' : 'can land'}`,
    remedy: having.isEmpty
      ? 'Install the driver, or use another class.'
      : `Run the driver there, or keep the pod off ${names.length === 1 ? 'that node' : 'those nodes'}.`,
    ...hiding,
  };
}

/** Immediate binding gives a volume the driver's topology. `storageCapacity` keeps the scheduler to its nodes. */
function avoidsOtherNodes(driver: string, { storageClass }: ResolvedVolume, view: View): boolean {
  return (
    storageClass !== undefined &&
    (!storageClass.waitsForConsumer || view.get(CSI_DRIVERS, driver)?.storageCapacity === true)
  );
}

/** A node of unknown age may be new. */
function isPastStartUp({ unsettledAt = Infinity }: IndexedNode, driver: string, view: View): boolean {
  return view.now() - Math.max(unsettledAt, view.get(CSI_DRIVERS, driver)?.createdAt ?? 0) >= SETTLE_MS;
}

/** Unlike the warning, this does not wait to see whether the node is still starting. */
export function driverMissingOnItsNode({ pod, volumes, view }: Subject): Finding | undefined {
  const node = view.nodes.get(pod.spec.nodeName ?? '');
  const used = usedNames(pod);
  const { disk, claimName } =
    volumes.find(
      (each) =>
        node &&
        each.volume?.disk &&
        used.has(each.entry.name) &&
        !view.nodes.withDriver(each.volume.disk.driver).has(node.bit),
    ) ?? {};
  if (!node || !disk || claimName === undefined) return undefined;
  const isFargateEfs = FARGATE.matches(node.labels) && !FARGATE.forbids(disk.driver);
  if (isFargateEfs || getOwn(node.labels, 'type') === 'virtual-kubelet') return undefined;
  return {
    id: 'topology/no-driver',
    text: `claim ${clip(claimName)} needs the driver ${clip(disk.driver)}, which is not registered on its node ${clip(node.name)}.`,
    remedy: 'Run the driver there, or keep the pod off that node and recreate it.',
    ...inClaims({ pod }, [claimName]),
    rank: RANK.observed,
    hides: [],
  };
}
