// The zone labels of older PersistentVolumes, as the scheduler's VolumeZone plugin reads them.
import type { Labels, Requirement, Term } from './fields.js';
import { BETA_REGION, BETA_ZONE, canonicalKey, REGION, ZONE } from './selectors.js';

const ZONE_LABELS = [ZONE, REGION, BETA_ZONE, BETA_REGION];

const lacks = (key: string): Requirement => ({ key, operator: 'DoesNotExist' });

/** The plugin lets any volume onto a node that has none of the labels. */
export const OUTSIDE_ANY_ZONE: Term = { matchExpressions: ZONE_LABELS.map(lacks) };

/** The nodes in the volume's zones, or undefined if it has no such label. */
export function zoneTerms(labels: Labels = {}): Term[] | undefined {
  let terms: Requirement[][] | undefined;
  for (const key of ZONE_LABELS) {
    // A regional disk has `zone-a__zone-b`. A label that is malformed is ignored.
    const values = labels[key]?.split('__').map((value) => value.trim());
    if (!values || values.includes('')) continue;
    const ways: Requirement[][] = [[{ key, operator: 'In', values }]];
    if (canonicalKey(key) !== key) ways.push([lacks(key), { key: canonicalKey(key), operator: 'In', values }]);
    terms = (terms ?? [[]]).flatMap((before) => ways.map((way) => [...before, ...way]));
  }
  return terms?.map((matchExpressions) => ({ matchExpressions }));
}
