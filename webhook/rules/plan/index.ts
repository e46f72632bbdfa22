import { count, type Finding, type Rule } from '../kit.js';
import { FINDINGS } from './declarations.js';

type Id = keyof typeof FINDINGS;
type Said = Pick<Finding, 'id' | 'certainty'>;

/** What would happen if nodes went. It asks the other rules where each pod can go, and so may import them. */
export const plan: Rule = { name: 'plan', findings: FINDINGS, checks: [] };

/** The one that a review can give, and so the one that the config's `ignore` may list. */
export const EVICTION_WARNING: Id = 'plan/last-node';

const isAny = ({ id }: Said, ...ids: Id[]): boolean => ids.some((each) => each === id);
const isTooMany = (each: Said, certainty: Said['certainty']): boolean =>
  isAny(each, 'plan/no-room-for-all') && each.certainty === certainty;
const cannotStart = (each: Said): boolean => isAny(each, 'plan/wrong-node') && each.certainty === 'known';

/** Whether the finding says that some pod has no other node in any order, and if so, whether it is tied to its own. */
export function strandingOf(finding: Said): 'tied' | 'no room' | undefined {
  if (isAny(finding, 'plan/tied-to-node', 'plan/returns')) return 'tied';
  return isAny(finding, 'plan/no-place', 'plan/no-room-for-all') || cannotStart(finding) ? 'no room' : undefined;
}

/** What is counted, what is said of one and of several, and the findings that it is said of. */
const TALLIES: [noun: string, one: string, several: string, applies: (finding: Said) => boolean][] = [
  [
    'pod',
    'cannot run again',
    'cannot run again',
    (each) => isAny(each, 'plan/tied-to-node', 'plan/no-place') || cannotStart(each),
  ],
  ['pod', 'does not fit beside the others', 'do not all fit', (each) => isTooMany(each, 'known')],
  ['pod', 'may not fit beside the others', 'may not all fit', (each) => isTooMany(each, 'likely')],
  ['pod', 'may not start', 'may not start', (each) => isAny(each, 'plan/wrong-node') && !cannotStart(each)],
  ['pod', 'cannot leave its node', 'cannot leave their nodes', (each) => isAny(each, 'plan/returns')],
  ['pod', 'will not come back', 'will not come back', (each) => isAny(each, 'plan/bare-pod')],
  ['pod', 'needs a pool to grow', 'need a pool to grow', (each) => isAny(each, 'plan/needs-pool')],
  [
    'pod',
    'may not fit, depending on which pod is scheduled first',
    'may not fit, depending on which pod is scheduled first',
    (each) => isAny(each, 'plan/some-orders'),
  ],
  ['volume', 'is lost', 'are lost', (each) => isAny(each, 'plan/data-lost')],
  ['volume', 'goes out of reach', 'go out of reach', (each) => isAny(each, 'plan/data-unreachable')],
];

/** The findings of a plan in a few clauses, such as "2 pods cannot run again". */
export function tallyOf(findings: readonly Said[]): string[] {
  return TALLIES.flatMap(([noun, one, several, applies]) => {
    const { length } = findings.filter(applies);
    return length > 0 ? `${count(length, noun)} ${length === 1 ? one : several}` : [];
  });
}
