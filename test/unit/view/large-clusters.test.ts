import { syncBuiltinESMExports } from 'node:module';
import v8 from 'node:v8';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { warnWhenHeapIsNearlyFull } from '../../../webhook/cli/heap.js';
import { Metrics } from '../../../webhook/outputs/metrics.js';
import { CLAIMS, CLASSES } from '../../../webhook/view/index.js';
import * as make from '../../support/objects.js';
import { recordingLog } from '../../support/tls.js';
import { fill, viewOf, webhookOver } from '../../support/webhook.js';

const { boundClaim, EBS, ephemerals, isIn, nodeTaking, pod, requiring, storageClass, term, times, workload } = make;
const gp3 = storageClass('gp3', EBS, { isDefault: true });

describe('the budget of work, on 5,000 nodes', () => {
  const nodes = times(5000, (i) => nodeTaking(`n${i}`, 25, { type: 'm5.large', labels: { serial: `${i}` } }));
  const view = viewOf([nodes, gp3, times(100, (i) => boundClaim(`d-db-${i}`))]);
  const webhook = webhookOver([], {}, { source: { view } });
  const above = (n) => requiring(...times(n, (i) => term({ key: 'serial', operator: 'Gt', values: [`${i}`] })));
  const statefulSet = (spec) => workload('StatefulSet', 'db', { replicas: 100, templates: { d: {} }, pod: spec });

  test('a cold cache costs no verdict', async () => {
    const drivers = times(6, (i) => `d${i}.example.com`);
    fill(
      view,
      drivers.map((driver) => storageClass(driver, driver)),
    );
    const others = drivers.map((storageClassName, i) => make.ephemeral(`other${i}`, { storageClassName }));
    const { denial } = await webhook.admit(pod('p', { volumes: [...ephemerals(26), ...others] }));
    expect(denial).toContain('the 5000 nodes it can run on take at most 25');
  });

  test('100 bound ordinals are all judged', async () => {
    expect(await webhook.admit(statefulSet({ affinity: above(1) }))).toMatchObject({ allowed: true, warnings: [] });
    expect((await webhook.admit(statefulSet({ affinity: above(1), volumes: ephemerals(25) }))).allowed).toBe(false);
  });

  test('a pod that would take too long is admitted unpatched, and told why', async () => {
    const result = await webhook.admit(pod('p', { affinity: above(256), volumes: ephemerals(26) }));
    expect(result).toMatchObject({ allowed: true, patch: [], ids: ['stowage/too-large'] });
    expect(result.warnings[0]).toContain('would hold up other reviews');
    expect((await webhook.admit(pod('p', { volumes: ephemerals(26) }))).allowed).toBe(false);
  });

  test('100 NodePools of 300 types are judged in full', async () => {
    const types = ['d3.8xlarge', 'm7i.48xlarge', ...times(298, (i) => `future.${i}xlarge`)];
    fill(
      view,
      times(100, (i) => make.nodePool(`pool-${i}`, [isIn(make.INSTANCE_TYPE, ...types)])),
    );
    const { object, ids } = await webhook.admit(pod('p', { volumes: ephemerals(30) }));
    expect(make.termsOf(object)).toEqual([term(make.notIn(make.INSTANCE_TYPE, 'd3.8xlarge', 'm5.large'))]);
    expect(ids).toEqual(['attach-limit/unknown-limit']);
    const nodeSelector = { [make.INSTANCE_TYPE]: 'd3.8xlarge' };
    expect((await webhook.admit(pod('p', { volumes: ephemerals(30), nodeSelector }))).denial).toContain('100 pools');
  });
});

test("a StatefulSet's claims are looked up, not searched for among its namespace's", async () => {
  const webhook = webhookOver([nodeTaking('a', 1), gp3, times(50, (i) => boundClaim(`d-db${i}-0`))]);
  const scan = vi.spyOn(webhook.view.where(CLAIMS, 'namespace', 'default'), Symbol.iterator);
  const admit = (replicas) =>
    webhook.admit(workload('StatefulSet', 'db7', { replicas, templates: { d: {} }, pod: { volumes: ephemerals(1) } }));
  expect((await admit(3)).allowed).toBe(false);
  expect(scan).not.toHaveBeenCalled();
  expect((await admit(1e6)).allowed).toBe(false);
  expect(scan).toHaveBeenCalled();
});

describe('what the view keeps', () => {
  const classify = () => 1;
  const partitionOf = (view, driver) => view.nodes.partition(classify, undefined, driver);

  test("a driver's index goes with its StorageClass", () => {
    const view = viewOf([nodeTaking('a', 1), gp3]);
    const first = partitionOf(view, EBS);
    expect(partitionOf(view, EBS)).toBe(first);
    view.table(CLASSES).delete('gp3');
    expect(partitionOf(view, EBS)).not.toBe(first);
  });

  test('the indexes of drivers with no class give way to newer ones', () => {
    const view = viewOf([nodeTaking('a', 1)]);
    const first = partitionOf(view, EBS);
    times(32, (i) => partitionOf(view, `d${i}.example.com`));
    expect(partitionOf(view, EBS)).not.toBe(first);
  });

  test('a scrape leaves nothing behind', async () => {
    const { view, engine } = webhookOver([
      nodeTaking('a', 3),
      boundClaim('x'),
      pod('p', { nodeName: 'a', claims: ['x'] }),
    ]);
    const partition = vi.spyOn(view.nodes, 'partition');
    const text = await new Metrics({ cluster: { view }, config: engine.config, certificateExpiry() {} }).render();
    expect(text).toContain(`stowage_attach_slots_used{node="a",driver="${EBS}"} 1`);
    expect(text).toMatch(/^stowage_heap_limit_bytes [1-9]/m);
    expect(partition).not.toHaveBeenCalled();
    expect(view.usage('a', { keep: false })).not.toBe(view.usage('a', { keep: false }));
  });

  test('a nearly full heap is logged, once', () => {
    vi.useFakeTimers({ toFake: ['setInterval'] });
    const heap = vi.spyOn(v8, 'getHeapStatistics');
    syncBuiltinESMExports();
    onTestFinished(() => void (vi.useRealTimers(), heap.mockRestore(), syncBuiltinESMExports()));
    const { log, messages } = recordingLog();
    warnWhenHeapIsNearlyFull(log);
    const counts = [80, 90, 95].map((used) => {
      heap.mockReturnValue({ used_heap_size: used, heap_size_limit: 100 });
      vi.advanceTimersByTime(10_000);
      return messages.length;
    });
    expect(counts).toEqual([0, 1, 1]);
    expect(messages[0]).toContain("raise the container's memory limit");
  });
});
