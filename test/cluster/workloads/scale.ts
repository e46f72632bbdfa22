import { expect, test } from 'vitest';
import { nodeTaking, storageClass, workload } from '../../support/objects.js';
import { outputOf } from '../../support/run.js';
import { metric } from '../support/catch-up.js';
import { lab } from '../support/lab.js';

const database = workload('StatefulSet', 'db', { replicas: 1, templates: { data: {} } });
const scale = (replicas, ...flags) =>
  lab.cluster.kubectl(['scale', 'statefulset/db', `--replicas=${replicas}`, ...flags]);
const given = () => lab.given([nodeTaking('a', 3), storageClass('gp3', undefined, { isDefault: true }), database]);

test('kubectl scale warns as an edit of the replicas does, and is never refused', async () => {
  await given();
  const { warnings } = await lab.apply({ ...database, spec: { ...database.spec, replicas: 9 } }, '--dry-run=server');
  const warning = warnings.find((each) => each.endsWith('[attach-limit/replicas]'));
  expect(warning).toContain('only 3 of 9');
  expect(await scale(9)).toMatchObject({ code: 0, stderr: `Warning: ${warning}\n` });

  await lab.unregister();
  await lab.api.create(workload('StatefulSet', 'large', { replicas: 0, templates: { a: {}, b: {}, c: {}, d: {} } }));
  await lab.serve();
  const large = await lab.cluster.kubectl(['scale', 'statefulset/large', '--replicas=1']);
  expect(large).toMatchObject({ code: 0, stderr: expect.stringContaining('[attach-limit/exceeded]') });
});

test('neither a scale-down nor an autoscaler calls Stowage', async () => {
  await given();
  const reviews = () => metric(lab.stowage, 'stowage_reviews_total', 'kind="StatefulSet"');
  const before = await reviews();
  await outputOf(scale(5));
  expect(await reviews()).toBe(before + 1);

  await outputOf(scale(2));
  await outputOf(
    scale(9, '--as=system:serviceaccount:kube-system:horizontal-pod-autoscaler', '--as-group=system:masters'),
  );

  expect(await reviews()).toBe(before + 1);
});
