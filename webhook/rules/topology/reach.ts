import { requirementsOf, type Pod, type Requirement } from '../../kube/index.js';
import { findPlacement, kindsBehindTargets, schedulableNow, volumeConstraints } from '../../placement/index.js';
import { getOwn } from '../../util.js';
import type { NodeIndex, NodeSet } from '../../view/index.js';
import { adviceForClosed, inClaims, look, LOOK, originOf, selectorField, stepsToStartEmpty } from '../kit.js';
import { clip, describeRequirement, named, someOf } from '../wording.js';
import type { Finding, Subject } from './declarations.js';

/** Warns if the pod has nodes, but none of them, and no pool, is where its volumes are. */
export function checkReach(subject: Subject): Finding | undefined {
  const { nodes, pools, selected, unlabelled, driverless, chosen, repelling } = findPlacement(subject);
  const { view } = subject;
  if (chosen && !nodes.isEmpty && !chosen.intersects(nodes)) return describeChosen(subject);
  if (!nodes.isEmpty || pools.length > 0 || !driverless.isEmpty) return undefined;
  if (unlabelled.intersects(view.nodes.unsettled(view.now()))) return undefined;

  let left = selected.without(repelling.tainted);
  const before: string[] = [];
  for (const [terms, claimName] of left.isEmpty ? [] : volumeConstraints(subject)) {
    const there = view.nodes.matching(terms);
    if (left.intersects(there)) {
      if (!left.without(there).isEmpty) before.push(claimName);
      left = left.and(there);
      continue;
    }
    const requirements = terms.flatMap(requirementsOf);
    const unmet = requirements.find((each) => !view.nodes.matching([{ matchExpressions: [each] }]).intersects(left));
    const requirement = unmet ?? requirements[0];
    if (!requirement) return undefined;
    const isTainted = before.length === 0 && selected.intersects(there);
    const which = before.length > 0 ? `can use ${named('claim', before)}` : 'the pod can run on';
    const found = isTainted
      ? 'the nodes there have taints that the pod does not tolerate'
      : `the nodes that ${which} ${describeValues(requirement, left, view.nodes)}`;
    return {
      id: 'topology/no-node',
      text: `claim ${clip(claimName)} needs ${describeRequirement(requirement)}, but ${found}.`,
      ...inClaims(subject, [claimName, ...before]),
      ...remedyFor(subject.pod, isTainted, before.length > 0, !there.isEmpty),
      alternative: there.isEmpty ? ifLeftOver(claimName, subject) : undefined,
      restsOn: kindsBehindTargets(subject),
    };
  }
  return undefined;
}

type Remedy = Partial<Pick<Finding, 'remedy' | 'field'>>;

function remedyFor(pod: Pod, isTainted: boolean, hasOtherVolumes: boolean, hasNodesThere: boolean): Remedy {
  if (isTainted) return { remedy: 'Tolerate those taints, or add another node there.', field: ['spec', 'tolerations'] };
  if (hasOtherVolumes) return { remedy: 'Use volumes that one node can reach.' };
  if (!hasNodesThere) return { remedy: 'Add a node there. If a node group will grow there, list it under `pools`.' };
  return { remedy: "Let the pod's nodeName, selector or affinity allow a node there.", field: selectorField(pod) };
}

function describeValues({ key }: Requirement, nodes: NodeSet, index: NodeIndex): string {
  const values = Array.from(index.each(nodes), ({ labels }) => getOwn(labels, key)).filter(
    (value) => value !== undefined,
  );
  return values.length > 0 ? `have ${someOf(values, 3)}` : 'lack that label';
}

function describeChosen({ pod, volumes }: Subject): Finding {
  const claims = volumes.flatMap(({ claim }) => (claim?.selectedNode === undefined ? [] : claim));
  const names = claims.map(({ name }) => name);
  const nodeNames = claims.map(({ selectedNode = '' }) => selectedNode);
  return {
    id: 'topology/no-node',
    text: `the scheduler chose ${named('node', nodeNames)} for the unbound ${named('claim', names)}, and the pod cannot run there.`,
    remedy: 'If no volume comes, remove the annotation volume.kubernetes.io/selected-node from the claim.',
    ...inClaims({ pod }, names),
    restsOnClaims: true,
  };
}

/** Warns if the pod has open nodes, but all those that its volumes can reach are cordoned or not ready. */
export function checkOpenNodes(subject: Subject): Finding | undefined {
  if (subject.toPlace === 0 || subject.pod.spec.nodeName) return undefined;
  const { nodes, pools, selected, repelling } = findPlacement(subject);
  // At admission a pool can be trusted to bring a node. A pod that still waits deserves the reason.
  if (nodes.isEmpty || (pools.length > 0 && !subject.isStored) || !schedulableNow(nodes, repelling).isEmpty)
    return undefined;
  const open = schedulableNow(selected, repelling);
  const [terms, claimName] =
    [...volumeConstraints(subject)].find(([each]) => !open.without(subject.view.nodes.matching(each)).isEmpty) ?? [];
  const [requirement] = terms?.flatMap(requirementsOf) ?? [];
  if (!requirement || claimName === undefined) return undefined;
  const { state, remedy = '', ...advice } = adviceForClosed(nodes, repelling, subject);
  const names = Array.from(subject.view.nodes.each(nodes), ({ name }) => name);
  return {
    id: 'topology/node-unavailable',
    text: `claim ${clip(claimName)} needs ${describeRequirement(requirement)}, where the pod has only ${named('node', names)}, which ${state}.`,
    remedy: `${remedy} Or add a node there.`,
    ...inClaims(subject, [claimName]),
    ...advice,
    alternative: {
      when: 'that node has to stay closed',
      steps: [look(`Add a node with ${describeRequirement(requirement)}.`, LOOK.nodes, {})],
    },
    restsOn: kindsBehindTargets(subject),
  };
}

/** A StatefulSet that is scaled down keeps the claims of its last replicas, and their zone may be long gone. */
function ifLeftOver(claimName: string, subject: Subject): Finding['alternative'] {
  const backing = subject.isStored ? subject.volumes.find((each) => each.claimName === claimName) : undefined;
  if (!backing?.claim || !backing.volume || !originOf(backing.claim, subject)) return undefined;
  const when = 'the claim is left from an earlier replica, and this one may start with an EMPTY volume';
  return { when, steps: stepsToStartEmpty([backing], subject) };
}
