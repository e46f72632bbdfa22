import { addedRequirements, conjoin, distinctTerms, filterTerm, hasRequirements, merge } from '../../kube/affinity.js';
import { requiredTerms, sameTerms, withoutRequirements, withRequiredTerms } from '../../kube/affinity.js';
import { canAllHold, isEmptyTerm, namesNodes, requirementsOf } from '../../kube/index.js';
import type { Pod, Requirement, Term } from '../../kube/index.js';
import { AUTOSCALERS, repellingNodes, schedulableNow } from '../../placement/index.js';
import { namesSingleNodes, nodesReaching, schedulerIgnores, type Backing, type NodeIndex } from '../../view/index.js';
import { behaviourOf } from '../../workloads/index.js';
import { AFFINITY_FIELD, allowsRedundantAffinity, VOLUMES_FIELD } from '../kit.js';
import { findConflict, findMismatch } from './conflict.js';
import { RECORD, type Mutation, type PinRecord, type Subject } from './declarations.js';
import { describeClaims, describeLocation, findLocalClaims, staysOnItsNode, type LocalClaim } from './local-claims.js';

export function mutate(subject: Subject): Mutation | undefined {
  const locals = findLocalClaims(subject.volumes, subject.view.nodes);
  const found = RECORD.read(subject.pod);
  const record = found && isOwnRecord(found, subject.volumes, requiredTerms(subject.pod)) ? found : undefined;
  const pod = record && withoutImpossiblePin(subject, record);
  if (!pod) return pin(subject, locals, record);

  const text = 'removed an earlier pin, with which the pod could not reach its volumes.';
  const unpinned: Mutation = { id: 'local-volume/unpinned', pod, text, field: AFFINITY_FIELD, restsOnClaims: true };
  return pin({ ...subject, pod }, locals) ?? unpinned;
}

/** Whether only a pin would keep the pod with its volumes. Assumes that every scheduler checks volume affinity. */
export function needsPin(pod: Pod, locals: LocalClaim[]): boolean {
  return !pod.spec.nodeName && locals.some(({ volume }) => schedulerIgnores(volume));
}

function pin(subject: Subject, locals: LocalClaim[], earlier?: PinRecord): Mutation | undefined {
  const { pod, view } = subject;
  const [first] = locals;
  if (!first || !(needsPin(pod, locals) ? !findConflict(subject, locals) : isSafeToPin(subject, locals)))
    return undefined;
  const before = requiredTerms(pod);
  const terms = pinTerms(before, locals, view.nodes);
  if (!terms || sameTerms(before, terms)) return undefined;

  const text = `pinned to ${describeLocation(first, view.nodes)}, for the local volume of ${describeClaims(locals)}.`;
  const record = {
    note: text,
    claims: locals.map(({ claimName, volume }) => ({ claim: claimName, volume: volume.name })),
    added: merge(earlier?.added ?? {}, addedRequirements(before, terms)),
  };
  // The evictor treats a record that equals the template's as copied from it, so a new record has to differ.
  if (RECORD.read(pod)) record.note += ' This replaces the record that the pod came with.';
  const pinned = RECORD.write(withRequiredTerms(pod, terms), record);
  return { id: 'local-volume/pinned', pod: pinned, text, field: VOLUMES_FIELD, restsOnClaims: true };
}

/** A pin that only repeats the scheduler's check goes stale if the volume moves while the pod waits. */
function isSafeToPin(subject: Subject, locals: LocalClaim[]): boolean {
  const { pod, view, config } = subject;
  if (config.localVolume.pin === 'when-needed' || pod.spec.nodeName || !allowsRedundantAffinity(subject)) return false;
  const controller = behaviourOf(pod);
  if (controller ? !controller.replacesEvicted : pinMayGoStale(subject, locals)) return false;

  const terms = pinTerms(undefined, locals, view.nodes) ?? [];
  const singleNodePins = terms.map((term) => filterTerm(term, (each) => isSingleNodePin(each, view.nodes)));
  const isAvailable = !schedulableNow(nodesReaching(subject.volumes, view.nodes), repellingNodes(subject)).isEmpty;
  const isLasting = ({ nodes }: LocalClaim): boolean =>
    ![...view.nodes.each(nodes)].some((node) => AUTOSCALERS.some((autoscaler) => autoscaler.refusesNamedNodes?.(node)));
  return isAvailable && sameTerms(terms, singleNodePins) && locals.every(isLasting) && !findMismatch(subject, locals);
}

