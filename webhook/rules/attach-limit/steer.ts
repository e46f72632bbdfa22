import { isInstanceTypeKey } from '../../cluster/nodes/selectors.js';
import { withPatched } from '../../cluster/patched.js';
import { controllerOf } from '../../cluster/records/pod.js';
import { addedRequirements, conjoin, requiredTerms, sameTerms, spreadsWithMinDomains } from '../affinity.js';
import { withoutRequirements, withRequiredTerms } from '../affinity.js';
import type { Finding, Mutation, Subject } from '../rule.js';
import { someOf } from '../wording.js';
import { shortfallsIn } from './exceeded.js';
import { asRequirement, planExclusions, recordedExclusions } from './exclusions.js';
import { assessFit, countPlaces, demandsOf, describeDemands, describePlaces, isNowhere } from './fit.js';
import { nodesTooSmallFor, type Fit } from './fit.js';
import { describeLimit } from './limits.js';
import { allPools } from './pools.js';

/** Keeps a pod off the targets that are too small for it. An earlier exclusion is worked out afresh. */
export function mutate(subject: Subject): Mutation | undefined {
  const { pod } = subject;
  const earlier = recordedExclusions(pod);
  // Anyone can forge the record, so it takes back nothing but instance types.
  const undone = earlier.filter(({ key }) => isInstanceTypeKey(key));
  const kept = earlier.filter(({ key }) => !isInstanceTypeKey(key));
  if (undone.length === 0) return steer(subject);

  const terms = withoutRequirements(requiredTerms(pod), { matchExpressions: undone.map(asRequirement) });
  const text = 'removed an earlier exclusion of instance types, which no longer applies.';
  const record = kept.length > 0 ? { note: text, excluded: kept } : undefined;
  const bare = withPatched(withRequiredTerms(pod, terms), { 'attach-limit': record });
  const mutation = steer({ ...subject, pod: bare }) ?? { id: 'attach-limit/steered', pod: bare, text };
  return sameTerms(requiredTerms(pod), requiredTerms(mutation.pod)) ? undefined : mutation;
}

function steer(subject: Subject): Mutation | undefined {
  const { pod, view, config } = subject;
  const demands = demandsOf(subject);
  const fitsEveryNode = demands.every((demand) => nodesTooSmallFor(demand).isEmpty);
  if ((fitsEveryNode && allPools(view, config).length === 0) || whyNotSteerable(subject)) return undefined;
  const fit = assessFit(subject, demands);
  if (!fit || isNowhere(fit.tooSmall) || isNowhere(fit.possible)) return undefined;
  const { exclusions } = planExclusions(subject, fit);
  const [shortfall] = shortfallsIn(demands, fit.tooSmall);
  if (exclusions.length === 0 || !shortfall) return undefined;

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
  if (isNowhere(fit.tooSmall)) return undefined;
  const obstacle = whyNotSteerable(subject);
  const [shortfall] = shortfallsIn(fit.demands, obstacle ? fit.tooSmall : planExclusions(subject, fit).remaining);
  if (!shortfall) return undefined;
  const { demand, places, largest } = shortfall;
  return {
    id: 'attach-limit/some-too-small',
    text: `needs ${describeDemands([demand])} on one node, but ${describePlaces(places)} that it can run on ${countPlaces(places) === 1 ? 'takes' : 'take'} at most ${describeLimit(largest)}.`,
    remedy: obstacle ?? 'Select the larger nodes by a label.',
  };
}

function whyNotSteerable({ pod }: Subject): string | undefined {
  if (controllerOf(pod)?.kind === 'DaemonSet') return "The DaemonSet's pods there cannot start.";
  return spreadsWithMinDomains(pod) ? 'Excluding those could break its minDomains.' : undefined;
}
