// Which pods need a new node, and what their replacements will look like.
import * as z from 'zod';
import { controllerOf, parseWorkloadKey, podSchema, requiredTerms, workloadOf } from '../../kube/index.js';
import { CORDONED, repels, withoutRequirements, withRequiredTerms, type Pod } from '../../kube/index.js';
import { namespaceOf } from '../../placement/index.js';
import type { IndexedNode } from '../../view/index.js';
import { asStatefulSet, failsOnEviction, newerTemplate } from '../../workloads/index.js';
import type { Scene, Subject } from './declarations.js';

/** A static pod's copy in the API server belongs to its Node. */
const ONE_ON_EACH_NODE = ['DaemonSet', 'Node'];

/** Admission gives a pod these, so no template has them. */
const ADDED_TOLERATIONS = /^(node\.kubernetes\.io\/(not-ready|unreachable)|\w+\.com\/gpu)$/;

const withTemplate = z.object({ spec: z.object({ template: podSchema }) });
const templateIn = (workload: object): Pod | undefined => withTemplate.safeParse(workload).data?.spec.template;

export type Fate = 'stays' | 'belongs to node' | 'moves' | 'ends' | 'bare';

export function nodeOf({ spec }: Pod, { view }: Scene): IndexedNode | undefined {
  return view.nodes.get(spec.nodeName ?? '');
}

/** A pod that waits for a node counts as one that moves. */
export function fateOf(pod: Pod, scene: Scene): Fate {
  const [node, { kind } = {}] = [nodeOf(pod, scene), controllerOf(pod)];
  // Other controllers replace a pod as soon as it is deleted.
  if (pod.metadata?.deletionTimestamp !== undefined && kind !== 'StatefulSet') return 'ends';
  if (!node) return pod.spec.nodeName || ONE_ON_EACH_NODE.includes(kind ?? '') ? 'ends' : 'moves';
  if (!scene.leaving.has(node.bit)) return 'stays';
  if (kind === undefined) return 'bare';
  // Fargate makes a node for each pod.
  if (pod.spec.schedulerName === 'fargate-scheduler') return 'ends';
  return ONE_ON_EACH_NODE.includes(kind) ? 'belongs to node' : 'moves';
}

/** The pod that its controller will create in its place. It has a `nodeName` only if its template has. */
export function replacementOf(pod: Pod, scene: Scene): Subject {
  if (!pod.spec.nodeName) return scene.subjectOf(pod, scene.view);
  const workload = workloadBehind(pod, scene);
  // Without its UID, the pod gets new claims for its ephemeral volumes.
  const metadata = { ...pod.metadata, uid: undefined };
  const set =
    workload && controllerOf(pod)?.kind === 'StatefulSet' ? scene.view.memo(asStatefulSet, workload) : undefined;
  const newer = set && newerTemplate(set, pod);
  if (newer)
    return scene.subjectOf(
      { metadata: { ...metadata, annotations: undefined }, spec: madeFrom(newer, pod) },
      scene.view,
    );
  const nodeName = workload && scene.view.memo(templateIn, workload)?.spec.nodeName;
  const subject = scene.subjectOf({ metadata, spec: { ...pod.spec, nodeName } }, scene.view);
  return {
    ...subject,
    pod: withRequiredTerms(subject.pod, withoutRequirements(requiredTerms(pod), subject.addedAffinity)),
  };
}

function workloadBehind(pod: Pod, { find }: Scene): object | undefined {
  const { namespace, kind, name, group } = parseWorkloadKey(workloadOf(pod, namespaceOf(pod)));
  const apiVersion = group ? `${group}/` : kind === 'Deployment' ? 'apps/v1' : controllerOf(pod)?.apiVersion;
  return find?.({ apiVersion, kind, name, namespace });
}

/** With `OnDelete`, a StatefulSet's template is often changed to name the new nodes before the old ones are drained. */
function madeFrom(template: Pod['spec'], { metadata, spec }: Pod): Pod['spec'] {
  const own = (spec.volumes ?? []).filter((each) =>
    each.persistentVolumeClaim?.claimName.endsWith(`-${metadata?.name ?? ''}`),
  );
  const others = (template.volumes ?? []).filter(({ name }) => !own.some((each) => each.name === name));
  const added = (spec.tolerations ?? []).filter(({ key = '' }) => ADDED_TOLERATIONS.test(key));
  return { ...template, volumes: [...own, ...others], tolerations: [...(template.tolerations ?? []), ...added] };
}

/** Whether the eviction of the pod is the end of its Job. */
export function failsItsJob(pod: Pod, scene: Scene): boolean {
  const workload = pod.spec.nodeName && controllerOf(pod)?.kind === 'Job' ? workloadBehind(pod, scene) : undefined;
  return workload !== undefined && failsOnEviction(workload);
}

/** The scheduler may then put the pod back on the node that it was evicted from. */
export function toleratesCordon({ pod }: Subject): boolean {
  return !repels({ key: CORDONED, effect: 'NoSchedule' }, pod.spec.tolerations);
}
