// New pods, and the nodes that are at their learned limit although the scheduler sees room there.
import * as z from 'zod';
import { spend } from '../../budget.js';
import { isGated } from '../../kube/index.js';
import { AUTOSCALERS } from '../../placement/index.js';
import { byName } from '../../util.js';
import { ATTACHMENTS, type IndexedNode, type View } from '../../view/index.js';
import { behaviourOf } from '../../workloads/index.js';
import { named, VOLUMES_FIELD } from '../kit.js';
import { RECORD, type Finding, type Mutation, type Subject } from './declarations.js';
import { assessFit, isOverLimit, targetsWhere, type Demand, type Fit } from './fit.js';
import { hasNodeFullError } from './full-node-errors.js';
import { nodesWithLearnedLimits } from './learned-record.js';
import { describeLearned } from './learning.js';

/** Each node is one more requirement in every new pod. */
const MAX_AVOIDED_NODES = 64;

// Not in the pod's schema, since nothing else reads it.
const preferences = z.object({ preferredDuringSchedulingIgnoredDuringExecution: z.array(z.unknown()) });

function* fullNodes({ view, toPlace }: Subject, fit: Fit): Generator<[IndexedNode, Demand], void> {
  const nodes = fit.possible.nodes.and(nodesWithLearnedLimits(view));
  for (const demand of toPlace > 0 && !nodes.isEmpty ? fit.demands : []) {
    const uncapped = targetsWhere(
      demand,
      { nodes, pools: [] },
      ({ learned = Infinity, schedulerSees = Infinity }) => learned < schedulerSees,
    ).nodes;
    const hasOldVolumes = demand.volumes.some(({ volume }) => volume);
    for (const node of view.nodes.each(hasOldVolumes ? nodes : uncapped)) {
      const { learned } = demand.onNodes.of(node);
      if (learned === undefined) continue;
      const isFull = uncapped.has(node.bit) && isOverLimit(demand, view.usage(node.name), learned);
      if (isFull || hasRefused(node, demand, view)) yield [node, demand];
    }
  }
}

/** The scheduler counts a terminating pod's volume as already on the node, so even a cap lets its replacement in. */
function hasRefused({ name }: IndexedNode, { volumes }: Demand, view: View): boolean {
  const attachments = [...view.where(ATTACHMENTS, 'node', name)];
  spend(attachments.length / 16);
  return attachments.some(
    (each) =>
      each.attachError &&
      volumes.some(({ volume }) => volume && volume.name === each.volumeName) &&
      hasNodeFullError(each, view),
  );
}

export function canAddPreference({ pod, view }: Subject): boolean {
  const controller = behaviourOf(pod);
  if (!controller || controller.coversEveryNode || isGated(pod)) return false;
  const hasOwn = preferencesOf(pod).length > (RECORD.read(pod)?.avoided ? 1 : 0);
  return !AUTOSCALERS.some((autoscaler) => autoscaler.misreadsPreference?.(view, hasOwn));
}

/** Adds preferred affinity, not required: a learned limit may be wrong, and the scheduler can still use the node. */
export function avoidFullNodes(subject: Subject): Mutation | undefined {
  const { pod, view } = subject;
  if (nodesWithLearnedLimits(view).isEmpty || pod.spec.nodeName || !canAddPreference(subject)) return undefined;
  const [record, fit] = [RECORD.read(pod), assessFit(subject)];
  if (!fit || record?.avoided || (fit.possible.nodes.size <= 1 && fit.possible.pools.length === 0)) return undefined;
  const full = [...new Set(Array.from(fullNodes(subject, fit), ([node]) => node))];
  const avoided = full.sort(byName).flatMap(({ name }, index) => (index < MAX_AVOIDED_NODES ? name : []));
  if (avoided.length === 0) return undefined;

  const matchFields = avoided.map((name) => ({ key: 'metadata.name', operator: 'NotIn', values: [name] }));
  const preferred = [...preferencesOf(pod), { weight: 100, preference: { matchFields } }];
  const { affinity } = pod.spec;
  const nodeAffinity = { ...affinity?.nodeAffinity, preferredDuringSchedulingIgnoredDuringExecution: preferred };
  const patched = { ...pod, spec: { ...pod.spec, affinity: { ...affinity, nodeAffinity } } };
  const text = `added a preferred affinity away from ${named('node', avoided)}, which attach errors have shown to be full.`;
  return {
    id: 'attach-limit/avoided',
    pod: RECORD.write(patched, { ...record, note: record ? `${record.note} Also ${text}` : text, avoided }),
    text,
    field: VOLUMES_FIELD,
  };
}

function preferencesOf({ spec }: Subject['pod']): unknown[] {
  return preferences.safeParse(spec.affinity?.nodeAffinity).data?.preferredDuringSchedulingIgnoredDuringExecution ?? [];
}

/** Warns of a full node that is not capped, unless the pod already has a preference against it. */
export function checkUncapped(subject: Subject, fit: Fit): Finding | undefined {
  for (const [node, { driver, onNodes }] of fullNodes(subject, fit)) {
    const { learned = 0, schedulerSees = Infinity } = onNodes.of(node);
    if (schedulerSees <= learned || RECORD.read(subject.pod)?.avoided?.includes(node.name)) continue;
    return describeLearned(node.name, driver, learned, schedulerSees);
  }
  return undefined;
}
