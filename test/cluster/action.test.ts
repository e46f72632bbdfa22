import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'vitest';
import { parse } from 'yaml';
import { claim, ephemerals, namespace, pod } from '../support/objects.js';
import { repository, run } from '../support/run.js';
import { documents, fileOf, folderOf, SMALL_CLUSTER } from '../support/commands.js';

const { inputs, runs } = parse(readFileSync('action.yml', 'utf8'));
const HOSTILE = '-a $(touch ran); b.yaml';
const large = pod('large', { volumes: ephemerals(4) });

/** Runs the step of action.yml as the runner would, from a subfolder of a checkout whose cluster only warns. */
const act = (given) =>
  actIn(
    folderOf({
      '.git/HEAD': '',
      'app/cluster.yaml': [SMALL_CLUSTER, namespace('default', { 'stowage.dev/mode': 'warn' })],
      [`app/${HOSTILE}`]: [large],
      'app/warned.yaml': [pod('warned', { claims: ['absent'] })],
      'app/broken.yaml': 'a: [',
      'app/chart/Chart.yaml': '',
      'app/rendered.yaml': documents(large).replace('\n', '\n# Source: shop/templates/pod.yaml\n'),
    }),
    given,
  );

async function actIn(checkout, given, runner = ['GITHUB_EVENT_NAME=schedule']) {
  const values = { cluster: 'cluster.yaml', 'working-directory': 'app', ...given };
  const fill = (text) =>
    text.replace(/\$\{\{ inputs\.(\S+) }}/, (_, name) => values[name] ?? inputs[name].default ?? '');
  const [step] = runs.steps;
  const folder = join(checkout, fill(step['working-directory']));
  const env = Object.entries(step.env).map(([name, value]) => `${name}=${fill(value)}`);
  const outcome = await run([
    'env',
    '-C',
    folder,
    `GITHUB_ACTION_PATH=${repository}`,
    ...runner,
    ...env,
    'bash',
    '-c',
    step.run,
  ]);
  return { ...outcome, folder };
}

