import type { Operation } from 'fast-json-patch';
import type { ObjectReference, Pod } from '../kube/index.js';
import { DEFINITIONS, type Definition, type Finding, type Severity, type Step } from '../rules/index.js';
import type { Mode } from '../settings.js';

/** What the mode makes of a finding. `will-patch` is a patch that the pods of a workload will get. */
export type Effect = 'denied' | 'patched' | 'will-patch' | 'warned' | 'would-deny' | 'would-patch' | 'unchecked';

/** A finding merged with its definition, with its effect, object and steps filled in. */
export type AppliedFinding = Definition &
  Finding & {
    effect: Effect;
    object: ObjectReference;
    steps: Step[];
    /** The pod that it was found in. For a workload, that is one of its future pods. */
    foundIn?: Pod;
    /** It comes from a `workload` hook, and so concerns each of the workload's pods. */
    isAboutReplicas?: boolean;
    /** It is a reason that the subject is stuck. */
    holdsBack?: boolean;
    /** It is shown only if it is the cause. */
    isDiagnosis?: boolean;
  };

export interface Verdict {
  findings: AppliedFinding[];
  /** Why an object that exists is stuck, if storage is why. It is not among the findings. */
  cause?: AppliedFinding;
  patch?: Operation[];
  /** A pod before and after its patch. For a workload, this is one of its future pods. */
  change?: { before: Pod; after: Pod };
  /** Stowage, or one of its rules, could not judge the object. Set even if `ignore` hid that finding. */
  isUnchecked?: boolean;
}

const BY_WEIGHT = ['denied', 'unchecked', 'patched', 'would-deny', 'would-patch', 'warned'] as const;

/** The verdict in one word: the most serious effect of its findings. */
export function overallEffect({ findings, isUnchecked }: Verdict): (typeof BY_WEIGHT)[number] | 'allowed' {
  const has = (effect: Effect): boolean =>
    (effect === 'unchecked' && isUnchecked) || findings.some((each) => each.effect === effect);
  return BY_WEIGHT.find(has) ?? 'allowed';
}

export function isWarning({ effect }: AppliedFinding): boolean {
  return effect !== 'denied' && effect !== 'patched' && effect !== 'will-patch';
}

export function isDenial({ severity }: AppliedFinding): boolean {
  return severity === 'denial';
}

export function isUnchecked({ effect }: AppliedFinding): boolean {
  return effect === 'unchecked';
}

/** Merges a finding with its definition. `object` is the subject, which is used unless the finding names another. */
export function applyMode(finding: Finding & Partial<Definition>, mode: Mode, object: ObjectReference): AppliedFinding {
  const definition = DEFINITIONS.get(finding.id);
  if (!definition) throw new Error(`${finding.id} is not defined`);
  const { severity = definition.severity, remedy } = finding;
  const defaults = { object, steps: remedy ? [{ text: remedy }] : [], effect: effectOf(severity, mode) };
  // Object.assign, since spreading objects of so many shapes takes several times as long.
  return Object.assign(defaults, definition, finding);
}

function effectOf(severity: Severity, mode: Mode): Effect {
  if (severity === 'patch') return mode === 'enforce' ? 'patched' : 'would-patch';
  if (severity === 'denial') return mode === 'enforce' ? 'denied' : 'would-deny';
  return severity === 'unchecked' ? severity : 'warned';
}

/** Turns a denial into a warning, if there is a reason, such as "this pod can never run". */
export function downgraded(denial: AppliedFinding, reason: string | undefined): AppliedFinding {
  return reason === undefined ? denial : { ...denial, effect: 'warned', text: `${reason}: ${denial.text}` };
}

export function withRemedy(finding: AppliedFinding, remedy: string): AppliedFinding {
  return { ...finding, remedy, steps: [{ text: remedy }] };
}
