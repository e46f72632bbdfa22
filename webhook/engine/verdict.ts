import type { Operation } from 'fast-json-patch';
import type { Pod } from '../cluster/schema/pod.js';
import { ruleOf } from '../finding-ids.js';
import type { Finding } from '../rules/rule.js';
import { clip } from '../rules/wording.js';

/** The API server cuts longer warnings once there are many. */
export const MAX_WARNING_LENGTH = 256;
const MAX_DENIAL_LENGTH = 1024;

export type Effect =
  | 'denied'
  | 'patched'
  /** The pods of a workload will get this patch. */
  | 'will-patch'
  | 'warned'
  | 'would-deny'
  | 'would-patch'
  | 'unchecked';

/** A finding, and what came of it under the modes in force. */
export interface Report extends Pick<Finding, 'id' | 'text' | 'remedy'> {
  effect: Effect;
}

export interface Verdict {
  reports: Report[];
  patch?: Operation[];
  /** A pod before and after its patch. For a workload, this is one of its future pods. */
  change?: { before: Pod; after: Pod };
  /** Stowage could not judge the object, and let it pass. Set even if `ignore` silenced the report of it. */
  isUnchecked?: boolean;
}

export function report({ id, text, remedy }: Finding, effect: Effect): Report {
  return { id, text, remedy, effect };
}

export function isWarning({ effect }: Report): boolean {
  return effect !== 'denied' && effect !== 'patched' && effect !== 'will-patch';
}

/** One line: the rule, what is wrong, the remedy and the ID. */
export function formatReport(report: Report): string {
  return line([headline(report), report.remedy ?? ''].join(' ').trimEnd(), report, MAX_DENIAL_LENGTH);
}

/** The one message that says why the object is refused, if it is. */
export function denialOf({ reports }: Verdict): string | undefined {
  const denial = reports.find(({ effect }) => effect === 'denied');
  return denial && formatReport(denial);
}

/** A remedy that does not fit on its warning's line gets the next one. */
export function warningsOf({ reports }: Verdict): string[] {
  return reports.filter(isWarning).flatMap((report) => {
    const whole = formatReport(report);
    if (whole.length <= MAX_WARNING_LENGTH) return whole;
    const parts = report.remedy ? [headline(report), report.remedy] : [headline(report)];
    return parts.map((part) => line(part, report, MAX_WARNING_LENGTH));
  });
}

function headline({ effect, text }: Report): string {
  return effect === 'would-deny' ? `would deny: ${text}` : effect === 'would-patch' ? `would patch: ${text}` : text;
}

/** A control character in a user's text would make the API server drop the warning, or would drive a terminal. */
function line(text: string, { id }: Report, maxLength: number): string {
  const [prefix, suffix] = [`${ruleOf(id)}: `, ` [${id}]`];
  const fitted = clip(text, maxLength - prefix.length - suffix.length);
  return prefix + fitted.replace(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu, '?') + suffix;
}
