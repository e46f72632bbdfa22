// The root of a volume says nothing of the files that someone else put below it.
import { objectKey } from '../../kube/index.js';
import { byName } from '../../util.js';
import { VOLUMES } from '../../view/index.js';
import { clip } from '../kit.js';
import { SECURITY_FIELD, type Finding, type Subject } from './declarations.js';
import { walkedVolumes } from './walked.js';
import { writeHistoryOf } from './write-history.js';
import { writerOf, writersOf } from './writer.js';

/** Whether a volume of any size may hold files that only a full walk gives to the pod: the policy is pod-wide. */
export function needsFullWalk(subject: Subject): boolean {
  const [{ identity }, { view }] = [writerOf(subject.pod), subject];
  return walkedVolumes(subject).some(({ claim, volume }) => {
    if (!claim) return false;
    // A claim that is not bound yet will take the volume that is kept for it, with its data.
    const [kept = volume] = volume ? [] : view.where(VOLUMES, 'keptFor', objectKey(claim));
    const history = kept && writeHistoryOf(claim, kept, view);
    return history ? history.writer !== identity || history.othersUntil !== undefined : claim.hasDataSource;
  });
}

/** A workload's own old pod is on its way out, and so is no reason to warn. */
export function otherGroup(subject: Subject): Finding | undefined {
  const { pod, namespace, workload, view } = subject;
  const group = pod.spec.securityContext?.fsGroup;
  if (group === undefined) return undefined;
  for (const { claimName = '' } of walkedVolumes(subject)) {
    const [other] = writersOf(objectKey({ namespace, name: claimName }), view)
      .filter(({ writer }) => writer.regroups && !writer.groups.includes(group))
      .filter((each) => each.isRunning && !each.isTerminating)
      .filter((each) => (workload === undefined ? each.name !== pod.metadata?.name : each.workload !== workload))
      .sort(byName);
    if (!other) continue;
    const itsGroup = other.writer.fsGroup === undefined ? 'another group' : `fsGroup ${other.writer.fsGroup}`;
    return {
      id: 'ownership/other-group',
      text: `pod ${clip(other.name)} is running on claim ${clip(claimName)} with ${itsGroup}, and can lose access when this pod gives every file to group ${group}.`,
      remedy: 'Give both pods the same fsGroup.',
      field: SECURITY_FIELD,
    };
  }
  return undefined;
}
