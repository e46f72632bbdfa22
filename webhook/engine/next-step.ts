import type { Labels, ObjectReference } from '../kube/index.js';
import { CHANGE, fill, kubectlName, LOOK, placeholdersIn, type Command, type CommandTemplate } from '../rules/index.js';
import { CLAIMS, toPodRecord, VOLUMES, type View } from '../view/index.js';
import type { Subject } from './subject.js';
import type { AppliedFinding } from './verdict.js';

/** If a cause has no command, adds one for its edits, the one from its definition, or the first that can be filled. */
export function withCommand(cause: AppliedFinding, subject: Subject, view: View): AppliedFinding {
  if (cause.steps.some(({ command }) => command)) return cause;
  const { object, type } = subject;
  const [{ claims = [], ...evidence } = {}, pod] = [
    cause.evidence,
    type === 'stored pod' ? toPodRecord(subject.pod) : undefined,
  ];
  const claim = claims[0] ?? pod?.claimNames[0];
  const volume =
    type === 'volume'
      ? object.name
      : view.get(VOLUMES, view.get(CLAIMS, claim ?? '', object.namespace)?.volumeName ?? '')?.name;
  const owner = type === 'workload' ? object : subject.owner;
  const ofPod = { pod: pod?.name, node: pod?.nodeName, owner: owner && kubectlName(owner) };
  const names: Partial<Labels> = { namespace: object.namespace, claim, volume, ...ofPod, ...evidence };
  const isComplete = (template: CommandTemplate): boolean => placeholdersIn(template).every((name) => names[name]);
  const template = [cause.command ?? LOOK.pod, LOOK.pod, LOOK.claim, LOOK.owner].find(isComplete) ?? LOOK.nodes;
  const steps = cause.steps.length > 0 ? cause.steps : [{ text: 'Look closer.' }];
  const command = patchFor(cause, owner) ?? fill(template, names as never);
  return { ...cause, steps: steps.map((step, index) => (index === 0 ? { ...step, command } : step)) };
}

/** A finding's edits as one merge patch, which cannot reach into a list. */
function patchFor({ edits, object }: AppliedFinding, owner?: ObjectReference): Command | undefined {
  const [edit, other] = edits ?? [];
  if (!edit || other || object.name !== owner?.name || object.kind !== owner.kind) return undefined;
  if (edit.field.some((key) => typeof key !== 'string')) return undefined;
  const json = edit.field.reduceRight((value, key) => ({ [key]: value }), edit.value) as object;
  return fill(CHANGE.patchOwner, { namespace: object.namespace ?? '', owner: kubectlName(owner), patch: { json } });
}
