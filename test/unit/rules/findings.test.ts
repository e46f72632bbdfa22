import { describe, expect, test } from 'vitest';
import { ALL_RULES, DEFINITIONS, GENERAL_FINDINGS, RULES } from '../../../webhook/rules/index.js';
import { EXAMPLES, findingOf } from '../../examples/index.js';
import { check } from '../../support/commands.js';
import { boundClaim, namespace, pod, workload } from '../../support/objects.js';
import { deploymentConfig, postgres, rollout, templateOf } from '../../support/operators.js';
import { applyPatch } from '../../support/webhook.js';

const IDS = [...DEFINITIONS.keys()];
const idsDefinedBy = (rule) => [rule, ...rule.checks].flatMap(({ findings = {} }) => Object.keys(findings));

test("every finding's ID starts with the name of its rule", () => {
  for (const rule of ALL_RULES) {
    for (const id of idsDefinedBy(rule)) expect(id).toMatch(new RegExp(`^${rule.name}/[a-z-]+$`));
  }
});

test('no ID is defined twice', () => {
  expect([...ALL_RULES.flatMap(idsDefinedBy), ...Object.keys(GENERAL_FINDINGS)].sort()).toEqual(IDS.toSorted());
});

test('a finding hides only IDs and rules that exist', async () => {
  const known = [...IDS, ...ALL_RULES.map(({ name }) => name)];
  // A finding may replace the list of its definition.
  const findings = await Promise.all(IDS.map(findingOf));
  const hidden = [...DEFINITIONS.values(), ...findings].flatMap(({ hides = [] }) => hides);
  expect(hidden).not.toEqual([]);
  expect(hidden.filter((each) => !known.includes(each))).toEqual([]);
});

test('every ID has an example, and no other has', () => {
  expect(Object.keys(EXAMPLES).sort()).toEqual(IDS.toSorted());
});

test.each(IDS)('the example of %s yields that ID', async (id) => {
  expect((await EXAMPLES[id].run()).map((each) => each.id)).toContain(id);
});

/** Only the parent of their field exists. */
const FIELD_IS_ABSENT = [
  // The remedy is to add it.
  'sharing/rollout',
  'ownership/slow-walk',
  'ownership/selinux-relabel',
  // The refused binding would have set it.
  'attach-limit/node-full',
  'local-volume/wrong-node',
];
/** The claims that they name do not exist, or not yet. */
const CLAIMS_ARE_MISSING = ['attach-limit/missing-claims', 'claim/no-volume'];

// An unknown caller's review is not read, so its answer is about no object.
describe.each(IDS.filter((id) => id !== 'stowage/unknown-caller'))('the finding %s', (id) => {
  const inInput = (kind, name, namespace?) =>
    [EXAMPLES[id].subject, ...EXAMPLES[id].cluster.toReversed()].find(
      (each) => each.kind === kind && each.metadata.name === name && each.metadata.namespace === namespace,
    );
  const valueAt = (object, path) => path.reduce((inner, key) => inner?.[key], object);

  test('points at a field of an object in its input', async () => {
    const { object, field } = await findingOf(id);
    const stated = inInput(object.kind, object.name, object.namespace);
    expect(stated).toBeDefined();
    // The map of annotations may be absent too.
    expect(valueAt(stated, field.slice(0, field[1] === 'annotations' ? 1 : -1))).toBeDefined();
    expect(valueAt(stated, field) === undefined, field.join('.')).toBe(FIELD_IS_ABSENT.includes(id));
  });

  test('has steps if it has a remedy, and evidence that is in its input', async () => {
    const { remedy, steps, text, evidence: { claims = [], node, attachment } = {} } = await findingOf(id);
    expect(steps.length).toBeGreaterThanOrEqual(remedy ? 1 : 0);
    const absent = [
      ...claims.filter((name) => !inInput('PersistentVolumeClaim', name, 'default')),
      ...(node && !inInput('Node', node) ? [node] : []),
      ...(attachment && !inInput('VolumeAttachment', attachment) ? [attachment] : []),
    ];
    expect(absent).toEqual(CLAIMS_ARE_MISSING.includes(id) ? claims : []);
    for (const name of absent) expect(text).toContain(`claim ${name} `);
  });
});

