import { expect, onTestFinished } from 'vitest';
import { ApiClient } from '../../../webhook/client/client.js';
import { loadKubeconfig } from '../../../webhook/client/kubeconfig.js';
import { startCluster } from '../../support/cluster.js';
import { registerWebhooks, shippedCredentials } from '../../support/manifests.js';
import { namespace, pod } from '../../support/objects.js';
import { outputOf } from '../../support/run.js';
import { eventually, startStowage } from '../../support/stowage.js';
import { startApiProxy } from './api-proxy.js';
import { adminApi } from './api.js';
import { catchUp, metric } from './catch-up.js';

const LATER_CLOCK = new URL('../../support/later-clock.js', import.meta.url);

/** A real control plane with Stowage in its path, under the shipped RBAC and webhook configurations. */
class Lab {
  cluster;
  api;
  proxy;
  /** The replica that the API server calls. */
  stowage;
  #config;

  async start(options?) {
    this.cluster = await startCluster(options);
    this.api = adminApi(this.cluster.api);
    this.proxy = await startApiProxy(this.cluster, await shippedCredentials(this.cluster));
  }

  async stop() {
    await this.stowage?.stop();
    this.proxy?.close();
    await this.cluster?.stop();
  }

  /** These go to `startStowage`. */
  replicaOptions = {};

  startReplica(config = {}) {
    return startStowage(['--kubeconfig', this.proxy.kubeconfig], {
      config,
      env: { STOWAGE_IMAGE: 'localhost/stowage:lab', NODE_OPTIONS: `--import=${LATER_CLOCK}` },
      ...this.replicaOptions,
    });
  }

  /** Rolls Stowage over to this config, unless it has it already. The policy is Fail, so that a failed call shows. */
  async serve(config = {}) {
    if (this.#config === JSON.stringify(config)) return;
    const previous = this.stowage;
    this.stowage = await this.startReplica(config);
    this.#config = JSON.stringify(config);
    const hasReviewed = (hook) => metric(this.stowage, 'stowage_reviews_total', `hook="${hook}"`);
    try {
      await registerWebhooks(this.cluster, { ...this.stowage, failurePolicy: 'Fail' });
      await eventually(async () => (await this.#probe()) && (await hasReviewed('mutate')) && hasReviewed('validate'));
    } finally {
      await previous?.stop();
    }
  }

  /** Stops Stowage, and leaves its webhooks registered with the failure policies that they ship with. */
  async takeDown() {
    await registerWebhooks(this.cluster, this.stowage);
    await this.#stopStowage();
  }

  /** Takes Stowage out of the path altogether. */
  async unregister() {
    await this.cluster.kubectl(['delete', 'mutatingwebhookconfiguration,validatingwebhookconfiguration', 'stowage']);
    await this.#stopStowage();
  }

  async #stopStowage() {
    const { stowage } = this;
    this.stowage = this.#config = undefined;
    await stowage?.stop();
    await eventually(() => this.#probe());
  }

  #probe() {
    return this.api.create(pod('probe', { claims: ['probe'] }), { dryRun: 'All' });
  }

  /** Creates these objects, and waits until a Stowage with this config has them in view. */
  async given(objects, config = {}) {
    await this.serve(config);
    await this.api.createAll(objects);
    await this.catchUp();
  }

  catchUp() {
    return this.stowage && catchUp(this.api, this.stowage);
  }

  /** The requests of a user who has the role `edit` in one namespace, and nothing else. */
  async tenantOf(name) {
    const [metadata, apiGroup] = [{ namespace: name, name: 'tenant' }, 'rbac.authorization.k8s.io'];
    await this.cluster.apply([
      namespace(name),
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
      {
        apiVersion: `${apiGroup}/v1`,
        kind: 'RoleBinding',
        metadata,
        roleRef: { apiGroup, kind: 'ClusterRole', name: 'edit' },
        subjects: [{ kind: 'ServiceAccount', ...metadata }],
      },
    ]);
    const config = loadKubeconfig({ kubeconfig: this.cluster.kubeconfig });
    config.users[0].token = (await outputOf(this.cluster.kubectl(['-n', name, 'create', 'token', 'tenant']))).trim();
    const client = new ApiClient(config);
    onTestFinished(() => client.close());
    const api = adminApi(client);
    await eventually(() => api.create(pod('probe', { namespace: name }), { dryRun: 'All' }));
    await expect(api.list('Pod', 'default')).rejects.toThrow('403');
    return api;
  }

  /** Real `kubectl apply`, with the warnings that it printed. */
  async apply(object, ...flags) {
    const outcome = await this.cluster.kubectl(['apply', '-f', '-', ...flags], { input: JSON.stringify(object) });
    return { ...outcome, warnings: outcome.stderr.match(/(?<=^Warning: ).*/gm) ?? [] };
  }

  /** How many pods each node has, once `total` pods have one. */
  placed(total) {
    return eventually(async () => {
      const nodeNames = (await this.api.list('Pod')).flatMap(({ spec }) => spec.nodeName ?? []);
      const counts = {};
      for (const name of nodeNames) counts[name] = (counts[name] ?? 0) + 1;
      return nodeNames.length >= total && counts;
    });
  }

  /** Stowage's Events about objects of this name. */
  async eventsOn(name, namespace = 'default') {
    const events = await this.api.list('Event', namespace);
    return events.filter(
      ({ source, involvedObject }) => source.component === 'stowage' && involvedObject.name === name,
    );
  }
}

/** One for each test file, which starts and stops it. */
export const lab = new Lab();
