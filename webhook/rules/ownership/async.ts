import { isDeepStrictEqual } from 'node:util';
import { allMounts, mountedNames } from '../../kube/index.js';
import { annotationField, VOLUMES_FIELD } from '../kit.js';
import { OWNERSHIP, RECORD, recorded, SECURITY_FIELD } from './declarations.js';
import type { Finding, Mutation, Subject } from './declarations.js';
import { podObstacle, type Obstacle } from './obstacles.js';
import { claimTreatment, inlineTreatment } from './other-volumes.js';
import { needsFullWalk } from './other-writers.js';
import { onRootMismatch } from './policy.js';
import { assign, findSidecar, newSidecar, SIDECAR, withoutSidecar, withSidecar, type Assignment } from './sidecar.js';
import { describeHuge, hugeWalkedVolumes, sizeOf } from './walked.js';

/** Plans afresh even for a pod that has the sidecar: it may have gained a volume, or been restored elsewhere. */
export function mutateAsync(subject: Subject): Mutation | undefined {
  const { pod } = subject;
  const plain = { ...subject, pod: withoutSidecar(pod) };
  const plan = planAsync(plain);
  if ('refusal' in plan) {
    if (plain.pod === pod) return onRootMismatch(subject);
    const text = `removed the sidecar ${SIDECAR}, and gave the group back to the kubelet as fsGroup.`;
    const restored = RECORD.write(plain.pod, undefined);
    return onRootMismatch(plain) ?? { id: plan.refusal.id, pod: restored, text, field: SECURITY_FIELD };
  }

  const { image, assignment } = plan;
  const existing = findSidecar(pod)?.container;
  const sidecar = existing ? assign(existing, assignment) : newSidecar(pod, image, assignment);
  const patched = withSidecar(pod, sidecar, assignment.group);
  if (isDeepStrictEqual(patched.spec, pod.spec)) return undefined;
  const text = `moved fsGroup ${assignment.group} to supplementalGroups, and added a sidecar that chowns ${describeHuge(hugeWalkedVolumes(plain), subject)} while the app runs.`;
  const remedy = `Until the log of ${SIDECAR} says finished, the app can meet a file of the old group.`;
  return recorded('ownership/async', patched, text, remedy);
}

export function whyNotAsync(subject: Subject): Finding | undefined {
  const { securityContext, initContainers = [] } = subject.pod.spec;
  if (securityContext?.fsGroup === undefined && initContainers.some(({ name }) => name === SIDECAR)) return undefined;
  if (findSidecar(subject.pod)) {
    return {
      id: 'ownership/async-fallback',
      text: 'async is off: the pod has fsGroup beside the sidecar, so the kubelet chowns its volumes first.',
      remedy: 'Exempt the pod from the policy that adds fsGroup.',
      field: SECURITY_FIELD,
    };
  }
  const plan = planAsync(subject);
  return 'refusal' in plan ? plan.refusal : undefined;
}

type Plan = { image: string; assignment: Assignment } | { refusal: Finding };

/** What the sidecar would do for a pod that does not have one, or why it cannot. */
function planAsync(subject: Subject): Plan {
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
    volumes.filter(({ claimName }) => claimName !== undefined).map((each) => [each.entry.name, each]),
  );
  const chosen: { name: string; size: number }[] = [];
  for (const [index, volume] of (pod.spec.volumes ?? []).entries()) {
    const { name } = volume;
    if (!mounted.has(name) || name === SIDECAR) continue;
    const claim = claims.get(name);
    const treatment = claim ? claimTreatment(claim, view, bySubPath.has(name)) : inlineTreatment(volume);
    if (typeof treatment === 'object') return { ...treatment, field: [...VOLUMES_FIELD, index] };
    if (treatment === 'sidecar') chosen.push({ name, size: claim ? sizeOf(claim) : 0 });
  }
  return chosen.sort((a, b) => a.size - b.size).map(({ name }) => name);
}

function fallback({ reason, ...rest }: Obstacle): Plan {
  const text = `async is off: ${reason}.`;
  return { refusal: { id: 'ownership/async-fallback', text, field: annotationField(OWNERSHIP), ...rest } };
}

function unused(reason: string, remedy: string): Plan {
  const text = `async has nothing to do: ${reason}.`;
  return { refusal: { id: 'ownership/async-unused', text, remedy, field: annotationField(OWNERSHIP) } };
}
