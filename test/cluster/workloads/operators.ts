import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { boundClaim, definitionOf, ephemerals, nodeTaking, storageClass, workload } from '../../support/objects.js';
import { OPERATORS, rollout, tenant, tenantPool } from '../../support/operators.js';
import { eventually } from '../../support/stowage.js';
import { idsOf } from '../../support/webhook.js';
import { refusalOf } from '../support/api.js';
import { metric } from '../support/catch-up.js';
import { lab } from '../support/lab.js';

const cluster = [nodeTaking('a', 3), storageClass('gp3', undefined, { isDefault: true })];
const DRY = '--dry-run=server';

describe("operators' resources", () => {
  beforeAll(async () => {
    const definitions = OPERATORS.map(({ make }) => definitionOf(make(1), { subresources: { status: {} } }));
    await lab.cluster.apply(definitions);
    await lab.serve();
    for (const { make } of OPERATORS) await eventually(() => lab.api.create(make(1), { dryRun: 'All' }));
    return () => Promise.all(definitions.map(lab.api.remove));
  });

  test('are each admitted untouched if they fit, and otherwise told which field to change', async () => {
    await lab.given(cluster);
    for (const { kind, make, count, onlyWarns } of OPERATORS) {
      const fitting = await lab.apply(make(1), DRY, '-o', 'json');
      expect([fitting.stderr, JSON.parse(fitting.stdout).spec], kind).toEqual(['', make(1).spec]);
      const { code, stderr } = await lab.apply(make(4), DRY);
      expect([code, stderr], kind).toEqual([
        onlyWarns ? 0 : 1,
        expect.stringContaining(`The field to change is ${count}.`),
      ]);
    }
  });

  test("a Rollout is judged by its Deployment's template", async () => {
    await lab.given([cluster, workload('Deployment', 'web', { replicas: 0, pod: { volumes: ephemerals(2) } })]);
    const { warnings } = await lab.apply(
      rollout({ replicas: 2, workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } }),
      DRY,
    );
    expect(idsOf(warnings)).toEqual(['attach-limit/replicas']);
  });

  test('call Stowage for a change of their spec, and not for status, finalizers or deletion', async () => {
    await lab.given(cluster);
    const minio = await lab.api.create(tenant(tenantPool(2)));
    const reviews = () => metric(lab.stowage, 'stowage_reviews_total', 'kind="Tenant"');
    const before = await reviews();
    expect(await refusalOf(lab.api.patch(minio, tenant(tenantPool(4))))).toContain('volumesPerServer');

    await lab.api.setStatus(minio, { currentState: 'Ready' });
    await lab.api.patch(minio, { metadata: { finalizers: ['example.com/hold'], labels: { seen: 'yes' } } });
    await lab.api.remove(minio);
    await lab.api.patch(minio, { metadata: { finalizers: null } });

    expect([await reviews(), await lab.api.read(minio)]).toEqual([before + 1, undefined]);
  });

  test('get the Events of their pods', async () => {
    await lab.given([cluster, boundClaim('huge', { size: '500Gi' })]);
    const minio = await lab.api.create({ ...tenant(tenantPool(1)), metadata: { name: 'lake' } });
    onTestFinished(() => lab.api.remove(minio));
    const { apiVersion, kind, metadata } = minio;
    const set = workload('StatefulSet', 'lake-pool-0', { pod: { claims: ['huge'], securityContext: { fsGroup: 1 } } });
    set.metadata.ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];

    await lab.api.create(set);

    await expect
      .poll(() => lab.eventsOn('lake'), { timeout: 30_000 })
      .toMatchObject([{ reason: 'StoragePatched', involvedObject: { kind: 'Tenant', uid: metadata.uid } }]);
  });
});
