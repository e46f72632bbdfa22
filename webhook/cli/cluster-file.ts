import { viewKind } from '../cluster/kinds.js';
import { ClusterStore } from '../cluster/store.js';
import { at, NOT_AN_OBJECT, readEntries, type KubeObject } from './input/objects.js';
import { InputError } from './input/place.js';
import { nameOf, type SizeLimit } from './input/text.js';

/** Just under the longest string that Node can hold. */
const CLUSTER_LIMIT: SizeLimit = { mebibytes: 500, remedy: 'Use `stowage snapshot`, which keeps far fewer fields.' };

/** Shown each object of a cluster as it is loaded. May throw a ShapeError. */
export type Visitor = (object: KubeObject) => void;

export async function readObjects(file: string): Promise<KubeObject[]> {
  return (await readEntries(file)).flatMap(({ object }) => object ?? []);
}

/** A view with a hole in it would give wrong verdicts, so any fault in the file is an error. */
export async function loadClusterFile(file: string, visit?: Visitor): Promise<ClusterStore> {
  const store = new ClusterStore();
  let isEmpty = true;
  for (const { place, object } of await readEntries(file, CLUSTER_LIMIT)) {
    if (!object) throw new InputError(place, NOT_AN_OBJECT);
    const kind = viewKind(object.apiVersion, object.kind);
    at(place, () => {
      if (kind) store.tables[kind].put(object);
      visit?.(object);
    });
    if (kind) isEmpty = false;
  }
  if (isEmpty) {
    const reason =
      'holds no Kubernetes object that describes a cluster, such as a Node. `stowage snapshot` writes one.';
    throw new InputError({ file: nameOf(file) }, reason);
  }
  return store;
}
