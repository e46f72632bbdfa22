// The attach slots that are free before any pod moves.
import { mapDefined, remember } from '../../util.js';
import {
  attachedVolumeOf,
  ATTACHMENTS,
  countNewDisks,
  disksByDriver,
  holdersOf,
  NodeSet,
  union,
  usedSlots,
} from '../../view/index.js';
import { CSI_NODES, isUnknown } from '../../view/index.js';
import type { Attachment, Claim, IndexedNode, ResolvedVolume, View } from '../../view/index.js';
import type { Settings } from '../attach-limit/declarations.js';
import { effectiveLimit, nodeLimits, type Limit } from '../attach-limit/limits.js';
import type { Subject } from './declarations.js';

export interface Needs {
  /** Disk IDs by driver, for the drivers that have a limit on some node. */
  disks: ReadonlyMap<string, ReadonlySet<string>>;
  /** The remaining nodes that have some of them already. */
  attachedTo: NodeSet;
}

/** `offered` is by the count that the scheduler sees, which is too high on a node whose true limit it does not know. */
export type Measure = 'free' | 'offered';

function offeredBy({ schedulerSees = Infinity, origin, max = Infinity }: Limit): number {
  return origin === 'Node' ? max : schedulerSees;
}

function takenBy(limit: Limit): number {
  return Math.min(effectiveLimit(limit).max ?? Infinity, offeredBy(limit));
}

export class Room {
  private readonly byDriver = new Map<string, Record<Measure, number>[]>();
  private readonly nodesOfSharedClaims = new Map<Claim, NodeSet>();
  private readonly sets = new Map<string, NodeSet>();

  constructor(
    private readonly view: View,
    private readonly config: Settings,
  ) {}

  needsOf({ volumes, namespace }: Subject, remaining: NodeSet): Needs {
    const isLimited = (driver: string): boolean => !this.nodesWhere(driver, 'limited').isEmpty;
    const limited = isUnknown(this.view, CSI_NODES) ? [] : volumes.filter(({ disk }) => disk && isLimited(disk.driver));
    const attachedTo = union(limited.map((each) => this.nodesThatHave(each, namespace))).and(remaining);
    return { disks: disksByDriver(limited), attachedTo };
  }

  private nodesThatHave({ claim, volume, isPlanned }: ResolvedVolume, namespace: string): NodeSet {
    const known = claim && !isPlanned ? this.nodesOfSharedClaims.get(claim) : undefined;
    if (known) return known;
    const holders = claim && !isPlanned ? holdersOf(this.view, namespace, claim.name) : [];
    const users = [...holders, ...(volume ? this.attachmentsOf(volume.name) : [])];
    const nodes = NodeSet.of(mapDefined(users, ({ nodeName = '' }) => this.view.nodes.get(nodeName)));
    if (claim && holders.length > 1) this.nodesOfSharedClaims.set(claim, nodes);
    return nodes;
  }

  slots(node: IndexedNode, driver: string): Record<Measure, number> {
    const known = remember(this.byDriver, driver, () => []);
    return (known[node.bit] ??= this.count(node, driver));
  }

  /** How many of the driver's slots the pod would take on this node. */
  needOn(node: IndexedNode, driver: string, { disks, attachedTo }: Needs): number {
    const ids = disks.get(driver) ?? new Set();
    return attachedTo.has(node.bit) ? countNewDisks(this.view.usage(node.name), driver, ids) : ids.size;
  }

  /** Those of the nodes that have slots for the pod. */
  fitting(needs: Needs, among: NodeSet, by: Measure): NodeSet {
    let nodes = among;
    for (const [driver, { size }] of needs.disks) nodes = nodes.and(this.nodesWith(size, driver, by));
    const sharing = this.view.nodes.each(needs.attachedTo.and(among));
    return nodes.or(NodeSet.of([...sharing].filter((node) => this.fits(node, needs, by))));
  }

  /** The nodes on which the scheduler goes by too high a count for one of the pod's drivers. */
  overstated({ disks }: Needs): NodeSet {
    return union(Array.from(disks.keys(), (driver) => this.nodesWhere(driver, 'overstated')));
  }

  protected fits(node: IndexedNode, needs: Needs, by: Measure): boolean {
    return [...needs.disks.keys()].every((driver) => this.needOn(node, driver, needs) <= this.slots(node, driver)[by]);
  }

  protected attachmentsOf(volumeName: string): Iterable<Attachment> {
    return this.view.where(ATTACHMENTS, attachedVolumeOf, volumeName);
  }

  private count(node: IndexedNode, driver: string): Record<Measure, number> {
    const limit = nodeLimits(this.view.nodes, this.config, driver).of(node);
    const used = usedSlots(this.view.usage(node.name), driver);
    return { free: Math.max(takenBy(limit) - used, 0), offered: Math.max(offeredBy(limit) - used, 0) };
  }

  private nodesWith(slots: number, driver: string, by: Measure): NodeSet {
    return remember(this.sets, `${slots} ${by} ${driver}`, () =>
      NodeSet.of([...this.view.nodes.each()].filter((node) => this.slots(node, driver)[by] >= slots)),
    );
  }

  private nodesWhere(driver: string, state: 'limited' | 'overstated'): NodeSet {
    const applies = (limit: Limit): boolean => takenBy(limit) < (state === 'limited' ? Infinity : offeredBy(limit));
    return remember(this.sets, `${state} ${driver}`, () => {
      const { groups } = nodeLimits(this.view.nodes, this.config, driver);
      return union([...groups].flatMap(({ value, nodes }) => (applies(value) ? nodes : [])));
    });
  }
}

/** For a review, which asks only whether some node has room. It neither counts every node's slots nor builds an index. */
export class FirstRoom extends Room {
  constructor(
    private readonly records: View,
    config: Settings,
  ) {
    super(records, config);
  }

  override fitting(needs: Needs, among: NodeSet, by: Measure): NodeSet {
    const everywhere = { ...needs, attachedTo: among };
    for (const node of this.records.nodes.each(among)) if (this.fits(node, everywhere, by)) return NodeSet.of([node]);
    return new NodeSet();
  }

  protected override attachmentsOf(): Iterable<Attachment> {
    return [];
  }
}
