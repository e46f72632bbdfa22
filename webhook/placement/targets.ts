import { isTemporaryTaint, objectKey, OUTSIDE_ANY_ZONE, ownConstraints, repels } from '../kube/index.js';
import type { Constraints, Term } from '../kube/index.js';
import { usesStockScheduler, type Pod } from '../kube/pod.js';
import { bindingTerms, CLASSES, CSI_DRIVERS, NO_NODES, NODES, VOLUMES } from '../view/index.js';
import type { Backing, Kind, NodeSet, ResolvedVolume, View } from '../view/index.js';
import { allPools, AUTOSCALERS, type PoolSettings } from './autoscalers.js';
import { repellingNodes, tolerationsOf, type PodToPlace, type Repelling } from './availability.js';
import { withDefaultComputeClass } from './gke.js';
import { narrowPools, type Pool } from './pool.js';

/** Where a pod could ever run, attach limits aside. */
export interface Placement {
  nodes: NodeSet;
  pools: Pool[];
  /** The nodes that the pod's own name, selector, affinity and topology spread allow. */
  selected: NodeSet;
  /** Those of `selected` that its volumes can reach. */
  reachable: NodeSet;
  /** Those that would be targets but for a label that a volume needs and they lack, as before a driver registers. */
  unlabelled: NodeSet;
  /** Those of `reachable` that the scheduler skips, as they lack a driver with `preventPodSchedulingIfMissing`. */
  driverless: NodeSet;
  /** The selected node of an unbound claim. That applies only until the claim is bound, so the other sets ignore it. */
  chosen?: NodeSet;
  repelling: Repelling;
}

type Subject = PodToPlace & { config: PoolSettings; placed?: { subject: object; placement: Placement } };

export function findPlacement(subject: Subject): Placement {
  // A spread copy of a subject has the original's cached placement, which must not be reused.
  if (subject.placed?.subject !== subject) subject.placed = { subject, placement: workOutPlacement(subject) };
  return subject.placed.placement;
}

function workOutPlacement(subject: Subject): Placement {
  const { pod, view, config } = subject;
  const { nodeName } = pod.spec;
  const tolerations = tolerationsOf(subject);
  const own = ownConstraints(withDefaultComputeClass(pod, subject.namespace, view));
  const ofVolumes = [...volumeConstraints(subject).keys()];
  const candidates = nodeName ? view.nodes.named(nodeName) : view.nodes.meeting(spreadConstraints(pod));
  const selected = view.nodes.meeting(own, candidates);
  const reachable = view.nodes.meeting(ofVolumes, selected);
  const repelling = repellingNodes(subject);

  const isTolerated = ({ taints }: Pool): boolean =>
    taints.every((taint) => !repels(taint, tolerations) || isTemporaryTaint(taint.key));
  const tolerated = nodeName ? [] : allPools(view, config).filter(isTolerated);
  const pools = narrowPools(tolerated, [...own, ...ofVolumes], view);
  const driverless = lackingRequiredDrivers(subject, reachable);
  const unlabelled = ofVolumes
    .reduce((nodes, terms) => nodes.and(view.nodes.matchingOnceLabelled(terms)), selected.without(reachable))
    .without(repelling.tainted);
  const nodes = reachable.without(repelling.tainted).without(driverless);
  return { nodes, pools, selected, reachable, unlabelled, driverless, chosen: chosenNodes(subject), repelling };
}

/** Leaves out nodes whose driver may still be starting. */
function lackingRequiredDrivers({ pod, volumes, view }: PodToPlace, among: NodeSet): NodeSet {
  if (pod.spec.nodeName || !usesStockScheduler(pod)) return NO_NODES;
  let lacking = NO_NODES;
  for (const driver of new Set(volumes.map(({ disk }) => disk?.driver))) {
    if (driver === undefined || !view.get(CSI_DRIVERS, driver)?.preventPodSchedulingIfMissing) continue;
    lacking = lacking.or(among.without(view.nodes.withDriver(driver)));
  }
  return lacking.isEmpty ? lacking : lacking.without(view.nodes.unsettled(view.now()));
}

/** The kinds that decide the pod's targets, besides its own claims and volumes. */
export function kindsBehindTargets({ pod, volumes }: PodToPlace): Kind[] {
  return [
    NODES,
    ...(pod.spec.nodeName ? [] : AUTOSCALERS.flatMap(({ kinds }) => kinds)),
    ...(volumes.some(({ storageClass }) => storageClass) ? [CLASSES] : []),
    ...(volumes.some(({ storageClass }) => storageClass?.allowedTopologies) ? [VOLUMES] : []),
  ];
}

/** The default scheduler skips a node that lacks the key of a required spread. Not for pools, which may omit keys. */
function spreadConstraints(pod: Pod): Constraints {
  if (!usesStockScheduler(pod)) return [];
  const keys = (pod.spec.topologySpreadConstraints ?? []).flatMap(({ topologyKey, whenUnsatisfiable }) =>
    topologyKey && whenUnsatisfiable === 'DoNotSchedule' ? topologyKey : [],
  );
  return keys.length > 0 ? [[{ matchExpressions: keys.map((key) => ({ key, operator: 'Exists' })) }]] : [];
}

/** Each distinct list of terms, with the first claim that needs it. */
export function volumeConstraints({ pod, volumes, view }: PodToPlace): Map<readonly Term[], string> {
  const constraints = new Map<readonly Term[], string>();
  for (const resolved of volumes) {
    const { claim, volume, storageClass } = resolved;
    if (!claim || claim.isTerminating) continue;
    // allowedTopologies applies only to new volumes. A volume that already exists may be anywhere.
    const topologies = storageClass?.allowedTopologies;
    const terms = volume
      ? bindingTerms(volume, view.nodes)
      : topologies && willBeProvisioned(resolved, view) && topologies;
    if (terms && !constraints.has(terms)) constraints.set(terms, claim.name);
    const zones = zonesOf(resolved, pod);
    const allowed = zones && view.memo(withZonelessNodes, zones);
    if (allowed && !constraints.has(allowed)) constraints.set(allowed, claim.name);
  }
  return constraints;
}

const withZonelessNodes = (zones: readonly Term[]): readonly Term[] => [...zones, OUTSIDE_ANY_ZONE];

/** Only the scheduler reads a volume's zone labels, and not those of an ephemeral one. */
export function zonesOf({ volume, entry }: ResolvedVolume, pod: Pod): readonly Term[] | undefined {
  return pod.spec.nodeName || entry.ephemeral ? undefined : volume?.zones;
}

/** Whether the claim is unbound, and no volume could be taken instead of a new one. */
export function willBeProvisioned({ claim, storageClass }: Backing, view: View): boolean {
  if (!claim || !storageClass || claim.volumeName !== undefined) return false;
  return (
    view.where(VOLUMES, 'availableInClass', storageClass.name).size +
      view.where(VOLUMES, 'keptFor', objectKey(claim)).size ===
    0
  );
}

/** The scheduler keeps a pod to the node that it selected for an unbound claim. */
function chosenNodes({ pod, volumes, view }: PodToPlace): NodeSet | undefined {
  let chosen: NodeSet | undefined;
  for (const { claim, storageClass } of pod.spec.nodeName ? [] : volumes) {
    if (claim?.selectedNode === undefined || claim.isTerminating || !storageClass?.waitsForConsumer) continue;
    chosen = (chosen ?? view.nodes.all).and(view.nodes.named(claim.selectedNode));
  }
  return chosen;
}
