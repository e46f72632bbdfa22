import { parseQuantity } from '../../quantity.js';
import { labelRequirements } from '../nodes/selectors.js';
import { CORDONED, NOT_READY } from '../nodes/taints.js';
import { readPatched } from '../patched.js';
import type { Labels, Requirement, Taint } from '../schema/common.js';
import type { CsiNodeObject, NodeObject, NodePoolObject } from '../schema/nodes.js';

export interface DriverEntry {
  driver: string;
  /** The count that the scheduler sees. */
  count?: number;
  /** The count that the driver gave, which differs where Stowage capped it. */
  reported?: number;
}

/** A Node joined with its CSINode. */
export interface Node {
  name: string;
  labels: Labels;
  /** A cordon and a failed Ready condition are listed as the taints that they become. */
  taints: Taint[];
  /** The `attachable-volumes-*` resources. */
  legacyLimits: Readonly<Record<string, number>>;
  /** The 34 of v1.34.3. */
  kubeletMinor?: number;
  attachedByController: boolean;
  drivers: DriverEntry[];
}

/** A Karpenter NodePool. */
export interface NodePool {
  name: string;
  requirements: Requirement[];
  taints: Taint[];
  startupTaints: Taint[];
}

export function toNode({ metadata, spec, status }: NodeObject): Node {
  const taints = [...(spec?.taints ?? [])];
  if (spec?.unschedulable) taints.push({ key: CORDONED, effect: 'NoSchedule' });
  if (status?.conditions?.some((ready) => ready.status !== 'True'))
    taints.push({ key: NOT_READY, effect: 'NoSchedule' });
  const legacyLimits = Object.entries(status?.allocatable ?? {}).map(([name, n]) => [name, parseQuantity(n)] as const);
  const minor = /^v?1\.(\d+)/.exec(status?.nodeInfo?.kubeletVersion ?? '')?.[1];
  return {
    name: metadata.name,
    labels: metadata.labels ?? {},
    taints,
    legacyLimits: Object.fromEntries(legacyLimits),
    kubeletMinor: minor === undefined ? undefined : Number(minor),
    attachedByController:
      metadata.annotations?.['volumes.kubernetes.io/controller-managed-attach-detach'] !== undefined,
    drivers: [],
  };
}

export function toDriverEntries(csiNode: CsiNodeObject): DriverEntry[] {
  const caps = readPatched(csiNode)?.['attach-limit']?.capped ?? [];
  return (csiNode.spec?.drivers ?? []).map(({ name, allocatable }) => {
    const count = allocatable?.count;
    // A record that no longer matches the stored count was left by an earlier registration.
    const cap = caps.find((each) => each.driver === name && each.cap === count);
    return { driver: name, count, reported: cap ? cap.reported : count };
  });
}

export function toNodePool({ metadata, spec: { template } }: NodePoolObject): NodePool {
  const requirements = (template.spec?.requirements ?? []).map(
    // Karpenter's inclusive bounds are widened to "any value", which can only make a pool match more.
    ({ key, operator, values }): Requirement =>
      operator === 'Gte' || operator === 'Lte' ? { key, operator: 'Exists' } : { key, operator, values },
  );
  const labels = { ...template.metadata?.labels, 'karpenter.sh/nodepool': metadata.name };
  return {
    name: metadata.name,
    requirements: [...labelRequirements(labels), ...requirements],
    taints: template.spec?.taints ?? [],
    startupTaints: template.spec?.startupTaints ?? [],
  };
}
