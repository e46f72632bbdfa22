// Pods that are unschedulable only because of a cap that Stowage wrote.
import { ownConstraints, parseWorkloadKey, schedulerMessage, timeOf, usesStockScheduler } from '../../kube/index.js';
import type { Constraints } from '../../kube/index.js';
import { schedulableNow } from '../../placement/index.js';
import { backingsOf, disksByDriver, type Backing } from '../../view/backings.js';
import { CSI_NODES, NO_NODES, nodesReaching, PATCHED, PodFact, PODS } from '../../view/index.js';
import type { PodRecord, View } from '../../view/index.js';
import { countNewDisks, usedSlots, type Usage } from '../../view/usage.js';
import { clip, inObject, type StoredSubject } from '../kit.js';
import type { Finding, Settings } from './declarations.js';
import { assessFit, type Demand } from './fit.js';
import { isTiedToNode } from './headroom.js';
import { LEARNED, learnedLimits, nodesWithLearnedLimits } from './learned-record.js';
import { entriesOf, learnedLimit } from './limits.js';

/** Time for an autoscaler to bring a node, which is what the cap is for. */
const LIFT_AFTER_MS = 5 * 60_000;
/** The wait for a short-lived pod, such as a CronJob's, if the node's last error is older than LIFT_AFTER_MS. */
const BRIEF_WAIT_MS = 30_000;
const WORKLOADS_THAT_WAIT = ['Deployment', 'ReplicaSet', 'ReplicationController', 'StatefulSet'];

/** An unscheduled pod's node constraints, if attach limits may be why it waits. Other schedulers give no reason. */
export const WAITS_FOR_SLOTS = new PodFact('waitsForSlots', (pod): Constraints | undefined => {
  const mayLackSlots = !usesStockScheduler(pod) || schedulerMessage(pod)?.includes('max volume count');
  return mayLackSlots && !pod.spec.nodeName && !pod.metadata?.deletionTimestamp ? ownConstraints(pod) : undefined;
});

const byWaitForSlots = (pod: PodRecord): string | undefined =>
  !pod.nodeName && WAITS_FOR_SLOTS.of(pod) ? 'waiting' : undefined;

/**
 * The nodes whose learned cap must be lifted, since it has blocked a pod for long enough. A capped node is never asked
 * to attach more, so nothing else could show that the cap is too low. Taints are ignored: a cap that is lifted
 * needlessly only leaves the node as it would be without Stowage.
 */
export function nodesToUncap(view: View, config: Settings): Set<string> {
  const names = new Set<string>();
  let left = NO_NODES.or(nodesWithLearnedLimits(view));
  for (const pod of view.where(PODS, byWaitForSlots, 'waiting')) {
    if (left.isEmpty) break;
    const waited = view.now() - (pod.createdAt ?? 0);
    const willWait = WORKLOADS_THAT_WAIT.includes(parseWorkloadKey(pod.workload).kind);
    if (waited < (willWait ? LIFT_AFTER_MS : BRIEF_WAIT_MS)) continue;
    const backings = backingsOf(view, pod);
    const reach = nodesReaching(backings, view.nodes, view.nodes.meeting(WAITS_FOR_SLOTS.of(pod) ?? [], left));
    const drivers = [...disksByDriver(backings).keys()];
    for (const { name, annotations } of [...view.nodes.each(reach)]) {
      const learned = annotations?.[LEARNED];
      const isRecent = learnedLimits(learned).some(({ seen }) => view.now() - Date.parse(seen) < LIFT_AFTER_MS);
      if (isRecent && waited < LIFT_AFTER_MS) continue;
      const isInTheWay = drivers.some((driver) =>
        schedulerRefuses(backings, driver, view.usage(name), learnedLimit(learned, config, driver)),
      );
      if (!isInTheWay) continue;
      names.add(name);
      left = left.without(view.nodes.named(name));
    }
  }
  return names;
}

/** The scheduler counts a volume of the pod twice if its attachment is left on the node, as it is after an eviction. */
function schedulerRefuses(backings: readonly Backing[], driver: string, usage: Usage, max = Infinity): boolean {
  const own = backings.filter(({ disk }) => disk?.driver === driver);
  const leftovers = new Set(usage.leftovers.map(({ volumeName }) => volumeName));
  const added =
    countNewDisks(usage, driver, new Set(own.flatMap(({ disk }) => disk?.id ?? []))) +
    own.filter(({ volume }) => volume && leftovers.has(volume.name)).length;
  return added > 0 && usedSlots(usage, driver) + added > max;
}

export function liftByRestart(driver: string, nodeName: string): string {
  return `Delete the node pod of ${driver} on ${clip(nodeName)}: the driver then registers again without the cap.`;
}

/** For an unscheduled pod: names a cap without which one of its nodes would have room. */
export function heldByCap(subject: StoredSubject<Settings>): Finding | undefined {
  const { pod, view } = subject;
  const fit = WAITS_FOR_SLOTS.read(pod) && assessFit(subject);
  if (!fit) return undefined;
  for (const node of view.nodes.each(schedulableNow(fit.placement.nodes, fit.placement.repelling))) {
    const entries = node.annotations?.[PATCHED] === undefined ? [] : entriesOf(node);
    const usage = view.usage(node.name);
    const exceeded = (which: 'count' | 'reported'): Demand[] =>
      fit.demands.filter(({ volumes, driver }) =>
        schedulerRefuses(volumes, driver, usage, entries.find((each) => each.driver === driver)?.[which]),
      );
    const [demand] = entries.length > 0 && exceeded('reported').length === 0 ? exceeded('count') : [];
    const { driver, count, reported } = entries.find((each) => each.driver === demand?.driver) ?? {};
    if (!demand || driver === undefined) continue;

    const { learned, outdatedCap } = demand.onNodes.of(node);
    const cap = `Stowage has capped ${driver} on node ${clip(node.name)} at ${count ?? 0} (the driver reports ${reported ?? 'no limit'}), with ${usedSlots(usage, driver)} in use`;
    const where = {
      ...inObject(CSI_NODES, node, ['spec', 'drivers']),
      evidence: { node: node.name },
      awaitedNodes: [node.name],
    };
    const ifTied = isTiedToNode(subject) && { clears: 'When a slot comes free on that node, or the cap is lifted.' };
    const finding = { id: 'attach-limit/behind-cap', ...where, ...ifTied } as const;
    if (outdatedCap !== undefined)
      return {
        ...finding,
        text: `${cap}, for a limit that no longer applies.`,
        remedy: liftByRestart(driver, node.name),
      };
    const otherwise = isTiedToNode(subject) ? 'Its volume is tied to that node, so free a slot there' : 'Add a node';
    const raise = `${otherwise}. If the node really takes more, raise that limit.`;
    if (learned !== count) return { ...finding, text: `${cap}, as \`limits\` declares.`, remedy: raise };
    const isOverdue = view.now() - (timeOf(pod.metadata?.creationTimestamp) ?? Infinity) > LIFT_AFTER_MS + 60_000;
    const remedy = isOverdue
      ? `Stowage has not lifted the cap, so it is not running or counts are immutable here. ${otherwise}, or lift the cap. ${liftByRestart(driver, node.name)}`
      : `${otherwise}. Otherwise Stowage lifts the cap before the pod has waited 6 minutes, to try the node again.`;
    return { ...finding, text: `${cap}, after the node refused to attach more.`, remedy };
  }
  return undefined;
}
