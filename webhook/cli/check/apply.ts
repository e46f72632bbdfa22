import { viewKind, type Kind } from '../../cluster/kinds.js';
import type { ClusterStore } from '../../cluster/store.js';
import { isMap, own } from '../../shape.js';
import type { KubeObject } from '../input/objects.js';
import { keyOf, type Identity } from './identity.js';

type Fields = Record<string, unknown>;

/** The kinds of the view that people apply. The cluster writes the rest itself. */
const LAID_KINDS: readonly Kind[] = [
  'Namespace',
  'NodePool',
  'CSIDriver',
  'StorageClass',
  'PersistentVolume',
  'PersistentVolumeClaim',
];

export function laidKind({ apiVersion, kind }: KubeObject): Kind | undefined {
  return LAID_KINDS.find((laid) => laid === kind && laid === viewKind(apiVersion, kind));
}

/** The object as the API server takes it: in its namespace, and without what only the server may set. */
export function asSubmitted(object: KubeObject, { namespace }: Identity): KubeObject {
  const { status, ...fields } = object;
  const { uid, creationTimestamp, deletionTimestamp, ...metadata } = mapAt(object, 'metadata');
  return { ...fields, metadata: { ...metadata, namespace } };
}

/** A workload that leaves `replicas` to an autoscaler keeps the count that it has. */
export function asUpdateOf(stored: KubeObject, workload: KubeObject): KubeObject {
  const { replicas } = mapAt(stored, 'spec');
  return isMap(workload.spec) ? { ...workload, spec: { replicas, ...workload.spec } } : workload;
}

/** Lays manifests over the cluster view, as `kubectl apply` and then the volume controller would. */
export class Applier {
  /** By claim, the volume whose `claimRef` names it. */
  private readonly reservedVolumes = new Map<string, string | undefined>();

  /** `stored` holds the cluster's objects that the manifests name, by `keyOf`. */
  constructor(
    private readonly store: ClusterStore,
    private readonly stored: Map<string, KubeObject>,
  ) {}

  /** Throws a ShapeError, and then changes nothing. */
  lay(kind: Kind, object: KubeObject, identity: Identity): void {
    const key = keyOf(identity);
    const stored = this.stored.get(key);
    const submitted = asSubmitted(object, identity);
    const applied = stored ? (merge(stored, submitted) as KubeObject) : withDefaults(kind, submitted);
    this.store.tables[kind].put(applied);
    this.stored.set(key, applied);

    const { namespace, name } = mapAt(mapAt(object, 'spec'), 'claimRef');
    if (kind === 'PersistentVolume' && typeof namespace === 'string' && typeof name === 'string') {
      this.reservedVolumes.set(keyOf({ kind: 'PersistentVolumeClaim', namespace, name }), identity.name);
    }
  }

  /** Binds each unbound claim to the volume that is reserved for it. Call this last: either may come first. */
  bindReserved(): void {
    for (const [key, volumeName] of this.reservedVolumes) {
      const claim = this.stored.get(key);
      if (!claim || mapAt(claim, 'spec').volumeName) continue;
      this.store.tables.PersistentVolumeClaim.put(merge(claim, { spec: { volumeName } }));
    }
  }
}

/** The view itself supplies the other defaults, such as a claim's class. */
function withDefaults(kind: Kind, object: KubeObject): KubeObject {
  if (kind !== 'PersistentVolume' || !isMap(object.spec) || object.spec.claimRef) return object;
  return { ...object, status: { phase: 'Available' } };
}

/** What a manifest leaves out stays, such as a bound claim's `volumeName`. Lists are replaced whole. */
function merge(stored: unknown, applied: unknown): unknown {
  if (!isMap(stored) || !isMap(applied)) return applied;
  const merged = Object.entries(applied).map(([key, value]) => [key, merge(own(stored, key), value)] as const);
  return { ...stored, ...Object.fromEntries(merged) };
}

function mapAt(fields: Fields, key: string): Fields {
  const value = fields[key];
  return isMap(value) ? value : {};
}
