import { spend } from '../../budget.js';
import { addedRequirements, conjoin, requiredTerms, withRequiredTerms } from '../../kube/affinity.js';
import { canAllHold, isGated, isNodeScopedKey, labelRequirements, valueMatches } from '../../kube/index.js';
import type { Pod, Requirement } from '../../kube/index.js';
import { allPools, constraintsOnType, isTypeKey, labelOfType, typeCouldMeet } from '../../placement/index.js';
import { getOwn, groupBy, remember } from '../../util.js';
import { union } from '../../view/index.js';
import { behaviourOf } from '../../workloads/index.js';
import { allowsRedundantAffinity, clip, someOf, VOLUMES_FIELD } from '../kit.js';
import { RECORD, type Exclusion, type Finding, type Mutation, type Subject } from './declarations.js';
import { shortfallsIn } from './exceeded.js';
import { assessFit, countTargets, demandsOf, describeDemands, describeTargets, hasOnlyUncertainPools } from './fit.js';
import { isNowhere, nodesTooSmallFor, STEPS_PER_POOL, targetsWhere, withKnownLimits } from './fit.js';
import type { Fit, Targets } from './fit.js';
import { describeLimit, isBelow, type Limit } from './limits.js';
import { typesOf } from './pool-limits.js';

/** Keeps the patch small where a NodePool lists hundreds of types. */
const MAX_EXCLUDED_VALUES = 32;

/** Keeps a pod off the targets that are too small for it. Anyone can forge the record, so nothing is ever removed. */
export function steer(subject: Subject): Mutation | undefined {
  const { pod, view, config } = subject;
  const demands = demandsOf(subject);
  const fitsEveryNode = demands.every((demand) => nodesTooSmallFor(demand).isEmpty);
  if ((fitsEveryNode && allPools(view, config).length === 0) || whyNotSteerable(subject)) return undefined;
  const fit = assessFit(subject, demands);
  // An autoscaler models a group on its present nodes, so an exclusion can block the scale-up that would have helped.
  if (!fit || isNowhere(fit.possible) || hasOnlyUncertainPools(fit.possible)) return undefined;
  const tooSmall = allowsRedundantAffinity(subject) ? fit.tooSmall : tooSmallButSchedulable(fit);
  const [shortfall] = shortfallsIn(demands, tooSmall);
  if (!shortfall) return undefined;
  const { exclusions } = planExclusions(subject, fit, tooSmall);
  if (exclusions.length === 0) return undefined;

  const before = requiredTerms(pod);
  const terms = conjoin(before, [{ matchExpressions: exclusions.map(asRequirement) }]);
  const added = addedRequirements(before, terms).matchExpressions ?? [];
  const values = exclusions.flatMap((exclusion) => exclusion.values);
  const text = `kept off ${someOf(values, 3)}: it needs ${describeDemands([shortfall.demand])} on one node, and those take at most ${describeLimit(shortfall.largest)}.`;
  const excluded = [...recordedExclusions(pod), ...added.map(({ key, values = [] }) => ({ key, values }))];
  const steered = RECORD.write(withRequiredTerms(pod, terms), { ...RECORD.read(pod), note: text, excluded });
  return { id: 'attach-limit/steered', pod: steered, text, field: VOLUMES_FIELD };
}

/** Warns of the too-small targets that steering does not, or would not, keep the pod from. */
export function checkUnsteered(subject: Subject, fit: Fit): Finding | undefined {
  // A DaemonSet has a pod for each node, whatever the scheduler avoids.
  const tooSmall = behaviourOf(subject.pod)?.coversEveryNode ? fit.tooSmall : tooSmallButSchedulable(fit);
  if (isNowhere(tooSmall) || hasOnlyUncertainPools(fit.possible)) return undefined;
  const obstacle = whyNotSteerable(subject);
  // If no target is known to be larger, the user has none to select. Another finding reports the unknown limits.
  const hasLarger = fit.demands.every(
    (demand) => !isNowhere(targetsWhere(demand, fit.possible, ({ max }) => max !== undefined)),
  );
  if (!hasLarger && !obstacle) return undefined;
  const plan = obstacle ? { remaining: tooSmall, obstacle } : planExclusions(subject, fit, tooSmall);
  const [shortfall] = shortfallsIn(fit.demands, plan.remaining);
  if (!shortfall) return undefined;
  const { demand, targets, largest } = shortfall;
  return {
    id: 'attach-limit/some-too-small',
    text: `needs ${describeDemands([demand])} on one node, but ${describeTargets(targets)} that it can run on ${countTargets(targets) === 1 ? 'takes' : 'take'} at most ${describeLimit(largest)}.`,
    remedy: plan.obstacle ?? 'Select the larger nodes by a label.',
    field: VOLUMES_FIELD,
  };
}

/** The targets that are too small, except the nodes that the scheduler already avoids. */
function tooSmallButSchedulable({ demands, tooSmall }: Fit): Targets {
  const avoided = demands.map(
    (demand) => targetsWhere(demand, tooSmall, ({ schedulerSees = Infinity }) => schedulerSees < demand.needed).nodes,
  );
  return { ...tooSmall, nodes: tooSmall.nodes.without(union(avoided)) };
}

function whyNotSteerable({ pod }: Subject): string | undefined {
  if (behaviourOf(pod)?.coversEveryNode) return "The DaemonSet's pods there cannot start.";
  if (isGated(pod)) return 'A gated pod is not steered: select the larger nodes before its gates are lifted.';
  return spreadsWithMinDomains(pod) ? 'Excluding those could break its minDomains.' : undefined;
}

