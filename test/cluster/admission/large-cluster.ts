import { expect, test } from 'vitest';
import { claim, namespace, nodeTaking, pod, storageClass } from '../../support/objects.js';
import { names } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

test('502 nodes and 250 namespaces take paged lists, no request per node and one short message', async () => {
  const tenants = names(250, 'tenant');
  await lab.unregister();
  await lab.api.createAll([
    storageClass('gp3', undefined, { isDefault: true }),
    names(502, 'node').map((name) => nodeTaking(name, 25, { type: 'm5.large' })),
    tenants.map((name) => [namespace(name), claim('data', { namespace: name })]),
    names(30).map((name) => claim(name)),
  ]);

  const atStart = await lab.proxy.requestsDuring(() => lab.serve());
  const lists = atStart.filter(({ method, path }) => method === 'GET' && !path.includes('/namespaces/'));
  const pagesByKind = {};
  for (const plural of lists.map(({ path }) => path.split('/').at(-1)))
    pagesByKind[plural] = (pagesByKind[plural] ?? 0) + 1;
  expect(pagesByKind).toEqual({
    configmaps: 1,
    csidrivers: 1,
    csistoragecapacities: 1,
    events: 1,
    csinodes: 2,
    namespaces: 1,
    nodes: 2,
    persistentvolumeclaims: 1,
    persistentvolumes: 1,
    leases: 1,
    // The live ones, and those that have finished.
    pods: 2,
    resourcequotas: 1,
    // Whether the cluster has VolumeSnapshots.
    'snapshot.storage.k8s.io': 1,
    storageclasses: 1,
    volumeattachments: 1,
  });
  const pages = lists.filter(({ path }) => path !== '/apis/snapshot.storage.k8s.io');
  expect(pages.map(({ query }) => query.limit)).toEqual(pages.map(() => '500'));

  const forTenants = await lab.proxy.requestsDuring(async () => {
    for (const name of tenants)
      await lab.api.create(pod('db', { namespace: name, claims: ['data'] }), { dryRun: 'All' });
  });
  expect(forTenants).toEqual([]);

  let denial;
  const forDenial = await lab.proxy.requestsDuring(async () => {
    denial = await lab.apply(pod('db', { claims: names(30) }), '--dry-run=server');
  });
  expect(forDenial.map(({ path }) => path).sort()).toEqual([
    '/api/v1/namespaces/default',
    '/api/v1/namespaces/default/persistentvolumeclaims',
    // An autoscaler may just have been installed.
    '/apis',
  ]);
  expect(denial.stderr).toContain('the 502 nodes it can run on take at most 25 (m5.large, reported by CSINode).');
  expect(denial.stderr.trim().split('\n')).toHaveLength(1);
  expect(denial.stderr.length).toBeLessThan(450);
});
