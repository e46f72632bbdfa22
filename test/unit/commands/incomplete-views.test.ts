// What the commands say when they cannot see all of the cluster, or a rule fails.
import { describe, expect, test, vi } from 'vitest';
import { runCheck } from '../../../webhook/commands/check/index.js';
import { explainTarget } from '../../../webhook/commands/explain/index.js';
import { auditSource } from '../../../webhook/commands/report.js';
import { formatAudit } from '../../../webhook/outputs/report.js';
import { painter } from '../../../webhook/outputs/terminal.js';
import { ALL_RULES } from '../../../webhook/rules/index.js';
import { withSource } from '../../../webhook/sources/index.js';
import { fileOf, SMALL_CLUSTER } from '../../support/commands.js';
import {
  attachment,
  boundClaim,
  claim,
  createdAgo,
  csiDriver,
  EBS,
  ephemerals,
  namespace,
} from '../../support/objects.js';
import { node, nodeTaking, pod, storageClass, workload } from '../../support/objects.js';
import { run } from '../../support/run.js';
import { STOWAGE } from '../../support/stowage.js';

const header = (unread = []) => ({
  apiVersion: 'stowage.dev/v2',
  kind: 'Snapshot',
  takenAt: new Date().toISOString(),
  unread,
});
const idsOf = (findings) => findings.map(({ id }) => id);
const running = (object) => ({ ...object, status: { phase: 'Running' } });

describe('with NodePools unread, a pod that fits no node', () => {
  const large = pod('large', { volumes: ephemerals(4) });
  const files = (unread) => [fileOf([header(unread), SMALL_CLUSTER]), fileOf([header(unread), SMALL_CLUSTER, large])];

  test.each([
    [['nodepools.karpenter.sh'], 'stowage/stale-view', 2],
    [[], 'attach-limit/exceeded', 1],
  ])('is the same to check, explain and report: %j gives %s', async (unread, id, exitCode) => {
    const [before, cluster] = files(unread);
    expect(idsOf((await runCheck([fileOf([large])], { cluster: before })).results[0].verdict.findings)).toEqual([id]);
    const { stuck, pods } = await withSource({ cluster }, auditSource);
    expect(new Set(idsOf([...stuck, ...pods]))).toEqual(new Set([id]));
    const { code, stdout } = await run([...STOWAGE, 'explain', 'pod/large', '--cluster', cluster]);
    expect([code, stdout.match(/(?<=\[)[a-z-]+\/[a-z-]+(?=\])/g)]).toEqual([exitCode, [id]]);
    expect(stdout).not.toContain('Storage does not hold it back');
  });
});

describe.each(ALL_RULES.filter(({ checks }) => checks.length > 0).map((rule) => [rule.name, rule]))(
  'when every hook of %s throws',
  (name, rule) => {
    const objects = [
      header(),
      SMALL_CLUSTER,
      boundClaim('data'),
      pod('lost', { claims: ['gone'] }),
      running(pod('app', { claims: ['data'], nodeName: 'a' })),
    ];
    function breakRule() {
      for (const owner of [rule, ...rule.checks])
        for (const hook of Object.keys(owner).filter((key) => typeof owner[key] === 'function'))
          vi.spyOn(owner, hook).mockImplementation(() => {
            throw new Error('injected');
          });
    }

    test("report has the other rules' parts, and says what is missing", async () => {
      breakRule();
      const text = formatAudit(await withSource({ cluster: fileOf(objects) }, auditSource), painter(false)).join('\n');
      expect(text).toContain('Pod default/lost: not checked: internal error (injected).');
      expect(text.includes('[attach-limit/missing-claims]')).toBe(name !== 'attach-limit');
      expect(text.includes('Attach slots, fullest first')).toBe(name !== 'attach-limit');
      expect(/local volumes whose node is gone/i.test(text)).toBe(name !== 'local-volume');
      expect(text.includes('Left out of this report')).toBe(['attach-limit', 'local-volume', 'stuck'].includes(name));
    });

    test('explain gives no all-clear', async () => {
      breakRule();
      const [{ notChecked }] = (await explainTarget('pod/app', { cluster: fileOf(objects) })).accounts;
      expect(notChecked.id).toBe('stowage/internal-error');
    });
  },
);

