import { loadAll, YAMLException, type Schema, type State } from 'js-yaml';
import { MAX_DEPTH, TEMPLATE_REMEDY } from '../../kube/tidy.js';
import { KUBERNETES_YAML } from '../../kube/yaml.js';
import { begin } from '../../progress.js';
import { isMap } from '../../util.js';
import { InputError, type Parsed } from './text.js';

/** How many values the aliases of one file may stand for. */
const MAX_ALIASED_VALUES = 1_000_000;
/** A long string counts as one value per this many characters. */
const CHARACTERS_PER_VALUE = 100;
/** The parser opens up to two nodes for a flow collection, so the items of a list lie no deeper than this. */
const ITEM_DEPTH = 4;

/** What, near a syntax error, is likely to have caused it. */
const HINTS: [RegExp, string][] = [
  [/^```/m, 'Remove the ``` lines of the Markdown around it.'],
  [/\u00a0/, 'Replace the no-break spaces (U+00A0) there with plain ones.'],
  [/\{\{/, TEMPLATE_REMEDY],
  [/^[ \t]*\/[/*]/m, 'Neither JSON nor YAML has // comments.'],
];

export interface Dialect {
  schema: Schema;
  /** Otherwise a repeated key is an error. */
  lastKeyWins: boolean;
}

const KUBECTL: Dialect = { schema: KUBERNETES_YAML, lastKeyWins: true };

/** Where in its file a part of it starts, and how many values the file's aliases have stood for so far. */
interface Part {
  linesBefore: number;
  aliased: number;
}

/** The parser stops at its first error, so a stream that has one is read again a document at a time. */
export function parseYamlApart(text: string, file: string): (Parsed | InputError)[] {
  const parse = (source: string, part: Part): Parsed | InputError => {
    try {
      return parseYaml(source, file, KUBECTL, part);
    } catch (error) {
      if (error instanceof InputError) return error;
      throw error;
    }
  };
  const first = { linesBefore: 0, aliased: 0 };
  const whole = parse(text, first);
  if (!(whole instanceof InputError) || first.aliased > MAX_ALIASED_VALUES) return [whole];
  const part = { linesBefore: 0, aliased: 0 };
  return text.split(/^(?=---(?:\s|$))/m).map((source) => {
    const parsed = parse(source, part);
    part.linesBefore += source.split(/\r\n?|\n/).length - 1;
    return parsed;
  });
}

/** Reads a YAML stream, by default as kubectl does. The result still needs `tidy`. */
export function parseYaml(
  text: string,
  file: string,
  { schema, lastKeyWins }: Dialect = KUBECTL,
  part: Part = { linesBefore: 0, aliased: 0 },
): Parsed {
  const documents: Parsed['documents'] = [];
  const lines = new Map<unknown, number>();
  const openedAt: number[] = [];
  let isLeaf = false;
  let documentStart = 0;

  function listener(event: 'open' | 'close', state: State): void {
    if (event === 'open') {
      if (openedAt.length === 0) documentStart = state.lineStart;
      openedAt.push(part.linesBefore + state.line + 1);
      isLeaf = true;
      return;
    }
    const line = openedAt.pop() ?? 1;
    const value: unknown = state.result;
    // An alias is the only node that has a value and no kind.
    if (isLeaf && !state.kind && value !== null) {
      part.aliased += countValues(value, MAX_ALIASED_VALUES - part.aliased);
      if (part.aliased > MAX_ALIASED_VALUES) {
        const limit = MAX_ALIASED_VALUES.toLocaleString('en-US');
        throw new InputError({ file, line }, `aliases expand past the limit of ${limit} values, or without end.`);
      }
    }
    isLeaf = false;
    if (openedAt.length === 0) documents.push({ value, line, text: state.input.slice(documentStart, state.position) });
    else if (openedAt.length <= ITEM_DEPTH && isMap(value) && ('metadata' in value || 'kind' in value)) {
      lines.set(value, line);
      if (lines.size % 1000 === 0) begin('Parsing YAML');
    }
  }

  const limits = { maxDepth: MAX_DEPTH, maxTotalMergeKeys: MAX_ALIASED_VALUES };
  try {
    // Files that were joined with `cat` keep their byte order marks.
    loadAll(text.replaceAll('\n\uFEFF', '\n'), null, { schema, json: lastKeyWins, listener, ...limits });
  } catch (error) {
    throw error instanceof YAMLException ? syntaxError(error, file, part.linesBefore) : error;
  }
  return { documents, lines };
}

/** Stops once the count exceeds `most`, which bounds the cost of a YAML bomb or a cycle. */
function countValues(root: unknown, most: number): number {
  const pending = [root];
  let count = 1;
  while (pending.length > 0 && count <= most) {
    const value = pending.pop();
    if (typeof value === 'string') count += Math.floor(value.length / CHARACTERS_PER_VALUE);
    if (typeof value !== 'object' || value === null) continue;
    for (const child of Object.values(value)) pending.push(child);
    count += Object.keys(value).length;
  }
  return count;
}

/** Leaves out the parser's excerpt of the file, which may show a Secret. */
function syntaxError({ reason, mark }: YAMLException, file: string, linesBefore: number): InputError {
  const { line, column, buffer, position } = mark;
  const nearby = buffer.slice(Math.max(position - 200, 0), position + 200);
  const [, hint = ''] = HINTS.find(([pattern]) => pattern.test(nearby)) ?? [];
  return new InputError(
    { file, line: linesBefore + line + 1 },
    `${reason}, at column ${column + 1}. ${hint}`.trimEnd(),
  );
}
