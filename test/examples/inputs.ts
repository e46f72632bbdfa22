// What the examples of several rules are built from.
import { attachment, boundClaim, EBS, learnedNode, nodeTaking, pod, storageClass, times } from '../support/objects.js';

export const NOW = Date.parse('2026-01-01T12:00:00Z');
export const secondsAgo = (seconds) => new Date(NOW - seconds * 1000).toISOString();

export const withStatus = (object, status) => ({ ...object, status });
export const withSpec = (object, spec) => ({ ...object, spec: { ...object.spec, ...spec } });
export const withMetadata = (object, metadata) => ({ ...object, metadata: { ...object.metadata, ...metadata } });
export const recent = (event) => ({ ...event, lastTimestamp: secondsAgo(10) });

export const gp3 = storageClass('gp3', EBS, { isDefault: true });
export const m5 = (name, options?) => nodeTaking(name, 25, { type: 'm5.large', ...options });
export const twoNodes = [m5('a'), m5('b')];
export const data = boundClaim('data');

export const OF_STATEFUL_SET = { controller: { kind: 'StatefulSet', name: 'db' } };
export const db = (options?) => pod('db-0', { claims: ['data'], ...options });
export const running = (object) => withStatus(object, { phase: 'Running' });
export const waitingFor = (reason, object) =>
  withStatus(object, { phase: 'Pending', containerStatuses: [{ state: { waiting: { reason } } }] });
export const unplaced = (object, message) =>
  withStatus(object, { phase: 'Pending', conditions: [{ type: 'PodScheduled', status: 'False', message }] });
export const startingOnA = waitingFor('ContainerCreating', db({ nodeName: 'a', ...OF_STATEFUL_SET }));

/** Its container keeps exiting, with this termination message if there is one. */
export const crashing = (object, message?) =>
  withStatus(object, {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: 'False' }],
    containerStatuses: [
      {
        name: 'app',
        restartCount: 5,
        state: { waiting: { reason: 'CrashLoopBackOff' } },
        lastState: {
          terminated: { exitCode: 1, reason: 'Error', message, startedAt: secondsAgo(31), finishedAt: secondsAgo(30) },
        },
      },
    ],
  });

/** A claim that asks for 20Gi and has 10Gi. */
export function growing(status?, options?) {
  const [volume, itsClaim] = boundClaim('data', { size: '10Gi', storageClassName: 'gp3', ...options });
  const larger = withSpec(itsClaim, { resources: { requests: { storage: '20Gi' } } });
  return [volume, withStatus(larger, { phase: 'Bound', capacity: { storage: '10Gi' }, ...status })];
}

export const volumeSnapshot = (name, status) => ({
  apiVersion: 'snapshot.storage.k8s.io/v1',
  kind: 'VolumeSnapshot',
  metadata: { name, namespace: 'default' },
  spec: { source: { persistentVolumeClaimName: 'data' } },
  status,
});
export const fromSnapshot = (name) => ({ apiGroup: 'snapshot.storage.k8s.io', kind: 'VolumeSnapshot', name });

export const dataOn = (nodeName, status = { attached: true }) =>
  withStatus(attachment('csi-1f3a', nodeName, 'pv-data'), status);

/** So many running pods on the node, each with one attached volume. */
export const filling = (nodeName, count) =>
  times(count, (i) => [
    boundClaim(`logs-${i}`),
    running(pod(`web-${i}`, { claims: [`logs-${i}`], nodeName })),
    withStatus(attachment(`csi-${i}`, nodeName, `pv-logs-${i}`), { attached: true }),
  ]);

/** Node a reports 39, and has refused to attach more than the 26 that it has. */
export const fullNode = [learnedNode('a', 39, 26, { seen: secondsAgo(60) }), filling('a', 26)];
