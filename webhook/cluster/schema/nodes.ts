import { z } from 'zod';
import { flag, integer, labels, quantity, requirement, taint, text } from './common.js';

export const LEGACY_LIMIT_PREFIX = 'attachable-volumes-';

const taints = z.array(taint).optional();

export const nodeSchema = z.object({
  metadata: z.object({
    name: z.string(),
    labels: labels.optional(),
    annotations: z.object({ 'volumes.kubernetes.io/controller-managed-attach-detach': text }).optional(),
  }),
  spec: z.object({ unschedulable: flag, taints }).optional(),
  status: z
    .object({
      allocatable: z
        .record(z.string(), quantity)
        .transform((all) => Object.fromEntries(Object.entries(all).filter(([n]) => n.startsWith(LEGACY_LIMIT_PREFIX))))
        .optional(),
      conditions: z
        .array(z.object({ type: z.string(), status: z.string() }))
        .transform((all) => all.filter(({ type }) => type === 'Ready'))
        .optional(),
      nodeInfo: z.object({ kubeletVersion: text }).optional(),
    })
    .optional(),
});

export const csiNodeSchema = z.object({
  metadata: z.object({ name: z.string(), annotations: z.object({ 'stowage.dev/patched': text }).optional() }),
  spec: z
    .object({
      // The API server prints null until a driver registers.
      drivers: z.array(z.object({ name: z.string(), allocatable: z.object({ count: integer }).optional() })).nullish(),
    })
    .optional(),
});

export const nodePoolSchema = z.object({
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

export const namespaceSchema = z.object({
  metadata: z.object({
    name: z.string(),
    labels: z
      .object({
        'stowage.dev/mode': text,
        'stowage.dev/override-always': text,
        'pod-security.kubernetes.io/enforce': text,
        'storage.openshift.io/fsgroup-change-policy': text,
        'storage.openshift.io/selinux-change-policy': text,
      })
      .optional(),
    annotations: z.object({ 'scheduler.alpha.kubernetes.io/defaultTolerations': text }).optional(),
  }),
});

export type NodeObject = z.infer<typeof nodeSchema>;
export type CsiNodeObject = z.infer<typeof csiNodeSchema>;
export type NodePoolObject = z.infer<typeof nodePoolSchema>;
export type Namespace = z.infer<typeof namespaceSchema>;
