// Valid reviews of every kind that Stowage answers, and a cluster in which each has something to find.
import { laggingSource } from '../../support/lagging.js';
import {
  binding,
  claim,
  boundClaim,
  byHostname,
  byNodeName,
  claimSpec,
  claimTemplates,
} from '../../support/objects.js';
import { csiNode, EBS, ephemerals, INSTANCE_TYPE, isIn, localClaim, nodePool } from '../../support/objects.js';
import { nodeTaking, notIn, pluralOf, pod, requiring, storageClass, term } from '../../support/objects.js';
import { times, workload } from '../../support/objects.js';
import { custom, OPERATORS, rollout, templateOf } from '../../support/operators.js';
import { asJson, evictionOf, reviewOf, webhookOver } from '../../support/webhook.js';

const LIMIT = 8;
const TOO_MANY = LIMIT + 1;
const SCALABLE = ['Deployment', 'ReplicaSet', 'StatefulSet', 'ReplicationController'];

const [erasable] = boundClaim('data');
erasable.spec.persistentVolumeReclaimPolicy = 'Delete';

const evictable = pod('evictable', { claims: ['on-a'], nodeName: 'a', controller: { kind: 'Job', name: 'job' } });

const cluster = [
  evictable,
  erasable,
  [
    nodeTaking('a', 2, { type: 's' }),
    nodeTaking('b', 9, { type: 'l' }),
    nodePool('np', [isIn(INSTANCE_TYPE, 'd3.8xlarge')]),
  ],
  [storageClass('gp3', EBS, { isDefault: true }), boundClaim('huge', { size: '1Ti' })],
  [localClaim('local', [byNodeName('b'), byHostname('a')]), pod('waiting', { claims: ['huge', 'local'] })],
  [localClaim('on-a', [byHostname('a')]), pod('pinned', { claims: ['on-a'] })],
];
const config = {
  limits: [{ driver: EBS, max: LIMIT }],
  workloads: [
    {
      group: 'example.com',
      kind: 'Database',
      plural: 'databases',
      versions: ['v1'],
      pods: [{ each: 'spec.shards', template: 'pod', replicas: 'size', claimTemplates: 'disks' }],
      exact: true,
    },
  ],
};
const spec = {
  claims: ['huge', 'local'],
  volumes: ephemerals(2),
  securityContext: { fsGroup: 1 },
  affinity: requiring(term(notIn('x', 'y')), byNodeName('b')),
  tolerations: [{ key: 'k', operator: 'Exists' }],
  nodeSelector: {},
};

/** With `n` claims for each pod, besides those of `spec`. */
function builtIn(kind, n) {
  if (kind === 'StatefulSet') return workload(kind, 'db', { replicas: 3, pod: spec, templates: claimTemplates(n) });
  const replicas = SCALABLE.includes(kind) ? 3 : undefined;
  return workload(kind, 'db', { replicas, pod: { ...spec, volumes: ephemerals(n) } });
}

function database(n) {
  const disks = times(n, (i) => ({ metadata: { name: `d${i}` }, spec: claimSpec() }));
  return custom('example.com/v1', 'Database', { shards: [{ size: 2, pod: templateOf(spec), disks }] });
}

/** What a scale or a Rollout's `workloadRef` reads live. */
const stored = SCALABLE.map((kind) => builtIn(kind, 2));

export function fuzzedWebhook() {
  const source = laggingSource(cluster, cluster);
  const find = async ({ kind }, name) =>
    asJson([...stored, evictable]).find((each) => each.kind === kind && each.metadata.name === name);
  return webhookOver([], config, {
    env: { STOWAGE_IMAGE: 'stowage:test' },
    source: { view: source.view, reader: () => ({ ...source.reader(), find }) },
  });
}

function groupAndVersion({ apiVersion }) {
  const [version, group = ''] = apiVersion.split('/').reverse();
  return { group, version };
}

// `reviewOf` alone calls every version v1, and a custom kind of an unknown version is not judged.
const seed = (hook, object, overrides?) => ({
  hook,
  review: reviewOf(object, { kind: { ...groupAndVersion(object), kind: object.kind }, ...overrides }),
});

/** The last update is judged against an old object that cannot run either. */
const createdAndUpdated = (make) => [
  seed('validate', make(TOO_MANY)),
  seed('validate', make(TOO_MANY), { oldObject: make(2) }),
  seed('validate', make(TOO_MANY), { oldObject: make(TOO_MANY) }),
];

function scaledUp(object) {
  const scale = (replicas) => custom('autoscaling/v1', 'Scale', { replicas });
  const resource = { ...groupAndVersion(object), resource: pluralOf(object.kind) };
  return seed('validate', scale(9), { oldObject: scale(3), name: 'db', resource, subResource: 'scale' });
}

/** Groups of seeds. A group's `weight` is its share of the mutations. */
export async function seedGroups(webhook) {
  const admitted = async (object) => (await webhook.admit(object)).object;
  const async = pod('p', { ...spec, annotations: { 'stowage.dev/ownership': 'async' } });
  const managed = pod('p', spec);
  managed.metadata.managedFields = [
    { manager: 'kubectl', operation: 'Update', fieldsV1: { 'f:spec': { 'f:affinity': {}, 'f:securityContext': {} } } },
  ];
  const pods = [pod('p', spec), async, managed];
  const tooLarge = pod('p', { ...spec, volumes: ephemerals(TOO_MANY) });
  const registered = csiNode('a', { [EBS]: 99 });
  const capped = await admitted(registered);
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'db' };

  const podCreates = [...pods, tooLarge, await admitted(async)].flatMap((each) => [
    seed('mutate', each),
    seed('validate', each),
  ]);
  const podUpdates = await Promise.all(
    pods.map(async (each) => seed('mutate', each, { oldObject: await admitted(each) })),
  );
  const bindings = [
    seed('validate', binding('waiting', 'b')),
    seed('validate', binding('pinned', 'b'), { subResource: 'binding' }),
  ];
  const csiNodes = [
    seed('mutate', registered),
    seed('mutate', { ...capped, spec: registered.spec }, { oldObject: capped }),
  ];
  const claimed = claim('data', {
    volumeName: 'pv-data',
    dataSource: { kind: 'PersistentVolumeClaim', name: 'other' },
  });
  const claims = [
    seed('validate', claimed),
    seed('validate', claim('new')),
    seed('validate', claim('thief', { volumeName: 'pv-huge' })),
    seed('validate', claimed, { operation: 'DELETE', object: null, oldObject: claimed, dryRun: true }),
  ];
  const builtIns = [...SCALABLE, 'DaemonSet', 'Job', 'CronJob'].flatMap((kind) => [
    seed('validate', builtIn(kind, 2)),
    ...createdAndUpdated((n) => builtIn(kind, n)),
  ]);
  const operators = [
    ...OPERATORS.flatMap(({ make }) => createdAndUpdated(make)),
    seed('validate', rollout({ replicas: 9, workloadRef })),
  ];
  return [
    { weight: 5, seeds: podCreates },
    { weight: 2, seeds: podUpdates },
    { weight: 1, seeds: bindings },
    { weight: 1, seeds: csiNodes },
    { weight: 1, seeds: claims },
    { weight: 1, seeds: [{ hook: 'validate', review: evictionOf('evictable', { dryRun: ['All'] }) }] },
    { weight: 3, seeds: builtIns },
    { weight: 6, seeds: operators },
    { weight: 1, seeds: createdAndUpdated(database) },
    { weight: 1, seeds: stored.map(scaledUp) },
  ];
}
