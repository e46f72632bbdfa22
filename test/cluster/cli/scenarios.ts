// The manifests of the field scenarios, each with its own nodes, so that all can share one control plane.
import * as make from '../../support/objects.js';

const { boundClaim, byHostname, byNodeName, CINDER, claim, claimTemplates, EBS, ephemerals, localClaim } = make;
const { pod, times, workload } = make;

/** A taint keeps each scenario's nodes to its own pods. */
function island(name: string) {
  const taints = [{ key: 'island', value: name, effect: 'NoSchedule' }];
  return {
    node: (suffix, count, { labels, ...options } = {}) =>
      make.nodeTaking(`${name}-${suffix}`, count, { labels: { island: name, ...labels }, taints, ...options }),
    on: (spec) => ({ nodeSelector: { island: name }, tolerations: taints, ...spec }),
  };
}
const [local, lying, openstack, small, mixed, fresh, crowded, upgraded] =
  'local lying openstack small mixed fresh crowded upgraded'.split(' ').map(island);

const holding = (nodeName, count, options?) =>
  times(count, (n) => [
    boundClaim(`${nodeName}-${n}`, options),
    pod(`${nodeName}-${n}`, { nodeName, claims: [`${nodeName}-${n}`] }),
  ]);
const cinder = (count) => ephemerals(count, { storageClassName: 'cinder' });
const huge = (options?) => ({ claims: ['huge'], securityContext: { fsGroup: 1000 }, ...options });
const ASYNC = { annotations: { 'stowage.dev/ownership': 'async' } };

const [cappedNode, capped] = upgraded.node('a', 25, { driver: CINDER });
const cap = { note: 'capped', capped: [{ driver: CINDER, cap: 25, reported: 256 }] };
capped.metadata.annotations = { 'stowage.dev/patched': JSON.stringify({ version: 1, 'attach-limit': cap }) };

/** Paused, so that no pod of it changes the cluster between the snapshot and the dry runs. */
export const violating = (replicas, spec?) =>
  workload('Deployment', 'violating', { replicas, paused: true, pod: small.on({ volumes: ephemerals(17), ...spec }) });

export const CONFIG = {
  limits: [
    { driver: EBS, nodeSelector: { island: 'lying' }, max: 52 },
    { driver: CINDER, nodeSelector: { island: 'upgraded' }, max: 100 },
    { driver: CINDER, max: 3 },
  ],
};

/** Goes on top of examples/cluster.yaml. */
export const CLUSTER = [
  make.namespace('restricted', { 'pod-security.kubernetes.io/enforce': 'restricted' }),
  make.namespace('trial', { 'stowage.dev/mode': 'warn' }),
  make.storageClass('cinder', CINDER),
  [boundClaim('huge', { size: '1Ti' }), boundClaim('huge', { size: '1Ti', namespace: 'restricted' }), claim('waiting')],
  [local.node('a', 25), local.node('b', 25), localClaim('on-a', [byHostname('local-a')])],
  [localClaim('by-field', [byNodeName('local-b')]), localClaim('stranded', [byHostname('lost')])],
  [localClaim('data0-split-0', [byHostname('local-a')]), localClaim('data0-split-1', [byHostname('local-b')])],
  lying.node('a', 260),
  [openstack.node('a', null, { driver: CINDER }), openstack.node('b', null, { driver: CINDER, unschedulable: true })],
  holding('openstack-a', 3, { driver: CINDER }),
  [small.node('a', 16), violating(3)],
  [mixed.node('a', 2, { type: 'd3.8xlarge' }), mixed.node('b', 25, { type: 'm5.large' })],
  fresh.node('a', null, { type: 'unlisted' }),
  [
    crowded.node('a', 3),
    holding('crowded-a', 2),
    boundClaim('idle'),
    make.attachment('leftover', 'crowded-a', 'pv-idle'),
  ],
  [cappedNode, capped],
].flat(Infinity);

