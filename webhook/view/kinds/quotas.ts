import * as z from 'zod';
import { parseQuantity, present, quantity, resource, text } from '../../kube/index.js';
import { defineKind } from '../kind.js';

/** `requests.storage`, `persistentvolumeclaims`, and the same for one class. */
const ABOUT_STORAGE = /(^|\.storageclass\.storage\.k8s\.io\/)(requests\.storage|persistentvolumeclaims)$/;

const amounts = z
  .record(z.string(), quantity)
  .transform((all) => Object.fromEntries(Object.entries(all).filter(([name]) => ABOUT_STORAGE.test(name))))
  .optional();

/** A ResourceQuota, with only its limits on storage. */
export interface Quota {
  name: string;
  namespace: string;
  limits: { resource: string; hard: number; used: number }[];
}

export const QUOTAS = defineKind({
  ...resource('', 'ResourceQuota', 'resourcequotas'),
  isNamespaced: true,
  isAdvisory: true,
  isApplied: true,
  concernsOwnNamespace: true,
  schema: z.object({
    metadata: z.object({ name: z.string(), namespace: text }),
    spec: z.object({ hard: amounts, scopeSelector: present }).optional(),
    status: z.object({ used: amounts }).optional(),
  }),
  laterFields: ['ResourceQuota'],
  record({ metadata: { name, namespace = 'default' }, spec, status }): Quota | undefined {
    const limits = Object.entries(spec?.hard ?? {}).map(([resource, hard]) => ({
      resource,
      hard: parseQuantity(hard),
      used: parseQuantity(status?.used?.[resource] ?? 0),
    }));
    // One with a scope counts only some claims.
    return limits.length > 0 && !spec?.scopeSelector ? { name, namespace, limits } : undefined;
  },
  indexes: { namespace: (quota: Quota) => quota.namespace },
});
