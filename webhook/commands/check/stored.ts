import type { Config } from '../../engine/index.js';
import type { KubeObject, Resource } from '../../kube/index.js';
import {
  isEntry,
  isRelevant,
  storedKeyOf,
  trim,
  withAppliedFields,
  type Root,
  type Visitor,
} from '../../sources/index.js';
import { isMap, remember } from '../../util.js';
import { allAdapters } from '../../workloads/index.js';

/** The cluster's objects that some manifest may update or refer to. The view keeps too little of them. */
export class StoredObjects {
  /** By `keyOf`. */
  readonly byKey = new Map<string, KubeObject>();
  private readonly namesByKind = new Map<string, Set<unknown>>();

  constructor(
    roots: readonly Root[],
    private readonly config: Config,
  ) {
    for (const { object } of roots.flatMap(({ manifests }) => manifests.filter(isEntry))) {
      if (!object) continue;
      const { kind, metadata, spec } = object;
      this.expect(kind, metadata);
      if (isMap(spec) && isMap(spec.workloadRef)) this.expect(String(spec.workloadRef.kind), spec.workloadRef);
      if (kind === 'PersistentVolume' && isMap(spec)) this.expect('PersistentVolumeClaim', spec.claimRef);
    }
  }

  /** The workload kinds to read. */
  workloadKinds(): Resource[] {
    return allAdapters(this.config).filter(({ kind }) => this.namesByKind.has(kind));
  }

  readonly visit: Visitor = (object) => {
    if (!isMap(object.metadata) || !this.namesByKind.get(object.kind)?.has(object.metadata.name)) return;
    const trimmed = trim(object, this.config);
    if (trimmed && isRelevant(trimmed, this.config))
      this.byKey.set(storedKeyOf(trimmed), withAppliedFields(trimmed, object));
  };

  private expect(kind: string, reference: unknown): void {
    if (isMap(reference) && reference.name !== undefined)
      remember(this.namesByKind, kind, () => new Set()).add(reference.name);
  }
}
