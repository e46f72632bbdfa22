// Turns an operation of a JSON Patch into the smallest change of the YAML or JSON text that has the same effect.
import type { Operation } from 'fast-json-patch';
import {
  isAlias,
  isMap,
  isScalar,
  isSeq,
  visit,
  type Document,
  type Pair,
  type ParsedNode,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import { isMap as isPlainMap } from '../../util.js';

export interface Splice {
  start: number;
  end: number;
  text: string;
}

/** Its message says why the text cannot be changed, as a clause. */
export class CannotEdit extends Error {}

type MapNode = YAMLMap.Parsed;
type Entry = Pair<ParsedNode, ParsedNode | null>;

const SHARED = 'the field is shared through a YAML anchor';
/** Anything else needs quotes in some YAML parser. */
const PLAIN = /^(?!(y|n|yes|no|on|off|true|false|null)$)[a-z][\w./-]*$/i;

export class Editor {
  private readonly lineEnd: string;

  constructor(private readonly source: string) {
    this.lineEnd = /\r?\n/.exec(source)?.[0] ?? '\n';
  }

  /** `root` is the object's map. `has` says whether the parsed object has a path, as it may through a merge key. */
  spliceFor(operation: Operation, document: Document.Parsed, root: MapNode, has: (path: string[]) => boolean): Splice {
    const path = operation.path
      .split('/')
      .slice(1)
      .map((part) => part.replaceAll('~1', '/').replaceAll('~0', '~'));
    const aliased = new Set<string>();
    visit(document, { Alias: (_, { source }) => void aliased.add(source) });
    const own = (node: ParsedNode | null | undefined): ParsedNode => {
      if (!node || isAlias(node) || aliased.has(node.anchor ?? '')) throw new CannotEdit(SHARED);
      return node;
    };
    const trail = [own(root)];
    for (const part of path.slice(0, -1)) trail.push(own(childOf(trail.at(-1), part)));
    const [parent, key = ''] = [trail.at(-1), path.at(-1)];
    const target = childOf(parent, key);

    if (operation.op === 'remove' && isSeq(parent) && target) {
      // Two items that are alike by their defaults may differ in the cluster.
      if (this.source.slice(parent.range[0], parent.range[1]).includes('${'))
        throw new CannotEdit('the list has a variable');
      visit(target, {
        Node(_, node) {
          if (!isAlias(node)) own(node as ParsedNode);
        },
      });
      return this.remove(parent, Number(key));
    }
    if (!('value' in operation) || !isMap(parent)) throw new CannotEdit('the file has another structure there');
    const value: unknown = operation.value;
    const isJson =
      isScalar(parent.items[0]?.key ?? root.items[0]?.key) &&
      this.source[root.items[0]?.key.range[0] ?? 0] === '"' &&
      root.flow === true;
    if (target) return this.replace(own(target), value, isJson);
    if (has(path)) throw new CannotEdit(SHARED);
    return parent.flow ? this.addToFlow(parent, key, value, isJson) : this.addToBlock(parent, key, value, root);
  }

  private replace({ range: [start, end], ...node }: ParsedNode, value: unknown, isJson: boolean): Splice {
    const old = this.source.slice(start, end);
    if (old.includes('${')) throw new CannotEdit('the field is a variable');
    if ('items' in node || /^[|>]/.test(old)) throw new CannotEdit('the field is not a plain value');
    const quote = typeof value === 'string' && PLAIN.test(value) ? /^["']/.exec(old)?.[0] : undefined;
    const text = quote ? `${quote}${String(value)}${quote}` : inline(value, isJson);
    if (old) return { start, end, text };
    // An empty value begins after the spaces that follow its colon, where a comment may begin too.
    const colon = this.source.lastIndexOf(':', start) + 1;
    return { start: colon, end: colon, text: ` ${text}` };
  }

  private addToFlow({ items, range }: MapNode, key: string, value: unknown, isJson: boolean): Splice {
    const [last, text] = [items.at(-1), `${inline(key, isJson)}: ${inline(value, isJson)}`];
    if (!last) return { start: range[0] + 1, end: range[0] + 1, text };
    const [at, indent] = [(last.value ?? last.key).range[1], this.beforeOnLine(last.key.range[0])];
    return { start: at, end: at, text: `,${indent.trim() ? ' ' : this.lineEnd + indent}${text}` };
  }

  private addToBlock({ items }: MapNode, key: string, value: unknown, root: MapNode): Splice {
    const indent = ' '.repeat(this.columnOf(items[0]));
    const lines = blockLines(key, value, this.stepIn(root)).map((line) => indent + line);
    // After a value on one line nothing is left to doubt where its entry ends, as it is after a comment or a block.
    const simple = items.findLast(
      ({ key: { range }, value: each }) =>
        each && each.range[1] > each.range[0] && !/\n/.test(this.source.slice(range[0], each.range[1])),
    );
    if (simple?.value) {
      const at = this.endOfLine(simple.value.range[1]);
      return { start: at, end: at, text: lines.map((line) => this.lineEnd + line).join('') };
    }
    const at = items[0]?.key.range[0] ?? 0;
    return { start: at, end: at, text: [...lines, indent].join(this.lineEnd).slice(indent.length) };
  }

  private remove({ items, flow }: YAMLSeq.Parsed, index: number): Splice {
    const [previous, item] = [items[index - 1], items[index] as ParsedNode];
    const last = this.endOfContent(item);
    if (flow && previous) {
      if (this.source.slice(previous.range[1], last).includes('#')) throw new CannotEdit('a comment is in the way');
      return { start: previous.range[1], end: last, text: '' };
    }
    const after = previous ? this.endOfContent(previous) : 0;
    // Only spaces and comments are between one item and the dash of the next.
    const dash = after + (/^(\s|#.*)*/.exec(this.source.slice(after, item.range[0]))?.[0].length ?? 0);
    const indent = this.beforeOnLine(dash);
    if (flow || !previous || indent.trim() || this.source[dash] !== '-')
      throw new CannotEdit('the file has another structure there');
    const [start, end] = [dash - indent.length, this.endOfLine(last)];
    const comments = this.source.slice(start, end).match(/(?<=^|[ \t])#[^\r\n]*/gm) ?? [];
    const lineEnd = /\r?\n$/.exec(this.source.slice(start - 2, start))?.[0] ?? '';
    return { start: start - lineEnd.length, end, text: comments.map((each) => lineEnd + indent + each).join('') };
  }

  /** A block collection's own range runs on over the comments and the line end after it. */
  private endOfContent(node: ParsedNode): number {
    const last = isMap(node) && !node.flow ? node.items.at(-1) : undefined;
    return last
      ? this.endOfContent(last.value?.range[0] === last.value?.range[1] ? last.key : (last.value ?? last.key))
      : node.range[1];
  }

  /** How far the file indents a map within a map. */
  private stepIn({ items }: MapNode): number {
    const nested = items.find(({ value }) => isMap(value) && !value.flow);
    return nested && isMap(nested.value) ? this.columnOf(nested.value.items[0]) - this.columnOf(nested) : 2;
  }

  private columnOf(entry: Entry | undefined): number {
    return this.beforeOnLine(entry?.key.range[0] ?? 0).length;
  }

  private beforeOnLine(at: number): string {
    return this.source.slice(this.source.lastIndexOf('\n', at - 1) + 1, at);
  }

  private endOfLine(at: number): number {
    const next = this.source.indexOf('\n', at);
    return next < 0 ? this.source.length : next - Number(this.source[next - 1] === '\r');
  }
}

/** Of two equal keys, kubectl takes the last. */
export function childOf(node: ParsedNode | null | undefined, part: string): ParsedNode | null | undefined {
  if (isSeq(node)) return node.items[Number(part)];
  return isMap(node) ? node.items.findLast(({ key }) => isScalar(key) && key.value === part)?.value : undefined;
}

function inline(value: unknown, isJson: boolean): string {
  if (!isPlainMap(value))
    return typeof value === 'string' && PLAIN.test(value) && !isJson ? value : JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([key, each]) => `${inline(key, isJson)}: ${inline(each, isJson)}`)
    .join(', ')}}`;
}

function blockLines(key: string, value: unknown, step: number): string[] {
  if (!isPlainMap(value)) return [`${inline(key, false)}: ${inline(value, false)}`];
  const inner = Object.entries(value).flatMap(([name, each]) => blockLines(name, each, step));
  return [`${inline(key, false)}:`, ...inner.map((line) => ' '.repeat(step) + line)];
}
