// What `check` cannot see: fields that are Flux variables with no default, and workloads that another tool will make.
import type { AppliedFinding, Config } from '../../engine/index.js';
import { podSchema, typeOf, type KubeObject, type Path } from '../../kube/index.js';
import {
  isEntry,
  statedIdentity,
  withDefaults,
  type Entry,
  type Manifest,
  type Root,
  type UnknownField,
} from '../../sources/index.js';
import { CLAIMS, findKind, PODS } from '../../view/index.js';
import { findAdapter } from '../../workloads/index.js';

/** A tool makes workloads from these, out of a chart or a repository that `check` does not fetch. */
const HIDING_KINDS = [
  'HelmRelease.helm.toolkit.fluxcd.io',
  'ResourceSet.fluxcd.controlplane.io',
  'Application.argoproj.io',
  'ApplicationSet.argoproj.io',
  'HelmChart.helm.cattle.io',
];
/** In a custom resource that Stowage does not know, these show that an operator will make pods with claims. */
const CLAIM_FIELDS = /"(persistentVolumeClaim|volumeClaimTemplates?|storageClass(Name)?)":/;
const NOT_WORKLOADS = /^(apiextensions\.k8s\.io|.*\bkyverno\.io|.*\.gatekeeper\.sh)$/;

export function hidesWorkloads(object: KubeObject): boolean {
  const { group, kind } = typeOf(object);
  if (HIDING_KINDS.includes(`${kind}.${group}`)) return true;
  return group.includes('.') && !NOT_WORKLOADS.test(group) && CLAIM_FIELDS.test(JSON.stringify(object.spec ?? {}));
}

export function withVariablesFilled(root: Root, config: Config): Root {
  const fill = (manifest: Manifest): Manifest => {
    if (!isEntry(manifest) || !manifest.object) return manifest;
    const [type, stated] = [typeOf(manifest.object), manifest.object];
    const kind = findKind(type);
    const schema = kind === PODS ? podSchema : (kind ?? findAdapter(type, config))?.schema;
    const { object = stated, unknown = [] } = schema ? withDefaults(stated, schema) : {};
    return object === stated ? manifest : { ...manifest, object, unknown };
  };
  return { ...root, manifests: root.manifests.map(fill) };
}

const overlap = (a: Path, b: Path): boolean =>
  a.length > 0 && a.every((part, index) => index >= b.length || b[index] === part);

/** A name or a label only has to be the same wherever it is written. */
const isOnlyAName = ({ path }: UnknownField): boolean =>
  path.at(-1) === 'name' ||
  path.at(-1) === 'namespace' ||
  path.some((part) => part === 'labels' || part === 'matchLabels');

/** Tells the findings that could be different if the variables of these entries were known. */
export class Unknowns {
  private readonly texts: string[];
  /** The names of the claims whose class or modes are unknown. */
  private readonly claims: Set<string | undefined>;
  private readonly storageNames: Set<string | undefined>;

  constructor(entries: readonly Entry[]) {
    const hasAny = entries.some(({ unknown }) => unknown?.length);
    const storage = (hasAny ? entries : []).flatMap(({ object }) =>
      object && findKind(typeOf(object))?.isApplied ? object : [],
    );
    this.storageNames = new Set(storage.map((object) => statedIdentity(object).name));
    this.texts = [...new Set(entries.flatMap((entry) => this.of(entry).map(({ text }) => text)))];
    const vague = entries.filter(
      (each) => each.object?.kind === CLAIMS.kind && this.of(each).some(({ path }) => !path.includes('resources')),
    );
    this.claims = new Set(vague.map(({ object }) => object && statedIdentity(object).name));
  }

  /** Without those that refer to an object which has that very name. */
  of({ unknown = [] }: Pick<Entry, 'unknown'>): UnknownField[] {
    return unknown.filter((each) => !isOnlyAName(each) && !this.storageNames.has(each.text));
  }

  affect({ dependsOnReplicas = false, text, field, evidence }: AppliedFinding, entry: Pick<Entry, 'unknown'>): boolean {
    return (
      this.texts.some((each) => text.includes(each)) ||
      (evidence?.claims ?? []).some((name) => this.claims.has(name)) ||
      this.of(entry).some(({ path }) => overlap(field, path) || (dependsOnReplicas && path.at(-1) === 'replicas'))
    );
  }
}
