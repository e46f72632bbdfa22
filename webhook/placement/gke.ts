import { controllerOf, INSTANCE_TYPE_LABELS, labelRequirements, requiredTerms, requirementsOf } from '../kube/index.js';
import type { Pod } from '../kube/index.js';
import { getOwn } from '../util.js';
import { COMPUTE_CLASSES, DEFAULT_COMPUTE_CLASS, NAMESPACES, NON_DAEMON_SET_COMPUTE_CLASS } from '../view/index.js';
import type { ComputeClass, View } from '../view/index.js';
import { anyLabel, poolOf, poolsOfKind, unseenPool, type Autoscaler, type Pool, type PoolFacts } from './pool.js';

const CLASS = 'cloud.google.com/compute-class';
const NODE_POOL = 'cloud.google.com/gke-nodepool';
const SIGNS_OF_GKE = [NODE_POOL, 'cloud.google.com/gke-provisioning', 'cloud.google.com/gke-os-distribution'];

const poolsIn = poolsOfKind(COMPUTE_CLASSES, (computeClass) => [factsOf(computeClass)]);

export const gke: Autoscaler = {
  kinds: [COMPUTE_CLASSES],
  pools: (view) => poolsIn(view),
  guess: (view) =>
    SIGNS_OF_GKE.some((key) => !view.nodes.labelled(key).isEmpty) ? view.memo(autoProvisioning, view) : undefined,
  tolerations: (pod) => (selectsClass(pod) ? [{ key: CLASS, operator: 'Exists' }] : []),
};

function selectsClass(pod: Pod): boolean {
  const requirements = requiredTerms(pod)?.flatMap(requirementsOf) ?? [];
  return getOwn(pod.spec.nodeSelector, CLASS) !== undefined || requirements.some(({ key }) => key === CLASS);
}

/** The pod with the selector that GKE will add for its namespace. A pod with a UID has been through that already. */
export function withDefaultComputeClass(pod: Pod, namespace: string, view: View): Pod {
  const labels = view.get(NAMESPACES, namespace)?.labels;
  const name =
    labels?.[DEFAULT_COMPUTE_CLASS] ??
    (controllerOf(pod)?.kind === 'DaemonSet' ? undefined : labels?.[NON_DAEMON_SET_COMPUTE_CLASS]);
  if (name === undefined || pod.metadata?.uid !== undefined || pod.spec.nodeName || selectsClass(pod)) return pod;
  // On another platform the label does nothing.
  if (!view.get(COMPUTE_CLASSES, name) && view.nodes.labelled(CLASS, name).isEmpty) return pod;
  return { ...pod, spec: { ...pod.spec, nodeSelector: { ...pod.spec.nodeSelector, [CLASS]: name } } };
}

function factsOf({ name, types, labels, taints }: ComputeClass): PoolFacts {
  const requirements = labelRequirements({ ...labels, [CLASS]: name });
  if (types) requirements.push({ key: INSTANCE_TYPE_LABELS[0], operator: 'In', values: types });
  // The nodes of the cluster's default class take any pod.
  const ownTaints = name === 'default' ? [] : [{ key: CLASS, value: name, effect: 'NoSchedule' }];
  return {
    name,
    noun: 'ComputeClass',
    origin: 'GKE',
    requirements,
    mayHave: anyLabel,
    taints: [...taints, ...ownTaints],
  };
}

/** It has no API object. It only creates new node pools, so it cannot help a pod that selects a known pool or class. */
function autoProvisioning(view: View): Pool {
  const isKnown = (key: string, value: string): boolean =>
    key === CLASS ? view.get(COMPUTE_CLASSES, value) !== undefined : !view.nodes.labelled(key, value).isEmpty;
  return poolOf({
    ...unseenPool('node auto-provisioning', 'assumed on GKE'),
    noun: "GKE's",
    mayHave: (key, values) => (key !== CLASS && key !== NODE_POOL) || !values?.every((value) => isKnown(key, value)),
  });
}
