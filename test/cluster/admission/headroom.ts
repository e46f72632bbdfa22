import { describe, expect, test } from 'vitest';
import { attachment, boundClaim, CINDER, claimTemplates, nodeTaking, pod } from '../../support/objects.js';
import { storageClass, workload } from '../../support/objects.js';
import { boundClaims, names } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const occupying = (nodeName, claims) => claims.map((name) => pod(name, { claims: [name], nodeName }));

describe('headroom', () => {
  test('26 replicas for a node that takes 22 are admitted, and told how many fit', async () => {
    await lab.given([nodeTaking('a', 22), storageClass('gp3', undefined, { isDefault: true })]);

    expect(
      await lab.apply(
        workload('StatefulSet', 'db', { replicas: 26, templates: claimTemplates(1) }),
        '--dry-run=server',
      ),
    ).toMatchObject({
      code: 0,
      warnings: [expect.stringMatching(/^attach-limit: only 22 of 26 new pods fit now: .*\[attach-limit\/replicas\]$/)],
    });
  });

  test('the warning names the leftover attachment that holds the last slot', async () => {
    await lab.given([nodeTaking('a', 26), boundClaims([...names(25), 'left', 'new']), occupying('a', names(25))]);
    const newcomer = pod('new', { claims: ['new'] });
    // An attachment of a volume that a pod there uses takes no second slot.
    await lab.given(attachment('csi-in-use', 'a', 'pv-disk-0'));
    expect(await lab.apply(newcomer, '--dry-run=server')).toMatchObject({ code: 0, stderr: '' });

    await lab.given(attachment('csi-leftover', 'a', 'pv-left'));

    expect(await lab.apply(newcomer)).toMatchObject({
      code: 0,
      warnings: [
        'attach-limit: needs 1 ebs.csi.aws.com volume, but no node has room now: 1 full (limit 26, reported by CSINode). No pod uses VolumeAttachment csi-leftover; detaching frees 1 slot. [attach-limit/no-room]',
      ],
    });
  });

  test('under a declared limit of 3, one claim is warned about by cause and four are denied', async () => {
    const cinderNode = (name, pool, options?) =>
      nodeTaking(name, null, { driver: CINDER, labels: { pool }, ...options });
    const nodes = [
      cinderNode('full', 'db'),
      cinderNode('cordoned', 'db', { unschedulable: true }),
      ['web-1', 'web-2'].map((name) => cinderNode(name, 'web')),
    ];
    const claims = [...names(3, 'held'), ...names(4)].map((name) => boundClaim(name, { driver: CINDER }));
    await lab.given([nodes, claims, occupying('full', names(3, 'held'))], { limits: [{ driver: CINDER, max: 3 }] });
    const withClaims = (n) => pod(`with-${n}`, { claims: names(n), nodeSelector: { pool: 'db' } });

    expect(await lab.apply(withClaims(1))).toMatchObject({
      code: 0,
      warnings: [
        expect.stringContaining('1 full (limit 3, declared in `limits`), 1 cordoned, 2 outside its selector.'),
      ],
    });
    expect(await lab.apply(withClaims(4))).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('the 2 nodes it can run on take at most 3 (declared in `limits`)'),
    });
  });
});
