// What is said of each pod.
import { LAST_APPLIED, CORDONED, HOSTNAME, objectKey, referenceOf, type Pod } from '../../kube/index.js';
import { crowdsIn, describePool, findPlacement, followsOtherPods, namespaceOf } from '../../placement/index.js';
import { CSI_DRIVERS, isMissing, PODS, union, type NodeSet } from '../../view/index.js';
import { change, CHANGE, clip, count, describeClaim, fileFor, fill, look, LOOK, named } from '../kit.js';
import type { Batch, Mover } from './batches.js';
import type { Census } from './census.js';
import type { Finding, Obstacle, Scene, Subject } from './declarations.js';
import { nodeOf, toleratesCordon } from './movers.js';
import type { Risk } from './orders.js';
import { ADD_SLOTS, describeNeeds, isComplete, soleGuideWithoutVolumes } from './places.js';
import { poolsFor } from './pools.js';
import { findTraps, nameNodes } from './reach.js';

type Verdict = Omit<Finding, 'field'>;

export function aboutPod(pod: Pod, verdict: Verdict): Finding {
  const object = referenceOf(PODS, pod.metadata?.name, namespaceOf(pod));
  return { ...verdict, object, about: objectKey(object), field: [] };
}

/** The API server refuses to create an object that has these, or it would keep the pod on its node. */
const AS_NEW_POD = {
  metadata: { uid: null, resourceVersion: null, creationTimestamp: null, annotations: { [LAST_APPLIED]: null } },
  spec: { nodeName: null, ephemeralContainers: null },
  status: null,
};

export function barePod(pod: Pod): Verdict {
  const [namespace, name] = [namespaceOf(pod), pod.metadata?.name ?? ''];
  const values = { namespace, pod: name, file: fileFor('pod', namespace, [{ name }]), patch: { json: AS_NEW_POD } };
  return {
    id: 'plan/bare-pod',
    text: 'it has no controller, so it will not come back.',
    remedy: 'Save the pod before the drain, and create it again afterwards.',
    steps: [
      change('Before the drain, save the pod to a file.', fill(CHANGE.savePod, values)),
      change('After the drain, which needs --force for such a pod, create it again.', fill(CHANGE.recreatePod, values)),
    ],
  };
}

export const FAILED_JOB: Verdict = {
  id: 'plan/bare-pod',
  text: 'its Job has a backoffLimit of 0, so the eviction fails the Job, and the pod will not come back.',
  remedy: 'Wait until the Job has finished, or run it again afterwards.',
};

function unchecked(reason: string, remedy: string): Verdict {
  return { id: 'plan/unchecked', text: `not checked: ${reason}.`, remedy };
}

/** Without its volumes, nothing can be said of a pod. */
export function lacksVolumes({ volumes }: Subject): Verdict | undefined {
  const lacking = volumes.find((each) => isMissing(each) || (each.claim?.volumeName !== undefined && !each.volume));
  if (!lacking) return undefined;
  const what = `${lacking.claim ? 'the volume of ' : ''}${describeClaim(lacking)}`;
  return unchecked(`${what} was not found`, 'Run `stowage explain` on the pod.');
}

/** Why a pod that seems to have a place may have none. */
export function findDoubt({ subject: { volumes, view } }: Mover, batch: Batch, census: Census): Verdict | undefined {
  const { scene } = census;
  const partial = crowdsIn(batch.company).find((crowd) => !isComplete(crowd, batch, scene));
  if (partial?.isUncertain)
    return unchecked(
      'its affinity depends on labels of namespaces, which a snapshot lacks',
      'Plan on the live cluster.',
    );
  if (partial)
    return unchecked(
      'its affinity or spread depends on pods or fields that a snapshot from 0.2.0 or earlier lacks',
      'Take a new snapshot, or plan on the live cluster.',
    );
  const guide = batch.company.joins.map((crowd) => soleGuideWithoutVolumes(crowd, batch, census)).find(Boolean);
  if (guide)
    return unchecked(
      `it has to join pod ${clip(guide.metadata?.name ?? '')}, which moves too and has no volumes, so a plan does not know where that can go`,
      'Make sure that another node can take that pod.',
    );
  const scarce = volumes.find(({ storageClass: { provisioner, driver = '' } = {}, claim }) => {
    const isScarce = provisioner === 'kubernetes.io/no-provisioner' || view.get(CSI_DRIVERS, driver)?.storageCapacity;
    return isScarce && claim?.volumeName === undefined;
  });
  return (
    scarce &&
    unchecked(
      `${describeClaim(scarce)} needs a new volume of class ${clip(scarce.storageClass?.name ?? '')}, whose space a plan does not count`,
      'Make sure that another node has space for it.',
    )
  );
}

function needsPool({ subject }: Mover, { text }: Pick<Obstacle, 'text'>, scene: Scene): Verdict | undefined {
  const pools = followsOtherPods(subject) ? [] : poolsFor(subject, scene).filter(({ doubt }) => doubt === undefined);
  const [pool] = pools;
  return (
    pool && {
      id: 'plan/needs-pool',
      text: `${text} It runs if ${describePool(pool)} brings a node.`,
      remedy:
        'Check that the pool is below its maximum size and that the cloud has such nodes. To be sure, add one first.',
    }
  );
}

