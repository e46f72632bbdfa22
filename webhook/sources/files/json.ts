import { isMap, messageOf } from '../../util.js';
import type { Parsed } from './text.js';

interface Value {
  start: number;
  end: number;
  line: number;
  /** The lines of the objects in its `items`, or in itself if it is an array. */
  itemLines: number[];
}

const [NEWLINE, SPACE, QUOTE, BACKSLASH, OPEN_MAP, CLOSE_MAP, OPEN_LIST, CLOSE_LIST] = Buffer.from('\n "\\{}[]');

const BYTE_ORDER_MARK = 0xfeff;

export function tryJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Reads JSON values that follow each other, as `jq` prints them. Undefined if the text is anything else. */
export function parseJson(text: string): Parsed | undefined {
  const { values, open, strayLine } = findValues(text);
  if (open ?? strayLine) return undefined;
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

const LOOKS_LIKE_JSON = /^\uFEFF?[[{]\s*["{]/m;
/** Finding the place of a fault takes as much memory as parsing all that is before it. */
export const MAX_LENGTH_TO_SEARCH = 32 * 2 ** 20;

/** Why a text that was meant to be JSON is not. A YAML parser would often blame a line far from the fault. */
export function findJsonFault(text: string): { line: number; reason: string } | undefined {
  if (!LOOKS_LIKE_JSON.test(text) || /^(---|#|apiVersion:)/m.test(text)) return undefined;
  const { values, open, strayLine } = findValues(text);
  for (const { start, end, line } of [...values, ...(open ? [{ ...open, end: text.length }] : [])]) {
    const own = text.slice(start, end);
    const position = own.length > MAX_LENGTH_TO_SEARCH ? undefined : positionOfFault(own);
    if (position !== undefined && position < own.trimEnd().length)
      return {
        line: line + own.slice(0, position).split('\n').length - 1,
        reason: 'is not valid JSON here. Look for a missing or extra comma, bracket or quote.',
      };
  }
  if (open)
    return {
      line: open.line,
      reason: 'the JSON that starts here never ends. The file was cut off, or lacks a bracket or a quote.',
    };
  return strayLine === undefined
    ? undefined
    : { line: strayLine, reason: 'has text that is not JSON, beside some that is. Remove that text.' };
}

/** V8's message may quote the text, so only the position is taken from it. */
function positionOfFault(json: string): number | undefined {
  try {
    JSON.parse(json);
    return undefined;
  } catch (error) {
    const [, position] = / in JSON at position (\d+)/.exec(messageOf(error)) ?? [];
    return position === undefined ? undefined : Number(position);
  }
}

/** JSON.parse is many times faster than a YAML parser, but knows no lines: this finds them by counting brackets. */
function findValues(text: string): { values: Value[]; open?: Value; strayLine?: number } {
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
      // Files that were joined may each have a byte order mark.
      if (code > (SPACE ?? 0) && code !== BYTE_ORDER_MARK) return { values, strayLine: line };
    } else if (code === CLOSE_MAP || code === CLOSE_LIST) {
      if (depth-- === itemDepth) itemDepth = -1;
      if (depth > 0) continue;
      values.push({ ...value, end: at + 1 });
      value = undefined;
    }
  }
  return { values, open: value };
}

function endOfString(text: string, start: number): number {
  let at = start + 1;
  for (let code; at < text.length && (code = text.charCodeAt(at)) !== QUOTE;) at += code === BACKSLASH ? 2 : 1;
  return at;
}
