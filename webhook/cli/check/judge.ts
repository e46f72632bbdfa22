import type { ClusterStore } from '../../cluster/store.js';
import type { Config } from '../../config.js';
import { Engine, isJudgedKind } from '../../engine/engine.js';
import { denialOf } from '../../engine/verdict.js';
import { isMap, ShapeError } from '../../shape.js';
import type { Visitor } from '../cluster-file.js';
import type { Entry, KubeObject } from '../input/objects.js';
import { InputError, type Place } from '../input/place.js';
import { matters, trim, typeOf } from '../trim.js';
import { Applier, asSubmitted, asUpdateOf, laidKind } from './apply.js';
import { appliedIdentity, keyOf, statedIdentity, storedKeyOf, type Identity, type Namespaces } from './identity.js';
import type { Result } from './result.js';

/** An object that waits until every manifest is laid over the view. */
interface Pending {
  place: Place;
  identity: Identity;
  object: KubeObject;
}

const NO_VERDICT = { reports: [] };

/** Judges manifests as if they were applied together. */
export class ManifestJudge {
  /** The cluster's objects that a manifest may update, by key. */
  private readonly stored = new Map<string, KubeObject>();
  private readonly namesByKind = new Map<string, Set<unknown>>();

  constructor(private readonly manifests: readonly (Entry | InputError)[]) {
    for (const manifest of manifests) {
      if (manifest instanceof InputError || !manifest.object) continue;
      const { kind, metadata, spec } = manifest.object;
      this.expect(kind, metadata);
      if (kind === 'PersistentVolume' && isMap(spec)) this.expect('PersistentVolumeClaim', spec.claimRef);
    }
  }

  hasKind(kind: string): boolean {
    return this.namesByKind.has(kind);
  }

  /** Has to see the cluster's objects before `judge` runs. */
  readonly visit: Visitor = (object) => {
    if (!isMap(object.metadata) || !this.namesByKind.get(object.kind)?.has(object.metadata.name)) return;
    const trimmed = trim(object);
    if (trimmed && matters(trimmed)) this.stored.set(storedKeyOf(trimmed), trimmed);
  };

  /** Changes the store. */
  async judge(store: ClusterStore, config: Config, namespaces: Namespaces): Promise<Result[]> {
    const applier = new Applier(store, this.stored);
    const steps = this.manifests.map((manifest) => prepare(manifest, applier, namespaces));
    applier.bindReserved();

    const engine = new Engine({ store }, config);
    const results: Result[] = [];
    for (const step of steps) results.push('outcome' in step ? step : await this.admit(step, engine));
    return results;
  }

  private expect(kind: string, reference: unknown): void {
    if (!isMap(reference) || reference.name === undefined) return;
    this.namesByKind.set(kind, (this.namesByKind.get(kind) ?? new Set()).add(reference.name));
  }

  private async admit({ place, identity, object }: Pending, engine: Engine): Promise<Result> {
    const oldObject = this.stored.get(keyOf(identity));
    const operation = oldObject ? 'UPDATE' : 'CREATE';
    const submitted = asSubmitted(object, identity);
    const verdict = await engine.admit({
      operation,
      kind: typeOf(object),
      namespace: identity.namespace,
      object: oldObject ? asUpdateOf(oldObject, submitted) : submitted,
      oldObject,
    });
    const outcome = verdict.isUnchecked ? 'error' : denialOf(verdict) === undefined ? 'admitted' : 'denied';
    return { place, identity, outcome, operation, verdict };
  }
}

function prepare(manifest: Entry | InputError, applier: Applier, namespaces: Namespaces): Result | Pending {
  const { place } = manifest;
  if (manifest instanceof InputError) return { place, outcome: 'error', verdict: NO_VERDICT, reason: manifest.reason };
  const { object } = manifest;
  if (!object) return { place, outcome: 'not-checked', verdict: NO_VERDICT, reason: 'not a Kubernetes object.' };

  const stated = { place, identity: statedIdentity(object), verdict: NO_VERDICT };
  const kind = laidKind(object);
  if (!kind && !isJudgedKind(typeOf(object))) return { ...stated, outcome: 'not-checked' };
  try {
    const identity = appliedIdentity(object, namespaces);
    if (!kind) return { place, identity, object };
    applier.lay(kind, object, identity);
    return { ...stated, identity, outcome: 'used' };
  } catch (error) {
    if (!(error instanceof ShapeError)) throw error;
    return { ...stated, outcome: 'error', reason: error.message };
  }
}
