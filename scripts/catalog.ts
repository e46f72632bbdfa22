// Converts between the shipped attach-limit catalog and a table that is easy to edit. To refresh the catalog:
//
//   npm run --silent catalog -- export > limits.tsv
//   (bring the rows of one driver up to date with the files in its source column)
//   npm run --silent catalog -- import limits.tsv --read '2026-08-19, commit 429e202e'
//
// The import replaces the rows of each driver in the table. Patterns are tried in the order of the table.
import { readFileSync, writeFileSync } from 'node:fs';
import { program } from 'commander';
import type { CatalogData } from '../webhook/rules/attach-limit/catalog/index.js';

const DATA = new URL('../webhook/rules/attach-limit/catalog/data.json', import.meta.url);
const HEADER = 'driver\tinstance_type\tmax_attachments\tkind\tsource';
const KIND = /^(shared|dedicated|net|fixed|ceiling|default|fallback(-shared|-net)?)$/;

type Drivers = CatalogData['drivers'];
type Row = Drivers[string]['rows'][number];

const shipped = (JSON.parse(readFileSync(DATA, 'utf8')) as CatalogData).drivers;

function printTable(): void {
  const lines = Object.entries(shipped).flatMap(([driver, { rows, sources }]) =>
    rows.flatMap(({ types, max, kind }) =>
      types.split(' ').map((type) => [driver, type, max, kind, sources.join(' ')].join('\t')),
    ),
  );
  console.log([HEADER, ...lines].join('\n'));
}

function importTable(file: string, { read }: { read: string }): void {
  const [header, ...lines] = new TextDecoder().decode(readFileSync(file)).trimEnd().split(/\r?\n/);
  if (header !== HEADER) program.error(`${file}:1: expected the columns ${HEADER.replaceAll('\t', ', ')}`);
  const drivers: Drivers = {};
  for (const [index, line] of lines.entries()) {
    const [driver = '', type = '', figure = '', kind = '', source = ''] = line.split('\t');
    if (!driver || !/^\S+$/.test(type) || !/^\d+$/.test(figure) || !KIND.test(kind) || !source) {
      program.error(`${file}:${index + 2}: expected a driver, a type, a whole number, a known kind and a source`);
    }
    const entry = (drivers[driver] ??= { read, sources: [], rows: [] });
    entry.sources = [...new Set([...entry.sources, ...source.split(' ')])];
    // Patterns are tried in order, so each keeps a row of its own.
    const isPlain = (types: string): boolean => !/[*:]/.test(types);
    const row = entry.rows.find((r) => r.kind === kind && r.max === Number(figure) && isPlain(r.types + type));
    if (row) row.types += ` ${type.toLowerCase()}`;
    else entry.rows.push({ kind: kind as Row['kind'], max: Number(figure), types: type.toLowerCase() });
  }
  for (const [driver, entry] of Object.entries(drivers)) {
    if (JSON.stringify(entry.rows) === JSON.stringify(shipped[driver]?.rows))
      entry.read = shipped[driver]?.read ?? read;
  }
  writeFileSync(DATA, `${JSON.stringify({ drivers: { ...shipped, ...drivers } }, null, 2)}\n`);
}

program.command('export').description('print the catalog as a table').action(printTable);
program
  .command('import')
  .description("replace the rows of the table's drivers")
  .argument('<file>')
  .requiredOption('--read <text>', 'when, and at which commit, the sources were read')
  .action(importTable);
program.parse();