/** For a pod that can start on no remaining node, in any order. */
export function stranded(mover: Mover, batch: Batch, scene: Scene): Verdict {
  const obstacle = mover.obstacle ?? batch.obstacle;
  if (!obstacle) return trapped(mover, batch, batch.allowed, scene);
  const { isTiedToNode, blocksNewNodes, ...said } = obstacle;
  const [{ pod, subject }, node] = [mover, nodeOf(mover.pod, scene)];
  const isLetIn = subject.pod.spec.nodeName !== undefined || toleratesCordon(subject);
  if (!scene.isRemoval && isLetIn && findPlacement({ ...subject }).nodes.intersects(scene.leaving)) {
    const why = subject.pod.spec.nodeName ? '' : ` It tolerates ${CORDONED}.`;
    return {
      id: 'plan/returns',
      text: `${said.text}${why} So a cordon does not keep it off ${node ? `node ${clip(node.name)}` : 'those nodes'}.`,
      remedy: `Scale its workload down while the node is out of use.`,
    };
  }
  const waits = pod.spec.nodeName ? {} : { text: `it waits already: ${said.text}` };
  const byPool = isTiedToNode || blocksNewNodes ? undefined : needsPool(mover, { ...said, ...waits }, scene);
  return byPool ?? { id: isTiedToNode ? 'plan/tied-to-node' : 'plan/no-place', ...said, ...waits };
}

/** `nodes` are those that the scheduler may choose, and on which the pod will not start. */
export function trapped({ subject }: Mover, batch: Batch, nodes: NodeSet, scene: Scene): Verdict {
  const isCertain = batch.possible.isEmpty;
  const trap = findTraps({ ...subject }, scene).find((each) => each.nodes.intersects(nodes)) ?? {
    nodes,
    reason: `the true limit ${isCertain ? 'leaves' : 'may leave'} it fewer than the ${describeNeeds(batch.needs)} that it needs. The scheduler goes by a higher count`,
    remedy: "Make the nodes' CSINodes report the true limit first. `stowage report` says how.",
  };
  const where = nameNodes(trap.nodes.and(nodes), scene.view);
  return {
    id: 'plan/wrong-node',
    text: `${isCertain ? 'it can start on no other node. It' : 'it'} can land on ${where}, where ${trap.reason}.`,
    remedy: trap.remedy,
    certainty: isCertain ? 'known' : 'likely',
  };
}

/** The scheduler does not keep such pods together, unless they ask for it. */
export function maySplit({ sharers, pod }: Mover, batchOf: ReadonlyMap<Mover, Batch>): Verdict | undefined {
  const batches = sharers?.movers.flatMap((each) => batchOf.get(each) ?? []) ?? [];
  if (!sharers || union(batches.map(({ allowed }) => allowed)).size <= 1) return undefined;
  const pods = new Set(sharers.movers.map((each) => each.pod));
  const follows = ({ company }: Batch): boolean =>
    company.joins.some((crowd) => crowd.key === HOSTNAME && [...crowd.pods].every((each) => pods.has(each)));
  if (batches.filter((each) => !follows(each)).length <= 1) return undefined;
  const others = [...pods].flatMap((each) => (each === pod ? [] : (each.metadata?.name ?? '')));
  return {
    id: 'plan/some-orders',
    text: `it shares claim ${clip(sharers.claimName)}, which only one node can have, with ${named('pod', others)}. It starts only if they land on the same node.`,
    remedy: `Give them required pod affinity by ${HOSTNAME} first, or leave only one node uncordoned that they can use.`,
  };
}

/** The pods that compete for a batch's nodes, and what the best order that was found makes of them. */
export interface Contest {
  pods: number;
  unplaced: number;
  /** Set if counting shows that no order can do better. */
  shortage?: { driver: string; pods: number; needed: number; free: number };
}

export function atRisk(mover: Mover, batch: Batch, risk: Risk, contest: Contest, scene: Scene): Verdict {
  const [{ pods, unplaced, shortage }, nodes] = [contest, nameNodes(batch.possible, scene.view)];
  const rule = risk.kind === 'slots' ? 'attach slots' : `required ${risk.kind} by ${clip(risk.key)}`;
  const remedy = remedyFor(risk);
  const steps = risk.kind === 'slots' ? [look(remedy, LOOK.slots, {})] : [{ text: remedy }];
  const isTooFew = shortage !== undefined || unplaced > 0;
  const text = shortage
    ? `${count(shortage.pods, 'pod')} need ${count(shortage.needed, `${clip(shortage.driver)} attach slot`)} on ${nodes}, with ${shortage.free} free.`
    : isTooFew
      ? `${count(pods, 'pod')} compete for ${nodes}. By their ${rule}, the best order that Stowage found leaves ${unplaced} without a node.`
      : risk.kind === 'affinity'
        ? `it has to join other pods by ${clip(risk.key)}, and the scheduler may put those where it cannot follow.`
        : `it fits on ${nodes}, but other pods that get there first may leave it no place, by ${rule}.`;
  const helps = risk.kind === 'slots' || (risk.kind !== 'affinity' && risk.key === HOSTNAME);
  return (
    (helps ? needsPool(mover, { text }, scene) : undefined) ?? {
      id: isTooFew ? 'plan/no-room-for-all' : 'plan/some-orders',
      text,
      remedy,
      steps,
      certainty: shortage ? 'known' : 'likely',
    }
  );
}

function remedyFor(risk: Risk): string {
  if (risk.kind === 'slots') return ADD_SLOTS;
  if (risk.kind === 'affinity')
    return 'First keep the pods that it has to join to nodes that it can use too, with a nodeSelector.';
  const relax = risk.kind === 'anti-affinity' ? 'make the anti-affinity preferred' : "raise the spread's maxSkew";
  return `First ${risk.key === HOSTNAME ? `add a node where its volumes are, or ${relax}` : relax}.`;
}
