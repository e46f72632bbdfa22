// test/cluster/changes/refusals.ts compares random edits with a real API server. These are about how `check` reports them.
import { expect, test } from 'vitest';
import { Snapshot } from '../../../../webhook/sources/index.js';
import { withMetadata, withSpec } from '../../../examples/inputs.js';
import { check, lastOf, SMALL_CLUSTER } from '../../../support/commands.js';
import { boundClaim, claim, workload } from '../../../support/objects.js';
import { asJson, judge } from '../../../support/webhook.js';

const REFUSED = ['denied', 'claim/refused-change'];
const set = (size, options?) => workload('StatefulSet', 'db', { templates: { data: { size } }, ...options });
const withTemplateMetadata = (metadata) =>
  withSpec(set('1Gi'), { volumeClaimTemplates: [withMetadata(set('1Gi').spec.volumeClaimTemplates[0], metadata)] });
const more = [set('1Gi')];

test('fails `check` in any mode of the webhook, which itself never denies it', async () => {
  expect(await lastOf([set('2Gi')], { more, config: { mode: 'warn' } })).toEqual(REFUSED);
  expect(await lastOf([set('2Gi')], { more, mode: 'warn' })).toEqual(['admitted', 'claim/refused-change']);
  expect((await judge(SMALL_CLUSTER, set('2Gi'), {}, { oldObject: set('1Gi') })).ids).toEqual([]);
});

test.each([
  ['skips the rule', set('2Gi', { pod: { annotations: { 'stowage.dev/skip': 'claim' } } })],
  ['Flux creates again', withMetadata(set('2Gi'), { annotations: { 'kustomize.toolkit.fluxcd.io/force': 'enabled' } })],
])('passes a StatefulSet that %s', async (_, manifest) => {
  expect(await lastOf([manifest], { more })).toEqual(['admitted']);
});

test('fails a forced change that would delete the claims', async () => {
  const forced = withMetadata(set('2Gi', { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } }), {
    annotations: { 'kustomize.toolkit.fluxcd.io/force': 'enabled' },
  });
  expect(await lastOf([forced], { more })).toEqual(REFUSED);
});

test('for a new template name, the steps keep the replicas and replace the pods', async () => {
  const renamed = workload('StatefulSet', 'db', { templates: { store: {} } });
  const { results } = await check([renamed], { more: [set('1Gi', { replicas: 3 })] });
  expect(results[0].findings[0].steps.map(({ text }) => text).join(' ')).toMatch(
    /Do NOT apply.*replicas: 3.*Delete its pods one at a time/,
  );
});

test("points at the claim's field, and never advises deleting one that has a volume", async () => {
  const manifest =
    'apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\nspec:\n  storageClassName: io2\n';
  const { exitCode, results } = await check(manifest, { more: boundClaim('data', { storageClassName: 'gp3' }) });
  expect([exitCode, results[0].findings[0].line]).toEqual([1, 5]);
  expect(results[0].findings[0].remedy).toContain('Deleting this one can erase its volume.');
});

test('a claim may grow along with a class that now allows it', async () => {
  const [grown, expanding] = [claim('data', { size: '2Gi' }), { ...SMALL_CLUSTER[1], allowVolumeExpansion: true }];
  const options = { more: boundClaim('data', { storageClassName: 'gp3' }) };
  expect([await lastOf([grown], options), await lastOf([expanding, grown], options)]).toEqual([REFUSED, ['used']]);
});

test("a snapshot shows that a template's annotation changes, without its value", async () => {
  const annotated = (value) => withTemplateMetadata({ annotations: { 'example.com/key': value } });
  const snapshot = new Snapshot('json');
  snapshot.add(asJson(annotated('PRIVATE')));
  const text = snapshot.lines().join('');
  const options = { more: JSON.parse(text).items };
  expect(text).not.toContain('PRIVATE');
  expect([await lastOf([annotated('PRIVATE')], options), await lastOf([annotated('new')], options)]).toEqual([
    ['admitted'],
    REFUSED,
  ]);
});

test('a snapshot from 0.2.0, which has no labels of templates, fails no manifest for them', async () => {
  const header = { apiVersion: 'stowage.dev/v2', kind: 'Snapshot', takenAt: new Date().toISOString() };
  const labelled = withTemplateMetadata({ labels: { app: 'db' } });
  expect([await lastOf([labelled], { more: [header, more] }), await lastOf([labelled], { more })]).toEqual([
    ['admitted'],
    REFUSED,
  ]);
});
