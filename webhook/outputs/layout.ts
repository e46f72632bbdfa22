import type { PrintedStep } from '../commands/explain/account.js';
import { NEARLY_FULL, printable, shorten, type Block, type Cell, type Section } from '../rules/index.js';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

/** A line of the report, not yet safe to print. */
export type Line = string | { text: string; style: Style };

/** The most rows of a list, so that a large cluster's report is as long as a small one's. */
export const MAX_ROWS = 7;
const MAX_ROWS_OF_LONG_TABLE = 20;
const BAR_WIDTH = 20;

export function listed(items: readonly string[], most: number = MAX_ROWS): Line[] {
  return [...items.slice(0, most), ...countRest(items.length - most)];
}

function countRest(rest: number): Line[] {
  return rest > 0 ? [{ text: `... and ${rest} more; -o json lists all`, style: 'dim' }] : [];
}

/** Aligned columns, with numbers to the right. A row takes the colour of its bar. */
function table(header: string[], rows: Cell[][]): Line[] {
  const textOf = (cell: Cell): string =>
    typeof cell === 'object' ? bar(cell.fullness) : shorten(printable(String(cell)));
  const texts = [header, ...rows].map((row) => row.map(textOf));
  const pads = header.map((_, column) => {
    const width = Math.max(...texts.map((row) => row[column]?.length ?? 0));
    const isNumeric = rows.some((row) => typeof row[column] === 'number');
    return (text: string) => (isNumeric ? text.padStart(width) : text.padEnd(width));
  });
  return texts.map((row, index) => {
    const text = pads
      .map((pad, column) => pad(row[column] ?? ''))
      .join('  ')
      .trimEnd();
    const { fullness = 0 } = rows[index - 1]?.find((cell) => typeof cell === 'object') ?? {};
    if (index === 0) return { text, style: 'dim' };
    return fullness >= NEARLY_FULL ? { text, style: fullness >= 1 ? 'red' : 'yellow' } : text;
  });
}

/** Looks full only when the node is, and empty only when it is. */
function bar(fullness: number): string {
  if (fullness < 0) return '';
  const filled = Math.min(Math.max(Math.floor(fullness * BAR_WIDTH), Math.sign(fullness)), BAR_WIDTH);
  return `[${'#'.repeat(filled).padEnd(BAR_WIDTH, '.')}]${fullness > 1 ? ' over' : ''}`;
}

export function indented(lines: Line[]): Line[] {
  return lines.map((line) => (typeof line === 'string' ? line && `  ${line}` : { ...line, text: `  ${line.text}` }));
}

export function endingWith(lines: Line[], remedy: string | undefined): Line[] {
  return lines.length > 0 && remedy ? [...lines, { text: `=> ${remedy}`, style: 'cyan' }] : lines;
}

/** A part of the report. One that is optional is left out when it is empty, since most clusters have no use for it. */
export interface Part {
  title: string;
  body: Line[];
  isOptional?: true;
}

/** The parts that have nothing to say share the last line. */
export function layOutParts(parts: Part[]): Line[] {
  const empty = parts
    .filter(({ body, isOptional }) => body.length === 0 && !isOptional)
    .map(({ title }) => title.replace(/^./, (first) => first.toLowerCase()));
  return [
    ...parts.flatMap(({ title, body }): Line[] =>
      body.length > 0 ? ['', { text: title, style: 'bold' }, ...indented(body)] : [],
    ),
    ...(empty.length > 0
      ? ['', { text: `These sections are empty: ${empty.join('; ')}.`, style: 'dim' } as const]
      : []),
  ];
}

function hasLines(block: Block): boolean {
  return ('rows' in block ? block.rows : 'items' in block ? block.items : block.verbatim).length > 0;
}

export function layOutSection({ title, blocks, isOptional }: Section): Part {
  const body = blocks.flatMap((block, index) => {
    if ('verbatim' in block) return block.verbatim;
    if ('items' in block) return endingWith(listed(block.items), block.remedy);
    if (block.rows.length === 0) return [];
    const most = block.isLong ? MAX_ROWS_OF_LONG_TABLE : MAX_ROWS;
    const lines = [...table(block.header, block.rows.slice(0, most)), ...countRest(block.rows.length - most)];
    return endingWith(blocks.slice(0, index).some(hasLines) ? ['', ...lines] : lines, block.remedy);
  });
  return { title, body, isOptional };
}

export function numbered(steps: PrintedStep[]): Line[] {
  return steps.flatMap(({ text, command }, index) => [`  ${index + 1}. ${text}`, ...commandLine(command, '     ')]);
}

export function commandLine(command: string | undefined, indent: string): Line[] {
  return command ? [{ text: `${indent}$ ${command}`, style: 'cyan' }] : [];
}
