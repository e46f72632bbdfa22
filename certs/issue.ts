import { generateKeyPair, randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import { promisify } from 'node:util';
import forge from 'node-forge';
import type { KeyPair } from './source.js';

export const HOUR_MS = 3_600_000;
export const YEAR_MS = 365 * 24 * HOUR_MS;

/** In milliseconds since the epoch. */
export interface Validity {
  from: number;
  until: number;
}

/** Each CA gets a name of its own, so that the old and the new one can share a bundle. */
export function issueAuthority(validity: Validity): Promise<KeyPair> {
  return issue(`Stowage CA ${randomBytes(4).toString('hex')}`, validity, [
    { name: 'basicConstraints', critical: true, cA: true, pathLenConstraint: 0 },
    { name: 'keyUsage', critical: true, keyCertSign: true },
    { name: 'subjectKeyIdentifier' },
  ]);
}

/** A certificate for DNS names and IP addresses. Without an authority it is self-signed. */
export function issueServing(hosts: string[], validity: Validity, authority?: KeyPair): Promise<KeyPair> {
  const altNames = hosts.map((host) => (isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }));
  const extensions = [
    { name: 'basicConstraints', critical: true, cA: false },
    { name: 'extKeyUsage', serverAuth: true },
    { name: 'subjectAltName', altNames },
  ];
  return issue('Stowage', validity, extensions, authority);
}

async function issue(name: string, validity: Validity, extensions: object[], signer?: KeyPair): Promise<KeyPair> {
  // node-forge would search for primes on the event loop, with reviews waiting behind it.
  const { publicKey, privateKey } = await promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  const certificate = forge.pki.createCertificate();
  certificate.publicKey = forge.pki.publicKeyFromPem(publicKey);
  // The first byte keeps the number positive and free of leading zeros, as Go's parser demands.
  certificate.serialNumber = `01${randomBytes(16).toString('hex')}`;
  certificate.validity.notBefore = new Date(validity.from);
  certificate.validity.notAfter = new Date(validity.until);
  certificate.setSubject([{ name: 'commonName', value: name }]);
  certificate.setIssuer((signer ? forge.pki.certificateFromPem(signer.cert) : certificate).subject.attributes);
  certificate.setExtensions(extensions);
  certificate.sign(forge.pki.privateKeyFromPem(signer?.key ?? privateKey), forge.md.sha256.create());
  return { cert: forge.pki.certificateToPem(certificate).replaceAll('\r', ''), key: privateKey };
}
