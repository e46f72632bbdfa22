import * as z from 'zod';
import { integer, labels, readyCondition, requirement, taints, text } from '../../kube/fields.js';
import type { Requirement, Taint } from '../../kube/fields.js';
import { labelRequirements, resource } from '../../kube/index.js';
import { defineKind } from '../kind.js';

export const NODE_POOL_LABEL = 'karpenter.sh/nodepool';

const poolRequirement = requirement.extend({
  operator: z.enum([...requirement.shape.operator.options, 'Gte', 'Lte']),
  minValues: integer,
});

const nodePoolSchema = z.object({
  metadata: z.object({ name: z.string(), deletionTimestamp: text }),
  spec: z.object({
    replicas: integer,
    template: z.object({
      metadata: z.object({ labels: labels.optional() }).optional(),
      spec: z
        .object({
          requirements: z.array(poolRequirement).optional(),
          taints,
          startupTaints: taints,
          nodeClassRef: z.object({ group: text }).optional(),
        })
        .optional(),
    }),
  }),
  status: z.object({ conditions: readyCondition, nodes: integer }).optional(),
});

export interface NodePool {
  name: string;
  requirements: Requirement[];
  /** The fewest values of a key that a pod must leave allowed. */
  minValues: { key: string; count: number }[];
  taints: Taint[];
  startupTaints: Taint[];
  /** The API group of its node class, which tells the cloud. */
  provider?: string;
  /** Only a static pool has this. */
  replicas?: number;
  isUnready: boolean;
  isDeleted: boolean;
  /** Its status has a field that came with Karpenter 1.8. */
  isRecent: boolean;
}

function toNodePool({ metadata, spec: { replicas, template }, status }: z.infer<typeof nodePoolSchema>): NodePool {
  const { requirements = [], taints = [], startupTaints = [], nodeClassRef } = template.spec ?? {};
  const labels = { ...template.metadata?.labels, [NODE_POOL_LABEL]: metadata.name };
  // Only False counts: a new pool's readiness is unknown for a moment, and a manifest has none.
  const isUnready = status?.conditions?.some((ready) => ready.status === 'False') ?? false;
  return {
    name: metadata.name,
    requirements: [...labelRequirements(labels), ...requirements.map(withExclusiveBound)],
    minValues: requirements.flatMap(({ key, minValues = 1 }) => (minValues > 1 ? { key, count: minValues } : [])),
    taints,
    startupTaints,
    provider: nodeClassRef?.group,
    replicas,
    isUnready,
    isDeleted: metadata.deletionTimestamp !== undefined,
    isRecent: status?.nodes !== undefined,
  };
}

function withExclusiveBound({ key, operator, values }: z.infer<typeof poolRequirement>): Requirement {
  if (operator !== 'Gte' && operator !== 'Lte') return { key, operator, values };
  const bound = Number(values?.[0]);
  if (!Number.isSafeInteger(bound)) return { key, operator: 'Exists' };
  return operator === 'Gte'
    ? { key, operator: 'Gt', values: [String(bound - 1)] }
    : { key, operator: 'Lt', values: [String(bound + 1)] };
}

export const NODE_POOLS = defineKind({
  ...resource('karpenter.sh', 'NodePool', 'nodepools'),
  isCustom: true,
  isAdvisory: true,
  isApplied: true,
  schema: nodePoolSchema,
  record: toNodePool,
});