const restrictedContainer = {
  name: 'app',
  image: 'busybox',
  volumeMounts: [{ name: 'v0', mountPath: '/data' }],
  securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
};
const restricted = {
  namespace: 'restricted',
  containers: [restrictedContainer],
  securityContext: { fsGroup: 1000, runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
};
const spread = [
  { maxSkew: 1, minDomains: 2, topologyKey: make.HOSTNAME, whenUnsatisfiable: 'DoNotSchedule', labelSelector: {} },
];
const twoTerms = make.requiring(make.term(make.isIn('island', 'local')), make.term(make.notIn(make.ZONE, 'far')));
const onlyLocalA = { nodeSelector: { [make.HOSTNAME]: 'local-a' } };
const TOO_LARGE = { pod: small.on({ volumes: ephemerals(17) }) };

/** A name, the manifest, and then the verdict and findings, so that agreeing on nothing cannot pass. */
const CASES = [
  ['a huge volume with fsGroup', pod('p', huge()), 'admitted ownership/on-root-mismatch'],
  ['a huge volume with async ownership', pod('p', huge(ASYNC)), 'admitted ownership/async'],
  ['a local volume', pod('p', local.on({ claims: ['on-a'] })), 'admitted local-volume/pinned'],
  [
    'a nodeName away from the local volume',
    pod('p', { claims: ['on-a'], nodeName: 'local-b' }),
    'denied local-volume/conflict',
  ],
  [
    'more replicas than a declared limit takes',
    workload('Deployment', 'w', { replicas: 60, pod: lying.on({ volumes: ephemerals(1) }) }),
    'admitted attach-limit/replicas',
  ],
  [
    'a pod too large for every node',
    pod('p', { volumes: ephemerals(300), tolerations: lying.on().tolerations }),
    'denied attach-limit/exceeded',
  ],
  ['nodes that are full or cordoned', pod('p', openstack.on({ volumes: cinder(1) })), 'admitted attach-limit/no-room'],
  ['a pod above a declared limit', pod('p', openstack.on({ volumes: cinder(4) })), 'denied attach-limit/exceeded'],
  [
    'too many claim templates',
    workload('StatefulSet', 'w', { templates: claimTemplates(17), pod: small.on() }),
    'denied attach-limit/exceeded',
  ],
  [
    'an instance type that is too small',
    pod('p', mixed.on({ volumes: ephemerals(4) })),
    'admitted attach-limit/steered',
  ],
  [
    'more replicas than a reported limit takes',
    workload('StatefulSet', 'w', { replicas: 26, templates: claimTemplates(1), pod: small.on() }),
    'admitted attach-limit/replicas',
  ],
  ['a node group with no nodes', pod('p', island('none').on({ volumes: ephemerals(1) })), 'admitted'],
  ['a node with an unknown limit', pod('p', fresh.on({ volumes: ephemerals(4) })), 'admitted'],
  [
    'a leftover attachment in the last slot',
    pod('p', crowded.on({ volumes: ephemerals(1) })),
    'admitted attach-limit/no-room',
  ],
  ['a pod created before its claim', pod('p', { claims: ['later'] }), 'admitted attach-limit/missing-claims'],
  [
    'a pin on two affinity terms',
    pod('p', local.on({ claims: ['by-field'], affinity: twoTerms })),
    'admitted local-volume/pinned',
  ],
  ['a matchFields volume', pod('p', local.on({ claims: ['by-field'] })), 'admitted local-volume/pinned'],
  [
    'a nodeName with a claim that waits for the scheduler',
    pod('p', { claims: ['waiting'], nodeName: 'node-a' }),
    'admitted local-volume/never-provisioned',
  ],
  ['a local volume whose node is gone', pod('p', { claims: ['stranded'] }), 'admitted local-volume/node-gone'],
  [
    'an explicit Always policy',
    pod('p', huge({ securityContext: { fsGroup: 1, fsGroupChangePolicy: 'Always' } })),
    'admitted ownership/explicit-always',
  ],
  [
    'async ownership in a restricted namespace',
    pod('p', huge({ ...ASYNC, ...restricted })),
    'admitted ownership/on-root-mismatch ownership/async-fallback',
  ],
  [
    'an update to a workload that is already too large',
    violating(2, { terminationGracePeriodSeconds: 5 }),
    'admitted attach-limit/exceeded',
  ],
  [
    'one ordinal that can never run',
    workload('StatefulSet', 'split', { replicas: 2, templates: claimTemplates(1), pod: local.on(onlyLocalA) }),
    'admitted local-volume/conflict local-volume/pinned',
  ],
  [
    'a DaemonSet that fits only some nodes',
    workload('DaemonSet', 'w', { pod: mixed.on({ volumes: ephemerals(4) }) }),
    'admitted attach-limit/some-too-small',
  ],
  [
    'a local volume with a minDomains spread',
    pod('p', local.on({ claims: ['on-a'], topologySpreadConstraints: spread })),
    'admitted',
  ],
  ['a cap below a raised limit', pod('p', upgraded.on({ volumes: cinder(30) })), 'admitted attach-limit/outdated-cap'],
  ...['Deployment', 'ReplicaSet', 'ReplicationController', 'DaemonSet', 'Job', 'CronJob'].map((kind) => [
    `a ${kind} that is too large`,
    workload(kind, 'w', TOO_LARGE),
    'denied attach-limit/exceeded',
  ]),
  [
    'a Job that is too large in warn mode',
    workload('Job', 'w', { namespace: 'trial', ...TOO_LARGE }),
    'admitted attach-limit/exceeded',
  ],
  ['a pod that exists already', holding('crowded-a', 1)[0][1], 'admitted'],
];

/** They are checked in one run, in which no two objects may share a name. */
export const SCENARIOS = CASES.map(([title, manifest, expected], index) => {
  const name = manifest.metadata.name.replace(/^[pw]$/, `$&${index}`);
  return [title, { ...manifest, metadata: { ...manifest.metadata, name } }, expected];
});
