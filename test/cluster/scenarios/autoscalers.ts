import { expect, onTestFinished, test } from 'vitest';
import { ephemerals, INSTANCE_TYPE, isIn, nodePool, nodeTaking, notIn, pod } from '../../support/objects.js';
import { storageClass, term, termsOf } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { refusalOf } from '../support/api.js';
import { lab } from '../support/lab.js';

const nodePoolDefinition = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'nodepools.karpenter.sh' },
  spec: {
    group: 'karpenter.sh',
    scope: 'Cluster',
    names: { kind: 'NodePool', plural: 'nodepools' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

test('NodePools count as targets from when Karpenter is installed until it is removed', async () => {
  await lab.given([nodeTaking('a', 25, { type: 'm7i.large' }), storageClass('gp3', undefined, { isDefault: true })]);
  const withVolumes = (n) => pod('db', { volumes: ephemerals(n) });
  const tryPod = (n) => lab.api.create(withVolumes(n), { dryRun: 'All' });
  const uninstall = () => lab.cluster.kubectl(['delete', 'crd', 'nodepools.karpenter.sh', '--ignore-not-found']);
  expect(await refusalOf(tryPod(30))).toContain('the only node it can run on takes at most 25');

  onTestFinished(uninstall);
  await lab.cluster.apply([nodePoolDefinition]);
  const listed = nodePool('listed', [isIn(INSTANCE_TYPE, 'm7i.large', 'm7i.12xlarge', 'm7i.16xlarge')]);
  await eventually(() => lab.api.create(listed));

  await eventually(() => tryPod(40));
  expect(termsOf(await tryPod(40))).toEqual([term(notIn(INSTANCE_TYPE, 'm7i.12xlarge', 'm7i.large'))]);
  expect(await refusalOf(tryPod(60))).toContain('the 1 node and 1 pool it can run on take at most 47 (m7i.16xlarge');

  await lab.api.create(nodePool('open', []));
  await eventually(() => tryPod(60));
  const { warnings } = await lab.apply(withVolumes(60), '--dry-run=server');
  expect(warnings).toEqual([expect.stringContaining('NodePool open may bring a node that takes fewer')]);
  expect(await refusalOf(tryPod(200))).toContain('the largest in the catalog');

  await uninstall();
  await eventually(() => refusalOf(tryPod(30)));
});
