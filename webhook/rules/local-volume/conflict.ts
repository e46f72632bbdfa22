import { filterTerm, HOSTNAME, isEmptyTerm, labelRequirements, requiredTerms, type Term } from '../../kube/index.js';
import { NODES, type NodeIndex, type NodeSet } from '../../view/index.js';
import { AFFINITY_FIELD, clip } from '../kit.js';
import type { Finding, Subject } from './declarations.js';
import { describeClaims, describeLocation, describeNodes, inLocalClaims } from './local-claims.js';
import { onlyPossibleNodes } from './local-claims.js';
import type { LocalClaim } from './local-claims.js';

/** A denial if the local volumes and the pod name different nodes, which no new node or label can fix. */
export function findConflict(subject: Subject, locals: LocalClaim[]): Finding | undefined {
  const { nodes } = subject.view;
  const lasting = locals.flatMap((local) => {
    const at = onlyPossibleNodes(local.volume, nodes);
    return at ? { ...local, nodes: at } : [];
  });
  const clash = findClash(subject, lasting, (terms) => matchingByName(terms, nodes));
  if (!clash) return undefined;
  const { text, field } = clash;
  const remedy = field
    ? `Change or remove the ${field}, or use another volume.`
    : 'Use volumes of one node, or split the pod.';
  return { id: 'local-volume/conflict', text: `${text}.`, remedy, ...locate(subject, locals, field), restsOn: [NODES] };
}

/** A warning if no node has all the local volumes and meets the pod's own rules today. */
export function findMismatch(subject: Subject, locals: LocalClaim[]): Finding | undefined {
  const clash = findClash(subject, locals, (terms) => subject.view.nodes.matching(terms));
  if (!clash) return undefined;
  const { text, field } = clash;
  const remedy =
    field && field !== 'nodeName'
      ? `The pod will wait. Label the node to match, or change the ${field}.`
      : 'The pod cannot start until one node has all its volumes.';
  return { id: 'local-volume/node-mismatch', text: `${text}.`, remedy, ...locate(subject, locals, field) };
}

/** `part` is as `findClash` names it. */
function locate(subject: Subject, locals: LocalClaim[], part?: string): Pick<Finding, 'field' | 'evidence'> {
  const field = part?.startsWith('node') ? ['spec', part] : AFFINITY_FIELD;
  return { ...inLocalClaims(subject, locals), ...(part && { field }) };
}

/** `field` is the part of the pod that is at fault, if any is. A volume that matches no node is ignored. */
function findClash(
  { pod, view: { nodes } }: Subject,
  locals: LocalClaim[],
  matching: (terms: readonly Term[]) => NodeSet,
): { text: string; field?: string } | undefined {
  let common = nodes.all;
  // The message names only the volumes that narrowed the choice, however many the pod has.
  const narrowing: LocalClaim[] = [];
  const describe = (clash: string): string =>
    `the local volume of ${describeClaims(narrowing)} is on ${describeNodes(common, nodes)}, but ${clash}`;

  for (const local of locals.filter((each) => !each.nodes.isEmpty)) {
    if (!common.intersects(local.nodes)) {
      return { text: describe(`that of ${describeClaims([local])} is on ${describeLocation(local, nodes)}`) };
    }
    if (narrowing.length === 0 || !common.without(local.nodes).isEmpty) narrowing.push(local);
    common = common.and(local.nodes);
  }
  if (narrowing.length === 0) return undefined;

  const { nodeName, nodeSelector = {} } = pod.spec;
  const selector = labelRequirements(nodeSelector);
  const terms = requiredTerms(pod);
  const ownRules = {
    nodeName: nodeName ? nodes.named(nodeName) : undefined,
    nodeSelector: selector.length > 0 ? matching([{ matchExpressions: selector }]) : undefined,
    'required node affinity': terms && matching(terms),
  };
  let allowed = common;
  for (const [field, allowing = allowed] of Object.entries(ownRules)) {
    allowed = allowed.and(allowing);
    if (!allowed.isEmpty) continue;
    const clash = field === 'nodeName' ? `is ${clip(nodeName ?? '')}` : 'rules that out';
    return { text: describe(`the pod's ${field} ${clash}`), field };
  }
  return undefined;
}

/** The nodes that the terms could match if any label but a hostname may change. */
function matchingByName(terms: readonly Term[], nodes: NodeIndex): NodeSet {
  const byName = terms
    .filter((term) => !isEmptyTerm(term))
    .map((term) => filterTerm(term, ({ key }) => key === HOSTNAME || key === 'metadata.name'));
  return byName.some(isEmptyTerm) ? nodes.all : nodes.matchingOnceLabelled(byName);
}
