import { EventEmitter } from 'node:events';
import { objectKey, type Kind } from './kinds.js';
import { NodeIndex } from './nodes/node-index.js';
import { toDriverEntries, toNode, toNodePool, type NodePool } from './records/node.js';
import { hasFinished, hasVolumes, toPlacedPod, type PlacedPod } from './records/pod.js';
import { toAttachment, toClaim, toCsiDriver, toStorageClass } from './records/storage.js';
import type { Attachment, Claim, CsiDriver, StorageClass } from './records/storage.js';
import { toVolume, type Volume } from './records/volume.js';
import { csiNodeSchema, namespaceSchema, nodePoolSchema, nodeSchema, type Namespace } from './schema/nodes.js';
import { placedPodSchema } from './schema/pod.js';
import { attachmentSchema, claimSchema, csiDriverSchema, storageClassSchema, volumeSchema } from './schema/storage.js';
import { Grouping, Table, type Sink } from './table.js';
import { countUsage, type Usage } from './usage.js';
import type { ClusterView } from './view.js';
import { WriteHistories, type WriteHistory } from './writers.js';

const byName = ({ metadata }: { metadata: { name: string } }): string => metadata.name;
const byNamespaceAndName = ({ metadata }: { metadata?: { name?: string; namespace?: string } }): string =>
  objectKey({ namespace: metadata?.namespace ?? 'default', name: metadata?.name });

/** The cluster view itself: a table per kind and the indexes over them, filled from a file or by watches. */
export class ClusterStore implements ClusterView {
  readonly nodes = new NodeIndex();
  /** Emits a pod's `namespace/name` when the view of it changes. */
  readonly podChanges = new EventEmitter<Record<string, [before?: PlacedPod, after?: PlacedPod]>>().setMaxListeners(0);

  private readonly claimsByNamespace = new Grouping<Claim>((claim) => claim.namespace);
  private readonly availableByClass = new Grouping<Volume>((volume) => volume.availableInClass);
  private readonly attachmentsByNode = new Grouping<Attachment>((attachment) => attachment.nodeName);
  private readonly podsByNode = new Grouping<PlacedPod>((pod) => pod.nodeName);
  private readonly placedByWorkload = new Grouping<PlacedPod>((pod) => pod.nodeName && pod.workload);
  private readonly podsByPin = new Grouping<PlacedPod>((pod) => pod.pin && 'pinned');
  private readonly usageByNode = new Map<string, Usage>();
  private readonly unsettledNodes = new Set<string>();
  private readonly writeHistories: WriteHistories = new WriteHistories({
    claim: (key) => this.tables.PersistentVolumeClaim.records.has(key),
    volume: (name) => this.tables.PersistentVolume.records.has(name),
  });

