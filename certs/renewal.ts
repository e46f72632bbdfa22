import { X509Certificate } from 'node:crypto';
import { expiry, issuerOf } from './inspect.js';
import { HOUR_MS, issueAuthority, issueServing, YEAR_MS, type Validity } from './issue.js';
import type { Keyring } from './keyring.js';

export interface Schedule {
  /** Lifetimes. Each is renewed when a third is left. */
  authorityMs: number;
  servingMs: number;
  /** How long a new CA is published before anything is served from it. */
  overlapMs: number;
}

export const DEFAULT_SCHEDULE: Schedule = { authorityMs: 10 * YEAR_MS, servingMs: YEAR_MS, overlapMs: 600_000 };

/** The old CA stays this many overlaps more, for a replica that is slow to hear of the new certificate. */
const RETIREMENT_OVERLAPS = 6;

export interface Circumstances {
  host: string;
  schedule: Schedule;
  now: number;
  /** A moment that has passed by the API server's clock, which is the one that judges the certificates. */
  serverPast: number;
  /** How long this replica has seen a CA in every caBundle. */
  publishedMs(authority: X509Certificate): number;
  /** How long it has seen the stored serving certificate come from its present CA. */
  issuerUnchangedMs: number;
}

export interface Renewal {
  keyring: Keyring;
  /** What changed, for the log. */
  steps: string[];
}

/** Takes the steps that are due. A CA is replaced in three: publish the new one, serve from it, drop the old one. */
export async function renew(keyring: Keyring, circumstances: Circumstances): Promise<Renewal> {
  const { host, schedule, now, serverPast } = circumstances;
  let { authorities, signer, serving } = keyring;
  const steps: string[] = [];
  const isDue = (certificate: X509Certificate, lifetime: number): boolean => expiry(certificate) - now < lifetime / 3;
  // A node whose clock is wrong must not issue what the API server finds not yet valid, or long expired.
  const validity = (lifetime: number): Validity => ({
    from: Math.min(now, serverPast) - HOUR_MS,
    until: Math.max(now, serverPast) + lifetime,
  });

  if (!signer || isDue(signer.certificate, schedule.authorityMs)) {
    const { cert, key } = await issueAuthority(validity(schedule.authorityMs));
    signer = { certificate: new X509Certificate(cert), key };
    authorities = [signer.certificate, ...authorities];
    steps.push('issued a CA');
  }

  const isFromSigner = serving && issuerOf(serving, [signer.certificate]);
  const isSignerKnown = circumstances.publishedMs(signer.certificate) >= schedule.overlapMs;
  if (!serving || (isFromSigner ? isDue(new X509Certificate(serving.cert), schedule.servingMs) : isSignerKnown)) {
    const authority = { cert: signer.certificate.toString(), key: signer.key };
    serving = await issueServing([host], validity(schedule.servingMs), authority);
    steps.push('issued a serving certificate');
  } else if (isFromSigner && authorities.length > 1) {
    if (circumstances.issuerUnchangedMs >= RETIREMENT_OVERLAPS * schedule.overlapMs) {
      authorities = [signer.certificate];
      steps.push('dropped the old CA');
    }
  }
  return { keyring: { authorities, signer, serving }, steps };
}
