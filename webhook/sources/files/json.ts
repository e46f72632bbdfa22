import { isMap } from '../../util.js';
import type { Parsed } from './text.js';

interface Span {
  start: number;
  end: number;
  line: number;
  /** The first line of each object in the value's `items`, or in the value if that is an array. */
  itemLines: number[];
}

/** Reads JSON values that follow each other, as `jq` prints them. Undefined if the text is anything else. */
export function parseJson(text: string): Parsed | undefined {
  const spans = findValues(text);
  if (!spans) return undefined;
  const documents: Parsed['documents'] = [];
  const lines = new Map<unknown, number>();
  for (const { start, end, line, itemLines } of spans) {
    const own = text.slice(start, end);
    let value: unknown;
    try {
      value = JSON.parse(own);
    } catch {
      return undefined;
    }
    documents.push({ value, line, text: own });
    const items = isMap(value) ? value.items : value;
    if (Array.isArray(items)) items.filter(isMap).forEach((item, index) => lines.set(item, itemLines[index] ?? line));
  }
  return { documents, lines };
}

/** JSON.parse is many times faster than a YAML parser, but knows no lines: this finds them by counting brackets. */
function findValues(text: string): Span[] | undefined {
  const spans: Span[] = [];
  let span: Span | undefined;
  let [line, depth, itemDepth] = [1, 0, -1];
  let isAfterItemsKey = false;

  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === ' ' || character === '\t' || character === '\r') continue;
    if (character === '\n') line++;
    else if (character === '{' || character === '[') {
      span ??= { start: at, end: at, line, itemLines: [] };
      if (character === '{' && depth === itemDepth) span.itemLines.push(line);
      if (character === '[' && (depth === 0 || (depth === 1 && isAfterItemsKey))) itemDepth = depth + 1;
      depth++;
    } else if (!span) return undefined;
    else if (character === '"') {
      if (depth === 1) isAfterItemsKey = text.startsWith('"items"', at);
      at = endOfString(text, at);
    } else if (character === '}' || character === ']') {
      if (depth-- === itemDepth) itemDepth = -1;
      if (depth > 0) continue;
      spans.push({ ...span, end: at + 1 });
      span = undefined;
    }
  }
  return span ? undefined : spans;
}

function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at;
}
