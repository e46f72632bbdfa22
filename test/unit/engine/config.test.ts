import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { parseConfig } from '../../../webhook/engine/index.js';
import { formatBytes, parseQuantity } from '../../../webhook/kube/index.js';
import { loadConfig } from '../../../webhook/sources/config-file.js';

const dir = mkdtempSync(join(tmpdir(), 'stowage-config-'));
afterAll(() => rmSync(dir, { recursive: true }));

function load(content) {
  writeFileSync(join(dir, 'config.yaml'), content);
  return loadConfig(join(dir, 'config.yaml'), {});
}

describe('the config file', () => {
  test('defaults', () => {
    const { podFacts, ...settings } = parseConfig();
    expect(settings).toEqual({
      mode: 'enforce',
      rules: {},
      ignore: [],
      limits: [],
      pools: [],
      unlistedPools: 'detect',
      clusterAutoscaler: {},
      workloads: [],
      learn: { limits: true, evictStuckPods: true, slowVolumes: true },
      localVolume: { pin: 'when-safe', evictStalePins: true },
      ownership: { hugeVolumeSize: 10 * 2 ** 30, overrideAlways: false },
      excludedNamespaces: ['stowage', 'kube-system', 'kube-node-lease', 'openshift-*'],
      namespaceSelector: [],
      objectSelector: [],
    });
  });

  test.each([[''], ['# nothing yet\n'], ['---\n'], ['limits:\n#  - driver: x\nownership:\n']])(
    '%j is the defaults',
    async (content) => {
      expect(await load(content)).toEqual(parseConfig());
    },
  );

  test.each([['mode: off\n'], ['\uFEFFmode: "off"\r\n'], ['{"mode": "off"}']])(
    '%j switches it off',
    async (content) => {
      expect((await load(content)).mode).toBe('off');
    },
  );

  test.each([
    [
      'mdoe: warn',
      'mdoe: unknown key; allowed: mode, rules, ignore, pools, unlistedPools, clusterAutoscaler, workloads, learn, limits, localVolume, ownership',
    ],
    ['limtis:', 'limtis: unknown key; allowed: mode,'],
    ['mode: audit', 'mode: must be one of: enforce, warn, off'],
    [
      'rules: {owner: warn}',
      'rules.owner: unknown key; allowed: local-volume, topology, claim, sharing, attach-limit, ownership',
    ],
    ['ignore: [ownership/always]', 'ignore[0]: must be one of: attach-limit/exceeded,'],
    ['limits: [{driver: a, max: 0}]', 'limits[0].max: must be a whole number from 1 to 2147483647'],
    ['limits: [{max: 1}]', "limits[0].driver: must be a CSI driver's name"],
    [
      'limits: [{driver: a, max: 1, selector: {}}]',
      'limits[0].selector: unknown key; allowed: driver, nodeSelector, max',
    ],
    [
      'limits: [{driver: a, max: 1, nodeSelector: {gpu: true}}]',
      'limits[0].nodeSelector.gpu: must be a label value; put quotes',
    ],
    ['limits: [{driver: a, max: 1, nodeSelector: {gpu: }}]', 'limits[0].nodeSelector.gpu: must be a label value'],
    ['limits: {driver: a}', 'limits: must be a list'],
    [
      'pools: [{labels: {}, taints: [{key: a, effect: Never}]}]',
      'pools[0].taints[0].effect: must be one of: NoSchedule,',
    ],
    ['localVolume: {evictStalePins: nope}', 'localVolume.evictStalePins: must be true or false'],
    ['ownership: {hugeVolumeSize: 10GB}', 'ownership.hugeVolumeSize: must be a size above zero, such as 10Gi'],
    ['learn: {limits: nope}', 'learn.limits: must be true or false'],
    [
      'workloads: [{group: a.b, kind: A, plural: as, versions: [v1], pods: [{template: .spec}]}]',
      'workloads[0].pods[0].template: must be like spec.template',
    ],
    ['- mode', 'the config: must be a map'],
    ['mode: warn\nmode: off', /unique|duplicate/i],
  ])('%j is refused', async (content, message) => {
    await expect(load(content)).rejects.toThrow(message);
  });

  test('every fault is listed at once', async () => {
    await expect(load('mode: x\nrules: {ownership: y}')).rejects.toThrow(
      /config\.yaml:\n {2}mode: .*\n {2}rules\.ownership: /,
    );
  });

  test.each(['0', '-1', '1.5', 'many'])('KUBE_MAX_PD_VOLS=%s is refused', (value) => {
    expect(() => parseConfig({}, { KUBE_MAX_PD_VOLS: value })).toThrow('KUBE_MAX_PD_VOLS: must be a whole number');
  });
});

describe('quantities', () => {
  test.each([
    ['1Ti', 2 ** 40],
    ['1.5T', 1.5e12],
    ['500G', 5e11],
    ['1e12', 1e12],
    ['1E3', 1000],
    ['2E', 2e18],
    ['+.5Ki', 512],
    ['1500m', 1.5],
    ['12', 12],
    [12, 12],
    ['', NaN],
    ['Gi', NaN],
    ['1GB', NaN],
    ['1K', NaN],
  ])('%j is %d', (quantity, value) => {
    expect(parseQuantity(quantity)).toBe(value);
  });

  test.each(['500Gi', '1.5Ti', '500G', '12'])('%s is printed as written', (quantity) => {
    expect(formatBytes(parseQuantity(quantity))).toBe(quantity);
  });
});
