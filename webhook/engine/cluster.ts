import type { Resource } from '../kube/index.js';
import type { Kind, PodRecord, View, WritableView } from '../view/index.js';
import type { JudgeSettings } from './scope.js';

/** The objects to read live in order to confirm a verdict. */
export interface Evidence {
  namespace: string;
  claimNames: readonly string[];
  /** The Namespace too, for its labels. */
  withNamespace: boolean;
  /** Kinds that must be in the view, even if their CRD was installed a moment ago. */
  kinds?: ReadonlySet<Kind>;
}

/** Records from live reads, by kind and key. An undefined record means that the object does not exist. */
export type LiveRecords = ReadonlyMap<Kind, ReadonlyMap<string, unknown>>;

export interface Reader {
  evidence(evidence: Evidence, view: View): Promise<LiveRecords>;
  /** Undefined if the object does not exist, or if the view would not keep it. */
  get<R>(kind: Kind<R>, name: string, namespace?: string): Promise<R | undefined>;
  /** An object of any kind, whole. */
  find(type: Resource, name: string, namespace?: string, version?: string): Promise<object | undefined>;
  podsOn(nodeName: string): Promise<PodRecord[]>;
}

/** A cluster to judge against: one that was read once, or a live one. */
export interface Cluster extends Pick<JudgeSettings, 'find'> {
  readonly view: WritableView;
  /** Why the whole view cannot be trusted now, if it cannot. */
  staleness?(): string | undefined;
  reader?(): Reader;
  /** Lets a denial that repeats at once reuse the previous live reads. */
  readonly recentReads?: { stillToRead(wanted: Evidence): Evidence; note(read: LiveRecords, view: View): void };
}
