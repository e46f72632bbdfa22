// Which objects the API server sends to the webhook, as the chart tells Stowage in its environment.
import { allMatch, labelSelector, parseJsonAs, selectorRequirements } from '../kube/index.js';
import type { KubeObject, Labels, Requirement } from '../kube/index.js';
import { clip } from '../rules/index.js';
import { isMap } from '../util.js';
import { NAMESPACES, type View } from '../view/index.js';

const EXCLUDED_BY_THE_CHART = 'stowage,kube-system,kube-node-lease,openshift-*';
const NOT_OF_AKS: Requirement = { key: 'kubernetes.azure.com/managedby', operator: 'NotIn', values: ['aks'] };

export const COVERAGE_VARIABLES = [
  'STOWAGE_EXCLUDED_NAMESPACES',
  'STOWAGE_NAMESPACE_SELECTOR',
  'STOWAGE_OBJECT_SELECTOR',
];

export interface Coverage {
  /** Names, and prefixes that end in `*`. */
  excludedNamespaces: string[];
  namespaceSelector: Requirement[];
  objectSelector: Requirement[];
}

export function coverageFrom(env: NodeJS.ProcessEnv): Coverage {
  const selectorIn = (name: string): Requirement[] => {
    const selector = parseJsonAs(labelSelector, env[name] || '{}');
    if (!selector) throw new Error(`${name}: must be a label selector in JSON, such as {"matchLabels":{"team":"a"}}`);
    return selectorRequirements(selector);
  };
  return {
    excludedNamespaces: (env.STOWAGE_EXCLUDED_NAMESPACES ?? EXCLUDED_BY_THE_CHART).split(/\s*,\s*/),
    namespaceSelector: selectorIn('STOWAGE_NAMESPACE_SELECTOR'),
    objectSelector: selectorIn('STOWAGE_OBJECT_SELECTOR'),
  };
}

/** Why the webhook is not called for an object with these labels, if so. An unknown namespace counts as covered. */
export function whyNotCovered(
  namespace: string,
  labels: Labels | undefined,
  view: View,
  coverage: Coverage,
): string | undefined {
  const isExcluded = coverage.excludedNamespaces.some((pattern) =>
    pattern.endsWith('*') ? namespace.startsWith(pattern.slice(0, -1)) : pattern === namespace,
  );
  const stored = view.get(NAMESPACES, namespace);
  const namespaceLabels = { ...stored?.labels, 'kubernetes.io/metadata.name': namespace };
  if (isExcluded || (stored && !allMatch([NOT_OF_AKS, ...coverage.namespaceSelector], namespaceLabels)))
    return `the webhook leaves out the namespace ${clip(namespace)}.`;
  return allMatch(coverage.objectSelector, labels) ? undefined : "the webhook's objectSelector leaves it out.";
}

/** The object's labels that the selector reads, if it has any. */
export function selectedLabels({ metadata }: KubeObject, selector: readonly Requirement[]): Labels | undefined {
  const all = selector.length > 0 && isMap(metadata) && isMap(metadata.labels) ? metadata.labels : {};
  const selected = selector.flatMap(({ key }) => (typeof all[key] === 'string' ? [[key, all[key]] as const] : []));
  return selected.length > 0 ? Object.fromEntries(selected) : undefined;
}
