// The nodes that a volume needs, when they take no new pods.
import type { Repelling } from '../../placement/index.js';
import type { NodeSet } from '../../view/index.js';
import type { Finding, Location } from '../finding.js';
import type { Context } from '../rule.js';
import { clip } from '../wording.js';
import { change, CHANGE, fill, look, LOOK, type Step } from './commands.js';

type ClosedAdvice = Pick<Finding, 'remedy' | 'steps' | 'awaitedNodes' | 'evidence'> &
  Partial<Location> & { state: string };

/** `state` follows "which". */
export function adviceForClosed(
  nodes: NodeSet,
  { tainted, cordoned, notReady }: Repelling,
  { view, isStored }: Context<object>,
): ClosedAdvice {
  const namesOf = (set: NodeSet): string[] => Array.from(view.nodes.each(set), ({ name }) => name).sort();
  const awaitedNodes = isStored ? namesOf(nodes) : [];
  const tolerated = nodes.without(tainted);
  const [is, has] = nodes.size === 1 ? ['is', 'has a taint'] : ['are', 'have taints'];
  const advise = (state: string, remedy: string, among: NodeSet, ...more: Step[]): ClosedAdvice => {
    const [node = ''] = namesOf(among);
    return { state, remedy, awaitedNodes, steps: [look(remedy, LOOK.node, { node }), ...more] };
  };
  if (tolerated.isEmpty)
    return {
      ...advise(`${has} that the pod does not tolerate`, 'Add a toleration, or remove the taint.', nodes),
      field: ['spec', 'tolerations'],
    };
  const onlyCordoned = tolerated.and(cordoned).without(notReady);
  const [node] = namesOf(onlyCordoned);
  if (node === undefined)
    return advise(
      `${is} ${tolerated.without(cordoned).isEmpty ? 'cordoned and ' : ''}not ready`,
      'Find out why the node is not ready.',
      tolerated,
    );
  const state = `${is} cordoned${onlyCordoned.size < nodes.size ? ' or closed otherwise' : ''}`;
  const uncordon = change(`When that work is done, uncordon node ${clip(node)}.`, fill(CHANGE.uncordon, { node }));
  const { steps } = advise(
    state,
    'Find out why the node was cordoned, as for an upgrade or a repair.',
    onlyCordoned,
    uncordon,
  );
  return { state, remedy: 'Uncordon the node when the work on it is done.', steps, awaitedNodes };
}
