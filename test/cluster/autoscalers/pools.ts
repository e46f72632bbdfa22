import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { autoscalerStatus, AWS, clusterApiGroup, computeClass, karpenterPool } from '../../support/autoscalers.js';
import { ofClusterApi, openShiftMachineSet } from '../../support/autoscalers.js';
import { definitionOf, EBS, ephemerals, INSTANCE_TYPE, isIn, nodePool, nodeTaking } from '../../support/objects.js';
import { namespace, notIn, pod, storageClass, term, termsOf } from '../../support/objects.js';
import { outputOf, run } from '../../support/run.js';
import { eventually, STOWAGE } from '../../support/stowage.js';
import { refusalOf } from '../support/api.js';
import { lab } from '../support/lab.js';

test('NodePools count as targets from when Karpenter is installed until it is removed', async () => {
  await lab.given([nodeTaking('a', 25, { type: 'm7i.large' }), storageClass('gp3', undefined, { isDefault: true })]);
  const withVolumes = (n) => pod('db', { volumes: ephemerals(n) });
  const tryPod = (n) => lab.api.create(withVolumes(n), { dryRun: 'All' });
  const uninstall = () => lab.cluster.kubectl(['delete', 'crd', 'nodepools.karpenter.sh', '--ignore-not-found']);
  expect(await refusalOf(tryPod(30))).toContain('the only node it can run on takes at most 25');

  onTestFinished(uninstall);
  await lab.cluster.apply([definitionOf(nodePool('any', []))]);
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

test('each autoscaler is noticed once it is installed, and gives the same verdict from a snapshot', async () => {
  const only = (name) => ({ capacity: { 'csi-driver': `${EBS}=${name}` } });
  /** Each is larger than those before it. */
  const pools = [
    [karpenterPool('m5', [isIn(`${AWS}family`, 'm5')]), 30],
    [clusterApiGroup('MachineDeployment', 'a', only(35)), 35],
    [clusterApiGroup('MachineSet', 'b', only(40)), 40],
    [clusterApiGroup('MachinePool', 'c', only(45)), 45],
    [openShiftMachineSet('d', { instanceType: 'm7i.16xlarge' }), 47],
    [computeClass('default', [{ machineType: 'm7i.24xlarge' }]), 63],
  ];
  const definitions = pools.map(([object]) => definitionOf(object));
  const status = autoscalerStatus({ big: [0, 2] });
  onTestFinished(() => Promise.allSettled([status, ...definitions].map(lab.api.remove)));
  await lab.given([
    namespace('openshift-machine-api'),
    ofClusterApi(nodeTaking('a', 25, { type: 'm5.large' })),
    storageClass('gp3', EBS, { isDefault: true }),
  ]);
  const large = pod('db', { volumes: ephemerals(128) });
  const denial = () => refusalOf(lab.api.create(large, { dryRun: 'All' }));
  // The test before removed a CRD, and denials lapse until Stowage has found out why that watch broke.
  await expect.poll(denial, { timeout: 60_000 }).toContain('at most 25');

  for (const [index, [object, most]] of pools.entries()) {
    await lab.api.create(definitions[index]);
    await eventually(() => lab.api.create(object));
    await eventually(async () =>
      (await lab.cluster.kubectl(['get', '--raw', `/apis/${object.apiVersion}`])).stdout.includes(`"${object.kind}"`),
    );
    await expect.poll(denial, { timeout: 60_000 }).toContain(`at most ${most}`);
  }
  await lab.api.create(status);
  await eventually(async () => (await denial()).includes('at most 127'));

  const [snapshot, manifest] = ['snapshot.yaml', 'pod.json'].map((name) => join(lab.cluster.dir, name));
  await writeFile(snapshot, await outputOf(run([...STOWAGE, 'snapshot', '--kubeconfig', lab.cluster.kubeconfig])));
  await writeFile(manifest, JSON.stringify(large));
  const fromSnapshot = async (...args) =>
    JSON.parse((await run([...STOWAGE, ...args, '--cluster', snapshot, '-o', 'json'])).stdout);
  expect((await fromSnapshot('check', manifest)).results[0].message).toBe(await denial());
  expect(
    (await fromSnapshot('report')).pools.map(({ name, origin, limits }) => `${name} ${origin} ${limits[0].limit}`),
  ).toEqual([
    'MachineDeployment/default/a Cluster API 35',
    'MachinePool/default/c Cluster API 45',
    'MachineSet/default/b Cluster API 40',
    'MachineSet/openshift-machine-api/d OpenShift 47',
    "big cluster-autoscaler's status 127",
    'default GKE 63',
    'm5 Karpenter 30',
  ]);
});

test('Stowage may read no other ConfigMap', async () => {
  const as = ['--as', 'system:serviceaccount:stowage:stowage'];
  const { stderr } = await lab.cluster.kubectl(['get', 'configmaps', '--all-namespaces', ...as]);
  expect(stderr).toContain('Forbidden');
});
