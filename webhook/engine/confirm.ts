import { withinBudget } from '../budget.js';
import { staleView, tooLarge, unconfirmed } from '../rules/index.js';
import { CLAIMS, FINISHED_PODS, gapIn, NAMESPACES, PODS, type View, type WritableView } from '../view/index.js';
import type { Cluster, LiveRecords } from './cluster.js';
import { judge } from './judge.js';
import type { JudgeSettings } from './scope.js';
import type { Subject } from './subject.js';
import type { Verdict } from './verdict.js';

/** Without all of these, a patch could rest on a claim or a writer that the view lacks. */
const KINDS_OF_TENANTS = [PODS, FINISHED_PODS, CLAIMS];

export function requireFreshView(cluster: Cluster, namespace: string): void {
  const reason = cluster.staleness?.();
  if (reason !== undefined) throw staleView({ reason });
  const gap = gapIn(cluster.view, KINDS_OF_TENANTS, namespace);
  if (gap !== undefined) throw tooLarge(gap, "Delete some, or raise Stowage's memory limit.");
}

/** If these live reads fail, the subject is allowed unchecked, since its verdict could not be confirmed. */
export function confirming<T>(reads: Promise<T>): Promise<T> {
  return reads.catch((error: unknown) => Promise.reject(unconfirmed(error)));
}

/** A live view keeps changing, so use the fork before the next `await`. */
export function forkWith(view: View, records: LiveRecords = new Map()): WritableView {
  const fork = view.fork();
  for (const [kind, byKey] of records) for (const [key, record] of byKey) fork.table(kind).set(key, record);
  return fork;
}

/**
 * Judges on the view. If the verdict depends on claims, or the view lacks some, reads them live and judges again on a
 * fork: a StatefulSet creates its claims just before its pod, so the view is often behind. All the pod's claims are
 * read, since the second run may depend on other claims than the first.
 */
export async function judgeConfirmed(subject: Subject, cluster: Cluster, settings: JudgeSettings): Promise<Verdict> {
  const [{ view }, namespace] = [cluster, subject.object.namespace || 'default'];
  const { reviews = [], ...verdict } = await withinBudget(() => judge(subject, view, settings));
  const judged = reviews.filter(({ isJudged }) => isJudged);
  if (judged.length > 0) requireFreshView(cluster, namespace);
  const toConfirm = judged.filter(({ needsConfirming }) => needsConfirming);
  if (toConfirm.length === 0 || !cluster.reader) return verdict;

  const claimNames = [...new Set(toConfirm.flatMap((review) => review.claimNames))];
  const denials = toConfirm.flatMap((review) => review.denials);
  // The namespace's label may have just switched enforcement off.
  const withNamespace = !view.get(NAMESPACES, namespace) || denials.length > 0;
  const kinds = new Set(denials.flatMap(({ restsOn = [] }) => restsOn));
  const wanted = { namespace, claimNames, withNamespace, kinds };
  const read = await confirming(cluster.reader().evidence(cluster.recentReads?.stillToRead(wanted) ?? wanted, view));
  const { reviews: again = [], ...final } = await withinBudget(() => judge(subject, forkWith(view, read), settings));
  // A controller retries at once after a denial, so let the retry reuse these reads.
  if (again.some((review) => review.denials.length > 0)) cluster.recentReads?.note(read, view);
  return final;
}
