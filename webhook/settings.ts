// The building blocks of the config file. Each says in its error what is allowed.
import * as z from 'zod';
import { LABEL_KEY, LABEL_VALUE, parseQuantity } from './kube/index.js';

export const MAX_CSI_COUNT = 2 ** 31 - 1;
export const MODES = ['enforce', 'warn', 'off'] as const;
export type Mode = (typeof MODES)[number];

export const oneOf = <const T extends readonly [string, ...string[]]>(values: T): z.ZodType<T[number]> =>
  z.enum(values, { error: `must be one of: ${values.join(', ')}` });

/** A key with nothing after it, as when all its entries are commented out, takes its default. */
function emptyAsDefault(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, member ?? undefined]));
}

export const section = <T extends z.ZodRawShape>(shape: T): z.ZodType<z.output<z.ZodObject<T>>> => {
  const allowed = Object.keys(shape).join(', ');
  const strict = z.strictObject(shape, {
    error: ({ code }) => `${code === 'unrecognized_keys' ? 'unknown key' : 'must be a map'}; allowed: ${allowed}`,
  });
  return z.preprocess(emptyAsDefault, strict);
};

export const listOf = <T extends z.ZodType>(item: T): z.ZodDefault<z.ZodArray<T>> =>
  z.array(item, { error: 'must be a list' }).default([]);

const matching = (pattern: RegExp, error: string): z.ZodString => z.string({ error }).regex(pattern);

export const modeName = oneOf(MODES);
export const trueOrFalse = z.boolean({ error: 'must be true or false' });
export const volumeCount = z
  .int({ error: `must be a whole number from 1 to ${MAX_CSI_COUNT}` })
  .min(1)
  .max(MAX_CSI_COUNT);
export const driverName = matching(
  /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/,
  "must be a CSI driver's name, such as ebs.csi.aws.com",
);
export const labelKey = matching(LABEL_KEY, 'must be a label key, such as node.kubernetes.io/instance-type');
export const labelValue = matching(LABEL_VALUE, 'must be a label value; put quotes around a number, true or false');
export const labelMap = z.record(labelKey, labelValue, { error: 'must be a map of label keys to values' });
const SIZE = 'must be a size above zero, such as 10Gi';
export const byteSize = z
  .union([z.string(), z.number()], { error: SIZE })
  .transform(parseQuantity)
  .refine((bytes) => bytes > 0, SIZE);

/** What Stowage may learn from the cluster's failures. */
export const learnSetting = section({
  limits: trueOrFalse.default(true),
  evictStuckPods: trueOrFalse.default(true),
  slowVolumes: trueOrFalse.default(true),
}).prefault({});

export interface LearnSettings {
  learn: z.output<typeof learnSetting>;
}
