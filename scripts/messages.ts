// Writes the reference of findings in docs/messages.md from the rules' definitions, and what they say of test/examples.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { EXAMPLES, findingOf } from '../test/examples/index.js';
import { DEFINITIONS, ruleOf } from '../webhook/rules/index.js';
import { groupBy } from '../webhook/util.js';

export const MESSAGES_FILE = fileURLToPath(new URL('../docs/messages.md', import.meta.url));
const MARKER = '<!-- `npm run messages` writes the rest of this page. -->';

const LABELS: Record<string, string> = { cause: 'named by explain', unchecked: 'admitted unchecked' };

export async function renderMessages(): Promise<string> {
  const [introduction] = readFileSync(MESSAGES_FILE, 'utf8').split(MARKER);
  const entries = [];
  for (const [id, { severity, title }] of DEFINITIONS) {
    const { message } = await findingOf(id);
    const label = EXAMPLES[id].label ?? LABELS[severity] ?? severity;
    entries.push({ id, paragraphs: [`**\`${id}\`** (${label}). ${title}.`, `> ${message}`] });
  }
  const sections = groupBy(entries, ruleOf).flatMap((ofRule) => [
    `## ${ruleOf(ofRule[0])}`,
    ...ofRule.flatMap(({ paragraphs }) => paragraphs),
  ]);
  const options = { ...(await resolveConfig(MESSAGES_FILE)), filepath: MESSAGES_FILE };
  return format([introduction, MARKER, ...sections].join('\n\n'), options);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(MESSAGES_FILE, await renderMessages());
