import type { ObjectReference, Pod } from '../kube/index.js';
import type { Change, CsiNodeWrite, Deletion, Drain } from '../rules/index.js';
import type { Claim, PodRecord } from '../view/index.js';
import type { StoredPodFacts } from './pods.js';
import type { WorkloadWrite } from './workloads.js';

export type Subject = {
  object: ObjectReference;
  /** The object exists, and is checked for why it is stuck. Every rule then runs, even one that is off. */
  isStored?: boolean;
  /** The top-level owner of a stored pod, or of the pods of a stored claim. */
  owner?: ObjectReference;
} & (
  | { type: 'pod'; pod: Pod; step: 'mutate' | 'validate'; old?: Pod }
  | ({ type: 'stored pod'; isStored: true } & StoredPodFacts)
  | ({ type: 'workload' } & WorkloadWrite)
  | { type: 'binding'; pod: PodRecord; nodeName: string }
  | { type: 'drain'; drain: Drain }
  | { type: 'eviction'; pod: Pod; siblings: readonly Pod[] }
  | { type: 'CSINode'; write: CsiNodeWrite }
  | ({ type: 'change'; skip?: string } & Change)
  // Claims, volumes and nodes are looked up in the view. The engine first puts a claim under review into a fork.
  | { type: 'claim'; old?: Claim; deletion?: Deletion; reviewed?: Claim }
  | { type: 'volume' | 'node' }
);
