// An object that the base has and the change lacks is deleted by the next prune.
import * as z from 'zod';
import { judge, type AppliedFinding, type Config } from '../../engine/index.js';
import {
  claimTemplateSchema,
  integer,
  isSameType,
  labels,
  objectKey,
  referenceOf,
  text,
  typeOf,
} from '../../kube/index.js';
import type { KubeObject } from '../../kube/index.js';
import { keyOf, type Entry, type Identity, type Root } from '../../sources/index.js';
import {
  CLAIMS,
  IGNORE,
  listedIn,
  NAMESPACES,
  toClaim,
  VOLUMES,
  type Claim,
  type View,
  type WritableView,
} from '../../view/index.js';
import { STATEFUL_SET } from '../../workloads/index.js';
import type { Checked } from './run.js';

/** A manifest of a kind that Stowage reads. */
export type Applied = Entry & { object: KubeObject; identity: Identity };

interface AppliedRoot {
  root: Root;
  view: View;
  objects: ReadonlyMap<string, Applied>;
  results: ReadonlyMap<string, Checked>;
}

/** An object as the base has it, and the cluster with the base's root applied. */
export type Earlier = Applied & { root: AppliedRoot };

/** With one of these, Helm, Flux or Argo CD leaves an object in the cluster. */
const KEPT = [
  ['helm.sh/resource-policy', /^keep$/],
  ['kustomize.toolkit.fluxcd.io/prune', /^disabled$/i],
  ['argocd.argoproj.io/sync-options', /\bPrune=false\b/],
] as const;
/** The claims of further replicas would say nothing new. */
const MAX_PRESUMED_CLAIMS = 3;

const marked = z.object({
  metadata: z.object({ labels: labels.optional().catch({}), annotations: labels.optional().catch({}) }),
});

const statefulSet = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({
    replicas: integer,
    ordinals: z.object({ start: integer }).optional(),
    selector: z.object({ matchLabels: labels.optional() }).optional(),
    persistentVolumeClaimRetentionPolicy: z.object({ whenDeleted: text, whenScaled: text }).optional(),
    volumeClaimTemplates: z.array(claimTemplateSchema).default([]),
  }),
});
type StatefulSet = z.infer<typeof statefulSet>;

function asStatefulSet(object: KubeObject): StatefulSet | undefined {
  return isSameType(typeOf(object), STATEFUL_SET) ? statefulSet.safeParse(object).data : undefined;
}

function isKept(object: KubeObject): boolean {
  const { labels: own, annotations } = marked.safeParse(object).data?.metadata ?? {};
  return KEPT.some(([key, value]) => value.test(annotations?.[key] ?? own?.[key] ?? ''));
}

/** The claims of its replicas, apart from those that stay: those of the view, or else those that it would have made. */
function claimsOfSet(
  { metadata, spec }: StatefulSet,
  namespace: string,
  view: View,
  staying = { start: 0, end: 0 },
): Claim[] {
  const { replicas = 1, ordinals: { start = 0 } = {}, selector } = spec;
  const goes = (ordinal: number): boolean => ordinal >= start && (ordinal < staying.start || ordinal >= staying.end);
  const presumed = [start, Math.max(start, staying.end)]
    .flatMap((first) => Array.from({ length: MAX_PRESUMED_CLAIMS }, (_, index) => first + index))
    .filter((ordinal, index, all) => ordinal < start + replicas && goes(ordinal) && all.indexOf(ordinal) === index);
  return spec.volumeClaimTemplates.flatMap((template) => {
    const prefix = `${template.metadata?.name ?? ''}-${metadata.name}-`;
    const stored = [...view.where(CLAIMS, 'namespace', namespace)].filter(
      ({ name }) => name.replace(/\d+$/, '') === prefix,
    );
    if (stored.length > 0) return stored.filter(({ name }) => goes(Number(name.slice(prefix.length))));
    return presumed.map((ordinal) =>
      toClaim({
        metadata: { name: `${prefix}${ordinal}`, namespace, labels: selector?.matchLabels },
        spec: template.spec,
      }),
    );
  });
}

