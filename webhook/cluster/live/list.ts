import { KINDS, type Kind } from '../kinds.js';
import type { ApiClient, RequestOptions } from './client.js';

export const PAGE_SIZE = 500;

export interface RawObject {
  metadata: { name: string; namespace?: string; resourceVersion?: string };
}

export interface Page {
  items: RawObject[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

export function kindPath(kind: Kind, namespace?: string, name?: string, version = 'v1'): string {
  const { group, plural } = KINDS[kind];
  const scope = namespace === undefined ? [] : ['namespaces', namespace];
  const segments = [...scope, plural, ...(name === undefined ? [] : [name])].map(encodeURIComponent);
  return `${group ? `/apis/${group}` : '/api'}/${version}/${segments.join('/')}`;
}

/** The version at which the cluster serves a kind, or undefined if it does not. Discovery needs no permission. */
export async function servedVersion(client: ApiClient, kind: Kind): Promise<string | undefined> {
  const { group, plural, isOptional } = KINDS[kind];
  if (!isOptional) return 'v1';
  const { versions = [] } = ((await client.find(`/apis/${group}`)) ?? {}) as { versions?: { version: string }[] };
  for (const { version } of versions) {
    const served = (await client.find(`/apis/${group}/${version}`)) as { resources?: { name: string }[] } | undefined;
    if (served?.resources?.some(({ name }) => name === plural)) return version;
  }
  return undefined;
}

export async function* pages(
  client: ApiClient,
  path: string,
  query: RequestOptions['query'],
  signal?: () => AbortSignal,
): AsyncGenerator<Page, void> {
  let next: string | undefined;
  do {
    const options = { query: { limit: PAGE_SIZE, ...query, continue: next }, signal: signal?.() };
    const page = (await client.request('GET', path, options)) as Page;
    next = page.metadata.continue || undefined;
    yield page;
  } while (next);
}

/** Every object of a kind, once, with the `apiVersion` and `kind` that a list leaves out of its items. */
export async function* listObjects(client: ApiClient, kind: Kind): AsyncGenerator<RawObject, void> {
  const version = await servedVersion(client, kind);
  if (version === undefined) return;
  const { group, fieldSelector } = KINDS[kind];
  const type = { apiVersion: group ? `${group}/${version}` : version, kind };
  for await (const { items } of pages(client, kindPath(kind, undefined, undefined, version), { fieldSelector })) {
    for (const item of items ?? []) yield { ...type, ...item };
  }
}
