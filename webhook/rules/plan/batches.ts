// Pods that have the same choice of nodes are planned together, so a plan costs little more for 50,000 pods than for 50.
import { usedNames, type Pod } from '../../kube/index.js';
import { crowdsIn, findPlacement, type Company } from '../../placement/index.js';
import { groupBy, type Group } from '../../util.js';
import { NO_NODES, union, type NodeSet } from '../../view/index.js';
import { attachesToOneNode } from '../sharing/exclusive.js';
import type { Obstacle, Scene, Subject } from './declarations.js';
import { findReach, findTraps } from './reach.js';
import type { Needs, Room } from './room.js';

export interface Mover {
  /** The pod that exists. */
  pod: Pod;
  /** Its replacement. */
  subject: Subject;
  /** Set if its own rules leave it no node. */
  obstacle?: Obstacle;
  /** It waits for a node already, and could use one that remains. It matters only as a rival of the others. */
  isBystander: boolean;
  /** All the pods that have to be on its node, since they share a volume that only one node can have. */
  sharers?: Sharers;
}

export interface Sharers {
  claimName: string;
  movers: Mover[];
  haveSameDisks: boolean;
}

export interface Batch {
  movers: Group<Mover>;
  company: Company;
  needs: Needs;
  /** Where the scheduler may put them, in some order. */
  allowed: NodeSet;
  /** Those of `allowed` on which they can start. */
  possible: NodeSet;
  traps: NodeSet;
  /** Set if other pods leave them no node. */
  obstacle?: Obstacle;
}

export function batchesOf(pods: readonly Pick<Mover, 'pod' | 'subject'>[], scene: Scene, room: Room): Batch[] {
  const movers = pods.map((each): Mover => ({ ...each, isBystander: false }));
  findSharers(movers);
  const batches = new Map<string, Batch>();
  for (const [index, mover] of movers.entries()) {
    // A copy, so that the placement which is cached on it can be freed.
    const [{ pod }, subject] = [mover, { ...mover.subject }];
    const { nodes: allowed, obstacle } = findReach(subject, scene);
    const targets = pod.spec.nodeName ? NO_NODES : findPlacement(subject).nodes;
    mover.obstacle = obstacle;
    mover.isBystander = !pod.spec.nodeName && (targets.isEmpty || targets.intersects(scene.remaining));
    const company = scene.population.neighbours.companyOf(subject.pod);
    const needs = room.needsOf(subject, scene.remaining);
    const traps = union(findTraps(subject, scene).map(({ nodes }) => nodes)).and(allowed);
    const isUnique = mover.sharers !== undefined || !needs.attachedTo.isEmpty;
    const key = isUnique ? `${index}` : `${allowed.key} ${traps.key} ${keyOf(mover, company, needs)}`;
    if (!batches.get(key)?.movers.push(mover))
      batches.set(key, { movers: [mover], company, needs, allowed, possible: allowed, traps });
  }
  return [...batches.values()];
}

function keyOf({ pod, subject, isBystander }: Mover, company: Company, { disks }: Needs): string {
  const crowds = crowdsIn(company).map(({ id, pods }) => [id, pods.has(pod)]);
  // Which domains count in a spread depends on the pod's own rules, and how full they get on where it was.
  const spread = company.spreads.length > 0 && [
    subject.workload,
    pod.spec.nodeName,
    subject.pod.spec.topologySpreadConstraints,
  ];
  const sizes = Array.from(disks, ([driver, { size }]) => [driver, size]);
  return JSON.stringify([isBystander, sizes, company.joins.length, crowds, spread]);
}

function findSharers(movers: readonly Mover[]): void {
  const uses = movers.flatMap((mover) => {
    const { pod, volumes, view, namespace } = mover.subject;
    const used = usedNames(pod);
    return volumes
      .filter((each) => !each.isPlanned && used.has(each.entry.name) && attachesToOneNode(each, view))
      .map(({ claimName = '' }) => ({ mover, namespace, claimName }));
  });
  for (const users of groupBy(uses, ({ namespace, claimName }) => `${namespace}/${claimName}`)) {
    const all = new Set(users.flatMap(({ mover }) => mover.sharers?.movers ?? mover));
    if (all.size === 1) continue;
    const disksOf = ({ subject }: Mover): string[] => subject.volumes.flatMap(({ disk }) => disk?.id ?? []).sort();
    const sharers = {
      claimName: users[0].claimName,
      movers: [...all],
      haveSameDisks: groupBy(all, disksOf).length === 1,
    };
    for (const mover of all) mover.sharers = sharers;
  }
}
