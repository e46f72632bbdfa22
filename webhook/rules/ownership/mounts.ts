import type { Container, Pod, VolumeMount } from '../../cluster/schema/pod.js';

export function allContainers({ spec }: Pod): Container[] {
  return [...(spec.initContainers ?? []), ...(spec.containers ?? [])];
}

export function allMounts(pod: Pod): VolumeMount[] {
  return allContainers(pod).flatMap(({ volumeMounts = [] }) => volumeMounts);
}

/** The kubelet sets up no other volumes. */
export function mountedNames(pod: Pod): Set<string> {
  return new Set(allMounts(pod).map(({ name }) => name));
}
