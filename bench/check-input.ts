// Made-up clusters and manifests for bench/check.ts.
import { dump } from 'js-yaml';
import * as make from '../test/support/objects.js';
import { Snapshot } from '../webhook/sources/index.js';

const { EBS, ZONE, times } = make;
const NODE_TYPES = [
  ['m5.large', 25],
  ['m7i.4xlarge', 31],
  ['r6i.2xlarge', 26],
  ['d3.8xlarge', 2],
] as const;
const zoneOf = (node: number) => `us-east-1${'abc'[node % 3]}`;

/** Each pod has a claim, a PersistentVolume and a VolumeAttachment of its own. */
export function snapshotOf(nodes: number, podsPerNode: number, format: 'yaml' | 'json' = 'yaml'): string {
  const snapshot = new Snapshot(format);
  const add = (...objects) => objects.forEach((object) => snapshot.add(object));
  add(make.namespace('default'), make.storageClass('gp3', EBS, { isDefault: true }));
  add(make.csiDriver(EBS, { fsGroupPolicy: 'File' }));
  for (let n = 0; n < nodes; n++) {
    const nodeName = `ip-10-0-${n >> 8}-${n % 256}.ec2.internal`;
    const [type, limit] = NODE_TYPES[n % NODE_TYPES.length];
    add(...make.nodeTaking(nodeName, limit, { type, labels: { [ZONE]: zoneOf(n), 'kubernetes.io/os': 'linux' } }));
    for (let p = 0; p < podsPerNode; p++) {
      const name = `store${n % 100}-${n * podsPerNode + p}`;
      const controller = { kind: 'StatefulSet', name: `store${n % 100}` };
      const terms = [make.term(make.isIn(ZONE, zoneOf(n)))];
      add(...make.boundClaim(`data-${name}`, { storageClassName: 'gp3', size: '20Gi', terms }));
      add(make.pod(name, { nodeName, controller, claims: [`data-${name}`], securityContext: { fsGroup: 1000 } }));
      add(make.attachment(`csi-${name}`, nodeName, `pv-data-${name}`));
    }
  }
  return snapshot.lines().join('\n');
}

/** Every workload has volumes. Of ten, one is denied, two are steered and the rest get OnRootMismatch. */
export function manifestsOf(workloads: number): string {
  return times(workloads, (index) => `---\n${dump(workloadOf(index), { noRefs: true })}`).join('');
}

function workloadOf(index: number) {
  const name = `app-${index}`;
  const pod = { securityContext: { fsGroup: 1000 }, nodeSelector: { 'kubernetes.io/os': 'linux' } };
  const variants = [
    { pod: { volumes: make.ephemerals(4) } },
    { pod: { volumes: make.ephemerals(4) } },
    { pod: { volumes: make.ephemerals(3), nodeSelector: { [make.INSTANCE_TYPE]: 'd3.8xlarge' } } },
  ];
  const variant = variants[index % 10];
  const workload = variant
    ? make.workload('Deployment', name, { replicas: 3, ...variant })
    : make.workload('StatefulSet', name, { replicas: 3, pod, templates: { data: { size: '100Gi' } } });
  Object.assign(workload.spec.template.spec.containers[0], {
    env: times(4, (n) => ({ name: `SETTING_${n}`, value: `value-${n}` })),
    ports: [{ name: 'http', containerPort: 8080 }],
    readinessProbe: { httpGet: { path: '/healthz', port: 'http' } },
    resources: { requests: { cpu: '100m', memory: '256Mi' } },
  });
  return workload;
}

export function statefulSetsOf(sets: number): { cluster: string; manifests: string } {
  const items = [
    make.namespace('default'),
    make.storageClass('gp3', EBS, { isDefault: true }),
    times(200, (n) => make.nodeTaking(`node-${n}`, 25)),
    times(sets, (set) => times(3, (ordinal) => make.boundClaim(`data-db${set}-${ordinal}`))),
  ].flat(Infinity);
  const workloads = times(sets, (set) =>
    make.workload('StatefulSet', `db${set}`, { replicas: 3, templates: { data: {} } }),
  );
  return {
    cluster: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
    manifests: workloads.map((workload) => `---\n${dump(workload, { noRefs: true })}`).join(''),
  };
}

