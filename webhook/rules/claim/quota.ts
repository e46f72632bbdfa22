// Claims that the namespace's storage quota will refuse. For objects that exist, `stuck/quota` reads the refusal itself.
import {
  describeClaim,
  describeShortfall,
  inVolume,
  quotaShortfalls,
  type Check,
  type QuotaShortfall,
} from '../kit.js';
import type { Finding } from './declarations.js';
import { findDefaultClass, QUOTAS } from '../../view/index.js';

export const QUOTA: Check = {
  pod(subject) {
    const { view, namespace, toCreate, isStored } = subject;
    if (isStored || view.where(QUOTAS, 'namespace', namespace).size === 0) return undefined;
    const planned = subject.volumes.filter(({ isPlanned }) => isPlanned);
    const demands = planned.map(({ claim, storageClass }) => ({
      className: storageClass?.name ?? claim?.className,
      bytes: (claim?.bytes ?? 0) * toCreate,
      count: toCreate,
    }));
    const [[shortfall], [first]] = [quotaShortfalls(view, namespace, demands), planned];
    const what = toCreate * planned.length > 1 ? 'its new claims do' : `${describeClaim(first ?? {})} does`;
    return shortfall && first && { ...doesNotFit(what, shortfall), field: inVolume(subject, first).field };
  },
  claim({ claim }, { view, namespace, isStored }, old) {
    const className = claim.className ?? findDefaultClass(view)?.name;
    const demand = { className, bytes: claim.bytes - (old?.bytes ?? 0), count: old ? 0 : 1, isInView: true };
    const [shortfall] = isStored ? [] : quotaShortfalls(view, namespace, [demand]);
    const what = `${describeClaim({ claimName: claim.name })} does`;
    return (
      shortfall && { ...doesNotFit(what, shortfall), field: ['spec', 'resources'], evidence: { claims: [claim.name] } }
    );
  },
};

function doesNotFit(what: string, shortfall: QuotaShortfall): Omit<Finding, 'field'> {
  return {
    id: 'claim/quota',
    text: `${what} not fit: ${describeShortfall(shortfall)}.`,
    remedy: 'Ask for less, or have the quota raised.',
    restsOnClaims: true,
  };
}
