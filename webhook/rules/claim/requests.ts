// Claims that have no volume yet, and how the PersistentVolume controller matches them with volumes that exist.
import { spend } from '../../budget.js';
import { allMatch, objectKey, type PodVolume } from '../../kube/index.js';
import type { Placement } from '../../placement/index.js';
import { CLAIMS, VOLUMES, type Backing, type Claim, type View, type Volume } from '../../view/index.js';
import type { Finding } from './declarations.js';

export interface Request extends Backing {
  claim: Claim;
  entry?: PodVolume;
  isPlanned?: boolean;
  /** How many such claims there will be: one for each new pod, if it comes from a template. */
  copies: number;
}

export interface Requests {
  claims: readonly Request[];
  view: View;
  /** The placement of the pod that uses them, unless it bypasses the scheduler. */
  placement?: () => Placement;
  /** Where a finding about these claims points. `field` is the one at fault in a claim's spec. */
  locate: (claims: string[], field?: string) => Pick<Finding, 'field' | 'evidence'>;
}

export function isUnbound<B extends Backing>(backing: B): backing is B & { claim: Claim } {
  return backing.claim !== undefined && backing.claim.volumeName === undefined && !backing.claim.isTerminating;
}

/** The free volumes that the claim could take, but no more than `most`. */
export function freeVolumesFor({ claim, storageClass }: Request, { view, placement }: Requests, most = 1): Volume[] {
  // Only the scheduler looks at a volume's nodes, and a view with no nodes says nothing of them.
  const nodes = storageClass?.waitsForConsumer && view.nodes.size > 0 ? placement : undefined;
  const isInReach = ({ affinity }: Volume): boolean =>
    !nodes || !affinity || view.nodes.matching(affinity).intersects(nodes().nodes);
  const found: Volume[] = [];
  for (const volume of view.where(VOLUMES, 'availableInClass', storageClass?.name ?? claim.className ?? '')) {
    spend(0.25);
    if (suits(volume, claim) && isInReach(volume) && found.push(volume) >= most) break;
  }
  return found;
}

function suits({ bytes, isBlock, accessModes, offer }: Volume, claim: Claim): boolean {
  if (bytes < claim.bytes || isBlock !== claim.isBlock) return false;
  if (!claim.accessModes.every((mode) => accessModes.includes(mode))) return false;
  const { labels = [], attributesClass = '' } = claim.wants ?? {};
  return (
    !offer?.details || (offer.details.attributesClass === attributesClass && allMatch(labels, offer.details.labels))
  );
}

/**
 * How many of the request's copies have a volume reserved by `claimRef`. This scans every volume, since a volume is
 * marked as bound a moment before its claim is. So call it only before a warning.
 */
export function countKeptFor({ claim, isPlanned }: Request, view: View): number {
  const key = objectKey(claim);
  const ofAnyOrdinal = isPlanned ? key.replace(/\d+$/, '') : key;
  let kept = 0;
  for (const { claimKey, bytes } of view.all(VOLUMES)) {
    spend(0.02);
    if (!claimKey?.startsWith(ofAnyOrdinal) || bytes < claim.bytes) continue;
    if (
      claimKey === key ||
      (isPlanned && /^\d+$/.test(claimKey.slice(ofAnyOrdinal.length)) && !view.get(CLAIMS, claimKey))
    )
      kept++;
  }
  return kept;
}

/** Whether a volume that exists will do, so that nothing has to be provisioned. */
export function hasVolume(request: Request, requests: Requests): boolean {
  return freeVolumesFor(request, requests).length > 0 || countKeptFor(request, requests.view) > 0;
}
