import { z } from 'zod';
import { FINDINGS, RULE_NAMES, type FindingId } from './finding-ids.js';
import { parseQuantity } from './quantity.js';
import { formatPath } from './shape.js';

export const MODES = ['enforce', 'warn', 'off'] as const;
export type Mode = (typeof MODES)[number];

export const LABEL_KEY = /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
export const LABEL_VALUE = /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/;

const EXCLUDED_BY_THE_CHART = 'stowage,kube-system,openshift-*';
const MAX_CSI_COUNT = 2 ** 31 - 1;
const KUBE_MAX_PD_VOLS_DRIVERS = [
  'ebs.csi.aws.com',
  'pd.csi.storage.gke.io',
  'disk.csi.azure.com',
  'cinder.csi.openstack.org',
];

const oneOf = <const T extends readonly [string, ...string[]]>(values: T): z.ZodType<T[number]> =>
  z.enum(values, { error: `must be one of: ${values.join(', ')}` });

/** A key with nothing after it, as when all its entries are commented out, takes its default. */
function emptyAsDefault(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, member ?? undefined]));
}

const section = <T extends z.ZodRawShape>(shape: T): z.ZodType<z.output<z.ZodObject<T>>> => {
  const allowed = Object.keys(shape).join(', ');
  const strict = z.strictObject(shape, {
    error: ({ code }) => `${code === 'unrecognized_keys' ? 'unknown key' : 'must be a map'}; allowed: ${allowed}`,
  });
  return z.preprocess(emptyAsDefault, strict);
};

const list = <T extends z.ZodType>(item: T): z.ZodDefault<z.ZodArray<T>> =>
  z.array(item, { error: 'must be a list' }).default([]);

const text = (pattern: RegExp, error: string): z.ZodString => z.string({ error }).regex(pattern);

const mode = oneOf(MODES);
const flag = z.boolean({ error: 'must be true or false' });
const count = z
  .int({ error: `must be a whole number from 1 to ${MAX_CSI_COUNT}` })
  .min(1)
  .max(MAX_CSI_COUNT);
const driver = text(/^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/, "must be a CSI driver's name, such as ebs.csi.aws.com");
const labelKey = text(LABEL_KEY, 'must be a label key, such as node.kubernetes.io/instance-type');
const labelValue = text(LABEL_VALUE, 'must be a label value; put quotes around a number, true or false');
const labels = z.record(labelKey, labelValue, { error: 'must be a map of label keys to values' });
const SIZE = 'must be a size above zero, such as 10Gi';
const size = z
  .union([z.string(), z.number()], { error: SIZE })
  .transform(parseQuantity)
  .refine((bytes) => bytes > 0, SIZE);

const limit = section({ driver, nodeSelector: labels.default({}), max: count });

const pool = section({
  labels,
  taints: list(
    section({
      key: labelKey,
      value: labelValue.optional(),
      effect: oneOf(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
    }),
  ),
  limits: z.record(driver, count, { error: 'must be a map of CSI driver names to counts' }).default({}),
});

const configFile = section({
  mode: mode.default('enforce'),
  rules: section(Object.fromEntries(RULE_NAMES.map((name) => [name, mode.optional()]))).default({}),
  ignore: list(oneOf(Object.keys(FINDINGS) as [FindingId, ...FindingId[]])),
  limits: list(limit),
  pools: list(pool),
  localVolume: section({
    pin: oneOf(['when-safe', 'when-needed']).default('when-safe'),
    evictStalePins: flag.default(true),
  }).prefault({}),
  ownership: section({ hugeVolumeSize: size.prefault('10Gi'), overrideAlways: flag.default(false) }).prefault({}),
});

export type DeclaredPool = z.output<typeof pool>;
export type DeclaredLimit = z.output<typeof limit> & { origin: '`limits`' | 'KUBE_MAX_PD_VOLS' };

export interface Config extends Omit<z.output<typeof configFile>, 'limits'> {
  limits: DeclaredLimit[];
  /** The image of the async ownership sidecar. */
  image?: string;
  /** Where the webhook is not called: names, and prefixes that end in `*`. */
  excludedNamespaces: string[];
}

/** Checks the parsed config file and fills in defaults. The error lists every fault with its path. */
export function parseConfig(file?: unknown, env: NodeJS.ProcessEnv = {}): Config {
  const result = configFile.safeParse(file ?? {});
  if (!result.success) throw new Error(result.error.issues.flatMap(describeIssue).join('\n'));
  const declared = result.data.limits.map((entry): DeclaredLimit => ({ ...entry, origin: '`limits`' }));
  return {
    ...result.data,
    limits: [...declared, ...environmentLimits(env)],
    image: env.STOWAGE_IMAGE || undefined,
    excludedNamespaces: (env.STOWAGE_EXCLUDED_NAMESPACES ?? EXCLUDED_BY_THE_CHART)
      .split(',')
      .map((name) => name.trim()),
  };
}

function describeIssue(issue: z.core.$ZodIssue): string[] {
  const paths = issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [...issue.path, key]) : [issue.path];
  return paths.map((path) => `${formatPath(path) || 'the config'}: ${issue.message}`);
}

function environmentLimits({ KUBE_MAX_PD_VOLS: value }: NodeJS.ProcessEnv): DeclaredLimit[] {
  if (!value) return [];
  const max = /^\d+$/.test(value.trim()) ? Number(value) : NaN;
  if (!count.safeParse(max).success) {
    throw new Error(
      `KUBE_MAX_PD_VOLS: must be a whole number from 1 to ${MAX_CSI_COUNT}, not ${JSON.stringify(value)}`,
    );
  }
  return KUBE_MAX_PD_VOLS_DRIVERS.map((driver) => ({ driver, nodeSelector: {}, max, origin: 'KUBE_MAX_PD_VOLS' }));
}
