import { describe, expect, test } from 'vitest';
import { gp3, twoNodes, withMetadata, withSpec, withStatus } from '../../../examples/inputs.js';
import { check } from '../../../support/commands.js';
import { boundClaim, claim, freeVolume, HOSTNAME, pod, workload } from '../../../support/objects.js';
import { judge } from '../../../support/webhook.js';

const idsFor = async (objects, ...rest) => (await judge([twoNodes, gp3, objects], ...rest)).ids;
const under = (persistentVolumeReclaimPolicy, [volume, itsClaim] = boundClaim('data')) => [
  withSpec(volume, { persistentVolumeReclaimPolicy }),
  itsClaim,
];

describe('data/erase', () => {
  const user = pod('app', { claims: ['data'], nodeName: 'a' });
  const [, itsClaim] = boundClaim('data');
  const ofPod = withMetadata(itsClaim, { ownerReferences: [{ kind: 'Pod', name: 'app', uid: '1', controller: true }] });
  const theirs = withSpec(under('Delete')[0], { claimRef: { namespace: 'other', name: 'data' } });

  test.each([
    ['a claim that a pod uses', [under('Delete'), user], itsClaim, false, true],
    ['a dry run, with no pod', [under('Delete')], itsClaim, true, true],
    ['a claim that no pod uses', [under('Delete')], itsClaim, false, false],
    ['a volume that is retained', [under('Retain'), user], itsClaim, true, false],
    ["a pod's ephemeral claim", [under('Delete'), user], ofPod, true, false],
    ["a claim that names another's volume", [theirs, user], itsClaim, true, false],
    ['a claim with no volume', [], claim('data'), true, false],
  ])('%s', async (_, objects, oldObject, dryRun, warns) => {
    const request = { operation: 'DELETE', object: null, oldObject, dryRun };
    expect(await idsFor(objects, oldObject, {}, request)).toEqual(warns ? ['data/erase'] : []);
  });
});

describe('data/left-behind, for a claim', () => {
  const released = (policy, name = 'data') => withStatus(under(policy, boundClaim(name))[0], { phase: 'Released' });
  const reserved = freeVolume('kept', { claimRef: { namespace: 'default', name: 'data' } });
  const copy = claim('data', { dataSource: { kind: 'PersistentVolumeClaim', name: 'other' } });

  test.each([
    ['that is created again', [released('Retain')], claim('data'), true],
    [
      'that a StatefulSet creates again',
      [released('Retain', 'data-db-0')],
      workload('StatefulSet', 'db', { templates: { data: {} } }),
      true,
    ],
    ['whose old volume is being erased', [released('Delete')], claim('data'), false],
    ['for which a volume is reserved', [released('Retain'), reserved], claim('data'), false],
    ['that is larger than the volume reserved for it', [reserved], claim('data', { size: '9Gi' }), true],
    ['that is restored', [released('Retain'), boundClaim('other')], copy, false],
    ['that passes over the volume that was made for it', [freeVolume('old')], claim('data'), true],
    ['beside a volume of another size', [freeVolume('old', { size: '2Gi' })], claim('data'), false],
    ['beside a stock of volumes', [freeVolume('one'), freeVolume('two')], claim('data'), false],
  ])('%s', async (_, objects, object, warns) => {
    expect(await idsFor(objects, object)).toEqual(warns ? ['data/left-behind'] : []);
  });
});

describe('data/left-behind, for a StatefulSet', () => {
  const labelled = (name, labels = { app: 'db' }) => {
    const [volume, itsClaim] = boundClaim(name);
    return [volume, withMetadata(itsClaim, { labels })];
  };
  const set = (name, templates = { data: {} }) =>
    withSpec(workload('StatefulSet', name, { templates }), { selector: { matchLabels: { app: 'db' } } });
  const podOf = (name, claims) =>
    pod(`${name}-0`, { claims, nodeName: 'a', controller: { kind: 'StatefulSet', name } });
  const old = [labelled('data-db-0'), podOf('db', ['data-db-0'])];

  test.each([
    ['that is renamed', old, set('db-primary'), true],
    ['whose template is renamed', old, set('db', { storage: {} }), true],
    ['that is unchanged', old, set('db'), false],
    ['that gets a second template', old, set('db', { data: {}, wal: {} }), false],
    [
      'that mounts the old claim too',
      old,
      withSpec(set('new'), {
        template: workload('StatefulSet', 'new', {
          templates: { data: {} },
          pod: { claims: ['data-db-0'], nodeSelector: { [HOSTNAME]: 'a' } },
        }).spec.template,
      }),
      false,
    ],
    ["beside another app's claim", [labelled('data-web-0', { app: 'web' })], set('db'), false],
    ["beside another shard's claim", [labelled('data-b-0', { app: 'db', shard: 'b' })], set('a'), false],
    ['that has its own claims by now', [old, labelled('data-new-0')], set('new'), false],
  ])('%s', async (_, objects, object, warns) => {
    expect(await idsFor(objects, object)).toEqual(warns ? ['data/left-behind'] : []);
  });

  test('that is applied along with another of the same selector', async () => {
    const { results } = await check([set('db'), set('second')], { more: old });
    expect(results.flatMap(({ findings }) => findings)).toEqual([]);
  });
});

test.each([
  [{ volumeMounts: [] }, ['data/not-mounted']],
  [{ volumeMounts: [{ name: 'data', mountPath: '/data' }] }, []],
])('data/not-mounted, for a container with %j', async (container, ids) => {
  const set = workload('StatefulSet', 'db', { templates: { data: {} } });
  Object.assign(set.spec.template.spec.containers[0], container);
  expect(await idsFor([], set)).toEqual(ids);
});
