import { named } from '../rules/wording.js';
import type { Judgement } from './confirm.js';
import { replicasOf, type Replica } from './replicas.js';
import { reportDenial, type Denial, type Scope } from './trial.js';
import { report, type Report, type Verdict } from './verdict.js';
import type { Workload } from './workload-kinds.js';

interface Outcome extends Replica, Pick<Verdict, 'change'> {
  denials: Denial[];
  others: Report[];
}

/** Judges the pods that a workload will have, patched as they will be. `old` is read only if it matters. */
export function validateWorkload(workload: Workload, old: (() => Workload) | undefined, scope: Scope): Judgement {
  const outcomes = judgeReplicas(workload, scope);
  const failing = failingOf(outcomes);
  const denials = failing.flatMap((outcome) => outcome.denials);
  const exemption = failing.length > 0 ? findExemption(workload, outcomes, old, scope) : undefined;
  const reports = [
    ...denials.map((denial) => reportDenial(denial, exemption)),
    ...outcomes.flatMap(({ others }) => others),
  ];
  return {
    reports: distinctReports(reports),
    change: outcomes.find(({ change }) => change)?.change,
    trials: outcomes.map(({ trial }) => trial),
  };
}

function judgeReplicas(workload: Workload, scope: Scope): Outcome[] {
  const replicas = replicasOf(workload, scope);
  const outcomes = replicas.map(({ trial, standsFor }): Outcome => {
    const before = trial.pod;
    const patches = workload.runsElsewhere ? [] : trial.mutate('will-patch');
    const { denials, warnings } = trial.validate();
    const change = trial.pod === before ? undefined : { before, after: trial.pod };
    const others = [...patches, ...warnings.map((warning) => report(warning, 'warned'))];
    return { trial, standsFor, denials, others, change };
  });
  // When every ordinal has its claims, the pod from the templates is there only to ask whether the pods fit.
  const [fromTemplates, ...ordinals] = outcomes;
  if (!fromTemplates || fromTemplates.standsFor > 0 || ordinals.length === 0) return outcomes;
  const others = fromTemplates.others.filter(({ id }) => id === 'attach-limit/replicas');
  return [...ordinals, { ...fromTemplates, denials: [], others, change: undefined }];
}

function failingOf(outcomes: Outcome[]): Outcome[] {
  return outcomes.filter(({ denials }) => denials.length > 0);
}

function allPodsFail({ replicas = 1 }: Workload, failing: Outcome[]): boolean {
  return replicas > 0 && failing.reduce((sum, { standsFor }) => sum + standsFor, 0) === replicas;
}

/** Why the workload is admitted although some of its pods can never run, if it is. */
function findExemption(
  workload: Workload,
  outcomes: Outcome[],
  old: (() => Workload) | undefined,
  scope: Scope,
): string | undefined {
  const failing = failingOf(outcomes);
  const allFail = 'its pods can never run';
  if (workload.runsElsewhere) return 'its pods cannot run in this cluster';
  if (workload.canStillChange) return 'its pods cannot run as things stand';
  if (workload.replicas === 0) return allFail;
  if (!allPodsFail(workload, failing)) {
    if (failing.some(({ standsFor }) => standsFor > 1)) return 'its new pods can never run';
    const names = failing.map(({ trial }) => trial.pod.metadata?.name ?? '');
    return `${named('pod', names, 1)} can never run`;
  }
  if (workload.hasController) return allFail;
  if (!old) return undefined;

  const before = old();
  if ((workload.replicas ?? 0) < (before.replicas ?? 0)) return allFail;
  const failedBefore = failingOf(judgeReplicas(before, scope));
  if (!allPodsFail(before, failedBefore)) return undefined;
  const known = new Set(failedBefore.flatMap(({ denials }) => denials.map(denialKey)));
  return failing.every(({ denials }) => denials.every((denial) => known.has(denialKey(denial)))) ? allFail : undefined;
}

function denialKey({ id, about = '' }: Denial): string {
  return `${id} ${about}`;
}

/** Each ordinal would say much the same, so the first to raise an ID speaks for all. */
function distinctReports(reports: Report[]): Report[] {
  const seen = new Set<string>();
  return reports.filter(({ id, text }) => {
    const key = id.endsWith('/bad-annotation') ? `${id} ${text.split(' ', 1).join()}` : id;
    return !seen.has(key) && seen.add(key);
  });
}
