import { expect, test } from 'vitest';
import { EBS, ephemerals, namespace, nodeTaking, storageClass, workload } from '../../support/objects.js';
import { judge } from '../../support/webhook.js';

const CLASS = 'cloud.google.com/compute-class';
const DEFAULT = 'cloud.google.com/default-compute-class';
const ofClass = (name, count) =>
  nodeTaking(name, count, { labels: { [CLASS]: name }, taints: [{ key: CLASS, value: name, effect: 'NoSchedule' }] });
const cluster = [
  storageClass('disks', EBS, { isDefault: true }),
  nodeTaking('base', 4),
  ofClass('tiny', 2),
  ofClass('large', 9),
];
const DENIED = ['attach-limit/exceeded!'];

test.each([
  ["runs on its namespace's class", { [DEFAULT]: 'large' }, 'Deployment', 6, undefined, []],
  ['runs nowhere else', { [DEFAULT]: 'tiny' }, 'Deployment', 3, undefined, DENIED],
  ['keeps a class of its own', { [DEFAULT]: 'tiny' }, 'Deployment', 6, { [CLASS]: 'large' }, []],
  ['takes the class for all but DaemonSets', { [`${DEFAULT}-non-daemonset`]: 'large' }, 'Deployment', 6, undefined, []],
  ['does not take that as a DaemonSet', { [`${DEFAULT}-non-daemonset`]: 'large' }, 'DaemonSet', 6, undefined, DENIED],
  ['ignores a class that the cluster does not have', { [DEFAULT]: 'other' }, 'Deployment', 3, undefined, []],
])('a workload on GKE %s', async (_, labels, kind, count, nodeSelector, ids) => {
  const app = workload(kind, 'app', { pod: { volumes: ephemerals(count), nodeSelector } });
  expect((await judge([cluster, namespace('default', labels)], app)).ids).toEqual(ids);
});
