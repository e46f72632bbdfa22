import jsonPatch from 'fast-json-patch';
import { namespaceOf } from '../placement/index.js';
import { attachLimit, capCsiNode, checkEviction, DEFINITIONS, planDrain, staleView } from '../rules/index.js';
import type { Check, CsiNodeWrite, Found, PlanContext, Rule } from '../rules/index.js';
import type { Mode } from '../settings.js';
import { backingsOf, CLAIMS, followClaim, PODS, SKIP, VOLUMES, type PodRecord, type View } from '../view/index.js';
import { modeOf } from './modes.js';
import { withCommand } from './next-step.js';
import { podSubject, type Draft } from './pod-review.js';
import { diagnosePod, mutatePod, validatePod } from './pods.js';
import { reapplyPatch } from './reapply.js';
import { allFound, Scope, type JudgeSettings } from './scope.js';
import type { Subject } from './subject.js';
import { isDenial, type AppliedFinding } from './verdict.js';
import { judgeWorkloads, type WorkloadWrite } from './workloads.js';

/** The only way from a subject to its findings. It is synchronous, reads only the view, and never fails. */
export function judge(subject: Subject, view: View, settings: JudgeSettings): Draft {
  const scope = new Scope(subject.object, view, settings, subject);
  let draft: Draft = { findings: [] };
  try {
    draft = runRules(subject, scope);
  } catch (error) {
    scope.fail(error);
  }
  const verdict = scope.conclude(draft);
  if (verdict.cause) verdict.cause = withCommand(verdict.cause, subject, view);
  return verdict;
}

function runRules(subject: Subject, scope: Scope): Draft {
  const { context } = scope;
  const [{ name }, { view, namespace }] = [subject.object, context];
  switch (subject.type) {
    case 'pod':
      if (subject.old) return reapplyPatch(subject.pod, subject.old, scope);
      return subject.step === 'mutate' ? mutatePod(subject.pod, scope) : validatePod(subject.pod, scope);
    case 'stored pod':
      return diagnosePod(subject, scope);
    case 'workload':
      return subject.isStored ? diagnoseWorkload(subject, scope) : judgeWorkloads(subject, scope);
    case 'binding':
      return judgeBinding(subject.pod, subject.nodeName, scope);
    case 'drain': {
      const { findings, outcome } = planDrain(subject.drain, planContext(scope));
      return { findings: findings.flatMap((each) => scope.apply(each, 'warn')), outcome };
    }
    case 'eviction': {
      scope.ignore(subject.pod.metadata?.annotations);
      const finding = checkEviction(subject.pod, subject.siblings, planContext(scope));
      return { findings: finding ? scope.apply(finding, 'warn') : [] };
    }
    case 'CSINode':
      return mutateCsiNode(subject.write, scope);
    case 'claim': {
      const claim = view.get(CLAIMS, name, namespace);
      if (subject.isStored) scope.holdsBack = ({ clears }) => clears !== undefined;
      const backing = claim && { ...followClaim(view, claim), claim };
      if (!backing) return { findings: [] };
      const { deletion, old } = subject;
      scope.ignore(claim.annotations);
      const call = (check: Check): Found =>
        deletion ? check.deletedClaim?.(backing, context, deletion) : check.claim?.(backing, context, old);
      return judgeBy(scope, call, claim.annotations?.[SKIP]);
    }
    case 'change': {
      // The API server refuses a change whatever mode Stowage is in.
      const rules = scope
        .rules(subject.skip)
        .map(([rule]): [Rule, Mode] => [rule, context.config.forcedMode ?? 'enforce']);
      return { findings: scope.run(rules, (check) => check.change?.(subject, context)) };
    }
    case 'volume': {
      const volume = view.get(VOLUMES, name);
      return judgeBy(scope, (check) => volume && check.volume?.(volume, context));
    }
    case 'node':
      return judgeBy(scope, (check) => check.node?.(name, context));
  }
}

function planContext({ context }: Scope): PlanContext {
  return { ...context, subjectOf: (pod, view) => podSubject({ ...context, view, namespace: namespaceOf(pod) }, pod) };
}

function diagnoseWorkload(subject: Subject & WorkloadWrite, scope: Scope): Draft {
  const { object, hasPods, missingPods = 0 } = subject;
  scope.holdsBack = (each) => isDenial(each) || each.severity === 'cause' || (!hasPods && each.unplaced === true);
  const doubt = missingPods > 0 ? scope.context.view.doubtAbout([PODS], object.namespace) : undefined;
  if (doubt) scope.fail(staleView(doubt));
  const observed = scope.run(scope.rules(), (check) => check.storedWorkload?.(object, missingPods, scope.context));
  const draft = judgeWorkloads(subject, scope);
  return { ...draft, findings: [...observed.map((each) => ({ ...each, isDiagnosis: true })), ...draft.findings] };
}

function judgeBy(scope: Scope, call: (check: Check) => Found, skip?: string): Draft {
  scope.holdsBack ??= ({ severity }) => severity === 'cause';
  return { findings: scope.run(scope.rules(skip), call) };
}

/** A CSINode has no namespace, and so follows the cluster-wide mode. */
function mutateCsiNode(write: CsiNodeWrite, scope: Scope): Draft {
  const mode = modeOf(attachLimit, scope.context.config);
  const { csiNode, finding } = capCsiNode(write, scope.context.config, mode === 'enforce');
  return { findings: finding ? scope.apply(finding, mode) : [], patch: jsonPatch.compare(write.incoming, csiNode) };
}

function judgeBinding(pod: PodRecord, nodeName: string, scope: Scope): Draft {
  const { view, config } = scope.context;
  const node = view.nodes.get(nodeName);
  if (!node) return { findings: [] };
  const binding = { ...scope.context, backings: backingsOf(view, pod), node };
  const findings: AppliedFinding[] = [];
  for (const [rule, mode] of scope.rules()) {
    for (const check of rule.checks) {
      for (const finding of check.binding ? allFound(scope.guarded(() => check.binding?.(binding))) : []) {
        const isAboutNode = DEFINITIONS.get(finding.id)?.isAboutNode;
        if (!(isAboutNode ?? scope.rules(pod.skip).some(([unskipped]) => unskipped === rule))) continue;
        // Only warn unless the cluster-wide mode caps CSINodes: the scheduler would offer the same node for ever.
        findings.push(...scope.apply(finding, isAboutNode && modeOf(rule, config) !== 'enforce' ? 'warn' : mode));
      }
    }
  }
  return { findings };
}
