import { setTimeout as sleep } from 'node:timers/promises';
import { withinBudget } from '../budget.js';
import { isSameType, objectKey } from '../kube/index.js';
import { staleView, tooLarge, unconfirmed } from '../rules/index.js';
import { CLAIMS, FINISHED_PODS, gapIn, NAMESPACES, PODS, VOLUMES } from '../view/index.js';
import type { Claim, Kind, View, WritableView } from '../view/index.js';
import type { Cluster, LiveRecords } from './cluster.js';
import { judge } from './judge.js';
import type { JudgeSettings } from './scope.js';
import type { Subject } from './subject.js';
import type { Verdict } from './verdict.js';

const CATCH_UP_MS = 200;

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

/**
 * A claim is often applied a moment after its class, its volume or its source, before the view has them. So before a
 * warning, those that it names are read live, and the watches get time to catch up. A deletion waits for nothing.
 */
export async function judgeClaimConfirmed(
  subject: Subject & { type: 'claim' },
  claim: Claim,
  cluster: Cluster,
  settings: JudgeSettings,
): Promise<Verdict> {
  const judgeWith = (records?: LiveRecords): Promise<Verdict> =>
    withinBudget(() => {
      const fork = forkWith(cluster.view, records);
      fork.table(CLAIMS).set(objectKey(claim), claim);
      return judge(subject, fork, settings);
    });
  const verdict = await judgeWith();
  if (verdict.findings.length === 0) return verdict;
  requireFreshView(cluster, claim.namespace);
  if (subject.deletion || !cluster.reader) return verdict;

  const [reader, { namespace, volumeName, source }] = [cluster.reader(), claim];
  const read = async (kind: Kind, name?: string, where?: string): Promise<[Kind, Map<string, unknown>]> => [
    kind,
    new Map(name === undefined ? [] : [[objectKey({ namespace: where, name }), await reader.get(kind, name, where)]]),
  ];
  const original = source?.namespace === namespace && isSameType(source, CLAIMS) ? source.name : undefined;
  const reads = Promise.all([read(VOLUMES, volumeName), read(CLAIMS, original, namespace)]);
  const [records] = await Promise.all([confirming(reads), sleep(CATCH_UP_MS)]);
  return judgeWith(new Map(records));
}