/** Narrowing the affinity of such a pod can leave too few domains, and then its replicas stay Pending. */
function spreadsWithMinDomains({ spec }: Pod): boolean {
  return (spec.topologySpreadConstraints ?? []).some(
    ({ minDomains = 1, whenUnsatisfiable, nodeAffinityPolicy }) =>
      minDomains > 1 && whenUnsatisfiable !== 'ScheduleAnyway' && nodeAffinityPolicy !== 'Ignore',
  );
}

interface Label {
  key: string;
  value: string;
}

interface ExclusionPlan {
  exclusions: Exclusion[];
  /** The targets that are too small and that the exclusions leave open. */
  remaining: Targets;
  /** Why there are no exclusions, as a remedy. */
  obstacle?: string;
}

export function recordedExclusions(pod: Pod): Exclusion[] {
  return RECORD.read(pod)?.excluded ?? [];
}

export function asRequirement({ key, values }: Exclusion): Requirement {
  return { key, operator: 'NotIn', values };
}

/** The label values to keep the pod away from: only those whose every target is too small. */
function planExclusions({ pod, view }: Subject, fit: Fit, tooSmall: Targets): ExclusionPlan {
  const { demands, possible, notTooSmall } = fit;
  // A large node that a taint or a label rules out today may become usable, and the exclusion would still apply.
  const toKeep = possible.nodes.or(withKnownLimits(demands, notTooSmall));
  const inPossiblePools = new Map<string, Set<string | undefined>>();
  const isAllTooSmall = ({ key, value }: Label): boolean => {
    const values = remember(
      inPossiblePools,
      key,
      () => new Set(possible.pools.map(({ labels }) => getOwn(labels, key))),
    );
    return !view.nodes.labelled(key, value).intersects(toKeep) && !values.has(value);
  };
  spend((possible.pools.length + tooSmall.pools.length) * STEPS_PER_POOL);
  const labelsFor = (targets: Targets): Label[] =>
    demands
      .flatMap((demand) => targetsWhere(demand, targets, (limit) => isBelow(limit, demand.needed)).limits)
      .flatMap((limit) => candidates(limit).find(isAllTooSmall) ?? [])
      .sort((a, b) => (a.key === b.key ? (a.value < b.value ? -1 : 1) : a.key < b.key ? -1 : 1));

  // Existing nodes come first, in case there are more than MAX_EXCLUDED_VALUES.
  const ranked = [...labelsFor({ ...tooSmall, pools: [] }), ...labelsFor(tooSmall)];
  const distinct = [...new Map(ranked.map((label) => [`${label.key}=${label.value}`, label])).values()];
  const alreadyExcluded = recordedExclusions(pod).flatMap(({ values }) => values).length;
  const labels = distinct.slice(0, Math.max(MAX_EXCLUDED_VALUES - alreadyExcluded, 0));
  const exclusions = [...new Set(labels.map(({ key }) => key))].map((key) => ({
    key,
    values: labels.flatMap((label) => (label.key === key ? label.value : [])).sort(),
  }));
  if (!staysSatisfiable(pod, exclusions)) return { exclusions: [], remaining: tooSmall };
  const obstacle = whyMinValuesForbid(exclusions, fit, tooSmall);
  if (obstacle) return { exclusions: [], remaining: tooSmall, obstacle };

  const nodes = tooSmall.nodes.without(union(labels.map(({ key, value }) => view.nodes.labelled(key, value))));
  const pools = tooSmall.pools.filter((pool) =>
    exclusions.every((each) => valueMatches(asRequirement(each), getOwn(pool.labels, each.key))),
  );
  return { exclusions, remaining: { nodes, pools } };
}

/** Never a hostname: Karpenter will not provision for a pod that mentions one. */
function candidates({ instanceType, selector = {} }: Limit): Label[] {
  const selected = Object.entries(selector).flatMap(([key, value]) => (isNodeScopedKey(key) ? [] : { key, value }));
  const ofType = instanceType ? [instanceType] : [];
  // Prefer a selector of one label: it matches exactly the limit's nodes, future ones included.
  return Object.keys(selector).length === 1 ? [...selected, ...ofType] : [...ofType, ...selected];
}

/** False if the pod itself requires the excluded values, counting on a pool to add a larger node that has them. */
function staysSatisfiable(pod: Pod, exclusions: Exclusion[]): boolean {
  const selector = labelRequirements(pod.spec.nodeSelector ?? {});
  return (requiredTerms(pod) ?? [{}]).some(({ matchExpressions = [] }) =>
    exclusions.every((exclusion) =>
      canAllHold([...selector, ...matchExpressions, asRequirement(exclusion)].filter((r) => r.key === exclusion.key)),
    ),
  );
}

/** Karpenter adds no node at all for a pod that leaves a NodePool fewer values of a key than its `minValues`. */
function whyMinValuesForbid(
  exclusions: Exclusion[],
  { demands, possible }: Fit,
  tooSmall: Targets,
): string | undefined {
  const onType = constraintsOnType([[{ matchExpressions: exclusions.map(asRequirement) }]]);
  if (onType.length === 0) return undefined;
  const withMinValues = [...possible.pools, ...tooSmall.pools].filter(({ minValues }) => minValues?.length);
  for (const parts of groupBy(withMinValues, ({ name }) => name)) {
    const [first] = parts;
    if (!possible.pools.includes(first)) continue;
    const types = parts.map((part) => demands.map(({ driver }) => typesOf(part, driver)).find(Boolean));
    const left = types.flatMap((each) => each ?? []).filter((type) => typeCouldMeet(onType, type));
    const broken = first.minValues?.find(
      ({ key, count }) => isTypeKey(key) && new Set(left.map((type) => labelOfType(type, key))).size < count,
    );
    if (broken) {
      return `Excluding those would take NodePool ${clip(first.name)} below its minValues of ${broken.count}: lower that, or give it more large types.`;
    }
  }
  return undefined;
}
