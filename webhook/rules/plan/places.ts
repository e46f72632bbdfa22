// Where the pods of a batch can go in some order, given the pods that stay and the slots that those hold.
import { HOSTNAME, type Pod, type SpreadConstraint } from '../../kube/index.js';
import type { Crowd } from '../../placement/index.js';
import { keepBusy } from '../../progress.js';
import { NodeSet, union } from '../../view/index.js';
import { clip, count, look, LOOK, sentenceList } from '../kit.js';
import type { Batch } from './batches.js';
import { widened, type Census } from './census.js';
import type { Obstacle, Scene } from './declarations.js';
import { nameNodes, Sieve } from './reach.js';
import type { Needs, Room } from './room.js';
import { Spread } from './spread.js';

export const ADD_SLOTS = 'Add a node where its volumes are, or free some attach slots there, first.';

/** Narrows every batch. Each is judged by the others' nodes from before, so their order does not matter. */
export function findPlaces(batches: readonly Batch[], census: Census, room: Room): void {
  const narrowed = batches.map((batch) => {
    keepBusy();
    const sieve = new Sieve(batch.allowed, batch.movers[0].obstacle);
    applyCompany(sieve, batch, census);
    const possible = room.fitting(batch.needs, sieve.nodes.without(batch.traps), 'free');
    sieve.keep(room.fitting(batch.needs, sieve.nodes, 'offered'), (last) => full(last, batch.needs, census, room));
    return { allowed: sieve.nodes, possible, obstacle: sieve.obstacle };
  });
  batches.forEach((batch, index) => Object.assign(batch, narrowed[index]));
  census.forgetDomainCounts();
}

function applyCompany(sieve: Sieve, batch: Batch, census: Census): void {
  if (sieve.obstacle) return;
  const { view } = census.scene;
  // A pod that is left out can only close more nodes by anti-affinity, but it could open one by the other rules.
  const isSure = (crowd: Crowd): boolean => isComplete(crowd, batch, census.scene);
  for (const crowd of batch.company.avoids.filter(({ isUncertain }) => !isUncertain)) {
    const taken = widened(NodeSet.of(census.of(crowd, batch).staying), crowd.key, view);
    sieve.keep(sieve.nodes.without(taken), (last) => ({
      text: `required anti-affinity by ${clip(crowd.key)} keeps it off ${nameNodes(last, view)}, and no other node suits it.`,
      remedy: `${crowd.key === HOSTNAME ? 'Add a node where its volumes are' : 'Add a node in a free domain that its volumes reach'} first, or make the anti-affinity preferred.`,
      blocksNewNodes: crowd.key !== HOSTNAME,
    }));
  }
  for (const crowd of batch.company.joins.filter(isSure)) {
    sieve.keep(joinableNodes(crowd, batch, census), (last) => ({
      text: `its required pod affinity by ${clip(crowd.key)} is not met on ${nameNodes(last, view)}, and no other node suits it.`,
      remedy: 'Run one of the pods that it has to join there first, or make the affinity preferred.',
      blocksNewNodes: true,
    }));
  }
  for (const crowd of batch.company.spreads.filter(isSure)) {
    sieve.keep(sieve.nodes.without(new Spread(crowd, batch, census).closedNodes()), (last) => ({
      text: `its topology spread by ${clip(crowd.key)} would be too uneven on ${nameNodes(last, view)}, and no other node suits it.`,
      remedy: `${crowd.key === HOSTNAME ? 'Add a node where its volumes are first, or raise' : 'Raise'} the spread's maxSkew. A cordoned node counts as an empty domain, unless nodeTaintsPolicy is Honor.`,
      blocksNewNodes: crowd.key !== HOSTNAME,
    }));
  }
}

/** A selector that matches the pod itself is taken to be about its replicas, which have volumes too. */
export function isComplete(
  crowd: Crowd & { constraint?: SpreadConstraint },
  batch: Batch,
  { population: { lacks } }: Scene,
): boolean {
  if (crowd.isUncertain || lacks === 'most pods') return false;
  // An older snapshot does not have a spread's selector and `maxSkew` either.
  return (
    !lacks || (crowd.pods.has(batch.movers[0].pod) && (!crowd.constraint || crowd.constraint.maxSkew !== undefined))
  );
}

/** The scheduler lets the first of a group go anywhere, if the pod matches its own affinity. */
export function mayBeFirst(crowd: Crowd, batch: Batch, census: Census): boolean {
  return crowd.pods.has(batch.movers[0].pod) && census.of(crowd, batch).staying.length === 0;
}

/** A pod without volumes that the batch has to follow, if it has no other to follow. */
export function soleGuideWithoutVolumes(crowd: Crowd, batch: Batch, census: Census): Pod | undefined {
  const { staying, travellers } = census.of(crowd, batch);
  const moving = travellers.filter(({ ends }) => !ends);
  const hasOther = widened(NodeSet.of(staying), crowd.key, census.scene.view).intersects(batch.possible);
  return hasOther || mayBeFirst(crowd, batch, census) || moving.some((each) => each.batch) ? undefined : moving[0]?.pod;
}

function joinableNodes(crowd: Crowd, batch: Batch, census: Census): NodeSet {
  const [{ view }, { staying, travellers }] = [census.scene, census.of(crowd, batch)];
  if (mayBeFirst(crowd, batch, census)) return view.nodes.labelled(crowd.key);
  // A partner that has to join the same pods, or this very pod, opens no further domain.
  const follows = ({ company: { joins } }: Batch): boolean =>
    (staying.length > 0 && joins.includes(crowd)) ||
    joins.some(
      ({ key, pods }) => key === HOSTNAME && crowd.key === key && pods.size === 1 && pods.has(batch.movers[0].pod),
    );
  const leaders = travellers.filter((each) => !each.batch || !follows(each.batch));
  const now = NodeSet.of([...staying, ...travellers.flatMap(({ from }) => from ?? [])]);
  return widened(union([now, ...new Set(leaders.map((each) => census.reachOf(each)))]), crowd.key, view);
}

/** "2 ebs.csi.aws.com slots" */
export function describeNeeds({ disks }: Pick<Needs, 'disks'>): string {
  return sentenceList(Array.from(disks, ([driver, { size }]) => count(size, `${clip(driver)} attach slot`)));
}

function full(last: NodeSet, needs: Needs, { scene: { view } }: Census, room: Room): Obstacle {
  const [driver = '', ...others] = needs.disks.keys();
  const most = Math.max(...Array.from(view.nodes.each(last), (node) => room.slots(node, driver).offered));
  const free = others.length > 0 ? 'too few' : most === 0 ? 'none' : `${last.size > 1 ? 'at most ' : ''}${most}`;
  return {
    text: `it needs ${describeNeeds(needs)}, and all that is left for it is ${nameNodes(last, view)}, with ${free} free.`,
    remedy: ADD_SLOTS,
    steps: [look(ADD_SLOTS, LOOK.slots, {})],
  };
}
