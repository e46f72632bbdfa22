import { filterTerm, isEmptyTerm, labelRequirements, requiredTerms, type Term } from '../../kube/index.js';
import { NODES, type NodeIndex, type NodeSet } from '../../view/index.js';
import { AFFINITY_FIELD, clip } from '../kit.js';
import type { Finding, Subject } from './declarations.js';
import { describeClaims, describeHome, describeNodes, HOSTNAME, inHomes, onlyPossibleNodes } from './homes.js';
import type { Home } from './homes.js';

/** A denial if the local volumes and the pod name different nodes, which no new node or label can fix. */
export function findConflict(subject: Subject, homes: Home[]): Finding | undefined {
  const { nodes } = subject.view;
  const lasting = homes.flatMap((home) => {
    const at = onlyPossibleNodes(home.volume, nodes);
    return at ? { ...home, nodes: at } : [];
  });
  const clash = findClash(subject, lasting, (terms) => matchingByName(terms, nodes));
  if (!clash) return undefined;
  const { text, field } = clash;
  const remedy = field
    ? `Change or remove the ${field}, or use another volume.`
    : 'Use volumes of one node, or split the pod.';
  return { id: 'local-volume/conflict', text: `${text}.`, remedy, ...locate(subject, homes, field), restsOn: [NODES] };
}

/** A warning if no node has all the local volumes and meets the pod's own rules today. */
export function findMismatch(subject: Subject, homes: Home[]): Finding | undefined {
  const clash = findClash(subject, homes, (terms) => subject.view.nodes.matching(terms));
  if (!clash) return undefined;
  const { text, field } = clash;
  const remedy =
    field && field !== 'nodeName'
      ? `The pod will wait. Label the node to match, or change the ${field}.`
      : 'The pod cannot start until one node has all its volumes.';
  return { id: 'local-volume/node-mismatch', text: `${text}.`, remedy, ...locate(subject, homes, field) };
}

/** `part` is as `findClash` names it. */
function locate(subject: Subject, homes: Home[], part?: string): Pick<Finding, 'field' | 'evidence'> {
  const field = part?.startsWith('node') ? ['spec', part] : AFFINITY_FIELD;
  return { ...inHomes(subject, homes), ...(part && { field }) };
}

/** `field` is the part of the pod that is at fault, if any is. A volume that matches no node is ignored. */
function findClash(
  { pod, view: { nodes } }: Subject,
  homes: Home[],
  matching: (terms: readonly Term[]) => NodeSet,
): { text: string; field?: string } | undefined {
  let common = nodes.all;
  // The message names only the volumes that narrowed the choice, however many the pod has.
  const narrowing: Home[] = [];
  const describe = (clash: string): string =>
    `the local volume of ${describeClaims(narrowing)} is on ${describeNodes(common, nodes)}, but ${clash}`;

  for (const home of homes.filter((each) => !each.nodes.isEmpty)) {
    if (!common.intersects(home.nodes)) {
      return { text: describe(`that of ${describeClaims([home])} is on ${describeHome(home, nodes)}`) };
    }
    if (narrowing.length === 0 || !common.without(home.nodes).isEmpty) narrowing.push(home);
    common = common.and(home.nodes);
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
