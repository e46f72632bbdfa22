import type { Logger } from 'pino';
import type { ApiClient } from '../webhook/client/index.js';
import { pathOf, type Resource } from '../webhook/kube/index.js';
import { CONFIGURATIONS, type WebhookConfiguration } from './configurations.js';
import type { SecretData } from './keyring.js';
import { watchObject } from './watch.js';

const REQUEST_TIMEOUT_MS = 10_000;
const SECRETS = { group: '', kind: 'Secret', plural: 'secrets' };
const REGISTRATIONS = Object.values(CONFIGURATIONS);

export interface Names {
  namespace: string;
  secret: string;
  /** Of both the mutating and the validating one. */
  webhookConfiguration: string;
}

export interface Secret {
  metadata: { resourceVersion: string; creationTimestamp: string };
  data?: SecretData;
}

/** A webhook configuration, reduced to the PEM that each of its webhooks trusts. */
export interface Registration {
  path: string;
  resourceVersion: string;
  webhooks: { name: string; caBundle: string }[];
}

/** The three objects that hold Stowage's certificates. A write fails with 409 if its object changed since it was read. */
export class CertificateStore {
  private readonly secretPath: string;

  constructor(
    private readonly client: ApiClient,
    private readonly names: Names,
    private readonly stopped: AbortSignal,
  ) {
    this.secretPath = pathOf(SECRETS, names.secret, names.namespace);
  }

  async readSecret(): Promise<Secret | undefined> {
    return (await this.find(this.secretPath)) as Secret | undefined;
  }

  /** Keeps entries that it does not know, which a later release may have written. */
  async writeSecret(secret: Secret, data: SecretData): Promise<void> {
    await this.client.request('PUT', this.secretPath, {
      body: { ...secret, data: { ...secret.data, ...data } },
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    });
  }

  /** Leaves out any that does not exist: it may be applied later, or have been deleted to switch Stowage off. */
  async readRegistrations(): Promise<Registration[]> {
    const read = async (resource: Resource): Promise<Registration[]> => {
      const path = pathOf(resource, this.names.webhookConfiguration);
      const found = (await this.find(path)) as WebhookConfiguration | undefined;
      if (!found) return [];
      const webhooks = (found.webhooks ?? []).map(({ name, clientConfig }) => ({
        name,
        caBundle: Buffer.from(clientConfig.caBundle ?? '', 'base64').toString(),
      }));
      return [{ path, resourceVersion: found.metadata.resourceVersion, webhooks }];
    };
    return (await Promise.all(REGISTRATIONS.map(read))).flat();
  }

  async writeBundle({ path, resourceVersion, webhooks }: Registration, bundle: string): Promise<void> {
    const clientConfig = { caBundle: Buffer.from(bundle).toString('base64') };
    await this.client.request('PATCH', path, {
      contentType: 'application/strategic-merge-patch+json',
      body: { metadata: { resourceVersion }, webhooks: webhooks.map(({ name }) => ({ name, clientConfig })) },
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    });
  }

  /** Calls back whenever one of the objects may have changed, until stopped. */
  watch(onChange: () => void, log: Logger): void {
    const { namespace, secret, webhookConfiguration } = this.names;
    const objects = [
      { ...SECRETS, namespace, name: secret },
      ...REGISTRATIONS.map((each) => ({ ...each, name: webhookConfiguration })),
    ];
    for (const object of objects) watchObject(object, { client: this.client, log, stopped: this.stopped }, onChange);
  }

  private find(path: string): Promise<unknown> {
    return this.client.find(path, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
  }
}
