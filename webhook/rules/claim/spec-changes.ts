// Compares two specs of a claim as the API server does: after its defaults, with sizes by value, and empty as absent.
import { isDeepStrictEqual } from 'node:util';
import { exactQuantity, parseQuantity, type ClaimTemplate } from '../../kube/index.js';
import { isMap } from '../../util.js';
import type { View } from '../../view/index.js';
import { WHOLE_CLAIM_TEMPLATES } from '../../workloads/index.js';
import { shorten } from '../kit.js';

export type ClaimSpec = NonNullable<ClaimTemplate['spec']>;

/** The API server rounds a fraction of a byte up. */
const sizeIn = ({ storage }: { storage?: string | number } = {}): string | undefined =>
  storage === undefined ? undefined : exactQuantity(Math.ceil(parseQuantity(storage)));

const withoutGroup = (source: ClaimSpec['dataSource']): object | undefined =>
  source && { ...source, apiGroup: source.apiGroup || undefined };

/** Every snapshot has the first three. */
const FIELDS: Record<string, (spec: ClaimSpec) => unknown> = {
  storageClassName: (spec) => spec.storageClassName,
  accessModes: (spec) => spec.accessModes,
  'resources.requests': (spec) => sizeIn(spec.resources?.requests),
  'resources.limits': (spec) => sizeIn(spec.resources?.limits),
  volumeMode: (spec) => spec.volumeMode ?? 'Filesystem',
  volumeName: (spec) => spec.volumeName || undefined,
  volumeAttributesClassName: (spec) => spec.volumeAttributesClassName,
  selector: (spec) => spec.selector,
  dataSource: (spec) => withoutGroup(spec.dataSource),
  dataSourceRef: (spec) => withoutGroup(spec.dataSourceRef),
};

export function changedFields(before: ClaimSpec, after: ClaimSpec, view: View): string[] {
  const known = Object.entries(FIELDS).slice(0, view.lacks(WHOLE_CLAIM_TEMPLATES) ? 3 : undefined);
  return known.flatMap(([field, read]) => (isSame(read(before), read(after)) ? [] : field));
}

export function isSame(a: unknown, b: unknown): boolean {
  return isDeepStrictEqual(withoutEmpty(a), withoutEmpty(b));
}

function withoutEmpty(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(withoutEmpty) : undefined;
  if (!isMap(value)) return value;
  const entries = Object.entries(value).map(([key, each]) => [key, withoutEmpty(each)] as const);
  const kept = entries.filter(([, each]) => each !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** Such as 'storageClassName goes from "gp2" to "gp3"'. */
export function describeChange(field: string, before: ClaimSpec, after: ClaimSpec): string {
  const [from, to] = [before, after].map((spec) => withoutEmpty(FIELDS[field]?.(spec)));
  const show = (value: unknown): string => (value === undefined ? 'none' : shorten(JSON.stringify(value), 100));
  if (field === 'resources.requests') return `the size goes from ${String(from)} to ${String(to)}`;
  return `${field} goes from ${show(from)} to ${show(to)}`;
}
