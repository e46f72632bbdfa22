import type { Operation } from 'fast-json-patch';
import type { Pod } from '../kube/index.js';
import type { Finding } from '../rules/index.js';
import { groupBy } from '../util.js';

/** What the mode makes of a finding. `will-patch` is a patch that the pods of a workload will get. */
export type Effect = 'denied' | 'patched' | 'will-patch' | 'warned' | 'would-deny' | 'would-patch' | 'unchecked';

export interface AppliedFinding extends Finding {
  effect: Effect;
}

export interface Verdict {
  findings: AppliedFinding[];
  patch?: Operation[];
  /** A pod before and after its patch. For a workload, this is one of its future pods. */
  change?: { before: Pod; after: Pod };
  /** Stowage, or one of its rules, could not judge the object. Set even if `ignore` silenced the finding that says so. */
  isUnchecked?: boolean;
}

const BY_WEIGHT = ['denied', 'unchecked', 'patched', 'would-deny', 'would-patch', 'warned'] as const;

/** The verdict in one word: the weightiest effect of its findings. */
export function overallEffect({ findings, isUnchecked }: Verdict): (typeof BY_WEIGHT)[number] | 'allowed' {
  const has = (effect: Effect): boolean =>
    (effect === 'unchecked' && isUnchecked) || findings.some((each) => each.effect === effect);
  return BY_WEIGHT.find(has) ?? 'allowed';
}

export function isWarning({ effect }: AppliedFinding): boolean {
  return effect !== 'denied' && effect !== 'patched' && effect !== 'will-patch';
}

/** The first finding with an ID speaks for all that are about the same thing. */
export function distinctFindings(findings: AppliedFinding[]): AppliedFinding[] {
  return groupBy(findings, ({ id, about, severity }) => [id, severity, severity === 'denial' || about]).map(
    ([first]) => first,
  );
}
