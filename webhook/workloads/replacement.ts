// What it would cost to have a controller replace a pod that has a node.
import * as z from 'zod';
import { controllerOf, integer, ownerReferences, readShape, text, type Pod } from '../kube/index.js';
import { predecessorsOf } from './built-in.js';

const owner = z.object({
  kind: z.string(),
  metadata: z.object({ deletionTimestamp: text, ownerReferences }),
  spec: z.object({
    podManagementPolicy: text,
    ordinals: z.object({ start: integer }).optional(),
    updateStrategy: z.object({ type: text }).optional(),
    template: z.object({ spec: z.object({ nodeName: text }) }),
  }),
  status: z.object({ updateRevision: text, readyReplicas: integer }).optional(),
});

/** Whether the controller will at once recreate the same pod, free to go to another node, with no side effects. */
export function replacesAtNoCost(controller: unknown, pod: Pod): boolean {
  const { kind, metadata, spec, status } = readShape(owner, controller);
  if (metadata.deletionTimestamp !== undefined || spec.template.spec.nodeName) return false;
  if (kind !== 'StatefulSet') return true;
  // A LeaderWorkerSet restarts a whole group for one pod. Its workers' StatefulSet belongs to their leader.
  if (['LeaderWorkerSet', 'Pod'].includes(controllerOf({ metadata })?.kind ?? '')) return false;
  const { name = '', labels } = pod.metadata ?? {};
  const wouldUpgrade =
    spec.updateStrategy?.type === 'OnDelete' && labels?.['controller-revision-hash'] !== status?.updateRevision;
  const wouldWait =
    spec.podManagementPolicy !== 'Parallel' && (status?.readyReplicas ?? 0) < predecessorsOf(name, spec);
  return !wouldUpgrade && !wouldWait;
}
