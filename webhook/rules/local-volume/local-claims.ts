import { filterTerm, HOSTNAME, isEmptyTerm, namesNodes, requirementsOf, type Requirement } from '../../kube/index.js';
import { isLocal, union, type Backing, type NodeIndex, type NodeSet, type Volume } from '../../view/index.js';
import { inClaims, named } from '../kit.js';
import type { Finding, Subject } from './declarations.js';

/** A claim that is bound to a local volume, and the nodes that have that volume. */
export interface LocalClaim {
  claimName: string;
  volume: Volume;
  /** Empty when the node is gone, or lacks a label. */
  nodes: NodeSet;
}

/** Terminating claims are left out: their replacement may be anywhere. */
export function findLocalClaims(backings: readonly Backing[], nodes: NodeIndex): LocalClaim[] {
  const locals: LocalClaim[] = [];
  for (const { claim, volume } of backings) {
    if (!claim || claim.isTerminating || !volume || !isLocal(volume, nodes)) continue;
    locals.push({ claimName: claim.name, volume, nodes: nodes.matching(volume.affinity ?? []) });
  }
  return locals;
}

/** The only nodes that could ever have the volume. Undefined if another may yet join, or be labelled for it. */
export function onlyPossibleNodes({ affinity = [] }: Volume, nodes: NodeIndex): NodeSet | undefined {
  const naming = affinity.filter((term) => !isEmptyTerm(term)).map((term) => filterTerm(term, namesNodes));
  const isFound = ({ key, values = [] }: Requirement): boolean =>
    values.every((value) => !(key === 'metadata.name' ? nodes.named(value) : nodes.labelled(key, value)).isEmpty);
  const isKnown = !naming.some(isEmptyTerm) && naming.flatMap(requirementsOf).every(isFound);
  return isKnown ? nodes.matching(naming) : undefined;
}

/** The nodes that the volume's affinity seems to mean, whatever their labels say. */
export function nodesOfThatName(volume: Volume, nodes: NodeIndex): NodeSet {
  const found = namingRequirements(volume).flatMap(({ key, values = [] }) =>
    values
      .flatMap((value) => [value, value.replace(/\..*/, '')])
      .flatMap((name) => [nodes.named(name), nodes.labelled(key, name), nodes.labelled(HOSTNAME, name)]),
  );
  return union(found);
}

/** Whether the volume names its nodes, and none of them exists. False if the view has no nodes at all. */
export function isNodeGone(volume: Volume, nodes: NodeIndex): boolean {
  // Skip node ID keys: only the label maps an ID to its node, so a missing label does not mean a missing node.
  const naming = namingRequirements(volume).filter(({ key }) => !/id$/i.test(key));
  if (nodes.size === 0 || naming.length === 0) return false;
  return nodes.matching(volume.affinity ?? []).isEmpty && nodesOfThatName(volume, nodes).isEmpty;
}

export function namedNodes(volume: Volume): string[] {
  return [...new Set(namingRequirements(volume).flatMap(({ values = [] }) => values))];
}

function namingRequirements({ affinity = [] }: Volume): Requirement[] {
  return affinity.flatMap(requirementsOf).filter(namesNodes);
}

export function describeClaims(locals: readonly LocalClaim[]): string {
  const names = locals.map(({ claimName }) => claimName);
  return named('claim', names);
}

export function describeNodes(nodes: NodeSet, index: NodeIndex): string {
  const names = Array.from(index.each(nodes), ({ name }) => name);
  return named('node', names);
}

/** Where the volume is, or where its affinity says that it was. */
export function describeLocation({ volume, nodes }: LocalClaim, index: NodeIndex): string {
  if (!nodes.isEmpty) return describeNodes(nodes, index);
  const names = namedNodes(volume);
  return names.length > 0 ? named('node', names) : 'a node';
}

export function inLocalClaims(subject: Subject, locals: readonly LocalClaim[]): Pick<Finding, 'field' | 'evidence'> {
  const claims = locals.map(({ claimName }) => claimName);
  return inClaims(subject, claims);
}

/** Each keeps a volume on the disks of one node, with no copy elsewhere. The sources are beside them. */
const NODE_LOCAL_DRIVERS = [
  'topolvm.io', // topolvm/topolvm, internal/driver/controller.go, 83e3dcee
  'topolvm.cybozu.com', // Its old name
  'local.csi.openebs.io', // openebs/lvm-localpv, pkg/driver/controller.go, f3276f4c
  'zfs.csi.openebs.io', // openebs/zfs-localpv, pkg/driver/controller.go, d52f9a9a
  'directpv-min-io', // minio/directpv, pkg/csi/controller/server.go, a9adb854
  'hostpath.csi.k8s.io', // kubernetes-csi/csi-driver-host-path, pkg/hostpath/controllerserver.go, 1f2b2e64
];

/** Any other driver may move a volume by itself, as LINSTOR does. */
export function staysOnItsNode({ type, disk }: Volume): boolean {
  return type === 'local' || type === 'hostPath' || NODE_LOCAL_DRIVERS.includes(disk?.driver ?? '');
}
