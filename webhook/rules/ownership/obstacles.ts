// Why a pod cannot have the sidecar at all. Each reason completes "async is off: ...".
import { isDeepStrictEqual } from 'node:util';
import { allContainers, requiredTerms } from '../../kube/index.js';
import { NAMESPACES } from '../../view/index.js';
import { clip, inNamespaceLabel } from '../kit.js';
import { SECURITY_FIELD, type Finding, type Subject } from './declarations.js';
import { SIDECAR } from './sidecar.js';

/** Unless it names a field, the finding points at the annotation that asks for the sidecar. */
export interface Obstacle extends Partial<Pick<Finding, 'object' | 'field' | 'missing'>> {
  reason: string;
  remedy: string;
}

const POD_SECURITY = 'pod-security.kubernetes.io/enforce';
/** The SCCs known to admit the sidecar. manifests/openshift-scc.yaml defines the first. */
const CAPABLE_SCCS = ['stowage-ownership', 'privileged'];

export function podObstacle(subject: Subject): Obstacle | undefined {
  for (const check of [windows, securityContextConstraint, podSecurity, podResources, ownSELinuxLabel, nameTaken]) {
    const obstacle = check(subject);
    if (obstacle) return obstacle;
  }
  return undefined;
}

function windows({ pod }: Subject): Obstacle | undefined {
  const { os, nodeSelector } = pod.spec;
  const systems = (requiredTerms(pod) ?? [])
    .flatMap(({ matchExpressions = [] }) => matchExpressions)
    .flatMap(({ key, operator, values = [] }) => (key === 'kubernetes.io/os' && operator === 'In' ? values : []));
  if (![os?.name, nodeSelector?.['kubernetes.io/os'], ...systems].includes('windows')) return undefined;
  return { reason: 'the pod is for Windows, and the sidecar needs Linux', remedy: 'Remove stowage.dev/ownership.' };
}

/** OpenShift names the SCC before any webhook runs, and judges the patched pod again afterwards. */
function securityContextConstraint({ pod }: Subject): Obstacle | undefined {
  const annotations = pod.metadata?.annotations;
  const scc = annotations?.['openshift.io/required-scc'] ?? annotations?.['openshift.io/scc'];
  if (scc === undefined || CAPABLE_SCCS.includes(scc)) return undefined;
  return {
    reason: `the SCC ${clip(scc, 40)} is not known to admit a root sidecar`,
    remedy: "Create the SCC stowage-ownership from Stowage's docs, and name it in openshift.io/required-scc.",
  };
}

function podSecurity({ view, namespace }: Subject): Obstacle | undefined {
  const level = view.get(NAMESPACES, namespace)?.labels?.[POD_SECURITY];
  // Kubernetes treats an unknown level as restricted.
  if (level === undefined || level === 'baseline' || level === 'privileged') return undefined;
  return {
    reason: "the namespace's Pod Security level is restricted, which forbids a root sidecar",
    remedy: "Set the namespace's Pod Security level to baseline.",
    ...inNamespaceLabel({ namespace }, POD_SECURITY),
  };
}

/** The API server refuses a pod whose containers together ask for more than the pod does. */
function podResources({ pod }: Subject): Obstacle | undefined {
  const { requests, limits } = pod.spec.resources ?? {};
  if (!requests && !limits) return undefined;
  return {
    reason: "the sidecar may not fit the pod's own spec.resources",
    remedy: 'Set resources on the containers instead.',
    field: ['spec', 'resources'],
  };
}

/** The runtime relabels a volume for each container, which would lock out either the app or the sidecar. */
function ownSELinuxLabel({ pod }: Subject): Obstacle | undefined {
  const container = allContainers(pod).find(({ securityContext }) => {
    const options = securityContext?.seLinuxOptions;
    const isSet = Object.keys(options ?? {}).length > 0;
    return isSet && !isDeepStrictEqual(options, pod.spec.securityContext?.seLinuxOptions);
  });
  return (
    container && {
      reason: `container ${clip(container.name ?? '')} has an SELinux label that the sidecar would not share`,
      remedy: "Move seLinuxOptions to the pod's securityContext.",
      field: SECURITY_FIELD,
    }
  );
}

function nameTaken({ pod }: Subject): Obstacle | undefined {
  const volume = pod.spec.volumes?.find(({ name }) => name === SIDECAR);
  if (!allContainers(pod).some(({ name }) => name === SIDECAR) && (!volume || volume.emptyDir)) return undefined;
  return { reason: `a container or volume is already named ${SIDECAR}`, remedy: 'Rename it.' };
}
