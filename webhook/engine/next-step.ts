import { typeOf, type Labels, type ObjectReference } from '../kube/index.js';
import { EDIT_OWNER, LOOK, shellWord } from '../rules/index.js';
import { CLAIMS, findKind, toPodRecord, VOLUMES, type View } from '../view/index.js';
import type { StoredPodFacts } from './pods.js';
import type { AppliedFinding } from './verdict.js';

const PLACEHOLDER = /\{(\w+)\}/g;

/** If a cause has no command, adds the one from its definition, or the first fallback whose placeholders are known. */
export function withCommand(
  cause: AppliedFinding,
  subject: ObjectReference,
  view: View,
  of?: StoredPodFacts,
): AppliedFinding {
  if (cause.steps.some(({ command }) => command)) return cause;
  const [{ claims = [], ...evidence } = {}, pod] = [cause.evidence, of && toPodRecord(of.pod)];
  const claim = claims[0] ?? pod?.claimNames[0];
  const volume = view.get(VOLUMES, view.get(CLAIMS, claim ?? '', subject.namespace)?.volumeName ?? '')?.name;
  const owner = of ? of.owner : findKind(typeOf(subject)) ? undefined : subject;
  const ofPod = { pod: pod?.name, node: pod?.nodeName, owner: owner && kubectlName(owner) };
  const names: Partial<Labels> = { namespace: subject.namespace, claim, volume, ...ofPod, ...evidence };
  const isComplete = (text: string): boolean => [...text.matchAll(PLACEHOLDER)].every(([, name = '']) => names[name]);
  const template = [cause.command ?? LOOK.pod, LOOK.pod, LOOK.claim, EDIT_OWNER].find(isComplete) ?? LOOK.nodes;
  const command = template.replace(PLACEHOLDER, (_, name: string) => shellWord(names[name] ?? ''));
  return { ...cause, steps: [{ text: cause.remedy ?? 'Look closer.', command }] };
}

function kubectlName(reference: ObjectReference): string {
  const { group, kind } = typeOf(reference);
  return `${kind.toLowerCase()}${group.includes('.') ? `.${group}` : ''}/${reference.name}`;
}
