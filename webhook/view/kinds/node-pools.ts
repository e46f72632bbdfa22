import { z } from 'zod';
import { labelRequirements, labels, requirement, resource, taints, type Requirement } from '../../kube/index.js';
import type { Taint } from '../../kube/index.js';
import { defineKind } from '../table.js';

const nodePoolSchema = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({
    template: z.object({
      metadata: z.object({ labels: labels.optional() }).optional(),
      spec: z
        .object({
          requirements: z
            .array(requirement.extend({ operator: z.enum([...requirement.shape.operator.options, 'Gte', 'Lte']) }))
            .optional(),
          taints,
          startupTaints: taints,
        })
        .optional(),
    }),
  }),
});

/** A Karpenter NodePool. */
export interface NodePool {
  name: string;
  requirements: Requirement[];
  taints: Taint[];
  startupTaints: Taint[];
}

function toNodePool({ metadata, spec: { template } }: z.infer<typeof nodePoolSchema>): NodePool {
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

export const NODE_POOLS = defineKind({
  ...resource('karpenter.sh', 'NodePool', 'nodepools'),
  isCustom: true,
  isAdvisory: true,
  isApplied: true,
  schema: nodePoolSchema,
  record: toNodePool,
});