const HEADER = { cluster: 'bench', takenAt: '2026-12-01T09:00:00.000Z', unread: [] };
const LONG_AGO = '2026-11-01T00:00:00Z';
const RUNNING = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
const STARTING = {
  phase: 'Pending',
  containerStatuses: [{ name: 'app', state: { waiting: { reason: 'ContainerCreating' } } }],
};

/** A healthy cluster in 50 namespaces, as the API server has it. With `isStuck`, each node has a pod whose disk does not attach. */
export function* runningCluster(nodes: number, podsPerNode: number, { isStuck = false } = {}) {
  const stored = (object, more = {}) => ({
    ...object,
    metadata: { ...object.metadata, creationTimestamp: LONG_AGO, resourceVersion: '1' },
    ...more,
  });
  yield* ['default', ...times(50, (n) => `team-${n}`)].map((name) => stored(make.namespace(name)));
  yield stored(make.storageClass('gp3', EBS, { isDefault: true }));
  yield stored(make.csiDriver(EBS, { fsGroupPolicy: 'File' }));
  for (let n = 0; n < nodes; n++) {
    const [nodeName, namespace] = [`ip-10-0-${n >> 8}-${n % 256}.ec2.internal`, `team-${n % 50}`];
    const labels = { [ZONE]: zoneOf(n), 'kubernetes.io/os': 'linux' };
    const [node, csiNode] = make.nodeTaking(nodeName, 63, { type: 'm7i.24xlarge', labels });
    yield stored(node, { status: { ...node.status, conditions: [{ type: 'Ready', status: 'True' }] } });
    yield stored(csiNode);
    for (let p = 0; p < podsPerNode; p++) {
      const [name, fails] = [`store${n % 100}-${n * podsPerNode + p}`, isStuck && p === 0];
      const terms = [make.term(make.isIn(ZONE, zoneOf(n)))];
      const [volume, claim] = make.boundClaim(`data-${name}`, {
        namespace,
        storageClassName: 'gp3',
        size: '20Gi',
        terms,
      });
      const securityContext = { fsGroup: 1000, fsGroupChangePolicy: 'OnRootMismatch' };
      const controller = { kind: 'StatefulSet', name: `store${n % 100}` };
      const pod = make.pod(name, { namespace, nodeName, controller, claims: [`data-${name}`], securityContext });
      const status = fails
        ? { attached: false, attachError: { message: 'rpc error: code = Internal' } }
        : { attached: true };
      yield stored(volume, { spec: { ...volume.spec, persistentVolumeReclaimPolicy: 'Delete' } });
      yield stored(claim);
      yield stored(pod, { status: fails ? STARTING : RUNNING });
      yield stored(make.attachment(`csi-${name}`, nodeName, volume.metadata.name), { status });
    }
  }
}

/** The same objects in one namespace, with a required spread by hostname that selects all the pods. */
export function* withOneSpread(objects: Iterable<object>) {
  const labels = { tier: 'db' };
  const spread = {
    topologyKey: make.HOSTNAME,
    maxSkew: 1,
    whenUnsatisfiable: 'DoNotSchedule',
    labelSelector: { matchLabels: labels },
  };
  for (const each of objects) {
    const object = JSON.parse(JSON.stringify(each).replace(/"team-\d+"/g, '"team-0"'));
    if (object.kind === 'Pod') [object.metadata.labels, object.spec.topologySpreadConstraints] = [labels, [spread]];
    yield object;
  }
}

/** As `stowage snapshot` writes it. */
export function asSnapshot(objects: Iterable<object>, format: 'yaml' | 'json'): string {
  const snapshot = new Snapshot(format);
  for (const object of objects) snapshot.add(object);
  return snapshot.lines(HEADER).join('\n');
}
