import { expect, test } from 'vitest';
import { parseWorkloadKey, workloadOf } from '../../../webhook/kube/index.js';
import { hasFinished, hasItsVolumes, isWaitingToStart, schedulerMessage } from '../../../webhook/kube/pod-status.js';
import { pod } from '../../support/objects.js';

const HASH = { 'pod-template-hash': '5d4f' };

test.each([
  [{ kind: 'ReplicaSet', name: 'my-web-5d4f' }, HASH, { kind: 'Deployment', name: 'my-web' }],
  [{ kind: 'ReplicaSet', name: 'my-web-5d4f' }, {}],
  [{ kind: 'ReplicaSet', name: 'my-web' }, HASH],
  [{ kind: 'StatefulSet', name: 'db-5d4f' }, HASH],
  [{ kind: 'Job', name: 'backup-29000000' }, {}],
  [
    { kind: 'ReplicaSet', name: 'web-5d4f' },
    { 'rollouts-pod-template-hash': '5d4f' },
    { kind: 'Rollout', name: 'web', group: 'argoproj.io' },
  ],
  [
    { kind: 'ReplicationController', name: 'web-3' },
    { deploymentconfig: 'web' },
    { kind: 'DeploymentConfig', name: 'web', group: 'apps.openshift.io' },
  ],
  [
    { apiVersion: 'apps.kruise.io/v1beta1', kind: 'StatefulSet', name: 'db' },
    {},
    { kind: 'StatefulSet', name: 'db', group: 'apps.kruise.io' },
  ],
])('the workload of a pod of %j with the labels %j', (controller, labels, workload = controller) => {
  const key = workloadOf(pod('p', { controller, labels }), 'team');
  expect(parseWorkloadKey(key)).toEqual({ namespace: 'team', ...workload });
});

test('an owner that is not the controller is no workload', () => {
  expect(workloadOf(pod('p', { controller: { kind: 'Job', name: 'a', controller: false } }), 'team')).toBeUndefined();
});

test('only a pod that has succeeded or failed has finished', () => {
  const phases = ['Pending', 'Running', 'Succeeded', 'Failed', 'Unknown', undefined];
  expect(phases.filter((phase) => hasFinished({ status: { phase } }))).toEqual(['Succeeded', 'Failed']);
});

const waiting = (reason) => ({ containerStatuses: [{ state: { waiting: { reason } } }] });
const sandbox = (status) => ({ conditions: [{ type: 'PodReadyToStartContainers', status }] });

// The kubelet mounts volumes, makes the sandbox, pulls images and creates containers, in that order.
test.each([
  [{}, false],
  [{ ...waiting('ContainerCreating'), ...sandbox('False') }, false],
  [{ ...waiting('ContainerCreating'), ...sandbox('True') }, true],
  [waiting('PodInitializing'), false],
  [{ ...waiting('PodInitializing'), initContainerStatuses: [{ state: { running: {} } }] }, true],
  [{ ...waiting('PodInitializing'), initContainerStatuses: [{ state: { terminated: {} } }] }, true],
  [waiting('ImagePullBackOff'), true],
  // The runtime relabels volumes as it creates a container.
  [{ ...waiting('CreateContainerError'), ...sandbox('True') }, false],
  [{ ...waiting('CreateContainerError'), phase: 'Running' }, true],
  [{ phase: 'Running' }, true],
  [{ phase: 'Succeeded' }, true],
])('a pod with the status %j has its volumes: %s', (status, hasThem) => {
  const stored = { spec: {}, status: { phase: 'Pending', ...status } };
  expect([hasItsVolumes(stored), isWaitingToStart(stored)]).toEqual([hasThem, !hasThem]);
});

test('a pod that is being deleted does not wait to start', () => {
  expect(isWaitingToStart({ metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' }, spec: {} })).toBe(false);
});

const NO_SLOTS = '0/1 nodes are available: 1 node(s) exceed max volume count';
const PREEMPTION = 'preemption: 0/1 nodes are available: 1 No preemption victims found for incoming pod.';

test.each([
  [`${NO_SLOTS}. ${PREEMPTION}`, undefined, NO_SLOTS],
  [`${NO_SLOTS}. no new claims to deallocate, ${PREEMPTION}`, undefined, NO_SLOTS],
  [NO_SLOTS, 'a', undefined],
])("the scheduler's reason in %j, on the node %s", (message, nodeName, reason) => {
  const conditions = [
    { type: 'Ready', message: 'other' },
    { type: 'PodScheduled', status: 'False', message },
  ];
  expect(schedulerMessage({ spec: { nodeName }, status: { conditions } })).toBe(reason);
});
