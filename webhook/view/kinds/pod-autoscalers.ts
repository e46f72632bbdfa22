import * as z from 'zod';
import { resource, text, workloadKey } from '../../kube/index.js';
import { defineKind } from '../kind.js';

export interface PodAutoscaler {
  name: string;
  /** As `workloadKey` gives it. */
  workload: string;
  maxReplicas: number;
}

/** Their status changes every few seconds, which is too much to watch for one warning. */
export const POD_AUTOSCALERS = defineKind({
  ...resource('autoscaling', 'HorizontalPodAutoscaler', 'horizontalpodautoscalers'),
  isNamespaced: true,
  isAdvisory: true,
  isApplied: true,
  isForCommands: true,
  concernsOwnNamespace: true,
  schema: z.object({
    metadata: z.object({ name: z.string(), namespace: text }),
    spec: z
      .object({
        scaleTargetRef: z.object({ apiVersion: text, kind: z.string(), name: z.string() }).optional(),
        // In a manifest this may be a variable, and then says nothing.
        maxReplicas: z.int().optional().catch(undefined),
      })
      .optional(),
  }),
  record({ metadata: { name, namespace = 'default' }, spec }): PodAutoscaler | undefined {
    const { scaleTargetRef, maxReplicas = 0 } = spec ?? {};
    return scaleTargetRef && maxReplicas > 1
      ? { name, workload: workloadKey(namespace, scaleTargetRef), maxReplicas }
      : undefined;
  },
  indexes: { workload: ({ workload }: PodAutoscaler) => workload },
});
