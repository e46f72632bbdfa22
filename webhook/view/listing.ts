import { apiVersionOf, objectKey, pages, pathOf, servedVersion, ShapeError, type ApiClient } from '../kube/index.js';
import type { KubeObject, Watched } from '../kube/index.js';
import { messageOf } from '../util.js';

/** Shown each object of a cluster as it is read. May throw a ShapeError. */
export type Visitor = (object: KubeObject) => void;

/** Shows the visitor every object of a kind once, with the `apiVersion` and `kind` that a list leaves out of its items. */
export async function visitAll(client: ApiClient, resource: Watched, visit: Visitor): Promise<void> {
  const { kind, fieldSelector } = resource;
  let current = '';
  try {
    const version = await servedVersion(client, resource);
    if (version === undefined) return;
    const path = pathOf(resource, undefined, undefined, version);
    const list = pages(client, path, { query: { fieldSelector } }, (item) => {
      current = objectKey(item.metadata);
      visit({ apiVersion: apiVersionOf(resource, version), kind, ...item });
    });
    while (!(await list.next()).done);
  } catch (cause) {
    const what = cause instanceof ShapeError ? `${kind} ${current}` : `the cluster's ${kind} objects`;
    // A refused connection to a host with several addresses has a code and no message.
    const reason = messageOf(cause) || String((cause as NodeJS.ErrnoException).code);
    throw new Error(`cannot read ${what}: ${reason}`, { cause });
  }
}
