import * as z from 'zod';
import type { ApiClient } from '../client/index.js';
import { COVERAGE_VARIABLES } from '../engine/index.js';
import { pathOf, readShape, resource, text } from '../kube/index.js';
import { byName } from '../util.js';
import type { Header } from './snapshot.js';

const WEBHOOKS = resource(
  'admissionregistration.k8s.io',
  'ValidatingWebhookConfiguration',
  'validatingwebhookconfigurations',
);
const DEPLOYMENTS = resource('apps', 'Deployment', 'deployments');

const service = z.object({ namespace: z.string(), name: z.string() });
const configurations = z.object({
  items: z.array(
    z.object({ webhooks: z.array(z.object({ clientConfig: z.object({ service: service.optional() }) })).optional() }),
  ),
});
const deployment = z.object({
  spec: z.object({
    template: z.object({
      metadata: z.object({ annotations: z.object({ 'stowage.dev/config': text }).optional() }),
      spec: z.object({
        containers: z.array(z.object({ env: z.array(z.object({ name: z.string(), value: text })).optional() })),
      }),
    }),
  }),
});

/**
 * The chart keeps the config on its Deployment, which has the name of its Service. That is found through the webhook
 * configuration: any tenant could give a Deployment Stowage's labels.
 */
export async function findInstallation(client: ApiClient): Promise<Header['webhook']> {
  const listed = await client.request('GET', pathOf(WEBHOOKS), {
    query: { labelSelector: 'app.kubernetes.io/name=stowage' },
  });
  const [found] = readShape(configurations, listed)
    .items.flatMap(({ webhooks }) => webhooks?.[0]?.clientConfig.service ?? [])
    .sort(byName);
  const object = found && (await client.find(pathOf(DEPLOYMENTS, found.name, found.namespace)));
  if (!found || object === undefined) return undefined;
  const { metadata, spec } = readShape(deployment, object).spec.template;
  const env = new Map(spec.containers.flatMap(({ env = [] }) => env).map(({ name, value = '' }) => [name, value]));
  return {
    name: `${found.namespace}/${found.name}`,
    config: metadata.annotations?.['stowage.dev/config'] ?? '',
    kubeMaxPdVols: env.get('KUBE_MAX_PD_VOLS'),
    coverage: Object.fromEntries([...env].filter(([name]) => COVERAGE_VARIABLES.includes(name))),
  };
}
