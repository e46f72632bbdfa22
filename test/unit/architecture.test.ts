import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { DEFINITIONS, RULES } from '../../webhook/rules/index.js';
import { KINDS, WATCHED_KINDS } from '../../webhook/view/index.js';
import { ADAPTERS, INTERMEDIATE_OWNERS, TEMPLATE_HOLDERS } from '../../webhook/workloads/index.js';
import { parseObjects } from '../support/manifests.js';
import { repository } from '../support/run.js';

const read = (file) => readFileSync(join(repository, file), 'utf8');
const sources = ['webhook', 'certs'].flatMap((folder) =>
  readdirSync(join(repository, folder), { recursive: true })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => join(folder, name)),
);

function importsOf(file, pattern = /(?:from |import\()'(\.[^']+)\.js'/g) {
  return [...read(file).matchAll(pattern)].map(([, path]) => join(dirname(file), `${path}.ts`));
}

test('no import leads in a circle, not even one of types', () => {
  const finished = new Set();
  function visit(file, trail) {
    expect(trail).not.toContain(file);
    if (!finished.has(file)) for (const next of importsOf(file)) visit(next, [...trail, file]);
    finished.add(file);
  }
  for (const file of sources) visit(file, []);
  expect(sources.flatMap((file) => importsOf(file)).length).toBeGreaterThan(sources.length);
});

test('no source outside webhook/rules names a rule or a finding', () => {
  // Some are plain words too, so a name counts only as a whole string or a folder, and two only before a slash.
  const names = RULES.map(({ name }) => (['claim', 'data'].includes(name) ? `${name}(?=/)` : name)).join('|');
  const pattern = new RegExp(`['"\`/](${names})['"\`/]|${[...DEFINITIONS.keys()].join('|')}`);
  const naming = sources.filter((file) => pattern.test(read(file)));
  expect(naming).toContain('webhook/rules/index.ts');
  expect(naming.filter((file) => !file.startsWith('webhook/rules/'))).toEqual([]);
});

test('the sidecar loads neither the view nor a rule', () => {
  const loaded = new Set(['webhook/cli/main.ts', 'webhook/cli/chown.ts']);
  for (const file of loaded) {
    for (const next of importsOf(file, /^(?:import|export) (?!type)[^;]*from '(\.[^']+)\.js'/gm)) loaded.add(next);
  }
  expect([...loaded].filter((file) => !/^webhook\/(cli|chown)\//.test(file)).sort()).toEqual([
    'webhook/rules/wording.ts',
    'webhook/util.ts',
  ]);
});

describe('the shipped manifests follow the registries', () => {
  const objects = parseObjects(read('manifests/install.yaml'));
  const expand = (rules, field) =>
    rules.flatMap((rule) =>
      rule.apiGroups.flatMap((group) =>
        rule.resources.flatMap((plural) => rule[field].map((verb) => `${verb} ${group}/${plural}`)),
      ),
    );
  const each = (verbs, { group, plural }) => verbs.map((verb) => `${verb} ${group}/${plural}`);

  test('the ClusterRole grants what the watched kinds and the workload kinds need, and no more', () => {
    const { rules } = objects.find(({ kind, metadata }) => kind === 'ClusterRole' && metadata.name === 'stowage');
    // The webhook configurations are for the certificates.
    const granted = expand(
      rules.filter(({ apiGroups }) => apiGroups[0] !== 'admissionregistration.k8s.io'),
      'verbs',
    );
    const needed = [
      ...WATCHED_KINDS.flatMap((kind) => each(['list', 'watch', ...(kind.verbs ?? [])], kind)),
      ...[...INTERMEDIATE_OWNERS, ...TEMPLATE_HOLDERS].flatMap((kind) => each(['get'], kind)),
      'create /pods/eviction',
      'patch /persistentvolumes/status',
    ];
    expect(granted.sort()).toEqual([...new Set(needed)].sort());
    expect(rules.find(({ resources }) => resources.includes('configmaps')).resourceNames).toHaveLength(1);
  });

  const rulesOf = (name) =>
    objects.flatMap(({ webhooks = [] }) => webhooks).find((webhook) => webhook.name === name).rules;

  test.each([
    ['workloads.stowage.dev', ADAPTERS.filter(({ isCustom }) => !isCustom)],
    ['operators.stowage.dev', ADAPTERS.filter(({ isCustom }) => isCustom)],
  ])('%s is called for each of its kinds and their versions, and no other', (name, adapters) => {
    expect(expand(rulesOf(name), 'operations').sort()).toEqual(
      adapters.flatMap((adapter) => each(['CREATE', 'UPDATE'], adapter)).sort(),
    );
    expect(expand(rulesOf(name), 'apiVersions').sort()).toEqual(
      adapters.flatMap((adapter) => each(adapter.versions ?? ['v1'], adapter)).sort(),
    );
  });

  test('the scale webhook is called for the kinds that can be scaled', () => {
    const needed = ADAPTERS.flatMap(({ isScalable, group, plural }) =>
      isScalable ? `UPDATE ${group}/${plural}/scale` : [],
    );
    expect(expand(rulesOf('scale.stowage.dev'), 'operations').sort()).toEqual(needed.sort());
  });

  test('the reader role lists what the commands read, and can change nothing', () => {
    const { rules } = objects.find(({ metadata }) => metadata.name === 'stowage-reader');
    const listed = [...KINDS, ...ADAPTERS, ...INTERMEDIATE_OWNERS, ...TEMPLATE_HOLDERS].flatMap((kind) =>
      each(['list'], kind),
    );
    const forTheConfig = ['get apps/deployments', 'list admissionregistration.k8s.io/validatingwebhookconfigurations'];
    expect(expand(rules, 'verbs').sort()).toEqual([...new Set(listed), ...forTheConfig].sort());
  });
});
