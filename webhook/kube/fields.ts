// Stowage's schemas name every field that Stowage reads, and no other: a snapshot is their output.
import * as z from 'zod';
import { isMap } from '../util.js';
import { parseQuantity } from './quantity.js';

export const text = z.string().optional();
export const flag = z.boolean().optional();
export const integer = z.int().optional();
/** The API server writes a time that is not set as null. */
export const timestamp = text.nullable();
export const texts = z.array(z.string()).optional();
export const labels = z.record(z.string(), z.string());
/** An object of which only the presence matters. */
export const present = z.object({}).optional();

/** Labels or annotations, trimmed to Stowage's own and those with these keys. */
export function ownKeysAnd(...keys: string[]): z.ZodOptional<z.ZodType<Labels>> {
  const isRead = ([key]: [string, unknown]): boolean => key.startsWith('stowage.dev/') || keys.includes(key);
  const trim = (all: unknown): unknown => (isMap(all) ? Object.fromEntries(Object.entries(all).filter(isRead)) : all);
  return z.preprocess(trim, labels).optional();
}

export const quantity = z
  .union([z.string(), z.number()])
  .refine((value) => !Number.isNaN(parseQuantity(value)), 'expected a quantity, such as 500Gi');

export const requirement = z.object({
  key: z.string(),
  operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt']),
  values: texts,
});
export const term = z.object({
  matchExpressions: z.array(requirement).optional(),
  matchFields: z.array(requirement).optional(),
});
export const labelSelector = z.object({
  matchLabels: labels.optional(),
  matchExpressions: z.array(requirement).optional(),
});
export const nodeSelector = z.object({ nodeSelectorTerms: z.array(term) });
export const taints = z.array(z.object({ key: z.string(), value: text, effect: z.string() })).optional();
/** Of an object's conditions, only Ready. */
export const readyCondition = z
  .array(z.object({ type: z.string(), status: z.string(), lastTransitionTime: timestamp }))
  .transform((all) => all.filter(({ type }) => type === 'Ready'))
  .optional();
export const storage = z.object({ storage: quantity.optional() }).optional();
export const ownerReferences = z
  .array(z.object({ apiVersion: text, kind: z.string(), name: z.string(), uid: text, controller: flag }))
  .optional();

/** The in-tree sources that the scheduler counts, inline or in a PersistentVolume. */
export const inTreeSources = {
  awsElasticBlockStore: z.object({ volumeID: z.string(), fsType: text }).optional(),
  gcePersistentDisk: z.object({ pdName: z.string(), fsType: text }).optional(),
  azureDisk: z.object({ diskURI: z.string(), fsType: text }).optional(),
  cinder: z.object({ volumeID: z.string(), fsType: text }).optional(),
  portworxVolume: z.object({ volumeID: z.string(), fsType: text }).optional(),
};

/** A map of which only these keys are read, in any letter case. The result has them as they are given here. */
export function caselessKeys(...keys: string[]): z.ZodOptional<z.ZodType<Labels>> {
  const read = ([key, value]: [string, unknown]): [string, unknown][] =>
    keys.includes(key.toLowerCase()) ? [[key.toLowerCase(), value]] : [];
  return z
    .preprocess((all) => (isMap(all) ? Object.fromEntries(Object.entries(all).flatMap(read)) : all), labels)
    .optional();
}

/** Milliseconds since 1970. Undefined for a timestamp that is absent or unreadable. */
export function timeOf(timestamp: string | null | undefined): number | undefined {
  return Date.parse(timestamp ?? '') || undefined;
}

export type Labels = Readonly<Record<string, string>>;
export type Requirement = z.infer<typeof requirement>;
export type LabelSelector = z.infer<typeof labelSelector>;
export type Term = z.infer<typeof term>;
export type Taint = NonNullable<z.infer<typeof taints>>[number];
export type OwnerReference = NonNullable<z.infer<typeof ownerReferences>>[number];
export type InTreeSources = z.infer<z.ZodObject<typeof inTreeSources>>;
