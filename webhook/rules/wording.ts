import type { PodVolume, Requirement } from '../kube/index.js';
import { withoutMiddle } from '../util.js';

const MAX_NAME_LENGTH = 80;
const PLAIN_NAME = /^(?!:)[\w./:@+=#~-]*$/;
/** British, for no comma before "and". */
const LIST = new Intl.ListFormat('en-GB');

export function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? '' : 's'}`;
}

export function shorten(text: string, length: number = MAX_NAME_LENGTH): string {
  return text.length <= length ? text : `${text.slice(0, length - 3).replace(/\p{Surrogate}$/u, '')}...`;
}

/** A name for a message, shortened. Some fields take any text as a name, so an unusual one is quoted. */
export function clip(name: string, length?: number): string {
  const short = shorten(name, length);
  return PLAIN_NAME.test(short) ? short : JSON.stringify(short);
}

/** A value that a user wrote, quoted and short. */
export function quote(value: string): string {
  return JSON.stringify(shorten(value, 40));
}

export function sentenceList(items: readonly string[]): string {
  return LIST.format(items);
}

/** "a, b and 5 more". Sorted, so that the text does not depend on the order in which the view was filled. */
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

export function nameAll(noun: string, objects: readonly { name: string }[]): string {
  return named(
    noun,
    objects.map(({ name }) => name),
  );
}

/** An ephemeral volume's claim may have no name yet, and an inline disk has no claim. */
export function describeClaim({ claimName, entry }: { claimName?: string; entry?: PodVolume }): string {
  return entry && (entry.ephemeral ?? claimName === undefined)
    ? `volume ${clip(entry.name)}`
    : `claim ${clip(claimName ?? '')}`;
}

/** "topology.kubernetes.io/zone=a or b", or "cores Gt 4". */
export function describeRequirement({ key, operator, values = [] }: Requirement): string {
  if (operator === 'In') return `${clip(key)}=${someOf(values).replace(/ and (?=\S+$|\d+ more$)/, ' or ')}`;
  return `${clip(key)} ${operator} ${someOf(values)}`.trimEnd();
}

/** Characters that drive a terminal, hide or reorder text, or are illegal in XML. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Noncharacter_Code_Point}]/gu;
/** CI runners obey `##[`, `##vso[` and `##teamcity[` anywhere in a line of the log, and `::` at its start. */
const RUNNER_COMMAND = /\[(?<=##(?:vso|teamcity)?\[)|:(?<=^ *:)(?=:)/gm;

function escaped(character: string): string {
  return character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function withoutRunnerCommands(text: string): string {
  return text.replace(RUNNER_COMMAND, escaped);
}

export function printable(text: string): string {
  return withoutRunnerCommands(text.replace(UNPRINTABLE, escaped));
}

/** For text whose line breaks are Stowage's own. */
export function printableLines(text: string): string {
  return withoutRunnerCommands(
    text.replace(UNPRINTABLE, (character) => (character === '\n' ? character : escaped(character))),
  );
}

export function ruleOf({ id }: { id: string }): string {
  return id.slice(0, id.indexOf('/'));
}

/** "45s", "14m", "3h" or "2d", as kubectl would round it. */
export function age(since: number, now: number): string {
  const seconds = Math.max(Math.floor((now - since) / 1000), 0);
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 120 * 60) return `${Math.floor(seconds / 60)}m`;
  return seconds < 48 * 3600 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

const MAX_QUOTE_LENGTH = 400;

/** Another program's message, on one line and in quotes. Of a long one it keeps the end, which has the reason. */
export function quoteMessage(message: string): string {
  let line = message.replace(/^rpc error: code = \w+ desc = /, '');
  if (line.length > MAX_QUOTE_LENGTH)
    line = line.replace(/^Mounting (command|arguments):.*\n/gm, '').replace(/\/var\/lib\/\S{40,}(?=\/)/g, '...');
  // A double quote of its own would end the quotation early.
  return `"${withoutMiddle(line.replace(/\s+/g, ' ').trim().replaceAll('"', "'"), MAX_QUOTE_LENGTH)}"`;
}
