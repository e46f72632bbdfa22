import type { X509Certificate } from 'node:crypto';

/** How long certificates have been seen without a break. It uses the monotonic clock, so replicas need not agree. */
export class Sightings {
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