  readonly tables = {
    Namespace: new Table({ schema: namespaceSchema, key: byName, record: (namespace) => namespace }),
    Node: new Table({ schema: nodeSchema, key: byName, record: toNode, onChange: (name) => this.joinNode(name) }),
    CSINode: new Table({
      schema: csiNodeSchema,
      key: byName,
      record: toDriverEntries,
      onChange: (name) => this.joinNode(name),
    }),
    NodePool: new Table({ schema: nodePoolSchema, key: byName, record: toNodePool }),
    CSIDriver: new Table({ schema: csiDriverSchema, key: byName, record: toCsiDriver }),
    StorageClass: new Table({
      schema: storageClassSchema,
      key: byName,
      record: toStorageClass,
      onChange: () => this.forgetUsage(this.unsettledNodes),
    }),
    PersistentVolume: new Table({
      schema: volumeSchema,
      key: byName,
      record: toVolume,
      onChange: (name, before, after) => {
        this.availableByClass.replace(before, after);
        if (!after) this.writeHistories.forgetVolume(name);
        this.forgetUsage(this.unsettledNodes);
      },
    }),
    PersistentVolumeClaim: new Table({
      schema: claimSchema,
      key: byNamespaceAndName,
      record: toClaim,
      onChange: (key, before, after) => {
        this.claimsByNamespace.replace(before, after);
        this.writeHistories.claimChanged(key, before, after);
        this.forgetUsage(this.unsettledNodes);
      },
    }),
    VolumeAttachment: new Table({
      schema: attachmentSchema,
      key: byName,
      record: toAttachment,
      onChange: (_, before, after) => {
        this.attachmentsByNode.replace(before, after);
        this.forgetUsage([before?.nodeName, after?.nodeName]);
      },
    }),
    Pod: new Table({
      schema: placedPodSchema,
      key: byNamespaceAndName,
      record(object) {
        const pod = toPlacedPod(object);
        // A pod with no volumes matters only until it is bound: the binding guard must know that it has none.
        return hasFinished(object) || (pod.nodeName && !hasVolumes(pod)) ? undefined : pod;
      },
      onChange: (key, before, after) => {
        for (const index of [this.podsByNode, this.placedByWorkload, this.podsByPin]) index.replace(before, after);
        this.forgetUsage([before?.nodeName, after?.nodeName]);
        this.writeHistories.podChanged(before, after);
        this.podChanges.emit(key, before, after);
      },
    }),
  } satisfies Record<Kind, Sink>;

  nodePools(): Iterable<NodePool> {
    return this.tables.NodePool.records.values();
  }

  namespace(name: string): Namespace | undefined {
    return this.tables.Namespace.records.get(name);
  }

  claim(namespace: string, name: string): Claim | undefined {
    return this.tables.PersistentVolumeClaim.records.get(objectKey({ namespace, name }));
  }

  claimNames(namespace: string): Iterable<string> {
    return Array.from(this.claimsByNamespace.get(namespace), ({ name }) => name);
  }

  volume(name: string): Volume | undefined {
    return this.tables.PersistentVolume.records.get(name);
  }

  hasAvailableVolume(className: string): boolean {
    return this.availableByClass.get(className).size > 0;
  }

  storageClasses(): ReadonlyMap<string, StorageClass> {
    return this.tables.StorageClass.records;
  }

  csiDriver(name: string): CsiDriver | undefined {
    return this.tables.CSIDriver.records.get(name);
  }

  usage(nodeName: string): Usage {
    let usage = this.usageByNode.get(nodeName);
    if (!usage) {
      usage = countUsage(this, this.podsOn(nodeName), this.attachmentsOn(nodeName));
      this.usageByNode.set(nodeName, usage);
      if (!usage.isSettled) this.unsettledNodes.add(nodeName);
    }
    return usage;
  }

  placedReplicas(workload: string): number {
    return this.placedByWorkload.get(workload).size;
  }

  pod(namespace: string, name: string): PlacedPod | undefined {
    return this.tables.Pod.records.get(objectKey({ namespace, name }));
  }

  writeHistory(namespace: string, claimName: string): WriteHistory | undefined {
    return this.writeHistories.get(namespace, claimName);
  }

  podsOn(nodeName: string): Iterable<PlacedPod> {
    return this.podsByNode.get(nodeName);
  }

  attachmentsOn(nodeName: string): Iterable<Attachment> {
    return this.attachmentsByNode.get(nodeName);
  }

  /** The unscheduled pods that carry a pin. */
  pinnedPods(): Iterable<PlacedPod> {
    return this.podsByPin.get('pinned');
  }

  private joinNode(name: string): void {
    const node = this.tables.Node.records.get(name);
    if (node) this.nodes.set({ ...node, drivers: this.tables.CSINode.records.get(name) ?? [] });
    else this.nodes.delete(name);
    this.forgetUsage([name]);
  }

  private forgetUsage(nodeNames: Iterable<string | undefined>): void {
    for (const name of nodeNames) {
      if (name === undefined) continue;
      this.usageByNode.delete(name);
      this.unsettledNodes.delete(name);
    }
  }
}
