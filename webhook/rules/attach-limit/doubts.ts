import { readPatched } from '../../cluster/patched.js';
import type { Finding, Subject } from '../rule.js';
import { count, named } from '../wording.js';
import { describeDemands, describePlaces, isNowhere, placesWhere, type Demand, type Fit } from './fit.js';
import { describeLimit, isBelow, largestOf, type Limit } from './limits.js';

/** Warnings about targets that count as large enough, but may not be. */
export function findDoubts(subject: Subject, fit: Fit): (Finding | undefined)[] {
  const wasSteered = readPatched(subject.pod)?.['attach-limit'] !== undefined;
  return fit.demands.map((demand) => {
    const exceedsSome =
      wasSteered || !isNowhere(placesWhere(demand, fit.tooSmall, (limit) => isBelow(limit, demand.needed)));
    const isDoubtful = (limit: Limit): boolean => exceedsSome || exceedsHint(limit, demand);
    return (
      outdatedCap(demand, fit) ??
      aboveCatalog(demand, fit) ??
      openPool(demand, fit, isDoubtful) ??
      unknownLimit(demand, fit, isDoubtful)
    );
  });
}

function exceedsHint({ hint, max, unreadFigure = Infinity }: Limit, { needed }: Demand): boolean {
  return (hint !== undefined && hint.max < needed) || (max === undefined && unreadFigure < needed);
}

function largestHint(limits: Limit[]): number {
  return Math.max(...limits.map(({ hint }) => hint?.max ?? 0));
}

function outdatedCap(demand: Demand, { possible }: Fit): Finding | undefined {
  const places = placesWhere(demand, possible, ({ outdatedCap = Infinity }) => outdatedCap < demand.needed);
  if (isNowhere(places)) return undefined;
  const cap = Math.max(...places.limits.map(({ outdatedCap = 0 }) => outdatedCap));
  return {
    id: 'attach-limit/outdated-cap',
    text: `needs ${count(demand.needed, 'volume')} on one node, but the scheduler still sees Stowage's earlier cap of ${cap} on ${describePlaces(places)}.`,
    remedy: `Restart the node pods of ${demand.driver} there, if it stays.`,
  };
}

function aboveCatalog(demand: Demand, { possible }: Fit): Finding | undefined {
  const isReported = ({ origin }: Limit): boolean => origin === 'CSINode' || origin === 'Node';
  const places = placesWhere(demand, possible, (limit) => isReported(limit) && exceedsHint(limit, demand));
  if (isNowhere(places)) return undefined;
  return {
    id: 'attach-limit/above-catalog',
    text: `needs ${describeDemands([demand])} on one node. The limit on ${describePlaces(places)} is ${describeLimit(largestOf(places.limits))}, but the catalog says ${largestHint(places.limits)}.`,
    remedy: 'Declare the true limit under `limits`.',
  };
}

function openPool(demand: Demand, { possible }: Fit, isDoubtful: (limit: Limit) => boolean): Finding | undefined {
  const { pools } = placesWhere(demand, possible, (limit) => limit.origin === 'largest' && isDoubtful(limit));
  if (pools.length === 0) return undefined;
  const names = pools.map(({ name }) => name);
  return {
    id: 'attach-limit/open-pool',
    text: `needs ${describeDemands([demand])} on one node, and ${named('NodePool', names)} may bring a node that takes fewer.`,
    remedy: 'Require instance types that are large enough, in the pod or the NodePool.',
  };
}

function unknownLimit(demand: Demand, { possible }: Fit, isDoubtful: (limit: Limit) => boolean): Finding | undefined {
  const places = placesWhere(demand, possible, (limit) => limit.max === undefined && isDoubtful(limit));
  if (isNowhere(places)) return undefined;
  const hint = largestHint(places.limits);
  const unread = Math.max(...places.limits.map(({ unreadFigure = 0 }) => unreadFigure));
  const suggestion =
    unread > 0 ? ` (attachable-volumes suggests ${unread})` : hint > 0 ? ` (the catalog suggests ${hint})` : '';
  return {
    id: 'attach-limit/unknown-limit',
    text: `needs ${describeDemands([demand])} on one node, and the limit of ${describePlaces(places)} that it can run on is unknown${suggestion}.`,
    remedy: 'Check that the driver runs there, or declare the limit under `limits`.',
  };
}
