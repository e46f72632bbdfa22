// `claim/refused-change` against the API server's own dry run, on seeded random edits.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { claim, EBS, freeVolume, nodeTaking, storageClass, workload } from '../../support/objects.js';
import { outputOf } from '../../support/run.js';
import { eventually, STOWAGE } from '../../support/stowage.js';
import { lab } from '../support/lab.js';

const EDITS = Number(process.env.PROPERTY_RUNS ?? 120);

/** Each field's values. Several are the same to the API server. */
const SPEC = {
  resources: [
    { requests: { storage: '2Gi' } },
    { requests: { storage: '2048Mi' } },
    { requests: { storage: 2 ** 31 } },
    { requests: { storage: '1Gi' } },
    { requests: { storage: '3Gi' } },
    { requests: { storage: '2.0001Gi' } },
    { requests: { storage: '2Gi' }, limits: { storage: '9Gi' } },
  ],
  accessModes: [
    ['ReadWriteOnce'],
    ['ReadWriteMany'],
    ['ReadWriteOnce', 'ReadWriteMany'],
    ['ReadWriteMany', 'ReadWriteOnce'],
  ],
  storageClassName: ['grows', 'fixed', '', undefined],
  volumeMode: [undefined, 'Filesystem', 'Block'],
  selector: [undefined, { matchLabels: { tier: 'a' } }, { matchLabels: { tier: 'b' } }],
  dataSource: [
    undefined,
    { kind: 'PersistentVolumeClaim', name: 'one' },
    { kind: 'PersistentVolumeClaim', name: 'two' },
    // In a claim, the API server drops this for its lack of a group.
    { kind: 'VolumeSnapshot', name: 'one' },
  ],
};
const METADATA = {
  labels: [undefined, {}, { chart: '1' }, { chart: '2' }],
  annotations: [undefined, {}, { note: 'a' }, { note: 'b' }],
};
const FIELDS = { ...SPEC, ...METADATA, templates: [['data'], ['data', 'wal'], ['wal', 'data'], []] };

const anyOf = ([usual, ...others]) =>
  fc.oneof({ weight: 2, arbitrary: fc.constant(usual) }, fc.constantFrom(...others));
const anyFields = fc.record(Object.fromEntries(Object.entries(FIELDS).map(([name, values]) => [name, anyOf(values)])));
const anyEdit = fc
  .constantFrom('resources', 'resources', ...Object.keys(FIELDS))
  .chain((name) => fc.constantFrom(...FIELDS[name]).map((value) => [name, value]));
const anyCase = fc.record({
  kind: fc.constantFrom('bound', 'bound', 'unbound', 'set', 'set'),
  before: anyFields,
  edits: fc.array(anyEdit, { maxLength: 2 }),
});

function manifestOf(name, kind, { labels, annotations, templates, ...spec }) {
  if (kind !== 'set') return { ...claim(name), metadata: { name, labels, annotations }, spec };
  // A template with that source is invalid.
  const valid = { ...spec, dataSource: spec.dataSource?.kind === 'VolumeSnapshot' ? undefined : spec.dataSource };
  const volumeClaimTemplates = templates.map((each) => ({
    metadata: { name: each, labels, annotations },
    spec: valid,
  }));
  return workload('StatefulSet', name, { replicas: 0, volumeClaimTemplates });
}

const volumeFor = (name, { accessModes, volumeMode, storageClassName = 'grows', resources }) =>
  freeVolume(name, {
    accessModes,
    volumeMode,
    storageClassName,
    size: resources.requests.storage,
    claimRef: { namespace: 'default', name },
  });

test.each([
  ['on the client', [], 1],
  ['on the server', ['--server-side'], 2],
])('`check` fails just the edits that are refused when they are applied %s', async (_, flags, seed) => {
  await lab.unregister();
  const cases = fc.sample(anyCase, { seed, numRuns: EDITS }).map((each, i) => ({ ...each, name: `case-${i}` }));
  const bound = cases.filter(({ kind }) => kind === 'bound');
  await lab.api.createAll(
    nodeTaking('a', 25),
    storageClass('grows', EBS, { isDefault: true, allowVolumeExpansion: true }),
    storageClass('fixed', EBS),
    bound.map(({ name, before }) => volumeFor(name, before)),
  );
  const [first, edited, snapshot] = ['first', 'edited', 'snapshot'].map((name) =>
    join(lab.cluster.dir, `${name}.json`),
  );
  const write = (file, fieldsOf) =>
    writeFile(
      file,
      JSON.stringify({
        apiVersion: 'v1',
        kind: 'List',
        items: cases.map((each) => manifestOf(each.name, each.kind, fieldsOf(each))),
      }),
    );
  await write(first, ({ before }) => before);
  await write(edited, ({ before, edits }) => ({ ...before, ...Object.fromEntries(edits) }));
  await outputOf(lab.cluster.kubectl(['apply', '-f', first, ...flags]));
  await eventually(
    async () =>
      (await lab.api.list('PersistentVolumeClaim')).filter(({ status }) => status.phase === 'Bound').length ===
      bound.length,
  );

  const { stdout } = await lab.cluster.kubectl(['apply', '-f', edited, '--dry-run=server', '-o', 'name', ...flags]);
  const taken = new Set(stdout.match(/case-\d+/g));
  const refused = cases.filter(({ name }) => !taken.has(name));
  expect(Math.min(taken.size, refused.length)).toBeGreaterThan(EDITS / 5);

  await writeFile(snapshot, await outputOf(lab.cluster.run([...STOWAGE, 'snapshot', '-o', 'json'])));
  for (const source of [[], ['--cluster', snapshot]]) {
    const { results } = JSON.parse(
      (await lab.cluster.run([...STOWAGE, 'check', edited, '-o', 'json', ...source])).stdout,
    );
    const fails = (index) => results[index].findings.some(({ id }) => id === 'claim/refused-change');
    expect(
      cases.filter((each, index) => fails(index) !== refused.includes(each)).map((each) => JSON.stringify(each)),
    ).toEqual([]);
  }
});
