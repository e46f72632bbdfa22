import { readFile } from 'node:fs/promises';
import { parseAllDocuments } from 'yaml';
import { viewKind } from '../cluster/kinds.js';
import { ClusterStore } from '../cluster/store.js';

export interface KubeObject {
  apiVersion: string;
  kind: string;
  items?: KubeObject[];
}

export async function readObjects(file: string): Promise<KubeObject[]> {
  const documents = parseAllDocuments(new TextDecoder().decode(await readFile(file)), {
    version: '1.1',
    customTags: [],
  });
  return documents.flatMap((document) => {
    const [error] = document.errors;
    if (error) throw new Error(`${file}: ${error.message}`);
    const json = JSON.stringify(document.toJS(), (_key, value: unknown) => value ?? undefined) as string | undefined;
    const object = json === undefined ? undefined : (JSON.parse(json) as KubeObject);
    return object?.items ?? object ?? [];
  });
}

export async function loadClusterFile(file: string): Promise<ClusterStore> {
  const store = new ClusterStore();
  for (const object of await readObjects(file)) {
    const kind = viewKind(object.apiVersion, object.kind);
    if (kind) store.tables[kind].put(object);
  }
  return store;
}
