import type { Logger } from 'pino';
import { Reflector, WATCH_TIMING, type ApiClient } from '../webhook/client/index.js';
import type { Resource } from '../webhook/kube/index.js';

const WATCH_SECONDS = 300;

export interface NamedObject extends Resource {
  namespace?: string;
  name: string;
}

export interface WatchOptions {
  client: ApiClient;
  log: Logger;
  stopped: AbortSignal;
}

/** Calls back whenever one object may have changed, until stopped: with the object, or with nothing if it was deleted. */
export function watchObject(
  { name, ...resource }: NamedObject,
  { client, log, stopped }: WatchOptions,
  onChange: (object?: unknown) => void,
): void {
  // The field selector is what lets a role that is limited by resourceNames watch at all.
  const watched = { ...resource, fieldSelector: `metadata.name=${name}`, isNeverListed: true };
  const sink = { put: onChange, delete: () => onChange(), keys: () => [] };
  const reflector = new Reflector(watched, sink, client, log, { ...WATCH_TIMING, watchSeconds: WATCH_SECONDS });
  stopped.addEventListener('abort', () => reflector.stop());
  void reflector.run();
}
