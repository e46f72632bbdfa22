// A synthetic cluster of any size. Every object is a function of its index, and as large as a real one.
import { EBS, HOSTNAME, INSTANCE_TYPE, isIn, term, times, ZONE } from '../../test/support/objects.js';

export const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
export const TYPES = ['m5', 'c5', 'r5', 'm6i', 'r6i'].flatMap((family) =>
  ['large', 'xlarge', '2xlarge', '4xlarge'].map((size) => `${family}.${size}`),
);
export const PODS_PER_NODE = 30;
export const CLAIMS_PER_NODE = 10;
const NAMESPACES_PER_NODE = 0.1;

const hex = (n, length) =>
  (Math.imul(n + 1, 2654435761) >>> 0).toString(16).padStart(8, '0').repeat(8).slice(0, length);
const uid = (n) => `${hex(n, 8)}-${hex(n + 1, 4)}-4${hex(n + 2, 3)}-a${hex(n + 3, 3)}-${hex(n, 12)}`;
const TIME = '2026-01-01T00:00:00Z';

export const nodeName = (i) => `ip-10-${i >> 8}-${i & 255}-7.ec2.internal`;
export const zoneOf = (node) => ZONES[node % ZONES.length];
export const limitOf = (node) => [16, 25, 26, 27][node % 4];
export const claimName = (i) => `data-store-${hex(i, 5)}-${i}`;
export const nodeOfClaim = (i, nodes) => i % nodes;
export const isLocalClaim = (i) => i % 11 === 0;
export const isHugeClaim = (i) => i % 7 === 0;
export const namespaceOf = (i, nodes) => `team-${i % (nodes * NAMESPACES_PER_NODE)}`;
const volumeName = (i) => `pvc-${uid(i)}`;

const fieldsOf = (value) =>
  typeof value === 'object' ? Object.fromEntries(Object.entries(value).map(([k, v]) => [`f:${k}`, fieldsOf(v)])) : {};

function object(apiVersion, kind, i, metadata, rest) {
  const managedFields = [
    {
      manager: 'controller',
      operation: 'Update',
      apiVersion,
      time: TIME,
      fieldsType: 'FieldsV1',
      fieldsV1: fieldsOf(rest),
    },
  ];
  return {
    apiVersion,
    kind,
    metadata: { ...metadata, uid: uid(i), resourceVersion: '1', creationTimestamp: TIME, managedFields },
    ...rest,
  };
}

const conditions = (types, status) =>
  types.map((type) => ({
    type,
    status: type === 'Ready' ? 'True' : status,
    lastProbeTime: TIME,
    lastTransitionTime: TIME,
  }));

