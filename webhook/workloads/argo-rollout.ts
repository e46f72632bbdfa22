import * as z from 'zod';
import { isSameType, resource, ShapeError, typeOf } from '../kube/index.js';
import { DEPLOYMENT, REPLICA_SET } from './built-in.js';
import { adapterFromPaths, LIKE_A_DEPLOYMENT, ownedBy, type Custom } from './by-paths.js';
import { rollingUpdate, surgesFirst, withFields } from './workload.js';

const POD_TEMPLATES = resource('', 'PodTemplate', 'podtemplates');
/** The kinds whose template a Rollout can take. */
export const TEMPLATE_HOLDERS = [DEPLOYMENT, REPLICA_SET, POD_TEMPLATES];

const workloadRef = z.object({ apiVersion: z.string(), kind: z.string(), name: z.string() });
const rolloutStrategy = z.object({
  canary: rollingUpdate.extend({ trafficRouting: z.object({}).optional() }).optional(),
  blueGreen: z.object({}).optional(),
});

export const ROLLOUT = adapterFromPaths<
  Custom<{ workloadRef?: z.infer<typeof workloadRef>; strategy?: z.infer<typeof rolloutStrategy> }>
>(
  { ...resource('argoproj.io', 'Rollout', 'rollouts'), versions: ['v1alpha1'], pods: [LIKE_A_DEPLOYMENT], exact: true },
  {
    fields: { 'spec.workloadRef': workloadRef, 'spec.strategy': rolloutStrategy },
    refersTo({ spec: { workloadRef: reference } = {} }) {
      if (!reference || TEMPLATE_HOLDERS.some((kind) => isSameType(kind, typeOf(reference)))) return reference;
      throw new ShapeError('spec.workloadRef: expected a Deployment, a ReplicaSet or a PodTemplate');
    },
    finish({ workload, object: { spec: { workloadRef: reference, strategy } = {} } }) {
      const { blueGreen, canary } = strategy ?? {};
      const surges = (blueGreen ?? canary?.trafficRouting) !== undefined || surgesFirst(workload.replicas ?? 1, canary);
      const surge = surges ? 'canary' : undefined;
      const rollout = withFields({ ...ownedBy(workload, REPLICA_SET), surge }, { strategy: ['spec', 'strategy'] });
      // The other object may be changed by the same apply.
      const borrowing = { ...rollout, borrowsTemplate: true, isGuess: true };
      return reference ? withFields(borrowing, { podSpec: ['spec', 'workloadRef'] }) : rollout;
    },
  },
);
