import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { outputOf, repository } from '../../support/run.js';
import { CHART, FAIL, helm, isReviewed, namespace, podWithClaim, read } from './support.js';

const CONFIGURATIONS = ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations'];
const AKS_TERMS = [
  { key: 'control-plane', operator: 'NotIn', values: ['true'] },
  { key: 'kubernetes.azure.com/managedby', operator: 'NotIn', values: ['aks'] },
];
const AUTOPILOT_TERM = {
  key: 'kubernetes.io/metadata.name',
  operator: 'NotIn',
  values: ['kube-system', 'gke-gmp-system', 'gke-managed-cim'],
};

/** The defaults of 0.1.0, which `--reuse-values` keeps in place of the chart's. */
const FIRST_DEFAULTS = {
  image: { repository: '', tag: '', digest: '', pullPolicy: 'IfNotPresent' },
  imagePullSecrets: [],
  config: { mode: 'enforce' },
  kubeMaxPdVols: 0,
  webhooks: {
    failurePolicy: 'Ignore',
    timeoutSeconds: 5,
    excludedNamespaces: ['kube-system', 'openshift-*'],
    bindingGuard: { enabled: true, failurePolicy: 'Ignore' },
  },
  certificates: { source: 'self-managed', caOverlapSeconds: 600, issuerRef: {}, secretName: '', caBundle: '' },
  replicas: 2,
  resources: { requests: { cpu: '100m', memory: '400Mi' }, limits: { memory: '512Mi' } },
  priorityClassName: '',
  nodeSelector: { 'kubernetes.io/os': 'linux' },
  tolerations: [],
  affinity: {},
  podLabels: {},
  podAnnotations: {},
  extraEnv: [],
  monitoring: {
    serviceMonitor: { enabled: false, labels: {} },
    prometheusRule: { enabled: false, labels: {} },
    dashboard: { enabled: false, labels: { grafana_dashboard: '1' } },
  },
  renderNamespace: false,
};

