// Pods on local volumes, for the ownership tests and benchmark.
import { setTimeout as sleep } from 'node:timers/promises';
import { outputOf } from '../support/run.js';

export const SIDECAR = 'stowage-ownership';
export const APP_USER = 65534;

/** A PersistentVolume for a folder on the node, and a claim bound to it. */
export function localVolume(name, path, { size = '100Gi', namespace = 'default', dataSource } = {}) {
  const shared = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
  const onTheNode = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: ['real'] }] };
  return [
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name },
      spec: {
        ...shared,
        capacity: { storage: size },
        local: { path },
        nodeAffinity: { required: { nodeSelectorTerms: [onTheNode] } },
      },
    },
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name, namespace },
      spec: { ...shared, volumeName: name, dataSource, resources: { requests: { storage: size } } },
    },
  ];
}

/** A pod that passes the restricted level and mounts the claim of its own name at /data. */
export function appPod(
  name,
  group,
  { annotations = {}, script = 'exec sleep 100000', volumes = [], mounts = [] } = {},
) {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, annotations },
    spec: {
      terminationGracePeriodSeconds: 1,
      securityContext: {
        runAsUser: APP_USER,
        runAsGroup: APP_USER,
        runAsNonRoot: true,
        fsGroup: group,
        seccompProfile: { type: 'RuntimeDefault' },
      },
      containers: [
        {
          name: 'app',
          image: 'localhost/busybox:lab',
          command: ['sh', '-ec', script],
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
          volumeMounts: [{ name, mountPath: '/data' }, ...mounts],
        },
      ],
      volumes: [{ name, persistentVolumeClaim: { claimName: name } }, ...volumes],
    },
  };
}

export function asyncPod(name, group, options = {}) {
  return appPod(name, group, { ...options, annotations: { 'stowage.dev/ownership': 'async', ...options.annotations } });
}

export async function until(what, test, { seconds = 60, interval = 200 } = {}) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(interval)) {
    const result = await test();
    if (result) return result;
  }
  throw new Error(`gave up waiting for ${what}`);
}

export function podsOf(cluster, namespace = 'default') {
  const kubectl = (args, options) => outputOf(cluster.kubectl(['-n', namespace, ...args], options));
  const log = (name) => kubectl(['logs', name, '-c', SIDECAR]);
  return {
    log,
    exec: (name, script, container = 'app') => kubectl(['exec', name, '-c', container, '--', 'sh', '-ec', script]),
    async addVolume(name, path, options = {}) {
      await cluster.apply(localVolume(name, path, { ...options, namespace }));
      await kubectl(['wait', `pvc/${name}`, '--for=jsonpath={.status.phase}=Bound']);
    },
    /** Resolves to the pod as it was admitted, once it is ready. */
    async start(pod, seconds = 60) {
      const created = await kubectl(['create', '-o', 'json', '-f', '-'], { input: JSON.stringify(pod) });
      await kubectl(['wait', `pod/${pod.metadata.name}`, '--for=condition=Ready', `--timeout=${seconds}s`]);
      return JSON.parse(created);
    },
    /** Resolves to the log once the sidecar has nothing left to do. */
    walked: (name, options) =>
      until(
        `the sidecar of ${name}`,
        async () => (await log(name)).match(/^.*idle until the pod ends\n/s)?.[0],
        options,
      ),
    /** The kubelet does not walk a local volume that another pod still has mounted. */
    async remove(name) {
      await kubectl(['delete', 'pod', name]);
      const mounts = () => outputOf(cluster.run(['cat', '/proc/self/mounts']));
      await until(`${name} to be unmounted`, async () => !(await mounts()).includes(`local-volume/${name} `));
    },
  };
}
