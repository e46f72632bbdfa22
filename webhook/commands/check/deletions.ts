// An object that the base has and the change lacks is deleted by the next prune.
import { z } from 'zod';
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
import type { Entry, Identity, Root } from '../../sources/index.js';
import {
  CLAIMS,
  IGNORE,
  listedIn,
  NAMESPACES,
  toClaim,
  type Claim,
  type View,
  type WritableView,
} from '../../view/index.js';
import { STATEFUL_SET } from '../../workloads/index.js';
import type { Checked } from './run.js';

/** A manifest of a kind that Stowage reads. */
export type Applied = Entry & { object: KubeObject; identity: Identity };

/** An object as the base has it, and the cluster with the base's root applied. */
export type Earlier = Applied & { root: { root: Root; view: View; results: ReadonlyMap<string, Checked> } };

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

/** The claims of its replicas from the nth on: those of the view, or else those that it would have made. */
function claimsOfSet({ metadata, spec }: StatefulSet, namespace: string, view: View, from = 0): Claim[] {
  const { replicas = 1, ordinals: { start = 0 } = {}, selector } = spec;
  return spec.volumeClaimTemplates.flatMap((template) => {
    const prefix = `${template.metadata?.name ?? ''}-${metadata.name}-`;
    const stored = [...view.where(CLAIMS, 'namespace', namespace)].filter(
      ({ name }) => name.replace(/\d+$/, '') === prefix,
    );
    if (stored.length > 0) return stored.filter(({ name }) => Number(name.slice(prefix.length)) >= start + from);
    return Array.from({ length: Math.min(replicas - from, MAX_PRESUMED_CLAIMS) }, (_, index) =>
      toClaim({
        metadata: { name: `${prefix}${start + from + index}`, namespace, labels: selector?.matchLabels },
        spec: template.spec,
      }),
    );
  });
}

/** The claims that Kubernetes deletes along with the object. */
function claimsGoingWith({ object, identity, root: { view } }: Earlier): Claim[] {
  const { kind, name = '', namespace = name } = identity;
  const [type, set] = [typeOf(object), asStatefulSet(object)];
  if (isSameType(type, CLAIMS)) return [view.get(CLAIMS, name, namespace) ?? []].flat();
  if (set)
    return set.spec.persistentVolumeClaimRetentionPolicy?.whenDeleted === 'Delete'
      ? claimsOfSet(set, namespace, view)
      : [];
  const all = [...view.where(CLAIMS, 'namespace', namespace)];
  return isSameType(type, NAMESPACES)
    ? all
    : all.filter(({ operator }) => operator?.kind === kind && operator.name === name);
}

export class Deletions {
  private readonly judged = new Set<string>();

  /** `cluster` has no manifest applied to it. */
  constructor(
    private readonly cluster: View,
    private readonly config: Config,
  ) {}

  ofRemoved(earlier: Earlier): AppliedFinding[] {
    return isKept(earlier.object) ? [] : this.judgeAll(claimsGoingWith(earlier), earlier);
  }

  /** Of a StatefulSet that has fewer replicas than before. */
  ofScaledDown(earlier: Earlier, object: KubeObject): AppliedFinding[] {
    const [before, { spec } = {}] = [asStatefulSet(earlier.object), asStatefulSet(object)];
    if (!before || spec?.replicas === undefined || spec.persistentVolumeClaimRetentionPolicy?.whenScaled !== 'Delete')
      return [];
    if (spec.replicas >= (before.spec.replicas ?? 1)) return [];
    return this.judgeAll(
      claimsOfSet(before, earlier.identity.namespace ?? '', earlier.root.view, spec.replicas),
      earlier,
    );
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
