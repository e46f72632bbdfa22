import { truncateSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parseConfig } from '../../../webhook/engine/index.js';
import { readClusterFile } from '../../../webhook/sources/cluster-file.js';
import { parseRendered } from '../../../webhook/sources/files/stdin.js';
import { parseEntries, parseManifests, readEntries } from '../../../webhook/sources/index.js';
import { node, times } from '../../support/objects.js';
import { fileOf } from '../../support/commands.js';

const HEAD = 'apiVersion: v1\nkind: Thing\n';
const thing = (name) => ({ apiVersion: 'v1', kind: 'Thing', metadata: { name } });
const specOf = (yaml) => parseEntries(HEAD + yaml, 'f')[0].object.spec;
const loadClusterFile = async (file) => ({ view: (await readClusterFile(file)).load(parseConfig()) });
const outline = (text) => parseEntries(text, 'f').map(({ place, object }) => `${place.line} ${object?.kind}`);

// Each expected value is what `kubectl label --local -o json` makes of the same text.
describe('YAML as kubectl reads it', () => {
  it.each([
    ['yes', true],
    ['n', false],
    ['"yes"', 'yes'],
    ['0644', 420],
    ['0o17', 15],
    ['089', 89],
    ['0x1F', 31],
    ['1_000', 1000],
    ['1e12', 1e12],
    ['-.5', -0.5],
    ['1e999', '1e999'],
    ['12:30', '12:30'],
    ['2020-01-01T00:00:00Z', '2020-01-01T00:00:00Z'],
    ['!custom 12', '12'],
    ['!custom {a: 1}', { a: 1 }],
    ['[\n1,\n]', [1]],
  ])('reads %j as %j', (text, value) => expect(specOf(`spec: ${text}`)).toEqual(value));

  it.each([
    ['a key below a merge wins', 'spec: {<<: *one, a: 9}', { a: 9, b: 1 }],
    ['a merge wins over a key above it', 'spec: {a: 9, <<: *one}', { a: 1, b: 1 }],
    ['the first of a list of merges wins', 'spec: {<<: [*one, *two]}', { a: 1, b: 1, c: 2 }],
    ['the last of two merge keys wins', 'spec: {<<: *one, <<: *two}', { a: 1, b: 2, c: 2 }],
    ['a merge is tagged, as yq writes it', 'spec:\n  !!merge <<: *one', { a: 1, b: 1 }],
    ['the last of two equal keys wins', 'spec: {a: 1, a: 2}', { a: 2 }],
  ])('%s', (_, yaml, spec) => {
    expect(specOf(`one: &one {a: 1, b: 1}\ntwo: &two {b: 2, c: 2}\n${yaml}`)).toStrictEqual(spec);
  });
});

it.each(['', '---\n'])('drops nulls and __proto__, from JSON after %j', (prefix) => {
  const text = `${prefix}{"apiVersion":"v1","kind":"Thing","spec":{"a":null,"b":[null,1],"__proto__":{"c":1}}}`;
  const { spec } = parseEntries(text, 'f')[0].object;
  expect(Object.entries(spec)).toEqual([['b', [1]]]);
  expect(spec.c).toBeUndefined();
});

describe('documents and their lines', () => {
  const list = { apiVersion: 'v1', items: [thing('a "}] \\'), thing('b')], kind: 'List' };
  it.each([
    ['comments and empty documents', `# one\n---\n---\n# two\n\n${HEAD}---\n${HEAD}...\n`, ['6 Thing', '9 Thing']],
    ['CRLF', `${HEAD}---\n${HEAD}`.replaceAll('\n', '\r\n'), ['1 Thing', '4 Thing']],
    ['files joined with their byte order marks', `${HEAD}---\n\uFEFF${HEAD}`, ['1 Thing', '4 Thing']],
    [
      'a List',
      'apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: A\n# b\n- {apiVersion: v1, kind: B}\nkind: List',
      ['3 A', '6 B'],
    ],
    ['a typed list', 'apiVersion: v1\nkind: NodeList\nitems:\n- metadata: {name: a}', ['4 Node']],
    ['an empty List', 'apiVersion: v1\nkind: List\nitems: null', []],
    ['a resource that is named like a list', 'apiVersion: x/v1\nkind: AllowList\nmetadata: {name: a}', ['1 AllowList']],
    ['a List in JSON', JSON.stringify(list, null, '\t'), ['4 Thing', '11 Thing']],
    ['a JSON array', JSON.stringify(list.items, null, 2), ['2 Thing', '9 Thing']],
    ['JSON values in a row', `\n${list.items.map((item) => JSON.stringify(item)).join('\n')}`, ['2 Thing', '3 Thing']],
    ['a custom resource of any version', 'apiVersion: karpenter.sh/v1beta1\nkind: NodePool', ['1 NodePool']],
    ['flow-style YAML', '{apiVersion: v1, kind: Thing}', ['1 Thing']],
    ['other YAML', 'apiVersion: v2\nname: chart\n---\n- op: add', ['1 undefined', '4 undefined']],
  ])('%s', (_, text, expected) => expect(outline(text)).toEqual(expected));

  it('reads UTF-16 with a byte order mark, in either order', async () => {
    const little = Buffer.from(`\uFEFF${HEAD}spec: é😀`, 'utf16le');
    for (const bytes of [little, Buffer.from(little).swap16()]) {
      expect((await readEntries(fileOf(bytes)))[0].object.spec).toBe('é😀');
    }
  });

  it('reads a byte order mark, and a comment that is not UTF-8', async () => {
    const bytes = Buffer.concat([Buffer.from('\uFEFF'), Buffer.from(`${HEAD}# café`, 'latin1')]);
    expect((await readEntries(fileOf(bytes)))[0].object).toEqual({ apiVersion: 'v1', kind: 'Thing' });
  });
});

