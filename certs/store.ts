import { setTimeout as sleep } from 'node:timers/promises';
import type { ApiClient } from '../webhook/cluster/live/client.js';
import type { SecretData } from './keyring.js';

const WATCH_SECONDS = 300;
const REWATCH_MS = 1000;
const REQUEST_TIMEOUT_MS = 10_000;
const REGISTRATIONS = ['mutating', 'validating'].map(
  (kind) => `/apis/admissionregistration.k8s.io/v1/${kind}webhookconfigurations`,
);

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

interface WebhookConfiguration {
  metadata: { resourceVersion: string };
  webhooks?: { name: string; clientConfig: { caBundle?: string } }[];
}

/** The three objects that hold Stowage's certificates. A write fails with 409 if its object changed since it was read. */
export class CertificateStore {
  private readonly secrets: string;

  constructor(
    private readonly client: ApiClient,
    private readonly names: Names,
    private readonly stopped: AbortSignal,
  ) {
    this.secrets = `/api/v1/namespaces/${names.namespace}/secrets`;
  }

  async readSecret(): Promise<Secret | undefined> {
    return (await this.find(`${this.secrets}/${this.names.secret}`)) as Secret | undefined;
  }

  /** Keeps entries that it does not know, which a later release may have written. */
  async writeSecret(secret: Secret, data: SecretData): Promise<void> {
    await this.client.request('PUT', `${this.secrets}/${this.names.secret}`, {
      body: { ...secret, data: { ...secret.data, ...data } },
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    });
  }

  /** Leaves out any that does not exist: it may be applied later, or have been deleted to switch Stowage off. */
  async readRegistrations(): Promise<Registration[]> {
    const read = async (collection: string): Promise<Registration[]> => {
      const path = `${collection}/${this.names.webhookConfiguration}`;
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
  watch(onChange: () => void, onError: (error: Error) => void): void {
    void this.follow(this.secrets, this.names.secret, onChange, onError);
    for (const path of REGISTRATIONS) void this.follow(path, this.names.webhookConfiguration, onChange, onError);
  }

  private find(path: string): Promise<unknown> {
    return this.client.find(path, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
  }

  /** A watch with no resourceVersion starts with the present object, so nothing between two watches is missed. */
  private async follow(path: string, name: string, onChange: () => void, onError: (e: Error) => void): Promise<void> {
    // The field selector is what lets a role that is limited by resourceNames watch at all.
    const query = { watch: 1, fieldSelector: `metadata.name=${name}`, timeoutSeconds: WATCH_SECONDS };
    let isFailing = false;
    while (!this.stopped.aborted) {
      const attempt = new AbortController();
      const abort = (): void => attempt.abort();
      const silence = setTimeout(abort, WATCH_SECONDS * 1000 + REQUEST_TIMEOUT_MS);
      this.stopped.addEventListener('abort', abort);
      try {
        const events = this.client.stream(path, { query, signal: attempt.signal });
        while (!(await events.next()).done) {
          isFailing = false;
          onChange();
        }
      } catch (error) {
        if (!isFailing && !attempt.signal.aborted) onError(error as Error);
        isFailing = true;
      }
      clearTimeout(silence);
      this.stopped.removeEventListener('abort', abort);
      await sleep(REWATCH_MS, undefined, { ref: false });
    }
  }
}
