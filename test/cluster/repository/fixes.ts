// What `--fix` writes has to pass the API server, over the objects as they were.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { anyFixable, FIXABLE, objectsOf, textOf } from '../../support/fixable.js';
import { folderOf } from '../../support/commands.js';
import { claim, EBS, nodeTaking, storageClass, workload } from '../../support/objects.js';
import { outputOf } from '../../support/run.js';
import { STOWAGE } from '../../support/stowage.js';
import { lab } from '../support/lab.js';

describe('on a real API server', () => {
  beforeAll(async () => {
    await lab.start();
    await lab.given([
      nodeTaking('a', 25),
      nodeTaking('b', 25),
      storageClass('gp3', EBS, { isDefault: true }),
      claim('data'),
    ]);
  });
  afterAll(() => lab.stop());

  test('stowage.dev/ignore on a workload silences the webhook, and starts no rollout', async () => {
    const web = workload('Deployment', 'web', { pod: { claims: ['data'] } });
    const create = (annotations, ...flags) => {
      const folder = folderOf({ 'web.yaml': [{ ...web, metadata: { ...web.metadata, annotations } }] });
      return lab.cluster.kubectl(['apply', '-f', folder, ...flags]);
    };
    const ignoring = { 'stowage.dev/ignore': 'sharing/rollout' };
    expect(await create(ignoring, '--dry-run=server')).toMatchObject({ code: 0, stderr: '' });
    expect((await create(undefined)).stderr).toContain('[sharing/rollout]');
    expect(await create(ignoring)).toMatchObject({ code: 0, stderr: '' });
    const listed = async (kind) => JSON.parse(await outputOf(lab.cluster.kubectl(['get', kind, '-o', 'json']))).items;
    const lag = async () =>
      (await listed('deployments')).map(({ metadata, status }) => metadata.generation - status.observedGeneration);
    await expect.poll(lag, { timeout: 20_000 }).toEqual([0]);
    expect(await listed('replicasets')).toHaveLength(1);
  });

  test.each([
    ['client', [], 1],
    ['server', ['--server-side'], 2],
  ])('the fixed objects are applied over the old ones on the %s', async (prefix, flags, seed) => {
    const folder = folderOf({});
    for (const [index, each] of fc.sample(anyFixable, { seed, numRuns: 10 }).entries())
      await writeFile(join(folder, `${index}.yaml`), textOf(objectsOf(each, `${prefix}-${index}`), each.style));
    await outputOf(lab.cluster.kubectl(['apply', '-f', folder, ...flags]));

    const { fixed } = JSON.parse((await lab.cluster.run([...STOWAGE, 'check', folder, '--fix', '-o', 'json'])).stdout);
    expect(new Set(fixed.map(({ id }) => id))).toEqual(new Set(FIXABLE));
    await outputOf(lab.cluster.kubectl(['apply', '-f', folder, ...flags]));

    const { items } = JSON.parse(await outputOf(lab.cluster.kubectl(['get', 'deployments', '-o', 'json'])));
    const stored = folderOf({
      'stored.json': JSON.stringify(items.filter(({ metadata }) => metadata.name.startsWith(prefix))),
    });
    const { results } = JSON.parse((await lab.cluster.run([...STOWAGE, 'check', stored, '-o', 'json'])).stdout);
    expect(results.flatMap(({ findings }) => findings).filter(({ id }) => FIXABLE.includes(id))).toEqual([]);
  });
});
