import { expect, onTestFinished, test } from 'vitest';
import { credentialsOf, parseObjects } from '../../support/manifests.js';
import { boundClaim, definitionOf, learnedNode, pod } from '../../support/objects.js';
import { outputOf, run } from '../../support/run.js';
import { eventually, STOWAGE } from '../../support/stowage.js';
import { CHART, helm, only } from '../chart/support.js';
import { lab } from '../support/lab.js';

/** Runs the CronJob's command with its rights. */
async function auditJob() {
  const rendered = parseObjects(
    await outputOf(
      helm(lab.cluster, ['template', 'stowage', CHART, '-n', 'stowage', '-s', 'templates/audit.yaml'], {
        audit: { enabled: true },
      }),
    ),
  );
  await lab.cluster.apply(rendered.filter(({ kind }) => kind !== 'CronJob'));
  const { serviceAccountName, containers } = only(rendered, 'CronJob').spec.jobTemplate.spec.template.spec;
  const kubeconfig = await credentialsOf(lab.cluster, serviceAccountName);
  return (...args) => run([...STOWAGE, ...(args.length > 0 ? args : containers[0].args), '--kubeconfig', kubeconfig]);
}

test.each([
  ['wgpolicyk8s.io/v1alpha2', 'PolicyReport'],
  ['openreports.io/v1alpha1', 'Report'],
])('reports in %s are written once, and removed with their last finding', async (apiVersion, kind) => {
  await lab.unregister();
  const job = await auditJob();
  expect(await job()).toMatchObject({ code: 2, stderr: expect.stringContaining('no CRDs for policy reports') });
  const report = { apiVersion, kind, metadata: { name: 'stowage', namespace: 'default' } };
  const definitions = [report, { apiVersion, kind: `Cluster${kind}`, metadata: {} }].map((each) => definitionOf(each));
  for (const { metadata } of definitions) metadata.annotations = { 'api-approved.kubernetes.io': 'unapproved' };
  await lab.cluster.apply(definitions);
  onTestFinished(() => lab.cluster.kubectl(['delete', 'crd', ...definitions.map(({ metadata }) => metadata.name)]));
  const foreign = await eventually(() => lab.api.create({ ...report, metadata: { name: 'other-tool' } }));
  await lab.api.createAll(
    learnedNode('a', 260, 52),
    ['one', 'two'].map((name) => pod(name, { claims: [name] })),
  );

  expect(await outputOf(job())).toBe('Reports: 2 created, 0 updated, 0 removed, 0 unchanged.\n');
  const stored = await lab.api.read(report);
  const [printed] = parseObjects(await outputOf(job('report', '-n', 'default', '-o', 'policyreport')));
  expect(stored).toMatchObject(printed);
  expect(stored.results).toMatchObject(
    ['one', 'two'].map((name) => ({ rule: 'attach-limit/missing-claims', result: 'fail', resources: [{ name }] })),
  );
  await outputOf(job());
  expect(await lab.api.read(report)).toEqual(stored);

  await lab.api.createAll(boundClaim('one'));
  await lab.api.nodeOf(pod('one'));
  await outputOf(job());
  expect((await lab.api.read(report)).results).toMatchObject([{ resources: [{ name: 'two' }] }]);

  await lab.api.remove(pod('two'));
  await outputOf(job());
  expect([await lab.api.read(report), await lab.api.read(foreign)]).toEqual([undefined, foreign]);
});
