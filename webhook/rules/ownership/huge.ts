import type { ResolvedVolume } from '../../cluster/pod-volumes.js';
import { formatBytes } from '../../quantity.js';
import type { Subject } from '../rule.js';
import { clip, count } from '../wording.js';
import { mountedNames } from './mounts.js';
import { kubeletWalks } from './walked.js';

/** The huge volumes whose every file the kubelet would chown for the pod's `fsGroup`. */
export function hugeWalkedVolumes({ pod, volumes, view, config }: Subject): ResolvedVolume[] {
  if (pod.spec.securityContext?.fsGroup === undefined) return [];
  const mounted = mountedNames(pod);
  return volumes.filter(
    (each) =>
      mounted.has(each.source.name) && isHuge(each, config.ownership.hugeVolumeSize) && kubeletWalks(each, view),
  );
}

export function isHuge(resolved: ResolvedVolume, threshold: number): boolean {
  const annotation = resolved.claim?.hugeAnnotation;
  return annotation === 'true' || (annotation !== 'false' && sizeOf(resolved) >= threshold);
}

/** "volume data (500Gi)", and how many more there are. */
export function describeHuge([first, ...others]: readonly ResolvedVolume[]): string {
  if (!first) return '';
  const size = first.claim?.hugeAnnotation === 'true' ? 'marked huge' : formatBytes(sizeOf(first));
  return `volume ${clip(first.source.name)} (${size}${others.length > 0 ? `, and ${count(others.length, 'other')}` : ''})`;
}

export function sizeOf({ claim, volume }: ResolvedVolume): number {
  return Math.max(claim?.bytes ?? 0, volume?.bytes ?? 0);
}
