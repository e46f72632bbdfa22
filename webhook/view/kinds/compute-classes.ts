import * as z from 'zod';
import { labels, resource, taints, text, type Labels, type Taint } from '../../kube/index.js';
import { defineKind } from '../kind.js';

const computeClassSchema = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z
    .object({
      priorities: z.array(z.object({ machineType: text })).optional(),
      whenUnsatisfiable: text,
      nodePoolConfig: z.object({ nodeLabels: labels.optional(), taints }).optional(),
    })
    .optional(),
});

export interface ComputeClass {
  name: string;
  /** Undefined unless it brings only machine types that it names. */
  types?: string[];
  labels: Labels;
  taints: Taint[];
}

export const COMPUTE_CLASSES = defineKind({
  ...resource('cloud.google.com', 'ComputeClass', 'computeclasses'),
  isCustom: true,
  isAdvisory: true,
  isApplied: true,
  schema: computeClassSchema,
  record({ metadata, spec }): ComputeClass {
    const { priorities = [], whenUnsatisfiable, nodePoolConfig } = spec ?? {};
    const types = priorities.flatMap(({ machineType }) => machineType ?? []);
    const namesAll = types.length > 0 && types.length === priorities.length && whenUnsatisfiable !== 'ScaleUpAnyway';
    return {
      name: metadata.name,
      types: namesAll ? [...new Set(types)] : undefined,
      labels: nodePoolConfig?.nodeLabels ?? {},
      taints: nodePoolConfig?.taints ?? [],
    };
  },
});
