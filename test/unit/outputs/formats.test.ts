import { join } from 'node:path';
import { parseXml } from '@rgrove/parse-xml';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Engine } from '../../../webhook/engine/index.js';
import { formatGithub } from '../../../webhook/outputs/check/github.js';
import { formatJson } from '../../../webhook/outputs/check/json.js';
import { formatJunit } from '../../../webhook/outputs/check/junit.js';
import { repositoryRoot } from '../../../webhook/outputs/check/repository.js';
import { formatSarif } from '../../../webhook/outputs/check/sarif.js';
import { formatText } from '../../../webhook/outputs/check/text.js';
import { painter } from '../../../webhook/outputs/terminal.js';
import * as make from '../../support/objects.js';
import { applyPatch } from '../../support/webhook.js';
import { check, fileOf, folderOf, runOn } from '../../support/commands.js';

const { claim, ephemerals, pod, workload } = make;
const ONE_OF_EACH = [
  claim('data', { size: '1Ti' }),
  workload('Deployment', 'patched', {
    strategy: { type: 'Recreate' },
    pod: { claims: ['data'], securityContext: { fsGroup: 1, runAsUser: 1 } },
  }),
  pod('warned', { claims: ['absent'] }),
  pod('denied', { volumes: ephemerals(4) }),
  pod('unreadable', { nodeSelector: { gpu: true } }),
  { apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' } },
];
const elementsOf = ({ children }) => children.filter(({ type }) => type === 'element');
const suiteOf = (run) => elementsOf(parseXml(formatJunit(run).join('\n')).root)[0];

it('prints each object with its place, findings and diff, then a summary', async () => {
  const run = await runOn(ONE_OF_EACH);
  const lines = formatText(run, painter(false)).map((line) =>
    line.replace(run.results[0].place.file, 'f').replace(/^( {4}[^:]+): .* \[/, '$1: ['),
  );
  expect(lines).toEqual([
    'used         f:2  PersistentVolumeClaim default/data',
    'admitted     f:4  Deployment default/patched',
    '    patch for its pods: [ownership/on-root-mismatch]',
    '        spec:',
    '          securityContext:',
    '      +     fsGroupChangePolicy: OnRootMismatch',
    'admitted     f:6  Pod default/warned',
    '    warning: [attach-limit/missing-claims]',
    'DENIED       f:8  Pod default/denied',
    '    error: [attach-limit/exceeded]',
    'ERROR        f:10  Pod default/unreadable',
    '    error: [stowage/unreadable]',
    '',
    'Not checked: Service (1).',
    '2 admitted (1 patched, 1 with warnings), 1 denied, 1 error, 1 used to judge the others, 1 not checked. The check is incomplete.',
  ]);
  expect(formatText(run, painter(true))).toContainEqual(expect.stringContaining('\x1b[31mDENIED'));
});

it('shows a change inside a list, and gives a JSON Patch that fits the manifest', async () => {
  const affinity = make.requiring(make.term(make.isIn(make.HOSTNAME, 'a', 'b')));
  const manifest = pod('app', { claims: ['data'], affinity });
  const [{ diff, patch }] = (await check([manifest], { more: make.localClaim('data', [make.byNodeName('b')]) }))
    .results;
  expect(diff.slice(4)).toEqual([
    '          nodeSelectorTerms:',
    '            - # item 1',
    '+             matchFields:',
    '+               - key: metadata.name',
    '+                 operator: In',
    '+                 values:',
    '+                   - b',
  ]);
  expect(make.termsOf(applyPatch(manifest, patch))).toEqual([
    { ...make.termsOf(manifest)[0], ...make.byNodeName('b') },
  ]);
});

describe.each([false, true])('with strict %s', (strict) => {
  it('JUnit passes only what was admitted', async () => {
    const suite = suiteOf(await runOn(ONE_OF_EACH, { strict }));
    const warned = strict ? 'failure' : 'system-out';
    const bodies = elementsOf(suite).map((each) => elementsOf(each)[0].name);
    expect(bodies).toEqual(['skipped', 'system-out', warned, 'failure', 'error', 'skipped']);
    expect(suite.attributes).toMatchObject({ tests: '6', failures: strict ? '2' : '1', errors: '1', skipped: '2' });
  });

  it('SARIF has a result for each finding, and for a broken file', async () => {
    const paths = [fileOf(ONE_OF_EACH), 'no such#file.yaml'];
    const { version, runs } = JSON.parse(formatSarif(await runOn(undefined, { paths, strict }), '1.2.3'));
    const [{ results, tool, invocations }] = runs;
    const places = results.map(({ locations }) => locations[0].physicalLocation);
    expect(results.map(({ level, ruleId }, n) => `${places[n].region.startLine} ${level} ${ruleId}`)).toEqual([
      '4 note ownership/on-root-mismatch',
      `6 ${strict ? 'error' : 'warning'} attach-limit/missing-claims`,
      '8 error attach-limit/exceeded',
      '10 error stowage/unreadable',
      '1 error stowage/unreadable',
    ]);
    expect(places.at(-1).artifactLocation.uri).toBe('no%20such%23file.yaml');
    expect(new Set(tool.driver.rules.map(({ id }) => id))).toEqual(new Set(results.map(({ ruleId }) => ruleId)));
    expect([version, invocations[0].executionSuccessful]).toEqual(['2.1.0', true]);
    expect(invocations[0].exitCode).toBe(2);
    expect(invocations[0].toolExecutionNotifications[0].message.text).toBe('Service web: not checked.');
  });
});

it('says when nothing was judged, and gives the other kinds one line', async () => {
  const others = ['Rollout', 'ConfigMap', 'ConfigMap'].map((kind) => ({ apiVersion: 'x.io/v1', kind }));
  const run = await runOn(undefined, { paths: [folderOf({ 'a.yaml': others, 'values.yaml': 'a: 1' })] });
  const nothing = 'Nothing was judged: the input has no pod or workload that the webhook would review.';
  const summary = [
    'Not checked: ConfigMap (2), Rollout (1) and other YAML (1).',
    `0 admitted, 0 denied, 4 not checked. ${nothing}`,
  ];
  expect(formatText(run, painter(false))).toEqual(summary);
  expect(formatGithub(run)).toEqual([`::warning title=Stowage::${nothing}`, ...summary]);
});

it("annotates each finding and error, at the file's path within the repository", async () => {
  const checkout = folderOf({ '.git': 'gitdir: elsewhere', 'app/a,b:100%.yaml': ONE_OF_EACH });
  const run = await runOn(undefined, { paths: [join(checkout, 'app'), fileOf('a: [')] });
  const repository = repositoryRoot(join(checkout, 'app'));
  const lines = formatGithub(run, repository);
  const file = 'file=app/a%2Cb%3A100%25.yaml';
  expect(lines.slice(0, -2).map((line) => line.split('::')[1])).toEqual([
    `notice ${file},line=4,title=Stowage ownership/on-root-mismatch`,
    `warning ${file},line=6,title=Stowage attach-limit/missing-claims`,
    `error ${file},line=8,title=Stowage attach-limit/exceeded`,
    `error ${file},line=10,title=Stowage stowage/unreadable`,
    'error title=Stowage stowage/unreadable',
  ]);
  expect(lines[2]).toContain('::app/a,b:100%25.yaml:8: Pod default/denied: attach-limit: needs 4');
  expect(formatSarif(run, '1', repository)).toContain('"uri": "app/a%2Cb%3A100%25.yaml"');
  expect(formatJunit(run, repository).join()).toContain(' file="app/a,b:100%.yaml"');
});

it('puts a finding on the line of its field, or of the object if it names none', async () => {
  const finding = {
    id: 'attach-limit/exceeded',
    text: 'too many.',
    effect: 'denied',
    object: { kind: 'Pod' },
    field: [],
    steps: [],
  };
  const findings = [{ ...finding, field: ['spec', 'volumes', 1, 'ephemeral'] }, finding];
  const admit = vi.spyOn(Engine.prototype, 'admit').mockResolvedValue({ findings });
  onTestFinished(() => admit.mockRestore());
  const run = await runOn(
    '---\napiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  volumes:\n  - name: a\n  - name: b',
  );

  expect(JSON.parse(formatJson(run)).results[0].findings.map(({ line }) => line)).toEqual([8, 2]);
  expect(formatSarif(run, '1').match(/(?<="startLine": )\d+/g)).toEqual(['8', '2']);
  expect(
    formatGithub(run, '/')
      .join()
      .match(/(?<=,line=)\d+/g),
  ).toEqual(['8', '2']);
  const error = '    error: attach-limit: too many. [attach-limit/exceeded]';
  expect(formatText(run, painter(false)).slice(1, 5)).toEqual([
    error,
    `      at ${run.results[0].place.file}:8`,
    error,
    '',
  ]);
});

it("starts no command of a CI runner with a user's text", async () => {
  const name = 'a\n::stop-commands::x%0A##[error]##vso[task.complete]';
  const manifests = [pod(name, { claims: ['absent'] }), { apiVersion: 'x.io/v1', kind: '##[error]\n::error::' }];
  const run = await runOn(undefined, { paths: [fileOf(manifests, '##[error]\n.yaml')] });
  const [annotation, ...plain] = formatGithub(run, '/').join('\n').split('\n');
  expect(annotation).toMatch(/^::warning [^:]+::.*a\\u000a::stop-commands::x%250A##/);
  expect([...plain, ...formatText(run, painter(false))].join('\n')).not.toMatch(/^\s*::|##(vso)?\[/m);
});

it('keeps a hostile name text in every format', async () => {
  const name = '\x1b[2J\n::error::\x9b\u202e\ud800\uffff]]><a b="&">[x](y){0}';
  const shown = String.raw`\u001b[2J\u000a::error::\u009b\u202e\ud800\uffff]]><a b="&">[x](y){0}`;
  const json = JSON.stringify(pod(name, { claims: [name] }));
  const run = await runOn(undefined, { paths: [fileOf(json, 'a\x1b\n.json')] });
  const [text, junit] = [formatText(run, painter(false)), formatJunit(run)].map((lines) => lines.join('\n'));
  const [asJson, sarif] = [formatJson(run), formatSarif(run, '1')];

  for (const output of [text, junit, asJson, sarif]) expect(output).not.toMatch(/[^\n -~]|^::/m);
  expect(text).toContain(shown);
  expect(elementsOf(suiteOf(run))[0].attributes.name).toBe(`Pod default/${shown}`);
  expect(JSON.parse(asJson).results[0].name).toBe(name);
  expect(JSON.parse(sarif).runs[0].results[0].message.text).toContain('[x] (y){{0}}');
});
