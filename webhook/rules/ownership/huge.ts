import type { ResolvedVolume } from '../../cluster/pod-volumes.js';
import { formatBytes } from '../../quantity.js';
import type { Subject } from '../rule.js';
import { clip, count } from '../wording.js';
import { mountedNames } from './mounts.js';
import { kubeletWalks } from './walked.js';

/** The volumes whose every file the kubelet would chown for the pod's `fsGroup`. */
export function walkedVolumes({ pod, volumes, view }: Subject): ResolvedVolume[] {
  if (pod.spec.securityContext?.fsGroup === undefined) return [];
  const mounted = mountedNames(pod);
  return volumes.filter((each) => mounted.has(each.source.name) && kubeletWalks(each, view));
}

export function hugeWalkedVolumes(subject: Subject): ResolvedVolume[] {
  return walkedVolumes(subject).filter((each) => isHuge(each, subject.config.ownership.hugeVolumeSize));
}

export function isHuge(resolved: ResolvedVolume, threshold: number): boolean {
  const annotation = resolved.claim?.hugeAnnotation;
  return annotation === 'true' || (annotation !== 'false' && sizeOf(resolved) >= threshold);
}

/** "claim data (500Gi)", and how many more there are. An ephemeral volume's claim may have no name yet. */
export function describeHuge([first, ...others]: readonly ResolvedVolume[]): string {
  if (!first) return '';
  const size = first.claim?.hugeAnnotation === 'true' ? 'marked huge' : formatBytes(sizeOf(first));
  const name = first.source.ephemeral ? `volume ${clip(first.source.name)}` : `claim ${clip(first.claimName ?? '')}`;
  return `${name} (${size}${others.length > 0 ? `, and ${count(others.length, 'other')}` : ''})`;
}

export function sizeOf({ claim, volume }: ResolvedVolume): number {
  return Math.max(claim?.bytes ?? 0, volume?.bytes ?? 0);
}
