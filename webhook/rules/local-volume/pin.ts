import { conductOf } from '../../cluster/controllers.js';
import { schedulerIgnores } from '../../cluster/local-volumes.js';
import { isEmptyTerm, namesNodes } from '../../cluster/nodes/selectors.js';
import { readPatched, withPatched, type PinRecord } from '../../cluster/patched.js';
import { controllerOf } from '../../cluster/records/pod.js';
import type { Pod } from '../../cluster/schema/pod.js';
import { own } from '../../shape.js';
import { addedRequirements, carries, filterTerm, merge, requiredTerms, sameTerms } from '../affinity.js';
import { takesSpareAffinity, withoutRequirements, withRequiredTerms } from '../affinity.js';
import { repellingNodes } from '../availability.js';
import type { Mutation, Subject } from '../rule.js';
import { findConflict, findMismatch } from './conflict.js';
import { describeClaims, describeHome, findHomes, reachOf, type Home } from './homes.js';
import { isSingleNodePin, pinTerms } from './pin-terms.js';

const KARPENTER_LABELS = ['karpenter.sh/nodepool', 'karpenter.sh/provisioner-name'];
/** Its affinity controller recreates a PersistentVolume whenever a replica moves. */
const LINSTOR = 'linstor.csi.linbit.com';

export function mutate(subject: Subject): Mutation | undefined {
  const homes = findHomes(subject.volumes, subject.view.nodes);
  const record = ownRecord(subject);
  const pod = record && withoutImpossiblePin(subject, record);
  if (!pod) return pin(subject, homes, record);

  const text = 'removed an earlier pin, with which the pod could not reach its volumes.';
  return pin({ ...subject, pod }, homes) ?? { id: 'local-volume/unpinned', pod, text, restsOnClaims: true };
}

/** Whether nothing but a pin would keep the pod with its volumes. Every scheduler is taken to check volumes. */
export function needsPin(pod: Pod, homes: Home[]): boolean {
  return !pod.spec.nodeName && homes.some(({ volume }) => schedulerIgnores(volume));
}

function pin(subject: Subject, homes: Home[], earlier?: PinRecord): Mutation | undefined {
  const { pod, view } = subject;
  const [first] = homes;
  if (!first || !(needsPin(pod, homes) ? !findConflict(subject, homes) : isSafeToPin(subject, homes))) return undefined;
  const before = requiredTerms(pod);
  const terms = pinTerms(before, homes, view.nodes);
  if (!terms || sameTerms(before, terms)) return undefined;

  const text = `pinned to ${describeHome(first, view.nodes)}, for the local volume of ${describeClaims(homes)}.`;
  const record = {
    note: text,
    claims: homes.map(({ claimName, volume }) => ({ claim: claimName, volume: volume.name })),
    added: merge(earlier?.added ?? {}, addedRequirements(before, terms)),
  };
  // The evictor takes a record that equals its template's for a copy, so a fresh one has to differ.
  if (readPatched(pod)?.['local-volume']) record.note += ' This replaces the record that the pod came with.';
  return {
    id: 'local-volume/pinned',
    pod: withPatched(withRequiredTerms(pod, terms), { 'local-volume': record }),
    text,
    restsOnClaims: true,
  };
}

/** A pin that only repeats the scheduler's check goes stale if the volume moves while the pod waits. */
function isSafeToPin(subject: Subject, homes: Home[]): boolean {
  const { pod, view, config } = subject;
  if (config.localVolume.pin === 'when-needed' || pod.spec.nodeName || !takesSpareAffinity(pod)) return false;
  const controller = controllerOf(pod);
  if (controller ? !conductOf(controller).replacesEvicted : mayWaitForAMove(subject)) return false;

  const terms = pinTerms(undefined, homes, view.nodes) ?? [];
  const singleNodePins = terms.map((term) => filterTerm(term, (each) => isSingleNodePin(each, view.nodes)));
  const { tainted, cordoned, notReady } = repellingNodes(subject);
  const reach = reachOf(subject.volumes, view.nodes);
  const isAvailable = !reach.without(tainted.or(cordoned).or(notReady)).isEmpty;
  // Karpenter will not provision for a pod with hostname affinity, so it could never replace such a node.
  const isLasting = ({ nodes }: Home): boolean =>
    [...view.nodes.each(nodes)].every(({ labels }) => !KARPENTER_LABELS.some((key) => own(labels, key)));
  return isAvailable && sameTerms(terms, singleNodePins) && homes.every(isLasting) && !findMismatch(subject, homes);
}

/** Nothing replaces a bare pod, so it is pinned only if it looks set to be placed at once, on a volume that stays. */
function mayWaitForAMove({ pod, volumes }: Subject): boolean {
  const { podAffinity, podAntiAffinity } = pod.spec.affinity ?? {};
  return (
    [podAffinity, podAntiAffinity].some((each) => each?.requiredDuringSchedulingIgnoredDuringExecution?.length) ||
    volumes.some(
      ({ claimName, claim, volume, disk }) =>
        disk?.driver === LINSTOR || (claimName !== undefined && (!volume || claim?.isTerminating)),
    )
  );
}

/** Anyone can write the record, so it counts only if it names the pod's own claims and the pod has the pin. */
function ownRecord({ pod, volumes }: Subject): PinRecord | undefined {
  const record = readPatched(pod)?.['local-volume'];
  if (!record || record.claims.length === 0) return undefined;
  const claimNames = new Set(volumes.map(({ claimName }) => claimName));
  const isOwn = record.claims.every(({ claim }) => claimNames.has(claim));
  return isOwn && carries(requiredTerms(pod) ?? [], record.added) ? record : undefined;
}

/**
 * A restored pod without its old pin, if none of the nodes that it names can reach its volumes. The pod's other rules
 * have no say: a forger could write one that nothing meets.
 */
function withoutImpossiblePin({ pod, volumes, view: { nodes } }: Subject, { added }: PinRecord): Pod | undefined {
  const terms = requiredTerms(pod) ?? [];
  const naming = terms.filter((term) => !isEmptyTerm(term)).map((term) => filterTerm(term, namesNodes));
  if (naming.some(isEmptyTerm) || nodes.matching(naming).intersects(reachOf(volumes, nodes))) return undefined;
  // The volume's own node is away for now, and the pin is still right.
  if (sameTerms(terms, pinTerms(terms, findHomes(volumes, nodes), nodes))) return undefined;
  const pins = filterTerm(added, (requirement) => isSingleNodePin(requirement, nodes));
  if (isEmptyTerm(pins)) return undefined;
  return withPatched(withRequiredTerms(pod, withoutRequirements(terms, pins)), { 'local-volume': undefined });
}
