import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { explainTarget } from '../../../webhook/commands/explain/index.js';
import { auditSource } from '../../../webhook/commands/report.js';
import { readDump } from '../../../webhook/sources/files/dump.js';
import { readEntries, withSource } from '../../../webhook/sources/index.js';
import { fileOf, folderOf, SMALL_CLUSTER } from '../../support/commands.js';
import { boundClaim, claim, namespace, node, pod, storageClass, workload } from '../../support/objects.js';

/** As the API server answers: the items have no kind of their own. */
const listOf = (...objects) =>
  JSON.stringify({
    apiVersion: objects[0].apiVersion,
    kind: `${objects[0].kind}List`,
    items: objects.map(({ metadata, ...rest }) => ({ ...rest, metadata, apiVersion: undefined, kind: undefined })),
  });
const typo = claim('data', { storageClassName: 'typo' });
const bundle = {
  'cluster-resources/nodes.json': listOf(node('a')),
  'cluster-resources/storage-classes.json': listOf(storageClass('gp3')),
  'cluster-resources/pvcs/default.json': listOf(typo),
  'cluster-resources/pods/default.json': listOf(pod('app', { claims: ['data'] })),
  'cluster-resources/pods/logs/default/app/app.log': 'kind: Pod\n{{{',
  'cluster-resources/custom-resources/nodes.longhorn.io/a.yaml':
    'apiVersion: longhorn.io/v1\nkind: Node\nip: ***HIDDEN***: [',
  'analysis.json': '[{"name": "disk"}]',
  'version.yaml': 'apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle',
};

async function explainFrom(cluster) {
  const warnings = [];
  const { accounts } = await explainTarget('pod/app', { cluster, warn: (text) => warnings.push(text) });
  return { id: accounts[0].cause?.id, warnings };
}

test('a support bundle is read, without its logs, its reports and what its links lead to', async () => {
  const folder = folderOf(bundle);
  symlinkSync(fileOf([storageClass('typo')]), join(folder, 'link.yaml'));
  expect((await explainFrom(folder)).id).toBe('claim/no-class');
});

test('a folder without StatefulSets, Jobs or CronJobs calls no claim unused and no namespace healthy', async () => {
  const files = { 'nodes.json': listOf(node('a')), 'storage.yaml': [namespace('default'), boundClaim('idle')] };
  const unusedIn = async (cluster) => (await withSource({ cluster }, auditSource)).storage.unusedClaims;
  const whole = folderOf({ ...files, 'cronjobs.json': '{"apiVersion":"batch/v1","kind":"CronJobList","items":[]}' });
  expect([await unusedIn(folderOf(files)), (await unusedIn(whole)).length]).toEqual([undefined, 1]);
  expect((await explainTarget('ns/default', { cluster: folderOf(files) })).accounts.at(-1).health).toBe('unclear');
});

test('a broken list of a kind that is read is an error that names the file', async () => {
  const folder = folderOf({
    ...bundle,
    'cluster-resources/pvs.json': '{"apiVersion":"v1","kind":"PersistentVolumeList","items":[',
  });
  await expect(explainFrom(folder)).rejects.toThrow('pvs.json');
});

test('an archive and a folder with no objects say what to do', async () => {
  await expect(explainFrom(fileOf('', 'bundle.tar.gz'))).rejects.toThrow('Extract it');
  await expect(explainFrom(folderOf({ 'a.json': '{}' }))).rejects.toThrow('holds no Kubernetes object');
});

test('an object of a removed API version is passed over with a note', async () => {
  const old = { ...workload('CronJob', 'backup'), apiVersion: 'batch/v1beta1' };
  expect(await explainFrom(fileOf([SMALL_CLUSTER, old, typo, pod('app', { claims: ['data'] })]))).toEqual({
    id: 'claim/no-class',
    warnings: [expect.stringContaining('1 CronJob in batch/v1beta1')],
  });
});

describe('a JSON list, which is parsed an item at a time,', () => {
  const items = [node('a', { labels: { note: 'é "]}' } }), { kind: 'List', apiVersion: 'v1', items: [node('b')] }];
  const list = JSON.stringify({ apiVersion: 'v1', items, kind: 'List', metadata: {} }, null, 2);
  const outcomeOf = (read) => read().catch(({ message }) => message);

  test.each([
    ['as kubectl prints it', list],
    ['with a byte order mark and CRLF', `\ufeff${list.replaceAll('\n', '\r\n')}`],
    ['in UTF-16', Buffer.from(`\ufeff${list}`, 'utf16le')],
    ['with items that have no kind', listOf(node('a'), node('b'))],
    ['with null fields', list.replace('"spec": {}', '"spec": null')],
    ['after another list', `${listOf(node('c'))}\n${list}`],
    ['before an object', `${list}\n${JSON.stringify(node('c'))}`],
    ['with another array beside its items', list.replace('"metadata": {}', '"extra": [{ "a": 1 }]')],
    ['with a number among its items', list.replace('"items": [', '"items": [7,')],
    ['with a string among its items', list.replace('"items": [', '"items": ["{",')],
    ['with a misspelt kind', list.replace('"Node"', '"node"')],
    ['with a YAML comment', list.replace('"items": [', '"items": [ # {')],
    ['that is cut off', list.slice(0, -40)],
  ])('reads as a whole file does: %s', async (_, content) => {
    const file = fileOf(content);
    const byItem = await outcomeOf(async () => [...(await readDump(file)).take()]);
    expect(byItem).toEqual(await outcomeOf(() => readEntries(file)));
  });
});

describe('broken JSON is blamed on its own line:', () => {
  const list = JSON.stringify({ apiVersion: 'v1', items: [node('a'), node('b')], kind: 'List' }, null, 2);
  const lines = list.split('\n').length;
  const lineOf = (text) => list.slice(0, list.indexOf(text)).split('\n').length;

  test.each([
    [
      'the second list is cut off',
      `${list}\n${list.slice(0, -40)}`,
      `:${lines + 1}: the JSON that starts here never ends`,
    ],
    [
      'an error follows',
      `${list}\n${list}\nError from server (Forbidden)`,
      `:${2 * lines + 1}: has text that is not JSON`,
    ],
    ['a warning comes first', `Warning: v1 is old: use v2\n${list}`, ':1: has text that is not JSON'],
    [
      'a bracket is missing',
      list.replace('\n    },\n    {', '\n    ,\n    {'),
      `:${lineOf('\n    },\n    {') + 2}: is not valid JSON here`,
    ],
    [
      'it is one page',
      list.replace('"kind": "List"', '"kind": "List", "metadata": { "continue": "x" }'),
      ':1: is only one page',
    ],
  ])('%s', async (_, content, message) => {
    await expect(readDump(fileOf(content))).rejects.toThrow(message);
  });

  test('but lists that each have a byte order mark can be joined', async () => {
    expect([...(await readDump(fileOf(`\ufeff${list}\ufeff${list}`))).take()]).toHaveLength(4);
  });
});
