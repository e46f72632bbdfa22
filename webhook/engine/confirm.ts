import type { ClusterSource } from '../cluster/reader.js';
import { withOverlay, type ClusterView } from '../cluster/view.js';
import type { Trial } from './trial.js';
import { confirming, staleView } from './unchecked.js';
import type { Verdict } from './verdict.js';

/** A verdict, with the trials that it came from. */
export interface Judgement extends Verdict {
  trials: Trial[];
}

/**
 * Runs the rules on the view. If the result rests on claims, or some were missed, it reads those live, lays them over
 * the view and runs the rules once more: a StatefulSet creates its claims just before its pod, so the view is often
 * behind. All the pod's claims are read, since the second run may rest on others than the first.
 */
export async function judgeConfirmed(
  source: ClusterSource,
  namespace: string,
  judge: (view: ClusterView) => Judgement,
): Promise<Verdict> {
  const { store } = source;
  const { trials, ...verdict } = judge(store);
  const judged = trials.filter(({ isJudged }) => isJudged);
  if (judged.length === 0) return verdict;
  const staleness = source.staleness?.();
  if (staleness !== undefined) throw staleView(staleness);

  const doubtful = judged.filter(({ needsConfirming }) => needsConfirming);
  if (doubtful.length === 0 || !source.reader) return verdict;
  const claimNames = [...new Set(doubtful.flatMap((trial) => trial.claimNames))];
  // The namespace's label may have just switched enforcement off.
  const withNamespace = !store.namespace(namespace) || doubtful.some(({ foundDenial }) => foundDenial);
  const overlay = await confirming(source.reader().evidence({ namespace, claimNames, withNamespace }, store));
  const { trials: _, ...confirmed } = judge(withOverlay(store, overlay));
  return confirmed;
}
