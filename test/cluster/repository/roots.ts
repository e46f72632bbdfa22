// Kustomizations and charts, built with the real kubectl and helm.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'vitest';
import { parse } from 'yaml';
import { documents, fileOf, folderOf, SMALL_CLUSTER } from '../../support/commands.js';
import { claim, ephemerals, namespace, pod, storageClass, workload } from '../../support/objects.js';
import { outputOf, repository, run } from '../../support/run.js';

const tools = (await outputOf(run(['test/lab/tools']))).trim();
const MAIN = join(repository, 'dist/webhook/cli/main.js');
const stowageIn = (folder, args, path = tools) =>
  run(['env', '-C', folder, `PATH=${path}`, process.execPath, MAIN, ...args]);

/** Each result that says something, as `root: file:line verdict ids`. */
async function checkIn(folder, flags = [], path?) {
  const cluster = fileOf([SMALL_CLUSTER, namespace('dev'), namespace('prod')]);
  const { stdout } = await stowageIn(folder, ['check', '.', '--cluster', cluster, '-o', 'json', ...flags], path);
  const { results } = JSON.parse(stdout);
  const said = results.filter(({ verdict }) => !['used', 'not-checked'].includes(verdict));
  const line = ({ root = '', file, line, verdict, findings }) =>
    [`${root}:`, [file, line].filter(Boolean).join(':'), verdict, ...findings.map(({ id }) => id)].join(' ');
  return Object.assign(said.map(line), { results: said });
}
const linesIn = async (...args) => [...(await checkIn(...args))];

