import { expect, test } from 'vitest';
import { boundClaim, claim, freeVolume, isIn, node, pod, storageClass } from '../../support/objects.js';
import { term, workload, ZONE } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { idsOf } from '../../support/webhook.js';
import { lab } from '../support/lab.js';

const inZone = (zone) => ({ terms: [term(isIn(ZONE, zone))], storageClassName: 'zonal' });
const db = (zone) =>
  workload('StatefulSet', 'db', {
    replicas: 2,
    podManagementPolicy: 'Parallel',
    updateStrategy: { type: 'OnDelete' },
    templates: { data: { storageClassName: 'zonal' } },
    pod: { nodeSelector: { [ZONE]: zone } },
  });

export function defineMoveTests({ given, hasStowage }) {
  test('a StatefulSet moves to another zone, one replica at a time', async () => {
    await given([
      ['a', 'b'].map((name) => node(name, { labels: { [ZONE]: name } })),
      storageClass('zonal', 'kubernetes.io/no-provisioner'),
      [0, 1].map((n) => [
        boundClaim(`data-db-${n}`, { ...inZone('a'), source: { nfs: { server: 'nas.invalid', path: '/' } } }),
        freeVolume(`new-${n}`, inZone('b')),
      ]),
    ]);
    await lab.apply(db('a'));
    expect(await lab.placed(2)).toEqual({ a: 2 });

    const { code, warnings } = await lab.apply(db('b'));
    expect([code, idsOf(warnings)]).toEqual([0, hasStowage ? ['topology/conflict'] : []]);
    expect(warnings.join().includes('one replica at a time: delete its claims, then its pod')).toBe(hasStowage);
    for (const name of ['db-1', 'db-0']) {
      await lab.api.remove(claim(`data-${name}`));
      await lab.api.remove(pod(name));
      await eventually(async () => (await lab.api.read(pod(name))).spec.nodeName === 'b');
    }

    expect(await lab.placed(2)).toEqual({ b: 2 });
  });
}
