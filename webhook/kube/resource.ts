/** A kind of object, as the API server's paths and RBAC name it. */
export interface Resource {
  group: string;
  kind: string;
  plural: string;
  isNamespaced?: boolean;
  /** A custom resource, which a cluster may lack or serve at any version. */
  isCustom?: boolean;
  /** The versions of a custom resource whose fields are known. Without this, all are. */
  versions?: readonly string[];
}

export function resource(group: string, kind: string, plural: string): Resource {
  return { group, kind, plural };
}

/** The path of a field, such as `['spec', 'volumes', 0]`. The empty path is the whole object. */
export type Path = readonly PropertyKey[];

/** An object of which only `apiVersion` and `kind` have been validated. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  [field: string]: unknown;
}

/** `kubectl describe` shows an Event only if its reference has the right UID. */
export interface ObjectReference {
  apiVersion?: string;
  kind: string;
  name: string;
  namespace?: string;
  uid?: string;
}

/** The group matters: other projects have a Node or a StatefulSet too. */
export type GroupKind = Pick<Resource, 'group' | 'kind'> & { version?: string };

export function typeOf({ apiVersion = '', kind }: { apiVersion?: string; kind: string }): GroupKind {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), kind, version: apiVersion.slice(slash + 1) || undefined };
}

export function isSameType(a: GroupKind, b: GroupKind): boolean {
  return a.kind === b.kind && a.group === b.group;
}

export function apiVersionOf(
  { group, versions }: GroupKind & Pick<Resource, 'versions'>,
  version = versions?.[0] ?? 'v1',
): string {
  return group ? `${group}/${version}` : version;
}

export function pathOf(type: Resource, name?: string, namespace?: string, version?: string): string {
  const scope = namespace === undefined ? [] : ['namespaces', namespace];
  const segments = [...scope, type.plural, ...(name === undefined ? [] : [name])].map(encodeURIComponent);
  return `/${type.group ? 'apis' : 'api'}/${apiVersionOf(type, version)}/${segments.join('/')}`;
}

export function objectKey({ namespace, name }: { namespace?: string; name?: string }): string {
  return namespace ? `${namespace}/${name ?? ''}` : (name ?? '');
}

export function referenceOf(type: GroupKind, name = '', namespace?: string): ObjectReference {
  return { apiVersion: apiVersionOf(type, type.version), kind: type.kind, namespace, name };
}

/**
 * A saved copy must not have this annotation. `kubectl create` would fill it with the whole object, and the next apply
 * would then remove every field that the manifest lacks, such as `replicas` or `volumeName`.
 */
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
