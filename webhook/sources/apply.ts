import { LAST_APPLIED, objectKey, type KubeObject } from '../kube/index.js';
import { bindsIfReserved } from '../rules/index.js';
import { getOwn, isMap } from '../util.js';
import { CLAIMS, CSI_DRIVERS, VOLUMES, type Kind, type WritableView } from '../view/index.js';
import { withAppliedFields, withoutDroppedFields } from './applied-fields.js';
import { keyOf, trim, type Identity, type TrimSettings } from './trim.js';

type Fields = Record<string, unknown>;

/** The object as the API server takes it: in its namespace, and without what only the server may set. */
export function asSubmitted(object: KubeObject, { namespace }: Identity): KubeObject {
  const { status, ...fields } = object;
  const { uid, creationTimestamp, deletionTimestamp, ...metadata } = mapAt(object, 'metadata');
  return { ...fields, metadata: { ...metadata, namespace } };
}

/**
 * The workload as it is once the manifest is applied. With no record of what was applied before, only the fields that
 * others commonly set stay: `replicas`, for an autoscaler, and the strategy.
 */
export function asUpdateOf(stored: KubeObject, workload: KubeObject): KubeObject {
  if (!isMap(workload.spec)) return workload;
  const appliedFields = appliedFieldsOf(stored);
  if (appliedFields) {
    const { spec } = withoutDroppedFields(stored, workload, appliedFields);
    return { ...workload, spec: mergeFields(spec, workload.spec) };
  }
  const { replicas, strategy } = mapAt(stored, 'spec');
  return { ...workload, spec: { replicas, strategy, ...workload.spec } };
}

/** The object as the cluster would have it after this manifest was applied. A claim is taken to have been bound. */
export function asStored(manifest: KubeObject, identity: Identity, config: TrimSettings): KubeObject | undefined {
  const submitted = asSubmitted(manifest, identity);
  const trimmed = trim(
    identity.kind === CLAIMS.kind ? { ...submitted, status: { phase: 'Bound' } } : submitted,
    config,
  );
  const annotations = { [LAST_APPLIED]: JSON.stringify(submitted) };
  return trimmed && withAppliedFields(trimmed, { ...submitted, metadata: { annotations } });
}

/** The claim that `kubectl apply` would send, which the API server may refuse. */
export function asClaimUpdate(stored: KubeObject, claim: KubeObject): KubeObject {
  return mergeFields(withoutDroppedFields(stored, claim, appliedFieldsOf(stored) ?? []), claim) as KubeObject;
}

/** Applies manifests to the cluster view, as `kubectl apply` and then the volume controller would. */
export class Applier {
  /** The claims that a volume's `claimRef` names. */
  private readonly reserving: { namespace: string; name: string }[] = [];

  /** `stored` holds the cluster's objects that the manifests name, by `keyOf`. */
  constructor(
    private readonly view: WritableView,
    private readonly stored: Map<string, KubeObject>,
  ) {}

  /** Throws a ShapeError, and then changes nothing. */
  apply(kind: Kind, object: KubeObject, identity: Identity): void {
    const key = keyOf(identity);
    const stored = this.stored.get(key);
    const submitted = asSubmitted(object, identity);
    const applied = stored
      ? (mergeFields(retainedFields(kind, stored, submitted), submitted) as KubeObject)
      : withServerDefaults(kind, submitted, this.view.now());
    this.view.table(kind).put(applied);
    this.stored.set(key, applied);

    const { namespace, name } = mapAt(mapAt(object, 'spec'), 'claimRef');
    if (kind === VOLUMES && typeof namespace === 'string' && typeof name === 'string')
      this.reserving.push({ namespace, name });
  }

  /**
   * Binds each unbound claim to the reserved volume that suits it. Of several, the controller may pick any, so none is
   * bound. Call this last, since the manifests may come in any order.
   */
  bindReserved(): void {
    for (const reference of this.reserving) {
      const stored = this.stored.get(keyOf({ apiVersion: 'v1', kind: CLAIMS.kind, ...reference }));
      const claim = this.view.get(CLAIMS, objectKey(reference));
      if (!stored || !claim || claim.volumeName !== undefined) continue;
      const [volume, other] = [...this.view.where(VOLUMES, 'keptFor', objectKey(claim))].filter((each) =>
        bindsIfReserved(claim, each),
      );
      if (volume && !other) this.view.table(CLAIMS).put(mergeFields(stored, { spec: { volumeName: volume.name } }));
    }
  }
}

/** What is left of a stored object when this manifest is applied to it. */
function retainedFields(kind: Kind, stored: KubeObject, manifest: KubeObject): Fields {
  const appliedFields = appliedFieldsOf(stored);
  if (!appliedFields) {
    // Keep only a pool's `replicas`, and take the rest from its manifest: a wrongly kept taint would deny its pods.
    return kind.isCustom ? { ...stored, spec: { replicas: mapAt(stored, 'spec').replicas } } : stored;
  }
  const rest = withoutDroppedFields(stored, manifest, appliedFields);
  // The API server lets no claim lose its volume or its class.
  if (kind === CLAIMS) return { ...rest, spec: stored.spec };
  return mergeFields(specDefaults(kind), rest) as Fields;
}

function appliedFieldsOf(stored: KubeObject): string[] | undefined {
  return mapAt(stored, 'metadata').appliedFields as string[] | undefined;
}

/** The view itself supplies the other defaults, such as a claim's class. */
function specDefaults(kind: Kind): Fields {
  return kind === CSI_DRIVERS ? { spec: { attachRequired: true } } : {};
}

function withServerDefaults(kind: Kind, object: KubeObject, now: number): KubeObject {
  const metadata = kind === CSI_DRIVERS ? { creationTimestamp: new Date(now).toISOString() } : {};
  return mergeFields({ ...specDefaults(kind), metadata }, object) as KubeObject;
}

/** Maps are merged, and lists are replaced whole. */
function mergeFields(stored: unknown, applied: unknown): unknown {
  if (!isMap(stored) || !isMap(applied)) return applied;
  const merged = Object.entries(applied).map(([key, value]) => [key, mergeFields(getOwn(stored, key), value)] as const);
  return { ...stored, ...Object.fromEntries(merged) };
}

function mapAt(fields: Fields, key: string): Fields {
  const value = fields[key];
  return isMap(value) ? value : {};
}
