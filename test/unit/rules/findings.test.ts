import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MESSAGES_FILE, renderMessages } from '../../../scripts/messages.js';
import { RULES } from '../../../webhook/rules/index.js';

test('docs/messages.md is what `npm run messages` writes', async () => {
  expect(readFileSync(MESSAGES_FILE, 'utf8')).toBe(await renderMessages());
});

test("every finding's ID starts with the name of its rule", () => {
  for (const { name, findings } of RULES) {
    for (const id of Object.keys(findings)) expect(id).toMatch(new RegExp(`^${name}/[a-z-]+$`));
  }
});

// Pods and CSINodes keep these for as long as they live, so no later change may stop reading them.
test.each([
  '{"version":1,"local-volume":{"note":"n","claims":[{"claim":"c","volume":"v"}],"added":{"matchFields":[{"key":"metadata.name","operator":"In","values":["a"]}]}}}',
  '{"version":1,"attach-limit":{"note":"n","excluded":[{"key":"node.kubernetes.io/instance-type","values":["t"]}]}}',
  '{"version":1,"attach-limit":{"note":"n","capped":[{"driver":"a","cap":52,"reported":260},{"driver":"b","cap":3}]}}',
  '{"version":1,"ownership":{"note":"n"}}',
])('version 1 of stowage.dev/patched is read whole: %s', (json) => {
  const entries = RULES.map(({ name, record }) => [name, record?.entry.parse(json)]);
  expect({ version: 1, ...Object.fromEntries(entries) }).toEqual(JSON.parse(json));
});
