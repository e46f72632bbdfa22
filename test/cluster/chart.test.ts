import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { startCluster } from '../support/cluster.js';
import { isWebhookConfiguration, parseObjects, shippedCredentials, shippedObjects } from '../support/manifests.js';
import { outputOf, repository, run } from '../support/run.js';
import { selfTestTests } from './chart/self-test.js';
import { subchartTests } from './chart/subchart.js';
import { CHART, envOf, expectAccepted, only, podOf, read, renderChart } from './chart/support.js';
import { upgradeTests } from './chart/upgrades.js';
import { usualValuesTests } from './chart/values.js';

let cluster;
beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster?.stop());

const template = (input) =>
  cluster.run(['helm', 'template', 'prod', CHART, '-n', 'default', '--values', '-'], { input });
const render = (values) => renderChart(cluster, values, '--no-hooks');
const grantedResources = (objects) => objects.flatMap(({ rules = [] }) => rules.flatMap(({ resources }) => resources));

test('install.yaml is what the chart renders; `npm run manifests` brings it up to date', async () => {
  expect(read('manifests/install.yaml')).toBe(await outputOf(cluster.run(['manifests/render'])));
});

test('the chart passes helm lint, and has the version of the package', async () => {
  await outputOf(cluster.run(['helm', 'lint', '--strict', 'manifests/chart', '--set', 'image.repository=i']));
  const { version } = JSON.parse(read('package.json'));
  expect(parse(read('manifests/chart/Chart.yaml'))).toMatchObject({ version, appVersion: version });
  expect(parse(read('manifests/kustomization.yaml')).images[0].newTag).toBe(version);
});

test('the defaults fail open, fix no UID and render no certificate', () => {
  const webhooks = shippedObjects().flatMap((object) => object.webhooks ?? []);
  expect(webhooks.map(({ failurePolicy }) => failurePolicy)).toEqual(Array(10).fill('Ignore'));
  expect(JSON.stringify(shippedObjects())).not.toMatch(/"(caBundle|data|runAsUser|runAsGroup|fsGroup)"/);
});

test('install.yaml leaves no default that a second server-side applier would conflict with', async () => {
  for (const manager of ['first', 'second']) {
    const apply = ['apply', '--server-side', '--field-manager', manager, '-f', 'manifests/install.yaml'];
    expect(await cluster.kubectl(apply)).toMatchObject({ code: 0, stderr: '' });
  }
});

test("the kustomization sets the image, the sidecar's image and the config", async () => {
  const dir = join(cluster.dir, 'manifests');
  cpSync(join(repository, 'manifests'), dir, { recursive: true });
  const edited = read('manifests/kustomization.yaml')
    .replace(/newName: \S+/, 'newName: example.com/mine')
    .replace(/newTag: \S+/, 'newTag: v2')
    .replace('mode: enforce', 'mode: warn');
  writeFileSync(join(dir, 'kustomization.yaml'), edited);
  const pod = podOf(parseObjects(await outputOf(cluster.kubectl(['kustomize', dir]))));
  expect([pod.spec.containers[0].image, envOf(pod).STOWAGE_IMAGE]).toEqual(Array(2).fill('example.com/mine:v2'));
  expect(parse(pod.metadata.annotations['stowage.dev/config'])).toEqual({ mode: 'warn' });
});

