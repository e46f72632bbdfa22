// One cause gets one finding. Nothing else decides which finding hides which.
import { ruleOf } from '../rules/index.js';
import { groupBy } from '../util.js';
import { CLAIMS } from '../view/index.js';
import { isDenial, type AppliedFinding, type Verdict } from './verdict.js';

/**
 * The findings that are worth showing, in their order, and the cause: the best ranked of those that hold the subject
 * back. Of several with one ID that are about the same thing, the first is kept.
 */
export function withoutHidden(all: AppliedFinding[]): Pick<Verdict, 'findings' | 'cause'> {
  if (all.length < 2 && !all[0]?.holdsBack && !all[0]?.isDiagnosis) return { findings: [...all] };
  const hiding = all.filter(({ hides }) => hides);
  const shown = all.filter((finding) => !hiding.some((other) => hides(other, finding)));
  const [cause] = shown.filter(({ holdsBack }) => holdsBack).sort((a, b) => a.rank - b.rank);
  const others = shown.filter(({ id, isDiagnosis }) => !isDiagnosis && id !== cause?.id);
  const distinct = groupBy(others, (each) => [each.id, each.severity, isDenial(each) || each.about]);
  return { findings: distinct.map(([first]) => first), ...(cause && { cause }) };
}

function hides({ hides = [], rank, foundIn }: AppliedFinding, other: AppliedFinding): boolean {
  const canBeHidden = other.severity === 'warning' && other.foundIn === foundIn && other.rank >= rank;
  return canBeHidden && (hides.includes(other.id) || hides.includes(ruleOf(other)));
}

/** Returns a test for whether a claim's or a workload's finding is missing from these findings of its pods. */
export function notAlreadyIn(reported: readonly AppliedFinding[]): (finding: AppliedFinding) => boolean {
  const topicOf = ({ id, object }: AppliedFinding, claim = ''): string => `${id} ${object.namespace ?? ''} ${claim}`;
  const topics = new Set(
    reported.flatMap((one) => ['', ...(one.evidence?.claims ?? [])].map((claim) => topicOf(one, claim))),
  );
  return (finding) => !topics.has(topicOf(finding, finding.object.kind === CLAIMS.kind ? finding.object.name : ''));
}