function node(i) {
  const [name, type, zone] = [nodeName(i), TYPES[i % TYPES.length], zoneOf(i)];
  const labels = {
    [HOSTNAME]: name,
    [INSTANCE_TYPE]: type,
    [ZONE]: zone,
    'beta.kubernetes.io/instance-type': type,
    'kubernetes.io/os': 'linux',
    'kubernetes.io/arch': 'amd64',
    'topology.kubernetes.io/region': 'us-east-1',
    'topology.ebs.csi.aws.com/zone': zone,
    'topology.topolvm.io/node': name,
    'eks.amazonaws.com/capacityType': i % 7 ? 'ON_DEMAND' : 'SPOT',
    'eks.amazonaws.com/nodegroup': `group-${i % TYPES.length}`,
    pool: `pool-${i % 5}`,
  };
  const resources = {
    cpu: '16',
    memory: '64500000Ki',
    pods: '110',
    'ephemeral-storage': '104845292Ki',
    'hugepages-2Mi': '0',
  };
  const images = times(20, (n) => ({
    names: [`registry.example.com/app-${n}@sha256:${hex(n, 64)}`],
    sizeBytes: 1e8 + n,
  }));
  const annotations = { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' };
  return object(
    'v1',
    'Node',
    i,
    { name, labels, annotations },
    {
      spec: {
        providerID: `aws:///${zone}/i-${hex(i, 17)}`,
        ...(i % 13 === 12 && { taints: [{ key: 'dedicated', value: 'batch', effect: 'NoSchedule' }] }),
      },
      status: {
        capacity: resources,
        allocatable: resources,
        conditions: conditions(['MemoryPressure', 'DiskPressure', 'PIDPressure', 'Ready'], 'False'),
        images,
      },
    },
  );
}

/** A pod as the API server sends it for review: defaulted, and with no status yet. */
export function newPod(i, namespace, claimVolumes, spec = {}) {
  const [app, hash] = [`service-${Math.floor(i / 10)}`, hex(Math.floor(i / 10), 10)];
  const token = {
    name: `kube-api-access-${hex(i, 5)}`,
    projected: {
      defaultMode: 420,
      sources: [
        { serviceAccountToken: { expirationSeconds: 3607, path: 'token' } },
        { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
      ],
    },
  };
  const volumes = [...claimVolumes, { name: 'config', configMap: { name: app, defaultMode: 420 } }, token];
  const probe = {
    httpGet: { path: '/healthz', port: 8080, scheme: 'HTTP' },
    timeoutSeconds: 1,
    periodSeconds: 10,
    failureThreshold: 3,
  };
  const container = {
    name: 'app',
    image: `registry.example.com/${app}:${hex(i, 7)}`,
    env: times(10, (n) => ({ name: `SETTING_NUMBER_${n}`, value: hex(i + n, 24) })),
    ports: [{ name: 'http', containerPort: 8080, protocol: 'TCP' }],
    resources: { requests: { cpu: '250m', memory: '512Mi' }, limits: { memory: '1Gi' } },
    livenessProbe: probe,
    readinessProbe: probe,
    volumeMounts: volumes.map(({ name }) => ({ name, mountPath: `/var/lib/${name}` })),
    terminationMessagePath: '/dev/termination-log',
    imagePullPolicy: 'IfNotPresent',
  };
  const passing = ['not-ready', 'unreachable'].map((key) => ({
    key: `node.kubernetes.io/${key}`,
    operator: 'Exists',
    effect: 'NoExecute',
    tolerationSeconds: 300,
  }));
  const metadata = {
    name: `${app}-${hash}-${i}`,
    namespace,
    labels: { 'app.kubernetes.io/name': app, 'app.kubernetes.io/managed-by': 'Helm', 'pod-template-hash': hash },
    annotations: { 'checksum/config': hex(i, 64) },
    ownerReferences: [
      { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `${app}-${hash}`, uid: uid(i + 9), controller: true },
    ],
  };
  const defaults = {
    restartPolicy: 'Always',
    dnsPolicy: 'ClusterFirst',
    serviceAccountName: 'default',
    schedulerName: 'default-scheduler',
    securityContext: {},
  };
  return object('v1', 'Pod', i, metadata, {
    spec: {
      containers: [container],
      volumes,
      ...defaults,
      ...spec,
      tolerations: [...passing, ...(spec.tolerations ?? [])],
    },
  });
}

export const claimVolume = (claim, n = 0) => ({
  name: `data-${n}`,
  persistentVolumeClaim: { claimName: claimName(claim) },
});

export function runningPod(i, nodes, hasClaim = i < nodes * CLAIMS_PER_NODE) {
  const pod = newPod(i, namespaceOf(i, nodes), hasClaim ? [claimVolume(i)] : [], { nodeName: nodeName(i % nodes) });
  const container = {
    name: 'app',
    ready: true,
    restartCount: 0,
    state: { running: { startedAt: TIME } },
    imageID: `sha256:${hex(i, 64)}`,
    containerID: `containerd://${hex(i + 1, 64)}`,
  };
  const status = {
    phase: 'Running',
    qosClass: 'Burstable',
    startTime: TIME,
    containerStatuses: [container],
    conditions: conditions(['Initialized', 'Ready', 'ContainersReady', 'PodScheduled'], 'True'),
  };
  return { ...pod, status };
}

const storageOf = (i) => ({ storage: isHugeClaim(i) ? '500Gi' : '8Gi' });
const provisioned = { 'pv.kubernetes.io/provisioned-by': EBS, 'volume.kubernetes.io/storage-provisioner': EBS };
const common = { accessModes: ['ReadWriteOnce'], storageClassName: 'gp3', volumeMode: 'Filesystem' };

function volume(i, nodes) {
  const home = nodeOfClaim(i, nodes);
  const where = isLocalClaim(i) ? isIn('topology.topolvm.io/node', nodeName(home)) : isIn(ZONE, zoneOf(home));
  const csi = {
    driver: isLocalClaim(i) ? 'topolvm.io' : EBS,
    volumeHandle: `vol-${hex(i, 17)}`,
    fsType: 'ext4',
    volumeAttributes: { 'storage.kubernetes.io/csiProvisionerIdentity': `1700000000000-${EBS}` },
  };
  const claimRef = { kind: 'PersistentVolumeClaim', namespace: namespaceOf(i, nodes), name: claimName(i), uid: uid(i) };
  return object(
    'v1',
    'PersistentVolume',
    i,
    { name: volumeName(i), annotations: provisioned },
    {
      spec: {
        ...common,
        capacity: storageOf(i),
        csi,
        claimRef,
        nodeAffinity: { required: { nodeSelectorTerms: [term(where)] } },
      },
      status: { phase: 'Bound' },
    },
  );
}

const claim = (i, nodes) =>
  object(
    'v1',
    'PersistentVolumeClaim',
    i,
    { name: claimName(i), namespace: namespaceOf(i, nodes), annotations: provisioned },
    {
      spec: { ...common, resources: { requests: storageOf(i) }, volumeName: volumeName(i) },
      status: { phase: 'Bound', accessModes: common.accessModes, capacity: storageOf(i) },
    },
  );

const storage = (kind, i, name, rest, metadata?) => object('storage.k8s.io/v1', kind, i, { name, ...metadata }, rest);
const isDefault = { annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } };

/** By plural: how many there are, and how to make one. */
export const resourcesOf = (nodes, claims = nodes * CLAIMS_PER_NODE) => ({
  namespaces: [nodes * NAMESPACES_PER_NODE, (i) => object('v1', 'Namespace', i, { name: namespaceOf(i, nodes) }, {})],
  nodes: [nodes, node],
  csinodes: [
    nodes,
    (i) =>
      storage('CSINode', i, nodeName(i), {
        spec: {
          drivers: [
            { name: EBS, nodeID: `i-${hex(i, 17)}`, allocatable: { count: limitOf(i) } },
            { name: 'topolvm.io', nodeID: nodeName(i) },
          ],
        },
      }),
  ],
  csidrivers: [1, (i) => storage('CSIDriver', i, EBS, { spec: { fsGroupPolicy: 'File' } })],
  storageclasses: [
    1,
    (i) =>
      storage('StorageClass', i, 'gp3', { provisioner: EBS, volumeBindingMode: 'WaitForFirstConsumer' }, isDefault),
  ],
  persistentvolumes: [claims, (i) => volume(i, nodes)],
  persistentvolumeclaims: [claims, (i) => claim(i, nodes)],
  volumeattachments: [
    claims,
    (i) =>
      storage('VolumeAttachment', i, `csi-${hex(i, 64)}`, {
        spec: {
          attacher: EBS,
          nodeName: nodeName(nodeOfClaim(i, nodes)),
          source: { persistentVolumeName: volumeName(i) },
        },
        status: { attached: true },
      }),
  ],
  pods: [nodes * PODS_PER_NODE, (i) => runningPod(i, nodes, i < claims)],
});
