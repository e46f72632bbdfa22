// On most clusters the API server has no client certificate, so a secret in the webhook's path authenticates it.
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { AnsweredReview } from '../engine/index.js';

export type Endpoint = AnsweredReview['endpoint'];

export const ENDPOINTS: readonly Endpoint[] = ['mutate', 'validate'];

/** With the value "true" on a webhook configuration, it asks Stowage to set the paths. */
export const SECRET_PATH_LABEL = 'stowage.dev/secret-path';

/** How long a replaced path still works, for an API server that has not seen the new one yet. */
const GRACE_MS = 10_000;
/** The API server can see a new path before this replica does. This wait fits within the shortest webhook timeout. */
const CATCH_UP_MS = 1_000;
const MAX_WAITING_REQUESTS = 256;

export function newSecretPath(endpoint: Endpoint): string {
  return `/${endpoint}/${randomBytes(16).toString('hex')}`;
}

export function isSecretPath(path = ''): boolean {
  return /^\/(mutate|validate)\/[0-9a-f]{32}$/.test(path);
}

/** The API server quotes the path when a call fails, and may when it refuses a write. */
export function hideSecretPaths(text: string): string {
  return text.replace(/\/(mutate|validate)\/[0-9a-f]{32}/g, '/$1/SECRET');
}

interface Accepted {
  endpoint: Endpoint;
  digest: Buffer;
  until: number;
}

/** The paths that the webhook configurations name, and those that they named a moment ago. */
export class AcceptedPaths {
  private accepted: Accepted[] = [];
  private readonly waiting = new Set<() => void>();

  /** Replaces the paths of one configuration. */
  set(endpoint: Endpoint, paths: string[]): void {
    const now = performance.now();
    const current = [...new Set(paths)].map((path) => ({ endpoint, digest: digestOf(path), until: Infinity }));
    const isCurrent = ({ digest }: Accepted): boolean => current.some((each) => each.digest.equals(digest));
    const earlier = this.accepted
      .filter((each) => each.until > now && !isCurrent(each))
      .map((each) => (each.endpoint === endpoint ? { ...each, until: Math.min(each.until, now + GRACE_MS) } : each));
    this.accepted = [...current, ...earlier];
    for (const lookAgain of this.waiting) lookAgain();
  }

  /** Resolves to nothing for a path that is not accepted, and does not become so within a moment. */
  async endpointOf(path: string): Promise<Endpoint | undefined> {
    const digest = digestOf(path);
    const found = this.find(digest);
    // A webhook with no path yet is called at "/", which is never accepted, so do not wait.
    if (found || path === '/' || this.waiting.size >= MAX_WAITING_REQUESTS) return found;
    return new Promise((resolve) => {
      const finish = (): void => {
        clearTimeout(timer);
        this.waiting.delete(lookAgain);
        resolve(this.find(digest));
      };
      const lookAgain = (): void => {
        if (this.find(digest)) finish();
      };
      const timer = setTimeout(finish, CATCH_UP_MS);
      this.waiting.add(lookAgain);
    });
  }

  private find(digest: Buffer): Endpoint | undefined {
    const now = performance.now();
    return this.accepted.find((each) => timingSafeEqual(each.digest, digest) && each.until > now)?.endpoint;
  }
}

/** Digests have one length, as a comparison in constant time needs. */
function digestOf(path: string): Buffer {
  return createHash('sha256').update(path).digest();
}
