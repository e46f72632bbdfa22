import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FINDING_DOCS, RULES } from '../../webhook/rules/index.js';
import { repository } from '../support/run.js';

test('the docs explain every finding ID, and no other', () => {
  const rows = readFileSync(join(repository, 'docs/messages.md'), 'utf8').matchAll(/^\| `([a-z-]+\/[a-z-]+)`/gm);
  expect([...rows].map(([, id]) => id).sort()).toEqual(Object.keys(FINDING_DOCS).sort());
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
