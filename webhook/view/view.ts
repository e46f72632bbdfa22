import { EventEmitter } from 'node:events';
import { spend, warmUp } from '../budget.js';
import { hasFinished, objectKey, PLUGINS_REMOVED_BY, typeOf, type KubeObject, type Pod } from '../kube/index.js';
import { remember } from '../util.js';
import { gapIn } from './gaps.js';
import type { Index, Members } from './grouping.js';
import { NO_SETTINGS, type Kind, type Records, type ViewSettings } from './kind.js';
import { findKind } from './kinds/all.js';
import { ATTACHMENTS } from './kinds/attachments.js';
import { CLAIMS } from './kinds/claims.js';
import { CSI_NODES, NODES, type Node } from './kinds/nodes.js';
import { FINISHED_PODS, PODS, type PodRecord } from './kinds/pods.js';
import { CLASSES, type StorageClass } from './kinds/storage.js';
import { VOLUMES, type Volume } from './kinds/volumes.js';
import { NodeIndex } from './node-index.js';
import { Shares } from './shares.js';
import { Table } from './table.js';
import { countUsage, type Usage } from './usage.js';

export interface Doubt {
  /** In doubt: it may be behind the cluster. Unknown: objects are left out, so the absence of one proves nothing. */
  state: 'in doubt' | 'unknown';
  reason: string;
  /** Absent where the log says what to do. */
  remedy?: string;
}

/** Of every kind, where the user has asked for only what the manifests show. */
export const NO_CLUSTER: Doubt = { state: 'unknown', reason: 'no cluster was read' };

/** Everything that the rules may know of the cluster. */
export interface View extends Records {
  readonly nodes: NodeIndex;
  /** The time that the view shows, in milliseconds: the present, or the date of a snapshot. */
  now(): number;
  /** A caller that goes through every node once passes `keep: false`, which adds nothing to the cache. */
  usage(nodeName: string, options?: { keep: boolean }): Usage;
  /** Undefined if the view of all these kinds is complete, as far as they matter to this namespace. */
  doubtAbout(kinds: readonly Kind[], namespace?: string): Doubt | undefined;
  /** Whether its source is a snapshot from before this field was kept. */
  lacks(field: string): boolean;
  /** A view to change without touching this one. It costs only what changes, and is valid until this one changes. */
  fork(): WritableView;
  /** Calls `compute` once for each key, which must never change. Forks share the results. */
  memo<K extends object, V>(compute: (key: K) => V, key: K): V;
  /** A rule's record of past changes. It starts recording at its first use, and forks share it. */
  memory<M>(type: Memory<M>): M;
}

export type Memory<M = unknown> = new (view: WritableView) => M;

/** A table for each kind and the indexes that span kinds, filled from a file or by watches, or forked from another. */
export class WritableView implements View {
  /** Set for a snapshot. */
  takenAt?: number;
  /** The kinds that the source could not give. */
  readonly unknown = new Map<Kind, Doubt>();
  /** Set for a live cluster. It says why the watch of a kind may be behind, if it may. */
  findLag?: (kind: Kind, namespace?: string) => string | undefined;
  /** Emits a pod's `namespace/name` when the view of it changes. */
  readonly podChanges = new EventEmitter<Record<string, [before?: PodRecord, after?: PodRecord]>>().setMaxListeners(0);
  /** A fork has none until one of its nodes changes. */
  private ownNodes?: NodeIndex;
  private readonly tables = new Map<Kind, Table<unknown>>();
  private readonly memos = new Map<object, WeakMap<object, unknown>>();
  private readonly memories = new Map<Memory, unknown>();
  private readonly usageByNode = new Map<string, Usage>();
  private readonly unsettledNodes = new Set<string>();
  /** In a fork, the nodes whose usage differs from the base's, and whether that of the unsettled ones may too. */
  private readonly recounted = { nodes: new Set<string>(), unsettled: false };
  private revision = 0;
  private readonly baseRevision?: number;

