// Builders of small Kubernetes objects that a real API server accepts as they are.

export const EBS = 'ebs.csi.aws.com';
export const CINDER = 'cinder.csi.openstack.org';
export const HOSTNAME = 'kubernetes.io/hostname';
export const INSTANCE_TYPE = 'node.kubernetes.io/instance-type';
export const ZONE = 'topology.kubernetes.io/zone';

export const times = (n, make) => Array.from({ length: n }, (_, index) => make(index));

export const namespace = (name, labels?) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });

export function node(name, { type, labels, ...spec } = {}) {
  const resources = { cpu: '64', memory: '256Gi', pods: '250' };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { [HOSTNAME]: name, ...(type && { [INSTANCE_TYPE]: type }), ...labels } },
    spec,
    status: { capacity: resources, allocatable: resources },
  };
}

/** `counts` is by driver. A count of null registers the driver with none. */
export function csiNode(name, counts) {
  const drivers = Object.entries(counts).map(([driver, count]) => ({
    name: driver,
    nodeID: name,
    ...(count !== null && { allocatable: { count } }),
  }));
  return { apiVersion: 'storage.k8s.io/v1', kind: 'CSINode', metadata: { name }, spec: { drivers } };
}

/** A Node and its CSINode. */
export const nodeTaking = (name, count, { driver = EBS, ...options } = {}) => [
  node(name, options),
  csiNode(name, { [driver]: count }),
];

/** The same, after Stowage has learned that it takes only `max`. */
export function learnedNode(name, count, max, { seen = new Date(), ...options } = {}) {
  const [object, csi] = nodeTaking(name, count, options);
  const learned = JSON.stringify({ version: 1, limits: [{ driver: EBS, max, seen }] });
  return [object, { ...csi, metadata: { name, annotations: { 'stowage.dev/learned': learned } } }];
}

export const storageClass = (name, provisioner = EBS, { isDefault, ...rest } = {}) => ({
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name, ...(isDefault && { annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } }) },
  provisioner,
  volumeBindingMode: 'WaitForFirstConsumer',
  ...rest,
});

export const csiDriver = (name, spec) => ({
  apiVersion: 'storage.k8s.io/v1',
  kind: 'CSIDriver',
  metadata: { name },
  spec,
});

export const claimSpec = ({ size = '1Gi', ...spec } = {}) => ({
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage: size } },
  ...spec,
});

export const claim = (name, { namespace = 'default', annotations, ...spec } = {}) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name, namespace, annotations },
  spec: claimSpec(spec),
});

export const isIn = (key, ...values) => ({ key, operator: 'In', values });
export const notIn = (key, ...values) => ({ key, operator: 'NotIn', values });
export const term = (...matchExpressions) => ({ matchExpressions });
export const byHostname = (...names) => term(isIn(HOSTNAME, ...names));
export const byNodeName = (name) => ({ matchFields: [isIn('metadata.name', name)] });

export const requiring = (...nodeSelectorTerms) => ({
  nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
});
export const termsOf = (pod) =>
  pod.spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;

/** A PersistentVolume and its claim, already bound to each other. The volume is a CSI disk unless `source` is given. */
export function boundClaim(name, options = {}) {
  const { namespace = 'default', driver = EBS, size = '1Gi', accessModes = ['ReadWriteOnce'], terms } = options;
  const volumeName = options.volumeName ?? (namespace === 'default' ? `pv-${name}` : `pv-${namespace}-${name}`);
  const shared = { accessModes, storageClassName: options.storageClassName ?? '', volumeMode: options.volumeMode };
  const volume = {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: volumeName, annotations: options.volumeAnnotations, labels: options.volumeLabels },
    spec: {
      ...shared,
      capacity: { storage: size },
      claimRef: { namespace, name },
      ...(options.source ?? { csi: { driver, volumeHandle: volumeName, fsType: 'ext4' } }),
      ...(terms && { nodeAffinity: { required: { nodeSelectorTerms: terms } } }),
    },
  };
  const annotations = { 'pv.kubernetes.io/bind-completed': 'yes', ...options.annotations };
  return [volume, claim(name, { ...shared, namespace, size, volumeName, annotations })];
}

/** A PersistentVolume that no claim has. Any other option is a field of the spec. */
export const freeVolume = (name, { size = '1Gi', labels, terms, ...spec } = {}) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolume',
  metadata: { name, labels },
  spec: {
    accessModes: ['ReadWriteOnce'],
    capacity: { storage: size },
    persistentVolumeReclaimPolicy: 'Retain',
    nfs: { server: 'nas', path: `/${name}` },
    ...(terms && { nodeAffinity: { required: { nodeSelectorTerms: terms } } }),
    ...spec,
  },
});

export const quota = (name, hard, used?) => ({
  apiVersion: 'v1',
  kind: 'ResourceQuota',
  metadata: { name, namespace: 'default' },
  spec: { hard },
  status: used && { hard, used },
});

export const capacity = (name, storageClassName, size, matchLabels, rest?) => ({
  apiVersion: 'storage.k8s.io/v1',
  kind: 'CSIStorageCapacity',
  metadata: { name, namespace: 'default' },
  storageClassName,
  capacity: size,
  nodeTopology: matchLabels && { matchLabels },
  ...rest,
});

/** Required affinity of a workload's pods for one another: `podAffinity` or `podAntiAffinity`. */
export const amongReplicas = (which, app, topologyKey = HOSTNAME, rest?) => ({
  [which]: {
    requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey, labelSelector: { matchLabels: { app } }, ...rest }],
  },
});