describe('the line of a field', () => {
  const linesOf = (text, ...paths) => {
    const { lineOf } = parseManifests(text, 'f').at(-1);
    return paths.map((path) => lineOf(path.split('.').map((part) => (/^\d+$/.test(part) ? Number(part) : part))));
  };
  const yaml = `${HEAD}---
${HEAD}base: &base
  size: 1
spec:
  # The null is dropped, and so is not counted.
  volumes:
  - name: a
  - null
  -
    name: b
    claim: *base
  flow: { a: 1,
    b: [x,
      y] }
  merged:
    <<: *base
`;

  it.each([
    ['spec.volumes', 10],
    ['spec.volumes.0', 11],
    ['spec.volumes.1', 14],
    ['spec.volumes.1.claim', 15],
    ['spec.volumes.1.claim.size', 7],
    ['spec.volumes.1.name.deeper', 14],
    ['spec.volumes.9.name', 10],
    ['spec.flow.b.1', 18],
    ['spec.merged.size', 19],
    ['spec.constructor', 8],
    ['absent', undefined],
  ])('%s is on line %s, with either line ending', (path, line) => {
    expect([yaml, yaml.replaceAll('\n', '\r\n')].flatMap((text) => linesOf(text, path))).toEqual([line, line]);
  });

  it.each([
    [
      'a List in JSON',
      `\n${JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [thing('a'), thing('b')] }, null, '\t')}`,
      17,
    ],
    ['a JSON array', JSON.stringify([thing('a')], null, 2), 6],
    ['JSON values on one line', `\n${JSON.stringify(thing('a')).repeat(2)}`, 2],
    ['an indented document', '---\n  apiVersion: v1\n  kind: Thing\n  metadata:\n    name: a\n...\n', 5],
    ['JSON that is not YAML, or else is left out', JSON.stringify(thing('a')).replace(':', '\n:'), undefined],
  ])('is found in %s', (_, text, line) => expect(linesOf(text, 'metadata.name')).toEqual([line]));

  it('is not prepared for a cluster file', () => expect(parseEntries(HEAD, 'f')[0]).not.toHaveProperty('lineOf'));
});

describe('piped input', () => {
  const rendered = `---\r\n# Source: shop/templates/a.yaml\r\n${HEAD}text: |\n  # Source: shop/b\n---\n${HEAD}`;
  it.each([
    [{}, [{ file: 'shop/templates/a.yaml' }, { file: '<stdin>', line: 8 }]],
    [{ folder: './charts/v2/' }, [{ file: 'charts/v2/templates/a.yaml' }, { file: './charts/v2/' }]],
    [{ file: 'all.yaml' }, [3, 8].map((line) => ({ file: 'all.yaml', line }))],
  ])('with the name %j', (name, places) => {
    expect(parseRendered(rendered, name).map(({ place }) => place)).toEqual(places);
  });

  it('names the template that rendered a fault', () => {
    expect(parseRendered(rendered.replace('text: |', 'a: b: c'), { folder: 'chart' })[0].message).toContain(
      'chart/templates/a.yaml: line 5 of the rendered input: bad indentation',
    );
  });
});

