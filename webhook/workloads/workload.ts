import * as z from 'zod';
import { apiVersionOf, ownerReferences, ownKeysAnd, text } from '../kube/index.js';
import type { GroupKind, Labels, ObjectReference, OwnerReference, Path, Resource } from '../kube/index.js';
import { allContainers, controllerOf, isGated, type ClaimTemplate, type Pod, type Toleration } from '../kube/pod.js';
import type { View } from '../view/index.js';

/** Where the applied object keeps what its pods are made from. */
export interface Fields {
  podSpec: Path;
  podMetadata?: Path;
  /** What decides how many volumes a pod has. */
  volumes: Path;
  /** The origin of each volume, by its name in the pod. */
  byVolume: ReadonlyMap<string, Path>;
  replicas?: Path;
  strategy?: Path;
  /** The fields of the pod's spec that are not where a pod template has them. */
  moved?: Readonly<Record<string, Path>>;
}

/** A set of pods that an object makes from one template, reduced to what all kinds have in common. */
export interface Workload {
  /** What the pods are counted under, and named after: a Deployment, for its ReplicaSets too. */
  owner: ObjectReference;
  /** The template, with the controller and the tolerations that its pods will have. */
  pod: Pod;
  fields: Fields;
  /** Undefined where there is one pod for each node. */
  replicas?: number;
  /** Each pod gets a claim from each of these, named after its ordinal. */
  claimTemplates?: ClaimTemplate[];
  firstOrdinal?: number;
  /** It is a StatefulSet itself, so its pods are just as its templates say. */
  isStatefulSet?: boolean;
  /** The labels that a StatefulSet gives its claims. */
  selector?: Labels;
  /** By name, the claims that the controller makes once for all the pods. */
  sharedClaims?: ReadonlyMap<string, ClaimTemplate>;
  /** Fills in what the controller takes from the cluster for one of `sharedClaims`. */
  completeClaim?: (name: string, template: ClaimTemplate, view: View) => ClaimTemplate;
  /** The template shows no mounts, and the controller adds one for each volume. */
  mountsAll?: boolean;
  /** Set if an update stops no old pod until a new one is ready. Names the part of the strategy that decides that. */
  surge?: 'rollingUpdate' | 'rollingParams' | 'updateStrategy' | 'canary';
  /** Its template is that of another object. */
  borrowsTemplate?: boolean;
  isBeingDeleted: boolean;
  /** Its own controller, or an autoscaler, wrote it, and would be stuck on a denial. */
  mustBeAdmitted: boolean;
  /** A queue may still change where its pods go. */
  canStillChange: boolean;
  /** Another controller manages it, as MultiKueue does in another cluster. */
  runsElsewhere?: boolean;
  /** Its controller may give the pods other claims or tolerations than these, so they only warn. */
  isGuess?: boolean;
}

/** How a controller reacts when its pods are denied or evicted. If a flag is absent, Stowage does not risk that. */
export interface ControllerBehaviour {
  /** It retries after a denied pod, and still creates its other pods. */
  carriesOnAfterRefusal?: boolean;
  /** It replaces an evicted pod at no cost. */
  replacesEvicted?: boolean;
  /** It makes a pod for each node, and affinity would only strand some. */
  coversEveryNode?: boolean;
}

export interface Adapter<O = unknown> extends Resource, ControllerBehaviour {
  /** Names every field that `read` needs: a snapshot is its output. */
  schema: z.ZodType<O>;
  /** `template` is that of the object that `refersTo` names, if it was found. */
  read(object: O, template?: Pod): Workload[];
  /** Another object of its namespace that holds its pod template. */
  refersTo?(object: O): ObjectReference | undefined;
  /** Another workload may own it, and users look for Events on that owner. */
  isIntermediateOwner?: boolean;
  /** Its `scale` subresource sets `spec.replicas`. */
  isScalable?: boolean;
}

const countOrPercent = z.union([z.int(), z.string()]).optional();
export const rollingUpdate = z.object({ maxSurge: countOrPercent, maxUnavailable: countOrPercent });
export type RollingUpdate = z.infer<typeof rollingUpdate>;

/** Rounds as the Deployment controller does: maxSurge up, maxUnavailable down, and to 1 if both come to 0. */
export function surgesFirst(
  replicas: number,
  { maxSurge = '25%', maxUnavailable = '25%' }: RollingUpdate = {},
): boolean {
  const scaled = (value: number | string): number =>
    typeof value === 'number' ? value : (parseInt(value) * replicas) / 100;
  return replicas > 0 && Math.floor(scaled(maxUnavailable)) === 0 && Math.ceil(scaled(maxSurge)) > 0;
}

