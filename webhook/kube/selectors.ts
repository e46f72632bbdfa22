import { spend } from '../budget.js';
import { getOwn } from '../util.js';
import type { Labels, LabelSelector, Requirement, Term } from './fields.js';

export const LABEL_KEY = /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
export const LABEL_VALUE = /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/;

export const INSTANCE_TYPE_LABELS = ['node.kubernetes.io/instance-type', 'beta.kubernetes.io/instance-type'] as const;

export const HOSTNAME = 'kubernetes.io/hostname';
export const ZONE = 'topology.kubernetes.io/zone';
export const REGION = 'topology.kubernetes.io/region';
export const BETA_ZONE = 'failure-domain.beta.kubernetes.io/zone';
export const BETA_REGION = 'failure-domain.beta.kubernetes.io/region';
const AZURE_DISK_ZONE = 'topology.disk.csi.azure.com/zone';

/** Keys that have the same value as another on every node that has both. */
const ALIASES = new Map([
  [BETA_ZONE, ZONE],
  [BETA_REGION, REGION],
  ['topology.ebs.csi.aws.com/zone', ZONE],
  ['topology.ebs.csi.eks.amazonaws.com/zone', ZONE],
  ['topology.gke.io/zone', ZONE],
  [AZURE_DISK_ZONE, ZONE],
  ['beta.kubernetes.io/arch', 'kubernetes.io/arch'],
  ['beta.kubernetes.io/os', 'kubernetes.io/os'],
  [INSTANCE_TYPE_LABELS[1], INSTANCE_TYPE_LABELS[0]],
]);

export function canonicalKey(key: string): string {
  return ALIASES.get(key) ?? key;
}

/** Outside any zone, Azure's disk driver has an empty value where the usual label has the number of a fault domain. */
export function withCanonicalValues(requirement: Requirement): Requirement {
  const { key, values = [] } = requirement;
  return key === AZURE_DISK_ZONE && values.includes('')
    ? { ...requirement, values: [...values, '0', '1', '2'] }
    : requirement;
}

const NODE_SCOPED_KEY = /[./](node|nodename|nodeid|hostname)$/i;
const INTEGER = /^[+-]?\d{1,19}$/;

/** Whether a label tells single nodes apart, as `kubernetes.io/hostname` and `topology.topolvm.io/node` do. */
export function isNodeScopedKey(key: string): boolean {
  return NODE_SCOPED_KEY.test(key);
}

/** Whether a requirement, on a label or on `metadata.name`, lists the nodes that it allows. */
export function namesNodes({ key, operator }: Requirement): boolean {
  return operator === 'In' && (key === 'metadata.name' || isNodeScopedKey(key));
}

export function isInstanceTypeKey(key: string): boolean {
  return INSTANCE_TYPE_LABELS.some((label) => label === key);
}

export function instanceTypeLabel(labels: Labels): { key: string; value: string } | undefined {
  const key = INSTANCE_TYPE_LABELS.find((each) => labels[each]);
  return key && { key, value: labels[key] ?? '' };
}

/** `value` is undefined for an absent label. */
export function valueMatches({ operator, values = [] }: Requirement, value: string | undefined): boolean {
  spend((8 + values.length) / 128);
  if (operator === 'Exists' || operator === 'DoesNotExist') return (value !== undefined) === (operator === 'Exists');
  if (value === undefined) return operator === 'NotIn';
  if (operator === 'In' || operator === 'NotIn') return values.includes(value) === (operator === 'In');
  const [bound = ''] = values;
  if (!INTEGER.test(value) || !INTEGER.test(bound)) return false;
  const difference = Number(value) - Number(bound) || BigInt(value) - BigInt(bound);
  return operator === 'Gt' ? difference > 0 : difference < 0;
}

/** Whether one value could meet all these requirements on one key. True if that cannot be decided. */
export function canAllHold(requirements: readonly Requirement[]): boolean {
  const listing = requirements.find(({ operator }) => operator === 'In');
  const holdsFor = (value?: string): boolean => requirements.every((each) => valueMatches(each, value));
  if (listing) return (listing.values ?? []).some(holdsFor);
  return requirements.every(({ operator }) => operator !== 'DoesNotExist') || holdsFor(undefined);
}

export function labelsMatch(selector: Labels, labels: Labels): boolean {
  return Object.entries(selector).every(([key, value]) => getOwn(labels, key) === value);
}

export function labelRequirements(labels: Labels): Requirement[] {
  return Object.entries(labels).map(([key, value]) => ({ key, operator: 'In', values: [value] }));
}

export function selectorRequirements({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Requirement[] {
  return [...labelRequirements(matchLabels), ...matchExpressions];
}

/** A comma inside brackets is part of a list of values. */
const CLAUSE_END = /,(?![^(]*\))/;
const CLAUSE = /^(!?)\s*([^\s!=<>(]+)\s*(?:(==?|!=|<|>)\s*(\S*)|\s(in|notin)\s*\(([^()]*)\))?$/;
const OPERATORS = { '=': 'In', '==': 'In', '!=': 'NotIn', in: 'In', notin: 'NotIn', '<': 'Lt', '>': 'Gt' } as const;

/** A label selector as kubectl takes it, such as `pool=old,zone in (a,b)`. Undefined if it is none. */
export function parseSelector(selector: string): Requirement[] | undefined {
  const requirements = selector.split(CLAUSE_END).map((clause): Requirement | undefined => {
    const [, not, key = '', sign, value, word, list] = CLAUSE.exec(clause.trim()) ?? [];
    const operator = getOwn(OPERATORS, sign ?? word ?? '');
    if (!operator) return { key, operator: not ? 'DoesNotExist' : 'Exists' };
    return not ? undefined : { key, operator, values: (value ?? list)?.split(',').map((each) => each.trim()) };
  });
  return requirements.every((each): each is Requirement => !!each && isValidExpression(each))
    ? requirements
    : undefined;
}

export function allMatch(requirements: readonly Requirement[], labels: Labels | undefined): boolean {
  return requirements.every((requirement) => valueMatches(requirement, getOwn(labels, requirement.key)));
}

/** Lists of terms, each of which must be met. */
export type Constraints = readonly (readonly Term[])[];

export function requirementsOf({ matchExpressions = [], matchFields = [] }: Term): Requirement[] {
  return [...matchExpressions, ...matchFields];
}

/** An empty term matches no node. */
export function isEmptyTerm({ matchExpressions, matchFields }: Term): boolean {
  return !matchExpressions?.length && !matchFields?.length;
}

export function isValidTerm({ matchExpressions = [], matchFields = [] }: Term): boolean {
  return matchExpressions.every(isValidExpression) && matchFields.every(isValidField);
}

function isValidExpression({ key, operator, values = [] }: Requirement): boolean {
  if (!LABEL_KEY.test(key) || !values.every((value) => LABEL_VALUE.test(value))) return false;
  if (operator === 'In' || operator === 'NotIn') return values.length > 0;
  return values.length === (operator === 'Gt' || operator === 'Lt' ? 1 : 0);
}

function isValidField({ key, operator, values = [] }: Requirement): boolean {
  const isNodeName = values.length === 1 && /^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/.test(values[0] ?? '');
  return key === 'metadata.name' && (operator === 'In' || operator === 'NotIn') && isNodeName;
}
