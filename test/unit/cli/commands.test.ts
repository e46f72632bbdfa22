import { describe, it } from 'vitest';
import { pod, times } from '../../support/objects.js';
import { run } from '../../support/run.js';
import { STOWAGE } from '../../support/stowage.js';
import { documents } from '../../support/commands.js';

const EXAMPLE = ['--cluster', 'examples/cluster.yaml'];
const stowage = (args, input?) => run([...STOWAGE, ...args], { input });
const MANY = documents(times(3000, (n) => pod(`pod-${n}`)));

describe.concurrent('the built command', () => {
  it('checks the examples, with no colour in a pipe', async ({ expect }) => {
    const { code, stdout, stderr } = await stowage(['check', 'examples/manifests', ...EXAMPLE]);
    expect([code, stderr]).toEqual([1, '']);
    expect(stdout).not.toContain('\x1b');
  });

  it.for([
    ['plan', 'drain', 'b1', '--cluster', 'examples/upgrade.yaml'],
    ['explain', 'pod/db-0', '--cluster', 'examples/incident.yaml'],
  ])('exits 1 if %s finds a problem', async (args, { expect }) => {
    expect(await stowage(args)).toMatchObject({ code: 1, stderr: '' });
  });

  it('loads the Kubernetes library without a deprecation warning', async ({ expect }) => {
    const { stderr } = await run([
      STOWAGE[0],
      '--pending-deprecation',
      STOWAGE[1],
      'snapshot',
      '--kubeconfig',
      'absent',
    ]);
    expect(stderr).toMatch(/^stowage: cannot read the kubeconfig absent.*\n$/);
  });

  it('writes all of a long answer to standard input', async ({ expect }) => {
    const { code, stdout } = await stowage(['check', '-', ...EXAMPLE, '-o', 'json'], MANY);
    expect([code, JSON.parse(stdout).results.at(-1)]).toMatchObject([0, { file: '<stdin>', line: 6000 }]);
  });

  it('is quiet, and keeps its exit code, when the reader leaves', async ({ expect }) => {
    const args = [...STOWAGE, 'check', '-', 'examples', ...EXAMPLE];
    const { stdout, stderr } = await run(['sh', '-c', '{ "$@"; echo "exit $?" >&2; } | head -1', 'sh', ...args], {
      input: MANY,
    });
    expect([stdout, stderr]).toEqual(['admitted     <stdin>:2  Pod default/pod-0\n', 'exit 1\n']);
  });

  it.for([
    ['an empty pipe', ['check', '-', 'examples', ...EXAMPLE], '', 'Did the command before the pipe fail?'],
    ['a pipe past the limit', ['check', '-', ...EXAMPLE], ' '.repeat(33 * 2 ** 20), 'the limit of 32 MiB'],
    ['two uses of the pipe', ['check', '-', '--cluster', '-'], '', 'only one of'],
    ['a hostile file name', ['report', '--cluster', 'a\x1b\nb'], '', String.raw`a\u001b\u000ab: cannot be read`],
  ])('exits 2 on %s', async ([, args, input, message], { expect }) => {
    const { code, stdout, stderr } = await stowage(args, input);
    expect([code, stdout + stderr]).toEqual([2, expect.stringContaining(message)]);
  });

  it('reports on a cluster from a pipe, and says that it has no nodes', async ({ expect }) => {
    const { code, stdout, stderr } = await stowage(
      ['report', '--cluster', '-', '-o', 'json'],
      documents(pod('a', { claims: ['x'] })),
    );
    expect([code, JSON.parse(stdout)]).toMatchObject([0, { nodeCount: 0, podsWithVolumes: 1 }]);
    expect(stderr).toContain('the cluster has no nodes');
  });
});
