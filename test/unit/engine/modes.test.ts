import { describe, expect, test } from 'vitest';
import {
  boundClaim,
  EBS,
  ephemerals,
  namespace,
  nodeTaking,
  pod,
  storageClass,
  workload,
} from '../../support/objects.js';
import { webhookOver } from '../../support/webhook.js';

const cluster = [
  nodeTaking('a', 2),
  storageClass('gp3', EBS, { isDefault: true }),
  boundClaim('data', { size: '1Ti' }),
];
// Denied by attach-limit, and patched by ownership.
const spec = { claims: ['data'], volumes: ephemerals(2), securityContext: { fsGroup: 1 } };
const admit = (config, { label, annotations } = {}) =>
  webhookOver([cluster, namespace('default', label && { 'stowage.dev/mode': label })], config).admit(
    pod('p', { ...spec, annotations }),
  );
const skip = (rules) => ({ annotations: { 'stowage.dev/skip': rules } });
const [DENIAL, PATCH] = ['attach-limit/exceeded', 'ownership/on-root-mismatch'];

describe('modes', () => {
  test.each([
    ['enforce is the default', {}, {}, false, true, []],
    ['warn', { mode: 'warn' }, {}, true, false, [PATCH, DENIAL]],
    ['off', { mode: 'off' }, {}, true, false, []],
    ['one rule warns', { rules: { ownership: 'warn' } }, {}, false, false, [PATCH]],
    ['one rule enforces', { mode: 'off', rules: { ownership: 'enforce' } }, {}, true, true, []],
    ['a namespace opts out', { rules: { ownership: 'enforce' } }, { label: 'off' }, true, false, []],
    ['a namespace opts in', { mode: 'off', rules: { ownership: 'warn' } }, { label: 'enforce' }, false, true, []],
    ['a pod skips one rule', {}, skip('attach-limit'), true, true, []],
    ['a pod skips two', {}, skip(' ownership , attach-limit,'), true, false, []],
    ['a misspelt skip', {}, skip('attach_limit,ownership'), false, false, ['stowage/bad-annotation']],
    [
      'a misspelt label',
      { mode: 'off', rules: { ownership: 'enforce' } },
      { label: 'of' },
      true,
      true,
      ['stowage/bad-annotation'],
    ],
    [
      'a broken record',
      {},
      { annotations: { 'stowage.dev/patched': '[', ...skip('ownership').annotations } },
      false,
      false,
      ['stowage/bad-annotation'],
    ],
    ['ignore silences a warning', { mode: 'warn', ignore: [PATCH] }, {}, true, false, [DENIAL]],
    ['ignore lifts no denial and no patch', { ignore: [PATCH, DENIAL] }, {}, false, true, []],
  ])('%s', async (_, config, options, allowed, isPatched, ids) => {
    const result = await admit(config, options);
    expect({ ...result, isPatched: result.patch.length > 0 }).toMatchObject({ allowed, isPatched, ids });
  });

  test('warn mode says what it would do, also of a workload', async () => {
    const { warnings } = await webhookOver(cluster, { mode: 'warn' }).admit(
      workload('Deployment', 'web', { pod: spec }),
    );
    expect(warnings).toContainEqual(expect.stringMatching(/^attach-limit: would deny: needs 3 /));
    expect(warnings).toContainEqual(
      expect.stringMatching(/^ownership: would patch: set fsGroupChangePolicy to OnRootMismatch/),
    );
  });

  test('a bad value is quoted, with what is allowed', async () => {
    expect((await admit({}, skip('ownership,a\nb'))).warnings).toEqual([
      'stowage: stowage.dev/skip names "a\\nb", which is no rule. Use any of: local-volume, topology, claim, sharing, attach-limit, ownership, data. [stowage/bad-annotation]',
    ]);
  });
});
