// What the adapters of the kinds with flat fields share: each builds the pod that its operator will make.
import type { z } from 'zod';
import { podSchema } from '../kube/index.js';
import type { ClaimTemplate, OwnerReference, Path, Pod, PodVolume } from '../kube/index.js';
import { fromTemplate, pathsByName, withFields, type Metadata, type Workload } from './workload.js';

const { shape } = podSchema.shape.spec;

export const { volumes: podVolumes, securityContext, affinity } = shape;

/** The fields of a pod that operators copy from their resource, under the same names. */
export const podFields = podSchema.shape.spec.pick({
  nodeSelector: true,
  affinity: true,
  tolerations: true,
  topologySpreadConstraints: true,
  schedulerName: true,
  runtimeClassName: true,
  securityContext: true,
});

/** Copies only `podFields`, since an object under review is not trimmed. */
export function podSpecFrom(fields: z.infer<typeof podFields>): Pod['spec'] {
  const names = Object.keys(podFields.shape) as (keyof typeof podFields.shape)[];
  return Object.fromEntries(names.flatMap((name) => (fields[name] === undefined ? [] : [[name, fields[name]]])));
}

/** A claim that each pod gets, and the field that asks for it. */
export interface OwnClaim {
  name: string;
  template: ClaimTemplate;
  path: Path;
}

export interface BuiltPod {
  owner: OwnerReference;
  /** Where the fields of `spec` are. */
  path: Path;
  spec: Pod['spec'];
  podMetadata?: Pod['metadata'];
  replicas: number;
  replicasPath?: Path;
  claims: OwnClaim[];
  /** What decides how many there are. */
  claimsPath: Path;
  /** Further volumes, by the list that they come from. */
  extras?: [Path, PodVolume[] | undefined][];
}

export function fromFlatFields(metadata: Metadata | undefined, built: BuiltPod): Workload {
  const { owner, path, spec, podMetadata, replicas, claims, extras = [] } = built;
  const volumes = extras.flatMap(([, list = []]) => list);
  const workload = fromTemplate(metadata, { pod: { metadata: podMetadata, spec: { ...spec, volumes } }, path, owner });
  const claimTemplates = claims.map(({ name, template }) => ({
    ...template,
    metadata: { ...template.metadata, name },
  }));
  const byVolume = new Map([
    ...extras.flatMap(([at, list]) => [...pathsByName(at, list)]),
    ...claims.map(({ name, path: at }): [string, Path] => [name, at]),
  ]);
  const fields = { volumes: built.claimsPath, replicas: built.replicasPath, byVolume, podMetadata: undefined };
  return withFields({ ...workload, replicas, claimTemplates, mountsAll: true }, fields);
}

export function readWriteOnce({ metadata, spec }: ClaimTemplate): ClaimTemplate {
  return { metadata, spec: { ...spec, accessModes: spec?.accessModes?.length ? spec.accessModes : ['ReadWriteOnce'] } };
}
