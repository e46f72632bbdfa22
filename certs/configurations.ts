import type { ApiClient } from '../webhook/client/index.js';
import { pathOf, resource, type Resource } from '../webhook/kube/index.js';
import type { Endpoint } from '../webhook/server/paths.js';

const GROUP = 'admissionregistration.k8s.io';
const REQUEST_TIMEOUT_MS = 10_000;
/** Apart from the manager of the caBundle, whose fields stay owned. */
const PATH_MANAGER = 'stowage-path';

export const CONFIGURATIONS: Record<Endpoint, Resource> = {
  mutate: resource(GROUP, 'MutatingWebhookConfiguration', 'mutatingwebhookconfigurations'),
  validate: resource(GROUP, 'ValidatingWebhookConfiguration', 'validatingwebhookconfigurations'),
};

export interface WebhookConfiguration {
  metadata: {
    resourceVersion: string;
    labels?: Partial<Record<string, string>>;
    managedFields?: { manager?: string }[];
  };
  webhooks?: { name: string; clientConfig: { caBundle?: string; service?: { namespace: string; path?: string } } }[];
}

/** The webhooks that call a Service. Only they have a field for the path. */
export function callsOf(configuration?: WebhookConfiguration): { name: string; namespace: string; path?: string }[] {
  return (configuration?.webhooks ?? []).flatMap(({ name, clientConfig: { service } }) =>
    service ? { name, namespace: service.namespace, path: service.path } : [],
  );
}

/** The paths in one webhook configuration. A write fails with 409 if the object changed since it was read. */
export class PathStore {
  private readonly objectPath: string;

  constructor(
    private readonly client: ApiClient,
    endpoint: Endpoint,
    name: string,
  ) {
    this.objectPath = pathOf(CONFIGURATIONS[endpoint], name);
  }

  async read(): Promise<WebhookConfiguration | undefined> {
    const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
    return (await this.client.find(this.objectPath, { signal })) as WebhookConfiguration | undefined;
  }

  write(configuration: WebhookConfiguration, path: string): Promise<WebhookConfiguration> {
    const { resourceVersion } = configuration.metadata;
    const webhooks = callsOf(configuration).map(({ name }) => ({ name, clientConfig: { service: { path } } }));
    return this.patch({ metadata: { resourceVersion }, webhooks });
  }

  /**
   * Leaves the paths without an owner. A rollback to a chart that renders them would otherwise be a server-side apply
   * conflict. It takes a write of its own, since the one that changes a field always comes to own it.
   */
  async disown({ metadata: { resourceVersion, managedFields = [] } }: WebhookConfiguration): Promise<void> {
    const others = managedFields.filter(({ manager }) => manager !== PATH_MANAGER);
    // The API server takes an empty list to mean no change.
    if (others.length === managedFields.length || others.length === 0) return;
    await this.patch({ metadata: { resourceVersion, managedFields: others } });
  }

  private async patch(body: object): Promise<WebhookConfiguration> {
    return (await this.client.request('PATCH', this.objectPath, {
      contentType: 'application/strategic-merge-patch+json',
      query: { fieldManager: PATH_MANAGER },
      body,
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    })) as WebhookConfiguration;
  }
}
