import { describe, expect, test } from 'vitest';
import { boundClaim, byHostname, byNodeName, claimTemplates, EBS, HOSTNAME } from '../../support/objects.js';
import { INSTANCE_TYPE, localClaim, node, nodeTaking, notIn, pod, term } from '../../support/objects.js';
import { termsOf, times, workload } from '../../support/objects.js';
import { recordOf } from '../../support/webhook.js';
import { boundClaims, names, preferring } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

describe('patched pods', () => {
  test("a pod on a matchFields volume is scheduled on that volume's node", async () => {
    await lab.given([node('a'), node('b'), node('c'), localClaim('data', [byNodeName('c')])]);
    const db = pod('db', { claims: ['data'], affinity: preferring('a') });

    expect(await lab.apply(db)).toMatchObject({ code: 0, stderr: '' });

    expect(termsOf(await lab.api.read(db))).toEqual([byNodeName('c')]);
    expect(await lab.api.nodeOf(db)).toBe('c');
  });

  test('a pod with a 500Gi volume is stored with OnRootMismatch, and one with 1Gi is not', async () => {
    await lab.given([nodeTaking('a', 25), boundClaim('huge', { size: '500Gi' }), boundClaim('tiny')]);
    const stored = async (name) => {
      await lab.apply(pod(name, { claims: [name], securityContext: { fsGroup: 2000 } }));
      return lab.cluster.get('pod', name);
    };

    const huge = await stored('huge');
    expect(huge.spec.securityContext).toEqual({ fsGroup: 2000, fsGroupChangePolicy: 'OnRootMismatch' });
    expect(recordOf(huge)).toHaveProperty('ownership');
    expect((await stored('tiny')).spec.securityContext).toEqual({ fsGroup: 2000 });
  });

  test('a pod with 4 claims is kept off d3.8xlarge, by the catalog', async () => {
    // With no count in the CSINode, the scheduler itself would use the small node.
    const nodes = [nodeTaking('small', null, { type: 'd3.8xlarge' }), nodeTaking('large', null, { type: 'm5.large' })];
    await lab.given([nodes, boundClaims(names(4), { driver: EBS })]);

    const stored = await lab.api.create(pod('db', { claims: names(4), affinity: preferring('small') }));

    expect(termsOf(stored)).toEqual([term(notIn(INSTANCE_TYPE, 'd3.8xlarge'))]);
    expect(await lab.api.nodeOf(stored)).toBe('large');
  });

  test('four local replicas that spread with minDomains are all scheduled', async () => {
    const claims = times(4, (i) => localClaim(`data0-db-${i}`, [byHostname(i % 2 ? 'a' : 'b')]));
    await lab.given([node('a'), node('b'), claims]);
    const spread = {
      maxSkew: 1,
      minDomains: 2,
      topologyKey: HOSTNAME,
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: { matchLabels: { app: 'db' } },
    };

    const statefulSet = await lab.api.create(
      workload('StatefulSet', 'db', {
        podManagementPolicy: 'Parallel',
        templates: claimTemplates(1),
        pod: { topologySpreadConstraints: [spread] },
      }),
    );
    // One by one: an older scheduler takes minutes to retry a replica that came before its turn.
    for (const replicas of [2, 3, 4]) {
      await lab.placed(replicas - 1);
      await lab.api.patch(statefulSet, { spec: { replicas } });
    }

    expect(await lab.placed(4)).toEqual({ a: 2, b: 2 });
  });

  test('a stored pod can be applied again, and copied, with no further change', async () => {
    await lab.given([node('a'), node('b'), localClaim('data', [byHostname('b')], { size: '500Gi' })]);
    const db = pod('db', { claims: ['data'], securityContext: { fsGroup: 1 }, schedulerName: 'other' });
    await lab.apply(db);
    const { metadata, spec } = await lab.api.read(db);
    expect(recordOf({ metadata })).toMatchObject({ 'local-volume': {}, ownership: {} });

    expect(await lab.apply(db)).toMatchObject({ code: 0, stderr: '' });
    const copy = await lab.api.create({ ...db, metadata: { name: 'copy', annotations: metadata.annotations }, spec });

    expect(copy.spec).toEqual(spec);
    expect(copy.metadata.annotations).toEqual(metadata.annotations);
  });
});
