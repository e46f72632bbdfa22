import { isWarning, type AppliedFinding, type Verdict } from '../engine/index.js';
import { age, clip, ruleOf, shorten, withoutRunnerCommands } from '../rules/index.js';
import type { Basis } from '../sources/index.js';

/** The API server cuts longer warnings once there are many. */
const MAX_WARNING_LENGTH = 256;
const MAX_DENIAL_LENGTH = 1024;

export type Shown = Pick<AppliedFinding, 'id' | 'text' | 'remedy' | 'severity' | 'effect'>;

/** One line: the rule, what is wrong, the remedy and the ID. */
export function formatFinding(finding: Shown): string {
  return line([headline(finding), finding.remedy ?? ''].join(' ').trimEnd(), finding, MAX_DENIAL_LENGTH);
}

/** The one message that says why the object is refused, if it is. */
export function denialOf({ findings }: Verdict): string | undefined {
  const denial = findings.find(({ effect }) => effect === 'denied');
  return denial && formatFinding(denial);
}

/** A remedy that does not fit on its warning's line gets the next one. */
export function warningsOf({ findings }: Verdict): string[] {
  return findings.filter(isWarning).flatMap((finding) => {
    const whole = formatFinding(finding);
    if (whole.length <= MAX_WARNING_LENGTH) return whole;
    const parts = finding.remedy ? [headline(finding), finding.remedy] : [headline(finding)];
    return parts.map((part) => line(part, finding, MAX_WARNING_LENGTH));
  });
}

function headline({ effect, text }: Shown): string {
  return effect === 'would-deny' ? `would deny: ${text}` : effect === 'would-patch' ? `would patch: ${text}` : text;
}

/** A control character in a user's text would make the API server drop the warning, or would drive a terminal. */
function line(text: string, { id }: Shown, maxLength: number): string {
  const [prefix, suffix] = [`${ruleOf({ id })}: `, ` [${id}]`];
  const fitted = shorten(withoutRunnerCommands(text), maxLength - prefix.length - suffix.length);
  return prefix + fitted.replace(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu, '?') + suffix;
}

export function describeBasis({ cluster, takenAt, config }: Basis): string {
  const snapshot =
    takenAt && `Snapshot of ${clip(cluster ?? 'a cluster')}, taken ${age(Date.parse(takenAt), Date.now())} ago. `;
  return `${snapshot ?? (cluster === undefined ? '' : `Cluster: ${clip(cluster)}. `)}Config: ${config}.`;
}
