import type { ApiClient } from '../webhook/client/index.js';
import { pathOf } from '../webhook/kube/index.js';
import { PODS } from '../webhook/view/index.js';
import { callsOf, type WebhookConfiguration } from './configurations.js';

const REQUEST_TIMEOUT_MS = 10_000;
/** The Service selects its pods by these, and the webhook configurations have them too. */
const SELECTOR_LABELS = ['app.kubernetes.io/name', 'app.kubernetes.io/instance'];
/** A release that knows no secret path refuses this flag, so a pod that has it either knows them or never serves. */
const FLAG = '--webhook-configuration';

interface Pod {
  metadata: { name: string; deletionTimestamp?: string };
  spec: { containers: { args?: string[] }[] };
  status?: { phase?: string; conditions?: { type: string; status: string }[] };
}

/** The names of the pods behind a configuration's Service that would answer a secret path with 404. */
export async function olderReplicas(client: ApiClient, configuration: WebhookConfiguration): Promise<string[]> {
  const { labels = {} } = configuration.metadata;
  const { items } = (await client.request('GET', pathOf(PODS, undefined, callsOf(configuration)[0]?.namespace), {
    query: { labelSelector: SELECTOR_LABELS.map((key) => `${key}=${labels[key] ?? ''}`).join() },
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  })) as { items: Pod[] };
  return items.filter((pod) => isOlder(pod) && mayGetCalls(pod)).map(({ metadata }) => metadata.name);
}

function isOlder({ spec }: Pod): boolean {
  const args = spec.containers.flatMap((container) => container.args ?? []);
  return args.includes('serve') && !args.some((arg) => arg.startsWith(FLAG));
}

/** A pod on a dead node is never done terminating, but it does turn unready. */
function mayGetCalls({ metadata, status }: Pod): boolean {
  if (status?.phase === 'Succeeded' || status?.phase === 'Failed') return false;
  const isReady = status?.conditions?.some((each) => each.type === 'Ready' && each.status === 'True') ?? false;
  return metadata.deletionTimestamp === undefined || isReady;
}
