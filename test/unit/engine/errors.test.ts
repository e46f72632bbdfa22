import { afterEach, expect, test, vi } from 'vitest';
import { Engine, parseConfig } from '../../../webhook/engine/index.js';
import { RULES } from '../../../webhook/rules/index.js';
import { PODS } from '../../../webhook/view/index.js';
import { byHostname, EBS, ephemerals, localClaim, nodeTaking, pod, storageClass } from '../../support/objects.js';
import { asJson, recordOf, viewOf, webhookOver } from '../../support/webhook.js';

const cluster = [
  nodeTaking('a', 2),
  storageClass('gp3', EBS, { isDefault: true }),
  localClaim('data', [byHostname('a')], { size: '1Ti' }),
];
const spec = { claims: ['data'], securityContext: { fsGroup: 1 }, controller: { kind: 'ReplicaSet', name: 'r' } };
const FINDINGS = {
  'local-volume': 'local-volume/pinned',
  ownership: 'ownership/on-root-mismatch',
  'attach-limit': 'attach-limit/exceeded',
};

afterEach(() => vi.restoreAllMocks());

test.each(Object.keys(FINDINGS))('when %s throws, the other rules still have their say', async (name) => {
  const broken = RULES.find((rule) => rule.name === name);
  const error = new Error('injected');
  for (const [owner, hook] of [
    [broken, 'mutate'],
    ...broken.checks.flatMap((each) => (each.pod ? [[each, 'pod']] : [])),
  ]) {
    vi.spyOn(owner, hook).mockImplementation(() => {
      throw error;
    });
  }
  const onError = vi.fn();
  const engine = new Engine({ view: viewOf(cluster) }, parseConfig(), onError);
  const object = asJson(pod('p', { ...spec, volumes: ephemerals(3) }));
  const { findings } = await engine.admit({ operation: 'CREATE', kind: PODS, namespace: 'default', object });

  const { [name]: _, ...others } = FINDINGS;
  expect(findings.map(({ id }) => id).sort()).toEqual([...Object.values(others), 'stowage/internal-error'].sort());
  expect(onError).toHaveBeenCalledWith(error);
});

test("a patch keeps the entries of the record that are a later release's", async () => {
  const later = { topology: { note: 'n', zones: ['a'] } };
  const annotations = { 'stowage.dev/patched': JSON.stringify({ version: 1, ...later }) };
  const { object, warnings } = await webhookOver(cluster).admit(pod('p', { ...spec, annotations }));
  expect(warnings).toEqual([]);
  expect(Object.keys(recordOf(object))).toEqual(['version', 'topology', 'local-volume', 'ownership']);
  expect(recordOf(object)).toMatchObject(later);
});
