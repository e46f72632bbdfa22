import type { Node } from './records/node.js';
import type { PlacedPod } from './records/pod.js';
import type { Attachment } from './records/storage.js';
import type { ClusterStore } from './store.js';
import type { ClusterView, Overlay } from './view.js';

/** What a verdict rests on. */
export interface Evidence {
  namespace: string;
  claimNames: readonly string[];
  /** Read the Namespace too, for its labels. */
  withNamespace: boolean;
}

/** Reads straight from the API server. All reads of one reader share a deadline and a budget of requests. */
export interface LiveReader {
  /** The claims, and those of their volumes that the view lacks or that hold a pod to a node. */
  evidence(evidence: Evidence, view: ClusterView): Promise<Overlay>;
  node(name: string): Promise<Node | undefined>;
  /** Undefined for a pod that has finished, too. */
  pod(namespace: string, name: string): Promise<PlacedPod | undefined>;
  podsOn(nodeName: string): Promise<PlacedPod[]>;
  attachment(name: string): Promise<Attachment | undefined>;
}

/** A cluster to judge against: a file, which is always right about itself, or a live one. */
export interface ClusterSource {
  readonly store: ClusterStore;
  /** Why the store cannot be trusted now, if it cannot. */
  staleness?(): string | undefined;
  reader?(): LiveReader;
}