describe.concurrent('the GitHub Action', () => {
  it('fails on a denial although the namespace only warns, and writes SARIF beside a broken file', async ({
    expect,
  }) => {
    const { code, stdout, folder } = await act({ path: `${HOSTILE}\n\nbroken.yaml\n`, 'sarif-file': 'out.sarif' });
    expect(stdout).toContain(`::error file=app/${HOSTILE},line=2,title=Stowage attach-limit/exceeded::`);
    expect([code, existsSync(join(folder, 'ran'))]).toEqual([2, false]);
    const [{ results }] = JSON.parse(readFileSync(join(folder, 'out.sarif'), 'utf8')).runs;
    expect(results.at(-1).locations[0].physicalLocation.artifactLocation.uri).toBe('app/broken.yaml');
  });

  it.for([
    [
      { 'stdin-file': 'rendered.yaml', 'stdin-name': 'chart' },
      1,
      /^::error file=app\/chart\/templates\/pod.yaml,line=1,/m,
    ],
    [{ path: HOSTILE, mode: '' }, 0, /^::warning .* would deny/m],
    [{ path: 'warned.yaml', strict: 'true' }, 1, /--strict fails on warnings/],
    [
      { path: 'warned.yaml', strict: 'true', ignore: 'stowage/unreadable, attach-limit/missing-claims' },
      0,
      /^1 admitted,/m,
    ],
    [{ path: 'warned.yaml', config: '##[x]%0A' }, 2, /^::error title=Stowage::.*##\\u005bx]%250A:%0A.*\n$/],
    [{ path: 'warned.yaml', strict: 'yes' }, 2, /must be true or false/],
    [{ path: 'warned.yaml', cluster: '' }, 2, /Set the input cluster/],
    [{ path: HOSTILE, cluster: '', 'no-cluster': 'true' }, 0, /No cluster was read/],
    [{ path: HOSTILE, 'no-cluster': 'true' }, 2, /but not both/],
    [{ path: 'warned.yaml\nbroken.yaml', exclude: 'absent\nbroken.*\n' }, 0, /^1 admitted /m],
    [{ path: 'warned.yaml', 'max-age': '1d' }, 2, /--max-age needs a snapshot/],
    [{}, 2, /Set the input path/],
  ])('takes the inputs %j', async ([given, code, output], { expect }) => {
    expect(await act(given)).toMatchObject({ code, stdout: expect.stringMatching(output), stderr: '' });
  });
});

describe.concurrent('the base that the Action finds', () => {
  const git = async (folder, ...args) => {
    const { code, stdout, stderr } = await run([
      'git',
      '-C',
      folder,
      '-c',
      'user.name=t',
      '-c',
      'user.email=t@example.com',
      ...args,
    ]);
    if (code !== 0) throw new Error(stderr);
    return stdout.trim();
  };

  /** The pull request drops a claim and leaves a denied pod alone. The target branch has since gained a claim. */
  async function pullRequest(ref, depth = ['--depth=1']) {
    const origin = folderOf({
      'app/cluster.yaml': SMALL_CLUSTER,
      'app/deploy/large.yaml': [large],
      'app/deploy/old.yaml': [claim('old')],
    });
    const commit = async () => (
      await git(origin, 'add', '-A'),
      await git(origin, 'commit', '-qm', 'x'),
      git(origin, 'rev-parse', 'HEAD')
    );
    await git(origin, 'init', '-qb', 'main');
    await git(origin, 'config', 'uploadpack.allowAnySHA1InWant', 'true');
    const fork = await commit();
    await git(origin, 'switch', '-qc', 'head');
    await git(origin, 'rm', '-q', 'app/deploy/old.yaml');
    const head = await commit();
    await git(origin, 'switch', '-q', 'main');
    writeFileSync(join(origin, 'app/deploy/later.yaml'), documents(claim('later')));
    const base = await commit();
    await git(origin, 'switch', '-qc', 'merge');
    await git(origin, 'merge', '-q', '--no-edit', 'head');
    const checkout = folderOf({});
    await git(checkout, 'clone', '-q', ...depth, '-b', ref, `file://${origin}`, '.');
    const payload = fileOf(
      JSON.stringify({ before: fork, pull_request: { base: { sha: base }, head: { sha: head } } }),
    );
    return (given, event = 'pull_request') =>
      actIn(checkout, { path: 'deploy', ...given }, [
        `GITHUB_EVENT_NAME=${event}`,
        `GITHUB_EVENT_PATH=${payload}`,
      ]).then(async (outcome) => ({ ...outcome, changes: await git(checkout, 'status', '--short') }));
  }

  it.for([
    ['the merge commit', 'merge', undefined, 'pull_request'],
    ["the pull request's head", 'head', [], 'pull_request'],
    ['a push', 'head', undefined, 'push'],
  ])('is where the change starts, in a checkout of %s', async ([, ref, depth, event], { expect }) => {
    const { code, stdout, changes } = await (await pullRequest(ref, depth))({}, event);
    expect(stdout.match(/^::warning .*data\/erase/gm)).toEqual([expect.stringContaining('file=app/deploy/old.yaml')]);
    expect([code, changes]).toEqual([0, '']);
  });

  it('is not guessed in a shallow checkout of the head', async ({ expect }) => {
    const { code, stdout } = await (await pullRequest('head'))({});
    expect([code, stdout]).toEqual([1, expect.stringMatching(/^::warning .*The base was not found.*fetch-depth: 0/)]);
  });

  it('has nothing in place of a new folder, and can be turned off', async ({ expect }) => {
    const step = await pullRequest('merge');
    const { code, folder } = await step({ base: 'none' });
    expect(code).toBe(1);
    mkdirSync(join(folder, 'new'));
    writeFileSync(join(folder, 'new/pod.yaml'), documents(pod('small')));
    expect(await step({ path: 'new' })).toMatchObject({ code: 0, stdout: expect.not.stringContaining('data/erase') });
  });
});