  constructor(
    private readonly settings: ViewSettings = NO_SETTINGS,
    readonly shares = new Shares<Kind>(),
    private readonly base?: WritableView,
  ) {
    this.baseRevision = base?.revision;
  }

  get nodes(): NodeIndex {
    return this.ownNodes ?? this.base?.nodes ?? (this.ownNodes = new NodeIndex());
  }

  now(): number {
    return this.takenAt ?? this.base?.now() ?? Date.now();
  }

  fork(): WritableView {
    // Objects put into a fork have all their fields, even if the base came from an old snapshot.
    const { clusterAutoscaler, podFacts } = this.settings;
    return new WritableView({ clusterAutoscaler, podFacts }, new Shares(this.shares.bytesEach, this.shares), this);
  }

  table<R>(kind: Kind<R>): Table<R> {
    return remember(this.tables, kind, () => {
      const table = new Table<unknown>(kind, this.settings, this.shares, this.base?.tableToRead<unknown>(kind));
      table.listeners.push((before, after, key) => this.follow(kind, before, after, key));
      return table;
    }) as Table<R>;
  }

  /** Whether the object is of a kind that the view keeps. Throws a ShapeError. */
  put(object: KubeObject): boolean {
    const kind = findKind(typeOf(object));
    if (kind) this.table(kind).put(object);
    if (kind === PODS && hasFinished(object as Pick<Pod, 'status'>)) this.table(FINISHED_PODS).put(object);
    return kind !== undefined;
  }

  /** Counts the pod as placed on this node, wherever it was before. */
  assume(pod: PodRecord, nodeName: string): void {
    this.table(PODS).set(objectKey(pod), { ...pod, nodeName, patched: undefined });
  }

  get<R>(kind: Kind<R>, name: string, namespace?: string): R | undefined {
    return this.tableToRead(kind).get(objectKey({ namespace, name }));
  }

  all<R>(kind: Kind<R>): Iterable<R> {
    return this.tableToRead(kind).all();
  }

  where<R>(kind: Kind<R>, index: string | Index<R>, value: string): Members<R> {
    return this.tableToRead(kind).where(typeof index === 'string' ? (kind.indexes?.[index] as Index<R>) : index, value);
  }

  usage(nodeName: string, options?: { keep: boolean }): Usage {
    const known = this.usageByNode.get(nodeName);
    if (known) return known;
    const inBase = this.recounted.nodes.has(nodeName) ? undefined : this.base?.usage(nodeName, options);
    if (inBase && (inBase.isSettled || !this.recounted.unsettled)) return inBase;
    const [pods, attachments] = [this.where(PODS, 'node', nodeName), this.where(ATTACHMENTS, 'node', nodeName)];
    const usage = warmUp(2, () => countUsage(this, pods, attachments));
    if (options?.keep === false) return usage;
    this.usageByNode.set(nodeName, usage);
    if (!usage.isSettled) this.unsettledNodes.add(nodeName);
    return usage;
  }

  doubtAbout(kinds: readonly Kind[], namespace?: string): Doubt | undefined {
    const gap = gapIn(this, kinds, namespace);
    if (gap !== undefined) return { state: 'unknown', reason: gap };
    for (const kind of kinds) {
      const reason = this.findLag?.(kind, namespace);
      if (reason !== undefined) return { state: 'in doubt', reason };
      if (this.unknown.has(kind)) return this.unknown.get(kind);
    }
    return this.base?.doubtAbout(kinds, namespace);
  }

  lacks(field: string): boolean {
    return this.base?.lacks(field) ?? this.settings.lackedFields?.includes(field) ?? false;
  }

  memo<K extends object, V>(compute: (key: K) => V, key: K): V {
    if (this.base) return this.base.memo(compute, key);
    return remember(remember(this.memos, compute, () => new WeakMap()) as WeakMap<K, V>, key, compute);
  }

  memory<M>(type: Memory<M>): M {
    return this.base?.memory(type) ?? (remember(this.memories, type, () => new type(this)) as M);
  }

