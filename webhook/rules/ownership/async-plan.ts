import type { Finding, Subject } from '../rule.js';
import { hugeWalkedVolumes, sizeOf } from './huge.js';
import { allMounts, mountedNames } from './mounts.js';
import { podObstacle, type Obstacle } from './obstacles.js';
import { claimTreatment, inlineTreatment } from './other-volumes.js';
import { needsFullWalk } from './other-writers.js';
import { SIDECAR, type Assignment } from './sidecar.js';

export type Plan = { image: string; assignment: Assignment } | { refusal: Finding };

/** What the sidecar would do for a pod that does not have one, or why it cannot. */
export function planAsync(subject: Subject): Plan {
  const group = subject.pod.spec.securityContext?.fsGroup;
  const { image } = subject.config;
  if (group === undefined) return unused('the pod has no fsGroup', 'Set one, or remove stowage.dev/ownership.');

  const volumes = chooseVolumes(subject);
  if (hugeWalkedVolumes(subject).length === 0) {
    const mayYetBeHuge = !Array.isArray(volumes) && subject.volumes.some(({ claim }) => !claim);
    if (mayYetBeHuge) return fallback(volumes);
    return unused(
      'the kubelet would chown no huge volume of this pod',
      'If a small claim holds many files, annotate it with stowage.dev/huge: "true".',
    );
  }
  const obstacle = podObstacle(subject);
  if (obstacle) return fallback(obstacle);
  if (!Array.isArray(volumes)) return fallback(volumes);
  if (image === undefined)
    return fallback({ reason: 'STOWAGE_IMAGE is not set', remedy: "Set it to Stowage's own image." });
  return { image, assignment: { group, volumes, isFull: needsFullWalk(subject) } };
}

/** Smallest first, so that none waits behind a huge one. */
function chooseVolumes({ pod, volumes, view }: Subject): string[] | Obstacle {
  const mounted = mountedNames(pod);
  const bySubPath = new Set(
    allMounts(pod).flatMap(({ name, subPath, subPathExpr }) => (subPath || subPathExpr ? [name] : [])),
  );
  const claims = new Map(
    volumes.filter(({ claimName }) => claimName !== undefined).map((each) => [each.source.name, each]),
  );
  const chosen: { name: string; size: number }[] = [];
  for (const volume of pod.spec.volumes ?? []) {
    const { name } = volume;
    if (!mounted.has(name) || name === SIDECAR) continue;
    const claim = claims.get(name);
    const treatment = claim ? claimTreatment(claim, view, bySubPath.has(name)) : inlineTreatment(volume);
    if (typeof treatment === 'object') return treatment;
    if (treatment === 'sidecar') chosen.push({ name, size: claim ? sizeOf(claim) : 0 });
  }
  return chosen.sort((a, b) => a.size - b.size).map(({ name }) => name);
}

function fallback({ reason, remedy }: Obstacle): Plan {
  return { refusal: { id: 'ownership/async-fallback', text: `async is off: ${reason}.`, remedy } };
}

function unused(reason: string, remedy: string): Plan {
  return { refusal: { id: 'ownership/async-unused', text: `async has nothing to do: ${reason}.`, remedy } };
}
