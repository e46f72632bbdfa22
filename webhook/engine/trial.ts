import { isMissing, resolveVolumes } from '../cluster/pod-volumes.js';
import { workloadOf } from '../cluster/records/pod.js';
import type { Pod } from '../cluster/schema/pod.js';
import type { ClaimTemplate } from '../cluster/schema/storage.js';
import type { ClusterView } from '../cluster/view.js';
import type { Config, Mode } from '../config.js';
import type { RuleName } from '../finding-ids.js';
import { RULES } from '../rules/index.js';
import type { Finding, Subject } from '../rules/rule.js';
import { activeRules, findBadSettings } from './modes.js';
import { requireWithinLimits } from './size-limits.js';
import { report, type Report } from './verdict.js';

/** What stays the same for every pod of one run of the rules. */
export interface Scope {
  namespace: string;
  view: ClusterView;
  config: Config;
  /** The workload whose pods these are, as `workloadKey` gives it. */
  workload?: string;
}

/** One pod on its way through the rules. The passes note on it what their results rest on. */
export class Trial {
  /** A denial or a pin was found, or the view seems to be behind. */
  needsConfirming: boolean;
  foundDenial = false;
  /** A rough measure of the work that judging the pod takes. */
  readonly weight: number;
  private subject: Subject;
  private readonly rules: [RuleName, Mode][];

  constructor(scope: Scope, pod: Pod, toPlace: number, templates?: ReadonlyMap<string, ClaimTemplate>) {
    const { namespace, view, config } = scope;
    const volumes = resolveVolumes(view, namespace, pod, templates);
    const { workload = workloadOf(pod, namespace) } = scope;
    this.subject = { pod, namespace, workload, volumes, toPlace, view, config };
    this.rules = volumes.length > 0 ? activeRules(pod, namespace, config, view) : [];
    this.weight = this.isJudged ? requireWithinLimits(pod) : 1;
    this.needsConfirming =
      !view.namespace(namespace) ||
      volumes.some((each) => isMissing(each) || (each.claim?.volumeName !== undefined && !each.volume));
  }

  get pod(): Pod {
    return this.subject.pod;
  }

  /** Whether any rule looks at the pod. */
  get isJudged(): boolean {
    return this.rules.length > 0;
  }

  /** An ephemeral volume's claim cannot exist before its pod. */
  get claimNames(): string[] {
    return this.subject.volumes.flatMap(({ source, claimName }) => (source.ephemeral ? [] : (claimName ?? [])));
  }

  /** Applies each enforced rule's patch, so that the next rule and `validate` see the patched pod. */
  mutate(effect: 'patched' | 'will-patch'): Report[] {
    const reports: Report[] = [];
    for (const [rule, mode] of this.rules) {
      const mutation = RULES[rule].mutate(this.subject);
      if (!mutation) continue;
      if (mutation.restsOnClaims && effect === 'patched') this.needsConfirming = true;
      if (mode === 'enforce') this.subject = { ...this.subject, pod: mutation.pod };
      reports.push(report(mutation, mode === 'enforce' ? effect : 'would-patch'));
    }
    return reports;
  }

  validate(): { denials: (Finding & { isEnforced: boolean })[]; warnings: Finding[] } {
    const { pod, namespace, view } = this.subject;
    const denials = [];
    const warnings = this.isJudged ? findBadSettings(pod, namespace, view) : [];
    for (const [rule, mode] of this.rules) {
      const findings = RULES[rule].validate(this.subject);
      // One cause is enough: a pod that can never run also has no room, no target and so on.
      const denial = findings.find(({ denies }) => denies);
      if (!denial) {
        if (denials.length === 0) warnings.push(...findings);
        continue;
      }
      denials.push({ ...denial, isEnforced: mode === 'enforce' });
      this.needsConfirming = this.foundDenial = true;
    }
    return { denials, warnings };
  }
}

export type Denial = ReturnType<Trial['validate']>['denials'][number];

/** `exemption` says why a denial is only a warning here, as in "this pod can never run". */
export function reportDenial(denial: Denial, exemption?: string): Report {
  if (exemption !== undefined) return report({ ...denial, text: `${exemption}: ${denial.text}` }, 'warned');
  return report(denial, denial.isEnforced ? 'denied' : 'would-deny');
}
