import { spend } from '../../budget.js';
import { AZURE_DISK, GCE_PD, instanceTypeLabel } from '../../kube/index.js';
import { findPlacement, schedulableNow, willBeProvisioned, type PodToPlace } from '../../placement/index.js';
import { CLASS_PARAMETERS, CLASSES, DISK_TYPE_KEYS, union } from '../../view/index.js';
import type { Node, NodeGroup, ResolvedVolume, View } from '../../view/index.js';
import { clip, inClaims, nameAll, someOf } from '../kit.js';
import type { Finding, Subject } from './declarations.js';

interface Mismatch {
  driver: string;
  disks: RegExp;
  /** Instance types that do not take those disks. */
  machines: RegExp;
  instead: string;
}

interface Unsuitable extends Pick<Mismatch, 'instead'> {
  claimName: string;
  type: string;
  machines: NodeGroup<string>[];
}

/**
 * Only mismatches on which all sources agree. GCE's are from its driver's table, at b560165c, in
 * deploy/kubernetes/overlays/node-labeler/configmap.yaml. Azure's follow its naming conventions for VM sizes.
 */
const MISMATCHES: readonly Mismatch[] = [
  { driver: GCE_PD, disks: /^pd-/, machines: /^(a4x?|c4d?|ct6e|g4|h4d|m4|n4[ad]|tpu7x|x4)-/, instead: 'Hyperdisks' },
  { driver: GCE_PD, disks: /^pd-(standard|extreme)$/, machines: /^(n4|c4a)-/, instead: 'Hyperdisks' },
  { driver: GCE_PD, disks: /^pd-standard$/, machines: /^(a3|c3d?|h3|z3)-/, instead: 'pd-balanced disks' },
  { driver: GCE_PD, disks: /^hyperdisk-balanced$/, machines: /^(c2d?|e2|g2|n1|t2[ad])-/, instead: 'pd-balanced disks' },
  // In these series, a size with no `s` after its number has no premium storage.
  {
    driver: AZURE_DISK,
    disks: /^(premium|ultra)/,
    machines: /^standard_[ade]\d+[ad]*(_v[2-5])?(_promo)?$/i,
    instead: 'StandardSSD_LRS disks',
  },
];

const instanceTypeOf = ({ labels }: Node): string => instanceTypeLabel(labels)?.value ?? '';

/** Warns if the pod can land on a machine type that cannot attach one of its disks. */
export function checkDiskType(subject: Subject): Finding | undefined {
  for (const { claimName, type, machines, instead } of unsuitableMachines(subject)) {
    const { nodes, repelling } = findPlacement(subject);
    const open = schedulableNow(nodes, repelling);
    const groups = machines.filter((group) => group.nodes.intersects(open));
    if (groups.length === 0) continue;
    const unsuitable = union(groups.map((group) => group.nodes)).and(open);
    return {
      id: 'topology/disk-type',
      text: `claim ${clip(claimName)} is a ${clip(type)} disk, which ${someOf(groups.map(({ value }) => value))} ${groups.length === 1 ? 'does' : 'do'} not take, and the pod can land on ${nameAll('node', [...subject.view.nodes.each(unsuitable)])}.`,
      remedy: `Use a class of ${instead}, or keep the pod off that machine type.`,
      ...inClaims(subject, [claimName]),
    };
  }
  return undefined;
}

/** For each type of disk that the pod has, the nodes that do not take it, by instance type. */
export function* unsuitableMachines({ volumes, view }: PodToPlace): Generator<Unsuitable, void> {
  const seen = new Set<string>();
  for (const resolved of volumes) {
    const { disk, claim } = resolved;
    const type = MISMATCHES.some(({ driver }) => driver === disk?.driver) ? diskTypeOf(resolved, view) : undefined;
    if (type === undefined || !claim || seen.has(type)) continue;
    seen.add(type);
    const { groups } = view.nodes.partition(instanceTypeOf);
    for (const { driver, disks, machines, instead } of MISMATCHES) {
      if (driver !== disk?.driver || !disks.test(type.toLowerCase())) continue;
      spend(groups.size / 4);
      yield { claimName: claim.name, type, instead, machines: [...groups].filter(({ value }) => machines.test(value)) };
    }
  }
}

/** A bound volume that does not record its type has that of its class. */
function diskTypeOf(resolved: ResolvedVolume, view: View): string | undefined {
  const { claim, volume, storageClass } = resolved;
  const { parameters } = storageClass ?? view.get(CLASSES, claim?.className ?? '') ?? {};
  // The driver then gives its volumes an affinity for the nodes that take them.
  if (parameters?.['use-allowed-disk-topology'] === 'true') return undefined;
  const stated = volume?.diskType ?? DISK_TYPE_KEYS.map((key) => parameters?.[key]).find(Boolean);
  if (stated !== undefined || storageClass?.driver !== GCE_PD) return stated;
  // The driver's default. A volume that exists may have been made in another way.
  return willBeProvisioned(resolved, view) && !storageClass.lackedFields?.includes(CLASS_PARAMETERS)
    ? 'pd-standard'
    : undefined;
}
