// An Eviction has only the pod's name, and the view keeps too little of a pod, so the pod is read live.
import { withinBudget } from '../budget.js';
import { controllerOf, isSameType, podSchema, readShape, referenceOf, typeOf } from '../kube/index.js';
import type { ObjectReference, Pod, Resource } from '../kube/index.js';
import { antiAffinityKeys } from '../placement/index.js';
import { hasVolumes, PODS } from '../view/index.js';
import { STATEFUL_SET } from '../workloads/index.js';
import type { Cluster } from './cluster.js';
import { confirming, requireFreshView } from './confirm.js';
import { judge } from './judge.js';
import { activeRules } from './modes.js';
import type { JudgeSettings } from './scope.js';
import { requireReadableSize, requireWithinLimits } from './size-limits.js';
import type { Verdict } from './verdict.js';

const MAX_SIBLINGS = 16;

export async function judgeEviction(
  object: ObjectReference,
  cluster: Cluster,
  settings: JudgeSettings,
): Promise<Verdict> {
  const [{ view }, { name, namespace = 'default' }] = [cluster, object];
  const record = view.get(PODS, name, namespace);
  const isJudged = activeRules({ view, namespace, config: settings.config }).length > 0;
  if (!isJudged || !record?.nodeName || !hasVolumes(record) || record.isTerminating) return { findings: [] };
  requireFreshView(cluster, namespace);

  const reader = cluster.reader?.();
  const read = (type: Resource, itsName: string): Promise<object | undefined> =>
    reader
      ? confirming(reader.find(type, itsName, namespace))
      : Promise.resolve(cluster.find?.(referenceOf(type, itsName, namespace)));
  const readPod = async (itsName: string): Promise<Pod[]> => {
    const found = await read(PODS, itsName);
    requireReadableSize(found);
    return found ? [readShape(podSchema, found)] : [];
  };
  const [pod] = await readPod(name);
  if (!pod) return { findings: [] };
  requireWithinLimits(pod);
  const controller = controllerOf(pod);
  const keepsApart = antiAffinityKeys({ pod, namespace, view, volumes: [] }).length > 0;
  const replicas = keepsApart ? [...view.where(PODS, 'placedReplicaOf', record.workload ?? '')] : [];
  const others = replicas.filter((each) => each !== record).slice(0, MAX_SIBLINGS);
  const [owner, ...siblings] = await Promise.all([
    controller && isSameType(typeOf(controller), STATEFUL_SET) ? read(STATEFUL_SET, controller.name) : undefined,
    ...others.map((each) => readPod(each.name)),
  ]);
  const subject = { type: 'eviction', object, pod, siblings: siblings.flat() } as const;
  return withinBudget(() => judge(subject, view, { ...settings, find: () => owner }));
}
