// Which pods a pod's required affinity, anti-affinity and topology spread are about.
import { allMatch, selectorRequirements } from '../kube/index.js';
import type { Labels, Pod, PodAffinityTerm, Requirement, SpreadConstraint } from '../kube/index.js';
import { getOwn, remember } from '../util.js';

const NAMESPACE_NAME = 'kubernetes.io/metadata.name';

interface PodSelector {
  /** Undefined selects no pod. */
  labels?: Requirement[];
  namespaces: string[];
  /** Selects further namespaces. */
  namespaceLabels?: Requirement[];
}

/** Some pods, and the node label whose values make the domains in which they count. */
export interface Crowd {
  id: number;
  key: string;
  pods: ReadonlySet<Pod>;
  /** It may have too many pods, since its selector needs labels of namespaces that are not known. */
  isUncertain: boolean;
}

/** The pods that decide where one pod may go. */
export interface Company {
  /** It has to be in a domain of each. */
  joins: Crowd[];
  /** It may be in no domain of any, by its own anti-affinity or by theirs. */
  avoids: Crowd[];
  spreads: (Crowd & { constraint: SpreadConstraint })[];
}

export const namespaceOf = ({ metadata }: Pod): string => metadata?.namespace ?? 'default';

function termsOf({ spec }: Pod, which: 'podAffinity' | 'podAntiAffinity'): PodAffinityTerm[] {
  return spec.affinity?.[which]?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
}

function selectorOf(term: PodAffinityTerm, owner: Pod): PodSelector {
  const { labelSelector, namespaceSelector, namespaces = [], matchLabelKeys = [], mismatchLabelKeys = [] } = term;
  const fromOwner = (operator: 'In' | 'NotIn') => (key: string) => {
    const value = getOwn(owner.metadata?.labels, key);
    return value === undefined ? [] : { key, operator, values: [value] };
  };
  const byOwner = [...matchLabelKeys.flatMap(fromOwner('In')), ...mismatchLabelKeys.flatMap(fromOwner('NotIn'))];
  return {
    labels: labelSelector ? [...selectorRequirements(labelSelector), ...byOwner] : undefined,
    namespaces: namespaces.length > 0 || namespaceSelector ? namespaces : [namespaceOf(owner)],
    namespaceLabels: namespaceSelector && selectorRequirements(namespaceSelector),
  };
}

/** The labels as `key=value`, of which a pod that the selector selects must have one. */
function anchorsOf({ labels = [] }: PodSelector): string[] | undefined {
  const anchor = labels.find(({ operator }) => operator === 'In');
  return anchor?.values?.map((value) => `${anchor.key}=${value}`);
}

const pairsOf = ({ metadata }: Pod): string[] => Object.entries(metadata?.labels ?? {}).map((pair) => pair.join('='));

/** The pods that have one anti-affinity term. */
type Repellers = Crowd & { selector: PodSelector; pods: Set<Pod> };

/** A cluster's pods, by their labels and by their anti-affinity. Equal terms give the same crowd. */
export class Neighbours {
  private nextId = 0;
  private byLabel?: Map<string, Pod[]>;
  private readonly crowds = new Map<string, Crowd>();
  /** By the anchors of their selector. Those without any are under ''. */
  private readonly repellers = new Map<string, Repellers[]>();

  /** Without `labelsOf`, only the name of a namespace is known. */
  constructor(
    private readonly pods: readonly Pod[],
    private readonly labelsOf?: (namespace: string) => Labels | undefined,
  ) {
    const byTerm = new Map<string, Repellers>();
    for (const pod of pods) {
      for (const term of termsOf(pod, 'podAntiAffinity')) {
        const [key, selector] = [term.topologyKey ?? '', selectorOf(term, pod)];
        const make = (): Repellers => ({ ...this.crowdOf(key, [selector]), selector, pods: new Set() });
        remember(byTerm, JSON.stringify([key, selector]), make).pods.add(pod);
      }
    }
    for (const each of byTerm.values())
      for (const anchor of anchorsOf(each.selector) ?? ['']) remember(this.repellers, anchor, () => []).push(each);
  }

  /** Only the pod's labels and its own terms count, so it can be one that does not exist yet. */
  companyOf(pod: Pod): Company {
    const joined = termsOf(pod, 'podAffinity');
    // The scheduler counts only the pods that match every one of the affinity terms.
    const partners = joined.map((term) => selectorOf(term, pod));
    const repelling = (this.repellers.size > 0 ? ['', ...pairsOf(pod)] : [])
      .flatMap((anchor) => this.repellers.get(anchor) ?? [])
      .filter(({ selector }) => this.selects(selector, pod));
    const selectedBy = (term: PodAffinityTerm): Crowd => this.selectedBy(term, [selectorOf(term, pod)]);
    return {
      joins: joined.map((term) => this.selectedBy(term, partners)),
      avoids: [...termsOf(pod, 'podAntiAffinity').map(selectedBy), ...repelling],
      spreads: (pod.spec.topologySpreadConstraints ?? [])
        .filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule')
        .map((constraint) => {
          // To the scheduler an empty selector counts no pod here.
          const isEmpty = selectorOf(constraint, pod).labels?.length === 0;
          return { ...selectedBy(isEmpty ? { ...constraint, labelSelector: undefined } : constraint), constraint };
        }),
    };
  }

  private selectedBy({ topologyKey: key = '' }: PodAffinityTerm, selectors: PodSelector[]): Crowd {
    return remember(this.crowds, JSON.stringify([key, selectors]), () => {
      const anchors = selectors.map(anchorsOf).find(Boolean);
      const candidates = anchors?.flatMap((anchor) => this.labelled(anchor)) ?? this.pods;
      const pods = new Set(candidates.filter((pod) => selectors.every((each) => this.selects(each, pod))));
      return { ...this.crowdOf(key, selectors), pods };
    });
  }

  private crowdOf(key: string, selectors: PodSelector[]): Omit<Crowd, 'pods'> {
    const needsLabels = selectors.some((each) => each.namespaceLabels?.some(({ key }) => key !== NAMESPACE_NAME));
    return { id: this.nextId++, key, isUncertain: needsLabels && !this.labelsOf };
  }

  private selects({ labels, namespaces, namespaceLabels }: PodSelector, pod: Pod): boolean {
    if (!labels || !allMatch(labels, pod.metadata?.labels)) return false;
    const namespace = namespaceOf(pod);
    if (namespaces.includes(namespace)) return true;
    const known = namespaceLabels?.filter(({ key }) => this.labelsOf !== undefined || key === NAMESPACE_NAME);
    return known !== undefined && allMatch(known, { ...this.labelsOf?.(namespace), [NAMESPACE_NAME]: namespace });
  }

  private labelled(pair: string): Pod[] {
    if (!this.byLabel) {
      this.byLabel = new Map();
      for (const pod of this.pods) for (const each of pairsOf(pod)) remember(this.byLabel, each, () => []).push(pod);
    }
    return this.byLabel.get(pair) ?? [];
  }
}

export function crowdsIn({ joins, avoids, spreads }: Company): Crowd[] {
  return [...joins, ...avoids, ...spreads];
}
