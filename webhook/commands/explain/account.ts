// What `explain` says of one object.
import { isUnchecked, type AppliedFinding, type Verdict } from '../../engine/index.js';
import type { ObjectReference, StoredPod } from '../../kube/index.js';
import type { Finding, Step } from '../../rules/index.js';
import { resolveVolumes, type View } from '../../view/index.js';
import type { Answer, Condition } from './health.js';

export type Message = Pick<Finding, 'id' | 'text' | 'remedy'>;
export type PrintedStep = Pick<Step, 'text' | 'command'>;

/** `command` is the first command of its steps. */
export type Cause = Message &
  Pick<AppliedFinding, 'title' | 'certainty' | 'clears' | 'risk' | 'error'> & {
    command?: string;
    steps: PrintedStep[];
    alternative?: { when: string; steps: PrintedStep[] };
  };

export interface ShownEvent {
  /** As `Kind/name`. */
  object: string;
  reason: string;
  /** Absent if a snapshot has left it out. */
  message?: string;
  age?: string;
}

/** What is said of an object in trouble for which Stowage found no storage cause. */
export interface Search {
  checked: string[];
  unseen: string[];
  /** Its Warning Events, newest first. */
  events: ShownEvent[];
  steps: PrintedStep[];
}

/** What is said of one object, or of several pods that get the same answer. */
export interface Account extends Condition, Partial<Search> {
  /** As `namespace/name`. The rest of the account is of the first. Empty if the account is of another kind. */
  pods: string[];
  /** Only if it is of no pod. */
  object?: ObjectReference;
  /** As `Kind/name`: the pod's top-level owner. */
  owner?: string;
  cause?: Cause;
  notChecked?: Message;
  /** What else holds it back, in the scheduler's or the kubelet's words. */
  otherwise?: string;
  evidence: string[];
  /** What Stowage itself changed in the pod. */
  changes: string[];
  /** Findings that do not hold it back. */
  also: Message[];
}

export interface Explanation {
  subject: ObjectReference;
  answer: Answer;
  /** Those with a cause come first, and healthy ones last. */
  accounts: Account[];
}

export function accountOf(condition: Condition, { cause, findings }: Verdict, evidence: string[]): Account {
  const [notChecked] = findings.filter(isUnchecked).map(messageOfFinding);
  const also = findings.filter((each) => !isUnchecked(each)).map(messageOfFinding);
  const health = cause ? 'unwell' : notChecked && condition.health === 'healthy' ? 'unclear' : condition.health;
  return {
    pods: [],
    state: condition.state,
    health,
    cause: cause && causeOf(cause),
    notChecked,
    evidence,
    changes: [],
    also,
  };
}

export function explanationOf(subject: ObjectReference, found: Account[]): Explanation {
  const urgency = ({ cause, health }: Account): number =>
    cause ? -1 : ['unwell', 'unclear', 'idle', 'healthy'].indexOf(health);
  const accounts = found.toSorted((a, b) => urgency(a) - urgency(b));
  const isHealthy = accounts.every(({ health }) => health === 'healthy');
  return { subject, answer: accounts[0]?.cause ? 'cause' : isHealthy ? 'healthy' : 'no-cause-found', accounts };
}

export function causeOf(finding: AppliedFinding): Cause {
  const { id, title, text, remedy, certainty, clears, risk, error, steps, alternative } = finding;
  const command = steps.find((step) => step.command)?.command;
  const otherwise = alternative?.steps.length ? { ...alternative, steps: printed(alternative.steps) } : undefined;
  return {
    id,
    title,
    text,
    remedy,
    certainty,
    clears,
    risk,
    error,
    command,
    steps: printed(steps),
    alternative: otherwise,
  };
}

export function printed(steps: Step[]): PrintedStep[] {
  return steps.map(({ text, command }) => ({ text, command }));
}

export function messageOfFinding({ id, text, remedy }: Message): Message {
  return { id, text, remedy };
}

/** Such as a request's ID or an age, which differ between two reports of one fault. */
const INCIDENTAL = /\b[0-9a-f]{8,}(?:-[0-9a-f]{4,})*\b|\b\d+[smhd]\b/g;

/** Equal for two pods whose cause is the same but for the names of their own claims and volumes. */
export function causeKey({ id, text }: Message, pod: StoredPod, view: View): string {
  const namespace = pod.metadata?.namespace ?? 'default';
  const own = resolveVolumes(view, namespace, pod).flatMap(({ claimName, volume }) => [
    claimName,
    volume?.name,
    volume?.disk?.id,
  ]);
  const names = new Set([pod.metadata?.name, ...own]);
  return `${namespace} ${id} ${text.replace(/[\w.-]*\w/g, (word) => (names.has(word) ? '*' : word)).replace(INCIDENTAL, '*')}`;
}

export function needsSearch({ cause, health }: Account): boolean {
  return !cause && (health === 'unwell' || health === 'unclear');
}