describe('a file that lacks a whole kind', () => {
  const [volume, data] = boundClaim('data', { storageClassName: 'gp3' });
  const [old, csiNode] = [createdAgo(node('a'), 60), nodeTaking('a', 3)[1]];
  const gp3 = createdAgo(storageClass('gp3'), 60);
  const [app, waiting] = [running(pod('app', { claims: ['data'], nodeName: 'a' })), pod('app', { claims: ['data'] })];
  const unbound = claim('data', { storageClassName: 'gp3' });
  const fromPool = nodeTaking('a', 3, { labels: { 'karpenter.sh/nodepool': 'default' } });

  async function said(...objects) {
    const [cluster, warnings] = [fileOf([namespace('default'), objects]), []];
    const [{ cause, also, notChecked, evidence }] = (
      await explainTarget('pod/app', { cluster, warn: (each) => warnings.push(each) })
    ).accounts;
    const audit = await withSource({ cluster }, auditSource);
    return {
      ids: idsOf([cause ?? [], also, audit.stuck, audit.pods, audit.warnings].flat()),
      notChecked,
      evidence,
      warnings,
    };
  }

  test.each([
    ['csinodes', 'topology/no-driver', [old, gp3, volume, data, app], false],
    ['persistentvolumeclaims', 'attach-limit/missing-claims', [old, csiNode, waiting], true],
    ['persistentvolumes', 'stuck/claim-lost', [old, csiNode, gp3, data, waiting], true],
    ['storageclasses', 'claim/no-class', [old, csiNode, unbound, waiting], true],
    [
      'csistoragecapacities',
      'claim/no-capacity',
      [old, csiNode, gp3, csiDriver(EBS, { storageCapacity: true }), unbound, waiting],
      true,
    ],
    [
      'nodepools',
      'attach-limit/exceeded',
      [fromPool, gp3, pod('app', { volumes: ephemerals(4, { storageClassName: 'gp3' }) })],
      true,
    ],
  ])('has %s unknown, and gives no %s, where a snapshot does', async (plural, id, objects, isUnchecked) => {
    const [dump, snapshot] = [await said(objects), await said(header(), objects)];
    expect(dump.ids).not.toContain(id);
    expect(dump.warnings).toContainEqual(expect.stringContaining(`has no ${plural}, although`));
    expect(dump.notChecked?.text.includes(plural) ?? false).toBe(isUnchecked);
    expect(dump.evidence.join()).not.toContain('does not exist');
    expect([snapshot.ids.includes(id), snapshot.notChecked, snapshot.warnings]).toEqual([true, undefined, []]);
  });

  test('calls no attachment a leftover if it has no pods', async () => {
    const objects = [old, csiNode, gp3, volume, data, attachment('va', 'a', 'pv-data')];
    const mentions = async (...first) => {
      const cluster = fileOf([first, objects]);
      const report = formatAudit(await withSource({ cluster }, auditSource), painter(false)).join();
      return [
        /No pod there uses/.test(report),
        /no pod here uses/.test(JSON.stringify(await explainTarget('node/a', { cluster }))),
      ];
    };
    expect([await mentions(), await mentions(header())]).toEqual([
      [false, false],
      [true, true],
    ]);
  });

  test('promises no detach if it has no nodes, since the other node may be down', async () => {
    const starting = pod('app', { claims: ['data'], nodeName: 'a' });
    const { ids, notChecked } = await said(gp3, volume, data, csiNode, starting, attachment('va', 'b', 'pv-data'));
    expect([ids.includes('stuck/attached-elsewhere'), notChecked.text]).toEqual([
      false,
      expect.stringContaining('no nodes'),
    ]);
  });

  test('says so in the report, of a workload and of a pod, if it has no pods', async () => {
    const set = workload('StatefulSet', 'db', { pod: { claims: ['data'] } });
    const cluster = fileOf([old, csiNode, gp3, volume, data, set, attachment('va', 'a', 'pv-data')]);
    expect((await withSource({ cluster }, auditSource)).notChecked[0].text).toContain('has no pods');
    expect((await explainTarget('sts/db', { cluster })).accounts[0].notChecked.text).toContain('has no pods');
    await expect(explainTarget('pod/db-0', { cluster })).rejects.toThrow('cannot see Pod default/db-0');
  });

  test('denies nothing by its pools alone if it has CSINodes and no nodes', async () => {
    const config = fileOf(JSON.stringify({ pools: [{ name: 'small', labels: {}, limits: { [EBS]: 1 } }] }));
    const manifest = fileOf([pod('app', { volumes: ephemerals(2, { storageClassName: 'gp3' }) })]);
    const [{ status }] = (await runCheck([manifest], { cluster: fileOf([csiNode, gp3]), config })).results;
    expect(status).toBe('error');
  });

  test('calls no node gone if it has no nodes', async () => {
    expect((await said(gp3, volume, data, csiNode, app)).evidence).toContain('node a: unknown');
  });
});
