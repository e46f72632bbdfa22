// The data that a drain or a removal loses, or puts out of reach.
import { formatBytes, referenceOf, type Pod, type Term } from '../../kube/index.js';
import { allPools, mayMatch, namespaceOf } from '../../placement/index.js';
import { remember } from '../../util.js';
import { bindingTerms, CLAIMS, NodeSet, ownsItsVolume, resolveVolumes, VOLUMES } from '../../view/index.js';
import type { Bound, Volume } from '../../view/index.js';
import { change, CHANGE, clip, fill, isErasedWithClaim, look, LOOK, nameAll, stepsOf } from '../kit.js';
import { staysOnItsNode } from '../local-volume/local-claims.js';
import type { Finding, Scene } from './declarations.js';
import { nodeOf } from './movers.js';
import { outsideRemoved } from './pools.js';
import { describeConstraints, isOnNodes, isRemote, nameNodes } from './reach.js';

const COPY_FIRST = 'Copy the data off the node first, or make sure that it is not needed. Retain does not keep it.';

function describeVolume({ name, bytes, reclaimPolicy = 'unknown', releasedBy }: Volume): string {
  const state = releasedBy ? `, Released by claim ${clip(releasedBy)}` : '';
  return `volume ${clip(name)} (${formatBytes(bytes)}, reclaim policy ${clip(reclaimPolicy)}${state})`;
}

/** A finding is about the volume's claim, if it has one. */
function about(volume: Volume, { view }: Scene): Pick<Finding, 'object' | 'about' | 'field'> {
  const [namespace, name = ''] = volume.claimKey?.split('/') ?? [];
  const hasClaim = view.get(CLAIMS, name, namespace) !== undefined;
  return {
    object: hasClaim ? referenceOf(CLAIMS, name, namespace) : referenceOf(VOLUMES, volume.name),
    about: volume.name,
    field: [],
  };
}

/** What is lost as soon as this pod leaves its node. `restarts` says whether it will run elsewhere. */
export function lostWithPod(pod: Pod, scene: Scene, restarts: boolean): Finding[] {
  const node = nodeOf(pod, scene);
  const backings = resolveVolumes(scene.view, namespaceOf(pod), pod).filter(({ entry }) => !entry.ephemeral);
  return backings.flatMap((backing): Finding | [] => {
    if (!node || !ownsItsVolume(backing)) return [];
    const { volume, claim } = backing;
    if (claim.isTerminating) return beingDeleted(backing, pod, scene);
    if (!['hostPath', 'local'].includes(volume.type) || !(restarts || scene.isRemoval)) return [];
    const { affinity, type } = volume;
    if (affinity && !scene.view.nodes.matching(affinity).intersects(scene.remaining.without(scene.added))) return [];
    const fate = scene.isRemoval
      ? 'goes with that node'
      : 'stays there, and on another node the pod finds an empty folder';
    return {
      id: scene.isRemoval ? 'plan/data-lost' : 'plan/data-unreachable',
      certainty: 'likely',
      text: `its ${describeVolume(volume)} is a ${type === 'local' ? 'local volume' : type} ${affinity ? 'whose node affinity matches other nodes too' : 'with no node affinity'}. Unless that folder is shared, its data on node ${clip(node.name)} ${fate}.`,
      remedy: scene.isRemoval
        ? COPY_FIRST
        : 'Give the PersistentVolume a nodeAffinity for only that node first, so that the pod waits for it.',
      ...about(volume, scene),
    };
  });
}

function beingDeleted({ claim, volume }: Bound, pod: Pod, scene: Scene): Finding {
  const isErased = isErasedWithClaim(volume);
  const rescue = 'Rescue the claim before the drain. This prints the steps.';
  return {
    id: isErased ? 'plan/data-lost' : 'plan/data-unreachable',
    text: `it is being deleted, and waits only for ${nameAll('pod', [{ name: pod.metadata?.name ?? '' }])} to stop. Its ${describeVolume(volume)} is then ${isErased ? 'ERASED' : 'left Released'}.`,
    remedy: 'If the data is needed, rescue the claim before the drain.',
    steps: stepsOf(
      isErased && change('If the data is needed, keep the volume.', fill(CHANGE.retain, { volumes: [volume] })),
      look(rescue, LOOK.explainClaim, { namespace: claim.namespace, claim: claim.name }),
    ),
    ...about(volume, scene),
  };
}

/** The volumes that only the removed nodes reach, whether a pod uses them or not. */
export function lostWithNodes(scene: Scene): Finding[] {
  const { view, before, config, leaving, remaining } = scene;
  const pools = outsideRemoved(allPools(view, config), scene).filter(({ doubt }) => doubt === undefined);
  const matching = new WeakMap<readonly Term[], NodeSet>();
  const findings: Finding[] = [];
  for (const volume of view.all(VOLUMES)) {
    const [namespace, name = ''] = volume.claimKey?.split('/') ?? [];
    // An unused volume has no data, and an ephemeral one ends with its pod anyway.
    if (volume.offer ? !view.get(CLAIMS, name, namespace)?.volumeName : view.get(CLAIMS, name, namespace)?.podUid)
      continue;
    const constraints = [bindingTerms(volume, before.nodes), volume.zones].filter((terms) => terms !== undefined);
    const sets = constraints.map((terms) => remember(matching, terms, () => view.nodes.matching(terms)));
    const withDriver = view.nodes.withDriver(volume.disk?.driver ?? '');
    const inReach = sets.reduce((nodes, each) => nodes.and(each), view.nodes.all);
    const able = withDriver.isEmpty ? inReach : inReach.and(withDriver);
    if (!able.intersects(leaving)) continue;
    const isTied = isOnNodes(volume, scene);
    if (able.intersects(isTied ? remaining.without(scene.added) : remaining)) continue;
    if (!isTied && pools.some((pool) => constraints.every((terms) => mayMatch(pool, terms)))) continue;
    const needed =
      inReach.intersects(remaining) || constraints.length === 0
        ? `the driver ${clip(volume.disk?.driver ?? '')}`
        : describeConstraints(constraints);
    findings.push(
      isTied && !isRemote(volume) ? onNodes(volume, able.and(leaving), scene) : outOfReach(volume, needed, scene),
    );
  }
  return findings;
}

function onNodes(volume: Volume, nodes: NodeSet, scene: Scene): Finding {
  const [where, isLost] = [nameNodes(nodes, scene.view), staysOnItsNode(volume)];
  return {
    id: 'plan/data-lost',
    text: `${describeVolume(volume)} ${isLost ? `is on the disks of ${where}` : `can be used only on ${where}, and is lost unless its driver keeps a copy elsewhere`}.`,
    remedy: COPY_FIRST,
    ...(!isLost && { certainty: 'likely' }),
    ...about(volume, scene),
  };
}

function outOfReach(volume: Volume, needed: string, scene: Scene): Finding {
  return {
    id: 'plan/data-unreachable',
    text: `${describeVolume(volume)} needs a node with ${needed}, and none remains.`,
    remedy: 'Keep or add such a node. Or take a snapshot of the volume first, and restore it where nodes remain.',
    ...about(volume, scene),
  };
}
