import type { Requirement } from '../cluster/schema/common.js';

const MAX_NAME_LENGTH = 80;

export function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? '' : 's'}`;
}

export function clip(text: string, length: number = MAX_NAME_LENGTH): string {
  return text.length <= length ? text : `${text.slice(0, length - 3).replace(/\p{Surrogate}$/u, '')}...`;
}

/** A value that a user wrote, quoted and short. */
export function quote(value: string): string {
  return JSON.stringify(clip(value, 40));
}

export function sentenceList(items: readonly string[]): string {
  return items.length < 2 ? items.join('') : `${items.slice(0, -1).join(', ')} and ${items.at(-1) ?? ''}`;
}

/** "a, b and 5 more". Sorted, so that the order in which the view was filled never shows. */
export function someOf(names: Iterable<string>, shown = 2): string {
  const sorted = [...new Set(names)].sort();
  const first = sorted.slice(0, shown).map((name) => clip(name));
  return sentenceList(sorted.length > shown ? [...first, `${sorted.length - shown} more`] : first);
}

/** "claim a", or "claims a, b and 5 more". */
export function named(noun: string, names: Iterable<string>, shown?: number): string {
  const distinct = new Set(names);
  return `${noun}${distinct.size === 1 ? '' : 's'} ${someOf(distinct, shown)}`;
}

/** "topology.kubernetes.io/zone=a", or "cores Gt 4". */
export function describeRequirement({ key, operator, values = [] }: Requirement): string {
  const isEquality = operator === 'In' && values.length === 1;
  return `${clip(key)}${isEquality ? '=' : ` ${operator} `}${someOf(values)}`.trimEnd();
}
