import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'vitest';
import { parse } from 'yaml';
import { ephemerals, namespace, pod } from '../support/objects.js';
import { repository, run } from '../support/run.js';
import { documents, folderOf, SMALL_CLUSTER } from '../support/commands.js';

const { inputs, runs } = parse(readFileSync('action.yml', 'utf8'));
const HOSTILE = '-a $(touch ran); b.yaml';
const large = pod('large', { volumes: ephemerals(4) });

/** Runs the step of action.yml as the runner would, from a subfolder of a checkout whose cluster only warns. */
async function act(given) {
  const checkout = folderOf({
    '.git/HEAD': '',
    'app/cluster.yaml': [SMALL_CLUSTER, namespace('default', { 'stowage.dev/mode': 'warn' })],
    [`app/${HOSTILE}`]: [large],
    'app/warned.yaml': [pod('warned', { claims: ['absent'] })],
    'app/broken.yaml': 'a: [',
    'app/chart/Chart.yaml': '',
    'app/rendered.yaml': documents(large).replace('\n', '\n# Source: shop/templates/pod.yaml\n'),
  });
  const values = { cluster: 'cluster.yaml', 'working-directory': 'app', ...given };
  const fill = (text) =>
    text.replace(/\$\{\{ inputs\.(\S+) }}/, (_, name) => values[name] ?? inputs[name].default ?? '');
  const [step] = runs.steps;
  const folder = join(checkout, fill(step['working-directory']));
  const env = Object.entries(step.env).map(([name, value]) => `${name}=${fill(value)}`);
  const outcome = await run(['env', '-C', folder, `GITHUB_ACTION_PATH=${repository}`, ...env, 'bash', '-c', step.run]);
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
    [{}, 2, /Set the input path/],
  ])('takes the inputs %j', async ([given, code, output], { expect }) => {
    expect(await act(given)).toMatchObject({ code, stdout: expect.stringMatching(output), stderr: '' });
  });
});
