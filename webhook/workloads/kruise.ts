import * as z from 'zod';
import { integer, resource, text } from '../kube/index.js';
import { adapterFromPaths, LIKE_A_DEPLOYMENT, type Custom } from './by-paths.js';
import { rollingUpdate, surgesFirst, withFields, withUnnamedClaims } from './workload.js';
import type { RollingUpdate, Workload } from './workload.js';

const LIKE_A_STATEFUL_SET = { ...LIKE_A_DEPLOYMENT, claimTemplates: 'spec.volumeClaimTemplates' };
const KRUISE = { versions: ['v1alpha1', 'v1beta1'], pods: [LIKE_A_STATEFUL_SET], exact: true };

export const KRUISE_STATEFUL_SET = adapterFromPaths<
  Custom<{ ordinals?: { start?: number }; reserveOrdinals?: unknown[] }>
>(
  { ...resource('apps.kruise.io', 'StatefulSet', 'statefulsets'), ...KRUISE },
  {
    fields: { 'spec.ordinals.start': integer, 'spec.reserveOrdinals': z.array(z.union([z.int(), z.string()])) },
    // Which ordinals exist then depends on ranges and on a feature gate.
    finish: ({ workload, object: { spec } }) =>
      spec?.ordinals?.start || spec?.reserveOrdinals?.length ? withUnnamedClaims(workload) : workload,
  },
);

export const CLONE_SET = adapterFromPaths<
  Custom<{
    updateStrategy?: RollingUpdate & { type?: string; rollingUpdate?: RollingUpdate & { podUpdatePolicy?: string } };
  }>
>(
  { ...resource('apps.kruise.io', 'CloneSet', 'clonesets'), ...KRUISE },
  {
    fields: {
      'spec.updateStrategy': rollingUpdate.extend({
        type: text,
        rollingUpdate: rollingUpdate.extend({ podUpdatePolicy: text }).optional(),
      }),
    },
    finish({ workload, object: { spec: { updateStrategy: strategy = {} } = {} } }) {
      const { maxSurge = 0, maxUnavailable = '20%' } = strategy.rollingUpdate ?? strategy;
      const replaces = !/InPlace|OnDelete/.test(
        `${strategy.type ?? ''} ${strategy.rollingUpdate?.podUpdatePolicy ?? ''}`,
      );
      const surges = replaces && surgesFirst(workload.replicas ?? 1, { maxSurge, maxUnavailable });
      const cloneSet: Workload = { ...withUnnamedClaims(workload), surge: surges ? 'updateStrategy' : undefined };
      return withFields(cloneSet, { strategy: ['spec', 'updateStrategy'] });
    },
  },
);
