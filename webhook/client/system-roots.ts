import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { rootCertificates } from 'node:tls';

/** Where Debian, Red Hat, SUSE and Alpine keep their roots. */
const BUNDLE = '/etc/ssl/cert.pem';
const FOLDERS = ['/etc/ssl/certs', '/etc/pki/tls/certs'];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** The root CAs for a cluster that names no CA: Node's own, and the system's, which Node 20 cannot load itself. */
export function systemRoots(): string {
  const { SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS } = process.env;
  const folders = SSL_CERT_DIR ? SSL_CERT_DIR.split(delimiter) : FOLDERS;
  const inFolders = folders.flatMap((folder) =>
    ifReadable(() => readdirSync(folder).map((name) => join(folder, name))),
  );
  const files = [SSL_CERT_FILE || BUNDLE, NODE_EXTRA_CA_CERTS ?? '', ...inFolders];
  const found = files.flatMap((file) => ifReadable(() => readFileSync(file, 'utf8').match(CERTIFICATE) ?? []));
  return [...new Set([...found, ...rootCertificates])].join('\n');
}

/** Every system lacks some of these places. */
function ifReadable(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}
