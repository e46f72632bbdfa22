import { z } from 'zod';
import { ownKeysAnd, resource, text } from '../../kube/index.js';
import { defineKind } from '../table.js';

export const NAMESPACES = defineKind({
  ...resource('', 'Namespace', 'namespaces'),
  isApplied: true,
  verbs: ['get'],
  schema: z.object({
    metadata: z.object({
      name: z.string(),
      labels: ownKeysAnd(
        'pod-security.kubernetes.io/enforce',
        'storage.openshift.io/fsgroup-change-policy',
        'storage.openshift.io/selinux-change-policy',
      ),
      annotations: z.object({ 'scheduler.alpha.kubernetes.io/defaultTolerations': text }).optional(),
    }),
  }),
  record: ({ metadata }) => metadata,
});
