// Whoever makes a claim or a pod has to be changed too, or it undoes the change.
import * as z from 'zod';
import { claimTemplateSchema, controllerOf, ownerReferences, typeOf } from '../../kube/index.js';
import type { ClaimTemplate, ObjectReference } from '../../kube/index.js';
import type { Claim } from '../../view/index.js';
import type { Context, SubjectWith } from '../rule.js';
import { clip } from '../wording.js';
import { change, CHANGE, fill, kubectlName, stepsOf, type Step } from './commands.js';

const statefulSet = z.object({
  metadata: z.object({ ownerReferences }),
  spec: z.object({ volumeClaimTemplates: z.array(claimTemplateSchema) }),
});

/** The claim template of a StatefulSet that a claim is made from. */
export interface ClaimOrigin {
  set: ObjectReference;
  index: number;
  template: ClaimTemplate;
  /** The claim's name without its ordinal. */
  prefix: string;
  operator?: ObjectReference;
}

/** A StatefulSet leaves no mark on its claims but their names, which are `TEMPLATE-SET-ORDINAL`. */
export function originOf(
  { name, namespace }: Pick<Claim, 'name' | 'namespace'>,
  { find }: Context<object>,
): ClaimOrigin | undefined {
  const [, stem = ''] = /^(.*)-\d+$/.exec(name) ?? [];
  for (const { index: dash } of stem.matchAll(/-/g)) {
    const set = { apiVersion: 'apps/v1', kind: 'StatefulSet', name: stem.slice(dash + 1), namespace };
    const found = statefulSet.safeParse(find?.(set)).data;
    const templates = found?.spec.volumeClaimTemplates ?? [];
    const template = templates.find(({ metadata }) => metadata?.name === stem.slice(0, dash));
    if (!found || !template) continue;
    return {
      set,
      index: templates.indexOf(template),
      template,
      prefix: `${stem}-`,
      operator: operatorAmong([controllerOf(found)]),
    };
  }
  return undefined;
}

/** The custom resource whose operator makes the claim. */
export function operatorOf(claim: Claim, context: Context<object>): ObjectReference | undefined {
  const origin = originOf(claim, context);
  // A claim that a pod template merely names is its author's, also if an operator makes the pods.
  const ofPods = origin || context.owner?.kind === 'KafkaNodePool' ? context.owner : undefined;
  return operatorAmong([ofPods, origin?.operator, claim.operator]);
}

function operatorAmong(owners: (ObjectReference | undefined)[]): ObjectReference | undefined {
  return owners.find((owner) => owner && typeOf(owner).group.includes('.'));
}

export function describeObject({ kind, name }: ObjectReference): string {
  return `${clip(kind)} ${clip(name)}`;
}

const REPLACES_BY_ITSELF = ['Deployment', 'DaemonSet', 'CronJob'];

/** The steps that give the workload's pods these fields of a pod's spec. `what` is such as "fsGroup to 1000". */
export function stepsToChangePod(what: string, spec: object, { pod, owner, namespace }: SubjectWith<object>): Step[] {
  if (!owner || owner.kind === 'Job')
    return [
      {
        text: `Set ${what} in the manifest of the ${owner ? 'Job' : 'pod'}. Then delete it and create it again, since that field is immutable.`,
      },
    ];
  const names = { namespace, owner: kubectlName(owner), pod: pod.metadata?.name ?? '' };
  const text = `Set ${what} in ${describeObject(owner)}, and in its manifest too.`;
  if (operatorAmong([owner])) return [change(text, fill(CHANGE.editOwner, names))];
  const inTemplate = { spec: { template: { spec } } };
  const patch = { json: owner.kind === 'CronJob' ? { spec: { jobTemplate: inTemplate } } : inTemplate };
  return stepsOf(
    change(text, fill(CHANGE.patchOwner, { ...names, patch })),
    !REPLACES_BY_ITSELF.includes(owner.kind) &&
      change(
        'Delete the pod, since its controller does not replace one that is failing.',
        fill(CHANGE.deletePod, names),
      ),
  );
}

/** Nothing replaces a bare pod, so no command deletes one. */
export function stepToReplacePod(purpose: string, { pod, namespace }: SubjectWith<object>): Step {
  if (!controllerOf(pod))
    return {
      text: `Delete the pod and create it again, ${purpose}. It has no controller, so have its manifest at hand.`,
    };
  return change(`Delete the pod, ${purpose}.`, fill(CHANGE.deletePod, { namespace, pod: pod.metadata?.name ?? '' }));
}
