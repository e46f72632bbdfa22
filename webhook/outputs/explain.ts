import type { Account, Cause, Explanation, Message } from '../commands/explain/accounts.js';
import { objectKey, type ObjectReference } from '../kube/index.js';
import { count, someOf } from '../rules/index.js';
import type { Basis } from '../sources/index.js';
import type { Line } from './layout.js';
import { describeBasis } from './messages.js';
import { paintLines, type Paint } from './terminal.js';

export function formatExplanation({ subject, accounts }: Explanation, basis: Basis, paint: Paint): string[] {
  const holdsBack = accounts.some(({ cause }) => cause);
  const lines = accounts.flatMap((account) => [...describeAccount(account, subject, holdsBack), '']);
  return paintLines([...lines, { text: describeBasis(basis), style: 'dim' }], paint);
}

function describeAccount(account: Account, subject: ObjectReference, othersAreStuck: boolean): Line[] {
  const { pods, state, owner, cause, notChecked, otherwise, evidence, changes, also } = account;
  const who = pods[0] === undefined ? `${subject.kind} ${objectKey(subject)}` : `Pod ${pods[0]}`;
  const others = pods.slice(1).map((pod) => pod.slice(pod.indexOf('/') + 1));
  const cleared = notChecked || (pods.length === 0 && othersAreStuck) ? '' : ' Storage does not hold it back.';
  return [
    cause
      ? { text: `${who} ${state}: ${cause.text} [${cause.id}]`, style: 'red' }
      : { text: `${who} ${state}.${cleared}${otherwise ? ` ${otherwise}` : ''}`, style: 'bold' },
    ...(notChecked ? [describeFailure(notChecked)] : []),
    ...evidence.map((line) => `  ${line}`),
    ...(others.length > 0 ? [`The same holds for ${count(others.length, 'other pod')}: ${someOf(others, 5)}.`] : []),
    ...(owner && owner !== `${subject.kind}/${subject.name}` ? [`Made by: ${owner}.`] : []),
    ...(cause
      ? [`Will it clear by itself? ${cause.clears ?? ''}`, ...describeSteps(cause), `Risk: ${cause.risk ?? ''}`]
      : []),
    ...(changes.length === 0 && cause && pods.length > 0
      ? ['Stowage changed nothing in this pod.']
      : changes.map((change) => `Stowage changed: ${change}`)),
    ...also.map(({ id, text }): Line => ({ text: `Also: ${text} [${id}]`, style: 'yellow' })),
  ];
}

function describeFailure({ id, text, remedy = '' }: Message): Line {
  return { text: `${text.replace(/^n/, 'N')} ${remedy} [${id}]`, style: 'yellow' };
}

function describeSteps({ steps }: Cause): Line[] {
  const isList = steps.length > 1;
  const lines = steps.flatMap(({ text, command }, index): Line[] => [
    isList ? `  ${index + 1}. ${text}` : `Next: ${text}`,
    ...(command ? [{ text: `${isList ? '     ' : '  '}$ ${command}`, style: 'cyan' } as const] : []),
  ]);
  return isList ? ['Next: Take these steps in order.', ...lines] : lines;
}
