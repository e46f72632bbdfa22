import type { Account, Cause, Explanation, Message, PrintedStep, ShownEvent } from '../commands/explain/account.js';
import { objectKey, type ObjectReference } from '../kube/index.js';
import { clip, count, quoteMessage, someOf } from '../rules/index.js';
import type { Basis } from '../sources/index.js';
import { commandLine, numbered, type Line } from './layout.js';
import { describeBasis } from './messages.js';
import { paintLines, type Paint } from './terminal.js';

/** Each has a screenful of steps, and the first few show the pattern. */
const MAX_ACCOUNTS = 10;

export function formatExplanation({ subject, answer, accounts }: Explanation, basis: Basis, paint: Paint): string[] {
  const lines = accounts.slice(0, MAX_ACCOUNTS).flatMap((account) => [...describeAccount(account, subject), '']);
  const rest = accounts.slice(MAX_ACCOUNTS).flatMap(({ pods, object }) => (object ? objectKey(object) : pods));
  const warnings = accounts.flatMap(({ also }) => also).length;
  const verdict =
    warnings > 0 ? `Its storage works now, with ${count(warnings, 'warning')}.` : 'Its storage is healthy.';
  return paintLines(
    [
      ...lines,
      ...(rest.length > 0 ? [`Not shown: ${someOf(rest, 5)}. -o json lists all.`, ''] : []),
      ...(answer === 'healthy' ? [{ text: verdict, style: warnings > 0 ? 'yellow' : 'green' } as const] : []),
      { text: describeBasis(basis), style: 'dim' },
    ],
    paint,
  );
}

function describeAccount(account: Account, subject: ObjectReference): Line[] {
  const {
    pods,
    object = subject,
    state,
    owner,
    cause,
    notChecked,
    otherwise,
    evidence,
    changes,
    also,
    checked,
  } = account;
  const who = pods[0] === undefined ? `${object.kind} ${objectKey(object)}` : `Pod ${pods[0]}`;
  // The text of such a cause says what state the claim or the volume is in.
  const isStorage = pods.length === 0 && object.kind.startsWith('PersistentVolume');
  const others = pods.slice(1).map((pod) => pod.slice(pod.indexOf('/') + 1));
  const result =
    !checked || notChecked
      ? ''
      : account.health === 'unclear'
        ? ' Stowage cannot tell whether it is healthy, and found no storage cause.'
        : ' Stowage found no storage cause.';
  return [
    cause
      ? { text: `${who}${isStorage ? '' : ` ${state}`}: ${cause.text} [${cause.id}]`, style: 'red' }
      : { text: `${who} ${state}.${result}${otherwise ? ` ${otherwise}` : ''}`, style: 'bold' },
    ...(notChecked ? [describeFailure(notChecked)] : []),
    ...evidence.map((line) => `  ${line}`),
    ...(others.length > 0 ? [`The same holds for ${count(others.length, 'other pod')}: ${someOf(others, 5)}.`] : []),
    ...(owner && owner !== `${subject.kind}/${subject.name}` ? [`Made by: ${owner}.`] : []),
    ...(cause ? describeCause(cause) : describeSearch(account)),
    ...(changes.length === 0 && cause && pods.length > 0
      ? ['The webhook did not patch this pod.']
      : changes.map((change) => `Stowage changed: ${change}`)),
    ...also.map(({ id, text, remedy = '' }): Line => ({
      text: `Also: ${`${text} ${remedy}`.trimEnd()} [${id}]`,
      style: 'yellow',
    })),
  ];
}

function describeCause({ certainty, clears = '', steps, alternative, risk = '' }: Cause): Line[] {
  return [
    ...(certainty === 'likely' ? ['This cause is likely, and not certain.'] : []),
    `Will it clear by itself? ${clears}`,
    ...describeSteps(steps),
    `Risk: ${risk}`,
    ...(alternative ? [`Instead, only if ${alternative.when}:`, ...numbered(alternative.steps)] : []),
  ];
}

function describeSearch({ checked, unseen = [], events = [], steps = [] }: Account): Line[] {
  if (!checked) return [];
  const describe = ({ object, reason, message, age }: ShownEvent): string =>
    `  ${clip(reason)} on ${clip(object)}${age ? `, ${age} ago` : ''}${message ? `: ${quoteMessage(message)}` : ''}`;
  return [
    ...(events.length > 0
      ? ['Warning Events:', ...events.map(describe)]
      : ['Stowage sees no Warning Events about it.']),
    `Checked: ${checked.join('; ')}.`,
    `Not seen: ${unseen.join('; ')}.`,
    ...describeSteps(steps),
  ];
}

function describeFailure({ id, text, remedy = '' }: Message): Line {
  return { text: `${text.replace(/^n/, 'N')} ${remedy} [${id}]`, style: 'yellow' };
}

function describeSteps(steps: PrintedStep[]): Line[] {
  if (steps.length > 1) return ['Next: Take these steps in order.', ...numbered(steps)];
  return steps.flatMap(({ text, command }) => [`Next: ${text}`, ...commandLine(command, '  ')]);
}
