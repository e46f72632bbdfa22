import { StillWarmingUp } from '../budget.js';
import type { Labels, ObjectReference } from '../kube/index.js';
import { ALL_RULES, findingOfError, IGNORABLE_IDS, isExpected, staleView } from '../rules/index.js';
import type { Check, Context, Definition, Finding, Found, Rule } from '../rules/index.js';
import type { Mode } from '../settings.js';
import { IGNORE, isUnknown, listedIn, NO_CLUSTER, type Doubt, type View } from '../view/index.js';
import type { Config } from './config.js';
import { withoutHidden } from './hiding.js';
import { activeRules } from './modes.js';
import { applyMode, isDenial, isWarning, type AppliedFinding, type Verdict } from './verdict.js';

export interface JudgeSettings extends Pick<Context<Config>, 'config' | 'find'> {
  /** Called for every unexpected error that left something unchecked. */
  onError?: (error: unknown) => void;
}

const EVERY_RULE = ALL_RULES.map((rule): [Rule, Mode] => [rule, 'enforce']);

/** One run of the rules over one subject: selects the rules, drops unsupported findings, and handles errors. */
export class Scope {
  readonly context: Context<Config>;
  /** For an object that exists, tells which findings are reasons that it is stuck. */
  holdsBack?: (finding: AppliedFinding) => boolean;
  private readonly ignored: string[] = [];
  private failure?: AppliedFinding;
  /** Set if a finding that could be the cause was dropped because the view is incomplete. */
  private doubtAboutCause?: Doubt;

  constructor(
    readonly object: ObjectReference,
    view: View,
    private readonly settings: JudgeSettings,
    { isStored, owner }: Pick<Context<Config>, 'isStored' | 'owner'> = {},
  ) {
    this.context = {
      view,
      config: settings.config,
      namespace: object.namespace || 'default',
      find: settings.find,
      isStored,
      owner,
    };
  }

  rules(skip?: string): [Rule, Mode][] {
    // A rule that is off still knows why an object is stuck.
    return this.context.isStored ? EVERY_RULE : activeRules(this.context, skip);
  }

  /** Silences the warnings that the subject's own annotations list. */
  ignore(annotations: Labels | undefined): void {
    if (annotations) this.ignored.push(...listedIn(annotations[IGNORE]).slice(0, IGNORABLE_IDS.length));
  }

  /** Fails open: after an error the subject is allowed, with a finding that says what failed. */
  fail(error: unknown): void {
    if (error instanceof StillWarmingUp) throw error;
    if (!isExpected(error)) this.settings.onError?.(error);
    this.failure = applyMode(findingOfError(error), 'warn', this.object);
  }

  /** If one hook throws, the other hooks still run. An expected error, such as a size limit, stops them all. */
  guarded<T, A>(hook: (argument: A) => T, argument?: A): T | undefined {
    try {
      return hook(argument as A);
    } catch (error) {
      if (isExpected(error)) throw error;
      this.fail(error);
      return undefined;
    }
  }

  /** Calls one hook of each of the rules' checks. */
  run(rules: readonly [Rule, Mode][], call: (check: Check) => Found): AppliedFinding[] {
    const findings: AppliedFinding[] = [];
    for (const [{ checks }, mode] of rules) {
      for (const check of checks) {
        const all = this.guarded(call, check);
        if (all) for (const found of allFound(all)) findings.push(...this.apply(found, mode));
      }
    }
    return findings;
  }

  /** Drops a finding that depends on an incomplete view. If it was a denial, the subject is marked as unchecked. */
  apply(found: Finding & Partial<Definition>, mode: Mode): AppliedFinding[] {
    const { view, namespace } = this.context;
    const finding = applyMode(found, mode, this.object);
    const unknown = finding.missing?.filter((kind) => isUnknown(view, kind, namespace)) ?? [];
    const doubt = view.doubtAbout([...unknown, ...(finding.restsOn ?? [])], namespace);
    finding.holdsBack = this.holdsBack?.(finding);
    if (doubt && doubt !== NO_CLUSTER && isDenial(finding)) this.fail(staleView(doubt));
    else if (finding.holdsBack) this.doubtAboutCause ??= doubt;
    return doubt ? [] : [finding];
  }

  conclude<V extends Verdict>(draft: V): V {
    const { findings, cause } = withoutHidden(draft.findings);
    if (this.doubtAboutCause && !cause) this.fail(staleView(this.doubtAboutCause));
    const { failure, context, settings } = this;
    if (failure) findings.push(failure);
    const isIgnored = ({ id, foundIn }: AppliedFinding): boolean =>
      settings.config.ignore.includes(id) ||
      this.ignored.includes(id) ||
      listedIn(foundIn?.metadata?.annotations?.[IGNORE]).includes(id);
    const isShown = (each: AppliedFinding): boolean =>
      context.isStored === true || !isWarning(each) || !isIgnored(each);
    return Object.assign(draft, { findings: findings.filter(isShown), cause }, failure && { isUnchecked: true });
  }
}

export function allFound<F extends Finding>(found: Found<F>): F[] {
  return Array.isArray(found) ? found.filter((each) => each !== undefined) : found ? [found] : [];
}