export function upgradeTests(current) {
  const upgrade = (release, values, ...flags) =>
    helm(current(), ['upgrade', '--install', release, CHART, '-n', release, '--create-namespace', ...flags], values);
  const install = async (release, values = {}) => {
    onTestFinished(
      async () => void (await outputOf(current().run(['helm', 'uninstall', '--no-hooks', release, '-n', release]))),
    );
    await outputOf(upgrade(release, values));
  };
  const pathOf = (plural, name) => `/apis/admissionregistration.k8s.io/v1/${plural}/${name}`;

  /** Appends to every webhook's selector, as a field manager of its own. */
  async function edit(plural, name, fieldManager, terms, isExempt = (_metadata) => false) {
    const body = await current().api.request('GET', pathOf(plural, name));
    if (isExempt(body.metadata)) return;
    for (const { namespaceSelector } of body.webhooks) (namespaceSelector.matchExpressions ??= []).push(...terms);
    await current().api.request('PUT', pathOf(plural, name), { body, query: { fieldManager } });
  }
  const conflict = { code: 1, stderr: expect.stringMatching(/conflict.*namespaceSelector/s) };

  describe('an upgrade', () => {
    test("works beside AKS's enforcer, and takes one forced upgrade where that has already edited", async () => {
      const isExempt = ({ annotations }) => annotations['admissions.enforcer/disabled'] === 'true';
      const enforce = async () => {
        for (const plural of CONFIGURATIONS)
          await edit(plural, 'aks-stowage', 'admissionsenforcer', AKS_TERMS, isExempt);
      };
      await install('aks', { webhooks: { annotations: { 'admissions.enforcer/disabled': 'false' } } });
      await enforce();
      expect(await upgrade('aks')).toMatchObject(conflict);
      await outputOf(upgrade('aks', {}, '--force-conflicts'));
      await enforce();
      expect(await upgrade('aks', { config: { mode: 'warn' } })).toMatchObject({ code: 0 });
    });

    test("works after Autopilot's edit, once the values repeat it", async () => {
      await install('gke');
      await edit(CONFIGURATIONS[0], 'gke-stowage', 'autopilot', [AUTOPILOT_TERM]);
      expect(await upgrade('gke')).toMatchObject(conflict);
      const webhooks = { namespaceSelector: { matchExpressions: [AUTOPILOT_TERM] } };
      expect(await upgrade('gke', { webhooks })).toMatchObject({ code: 0 });
    });

    test('that keeps all the values of 0.2.0 gives the same objects as one that adds the new defaults', async () => {
      const [chart, values] = [join(current().dir, 'second-defaults'), 'test/stored/0.2.0/values.yaml'];
      cpSync(join(repository, CHART), chart, { recursive: true });
      writeFileSync(join(chart, 'values.yaml'), read(values));
      const rendered = await outputOf(helm(current(), ['template', 'guard', chart]));
      expect(rendered).toBe(await outputOf(helm(current(), ['template', 'guard', CHART, '--values', values])));
    });

    test("that keeps the defaults of 0.1.0 gives the same objects, under that release's names and selectors", async () => {
      const chart = join(current().dir, 'first-defaults');
      cpSync(join(repository, CHART), chart, { recursive: true });
      writeFileSync(join(chart, 'values.yaml'), JSON.stringify(FIRST_DEFAULTS));
      const rendered = await outputOf(helm(current(), ['template', 'guard', chart]));
      expect(rendered).toBe(await outputOf(helm(current(), ['template', 'guard', CHART])));

      await install('guard');
      const kinds = `deployment,service,pdb,sa,role,rolebinding,clusterrole,clusterrolebinding,${CONFIGURATIONS}`;
      const [deployment, service, budget] = (await current().get(kinds, 'guard-stowage', '-n', 'guard')).items;
      expect([deployment.spec.selector.matchLabels, service.spec.selector, budget.spec.selector.matchLabels]).toEqual(
        Array(3).fill({ 'app.kubernetes.io/name': 'stowage', 'app.kubernetes.io/instance': 'guard' }),
      );
      expect(await current().api.find('/api/v1/namespaces/guard/secrets/guard-stowage-tls')).toBeDefined();
    });
  });

  test('selectors from the values leave more out, and the emergency stop works under any name', async () => {
    const cluster = current();
    const namespaces = { opted: {}, skipped: { skip: 'yes' }, 'aks-own': { 'kubernetes.azure.com/managedby': 'aks' } };
    await cluster.apply(Object.entries(namespaces).map(([name, labels]) => namespace(name, { in: 'yes', ...labels })));
    const matchExpressions = [{ key: 'skip', operator: 'DoesNotExist' }];
    await install('renamed', {
      fullnameOverride: 'other',
      commonLabels: { 'app.kubernetes.io/name': 'other' },
      webhooks: {
        ...FAIL,
        namespaceSelector: { matchLabels: { in: 'yes' }, matchExpressions },
        objectSelector: { matchExpressions },
      },
    });
    const reviews = (name, labels = {}) =>
      isReviewed(cluster, `/api/v1/namespaces/${name}/pods`, podWithClaim({ name: 'p', labels }));
    await vi.waitFor(async () => expect(await reviews('opted')).toBe(true), 30_000);
    const others = [reviews('default'), reviews('skipped'), reviews('aks-own'), reviews('opted', { skip: 'yes' })];
    expect(await Promise.all(others)).toEqual([false, false, false, false]);

    const [stop] = read('docs/tasks/uninstall.md').match(/^kubectl delete mutatingwebhookconfiguration.*/m);
    await outputOf(cluster.run(['sh', '-c', stop]));
    expect((await cluster.get(CONFIGURATIONS.join())).items).toEqual([]);
    await vi.waitFor(async () => expect(await reviews('opted')).toBe(false), 30_000);
  });
}
