import { X509Certificate } from 'node:crypto';

/** Both in PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

export interface ServingPair extends KeyPair {
  notAfter: Date;
}

export interface CertificateSource {
  current(): ServingPair;
  onChange(listener: () => void): void;
  stop(): void;
}

/** The pair being served, and who wants to know when it changes. */
export class CertificateHolder implements CertificateSource {
  private pair: ServingPair;
  private readonly listeners: (() => void)[] = [];

  constructor(
    first: KeyPair,
    readonly stop: () => void = () => undefined,
  ) {
    this.pair = withExpiry(first);
  }

  current(): ServingPair {
    return this.pair;
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  holds({ cert, key }: KeyPair): boolean {
    return cert === this.pair.cert && key === this.pair.key;
  }

  replace(next: KeyPair): void {
    this.pair = withExpiry(next);
    for (const listener of this.listeners) listener();
  }
}

function withExpiry({ cert, key }: KeyPair): ServingPair {
  return { cert, key, notAfter: new Date(new X509Certificate(cert).validTo) };
}
