// What only `check` sees: the other manifests, and autoscalers.
import { expect, test } from 'vitest';
import { check, lastOf } from '../../../support/commands.js';
import { amongReplicas, boundClaim, claim, HOSTNAME, pod, workload } from '../../../support/objects.js';

const using = (kind, name, spec?, rest?) => workload(kind, name, { pod: { claims: ['data'], ...spec }, ...rest });
const web = (spec?, rest?) => using('Deployment', 'web', spec, { strategy: { type: 'Recreate' }, ...rest });
const onA = { nodeSelector: { [HOSTNAME]: 'a' } };
const autoscaler = (name, maxReplicas) => ({
  apiVersion: 'autoscaling/v2',
  kind: 'HorizontalPodAutoscaler',
  metadata: { name },
  spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name }, maxReplicas },
});

test.each([
  ['a CronJob beside a Deployment', [web(), using('CronJob', 'backup')], ['backup sharing/in-use']],
  [
    'one that follows the Deployment',
    [web(), using('CronJob', 'backup', { affinity: amongReplicas('podAffinity', 'web') })],
    [],
  ],
  ['both on one node', [web(onA), using('CronJob', 'backup', onA)], []],
  ['beside a Deployment that is scaled to zero', [web({}, { replicas: 0 }), using('Job', 'restore')], []],
  ['two Jobs, which take turns', [using('Job', 'one'), using('Job', 'two')], []],
  ['an autoscaler', [web(), autoscaler('web', 3)], ['web sharing/replicas']],
  ['one that adds no replica', [web(), autoscaler('web', 1)], []],
  ["another workload's autoscaler", [web(), autoscaler('api', 3)], []],
  [
    'a selector that no node matches now',
    [web({ nodeSelector: { pool: 'x' } }, { replicas: 2 })],
    ['web sharing/replicas'],
  ],
  ['a selector for one node that is gone', [web({ nodeSelector: { [HOSTNAME]: 'x' } }, { replicas: 2 })], []],
])('%s', async (_, manifests, expected) => {
  const { results } = await check([claim('data'), manifests]);
  expect(results.flatMap(({ name, findings }) => findings.map(({ id }) => `${name} ${id}`))).toEqual(expected);
});

test('a workload that wants no pod, or that the other follows, gets no warning beside a running pod', async () => {
  const worker = (spec?) =>
    pod('worker-0', { claims: ['data'], nodeName: 'a', controller: { kind: 'StatefulSet', name: 'worker' }, ...spec });
  const beside = (manifest, holder) => lastOf([manifest], { more: [boundClaim('data'), holder] });
  expect(await beside(web(), worker())).toEqual(['admitted', 'sharing/in-use']);
  expect(await beside(web({}, { replicas: 0 }), worker())).toEqual(['admitted']);
  expect(await beside(web(), worker({ affinity: amongReplicas('podAffinity', 'web') }))).toEqual(['admitted']);
});
