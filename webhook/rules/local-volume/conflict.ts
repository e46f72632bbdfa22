import type { NodeIndex } from '../../cluster/nodes/node-index.js';
import type { NodeSet } from '../../cluster/nodes/node-set.js';
import { labelRequirements } from '../../cluster/nodes/selectors.js';
import type { Pod } from '../../cluster/schema/pod.js';
import { requiredTerms } from '../affinity.js';
import type { Finding, Subject } from '../rule.js';
import { clip } from '../wording.js';
import { describeClaims, describeHome, describeNodes, type Home } from './homes.js';

/** A denial if no node has all the pod's local volumes and meets the pod's own rules. A gone node proves nothing. */
export function findConflict({ pod, view: { nodes } }: Subject, homes: Home[]): Finding | undefined {
  let common = nodes.all;
  // The message names only the volumes that narrowed the choice, however many the pod has.
  const narrowing: Home[] = [];
  const deny = (clash: string, remedy: string): Finding => ({
    id: 'local-volume/conflict',
    text: `the local volume of ${describeClaims(narrowing)} is on ${describeNodes(common, nodes)}, but ${clash}.`,
    remedy,
    denies: true,
  });

  for (const home of homes.filter((each) => !each.nodes.isEmpty)) {
    if (!common.intersects(home.nodes)) {
      const clash = `that of ${describeClaims([home])} is on ${describeHome(home, nodes)}`;
      return deny(clash, 'Use volumes of one node, or split the pod.');
    }
    if (narrowing.length === 0 || !common.without(home.nodes).isEmpty) narrowing.push(home);
    common = common.and(home.nodes);
  }
  if (narrowing.length === 0) return undefined;

  let allowed = common;
  for (const [field, matching] of ownRules(pod, nodes)) {
    allowed = allowed.and(matching);
    if (!allowed.isEmpty) continue;
    const clash = field === 'nodeName' ? `is ${clip(pod.spec.nodeName ?? '')}` : 'rules that out';
    return deny(`the pod's ${field} ${clash}`, `Change or remove the ${field}, or use another volume.`);
  }
  return undefined;
}

function* ownRules(pod: Pod, nodes: NodeIndex): Generator<[field: string, matching: NodeSet], void> {
  const { nodeName, nodeSelector = {} } = pod.spec;
  const selector = labelRequirements(nodeSelector);
  const terms = requiredTerms(pod);
  if (nodeName) yield ['nodeName', nodes.named(nodeName)];
  if (selector.length > 0) yield ['nodeSelector', nodes.matching([{ matchExpressions: selector }])];
  if (terms) yield ['required node affinity', nodes.matching(terms)];
}
