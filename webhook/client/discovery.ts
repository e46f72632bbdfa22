// What the cluster serves. Discovery needs no permission.
import type { Resource } from '../kube/index.js';
import type { ApiClient, RequestOptions } from './client.js';

interface Group {
  name: string;
  /** The preferred one comes first. */
  versions: { version: string }[];
}

/** The version at which the cluster serves a resource, or undefined if it does not. */
export async function servedVersion(client: ApiClient, resource: Resource): Promise<string | undefined> {
  if (!resource.isCustom) return 'v1';
  return versionIn((await client.find(`/apis/${resource.group}`)) as Group | undefined, resource, client);
}

/** The custom resources that the cluster serves. If it has none of their groups, this takes one request. */
export async function servedAmong<R extends Resource>(
  client: ApiClient,
  resources: readonly R[],
  options?: RequestOptions,
): Promise<R[]> {
  const { groups } = (await client.request('GET', '/apis', options)) as { groups: Group[] };
  const groupOf = ({ group }: Resource): Group | undefined => groups.find(({ name }) => name === group);
  const versions = await Promise.all(resources.map((each) => versionIn(groupOf(each), each, client, options)));
  return resources.filter((_, index) => versions[index] !== undefined);
}

async function versionIn(
  served: Group | undefined,
  { group, plural, versions }: Resource,
  client: ApiClient,
  options?: RequestOptions,
): Promise<string | undefined> {
  for (const { version } of served?.versions ?? []) {
    if (versions?.includes(version) === false) continue;
    const list = (await client.find(`/apis/${group}/${version}`, options)) as
      { resources?: { name: string }[] } | undefined;
    if (list?.resources?.some(({ name }) => name === plural)) return version;
  }
  return undefined;
}
