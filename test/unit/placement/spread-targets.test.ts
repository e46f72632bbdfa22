import { describe, expect, test } from 'vitest';
import { EBS, ephemerals, nodeTaking, pod, storageClass } from '../../support/objects.js';
import { webhookOver } from '../../support/webhook.js';

const cluster = [
  storageClass('gp3', EBS, { isDefault: true }),
  nodeTaking('small', 2, { labels: { rack: 'a' } }),
  nodeTaking('large', 40),
];

describe('a pod that spreads over racks, where the only large node has no rack', () => {
  test.each([
    ['is denied', 'DoNotSchedule', {}, {}, false],
    ['is admitted if the spread is a preference', 'ScheduleAnyway', {}, {}, true],
    ['is admitted if nodeName bypasses the spread', 'DoNotSchedule', { nodeName: 'large' }, {}, true],
    ['is admitted if another scheduler may ignore it', 'DoNotSchedule', { schedulerName: 'other' }, {}, true],
    ['is admitted if a pool may bring a rack', 'DoNotSchedule', {}, { pools: [{ labels: { pool: 'a' } }] }, true],
  ])('%s', async (_, whenUnsatisfiable, spec, config, allowed) => {
    const topologySpreadConstraints = [{ maxSkew: 1, topologyKey: 'rack', whenUnsatisfiable }];
    const spreading = pod('p', { volumes: ephemerals(5), topologySpreadConstraints, ...spec });

    expect((await webhookOver(cluster, config).admit(spreading)).allowed).toBe(allowed);
  });
});
