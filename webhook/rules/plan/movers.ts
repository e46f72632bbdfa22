// Which pods need a new node, and what their replacements will look like.
import { z } from 'zod';
import { controllerOf, labelsMatch, parseWorkloadKey, podSchema, requiredTerms, workloadOf } from '../../kube/index.js';
import { CORDONED, repels, withoutRequirements, withRequiredTerms, type Pod } from '../../kube/index.js';
import { namespaceOf } from '../../placement/index.js';
import type { IndexedNode } from '../../view/index.js';
import type { Scene, Subject } from './declarations.js';

/** A static pod's copy in the API server belongs to its Node. */
const ONE_ON_EACH_NODE = ['DaemonSet', 'Node'];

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
  const template = templateOf(pod, scene)?.spec;
  const spec = { ...pod.spec, nodeName: template?.nodeName };
  // Without its UID, the pod gets new claims for its ephemeral volumes.
  const subject = scene.subjectOf({ metadata: { ...pod.metadata, uid: undefined }, spec }, scene.view);
  const unpatched = withRequiredTerms(subject.pod, withoutRequirements(requiredTerms(pod), subject.addedAffinity));
  const isFromTemplate = template && controllerOf(pod)?.kind === 'StatefulSet';
  return { ...subject, pod: isFromTemplate ? withPlacementOf(template, unpatched) : unpatched };
}

function templateOf(pod: Pod, { find, view }: Scene): Pod | undefined {
  const { namespace, kind, name, group } = parseWorkloadKey(workloadOf(pod, namespaceOf(pod)));
  const apiVersion = group ? `${group}/` : kind === 'Deployment' ? 'apps/v1' : controllerOf(pod)?.apiVersion;
  const workload = find?.({ apiVersion, kind, name, namespace });
  return workload && view.memo(templateIn, workload);
}

/**
 * With `OnDelete`, a StatefulSet's template is often changed to name the new nodes before the old ones are drained.
 * What the pod has beyond its template is kept where they agree, since admission may add it again.
 */
function withPlacementOf(template: Pod['spec'], pod: Pod): Pod {
  const { nodeSelector = {}, tolerations = [] } = pod.spec;
  const spec = {
    ...pod.spec,
    nodeSelector: labelsMatch(template.nodeSelector ?? {}, nodeSelector) ? nodeSelector : template.nodeSelector,
    tolerations: template.tolerations ? [...tolerations, ...template.tolerations] : tolerations,
  };
  return withRequiredTerms({ ...pod, spec }, requiredTerms({ spec: template }) ?? requiredTerms(pod));
}

/** The scheduler may then put the pod back on the node that it was evicted from. */
export function toleratesCordon({ pod }: Subject): boolean {
  return !repels({ key: CORDONED, effect: 'NoSchedule' }, pod.spec.tolerations);
}
