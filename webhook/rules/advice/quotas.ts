// Whether a namespace's storage quotas have room, and how to make some.
import { spend } from '../../budget.js';
import { exactQuantity } from '../../kube/index.js';
import { byName } from '../../util.js';
import { CLAIMS, findDefaultClass, QUOTAS, type View } from '../../view/index.js';
import { clip } from '../wording.js';
import { change, CHANGE, fill, type Step } from './commands.js';

/** What is asked for of one class: so many more bytes, in so many more claims. */
export interface StorageDemand {
  className?: string;
  bytes: number;
  count: number;
  /** The view's claims include it already. */
  isInView?: boolean;
}

export interface QuotaShortfall {
  quota: string;
  resource: string;
  hard: number;
  used: number;
  requested: number;
}

/** A quota's own count lags, and lacks the claims that are applied along with these, so the view's claims count too. */
export function quotaShortfalls(view: View, namespace: string, demands: readonly StorageDemand[]): QuotaShortfall[] {
  return [...view.where(QUOTAS, 'namespace', namespace)].sort(byName).flatMap(({ name, limits }) =>
    limits.flatMap(({ resource, hard, used: counted }) => {
      const className = /^(.*)\.storageclass\.storage\.k8s\.io\//.exec(resource)?.[1];
      const sum = (all: readonly StorageDemand[]): number =>
        all
          .filter((each) => className === undefined || className === each.className)
          .reduce((total, { bytes, count }) => total + (countsBytes(resource) ? bytes : count), 0);
      const requested = sum(demands);
      if (requested <= 0) return [];
      const used = Math.max(counted, sum(claimsIn(view, namespace)) - sum(demands.filter(({ isInView }) => isInView)));
      return used + requested > hard ? { quota: name, resource, hard, used, requested } : [];
    }),
  );
}

function claimsIn(view: View, namespace: string): StorageDemand[] {
  const [claims, defaultClass] = [view.where(CLAIMS, 'namespace', namespace), findDefaultClass(view)?.name];
  spend(claims.size / 16);
  return Array.from(claims, ({ className = defaultClass, bytes }) => ({ className, bytes, count: 1 }));
}

function countsBytes(resource: string): boolean {
  return resource.endsWith('requests.storage');
}

function amountOf(resource: string, amount: number): string {
  return countsBytes(resource) ? exactQuantity(amount) : String(amount);
}

/** "ResourceQuota storage allows 150Gi of requests.storage, with 100Gi in use and 100Gi more needed". */
export function describeShortfall({ quota, resource, hard, used, requested }: QuotaShortfall): string {
  const [allowed, inUse, needed] = [hard, used, requested].map((each) => amountOf(resource, each));
  return `ResourceQuota ${clip(quota)} allows ${allowed ?? ''} of ${clip(resource)}, with ${inUse ?? ''} in use and ${needed ?? ''} more needed`;
}

export function stepToRaise({ quota, resource, used, requested }: QuotaShortfall, namespace: string): Step {
  const amount = amountOf(resource, used + requested);
  return change(
    `Raise ${clip(resource)} in ResourceQuota ${clip(quota)} to ${amount}, or ask whoever owns that quota.`,
    fill(CHANGE.raiseQuota, { namespace, quota, patch: { json: { spec: { hard: { [resource]: amount } } } } }),
  );
}
