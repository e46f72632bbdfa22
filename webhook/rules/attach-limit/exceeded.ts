import { isTemporaryTaint, ownConstraints, repels } from '../../kube/index.js';
import { narrowPools, tolerationsOf, unverifiedPool } from '../../placement/index.js';
import { kindsBehindTargets, volumeConstraints } from '../../placement/targets.js';
import { byName } from '../../util.js';
import { CSI_NODES } from '../../view/index.js';
import { clip, sentenceList, VOLUMES_FIELD } from '../kit.js';
import type { Finding, Subject } from './declarations.js';
import { countTargets, describeDemands, describeTargets, isNowhere, targetsWhere, withKnownLimits } from './fit.js';
import type { Demand, Fit, Targets } from './fit.js';
import { describeLimit, isBelow, isDeclared, largestOf, type Limit } from './limits.js';

const RAISE_THE_LIMIT = 'or raise the declared limit if the nodes take more.';
const FIND_A_LARGER_NODE = 'allow a larger instance type, or list a larger node group under `pools`.';

/** A demand that some targets cannot meet. */
export interface Shortfall {
  demand: Demand;
  targets: Targets;
  largest: Limit;
}

export function shortfallsIn(demands: readonly Demand[], among: Targets): Shortfall[] {
  return demands.flatMap((demand) => {
    const targets = targetsWhere(demand, among, (limit) => isBelow(limit, demand.needed));
    return isNowhere(targets) ? [] : { demand, targets, largest: largestOf(targets.limits) };
  });
}

/** Denies a pod that alone exceeds a limit on every target. Only warns if an unverified autoscaler may fit it. */
export function exceeded(subject: Subject, fit: Fit): Finding | undefined {
  const { demands, placement, tooSmall, possible, notTooSmall } = fit;
  if (isNowhere(tooSmall) || !isNowhere(possible) || placement.unlabelled.intersects(notTooSmall)) return undefined;
  const shortfalls = shortfallsIn(demands, tooSmall);
  if (mayFitUnverifiedPool(subject, fit)) {
    return {
      id: 'attach-limit/unseen-pool',
      text: `needs ${describeDemands(shortfalls.map(({ demand }) => demand))} on one node, and no node that it can run on takes that many.`,
      remedy:
        'It will wait unless an autoscaler brings a larger one. The cluster has signs of one that Stowage cannot verify: see `clusterAutoscaler.status`.',
      field: VOLUMES_FIELD,
    };
  }
  const everywhere = shortfalls.find(
    ({ targets }) => targets.nodes.size === tooSmall.nodes.size && targets.pools.length === tooSmall.pools.length,
  );
  const causes = everywhere ? [everywhere] : shortfalls;
  const isOne = countTargets(tooSmall) === 1;
  const allTargets = `the ${isOne ? describeTargets(tooSmall).replace('1', 'only') : describeTargets(tooSmall)} it can run on`;
  const needs = `needs ${describeDemands(causes.map(({ demand }) => demand))} on one node, but`;
  const perDriver = ({ demand, largest }: Shortfall): string => `${describeLimit(largest)} of ${demand.driver}`;
  const coversEveryNode = ({ largest }: Shortfall): boolean =>
    isDeclared(largest) && Object.keys(largest.selector ?? {}).length === 0;
  const otherRemedies = causes.every(coversEveryNode) ? RAISE_THE_LIMIT : FIND_A_LARGER_NODE;
  return {
    id: 'attach-limit/exceeded',
    text: everywhere
      ? `${needs} ${allTargets} ${isOne ? 'takes' : 'take'} at most ${describeLimit(everywhere.largest)}.`
      : `${needs} each of ${allTargets} falls short of one: they take at most ${sentenceList(causes.map(perDriver))}.`,
    remedy: `Use ${everywhere ? `${everywhere.largest.max ?? 0} or ` : ''}fewer claims, ${tolerateLargerNode(subject, fit) ?? otherRemedies}`,
    field: VOLUMES_FIELD,
    // A CSINode can only lower a declared limit.
    restsOn: [...kindsBehindTargets(subject), ...(causes.every(coversEveryNode) ? [] : [CSI_NODES])],
    restsOnLabels: !notTooSmall.isEmpty,
    about: causes.map(({ demand }) => demand.driver).join(),
  };
}

function mayFitUnverifiedPool(subject: Subject, { demands }: Fit): boolean {
  const pool = subject.pod.spec.nodeName ? undefined : unverifiedPool(subject.view, subject.config);
  const constraints = [...ownConstraints(subject.pod), ...volumeConstraints(subject).keys()];
  return narrowPools(pool ? [pool] : [], constraints, subject.view).some((each) =>
    demands.every(({ onPool, needed }) => !isBelow(onPool(each), needed)),
  );
}

/** A remedy that names a node that is known to be large enough, and that only a taint keeps the pod from. */
function tolerateLargerNode(subject: Subject, { demands, placement, notTooSmall }: Fit): string | undefined {
  const closed = withKnownLimits(demands, placement.reachable.without(placement.driverless).and(notTooSmall));
  const [node] = [...subject.view.nodes.each(closed)].sort(byName);
  const tolerations = tolerationsOf(subject);
  const taint = node?.taints.find((each) => !isTemporaryTaint(each.key) && repels(each, tolerations));
  if (!node || !taint) return undefined;
  const written = `${clip(taint.key)}${taint.value ? `=${clip(taint.value)}` : ''}:${taint.effect}`;
  return `or tolerate ${written}: node ${clip(node.name)} has that taint, and is large enough.`;
}
