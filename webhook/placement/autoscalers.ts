import * as z from 'zod';
import { spend } from '../budget.js';
import { labelRequirements } from '../kube/index.js';
import { driverName, labelKey, labelMap, labelValue, listOf, oneOf, section, volumeCount } from '../settings.js';
import type { View } from '../view/index.js';
import { clusterApi, clusterAutoscaler, openShift } from './cluster-autoscaler.js';
import { gke } from './gke.js';
import { karpenter } from './karpenter.js';
import { anyPrefixedLabel, poolOf, unseenPool, type Autoscaler, type Pool } from './pool.js';

export const AUTOSCALERS: readonly Autoscaler[] = [karpenter, clusterApi, openShift, gke, clusterAutoscaler];

export const DECLARED = '`pools`';

const declaredPool = section({
  name: z.string({ error: 'must be text' }).optional(),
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

/** The config's keys for node groups that Stowage cannot fully detect in the cluster. */
export const POOL_SETTINGS = {
  pools: listOf(declaredPool).transform((pools) =>
    pools.map(({ name, labels, taints, limits }, index) =>
      poolOf({
        name: name ?? `pools[${index}]`,
        noun: 'pool',
        origin: DECLARED,
        requirements: labelRequirements(labels),
        mayHave: anyPrefixedLabel,
        taints,
        limits,
      }),
    ),
  ),
  unlistedPools: oneOf(['detect', 'any', 'none']).default('detect'),
  clusterAutoscaler: section({
    status: z
      .string({ error: 'must be NAMESPACE/NAME, such as kube-system/cluster-autoscaler-status' })
      .regex(/^[a-z0-9][-a-z0-9]{0,62}\/[a-z0-9][-a-z0-9.]{0,252}$/)
      .optional(),
  }).prefault({}),
};

export type PoolSettings = z.output<z.ZodObject<typeof POOL_SETTINGS>>;

const ANY_UNLISTED = poolOf({ ...unseenPool('unlisted pool', '`unlistedPools`'), noun: 'an' });

export function allPools(view: View, config: PoolSettings): Pool[] {
  const { pools: declared, unlistedPools } = config;
  let pools = unlistedPools === 'any' ? [...declared, ANY_UNLISTED] : declared;
  for (const autoscaler of AUTOSCALERS) {
    const found = autoscaler.pools(view, config);
    const guess = unlistedPools === 'detect' ? autoscaler.guess?.(view) : undefined;
    if (found.length > 0 || guess) pools = pools.concat(found, guess ?? []);
  }
  spend(pools.length / 8);
  if (!pools.some(({ doubt }) => doubt === 'unseen')) return pools;
  // Drop a pool that is known only by name if a described pool has that name.
  const described = new Set(pools.filter(({ doubt }) => doubt !== 'unseen').map(({ name }) => name));
  return pools.filter(({ name, doubt }) => doubt !== 'unseen' || !described.has(name));
}

const UNVERIFIED = poolOf(unseenPool('unverified', 'an unverified sign'));

/** A placeholder for an autoscaler that is detected only from objects that a tenant could forge. Never a target. */
export function unverifiedPool(view: View, config: PoolSettings): Pool | undefined {
  return AUTOSCALERS.some((autoscaler) => autoscaler.hasUnverifiedSign?.(view, config)) ? UNVERIFIED : undefined;
}
