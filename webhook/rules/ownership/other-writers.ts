// The root of a volume says nothing of the files that someone else put below it.
import { spend } from '../../budget.js';
import { byName } from '../../util.js';
import { writerOf } from '../../view/index.js';
import { clip } from '../wording.js';
import type { Finding, Subject } from './declarations.js';
import { walkedVolumes } from './walked.js';

/** Whether a volume of any size may hold files that only a full walk gives to the pod: the policy is pod-wide. */
export function needsFullWalk(subject: Subject): boolean {
  const { identity } = writerOf(subject.pod).writer;
  return walkedVolumes(subject).some(({ claim, claimName = '', isPlanned }) => {
    const history = isPlanned ? undefined : subject.view.writeHistory(subject.namespace, claimName);
    return (claim?.hasDataSource === true && !history?.hasRun) || (history && history.onlyWriter !== identity);
  });
}

/** A workload's own old pod is on its way out, and so is no reason to warn. */
export function otherGroup(subject: Subject): Finding | undefined {
  const { pod, namespace, workload, view } = subject;
  const group = pod.spec.securityContext?.fsGroup;
  if (group === undefined) return undefined;
  for (const { claimName = '' } of walkedVolumes(subject)) {
    const pods = view.writeHistory(namespace, claimName)?.pods ?? [];
    spend(pods.length / 16);
    const [other] = pods
      .filter(({ writer }) => writer?.regroups && !writer.groups.includes(group))
      .filter((each) => each.isRunning && !each.isTerminating)
      .filter((each) => (workload === undefined ? each.name !== pod.metadata?.name : each.workload !== workload))
      .sort(byName);
    if (!other) continue;
    const itsGroup = other.writer?.fsGroup === undefined ? 'another group' : `fsGroup ${other.writer.fsGroup}`;
    return {
      id: 'ownership/other-group',
      text: `pod ${clip(other.name)} is running on claim ${clip(claimName)} with ${itsGroup}, and can lose access when this pod gives every file to group ${group}.`,
      remedy: 'Give both pods the same fsGroup.',
    };
  }
  return undefined;
}
