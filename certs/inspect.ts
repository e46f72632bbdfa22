import { createPrivateKey, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import type { KeyPair } from './source.js';

/** The certificates in a PEM bundle, without any that cannot be read. */
export function certificatesIn(bundle: string): X509Certificate[] {
  const blocks = bundle.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return blocks.flatMap((block) => attempt(() => new X509Certificate(block)) ?? []);
}

export function toBundle(certificates: X509Certificate[]): string {
  return certificates.map((certificate) => certificate.toString()).join('');
}

export function expiry(certificate: X509Certificate): number {
  return Date.parse(certificate.validTo);
}

export function isKeyOf(certificate: X509Certificate, key: string): boolean {
  return attempt(() => certificate.checkPrivateKey(createPrivateKey(key))) ?? false;
}

export function issuerOf({ cert }: KeyPair, authorities: X509Certificate[]): X509Certificate | undefined {
  const certificate = new X509Certificate(cert);
  return authorities.find((authority) => certificate.checkIssued(authority) && certificate.verify(authority.publicKey));
}

/** Why a server could not use this pair, if it could not. */
export function flawOf(pair: KeyPair, now: number): string | undefined {
  const [certificate] = certificatesIn(pair.cert);
  if (!certificate) return 'the certificate is not PEM';
  if (!attempt(() => createPrivateKey(pair.key))) return 'the key is not an unencrypted PEM private key';
  if (!isKeyOf(certificate, pair.key)) return 'the key does not belong to the certificate';
  if (expiry(certificate) <= now) return `the certificate expired on ${new Date(expiry(certificate)).toISOString()}`;
  try {
    createSecureContext(pair);
    return undefined;
  } catch (error) {
    return `TLS refuses the pair: ${(error as Error).message}`;
  }
}

function attempt<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch {
    return undefined;
  }
}