export const localClaim = (name, terms, options) =>
  boundClaim(name, { source: { local: { path: `/mnt/${name}` } }, terms, ...options });

export const attachment = (name, nodeName, persistentVolumeName, attacher = EBS) => ({
  apiVersion: 'storage.k8s.io/v1',
  kind: 'VolumeAttachment',
  metadata: { name },
  spec: { attacher, nodeName, source: { persistentVolumeName } },
});

export const ephemeral = (name, spec) => ({ name, ephemeral: { volumeClaimTemplate: { spec: claimSpec(spec) } } });

/** Every volume is mounted. `claims` are names; any other option is a field of the spec. */
export function podSpec({ claims = [], volumes = [], ...spec } = {}) {
  const all = [...claims.map((claimName, i) => ({ name: `v${i}`, persistentVolumeClaim: { claimName } })), ...volumes];
  const volumeMounts = all.map(({ name }) => ({ name, mountPath: `/mnt/${name}` }));
  return { containers: [{ name: 'app', image: 'localhost/busybox:lab', volumeMounts }], volumes: all, ...spec };
}

const CONTROLLER_VERSIONS = { Job: 'batch/v1', ReplicationController: 'v1' };

export const pod = (name, { namespace = 'default', annotations, labels, controller, ...spec } = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: {
    name,
    namespace,
    annotations,
    labels,
    ownerReferences: controller && [
      { apiVersion: CONTROLLER_VERSIONS[controller.kind] ?? 'apps/v1', uid: 'owner', controller: true, ...controller },
    ],
  },
  spec: podSpec(spec),
});

/** Any of the seven workload kinds. `templates` are a StatefulSet's claim specs by name, `pod` is for `podSpec`. */
export function workload(kind, name, { namespace = 'default', pod: podOptions, templates, ...rest } = {}) {
  const labels = { app: name };
  const { annotations, ...specOptions } = podOptions ?? {};
  const template = { metadata: { labels, annotations }, spec: podSpec(specOptions) };
  const object = (apiVersion, spec) => ({ apiVersion, kind, metadata: { name, namespace }, spec });
  if (kind === 'ReplicationController') return object('v1', { selector: labels, template, ...rest });
  if (kind === 'Job' || kind === 'CronJob') {
    const spec = { template: { ...template, spec: { ...template.spec, restartPolicy: 'Never' } }, ...rest };
    return object('batch/v1', kind === 'Job' ? spec : { schedule: '0 0 1 1 *', jobTemplate: { spec } });
  }
  const volumeClaimTemplates = Object.entries(templates ?? {}).map(([volume, spec]) => {
    template.spec.containers[0].volumeMounts.push({ name: volume, mountPath: `/mnt/${volume}` });
    return { metadata: { name: volume }, spec: claimSpec(spec) };
  });
  const stateful = kind === 'StatefulSet' && { serviceName: name, volumeClaimTemplates };
  return object('apps/v1', { selector: { matchLabels: labels }, template, ...stateful, ...rest });
}

export const claimTemplates = (n, spec = {}) => Object.fromEntries(times(n, (i) => [`data${i}`, spec]));
export const ephemerals = (n, spec?) => times(n, (i) => ephemeral(`scratch${i}`, spec));

export const nodePool = (name, requirements, spec = {}) => ({
  apiVersion: 'karpenter.sh/v1',
  kind: 'NodePool',
  metadata: { name },
  spec: { template: { spec: { requirements, ...spec } } },
});

export const binding = (podName, nodeName, { namespace = 'default', uid } = {}) => ({
  apiVersion: 'v1',
  kind: 'Binding',
  metadata: { name: podName, namespace, uid },
  target: { kind: 'Node', name: nodeName },
});

/** A Warning Event about an object. */
export const eventOn = ({ apiVersion, kind, metadata: { name, namespace, uid } }, reason, message) => ({
  apiVersion: 'v1',
  kind: 'Event',
  metadata: { name: `${name}.${reason.toLowerCase()}`, namespace },
  involvedObject: { apiVersion, kind, name, namespace, uid },
  type: 'Warning',
  reason,
  message,
  lastTimestamp: new Date().toISOString(),
});

/** The kubelet's Event when it has been chowning this PersistentVolume for 30 s. */
export const slowWalk = (object, volumeName, rest = ' is taking longer than expected, consider using OnRootMismatch') =>
  eventOn(
    object,
    'VolumePermissionChangeInProgress',
    `Setting volume ownership for 0a1b/volumes/kubernetes.io~csi/${volumeName}/mount${rest}`,
  );

export const pluralOf = (kind) =>
  kind
    .toLowerCase()
    .replace(/y$/, 'ie')
    .replace(/(s|ch)$/, '$1e') + 's';

/** A CRD that keeps any field, for objects of this one's kind. It is namespaced if the object is. */
export function definitionOf({ apiVersion, kind, metadata }, version = {}) {
  const [group, name] = apiVersion.split('/');
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${pluralOf(kind)}.${group}` },
    spec: {
      group,
      scope: metadata.namespace ? 'Namespaced' : 'Cluster',
      names: { kind, plural: pluralOf(kind) },
      versions: [{ name, served: true, storage: true, schema, ...version }],
    },
  };
}

export const createdAgo = (object, minutes) => ({
  ...object,
  metadata: { ...object.metadata, creationTimestamp: new Date(Date.now() - minutes * 60_000).toISOString() },
});
