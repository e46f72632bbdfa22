import type { X509Certificate } from 'node:crypto';
import type { Logger } from 'pino';
import { flawOf, issuerOf, toBundle } from './inspect.js';
import { authoritiesIn, readKeyring, writeKeyring, type Keyring, type SecretData } from './keyring.js';
import { renew, type Schedule } from './renewal.js';
import type { KeyPair } from './source.js';
import type { CertificateStore, Registration } from './store.js';

export interface ReplicaOptions {
  store: CertificateStore;
  /** The Secret, as namespace/name. */
  secretName: string;
  /** The name that the API server expects in the certificate. */
  host: string;
  schedule: Schedule;
  log: Logger;
  serve(pair: KeyPair): void;
}

/** One replica's part in keeping the shared certificates. There is no leader: all do the same, and one write wins. */
export class Replica {
  private remembered: SecretData = {};
  private served: KeyPair | undefined;
  private readonly published = new Sightings();
  private readonly storedIssuer = new Sightings();

  constructor(private readonly options: ReplicaOptions) {}

  /** Publishes and serves what is stored, then stores what is due. Resolves to true if that calls for another pass. */
  async reconcile(): Promise<boolean> {
    const { store, secretName, host, schedule, log } = this.options;
    // In this order: a bundle from an older Secret then always meets a newer configuration, and its write fails.
    const registrations = await store.readRegistrations();
    const secret = await store.readSecret();
    const now = Date.now();

    let keyring = readKeyring(secret?.data ?? {}, host, now);
    const isLost = keyring.authorities.length === 0;
    if (isLost) keyring = readKeyring(this.remembered, host, now);
    if (keyring.authorities.length > 0) await this.adopt(keyring, registrations, now);
    // Starting afresh. Another replica may still be serving from a CA that only the caBundle remembers.
    else keyring = { authorities: authoritiesIn(bundlesOf(registrations).join(''), now) };

    if (!secret) throw new Error(`the Secret ${secretName} does not exist, and Stowage may not create it: re-apply it`);
    const issuer = keyring.serving && issuerOf(keyring.serving, keyring.authorities);
    this.storedIssuer.see(issuer ? [issuer] : []);
    const { keyring: renewed, steps } = await renew(keyring, {
      host,
      schedule,
      now,
      serverPast: Date.parse(secret.metadata.creationTimestamp),
      publishedMs: (authority) => this.published.durationMs(authority),
      issuerUnchangedMs: this.storedIssuer.durationMs(issuer),
    });
    if (isLost && keyring.signer) steps.unshift('restored the emptied Secret');
    if (steps.length === 0) return false;
    await store.writeSecret(secret, writeKeyring(renewed));
    for (const step of steps) log.info({ secret: secretName }, step);
    return true;
  }

  private async adopt(keyring: Keyring, registrations: Registration[], now: number): Promise<void> {
    const { authorities, serving } = keyring;
    this.remembered = writeKeyring(keyring);
    await this.publish(keyring, registrations);
    if (!serving || serving.cert === this.served?.cert) return;

    // Some API servers may not know a new CA yet, so stay with the present pair for as long as it is good.
    const issuer = issuerOf(serving, authorities);
    const present = this.served && !flawOf(this.served, now) && issuerOf(this.served, authorities);
    if (present && present !== issuer && this.published.durationMs(issuer) < this.options.schedule.overlapMs) return;
    this.served = serving;
    this.options.serve(serving);
  }

  private async publish({ authorities }: Keyring, registrations: Registration[]): Promise<void> {
    const bundle = toBundle(authorities);
    const bundles = bundlesOf(registrations);
    this.published.see(authorities.filter((ca) => bundles.every((pem) => pem.includes(ca.toString()))));
    const outdated = registrations.filter(({ webhooks }) => webhooks.some(({ caBundle }) => caBundle !== bundle));
    for (const registration of outdated) {
      await this.options.store.writeBundle(registration, bundle);
      this.options.log.info({ path: registration.path }, 'published the caBundle');
    }
    this.published.see(authorities);
  }
}

function bundlesOf(registrations: Registration[]): string[] {
  return registrations.flatMap(({ webhooks }) => webhooks.map(({ caBundle }) => caBundle));
}

/** How long certificates have been seen without a break. It uses the monotonic clock, so replicas need not agree. */
class Sightings {
  private since = new Map<string, number>();

  /** Anything left out is forgotten. */
  see(certificates: X509Certificate[]): void {
    const now = performance.now();
    this.since = new Map(certificates.map(({ fingerprint256: id }) => [id, this.since.get(id) ?? now]));
  }

  durationMs(certificate: X509Certificate | undefined): number {
    const since = certificate && this.since.get(certificate.fingerprint256);
    return since === undefined ? 0 : performance.now() - since;
  }
}
