import * as z from 'zod';
import { driverMessage, flag, objectKey, parseQuantity, quantity, resource, text } from '../../kube/index.js';
import { defineKind } from '../kind.js';

export interface VolumeSnapshot {
  name: string;
  namespace: string;
  /** The claim that it is taken of. */
  claimName?: string;
  isReady: boolean;
  isTerminating: boolean;
  /** The smallest claim that can be filled from it. */
  restoreBytes?: number;
  error?: string;
}

export const VOLUME_SNAPSHOTS = defineKind({
  ...resource('snapshot.storage.k8s.io', 'VolumeSnapshot', 'volumesnapshots'),
  isNamespaced: true,
  isCustom: true,
  isAdvisory: true,
  isApplied: true,
  concernsOwnNamespace: true,
  schema: z.object({
    metadata: z.object({ name: z.string(), namespace: text, deletionTimestamp: text }),
    spec: z.object({ source: z.object({ persistentVolumeClaimName: text }).optional() }).optional(),
    status: z
      .object({
        readyToUse: flag,
        restoreSize: quantity.optional(),
        error: z.object({ message: driverMessage }).optional(),
      })
      .optional(),
  }),
  laterFields: ['VolumeSnapshot'],
  record: ({ metadata, spec, status }): VolumeSnapshot => ({
    name: metadata.name,
    namespace: metadata.namespace ?? 'default',
    claimName: spec?.source?.persistentVolumeClaimName,
    isReady: status?.readyToUse === true,
    isTerminating: metadata.deletionTimestamp !== undefined,
    restoreBytes: status?.restoreSize === undefined ? undefined : parseQuantity(status.restoreSize),
    error: status?.error?.message,
  }),
  indexes: { claim: ({ namespace, claimName }: VolumeSnapshot) => objectKey({ namespace, name: claimName }) },
});