export const workloadMetadata = z
  .object({ name: text, generateName: text, deletionTimestamp: text, ownerReferences, annotations: ownKeysAnd() })
  .optional();

const QUEUE = 'kueue.x-k8s.io/queue-name';

/** The metadata of a custom resource, with these of its labels and annotations. */
export function customMetadata(...keys: string[]): z.ZodOptional<z.ZodType<Metadata>> {
  return workloadMetadata
    .unwrap()
    .extend({ labels: ownKeysAnd(QUEUE, ...keys), annotations: ownKeysAnd(...keys) })
    .optional();
}

export type Metadata = NonNullable<z.infer<typeof workloadMetadata>> &
  Pick<NonNullable<Pod['metadata']>, 'labels' | 'annotations'>;

export function workloadName(metadata: Metadata | undefined): string {
  return metadata?.name ?? metadata?.generateName ?? '';
}

export function referenceTo(type: GroupKind, name: string): OwnerReference {
  return { apiVersion: apiVersionOf(type), kind: type.kind, name, controller: true };
}

export interface Template {
  pod: Pod;
  /** The path of the pod's spec. */
  path: Path;
  owner: OwnerReference;
  /** The kind that will own the pods, if that is not the owner's. */
  podController?: GroupKind;
  isSuspended?: boolean;
}

/** The part of a workload that follows from its metadata and its template. */
export function fromTemplate(
  metadata: Metadata | undefined,
  { pod, path, owner, podController, isSuspended }: Template,
): Workload {
  const canStillChange = isSuspended === true || isGated(pod) || metadata?.labels?.[QUEUE] !== undefined;
  const controller = podController ? referenceTo(podController, owner.name) : owner;
  const [volumes, podMetadata] = [path.concat('volumes'), path.with(-1, 'metadata')];
  return {
    owner,
    pod: {
      metadata: { ...pod.metadata, ownerReferences: [controller] },
      spec: withLaterTolerations(pod, canStillChange),
    },
    fields: { podSpec: path, podMetadata, volumes, byVolume: pathsByName(volumes, pod.spec.volumes) },
    isBeingDeleted: metadata?.deletionTimestamp !== undefined,
    mustBeAdmitted: controllerOf({ metadata }) !== undefined,
    canStillChange,
  };
}

export function pathsByName(list: Path, items: readonly { name?: string }[] = []): Map<string, Path> {
  return new Map(items.map(({ name = '' }, index) => [name, [...list, index]]));
}

export function withFields(workload: Workload, { byVolume = new Map(), ...fields }: Partial<Fields>): Workload {
  return {
    ...workload,
    fields: { ...workload.fields, ...fields, byVolume: new Map([...workload.fields.byVolume, ...byVolume]) },
  };
}

/** Gives each pod its own claims, named after its ordinal. `path` is that of the list. */
export function withClaimTemplates(workload: Workload, claimTemplates: ClaimTemplate[] = [], path: Path): Workload {
  if (claimTemplates.length === 0) return workload;
  const names = claimTemplates.map(({ metadata = {} }) => metadata);
  return withFields({ ...workload, claimTemplates }, { volumes: path, byVolume: pathsByName(path, names) });
}

/** For a controller whose claims cannot be found by name: they are judged as if they were ephemeral, and so new. */
export function withUnnamedClaims({ claimTemplates = [], ...workload }: Workload): Workload {
  const claimed = claimTemplates.map((template) => ({
    name: template.metadata?.name ?? '',
    ephemeral: { volumeClaimTemplate: template },
  }));
  const { spec } = workload.pod;
  const names = new Set(claimed.map(({ name }) => name));
  const others = (spec.volumes ?? []).filter(({ name }) => !names.has(name));
  return { ...workload, pod: { ...workload.pod, spec: { ...spec, volumes: [...claimed, ...others] } } };
}

/**
 * A template's pods can gain tolerations that it does not show, and with them larger nodes: from a RuntimeClass, from
 * the ExtendedResourceToleration plugin, or from a queue such as Kueue while they are gated or their Job is suspended.
 */
function withLaterTolerations(template: Pod, canStillChange: boolean): Pod['spec'] {
  const { runtimeClassName, tolerations = [] } = template.spec;
  const later = runtimeClassName || canStillChange ? [{ operator: 'Exists' }] : forExtendedResources(template);
  return later.length > 0 ? { ...template.spec, tolerations: [...tolerations, ...later] } : template.spec;
}

function forExtendedResources(template: Pod): Toleration[] {
  const names = allContainers(template).flatMap(({ resources }) => Object.keys(resources?.limits ?? {}));
  return [...new Set(names)].flatMap((key) =>
    key.includes('/') ? { key, operator: 'Exists', effect: 'NoSchedule' } : [],
  );
}