describe('values', () => {
  test.each([
    ['{}', 'set image.repository'],
    ['replica: 3', 'replica'],
    ['webhooks: {failurePolicy: fail}', 'failurePolicy'],
    ['webhooks: {excludedNamespaces: ["*-system"]}', 'excludedNamespaces'],
    ['config: {mode: off}', 'mode'],
    ['image: {repository: i, tag: 1.10}', 'tag'],
    ['{image: {repository: i}, enabled: false}', 'condition: stowage.enabled'],
    ['{image: {repository: i}, ports: {https: 8080}}', 'must differ'],
    ['webhooks: {objectSelector: {matchExpressions: [{key: k, operator: Exists}]}}', 'objectSelector'],
    ['{image: {repository: i}, certificates: {source: secret, secretName: s}}', 'set certificates.caBundle'],
  ])('%s is refused', async (values, complaint) => {
    expect(await template(values)).toMatchObject({ code: 1, stderr: expect.stringContaining(complaint) });
  });

  test('reach the pod, in objects that the API server accepts', async () => {
    const config = { mode: 'off', limits: [{ driver: 'd', max: 25 }] };
    const digest = `sha256:${'a'.repeat(64)}`;
    const placement = { priorityClassName: 'high', tolerations: [{ key: 'k' }], imagePullSecrets: [{ name: 's' }] };
    const objects = await render({
      ...placement,
      config,
      image: { repository: 'i', digest },
      kubeMaxPdVols: 20,
      extraEnv: [{ name: 'EXTRA', value: '1' }],
      podLabels: { team: 'storage' },
      podAnnotations: { note: 'n' },
      webhooks: { excludedNamespaces: [], bindingGuard: { enabled: false } },
    });
    await expectAccepted(cluster, objects);
    const pod = podOf(objects);
    expect(pod).toMatchObject({
      metadata: { labels: { team: 'storage' }, annotations: { note: 'n' } },
      spec: placement,
    });
    expect(parse(pod.metadata.annotations['stowage.dev/config'])).toEqual(config);
    expect(envOf(pod)).toMatchObject({ STOWAGE_IMAGE: `i@${digest}`, KUBE_MAX_PD_VOLS: '20', EXTRA: '1' });
    const { webhooks } = only(objects, 'ValidatingWebhookConfiguration');
    expect(webhooks.map(({ name }) => name)).toEqual(
      ['pods', 'workloads', 'operators', 'scale', 'claims', 'evictions'].map((name) => `${name}.stowage.dev`),
    );
    expect(webhooks[0].namespaceSelector.matchExpressions[0].values).toEqual(['default', 'kube-node-lease']);
  });

  test("register the config's own kinds, and let the reader list them", async () => {
    const own = {
      group: 'example.com',
      kind: 'Database',
      plural: 'databases',
      versions: ['v1'],
      pods: [{ template: 'spec.pod' }],
    };
    const objects = await render({ config: { workloads: [own] }, audit: { enabled: true } });
    await expectAccepted(cluster, objects);
    const { rules } = only(objects, 'ValidatingWebhookConfiguration').webhooks.find(
      ({ name }) => name === 'operators.stowage.dev',
    );
    expect(rules.at(-1)).toMatchObject({ apiGroups: ['example.com'], apiVersions: ['v1'], resources: ['databases'] });
    expect(grantedResources(objects.filter(({ metadata }) => metadata.name.endsWith('-reader')))).toContain(
      'databases',
    );
  });

  test('have Argo CD register the webhooks last, but only under failurePolicy Fail', async () => {
    const wavesWith = async (webhooks) =>
      (await render({ webhooks }))
        .filter(isWebhookConfiguration)
        .map(({ metadata }) => metadata.annotations['argocd.argoproj.io/sync-wave']);
    expect(await wavesWith({})).toEqual([undefined, undefined]);
    expect(await wavesWith({ bindingGuard: { failurePolicy: 'Fail' } })).toEqual(['1', '1']);
  });

  test('take away the right to evict with the two features', async () => {
    expect(grantedResources(await render({}))).toContain('pods/eviction');
    const localVolume = { evictStalePins: false };
    expect(grantedResources(await render({ config: { localVolume } }))).toContain('pods/eviction');
    const off = await render({ config: { localVolume, learn: { evictStuckPods: false } } });
    expect(grantedResources(off)).not.toContain('pods/eviction');
  });

  test('size the heap by the memory limit, unless they set NODE_OPTIONS themselves', async () => {
    const optionsWith = async (extraEnv) =>
      podOf(await render({ extraEnv })).spec.containers[0].env.filter(({ name }) => name === 'NODE_OPTIONS');
    const own = [{ name: 'NODE_OPTIONS', value: '--max-old-space-size=900' }];
    expect(await optionsWith([])).toEqual([{ name: 'NODE_OPTIONS', value: '--max-old-space-size-percentage=75' }]);
    expect(await optionsWith(own)).toEqual(own);
  });

  test('add the alerts, the dashboard, and a ServiceMonitor whose job is the one that the alerts name', async () => {
    const on = { enabled: true, labels: { release: 'prometheus' } };
    const objects = await render({ monitoring: { serviceMonitor: on, prometheusRule: on, dashboard: on } });
    const [monitor, rule, dashboard] = ['ServiceMonitor', 'PrometheusRule', 'ConfigMap'].map((kind) =>
      only(objects, kind),
    );
    for (const { metadata } of [monitor, rule, dashboard]) expect(metadata.labels).toMatchObject(on.labels);
    expect(rule.spec).toEqual(parse(read('manifests/chart/files/alerts.yaml')));
    expect(JSON.parse(dashboard.data['stowage.json'])).toEqual(
      JSON.parse(read('manifests/chart/files/dashboard.json')),
    );
    const { metadata, spec } = only(objects, 'Service');
    expect(metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
    expect(spec.ports).toContainEqual(expect.objectContaining({ name: monitor.spec.endpoints[0].port, port: 8080 }));
    expect(read('manifests/chart/files/alerts.yaml')).toContain(`job="${metadata.labels[monitor.spec.jobLabel]}"`);
  });

  test('hand the certificates to cert-manager, and keep no right to a Secret', async () => {
    const objects = await render({ certificates: { source: 'cert-manager' } });
    const { metadata, spec } = only(objects, 'Certificate');
    expect(spec.dnsNames).toEqual([`${only(objects, 'Service').metadata.name}.default.svc`]);
    expect(podOf(objects).spec.volumes).toContainEqual({ name: 'tls', secret: { secretName: spec.secretName } });
    expect(objects.filter(isWebhookConfiguration).map((object) => object.metadata.annotations)).toEqual(
      Array(2).fill(expect.objectContaining({ 'cert-manager.io/inject-ca-from': `default/${metadata.name}` })),
    );
    const own = objects.filter(({ metadata }) => !metadata.name.endsWith('-reader'));
    expect(grantedResources(own)).not.toContain('secrets');
    const forWebhooks = own
      .flatMap(({ rules = [] }) => rules)
      .filter(({ resources }) => /webhook/.test(resources.join()));
    expect(forWebhooks).toMatchObject([{ resourceNames: [metadata.name], verbs: ['get', 'watch', 'patch'] }]);
  });
});

describe('the shipped RBAC', () => {
  let kubeconfig;
  beforeAll(async () => {
    kubeconfig = await shippedCredentials(cluster);
  });

  test.each([
    ['update secret/stowage-tls -n stowage', 'yes'],
    ['get secret/other -n stowage', 'no'],
    ['get secret/stowage-tls -n default', 'no'],
    ['list secrets -n stowage', 'no'],
    ['watch secrets -n stowage', 'no'],
    ['create secrets -n stowage', 'no'],
    ['patch mutatingwebhookconfiguration/stowage', 'yes'],
    ['patch mutatingwebhookconfiguration/other', 'no'],
    ['patch validatingwebhookconfiguration/other', 'no'],
    ['create mutatingwebhookconfigurations', 'no'],
    ['create pods --subresource eviction', 'yes'],
    ['create pods', 'no'],
    ['delete pods', 'no'],
    ['patch nodes', 'no'],
    ['update csinodes', 'yes'],
    ['delete csinodes', 'no'],
    ['get configmaps', 'no'],
  ])('%s: %s', async (question, answer) => {
    const { stdout } = await cluster.kubectl(['--kubeconfig', kubeconfig, 'auth', 'can-i', ...question.split(' ')]);
    expect(stdout.trim()).toBe(answer);
  });
});

test('the alerts fire when reviews stop or callers are not told apart, and only then', async () => {
  expect(
    await outputOf(run(['scripts/tool', 'promtool', 'test', 'rules', 'test/cluster/chart/alerts.yaml'])),
  ).toContain('SUCCESS');
});

usualValuesTests(() => cluster);
subchartTests(() => cluster);
upgradeTests(() => cluster);
selfTestTests(() => cluster);
