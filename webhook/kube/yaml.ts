import { DEFAULT_SCHEMA, FAILSAFE_SCHEMA, Type } from 'js-yaml';

// Kubernetes reads YAML 1.1 with go-yaml, which differs from the standard: `1e12` and `0o17` are numbers, while
// `12:30` and timestamps stay text. No schema that js-yaml ships does the same.

const NULL = /^(~|null|Null|NULL)$/;
const TRUE = /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/;
const FALSE = /^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/;
const NUMBER = /^([-+]?)(?:0[oO]?([0-7]+)|(0[xX][\da-fA-F]+|0[bB][01]+|(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?))$/;

function numberOf(text: string): number {
  if (!/^[-+.\d]/.test(text)) return NaN;
  const [, sign, octal, other] = NUMBER.exec(text.replaceAll('_', '')) ?? [];
  return (sign === '-' ? -1 : 1) * (octal === undefined ? Number(other) : parseInt(octal, 8));
}

function isNumber(text: string): boolean {
  return Number.isFinite(numberOf(text));
}

function scalar(name: string, matches: (text: string) => boolean, construct: (text: string) => unknown): Type {
  const resolve = (text: string | null): boolean => matches(text ?? '~');
  return new Type(name.startsWith('tag:') ? name : `tag:yaml.org,2002:${name}`, { kind: 'scalar', resolve, construct });
}

/** Starts the key that each `<<` is read as. Every one gets its own, so that `tidy` sees them all, in order. */
export const MERGE_KEY = '\0<<';
let merges = 0;
const nextMergeKey = (): string => `${MERGE_KEY}${merges++}`;

export const KUBERNETES_YAML = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar('null', NULL.test.bind(NULL), () => null),
    scalar('bool', (text) => TRUE.test(text) || FALSE.test(text), TRUE.test.bind(TRUE)),
    scalar('int', isNumber, numberOf),
    scalar('float', isNumber, numberOf),
    scalar('tag:stowage.dev,2026:merge', (text) => text === '<<', nextMergeKey),
  ],
  // Any other tag is ignored.
  explicit: (['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('', { kind, multi: true })),
});

/** For writing: puts quotes around any string that Kubernetes, or a standard parser, would read as something else. */
export const UNAMBIGUOUS_YAML = DEFAULT_SCHEMA.extend({
  implicit: [scalar('tag:stowage.dev,2026:number', isNumber, numberOf)],
});
