import type { X509Certificate } from 'node:crypto';
import { certificatesIn, expiry, flawOf, isKeyOf, issuerOf, toBundle } from './inspect.js';
import type { KeyPair } from './source.js';

/** What the replicas share. Whatever is missing, expired or unreadable is left out, and so gets issued again. */
export interface Keyring {
  /** Every CA that the API server should trust, newest first. */
  authorities: X509Certificate[];
  /** The one among them that signs. */
  signer?: { certificate: X509Certificate; key: string };
  /** Signed by one of them; during an overlap, not by the signer. */
  serving?: KeyPair;
}

/** A Secret's `data`. Later releases must keep reading it: see docs/reference/stored-formats.md. */
export type SecretData = Partial<Record<string, string>>;

export function readKeyring(data: SecretData, host: string, now: number): Keyring {
  const entry = (name: string): string => Buffer.from(data[name] ?? '', 'base64').toString();
  const authorities = authoritiesIn(entry('ca.crt'), now);
  const key = entry('ca.key');
  // node-forge signs with RSA only.
  const certificate = authorities.find((ca) => ca.publicKey.asymmetricKeyType === 'rsa' && isKeyOf(ca, key));
  const pair = { cert: entry('tls.crt'), key: entry('tls.key') };
  const isUsable =
    !flawOf(pair, now) &&
    certificatesIn(pair.cert)[0]?.checkHost(host, { subject: 'never' }) &&
    issuerOf(pair, authorities);
  return { authorities, signer: certificate && { certificate, key }, serving: isUsable ? pair : undefined };
}

export function authoritiesIn(bundle: string, now: number): X509Certificate[] {
  const usable = certificatesIn(bundle).filter((certificate) => certificate.ca && expiry(certificate) > now);
  return [...new Map(usable.map((certificate) => [certificate.fingerprint256, certificate])).values()];
}

export function writeKeyring({ authorities, signer, serving }: Keyring): SecretData {
  const encode = (pem?: string): string | undefined => pem && Buffer.from(pem).toString('base64');
  return {
    'ca.crt': encode(toBundle(authorities)),
    'ca.key': encode(signer?.key),
    'tls.crt': encode(serving?.cert),
    'tls.key': encode(serving?.key),
  };
}
