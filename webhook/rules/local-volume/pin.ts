import { schedulerIgnores } from '../../cluster/local-volumes.js';
import { readPatched, withPatched, type PinRecord } from '../../cluster/patched.js';
import { controllerOf } from '../../cluster/records/pod.js';
import type { Pod } from '../../cluster/schema/pod.js';
import { own } from '../../shape.js';
import { addedRequirements, filterTerm, requiredTerms, sameTerms, spreadsWithMinDomains } from '../affinity.js';
import { usesStockScheduler, withoutRequirements, withRequiredTerms } from '../affinity.js';
import type { Mutation, Subject } from '../rule.js';
import { findConflict } from './conflict.js';
import { describeClaims, describeHome, findHomes, type Home } from './homes.js';
import { isSingleNodePin, pinTerms } from './pin-terms.js';

const KARPENTER_LABELS = ['karpenter.sh/nodepool', 'karpenter.sh/provisioner-name'];

export function mutate(subject: Subject): Mutation | undefined {
  const homes = findHomes(subject.volumes, subject.view.nodes);
  const record = readPatched(subject.pod)?.['local-volume'];
  if (!record) return pin(subject, homes);
  if (stillHolds(record, subject, homes)) return undefined;

  // The pod was restored or copied with a pin for other volumes than it has now.
  const pod = unpin(subject, record);
  const text = 'removed an earlier pin: its claims no longer have the same local volumes.';
  return pin({ ...subject, pod }, homes) ?? { id: 'local-volume/unpinned', pod, text, restsOnClaims: true };
}

/** Whether nothing but a pin would keep the pod with its volumes. */
export function needsPin(pod: Pod, homes: Home[]): boolean {
  if (pod.spec.nodeName || homes.length === 0) return false;
  return !usesStockScheduler(pod) || homes.some(({ volume }) => schedulerIgnores(volume));
}

function pin(subject: Subject, homes: Home[]): Mutation | undefined {
  const { pod, view } = subject;
  const [first] = homes;
  if (!first || !(needsPin(pod, homes) || isSafeToPin(subject, homes)) || findConflict(subject, homes))
    return undefined;
  const before = requiredTerms(pod);
  const terms = pinTerms(before, homes, view.nodes);
  if (!terms || sameTerms(before, terms)) return undefined;

  const claims = claimsOf(homes);
  const text = `pinned to ${describeHome(first, view.nodes)}, for the local volume of ${describeClaims(homes)}.`;
  const record = { note: text, claims, added: addedRequirements(before, terms) };
  return {
    id: 'local-volume/pinned',
    pod: withPatched(withRequiredTerms(pod, terms), { 'local-volume': record }),
    text,
    restsOnClaims: true,
  };
}

/** A pin that only repeats the scheduler's own check is left out wherever it could do harm. */
function isSafeToPin({ pod, view: { nodes }, config }: Subject, homes: Home[]): boolean {
  if (config.localVolume.pin === 'when-needed' || pod.spec.nodeName || spreadsWithMinDomains(pod)) return false;
  // Evicting a Job's pod, as a stale pin calls for, counts against its backoffLimit.
  if (controllerOf(pod)?.kind === 'Job') return false;
  const terms = pinTerms(undefined, homes, nodes) ?? [];
  const canBeTakenBack = sameTerms(
    terms,
    terms.map((term) => filterTerm(term, (requirement) => isSingleNodePin(requirement, nodes))),
  );
  // Karpenter will not provision for a pod with hostname affinity, so it could never replace such a node.
  const isLasting = ({ nodes: at }: Home): boolean =>
    !at.isEmpty && [...nodes.each(at)].every(({ labels }) => !KARPENTER_LABELS.some((key) => own(labels, key)));
  return canBeTakenBack && homes.every(isLasting);
}

function stillHolds(record: PinRecord, { pod, view }: Subject, homes: Home[]): boolean {
  const terms = requiredTerms(pod);
  if (!terms || JSON.stringify(record.claims) !== JSON.stringify(claimsOf(homes))) return false;
  return sameTerms(terms, pinTerms(terms, homes, view.nodes));
}

function unpin({ pod, view }: Subject, { added }: PinRecord): Pod {
  const pins = filterTerm(added, (requirement) => isSingleNodePin(requirement, view.nodes));
  const terms = withoutRequirements(requiredTerms(pod), pins);
  return withPatched(withRequiredTerms(pod, terms), { 'local-volume': undefined });
}

function claimsOf(homes: Home[]): PinRecord['claims'] {
  return homes.map(({ claimName, volume }) => ({ claim: claimName, volume: volume.name }));
}
