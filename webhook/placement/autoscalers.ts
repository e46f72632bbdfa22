import { z } from 'zod';
import { labelRequirements } from '../kube/index.js';
import { driverName, labelKey, labelMap, labelValue, listOf, oneOf, section, volumeCount } from '../settings.js';
import type { View } from '../view/index.js';
import { karpenter } from './karpenter.js';
import type { Autoscaler, Pool } from './pool.js';

export const AUTOSCALERS: readonly Autoscaler[] = [karpenter];

const declaredPool = section({
  labels: labelMap,
  taints: listOf(
    section({
      key: labelKey,
      value: labelValue.optional(),
      effect: oneOf(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
    }),
  ),
  limits: z.record(driverName, volumeCount, { error: 'must be a map of CSI driver names to counts' }).default({}),
});

/** The config's `pools`, for node groups that leave no sign in the cluster. */
export const poolsSetting = listOf(declaredPool).transform((pools) =>
  pools.map((pool, index): Pool => ({
    ...pool,
    name: `pools[${index}]`,
    requirements: labelRequirements(pool.labels),
    isOpen: false,
  })),
);

export function allPools(view: View, config: { pools: readonly Pool[] }): Pool[] {
  return [...config.pools, ...AUTOSCALERS.flatMap((autoscaler) => autoscaler.pools(view))];
}
