// Writes the reference of findings in docs/messages.md from the rules' own definitions.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { DEFINITIONS, ruleOf } from '../webhook/rules/index.js';
import { groupBy } from '../webhook/util.js';

export const MESSAGES_FILE = fileURLToPath(new URL('../docs/messages.md', import.meta.url));
const MARKER = '<!-- `npm run messages` writes the rest of this page. -->';

export async function renderMessages(): Promise<string> {
  const [introduction] = readFileSync(MESSAGES_FILE, 'utf8').split(MARKER);
  const findings = [...DEFINITIONS].map(([id, doc]) => ({ id, ...doc }));
  const sections = groupBy(findings, ruleOf).flatMap((ofRule) => [
    `## ${ruleOf(ofRule[0])}`,
    ...ofRule.flatMap(({ id, effect, title, example }) => [
      `**\`${id}\`** (${effect}). ${title}.`,
      `> ${ruleOf({ id })}: ${example} [${id}]`,
    ]),
  ]);
  const options = { ...(await resolveConfig(MESSAGES_FILE)), filepath: MESSAGES_FILE };
  return format([introduction, MARKER, ...sections].join('\n\n'), options);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(MESSAGES_FILE, await renderMessages());
