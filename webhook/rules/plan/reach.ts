// Where one pod can go, whatever the other pods do.
import {
  AZURE_DISK,
  EBS,
  GCE_PD,
  ZONE,
  isEmptyTerm,
  namesNodes,
  ownConstraints,
  parseWorkloadKey,
  requirementsOf,
  usedNames,
} from '../../kube/index.js';
import type { Constraints } from '../../kube/index.js';
import { findPlacement, schedulableNow, volumeConstraints, type Repelling } from '../../placement/index.js';
import { holdersOf, isLocal, NO_NODES, NodeSet, union } from '../../view/index.js';
import type { ResolvedVolume, View, Volume } from '../../view/index.js';
import { adviceForClosed, clip, describeClaim, describeRequirement, look, LOOK } from '../kit.js';
import { sentenceList, someOf } from '../kit.js';
import { attachesToOneNode } from '../sharing/exclusive.js';
import { unsuitableMachines } from '../topology/disk-type.js';
import { lacksItsZone } from '../topology/unstated-zone.js';
import type { Obstacle, Scene, Subject } from './declarations.js';

const MAX_NAMED_NODES = 3;
const MAX_NAMED_REQUIREMENTS = 2;

/** Narrows a pod's nodes step by step, and keeps the reason of the step that left none. */
export class Sieve {
  constructor(
    public nodes: NodeSet,
    public obstacle?: Obstacle,
  ) {}

  /** `explain` gets the nodes that were left before this step. */
  keep(allowed: NodeSet, explain: (last: NodeSet) => Obstacle): void {
    if (this.obstacle) return;
    const last = this.nodes;
    this.nodes = last.and(allowed);
    if (this.nodes.isEmpty) this.obstacle = explain(last);
  }
}

/** Nodes that the scheduler may choose, and on which the pod cannot start. */
export interface Trap extends Omit<Obstacle, 'text'> {
  nodes: NodeSet;
  /** Follows "where". */
  reason: string;
}

/** "node a", "nodes a and b" or "12 nodes". */
export function nameNodes(nodes: NodeSet, view: View): string {
  const { size } = nodes;
  if (size > MAX_NAMED_NODES) return `${size} nodes`;
  return `node${size === 1 ? '' : 's'} ${someOf(
    Array.from(view.nodes.each(nodes), ({ name }) => name),
    MAX_NAMED_NODES,
  )}`;
}

export function describeConstraints(constraints: Constraints): string {
  const requirements = constraints.flatMap((terms) => terms.filter((term) => !isEmptyTerm(term)).slice(0, 1));
  const described = requirements.flatMap(requirementsOf).map(describeRequirement);
  return sentenceList([...new Set(described)].slice(0, MAX_NAMED_REQUIREMENTS));
}

/** A new node may get the labels of an old one, but not its disks. */
export function isOnNodes(volume: Volume, { before }: Scene): boolean {
  const { type, affinity } = volume;
  return isLocal(volume, before.nodes) || (affinity !== undefined && (type === 'local' || type === 'hostPath'));
}

/** Its data is on no node, whatever its affinity says. The other types are network filesystems, such as NFS. */
export function isRemote({ type, disk }: Volume): boolean {
  return type === 'other' || [EBS, GCE_PD, AZURE_DISK, 'nfs.csi.k8s.io'].includes(disk?.driver ?? '');
}

/** Applies the pod's volumes, its own selector and affinity, and the nodes' taints. */
export function findReach(subject: Subject, scene: Scene): Sieve {
  const [{ volumes }, { view, remaining, added }] = [subject, scene];
  const sieve = new Sieve(remaining);
  for (const [terms, claimName] of volumeConstraints(subject)) {
    const volume = volumes.find((each) => each.claimName === claimName)?.volume;
    const [reaching, evidence] = [view.nodes.matching(terms), { claims: [claimName] }];
    const isTied = volume !== undefined && isOnNodes(volume, scene);
    const holding = isTied ? reaching.without(added) : reaching;
    sieve.keep(holding, () =>
      isTied && !holding.isEmpty
        ? tiedBy(claimName, volume, holding, subject, scene)
        : namesItsNodes(subject) && !findPlacement(subject).selected.intersects(remaining)
          ? unselected(subject, scene)
          : {
              text: `claim ${clip(claimName)} needs a node with ${describeConstraints([terms])}, and no other ${holding.intersects(remaining) ? 'such node reaches its other volumes' : 'node has that'}.`,
              remedy: 'Add such a node first.',
              evidence,
            },
    );
  }
  sieve.keep(remaining, () => ({ text: 'the cluster has no other node.', remedy: 'Add a node first.' }));

  const { selected, reachable, driverless, repelling } = findPlacement(subject);
  sieve.keep(selected, () => unselected(subject, scene));
  sieve.keep(reachable.without(driverless), (last) => ({
    text: `the scheduler skips ${nameNodes(last, view)}, where its driver is not registered, and no other node suits it.`,
    remedy: 'Run the driver there first.',
  }));
  sieve.keep(schedulableNow(sieve.nodes, repelling), (last) => closed(last, repelling, subject));
  return sieve;
}

function tiedBy(
  claim: string,
  volume: Volume,
  nodes: NodeSet,
  { namespace }: Subject,
  { view, isRemoval }: Scene,
): Obstacle {
  const tied = { evidence: { claims: [claim] }, isTiedToNode: true };
  if (isRemote(volume))
    return {
      text: `the volume of claim ${clip(claim)} has a node affinity for only ${nameNodes(nodes, view)}.`,
      remedy:
        'Its data is not on the node, so keep the volume. The pod can move once its PersistentVolume has a wider nodeAffinity.',
      ...tied,
    };
  const remedy = isRemoval
    ? 'Copy its data off the node first, or make sure that the app can rebuild it from another replica.'
    : 'It will wait until its node takes pods again. Plan for that downtime, and do not delete the node.';
  const afterwards = 'When the node is gone, get the steps that give the pod a new, empty volume.';
  return {
    text: `claim ${clip(claim)} is a local volume on ${nameNodes(nodes, view)}.`,
    remedy,
    steps: [{ text: remedy }, ...(isRemoval ? [look(afterwards, LOOK.explainClaim, { namespace, claim })] : [])],
    ...tied,
  };
}

