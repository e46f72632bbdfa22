import type { Pod, Requirement } from '../../kube/index.js';
import type { Neighbours } from '../../placement/index.js';
import type { IndexedNode, NodeSet, View } from '../../view/index.js';
import type { Settings } from '../attach-limit/declarations.js';
import { define, type Context, type FindingOf, type SubjectWith } from '../kit.js';

const LIKELY = { certainty: 'likely' } as const;

export const FINDINGS = {
  'plan/data-lost': define.warning('Data will be lost'),
  'plan/data-unreachable': define.warning('Data will be kept, but no pod will reach it'),
  'plan/tied-to-node': define.warning('The pod is tied to its node'),
  'plan/no-place': define.warning('No other node can take the pod'),
  'plan/no-room-for-all': define.warning('The pods do not all fit'),
  'plan/wrong-node': define.warning('The pod can land on a node where it cannot start'),
  'plan/returns': define.warning('The pod comes back to the drained node'),
  'plan/bare-pod': define.warning('Nothing creates the pod again'),
  'plan/needs-pool': define.warning('The pod needs a pool to grow', LIKELY),
  'plan/some-orders': define.warning('Whether the pod fits depends on which pod is scheduled first', LIKELY),
  'plan/unchecked': define.unchecked('Not checked: Stowage cannot tell where the pod will go'),
  'plan/last-node': define.warning('The evicted pod can run on no other node'),
};

export type Finding = FindingOf<keyof typeof FINDINGS>;
export type Subject = SubjectWith<Settings>;

/** Why a pod cannot run on some nodes, and what would change that. */
export interface Obstacle extends Pick<Finding, 'text' | 'remedy' | 'steps' | 'evidence'> {
  isTiedToNode?: boolean;
  /** It would keep the pod off a new node too. */
  blocksNewNodes?: boolean;
}

/** The pods of a cluster that have not finished. The view keeps too little of them. */
export interface Population {
  /** Those with volumes. The name '' gives those that wait for a node. */
  on(nodeName: string): readonly Pod[];
  neighbours: Neighbours;
  /** Those that are left out of `neighbours`, as by an older snapshot or a review. */
  lacks?: 'pods without volumes' | 'most pods';
}

export interface Drain {
  nodeNames: readonly string[];
  /** The nodes go for good. */
  isRemoval: boolean;
  /** What chose the nodes. After a removal, no new node will match it. */
  selector?: readonly Requirement[];
  /** The instance type of the node that comes for each one that goes. */
  replaceWith?: string;
  population: Population;
}

export interface PlanContext extends Context<Settings> {
  subjectOf(pod: Pod, view: View): Subject;
}

/** The cluster during a drain. Its `view` has the new nodes, and still has those that go. */
export interface Scene extends PlanContext, Drain {
  before: View;
  leaving: NodeSet;
  remaining: NodeSet;
  /** The new nodes, by the names of those that they replace. */
  replacements: ReadonlyMap<string, IndexedNode>;
  added: NodeSet;
}
