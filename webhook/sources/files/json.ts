import { isMap } from '../../util.js';
import type { Parsed } from './text.js';

interface Value {
  start: number;
  end: number;
  line: number;
  /** The lines of the objects in its `items`, or in itself if it is an array. */
  itemLines: number[];
}

const [NEWLINE, SPACE, QUOTE, BACKSLASH, OPEN_MAP, CLOSE_MAP, OPEN_LIST, CLOSE_LIST] = Buffer.from('\n "\\{}[]');

export function tryJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Reads JSON values that follow each other, as `jq` prints them. Undefined if the text is anything else. */
export function parseJson(text: string): Parsed | undefined {
  const values = findValues(text);
  if (!values) return undefined;
  const documents: Parsed['documents'] = [];
  const lines = new Map<unknown, number>();
  for (const { start, end, line, itemLines } of values) {
    const own = text.slice(start, end);
    const value = tryJson(own);
    if (value === undefined) return undefined;
    documents.push({ value, line, text: own });
    const items = isMap(value) ? value.items : value;
    if (Array.isArray(items)) items.filter(isMap).forEach((item, index) => lines.set(item, itemLines[index] ?? line));
  }
  return { documents, lines };
}

/** JSON.parse is many times faster than a YAML parser, but knows no lines: this finds them by counting brackets. */
function findValues(text: string): Value[] | undefined {
  const values: Value[] = [];
  let value: Value | undefined;
  let [line, depth, itemDepth] = [1, 0, -1];
  let isAfterItemsKey = false;

  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE && value) {
      if (depth === 1) isAfterItemsKey = text.startsWith('"items"', at);
      at = endOfString(text, at);
    } else if (code === OPEN_MAP || code === OPEN_LIST) {
      value ??= { start: at, end: at, line, itemLines: [] };
      if (code === OPEN_MAP && depth === itemDepth) value.itemLines.push(line);
      if (code === OPEN_LIST && (depth === 0 || (depth === 1 && isAfterItemsKey))) itemDepth = depth + 1;
      depth++;
    } else if (code === NEWLINE) line++;
    else if (!value) {
      if (code > (SPACE ?? 0)) return undefined;
    } else if (code === CLOSE_MAP || code === CLOSE_LIST) {
      if (depth-- === itemDepth) itemDepth = -1;
      if (depth > 0) continue;
      values.push({ ...value, end: at + 1 });
      value = undefined;
    }
  }
  return value ? undefined : values;
}

function endOfString(text: string, start: number): number {
  let at = start + 1;
  for (let code; at < text.length && (code = text.charCodeAt(at)) !== QUOTE;) at += code === BACKSLASH ? 2 : 1;
  return at;
}
