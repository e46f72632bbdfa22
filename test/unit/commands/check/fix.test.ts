import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { locateFixes } from '../../../../webhook/commands/check/fix.js';
import { formatSarif } from '../../../../webhook/outputs/check/sarif.js';
import { check, documents, fileOf, folderOf, runOn } from '../../../support/commands.js';
import { anyFixable, decode, encode, FIXABLE, objectsOf, textOf } from '../../../support/fixable.js';
import { claim, pod, workload } from '../../../support/objects.js';

const idsOf = ({ results }) => results.flatMap(({ name, findings }) => findings.map(({ id }) => `${name} ${id}`));
const parsed = (text) => parseAllDocuments(text).flatMap((each) => each.toJS().items ?? each.toJS());
const comments = (text) => text.match(/# (über|beside) \d+/g) ?? [];

/** The lines of the first text that the second does not have in the same order. */
function linesNotIn(text, other) {
  const [a, b] = [text, other].map((each) => each.split(/\r?\n/));
  const longest = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      longest[i][j] = a[i] === b[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
  const lacking = [];
  for (let [i, j] = [0, 0]; i < a.length;) {
    if (a[i] === b[j]) [i, j] = [i + 1, j + 1];
    else if (j < b.length && longest[i][j + 1] > longest[i + 1][j]) j++;
    else lacking.push(a[i++]);
  }
  return lacking;
}

/** A line of an edited field, of a removed volume, or one in JSON that gains or loses its comma. */
const MAY_CHANGE =
  /strategy|rollingUpdate|maxUnavailable|maxSurge|type"?:|fsGroupChangePolicy|v\d|laim|^[\s{}[\],-]*$|^[\s-]*#/;

test('after --fix the findings are gone, none is new, the rest is the same, and a second run changes nothing', async () => {
  let fixes = 0;
  const property = fc.asyncProperty(anyFixable, async (each) => {
    const { style } = each;
    const [objects, text] = [objectsOf(each), textOf(objectsOf(each), style)];
    const paths = [fileOf(encode(text, style))];
    const before = await check(undefined, { paths });
    const after = await check(undefined, { paths, fix: true });
    const bytes = readFileSync(paths[0]);
    const fixedText = decode(bytes, style);
    fixes += after.fixed.length;

    expect(idsOf(after).filter((id) => FIXABLE.includes(id.split(' ')[1]))).toEqual([]);
    expect(idsOf(before)).toEqual(expect.arrayContaining(idsOf(after)));
    for (const { name, edits } of after.fixed)
      jsonPatch.applyPatch(
        objects.find(({ metadata }) => metadata.name === name),
        edits,
      );
    expect(parsed(fixedText)).toEqual(objects);
    expect(encode(fixedText, style).equals(bytes)).toBe(true);
    expect(comments(fixedText)).toEqual(comments(text));
    expect([...new Set(fixedText.match(/\r?\n/g)), fixedText.endsWith('\n')]).toEqual([
      style.lineEnd,
      style.hasLastLineEnd,
    ]);
    const changed = [...linesNotIn(text, fixedText), ...linesNotIn(fixedText, text)];
    expect(changed.filter((line) => !MAY_CHANGE.test(line))).toEqual([]);

    expect((await check(undefined, { paths, fix: true })).fixed).toEqual([]);
    expect(readFileSync(paths[0]).equals(bytes)).toBe(true);
  });
  await fc.assert(property, { seed: 27, numRuns: Number(process.env.PROPERTY_RUNS ?? 60) });
  expect(fixes).toBeGreaterThan(100);
});

const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  replicas: 1 # one only
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers: [{ name: app, image: app, volumeMounts: [{ name: data, mountPath: /data }] }]
      volumes: [{ name: data, persistentVolumeClaim: { claimName: data } }]
`;
const FIXED = DEPLOYMENT.replace('web } }\n', 'web } }\n  strategy:\n    rollingUpdate:\n      maxUnavailable: 1\n');
const more = [claim('data')];

async function fix(text) {
  const file = fileOf(text);
  const { results } = await check(undefined, { paths: [file], more, fix: true });
  return [readFileSync(file, 'utf8'), results.flatMap(({ findings }) => findings)[0]?.whyNotFixed];
}

describe('a file', () => {
  test('gets only the lines of the edit, beside a broken document', async () => {
    expect(await fix(`a: [\n---\n${DEPLOYMENT}`)).toEqual([`a: [\n---\n${FIXED}`, undefined]);
  });

  test.each([
    ['an anchor', `${DEPLOYMENT}  strategy: &s { type: RollingUpdate }\nx-other: *s\n`, 'shared through a YAML anchor'],
    ['an alias', `x-base: &s { type: RollingUpdate }\n${DEPLOYMENT}  strategy: *s\n`, 'shared through a YAML anchor'],
    ['a merge', `x-base: &s { maxUnavailable: 0 }\n${DEPLOYMENT}  strategy: { rollingUpdate: { <<: *s } }\n`, 'anchor'],
    ['a variable', `${DEPLOYMENT}  strategy:\n    rollingUpdate:\n      maxUnavailable: \${MOST:=0}\n`, 'a variable'],
    [
      'a claim that may be another',
      FIXED.replace('/data }]', '/data }, { name: wal, mountPath: /wal }]').replace(
        'data } }]',
        'data } }, { name: wal, persistentVolumeClaim: { claimName: "${WAL:=data}" } }]',
      ),
      'a variable',
    ],
    ['a signature', `${DEPLOYMENT}sops: { mac: abc }\n`, 'SOPS'],
  ])('with %s is left alone, and the finding says why', async (_, text, reason) => {
    expect(await fix(text)).toEqual([text, expect.stringContaining(reason)]);
  });

  test('keeps its mode and the link to it, and nothing is left beside it', async () => {
    const [file, folder] = [fileOf(DEPLOYMENT), folderOf({})];
    chmodSync(file, 0o640);
    symlinkSync(file, join(folder, 'link.yaml'));
    await check(undefined, { paths: [folder], more, fix: true });
    expect([readFileSync(file, 'utf8'), statSync(file).mode & 0o777]).toEqual([FIXED, 0o640]);
    expect([lstatSync(join(folder, 'link.yaml')).isSymbolicLink(), readdirSync(dirname(file))]).toEqual([
      true,
      ['file.yaml'],
    ]);
  });

  test('of a pod that exists is left alone, since the API server would refuse the change', async () => {
    const twice = pod('app', { claims: ['data', 'data'] });
    const [file, base] = [fileOf([twice]), fileOf([twice])];
    expect((await check(undefined, { paths: [file], more, base, fix: true })).fixed).toEqual([]);
    expect(readFileSync(file, 'utf8')).toBe(documents(twice));
  });
});

test('Always stays where the manifests show another writer', async () => {
  const spec = { claims: ['big'], securityContext: { fsGroup: 1, runAsUser: 1, fsGroupChangePolicy: 'Always' } };
  const app = (more?) => workload('Deployment', 'app', { strategy: { type: 'Recreate' }, pod: { ...spec, ...more } });
  const asRoot = { name: 'init', securityContext: { runAsUser: 0 }, volumeMounts: [{ name: 'v0', mountPath: '/a' }] };
  const fixesOf = async (...objects) =>
    (await check([claim('big', { size: '2Ti' }), objects], { fix: true })).fixed.length;
  expect(await fixesOf(app())).toBe(1);
  expect(await fixesOf(app({ initContainers: [asRoot] }))).toBe(0);
  expect(await fixesOf(app(), workload('CronJob', 'restore', { pod: { claims: ['big'] } }))).toBe(0);
});

test("SARIF's fix is the same change of the text", async () => {
  const run = await runOn(DEPLOYMENT, { more });
  await locateFixes(run.results);
  const [{ fixes }] = JSON.parse(formatSarif(run, '0')).runs[0].results;
  const [{ deletedRegion, insertedContent }] = fixes[0].artifactChanges[0].replacements;
  const lines = DEPLOYMENT.split('\n');
  expect(deletedRegion).toEqual({
    startLine: 6,
    endLine: 6,
    startColumn: lines[5].length + 1,
    endColumn: lines[5].length + 1,
  });
  expect(lines.with(5, lines[5] + insertedContent.text).join('\n')).toBe(FIXED);
});