/** Nothing replaces a bare pod, so it is pinned only if it should be scheduled at once and its volume cannot move. */
function pinMayGoStale({ pod, volumes }: Subject, locals: LocalClaim[]): boolean {
  const { podAffinity, podAntiAffinity } = pod.spec.affinity ?? {};
  return (
    [podAffinity, podAntiAffinity].some((each) => each?.requiredDuringSchedulingIgnoredDuringExecution?.length) ||
    !locals.every(({ volume }) => staysOnItsNode(volume)) ||
    volumes.some(({ claimName, claim, volume }) => claimName !== undefined && (!volume || claim?.isTerminating))
  );
}

/** Anyone can write the record, so it counts only if it names the pod's own claims and the pod has the pin. */
export function isOwnRecord(
  { claims, added }: PinRecord,
  backings: readonly Backing[],
  terms: readonly Term[] = [],
): boolean {
  const claimNames = new Set(backings.map(({ claimName }) => claimName));
  return claims.length > 0 && claims.every(({ claim }) => claimNames.has(claim)) && hasRequirements(terms, added);
}

/**
 * A restored pod without its old pin, if none of the pinned nodes can reach its volumes. The pod's other requirements
 * are ignored, since a forger could add one that no node meets.
 */
function withoutImpossiblePin({ pod, volumes, view: { nodes } }: Subject, { added }: PinRecord): Pod | undefined {
  const terms = requiredTerms(pod) ?? [];
  const naming = terms.filter((term) => !isEmptyTerm(term)).map((term) => filterTerm(term, namesNodes));
  if (naming.some(isEmptyTerm) || nodes.matching(naming).intersects(nodesReaching(volumes, nodes))) return undefined;
  // The volume's own node is temporarily absent, and the pin is still right.
  if (sameTerms(terms, pinTerms(terms, findLocalClaims(volumes, nodes), nodes))) return undefined;
  const pins = filterTerm(added, (requirement) => isSingleNodePin(requirement, nodes));
  if (isEmptyTerm(pins)) return undefined;
  return RECORD.write(withRequiredTerms(pod, withoutRequirements(terms, pins)), undefined);
}

export const MAX_PIN_TERMS = 64;

/** The only kind of requirement that may be removed because of `stowage.dev/patched`, which anyone can forge. */
function isSingleNodePin(requirement: Requirement, nodes: NodeIndex): boolean {
  return requirement.values?.length === 1 && namesSingleNodes(requirement, nodes);
}

/** The pod's terms ANDed with every volume's, or undefined if that takes more than MAX_PIN_TERMS. */
export function pinTerms(own: readonly Term[] | undefined, locals: LocalClaim[], nodes: NodeIndex): Term[] | undefined {
  let common: Term[] | undefined;
  for (const { volume } of locals) {
    const terms = (volume.affinity ?? []).filter((term) => !isEmptyTerm(term)).flatMap((term) => simplify(term, nodes));
    if (terms.length > MAX_PIN_TERMS) return undefined;
    const product = distinctTerms(conjoin(common, terms));
    const possible = product.filter(isSatisfiable);
    common = possible.length > 0 ? possible : product.slice(0, 1);
    if (common.length > MAX_PIN_TERMS) return undefined;
  }
  if (!common || (own?.length ?? 1) > MAX_PIN_TERMS) return undefined;
  const terms = conjoin(own, common);
  return terms.length > MAX_PIN_TERMS ? undefined : terms;
}

/** Rewrites a term as equivalent single-node pins, so that all of it can be removed later. */
function simplify(term: Term, nodes: NodeIndex): Term[] {
  const naming = filterTerm(term, (requirement) => namesSingleNodes(requirement, nodes));
  if (isEmptyTerm(naming)) return [term];
  const restIsRedundant = nodes.matching([naming]).without(nodes.matching([term])).isEmpty;
  if (!restIsRedundant) return [term];
  const [first, ...others] = naming.matchExpressions ?? [];
  if (!first?.values?.length) return [naming];
  return first.values.map((value) => ({ ...naming, matchExpressions: [{ ...first, values: [value] }, ...others] }));
}

function isSatisfiable(term: Term): boolean {
  const all = requirementsOf(term);
  return all.every(({ key }) => canAllHold(all.filter((other) => other.key === key)));
}
