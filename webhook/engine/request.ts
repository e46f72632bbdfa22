import * as z from 'zod';
import { isSameType, type GroupKind } from '../kube/index.js';
import { PODS } from '../view/index.js';
import { ADAPTERS, findAdapter, type Adapter, type WorkloadSettings } from '../workloads/index.js';
import type { Verdict } from './verdict.js';

/** The part of an AdmissionReview's request that Stowage reads. */
export const requestSchema = z.object({
  operation: z.enum(['CREATE', 'UPDATE', 'DELETE', 'CONNECT']),
  kind: z.object({ group: z.string().default(''), version: z.string().optional(), kind: z.string() }),
  resource: z.object({ group: z.string().default(''), version: z.string(), resource: z.string() }).optional(),
  subResource: z.string().optional(),
  name: z.string().optional(),
  namespace: z.string().optional(),
  object: z.unknown().optional(),
  oldObject: z.unknown().optional(),
  dryRun: z.boolean().optional(),
});

export type AdmissionRequest = z.output<typeof requestSchema>;

export const BINDINGS = { group: '', kind: 'Binding' };

export const EVICTIONS = { group: 'policy', kind: 'Eviction' };

const evictionSchema = z.object({ deleteOptions: z.object({ dryRun: z.array(z.string()) }) });

/** For `kubectl drain --dry-run=server` the review says `dryRun: false`, and the flag is in the Eviction. */
export function isDryRun({ dryRun = false, kind, object }: AdmissionRequest): boolean {
  return (
    dryRun ||
    (isSameType(kind, EVICTIONS) && Boolean(evictionSchema.safeParse(object).data?.deleteOptions.dryRun.length))
  );
}

/** Whether people apply objects of this kind for Stowage to judge. */
export function isJudgedKind(type: GroupKind, config?: WorkloadSettings): boolean {
  return isSameType(type, PODS) || findAdapter(type, config) !== undefined;
}

/** The kind of workload whose `scale` subresource the request writes, if it does. */
export function scaledKind({ subResource, resource }: AdmissionRequest): Adapter | undefined {
  if (subResource !== 'scale') return undefined;
  return ADAPTERS.find(
    ({ isScalable, group, plural }) => isScalable && group === resource?.group && plural === resource.resource,
  );
}

export interface AnsweredReview {
  endpoint: 'mutate' | 'validate';
  request: AdmissionRequest & { uid: string };
  verdict: Verdict;
  seconds: number;
}

export type Observer = (review: AnsweredReview) => void;