describe('a broken file', () => {
  const bomb = times(9, (n) => `a${n + 1}: &a${n + 1} [${times(10, () => `*a${n}`)}]`).join('\n');
  it.each([
    [`${HEAD}spec:\n  a: 1\n b: 2`, 'f:5: bad indentation of a mapping entry, at column 2.'],
    [`${HEAD}spec:\n\ta: 1`, 'f:4: tab characters must not be used in indentation'],
    [`${HEAD}spec: *nothing`, 'f:3: unidentified alias "nothing"'],
    ['{\n"kind": "Pod"\n"spec": {}}', 'f:3: is not valid JSON here. Look for a missing or extra comma'],
    [`${HEAD}---\nkind: Pod\nmetadata: {}`, 'f:4: the object has no apiVersion.'],
    ['apiVersion: v1\nkind: pod', 'f:1: Kubernetes has no kind "pod" in "v1". Did you mean Pod in v1?'],
    ['apiVersion: V1\nkind: Pod', 'Did you mean Pod in v1?'],
    ['```yaml\n' + HEAD + '```', 'Remove the ``` lines'],
    ['apiVersion:\u00a0v1\nkind: Pod', 'Replace the no-break spaces'],
    ['{\n// a pod\n"kind": "Pod"}', 'has // comments'],
    ['apiVersion: v1\nmetadata: {}', 'f:1: the object has no kind.'],
    ['apiVersion: v1\nkind: List\nitems: 3', 'f:1: items: expected a list.'],
    [`${HEAD}spec: {<<: 3}`, 'f:1: has a merge key (<<) whose value is not a map'],
    [`${HEAD}spec: {{ .Values.spec }}`, 'render it first'],
    [`${HEAD}{{- if .Values.on }}\nspec: 1\n{{- end }}`, 'render it first'],
    [`a0: &a0 x\n${bomb}`, 'f:7: aliases expand past the limit of 1,000,000 values'],
    [`a: &a ${'x'.repeat(200_000)}\nb: [${times(600, () => '*a')}]`, 'f:2: aliases expand past the limit'],
    ['a: &a {b: *a}', 'f:1: is nested more than 200 levels deep, or has an alias inside its own anchor.'],
    ['['.repeat(100_000), 'f:1: nesting exceeded'],
    ['['.repeat(100_000) + ']'.repeat(100_000), 'f:1: is nested more than 200 levels deep'],
  ])('gets its line and cause (%#)', (text, message) => expect(() => parseEntries(text, 'f')).toThrow(message));

  it.each([
    ['apiVersion: extensions/v1beta1\nkind: Deployment', 'Did you mean Deployment in apps/v1?'],
    ['apiVersion: apps/v1beta2\nkind: Deployment', 'no kind "Deployment" in "apps/v1beta2". Did you mean'],
    ['apiVersion: batch/v1beta1\nkind: CronJobList\nitems: [{}]', 'Kubernetes has no kind "CronJob" in'],
  ])('costs only the object of a removed API version (%#)', (text, message) => {
    const entries = parseEntries(`${text}\n---\n${HEAD}`, 'f');
    expect(entries.map(({ outdated }) => outdated)).toEqual([expect.stringContaining(message), undefined]);
  });

  it('is never quoted, since it may hold a Secret', () => {
    expect(() => parseEntries('password: hunter2\n  b: 1', 'f')).toThrow(/^f:2: (?!.*hunter2)/s);
  });

  it('is refused for being UTF-16 with no byte order mark, or missing', async () => {
    await expect(readEntries(fileOf(Buffer.from(HEAD, 'utf16le')))).rejects.toThrow('Save it as UTF-8');
    await expect(readEntries('absent.yaml')).rejects.toThrow('absent.yaml: cannot be read: no such file or directory.');
  });

  it('is refused for its size, and a cluster file may be larger', async () => {
    const file = fileOf('');
    truncateSync(file, 501 * 2 ** 20);
    await expect(readEntries(file)).rejects.toThrow('is larger than the limit of 32 MiB.');
    await expect(loadClusterFile(file)).rejects.toThrow('is larger than the limit of 500 MiB.');
  });
});

describe('a cluster file', () => {
  it('takes a typed list, and passes over kinds that are not part of the view', async () => {
    const nodes = { apiVersion: 'v1', kind: 'NodeList', items: [{ metadata: { name: 'a' } }] };
    const foreign = { ...node('b'), apiVersion: 'longhorn.io/v1beta2' };
    const { view } = await loadClusterFile(fileOf([nodes, foreign, thing('c')]));
    expect([...view.nodes.each()].map(({ name }) => name)).toEqual(['a']);
  });

  it.each([
    ['', 'file.yaml: holds no Kubernetes object that describes a cluster'],
    [[thing('a')], 'file.yaml: holds no Kubernetes object that describes a cluster'],
    [[node('a'), { mode: 'warn' }], 'file.yaml:4: is not a Kubernetes object'],
    [[node('a'), node('b', { taints: 1 })], 'file.yaml:4: spec.taints: expected array, received number'],
  ])('is refused with its place (%#)', async (content, message) => {
    await expect(loadClusterFile(fileOf(content))).rejects.toThrow(message);
  });
});
