import { isDeepStrictEqual } from 'node:util';
import { withPatched } from '../../cluster/patched.js';
import type { Finding, Mutation, Subject } from '../rule.js';
import { withoutSidecar, withSidecar } from './async-patch.js';
import { planAsync } from './async-plan.js';
import { describeHuge, hugeWalkedVolumes } from './huge.js';
import { onRootMismatch } from './policy.js';
import { assign, findSidecar, newSidecar, SIDECAR } from './sidecar.js';

/** Plans afresh even for a pod that has the sidecar: it may have gained a volume, or been restored elsewhere. */
export function mutateAsync(subject: Subject): Mutation | undefined {
  const { pod } = subject;
  const plain = { ...subject, pod: withoutSidecar(pod) };
  const plan = planAsync(plain);
  if ('refusal' in plan) {
    if (plain.pod === pod) return onRootMismatch(subject);
    return (
      onRootMismatch(plain) ?? {
        id: plan.refusal.id,
        pod: withPatched(plain.pod, { ownership: undefined }),
        text: `removed the sidecar ${SIDECAR}, and gave the group back to the kubelet as fsGroup.`,
      }
    );
  }

  const { image, assignment } = plan;
  const existing = findSidecar(pod)?.container;
  const sidecar = existing ? assign(existing, assignment) : newSidecar(pod, image, assignment);
  const patched = withSidecar(pod, sidecar, assignment.group);
  if (isDeepStrictEqual(patched.spec, pod.spec)) return undefined;
  const text = `moved fsGroup ${assignment.group} to supplementalGroups, and added a sidecar that chowns ${describeHuge(hugeWalkedVolumes(plain))} while the app runs.`;
  const remedy = `Until the log of ${SIDECAR} says finished, the app can meet a file of the old group.`;
  return {
    id: 'ownership/async',
    pod: withPatched(patched, { ownership: { note: `${text} ${remedy}` } }),
    text,
    remedy,
  };
}

export function whyNotAsync(subject: Subject): Finding | undefined {
  const { securityContext, initContainers = [] } = subject.pod.spec;
  if (securityContext?.fsGroup === undefined && initContainers.some(({ name }) => name === SIDECAR)) return undefined;
  if (findSidecar(subject.pod)) {
    return {
      id: 'ownership/async-fallback',
      text: 'async is off: the pod has fsGroup beside the sidecar, so the kubelet chowns its volumes first.',
      remedy: 'Exempt the pod from the policy that adds fsGroup.',
    };
  }
  const plan = planAsync(subject);
  return 'refusal' in plan ? plan.refusal : undefined;
}
