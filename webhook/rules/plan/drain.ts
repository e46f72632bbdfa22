// Plans a drain: which pods move, where each can go, and whether they all get there in every order.
import { followsOtherPods } from '../../placement/index.js';
import { controllerOf, type Pod } from '../../kube/index.js';
import { remember } from '../../util.js';
import { NO_NODES, NodeSet, toPodRecord, type IndexedNode, type View } from '../../view/index.js';
import { batchesOf, type Batch, type Mover } from './batches.js';
import { Census } from './census.js';
import { lostWithNodes, lostWithPod } from './data.js';
import type { Drain, Finding, PlanContext, Population, Scene } from './declarations.js';
import { failsItsJob, fateOf, replacementOf } from './movers.js';
import { Orders } from './orders.js';
import { Packing } from './packing.js';
import { findPlaces } from './places.js';
import { replaceNodes, type NewLimit } from './replace.js';
import { Room } from './room.js';
import {
  aboutPod,
  atRisk,
  barePod,
  FAILED_JOB,
  findDoubt,
  lacksVolumes,
  maySplit,
  stranded,
  trapped,
} from './verdicts.js';
import type { Contest } from './verdicts.js';

export interface Outcome {
  /** How many pods with volumes leave the nodes, or wait for them. */
  pods: number;
  /** Those that have a place in every order. */
  safePods: number;
  /** The limits of the new nodes. */
  newLimits: NewLimit[];
  /** The cluster once the pods have moved, in the best order that was found. It still has the emptied nodes. */
  after(): View;
}

/** Plans for one cluster share its count of free slots. */
const roomsOf = (_: Population['neighbours']): WeakMap<View, Room> => new WeakMap();

export function sceneOf(drain: Drain, context: PlanContext): Scene & { newLimits: NewLimit[] } {
  const { view: before, config } = context;
  const nodes = drain.nodeNames.flatMap((name) => before.nodes.get(name) ?? []);
  const replaced = drain.replaceWith === undefined ? undefined : replaceNodes(nodes, drain.replaceWith, before, config);
  // The pod of a DaemonSet is on a new node before any other, and takes its slots.
  for (const [name, copy] of replaced?.replacements ?? [])
    for (const pod of drain.population.on(name))
      if (controllerOf(pod)?.kind === 'DaemonSet') replaced?.view.assume(toPodRecord(pod), copy.name);
  const { view = before, replacements = new Map<string, IndexedNode>(), limits: newLimits = [] } = replaced ?? {};
  const [leaving, added] = [NodeSet.of(nodes), NodeSet.of(replacements.values())];
  return {
    ...context,
    ...drain,
    view,
    before,
    leaving,
    remaining: view.nodes.all.without(leaving),
    replacements,
    added,
    newLimits,
  };
}

export function planDrain(drain: Drain, context: PlanContext): { findings: Finding[]; outcome: Outcome } {
  const scene = sceneOf(drain, context);
  const { view, config, population, newLimits } = scene;
  const ofData: Finding[] = scene.isRemoval ? lostWithNodes(scene) : [];
  const ofPods: Finding[] = [];
  const moving: Pick<Mover, 'pod' | 'subject'>[] = [];
  for (const pod of [...drain.nodeNames, ''].flatMap((name) => population.on(name))) {
    const fate = fateOf(pod, scene);
    if (fate !== 'belongs to node' || scene.isRemoval) ofData.push(...lostWithPod(pod, scene, fate === 'moves'));
    if (fate === 'bare') ofPods.push(aboutPod(pod, barePod(pod)));
    if (fate !== 'moves') continue;
    if (failsItsJob(pod, scene)) {
      ofPods.push(aboutPod(pod, FAILED_JOB));
      continue;
    }
    const subject = replacementOf(pod, scene);
    const lacking = lacksVolumes(subject);
    if (!lacking) moving.push({ pod, subject });
    else if (pod.spec.nodeName) ofPods.push(aboutPod(pod, lacking));
  }

  const room = remember(view.memo(roomsOf, population.neighbours), view, () => new Room(view, config));
  const board = new Board(batchesOf(moving, scene, room), scene, room);
  const verdicts = board.verdicts();
  const pods = ofPods.length + verdicts.length;
  ofPods.push(...verdicts.filter((each) => each !== undefined));
  const outcome = { pods, safePods: pods - ofPods.length, newLimits, after: () => board.after() };
  return { findings: [...ofData, ...ofPods], outcome };
}