const placeless = (object) => ({ ...object, metadata: { name: object.metadata.name } });
const web = placeless(workload('Deployment', 'web', { pod: { claims: ['data'] } }));
const OVERLAYS = {
  'base/kustomization.yaml': 'resources: [web.yaml]',
  'base/web.yaml': [{ apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' } }, web],
  'dev/kustomization.yaml': 'resources: [../base]\nnamespace: prod\npatches: [path: recreate.yaml]',
  'dev/recreate.yaml': [{ ...web, spec: { strategy: { type: 'Recreate' } } }],
  'prod/kustomization.yml': 'resources: [../base, data.yaml]\nnamespace: prod',
  'prod/data.yaml': [placeless(claim('data'))],
};
const CHART = {
  'chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0',
  'chart/values.yaml': 'name: web',
  'chart/templates/web.yaml': documents(placeless(claim('data')), web).replaceAll('"web"', '{{ quote .Values.name }}'),
};

describe.concurrent('a repository', () => {
  it('has each overlay judged apart, at its source file, and no base or patch alone', async ({ expect }) => {
    expect(await linesIn(folderOf(OVERLAYS))).toEqual([
      'dev: base/web.yaml:4 admitted attach-limit/missing-claims',
      'prod: base/web.yaml:4 admitted sharing/rollout',
    ]);
  });

  it('has a chart rendered with its defaults, and its findings in its templates', async ({ expect }) => {
    expect(await linesIn(folderOf(CHART))).toEqual(['chart: chart/templates/web.yaml admitted sharing/rollout']);
  });

  it('may keep its classes and claims in other roots than its workloads', async ({ expect }) => {
    const app = { 'app/kustomization.yaml': 'resources: [a.yaml]', 'app/a.yaml': [pod('a', { claims: ['data'] })] };
    const storage = {
      'claims/kustomization.yaml': 'resources: [a.yaml]',
      'claims/a.yaml': [claim('data', { storageClassName: 'new' })],
      'class.yaml': [storageClass('new')],
    };
    expect(await linesIn(folderOf(app))).toEqual(['app: app/a.yaml:2 admitted attach-limit/missing-claims']);
    expect(await linesIn(folderOf({ ...app, ...storage }))).toEqual(['app: app/a.yaml:2 admitted']);
  });

  it('loses only the root that cannot be built, with an error that says what to do', async ({ expect }) => {
    const { results } = await checkIn(
      folderOf({
        'absent/kustomization.yaml': 'resources: [absent.yaml]',
        'needs-values/Chart.yaml': CHART['chart/Chart.yaml'],
        'needs-values/templates/a.yaml': '{{ required "set a name" .Values.name }}',
        'plugin/kustomization.yaml': 'helmCharts: [{ name: shop }]',
        'pod.yaml': [pod('large', { volumes: ephemerals(4) })],
      }),
    );
    expect(results.map(({ file, message }) => `${file} ${message}`)).toEqual([
      expect.stringMatching(/^pod.yaml .*attach-limit/),
      expect.stringMatching(/^absent Kustomize cannot build it: .*absent.yaml.*--exclude/),
      expect.stringMatching(/^needs-values Helm cannot render it: .*set a name.*pipe `helm template`/),
      expect.stringMatching(/^plugin .*turns on no plugins/),
    ]);
  });

  it('names the tool that PATH lacks', async ({ expect }) => {
    const { results } = await checkIn(folderOf({ ...CHART, ...OVERLAYS }), [], '/absent');
    expect(results.map(({ message }) => message)).toEqual([
      expect.stringContaining('PATH has no helm'),
      expect.stringContaining('neither kustomize nor kubectl'),
      expect.stringContaining('neither kustomize nor kubectl'),
    ]);
  });

  it('gets the edit printed, and not made, for rendered text', async ({ expect }) => {
    const folder = folderOf({ ...CHART, ...OVERLAYS });
    const { stdout } = await stowageIn(folder, ['check', 'chart', 'prod', '--no-cluster', '--fix']);
    expect(stdout.match(/Not fixed, since the object is rendered text. To fix it, set spec.strategy/g)).toHaveLength(2);
    expect(readFileSync(join(folder, 'base/web.yaml'), 'utf8')).toBe(documents(OVERLAYS['base/web.yaml']));
  });

  it("shows a claim that an overlay stops listing as that overlay's deletion", async ({ expect }) => {
    const pruned = folderOf({ ...OVERLAYS, 'prod/kustomization.yml': 'resources: [../base]\nnamespace: prod' });
    expect(await linesIn(pruned, ['--base', folderOf(OVERLAYS)])).toContain(
      'prod: prod/data.yaml:2 admitted data/erase',
    );
  });

  const DB = {
    'db/kustomization.yaml': 'resources: [data.yaml]',
    'db/data.yaml': [claim('data')],
    'pod.yaml': [pod('a')],
  };
  const listing = (...names) => `resources: [${names.join()}]`;
  it.for([
    [
      'its folder is no longer listed',
      { 'kustomization.yaml': listing('db', 'pod.yaml') },
      { 'kustomization.yaml': listing('pod.yaml') },
      1,
    ],
    ['its only overlay is gone', { 'prod/kustomization.yaml': listing('../db') }, {}, 1],
    [
      'its overlay is renamed',
      { 'prod/kustomization.yaml': listing('../db') },
      { 'live/kustomization.yaml': listing('../db') },
      0,
    ],
    ['its root gets a parent', {}, { 'kustomization.yaml': listing('db', 'pod.yaml') }, 0],
  ])('knows whether a claim is pruned when %s', async ([, before, after, warnings], { expect }) => {
    const lines = await linesIn(folderOf({ ...DB, ...after }), ['--base', folderOf({ ...DB, ...before })]);
    expect(lines.filter((line) => line.endsWith('data/erase'))).toHaveLength(warnings);
  });

  it('does not take a checkout that lacks a new folder for the old version of that folder', async ({ expect }) => {
    const old = { 'other/data.yaml': [claim('data')] };
    const args = ['check', 'apps', '--no-cluster', '--strict', '--base', folderOf(old)];
    expect((await stowageIn(folderOf({ ...old, 'apps/pod.yaml': [pod('a')] }), args)).code).toBe(0);
  });

  it("is checked by the pre-commit hook's command", async ({ expect }) => {
    const [{ entry, args }] = parse(readFileSync('.pre-commit-hooks.yaml', 'utf8'));
    const [script, command] = entry.split(' ');
    const inFolder = ['env', '-C', folderOf(OVERLAYS), `PATH=${tools}:${process.env.PATH}`];
    const { code, stdout } = await run([...inFolder, join(repository, script), command, ...args]);
    expect([code, stdout]).toEqual([0, expect.stringContaining('[sharing/rollout]')]);
  });
});
