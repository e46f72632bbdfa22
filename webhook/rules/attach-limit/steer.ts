import { union } from '../../cluster/nodes/node-index.js';
import { withPatched } from '../../cluster/patched.js';
import { controllerOf } from '../../cluster/records/pod.js';
import { addedRequirements, conjoin, isGated, requiredTerms, spreadsWithMinDomains } from '../affinity.js';
import { takesSpareAffinity, withRequiredTerms } from '../affinity.js';
import type { Finding, Mutation, Subject } from '../rule.js';
import { someOf } from '../wording.js';
import { shortfallsIn } from './exceeded.js';
import { asRequirement, planExclusions, recordedExclusions } from './exclusions.js';
import { assessFit, countPlaces, demandsOf, describeDemands, describePlaces, isNowhere } from './fit.js';
import { nodesTooSmallFor, placesWhere, type Fit, type Places } from './fit.js';
import { describeLimit } from './limits.js';
import { allPools } from './pools.js';

/** Keeps a pod off the targets that are too small for it. Anyone can forge the record, so it takes nothing back. */
export function mutate(subject: Subject): Mutation | undefined {
  const { pod, view, config } = subject;
  const demands = demandsOf(subject);
  const fitsEveryNode = demands.every((demand) => nodesTooSmallFor(demand).isEmpty);
  if ((fitsEveryNode && allPools(view, config).length === 0) || whyNotSteerable(subject)) return undefined;
  const fit = assessFit(subject, demands);
  if (!fit || isNowhere(fit.possible)) return undefined;
  const tooSmall = takesSpareAffinity(pod) ? fit.tooSmall : overlooked(fit);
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
  return {
    id: 'attach-limit/steered',
    pod: withPatched(withRequiredTerms(pod, terms), { 'attach-limit': { note: text, excluded } }),
    text,
  };
}

/** Warns of the too-small targets that steering does not, or would not, keep the pod from. */
export function checkUnsteered(subject: Subject, fit: Fit): Finding | undefined {
  // A DaemonSet has a pod for each node, whatever the scheduler avoids.
  const tooSmall = controllerOf(subject.pod)?.kind === 'DaemonSet' ? fit.tooSmall : overlooked(fit);
  if (isNowhere(tooSmall)) return undefined;
  const obstacle = whyNotSteerable(subject);
  // With no target that is known to be larger there is none to select, and another finding says what is in doubt.
  const hasLarger = fit.demands.every(
    (demand) => !isNowhere(placesWhere(demand, fit.possible, ({ max }) => max !== undefined)),
  );
  if (!hasLarger && !obstacle) return undefined;
  const [shortfall] = shortfallsIn(fit.demands, obstacle ? tooSmall : planExclusions(subject, fit, tooSmall).remaining);
  if (!shortfall) return undefined;
  const { demand, places, largest } = shortfall;
  return {
    id: 'attach-limit/some-too-small',
    text: `needs ${describeDemands([demand])} on one node, but ${describePlaces(places)} that it can run on ${countPlaces(places) === 1 ? 'takes' : 'take'} at most ${describeLimit(largest)}.`,
    remedy: obstacle ?? 'Select the larger nodes by a label.',
  };
}

/** The targets that are too small, without those that the scheduler avoids by itself. */
function overlooked({ demands, tooSmall }: Fit): Places {
  const avoided = demands.map(
    (demand) => placesWhere(demand, tooSmall, ({ schedulerSees = Infinity }) => schedulerSees < demand.needed).nodes,
  );
  return { ...tooSmall, nodes: tooSmall.nodes.without(union(avoided)) };
}

function whyNotSteerable({ pod }: Subject): string | undefined {
  if (controllerOf(pod)?.kind === 'DaemonSet') return "The DaemonSet's pods there cannot start.";
  if (isGated(pod)) return 'A gated pod is not steered: select the larger nodes before its gates are lifted.';
  return spreadsWithMinDomains(pod) ? 'Excluding those could break its minDomains.' : undefined;
}