class Board {
  private readonly census: Census;
  private readonly orders: Orders;
  private readonly batchOf: Map<Mover, Batch>;
  private packed?: Map<Pod, IndexedNode>;

  constructor(
    private readonly batches: readonly Batch[],
    private readonly scene: Scene,
    private readonly room: Room,
  ) {
    this.census = new Census(scene, batches);
    findPlaces(batches, this.census, room);
    this.batchOf = new Map(batches.flatMap((batch) => batch.movers.map((mover) => [mover, batch])));
    this.countSharedDisksOnce();
    this.orders = new Orders(batches, this.census, room);
  }

  /** One for each pod that the drain concerns. It is undefined for a pod that is safe. */
  verdicts(): (Finding | undefined)[] {
    const { scene, orders } = this;
    return this.batches.flatMap((batch) => {
      const { movers, allowed, possible } = batch;
      if (movers[0].isBystander) return [];
      if (possible.isEmpty) return movers.map((each) => aboutPod(each.pod, stranded(each, batch, scene)));
      const risk = orders.riskOf(batch);
      const contest = risk && this.contestOf(batch);
      const isTooFew = contest !== undefined && (contest.unplaced > 0 || contest.shortage !== undefined);
      const traps = isTooFew ? NO_NODES : allowed.without(possible).or(orders.overfilled(batch));
      return movers.map((mover) => {
        const verdict = traps.isEmpty
          ? ((risk && contest && atRisk(mover, batch, risk, contest, scene)) ??
            maySplit(mover, this.batchOf) ??
            findDoubt(mover, batch, this.census))
          : trapped(mover, batch, traps, scene);
        return verdict && aboutPod(mover.pod, verdict);
      });
    });
  }

  after(): View {
    const fork = this.scene.view.fork();
    for (const [pod, { name }] of this.packing()) fork.assume(toPodRecord(pod), name);
    return fork;
  }

  private packing(): Map<Pod, IndexedNode> {
    return (this.packed ??= new Packing(this.batches, this.orders, this.room, this.scene.view).placed);
  }

  /** Pods that share a volume have to be on one node, so it takes one slot, which is counted for the pod that leads. */
  private countSharedDisksOnce(): void {
    const groups = new Set(this.batches.flatMap(({ movers: [{ sharers }] }) => sharers ?? []));
    const follows = ({ subject, isBystander }: Mover): number => (isBystander ? 2 : Number(followsOtherPods(subject)));
    for (const { movers } of groups) {
      const counted = new Set<string>();
      for (const batch of movers
        .toSorted((a, b) => follows(a) - follows(b))
        .flatMap((each) => this.batchOf.get(each) ?? [])) {
        const disks = Array.from(batch.needs.disks, ([driver, ids]): [string, Set<string>] => [
          driver,
          new Set([...ids].filter((id) => !counted.has(id) && counted.add(id))),
        ]);
        batch.needs = { ...batch.needs, disks: new Map(disks) };
      }
    }
  }

  private contestOf({ possible, needs }: Batch): Contest {
    const rivals = this.batches.filter((each) => !each.movers[0].isBystander && each.possible.intersects(possible));
    const movers = rivals.flatMap((each) => each.movers);
    const unplaced = movers.filter(({ pod }) => !this.packing().has(pod)).length;
    const confined =
      unplaced > 0
        ? rivals.filter((each) => each.possible.without(possible).isEmpty && each.needs.attachedTo.isEmpty)
        : [];
    const shortages = Array.from(confined.length > 0 ? needs.disks.keys() : [], (driver) => {
      const users = confined.filter((each) => each.needs.disks.has(driver)).flatMap((each) => each.movers);
      const disks = users.flatMap(({ subject }) =>
        subject.volumes.flatMap(({ disk }) => (disk?.driver === driver ? disk.id : [])),
      );
      let free = 0;
      for (const node of this.scene.view.nodes.each(possible)) free += this.room.slots(node, driver).free;
      return { driver, pods: users.length, needed: new Set(disks).size, free };
    });
    return { pods: movers.length, unplaced, shortage: shortages.find(({ needed, free }) => needed > free) };
  }
}