/** The claims that Kubernetes deletes along with the object. */
function claimsGoingWith({ object, identity, root: { view, objects } }: Earlier): Claim[] {
  const { kind, name = '', namespace = name } = identity;
  const [type, set] = [typeOf(object), asStatefulSet(object)];
  if (isSameType(type, CLAIMS)) return [view.get(CLAIMS, name, namespace) ?? []].flat();
  if (set)
    return set.spec.persistentVolumeClaimRetentionPolicy?.whenDeleted === 'Delete'
      ? claimsOfSet(set, namespace, view)
      : [];
  const all = [...view.where(CLAIMS, 'namespace', namespace)];
  if (!isSameType(type, NAMESPACES))
    return all.filter(({ operator }) => operator?.kind === kind && operator.name === name);
  const sets = [...objects.values()].flatMap(
    (each) => (each.identity.namespace === namespace && asStatefulSet(each.object)) || [],
  );
  return [...all, ...sets.flatMap((each) => claimsOfSet(each, namespace, view))];
}

export class Deletions {
  private readonly judged = new Set<string>();

  /** `cluster` has no manifest applied to it, and `now` are the roots after the change. */
  constructor(
    private readonly cluster: View,
    private readonly config: Config,
    private readonly now: readonly AppliedRoot[],
  ) {}

  ofRemoved(earlier: Earlier): AppliedFinding[] {
    return isKept(earlier.object) ? [] : this.judgeAll(claimsGoingWith(earlier), earlier);
  }

  /** Of a StatefulSet that no longer has all the ordinals that it had. */
  ofScaledDown(earlier: Earlier, object: KubeObject): AppliedFinding[] {
    const [before, { spec } = {}] = [asStatefulSet(earlier.object), asStatefulSet(object)];
    if (!before || spec?.persistentVolumeClaimRetentionPolicy?.whenScaled !== 'Delete') return [];
    const start = spec.ordinals?.start ?? 0;
    if (spec.replicas === before.spec.replicas && start === (before.spec.ordinals?.start ?? 0)) return [];
    // A count that the manifest drops goes back to 1. One that it never had is left to an autoscaler.
    const end = start + (spec.replicas ?? (before.spec.replicas === undefined ? Infinity : 1));
    return this.judgeAll(
      claimsOfSet(before, earlier.identity.namespace ?? '', earlier.root.view, { start, end }),
      earlier,
    );
  }

  /** The change is applied before anything is pruned. */
  private policyNow(name: string): string | undefined {
    const key = keyOf({ apiVersion: 'v1', kind: VOLUMES.kind, name });
    return this.now.find(({ objects }) => objects.has(key))?.view.get(VOLUMES, name)?.reclaimPolicy;
  }

  private judgeAll(claims: readonly Claim[], { root, object: owner }: Earlier): AppliedFinding[] {
    const ignore = listedIn(marked.safeParse(owner).data?.metadata.annotations?.[IGNORE]);
    const config = { ...this.config, ignore: [...this.config.ignore, ...ignore] };
    return claims.flatMap((claim) => {
      const key = `${root.root.folder ?? ''} ${objectKey(claim)}`;
      if (this.judged.has(key)) return [];
      this.judged.add(key);
      const view = root.view.fork();
      view.table(CLAIMS).set(objectKey(claim), claim);
      const volume = view.get(VOLUMES, claim.volumeName ?? '');
      if (volume) {
        // The manifest of a volume seldom has the claimRef that the cluster gives it.
        const { name, claimKey = objectKey(claim), reclaimPolicy } = volume;
        view.table(VOLUMES).set(name, { ...volume, claimKey, reclaimPolicy: this.policyNow(name) ?? reclaimPolicy });
      }
      const deletion = { isDryRun: true, mayExist: !this.cluster.get(CLAIMS, objectKey(claim)) };
      return judge({ type: 'claim', object: referenceOf(CLAIMS, claim.name, claim.namespace), deletion }, view, {
        config,
      }).findings;
    });
  }
}

/** Adds the claims that the base's StatefulSets have made, where the cluster does not show them, if the change renames them. */
export function presumeOldClaims(earlier: Iterable<Earlier>, stillMade: ReadonlySet<string>, view: WritableView): void {
  for (const {
    object,
    identity: { namespace = '' },
  } of earlier) {
    const set = asStatefulSet(object);
    for (const claim of set ? claimsOfSet(set, namespace, view) : []) {
      if (view.get(CLAIMS, objectKey(claim)) || stillMade.has(objectKey(claim).replace(/\d+$/, ''))) continue;
      view.table(CLAIMS).set(objectKey(claim), { ...claim, volumeName: `volume of ${claim.name}` });
    }
  }
}

/** The starts of the names of the claims that a StatefulSet makes, with its namespace. */
export function claimPrefixesOf(object: KubeObject, namespace = ''): string[] {
  const set = asStatefulSet(object);
  return (
    set?.spec.volumeClaimTemplates.map(
      ({ metadata }) => `${namespace}/${metadata?.name ?? ''}-${set.metadata.name}-`,
    ) ?? []
  );
}
