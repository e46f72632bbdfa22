import { describe, expect, onTestFinished, test } from 'vitest';
import { autoscalerLease, clusterApiGroup, karpenterPool, ofClusterApi } from '../../support/autoscalers.js';
import { definitionOf, INSTANCE_TYPE, isIn, nodeTaking, pod } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { idsOf } from '../../support/webhook.js';
import { boundClaims, names } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

const large = [isIn(INSTANCE_TYPE, 'm7i.48xlarge')];

export function defineComingNodeTests({ hasStowage, given }) {
  describe('a pod that is too large for the only node', () => {
    test.each([
      ['a NodePool is not ready', karpenterPool('large', large, { ready: 'False' })],
      ['a static NodePool has no node yet', karpenterPool('large', large, { replicas: 1 })],
      [
        "a MachineDeployment's machine is not ready",
        clusterApiGroup('MachineDeployment', 'large', { max: 0, replicas: 1 }),
      ],
      ['cluster-autoscaler is restarting', autoscalerLease()],
    ])('is placed once its node comes, although %s', async (_, sign) => {
      const definition = sign.kind === 'Lease' ? [] : [definitionOf(sign)];
      onTestFinished(async () => {
        for (const object of [sign, ...definition]) await lab.api.remove(object);
        for (const object of definition) await eventually(async () => !(await lab.api.read(object)));
      });
      await lab.api.createAll(definition);
      await eventually(() => lab.api.create(sign));
      await given([ofClusterApi(nodeTaking('small', 2, { type: 'm5.large' })), boundClaims(names(3))]);
      const object = pod('db', { claims: names(3) });
      await eventually(() => lab.api.create(object, { dryRun: 'All' }));

      const { warnings } = await lab.apply(object);
      expect(idsOf(warnings)).toEqual(hasStowage ? ['attach-limit/unseen-pool'] : []);
      // A group's next node can have the labels of its present one, and more room.
      await lab.api.createAll(nodeTaking('new', 127, { type: 'm5.large' }));
      expect(await lab.api.nodeOf(object)).toBe('new');
    });
  });
}
