import { expect, test } from 'vitest';
import { EVENTS } from '../../../../webhook/view/index.js';
import { boundClaim, nodeTaking, pod, slowWalk } from '../../../support/objects.js';
import { webhookOver } from '../../../support/webhook.js';

const app = (name, policy?, rest?) =>
  pod(name, { claims: ['data'], securityContext: { fsGroup: 1, fsGroupChangePolicy: policy }, ...rest });
const small = (options?) => [nodeTaking('a', 25), boundClaim('data', options)];
const earlier = app('earlier');
const policyOf = async (webhook) => (await webhook.admit(app('next'))).object.spec.securityContext.fsGroupChangePolicy;

test('a small claim is huge once the kubelet was slow to walk it, also after the Event has gone', async () => {
  expect(await policyOf(webhookOver(small()))).toBeUndefined();
  const event = slowWalk(earlier, 'pv-data');
  const webhook = webhookOver([small(), event]);
  expect(await policyOf(webhook)).toBe('OnRootMismatch');
  webhook.view.table(EVENTS).delete(`default/${event.metadata.name}`);
  expect([[...webhook.view.all(EVENTS)], await policyOf(webhook)]).toEqual([[], 'OnRootMismatch']);
});

test.each([
  ['about another volume', [small(), slowWalk(earlier, 'pv-data-2')], {}],
  [
    "in another tenant's namespace",
    [small(), slowWalk(app('forged', undefined, { namespace: 'other' }), 'pv-data')],
    {},
  ],
  ['with learning off', [small(), slowWalk(earlier, 'pv-data')], { learn: { slowVolumes: false } }],
  [
    'about a claim that is marked as not huge',
    [small({ annotations: { 'stowage.dev/huge': 'false' } }), slowWalk(earlier, 'pv-data')],
    {},
  ],
])('an Event %s changes nothing', async (_, objects, config) => {
  expect(await policyOf(webhookOver(objects, config))).toBeUndefined();
});

test.each([
  ['OnRootMismatch', [expect.stringContaining('stowage.dev/ownership: async')]],
  [undefined, []],
])('async is suggested only if the slow pod had OnRootMismatch: %s', async (policy, warnings) => {
  const slow = app('earlier', policy, { nodeName: 'a' });
  const webhook = webhookOver([small(), slow, slowWalk(slow, 'pv-data')]);
  expect((await webhook.admit(app('next'))).warnings).toEqual(warnings);
});
