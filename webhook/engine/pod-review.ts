import {
  hasFinished,
  isStorageVolume,
  merge,
  needsInlineDriver,
  workloadOf,
  type Pod,
  type Term,
} from '../kube/index.js';
import {
  RULES,
  type Check,
  type Context,
  type Found,
  type Outcome,
  type Rule,
  type SubjectWith,
} from '../rules/index.js';
import type { Mode } from '../settings.js';
import { isMissing, NAMESPACES, PATCHED, resolveVolumes, SKIP } from '../view/index.js';
import type { PlannedPod, Workload } from '../workloads/index.js';
import type { Config } from './config.js';
import { moveIntoWorkload } from './fields.js';
import { findBadSettings } from './modes.js';
import { allFound, type Scope } from './scope.js';
import { requireWithinLimits } from './size-limits.js';
import { isDenial, type AppliedFinding, type Verdict } from './verdict.js';

/** A verdict from the view alone, with the pod reviews that say what to confirm. */
export interface Draft extends Verdict {
  reviews?: PodReview[];
  /** Of a drain, unless it could not be planned. */
  outcome?: Outcome;
}

export class PodReview {
  /** A finding depends on the pod's claims, or the view seems to be behind. */
  needsConfirming: boolean;
  denials: AppliedFinding[] = [];
  subject: SubjectWith<Config>;
  private readonly rules: [Rule, Mode][];

  constructor(
    private readonly scope: Scope,
    pod: Pod,
    circumstances: PodCircumstances = {},
    private readonly workload?: Workload,
  ) {
    this.subject = podSubject(scope.context, pod, circumstances);
    const { namespace, view, volumes } = this.subject;
    // No rule refuses or patches a pod for an inline volume, but one can fail to mount, or get the pod evicted.
    const { isStored } = scope.context;
    const isJudged =
      volumes.length > 0 ||
      (isStored && hasFinished(pod)) ||
      pod.spec.volumes?.some(isStored ? isStorageVolume : needsInlineDriver);
    this.rules = isJudged ? scope.rules(pod.metadata?.annotations?.[SKIP]) : [];
    if (this.isJudged) requireWithinLimits(pod);
    this.needsConfirming =
      !view.get(NAMESPACES, namespace) ||
      volumes.some((each) => isMissing(each) || (each.claim?.volumeName !== undefined && !each.volume));
  }

  get pod(): Pod {
    return this.subject.pod;
  }

  /** Whether any rule looks at the pod. */
  get isJudged(): boolean {
    return this.rules.length > 0;
  }

  /** Without ephemeral volumes, whose claims cannot exist before their pod. */
  get claimNames(): string[] {
    return this.subject.volumes.flatMap(({ entry, claimName }) => (entry.ephemeral ? [] : (claimName ?? [])));
  }

  /** Applies each enforced rule's patch, so that the next rule and `validate` see the patched pod. */
  mutate(): AppliedFinding[] {
    const findings: AppliedFinding[] = [];
    for (const [rule, mode] of this.rules) {
      for (const { pod, ...found } of allFound(this.scope.guarded(() => rule.mutate?.(this.subject)))) {
        const [finding] = this.located(this.scope.apply(Object.assign(found, { severity: 'patch' as const }), mode));
        if (!finding) continue;
        if (finding.restsOnClaims && !this.workload) this.needsConfirming = true;
        if (mode === 'enforce') this.subject = { ...this.subject, pod, addedAffinity: addedAffinityOf(pod) };
        findings.push(mode === 'enforce' && this.workload ? { ...finding, effect: 'will-patch' } : finding);
      }
    }
    return findings;
  }

  /** Returns the warnings, and keeps the denials. */
  validate(): AppliedFinding[] {
    const { scope } = this;
    if (!this.isJudged) return [];
    const settings = findBadSettings(this.pod, scope.context).flatMap((each) => scope.apply(each, 'warn'));
    const findings = [...this.located(settings), ...this.run((check) => check.pod?.(this.subject))];
    this.denials = findings.filter(isDenial);
    if (findings.some((each) => isDenial(each) || each.restsOnClaims)) this.needsConfirming = true;
    return findings.filter((each) => !isDenial(each));
  }

  run(call: (check: Check) => Found): AppliedFinding[] {
    return this.located(this.scope.run(this.rules, call));
  }

  private located(findings: AppliedFinding[]): AppliedFinding[] {
    for (const finding of findings) {
      finding.foundIn = this.pod;
      if (this.workload && finding.object === this.scope.object) moveIntoWorkload(finding, this.pod, this.workload);
    }
    return findings;
  }
}

interface PodCircumstances extends Partial<Pick<SubjectWith<Config>, 'toPlace' | 'toCreate' | 'workload'>> {
  templates?: PlannedPod['templates'];
}

export function podSubject<P extends Pod>(
  { namespace, view, config, find, isStored, owner }: Context<Config>,
  pod: P,
  { toPlace = 1, toCreate = toPlace, workload = workloadOf(pod, namespace), templates }: PodCircumstances = {},
): SubjectWith<Config, P> {
  const [volumes, addedAffinity] = [resolveVolumes(view, namespace, pod, templates), addedAffinityOf(pod)];
  return { pod, namespace, workload, volumes, toPlace, toCreate, view, config, find, isStored, owner, addedAffinity };
}

export function addedAffinityOf(pod: Pod): Term {
  if (pod.metadata?.annotations?.[PATCHED] === undefined) return {};
  return RULES.reduce<Term>((all, { record }) => merge(all, record?.addedAffinity?.(pod) ?? {}), {});
}
