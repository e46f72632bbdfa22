import { describe, expect, onTestFinished, test } from 'vitest';
import { byHostname, localClaim, namespace, node, nodeTaking, pod, workload } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { boundClaims, names, podOf } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const tooMany = { claims: names(3) };
const small = [nodeTaking('small', 2, { type: 'same' }), boundClaims(names(3))];
const tainted = nodeTaking('tainted', 8, { type: 'same', taints: [{ key: 'db', effect: 'NoSchedule' }] });
const tolerations = [{ key: 'db', operator: 'Exists' }];

export function defineDenialTests({ given }) {
  describe('is admitted', () => {
    test("an unknown controller's pod that cannot run, so that its siblings are created", async () => {
      await given(small);
      const controller = { apiVersion: 'core.strimzi.io/v1beta2', kind: 'StrimziPodSet', name: 'kafka' };

      await lab.api.create(pod('broker-0', { ...tooMany, controller }));

      expect(await lab.api.nodeOf(await lab.api.create(pod('broker-1', { claims: names(2), controller })))).toBe(
        'small',
      );
    });

    test('the ReplicaSet of a rollout restart', async () => {
      await given([boundClaims(names(3)), workload('Deployment', 'old', { pod: tooMany })]);
      await podOf('old');
      await given(nodeTaking('small', 2));

      expect(await lab.cluster.kubectl(['rollout', 'restart', 'deployment/old'])).toMatchObject({ code: 0 });

      await expect.poll(() => lab.api.list('ReplicaSet', 'default', 'apps/v1'), { timeout: 60_000 }).toHaveLength(2);
    });

    test('a gated pod, which a queue then sends to a tainted node', async () => {
      await given([small, tainted, nodeTaking('large', 8, { type: 'other' })]);
      const gated = await lab.api.create(pod('db', { ...tooMany, schedulingGates: [{ name: 'example.com/queue' }] }));

      const nodeSelector = { 'kubernetes.io/hostname': 'tainted' };
      await lab.api.patch(gated, {
        spec: { tolerations: [...gated.spec.tolerations, ...tolerations], nodeSelector, schedulingGates: null },
      });

      expect(await lab.api.nodeOf(gated)).toBe('tainted');
    });

    test("a Deployment that the namespace's default tolerations let onto the large node", async () => {
      const annotate = (json) =>
        lab.api.patch(namespace('default'), {
          metadata: { annotations: { 'scheduler.alpha.kubernetes.io/defaultTolerations': json } },
        });
      await annotate(JSON.stringify(tolerations));
      onTestFinished(() => annotate(null));
      await given([small, tainted]);

      expect(await lab.apply(workload('Deployment', 'db', { pod: tooMany }))).toMatchObject({ code: 0, stderr: '' });

      expect(await lab.placed(1)).toEqual({ tainted: 1 });
    });

    test("the replacement of a pod while its volume's node lacks a label", async () => {
      const label = (gpu) => lab.api.patch(node('a'), { metadata: { labels: { gpu } } });
      await given([node('a', { labels: { gpu: 'yes' } }), localClaim('data', [byHostname('a')])]);
      await lab.api.create(workload('Deployment', 'db', { pod: { claims: ['data'], nodeSelector: { gpu: 'yes' } } }));
      await lab.placed(1);
      await label(null);
      await lab.catchUp();

      await lab.api.remove(pod((await podOf('db')).metadata.name));
      await eventually(async () => !(await podOf('db')).spec.nodeName);
      await label('yes');

      expect(await lab.placed(1)).toEqual({ a: 1 });
    });

    test('a pod above attachable-volumes-*, which the scheduler places from 1.32', async () => {
      const old = node('a');
      old.status = { allocatable: { ...old.status.allocatable, 'attachable-volumes-csi-ebs.csi.aws.com': '2' } };
      await given([old, boundClaims(names(3))]);

      await lab.api.create(pod('db', tooMany));

      const [{ status }] = await eventually(async () => (await lab.api.read(pod('db'))).status.conditions);
      expect(status).toBe(Number(lab.cluster.version.split('.')[1]) >= 32 ? 'True' : 'False');
    });
  });
}