function namesItsNodes({ pod }: Subject): boolean {
  return ownConstraints(pod).some((terms) => terms.every((term) => requirementsOf(term).some(namesNodes)));
}

function unselected(subject: Subject, { remaining }: Scene): Obstacle {
  const [{ pod }, { selected }] = [subject, findPlacement(subject)];
  if (pod.spec.nodeName)
    return {
      text: `its template has the nodeName ${clip(pod.spec.nodeName)}.`,
      remedy: "Remove nodeName from its workload's template first.",
      isTiedToNode: true,
    };
  const [own, isTiedToNode] = [ownConstraints(pod), namesItsNodes(subject)];
  const spreadKeys = pod.spec.topologySpreadConstraints?.map(({ topologyKey = '' }) => topologyKey) ?? [];
  const asked = own.length > 0 ? describeConstraints(own) : `the label ${someOf(spreadKeys)}`;
  const others = selected.intersects(remaining) ? 'such node can reach its volumes' : 'node has that';
  return {
    text: `it selects nodes with ${asked}, and no other ${others}.`,
    remedy: `${isTiedToNode ? 'Change' : 'Add such a node where its volumes are, or change'} its workload's nodeSelector or node affinity${isTiedToNode ? '' : ','} first.`,
    isTiedToNode,
  };
}

function closed(last: NodeSet, repelling: Repelling, subject: Subject): Obstacle {
  const { state, remedy, steps } = adviceForClosed(last, repelling, { ...subject, isStored: false });
  return { text: `all that is left for it is ${nameNodes(last, subject.view)}, which ${state}.`, remedy, steps };
}

export function findTraps(subject: Subject, scene: Scene): Trap[] {
  const used = usedNames(subject.pod);
  const mounted = subject.volumes.filter(({ entry }) => used.has(entry.name));
  const ofType = Array.from(unsuitableMachines(subject), ({ claimName, type, machines }) => ({
    nodes: union(machines.map(({ nodes }) => nodes)),
    reason: `the machine type does not take the ${clip(type)} disk of claim ${clip(claimName)}`,
    remedy: 'Use a machine type that takes such disks, or keep the pod off this one with a nodeSelector.',
  }));
  return [
    ...mounted.flatMap((each) => lackingDriver(each, scene) ?? []),
    ...ofType,
    ...mounted.flatMap((each) => outsideItsZone(each, subject, scene) ?? []),
    ...mounted.flatMap((each) => awayFromHolders(each, subject, scene)),
  ];
}

/** If no node has the driver, the volume works without one, or the pod does not run now either. */
function lackingDriver(volume: ResolvedVolume, { view }: Scene): Trap | undefined {
  const { driver = '' } = volume.disk ?? {};
  const having = view.nodes.withDriver(driver);
  const nodes = having.isEmpty ? NO_NODES : view.nodes.all.without(having);
  if (nodes.isEmpty) return undefined;
  return {
    nodes,
    reason: `the driver ${clip(driver)} of ${describeClaim(volume)} is not registered`,
    remedy: 'Run the driver there first, or keep the pod off those nodes.',
  };
}

/** A volume that does not state its zone is in that of the pod which has it now. */
function outsideItsZone(resolved: ResolvedVolume, { namespace }: Subject, { view }: Scene): Trap | undefined {
  const { volume, claimName = '' } = resolved;
  if (!volume || !lacksItsZone(volume)) return undefined;
  const holder = holdersOf(view, namespace, claimName).find(({ isRunning }) => isRunning);
  const zone = view.nodes.get(holder?.nodeName ?? '')?.labels[ZONE];
  if (zone === undefined) return undefined;
  return {
    nodes: view.nodes.labelled(ZONE).without(view.nodes.labelled(ZONE, zone)),
    reason: `the disk of ${describeClaim(resolved)} cannot attach, since it is in zone ${clip(zone)}`,
    remedy: `Give PersistentVolume ${clip(volume.name)} a nodeAffinity for that zone, and have another node there, first.`,
  };
}

/** The scheduler does not look where a volume is attached. If no pod that stays has it now, one that waits will get it. */
function awayFromHolders(volume: ResolvedVolume, { pod, namespace }: Subject, scene: Scene): Trap[] {
  const { view, leaving, isRemoval } = scene;
  if (volume.isPlanned || !attachesToOneNode(volume, view)) return [];
  const staying = holdersOf(view, namespace, volume.claimName ?? '').flatMap((holder) => {
    const node = view.nodes.get(holder.nodeName ?? '');
    if (!node || holder.name === pod.metadata?.name || holder.isTerminating) return [];
    const isDaemon = parseWorkloadKey(holder.workload).kind === 'DaemonSet';
    return leaving.has(node.bit) && (isRemoval || !isDaemon) ? [] : { ...holder, node };
  });
  const running = staying.filter(({ isRunning }) => isRunning);
  return (running.length > 0 ? running : staying).map(({ name, node }) => ({
    nodes: view.nodes.all.without(NodeSet.of([node])),
    reason: `${describeClaim(volume)} cannot attach, since pod ${clip(name)} uses it on node ${clip(node.name)}`,
    remedy: 'Stop that pod too.',
  }));
}
