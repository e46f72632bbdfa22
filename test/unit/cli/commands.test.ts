import { readFileSync } from 'node:fs';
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
    expect(readFileSync('docs/cli.md', 'utf8')).toContain(stdout.slice(stdout.indexOf('DENIED')));
  });

  it("plans the example's drain as the README shows", async ({ expect }) => {
    const [, command, shown] = /main\.js (plan .*)\n([^`]*)```/.exec(readFileSync('README.md', 'utf8'));
    expect(await stowage(command.split(' '))).toMatchObject({ code: 1, stdout: shown, stderr: '' });
  });

  it("explains the example's stuck pod as the README shows", async ({ expect }) => {
    const { code, stdout } = await stowage(['explain', 'pod/db-0', '--cluster', 'examples/incident.yaml']);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/^Pod default\/db-0/)]);
    expect(readFileSync('README.md', 'utf8')).toContain(stdout.split('\n\n')[0]);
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
