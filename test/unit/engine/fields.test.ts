// A finding points at the field that its remedy changes.
import { expect, test } from 'vitest';
import { formatPath } from '../../../webhook/kube/index.js';
import {
  boundClaim,
  byHostname,
  claimSpec,
  EBS,
  isIn,
  localClaim,
  namespace,
  nodeTaking,
  pod,
} from '../../support/objects.js';
import { requiring, storageClass, term, workload, ZONE } from '../../support/objects.js';
import { elasticsearch } from '../../support/operators.js';
import { engineOver, reviewOf } from '../../support/webhook.js';

const inZone = (zone) => [term(isIn(ZONE, zone))];
const cluster = [
  nodeTaking('a', 3, { labels: { [ZONE]: 'a' } }),
  nodeTaking('b', 3, { labels: { [ZONE]: 'b' } }),
  storageClass('gp3', EBS, { isDefault: true }),
  boundClaim('zonal', { terms: inZone('a') }),
  boundClaim('huge', { annotations: { 'stowage.dev/huge': 'yes' } }),
  localClaim('local', [byHostname('a')]),
];
const inB = { nodeSelector: { [ZONE]: 'b' } };
const search = (spec, rest?) =>
  elasticsearch({
    name: 'hot',
    count: 1,
    podTemplate: { spec: { ...spec, volumes: pod('', { claims: ['zonal'] }).spec.volumes } },
    volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec() }],
    ...rest,
  });
const annotated = (annotations) => ({ claims: ['zonal'], annotations });

test.each([
  ['topology/conflict', 'Elasticsearch spec.nodeSets[0].podTemplate.spec.nodeSelector', search(inB)],
  [
    'topology/conflict',
    'Elasticsearch spec.nodeSets[0].zoneAwareness',
    search({}, { zoneAwareness: { zones: ['b'] } }),
  ],
  [
    'topology/conflict',
    'Pod spec.affinity.nodeAffinity',
    pod('p', { claims: ['zonal'], affinity: requiring(...inZone('b')) }),
  ],
  ['local-volume/conflict', 'Pod spec.nodeName', pod('p', { claims: ['local'], nodeName: 'b' })],
  ['local-volume/node-mismatch', 'Pod spec.nodeSelector', pod('p', { claims: ['local'], ...inB })],
  [
    'ownership/bad-annotation',
    'Pod metadata.annotations.stowage.dev/ownership',
    pod('p', annotated({ 'stowage.dev/ownership': 'yes' })),
  ],
  [
    'ownership/bad-annotation',
    'PersistentVolumeClaim metadata.annotations.stowage.dev/huge',
    pod('p', { claims: ['huge'] }),
  ],
  [
    'stowage/bad-annotation',
    'CronJob spec.jobTemplate.spec.template.metadata.annotations.stowage.dev/skip',
    workload('CronJob', 'c', { pod: annotated({ 'stowage.dev/skip': 'typo' }) }),
  ],
])('%s points at %s', async (id, place, object) => {
  const { findings } = await engineOver(cluster).admit(reviewOf(object).request);
  const found = findings.filter((each) => each.id === id);
  expect(found.map(({ object, field }) => `${object.kind} ${formatPath(field)}`)).toEqual([place]);
});

test("an operator's resource is told to change a field only if the field is its own", async () => {
  const remedyOf = async (object, more = []) =>
    (await engineOver([cluster, more]).admit(reviewOf(object).request)).findings.map(({ remedy }) => remedy);
  expect(await remedyOf(search(inB))).toEqual([
    expect.stringMatching(/^Change the pod's nodeSelector.* The field to change is \S+\.nodeSelector\.$/),
  ]);
  expect(await remedyOf(search({}), namespace('default', { 'stowage.dev/mode': 'of' }))).toEqual([
    'Use one of: enforce, warn, off.',
  ]);
});
