import { describePool } from '../../placement/index.js';
import { byName } from '../../util.js';
import type { NodeGroup } from '../../view/index.js';
import { count, named, shorten, VOLUMES_FIELD } from '../kit.js';
import { RECORD, type Finding, type Subject } from './declarations.js';
import { describeDemands, describeTargets, hasOnlyUncertainPools, isNowhere, targetsWhere } from './fit.js';
import type { Demand, Fit, LimitTest, Targets } from './fit.js';
import { describeLimit, documentedLimit, isBelow, largestOf, type Limit } from './limits.js';

type Warning = Pick<Finding, 'id' | 'text' | 'remedy'> | undefined;

/** Warnings about targets that count as large enough, but may not be. */
export function checkUncertainLimits(subject: Subject, fit: Fit): (Finding | undefined)[] {
  // Each warning below is about a pool, or about a limit that is unknown, outdated or above the catalog's.
  const isPlain = ({ value }: NodeGroup<Limit>): boolean =>
    value.max !== undefined && !value.hint && value.outdatedCap === undefined;
  if (fit.possible.pools.length === 0 && fit.demands.every(({ onNodes }) => [...onNodes.groups].every(isPlain)))
    return [];
  const wasSteered = RECORD.read(subject.pod)?.excluded !== undefined;
  return fit.demands.map((demand) => {
    const exceedsSome =
      wasSteered || !isNowhere(targetsWhere(demand, fit.tooSmall, (limit) => isBelow(limit, demand.needed)));
    const mayBeTooSmall = (limit: Limit): boolean => exceedsSome || exceedsHint(limit, demand);
    const doubt =
      unseenPool(demand, fit, mayBeTooSmall) ??
      outdatedCap(demand, fit) ??
      aboveCatalog(demand, fit) ??
      openPool(demand, fit, mayBeTooSmall) ??
      unknownLimit(demand, fit, mayBeTooSmall);
    return doubt && { ...doubt, about: demand.driver, field: VOLUMES_FIELD };
  });
}

function exceedsHint({ hint, max, unreadFigure = Infinity }: Limit, { needed }: Demand): boolean {
  return (hint !== undefined && hint.max < needed) || (max === undefined && unreadFigure < needed);
}

function largestHint(limits: Limit[]): number {
  return Math.max(...limits.map(({ hint }) => hint?.max ?? 0));
}

function outdatedCap(demand: Demand, { possible }: Fit): Warning {
  const targets = targetsWhere(demand, possible, ({ outdatedCap = Infinity }) => outdatedCap < demand.needed);
  if (isNowhere(targets)) return undefined;
  const cap = Math.max(...targets.limits.map(({ outdatedCap = 0 }) => outdatedCap));
  return {
    id: 'attach-limit/outdated-cap',
    text: `needs ${count(demand.needed, 'volume')} on one node, but the scheduler still sees Stowage's earlier cap of ${cap} on ${describeTargets(targets)}.`,
    remedy: `If the cap stays, restart the node pods of ${demand.driver} there.`,
  };
}

function aboveCatalog(demand: Demand, { possible }: Fit): Warning {
  const isReported = ({ origin }: Limit): boolean => origin === 'CSINode' || origin === 'Node';
  const targets = targetsWhere(
    demand,
    possible,
    (limit) => isReported(limit) && (documentedLimit(limit) ?? Infinity) < demand.needed,
  );
  if (isNowhere(targets)) return undefined;
  return {
    id: 'attach-limit/above-catalog',
    text: `needs ${describeDemands([demand])} on one node. The limit on ${describeTargets(targets)} is ${describeLimit(largestOf(targets.limits))}, but the catalog says ${largestHint(targets.limits)}.`,
    remedy: 'Declare the true limit under `limits`.',
  };
}

function unseenPool(demand: Demand, { possible }: Fit, mayBeTooSmall: LimitTest): Warning {
  const [first] = hasOnlyUncertainPools(possible)
    ? targetsWhere(demand, possible, mayBeTooSmall).pools.sort(byName)
    : [];
  if (!first) return undefined;
  const others = possible.pools.some(({ name }) => name !== first.name) ? ', or another pool,' : '';
  const pool = shorten(describePool(first), 100);
  const waits = {
    unseen: `unless ${pool}${others} brings a larger one`,
    'not ready': `until ${pool}, which is not ready,${others.slice(1)} brings a larger one`,
    starting: `for the nodes that ${pool}${others} is starting`,
  };
  return {
    id: 'attach-limit/unseen-pool',
    text: `needs ${describeDemands([demand])} on one node, and no node that it can run on takes that many.`,
    remedy: `It will wait ${waits[first.doubt ?? 'unseen']}. If none is large enough, use fewer claims.`,
  };
}

function openPool(demand: Demand, { possible }: Fit, mayBeTooSmall: LimitTest): Warning {
  const mayBeSmall = ({ origin, least = origin === 'largest' ? 0 : Infinity }: Limit): boolean => least < demand.needed;
  const pools = targetsWhere(demand, seen(possible), (limit) => mayBeSmall(limit) && mayBeTooSmall(limit)).pools;
  const [first] = pools;
  if (!first) return undefined;
  const names = pools.flatMap(({ name, noun, isPrivate }) => (noun === first.noun && !isPrivate ? name : []));
  return {
    id: 'attach-limit/open-pool',
    text: `needs ${describeDemands([demand])} on one node, and ${names.length > 0 ? named(first.noun, names) : describePool(first)} may bring a node that takes fewer.`,
    remedy: `Require instance types that are large enough, in the pod or the ${first.noun}.`,
  };
}

function seen({ nodes, pools }: Targets): Targets {
  return { nodes, pools: pools.filter(({ doubt }) => doubt === undefined) };
}

function unknownLimit(demand: Demand, { possible }: Fit, mayBeTooSmall: LimitTest): Warning {
  const targets = targetsWhere(demand, seen(possible), (limit) => limit.max === undefined && mayBeTooSmall(limit));
  if (isNowhere(targets)) return undefined;
  const hint = largestHint(targets.limits);
  const unread = Math.max(...targets.limits.map(({ unreadFigure = 0 }) => unreadFigure));
  const suggestion =
    unread > 0 ? ` (attachable-volumes suggests ${unread})` : hint > 0 ? ` (the catalog suggests ${hint})` : '';
  return {
    id: 'attach-limit/unknown-limit',
    text: `needs ${describeDemands([demand])} on one node, and the limit of ${describeTargets(targets)} that it can run on is unknown${suggestion}.`,
    remedy: 'Check that the driver runs there, or declare the limit under `limits`.',
  };
}