  private tableToRead<R>(kind: Kind<R>): Table<R> {
    if (this.base?.revision !== this.baseRevision) throw new Error('a fork was used after its base had changed');
    return (this.tables.get(kind) as Table<R> | undefined) ?? this.base?.tableToRead(kind) ?? this.table(kind);
  }

  /** Updates the node index and the cached usage after a record changes. */
  private follow(kind: Kind, before: unknown, after: unknown, key: string): void {
    this.revision++;
    if (kind === NODES || kind === CSI_NODES) this.joinNode(key);
    if (kind === PODS || kind === ATTACHMENTS) this.recount([before, after] as ({ nodeName?: string } | undefined)[]);
    if (kind === PODS) this.podChanges.emit(key, before as PodRecord, after as PodRecord);
    const claimKey = kind === CLAIMS ? key : kind === VOLUMES ? (before as Volume | undefined)?.claimKey : undefined;
    if (claimKey !== undefined) this.recount(this.where(PODS, 'holding', claimKey));
    if (kind === VOLUMES || kind === CLASSES) {
      this.recounted.unsettled = true;
      for (const nodeName of this.unsettledNodes) this.recount([{ nodeName }]);
    }
    // The class's driver may be gone for good. If not, its limits are recomputed for the next pod that uses it.
    if (kind === CLASSES && !after) this.ownNodes?.forgetDriver((before as StorageClass).driver ?? '');
  }

  private joinNode(name: string): void {
    const [node, before] = [this.get(NODES, name), this.nodes.get(name)];
    const nodes = (this.ownNodes ??= new NodeIndex(this.base?.nodes));
    this.recount([{ nodeName: name }]);
    if (!node) {
      nodes.delete(name);
      return;
    }
    const joined = { ...node, ...this.get(CSI_NODES, name) };
    // A driver that restarts leaves its CSINode for some seconds, and no object records when.
    const lostDriver = before?.drivers.some(({ driver }) => !joined.drivers.some((each) => each.driver === driver));
    const unsettledAt = lostDriver ? this.now() : Math.max(node.unsettledAt ?? 0, before?.unsettledAt ?? 0);
    nodes.set({ ...joined, unsettledAt: unsettledAt || undefined });
  }

  private recount(occupants: Iterable<{ nodeName?: string } | undefined>): void {
    for (const occupant of occupants) {
      const nodeName = occupant?.nodeName;
      if (nodeName === undefined) continue;
      this.usageByNode.delete(nodeName);
      this.unsettledNodes.delete(nodeName);
      if (this.base) this.recounted.nodes.add(nodeName);
    }
  }
}

/** The placed pods that have this claim. */
export function holdersOf(view: View, namespace: string, name: string): PodRecord[] {
  const holders = [...view.where(PODS, 'holding', objectKey({ namespace, name }))];
  spend(holders.length / 16);
  return holders;
}

/** Whether the view may lack objects of this kind that exist. */
export function isUnknown(view: View, kind: Kind, namespace?: string): boolean {
  return view.doubtAbout([kind], namespace)?.state === 'unknown';
}

export function hasNoCluster(view: View): boolean {
  return view.doubtAbout([NODES]) === NO_CLUSTER;
}

/** An attachment is a leftover only if no pod uses its claim, so the view needs all pods and all claims. */
export function leftoversAreKnown(view: View): boolean {
  return !isUnknown(view, PODS) && !isUnknown(view, CLAIMS);
}

const isRecent = ({ kubeletMinor = 0 }: Node): boolean => kubeletMinor >= PLUGINS_REMOVED_BY;
const isOld = ({ kubeletMinor = Infinity }: Node): boolean => kubeletMinor < PLUGINS_REMOVED_BY;

/** Whether the in-tree plugins that Kubernetes has removed are gone. The control plane is no older than any kubelet. */
export function lacksOldPlugins({ nodes }: View): boolean {
  return !nodes.passing(isRecent).isEmpty || nodes.passing(isOld).isEmpty;
}
