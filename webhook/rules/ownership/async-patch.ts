import type { Container, Pod } from '../../cluster/schema/pod.js';
import { mountedNames } from './mounts.js';
import { findSidecar, SCRATCH_VOLUME, SIDECAR } from './sidecar.js';

/** Velero restores files while these wait, and only if they come first. */
const RESTORE_HELPERS = ['restore-wait', 'restic-wait'];

/** Hands the pod's group from the kubelet to the sidecar, which goes before every container that uses a volume. */
export function withSidecar(pod: Pod, sidecar: Container, group: number): Pod {
  const { fsGroup, supplementalGroups = [], ...context } = pod.spec.securityContext ?? {};
  const others = (pod.spec.initContainers ?? []).filter(({ name }) => name !== SIDECAR);
  const position = others.findLastIndex(({ name = '' }) => RESTORE_HELPERS.includes(name)) + 1;
  const volumes = pod.spec.volumes ?? [];
  return {
    ...pod,
    spec: {
      ...pod.spec,
      securityContext: {
        ...context,
        supplementalGroups: supplementalGroups.includes(group) ? supplementalGroups : [...supplementalGroups, group],
      },
      initContainers: others.toSpliced(position, 0, sidecar),
      volumes: volumes.some(({ name }) => name === SIDECAR) ? volumes : [...volumes, SCRATCH_VOLUME],
    },
  };
}

/**
 * The pod with the kubelet in charge again; the pod itself if it has no sidecar. This rests on the sidecar and not on
 * `stowage.dev/patched`, which anyone can write. The supplemental group stays, since fsGroup grants it anyway.
 */
export function withoutSidecar(pod: Pod): Pod {
  const found = findSidecar(pod);
  if (!found) return pod;
  const { initContainers = [], securityContext, ...rest } = pod.spec;
  const others = initContainers.filter((container) => container !== found.container);
  const spec = {
    ...rest,
    ...(others.length > 0 && { initContainers: others }),
    securityContext: { ...securityContext, fsGroup: securityContext?.fsGroup ?? found.group },
  };
  // A restore helper mounts every volume that was backed up, the scratch volume included.
  if (mountedNames({ spec }).has(SIDECAR)) return { ...pod, spec };
  return { ...pod, spec: { ...spec, volumes: spec.volumes?.filter(({ name }) => name !== SIDECAR) } };
}

/** Takes `fsGroup` out again when the manifest that has it is applied to the pod with the sidecar. */
export function reapplySidecar(updated: Pod, stored: Pod): Pod {
  const found = findSidecar(stored);
  const isSameGroup = found && updated.spec.securityContext?.fsGroup === found.group;
  return isSameGroup && stored.spec.securityContext?.fsGroup === undefined
    ? withSidecar(updated, found.container, found.group)
    : updated;
}
