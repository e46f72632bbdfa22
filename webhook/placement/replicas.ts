// What a pod's required pod affinity says of where its own replicas go.
import { spend } from '../budget.js';
import { allMatch, isNodeScopedKey, selectorRequirements } from '../kube/index.js';
import type { PodToPlace } from './availability.js';

/** The topology keys of which no two replicas may have the same value. */
export function antiAffinityKeys({ pod, namespace }: PodToPlace): string[] {
  const terms = pod.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  spend(terms.length);
  return terms.flatMap(({ topologyKey, labelSelector, namespaces = [], ...rest }) => {
    // These choose among the replicas by labels that only the running pods have.
    if (!topologyKey || !labelSelector || rest.matchLabelKeys?.length || rest.mismatchLabelKeys?.length) return [];
    const { namespaceSelector } = rest;
    const coversOwnNamespace =
      namespaces.includes(namespace) ||
      (namespaceSelector ? selectorRequirements(namespaceSelector).length === 0 : namespaces.length === 0);
    return coversOwnNamespace && allMatch(selectorRequirements(labelSelector), pod.metadata?.labels) ? topologyKey : [];
  });
}

/** Whether the pod must join other pods on their node. A term that does not say where is taken to mean that. */
export function followsOtherPods({ pod }: Pick<PodToPlace, 'pod'>): boolean {
  const terms = pod.spec.affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  return terms.some(({ topologyKey }) => topologyKey === undefined || isNodeScopedKey(topologyKey));
}
