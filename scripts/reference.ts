// `npm run reference` writes these pages of docs/reference from the definitions that they describe.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { isMap, parse, parseDocument } from 'yaml';
import { EXAMPLES, findingOf } from '../test/examples/index.js';
import { outputOf, repository, run } from '../test/support/run.js';
import { STOWAGE } from '../test/support/stowage.js';
import { parseConfig } from '../webhook/engine/index.js';
import { Metrics } from '../webhook/outputs/metrics.js';
import { DEFINITIONS, ruleOf } from '../webhook/rules/index.js';
import { groupBy } from '../webhook/util.js';
import { WritableView } from '../webhook/view/index.js';

const LABELS = { cause: 'named by explain', unchecked: 'admitted unchecked' };

const read = (path) => readFileSync(join(repository, path), 'utf8');
const table = (header, rows) =>
  [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
const code = (value) => (value === undefined ? '' : `\`${value}\``);

async function findings() {
  const entries = [];
  for (const [id, { severity, title }] of DEFINITIONS) {
    const label = EXAMPLES[id].label ?? LABELS[severity] ?? severity;
    entries.push({ id, paragraphs: [`**\`${id}\`** (${label}). ${title}.`, `> ${(await findingOf(id)).message}`] });
  }
  return [
    '# Findings',
    'Each finding has an example of its message. [The rules](../rules/README.md) explain the modes and the exceptions.',
    ...groupBy(entries, ruleOf).flatMap((ofRule) => [
      `## ${ruleOf(ofRule[0])}`,
      ...ofRule.flatMap(({ paragraphs }) => paragraphs),
    ]),
  ];
}

async function helpOf(...words) {
  const help = await outputOf(run([...STOWAGE, ...words, '--help']));
  const names = help.split('\nCommands:\n')[1]?.match(/(?<=^ {2})(?!help )[a-z-]+/gm) ?? [];
  const own =
    names.length > 0 && words.length > 0 ? [] : [`## ${['stowage', ...words].join(' ')}`, `\`\`\`text\n${help}\`\`\``];
  return [...own, ...(await Promise.all(names.map((name) => helpOf(...words, name)))).flat()];
}

async function commands() {
  const inputs = Object.entries(parse(read('action.yml')).inputs);
  return [
    '# Commands',
    'Other pages describe [what the commands read](inputs.md) and [what they print](outputs.md).',
    ...(await helpOf()),
    '## The GitHub Action',
    table(
      ['Input', 'Default', 'Meaning'],
      inputs.map(([name, input]) => [code(name), code(input.default), input.description]),
    ),
  ];
}

/** The parser gives a map the comment of its first key. A key without a comment is a heading for those below it. */
function describeValues(map, path, firstComment) {
  return map.items.flatMap(({ key, value }, index) => {
    const [name, comment] = [[...path, key.value], key.commentBefore ?? (index === 0 ? firstComment : undefined)];
    if (comment) return [[code(name.join('.')), code(JSON.stringify(value)), comment.replaceAll('\n', '').trim()]];
    if (!isMap(value) || value.items.length === 0) throw new Error(`values.yaml has no comment for ${name.join('.')}`);
    return describeValues(value, name, value.commentBefore);
  });
}

function chartValues() {
  const { contents } = parseDocument(read('manifests/chart/values.yaml'));
  return [
    '# Chart values',
    'The chart refuses a value that it does not know. Stowage checks the keys of [`config`](configuration.md) when it starts.',
    table(['Value', 'Default', 'Meaning'], describeValues(contents, [], contents.commentBefore)),
  ];
}

async function metrics() {
  const options = { cluster: { view: new WritableView() }, config: parseConfig(), certificateExpiry: () => undefined };
  const scrape = await new Metrics(options).render();
  const described = [...scrape.matchAll(/^# HELP (stowage_\w+) (.*)\n# TYPE \w+ (\w+)/gm)];
  const alerts = parse(read('manifests/chart/files/alerts.yaml')).groups.flatMap(({ rules }) => rules);
  return [
    '# Metrics and alerts',
    'The Node.js process metrics are served too. [Monitor Stowage](../tasks/monitor.md) shows how to collect them.',
    table(
      ['Metric', 'Type', 'Meaning'],
      described.map(([, name, help, type]) => [code(name), type, help]),
    ),
    table(
      ['Alert', 'After', 'Meaning'],
      alerts.map((each) => [code(each.alert), each.for ?? '', each.annotations.summary]),
    ),
  ];
}

const WRITERS = { findings, commands, 'chart-values': chartValues, metrics };

/** By its path in the repository, a function that renders each page. */
export const GENERATED_PAGES = Object.fromEntries(
  Object.entries(WRITERS).map(([name, write]) => {
    const path = `docs/reference/${name}.md`;
    const render = async () => {
      const text = ['<!-- `npm run reference` writes this page. -->', ...(await write())].join('\n\n');
      return format(text, { ...(await resolveConfig(join(repository, path))), filepath: path });
    };
    return [path, render];
  }),
);

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [path, render] of Object.entries(GENERATED_PAGES)) writeFileSync(join(repository, path), await render());
}