describe('the edits that `check` prints', () => {
  const [ROLLOUT, ALWAYS] = ['sharing/rollout', 'ownership/explicit-always'];
  const huge = boundClaim('data', { size: '500Gi' });
  const claims = ['data'];
  const securityContext = { fsGroup: 2000, fsGroupChangePolicy: 'Always' };
  const web = (spec?) => workload('Deployment', 'web', { replicas: 1, pod: { claims }, ...spec });
  const findingsOf = async (manifest, more) => (await check([manifest], { more })).results[0].findings;

  async function expectToMend(id, manifest, more) {
    const before = await findingsOf(manifest, more);
    const { edits } = before.find((each) => each.id === id);
    expect(edits).not.toHaveLength(0);
    const after = await findingsOf(applyPatch(manifest, edits), more);
    expect(after.map((each) => each.id)).toEqual(before.map((each) => each.id).filter((each) => each !== id));
  }

  test('mend every example that has any, and add no finding', async () => {
    const editable = (await Promise.all(IDS.map(findingOf))).filter(({ edits }) => edits).map(({ id }) => id);
    expect(editable).toEqual(expect.arrayContaining([ROLLOUT, ALWAYS]));
    for (const id of editable) await expectToMend(id, EXAMPLES[id].subject, EXAMPLES[id].cluster);
  });

  test.each([
    [ROLLOUT, 'a Deployment with no strategy', web()],
    [ROLLOUT, 'a Deployment with a type of strategy', web({ strategy: { type: 'RollingUpdate' } })],
    [ROLLOUT, 'a Deployment that surges', web({ strategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } })],
    [ROLLOUT, 'a DeploymentConfig', deploymentConfig({ template: templateOf({ claims }) })],
    [ALWAYS, 'a Pod', pod('db-0', { claims, securityContext })],
    [
      ALWAYS,
      'a StatefulSet',
      workload('StatefulSet', 'db', { templates: { data: { size: '500Gi' } }, pod: { securityContext } }),
    ],
    [ALWAYS, 'a CloudNativePG Cluster', postgres({ storage: { size: '500Gi' }, podSecurityContext: securityContext })],
  ])('mend %s in %s', (id, _, manifest) => expectToMend(id, manifest, huge));

  const borrowing = rollout({ workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } });
  const lender = web({ replicas: 0, pod: { claims, securityContext } });
  test.each([
    [ROLLOUT, 'a Rollout with workloadRef', borrowing, lender],
    [ALWAYS, 'a Rollout with workloadRef', borrowing, lender],
    [
      ALWAYS,
      "a pod whose Always is only its namespace's default",
      pod('db-0', { claims, securityContext: { fsGroup: 2000 } }),
      namespace('default', { 'storage.openshift.io/fsgroup-change-policy': 'Always' }),
    ],
  ])('are left out for %s in %s', async (id, _, manifest, more) => {
    const finding = (await findingsOf(manifest, [huge, more])).find((each) => each.id === id);
    expect([finding?.id, finding?.edits]).toEqual([id, undefined]);
  });
});

// Pods and CSINodes keep these for as long as they live, so no later change may stop reading them.
test.each([
  '{"version":1,"local-volume":{"note":"n","claims":[{"claim":"c","volume":"v"}],"added":{"matchFields":[{"key":"metadata.name","operator":"In","values":["a"]}]}}}',
  '{"version":1,"attach-limit":{"note":"n","excluded":[{"key":"node.kubernetes.io/instance-type","values":["t"]}]}}',
  '{"version":1,"attach-limit":{"note":"n","capped":[{"driver":"a","cap":52,"reported":260},{"driver":"b","cap":3}]}}',
  '{"version":1,"ownership":{"note":"n"}}',
])('version 1 of stowage.dev/patched is read whole: %s', (json) => {
  const entries = RULES.map(({ name, record }) => [name, record?.entry.parse(json)]);
  expect({ version: 1, ...Object.fromEntries(entries) }).toEqual(JSON.parse(json));
});
