// A volume's root can have the right group while files that another user wrote below it do not.
import { objectKey } from '../../kube/index.js';
import { byName } from '../../util.js';
import { APPLIED_WORKLOADS, VOLUMES } from '../../view/index.js';
import { clip } from '../kit.js';
import { SECURITY_FIELD, type Finding, type Subject } from './declarations.js';
import { walkedVolumes } from './walked.js';
import { writeHistoryOf } from './write-history.js';
import { writerOf, writersOf } from './writer.js';

/** Whether any volume, even a small one, may hold files that only a full walk fixes: the policy is pod-wide. */
export function needsFullWalk(subject: Subject): boolean {
  const [{ identity }, { view }] = [writerOf(subject.pod), subject];
  return walkedVolumes(subject).some(({ claim, volume }) => {
    if (!claim) return false;
    // An unbound claim will bind to the volume that is reserved for it, and get its data.
    const [kept = volume] = volume ? [] : view.where(VOLUMES, 'keptFor', objectKey(claim));
    const history = kept && writeHistoryOf(claim, kept, view);
    return history ? history.writer !== identity || history.othersUntil !== undefined : claim.hasDataSource;
  });
}

/** Whether its own containers run as different users, or another workload among the manifests has one of its claims. */
export function mayHaveOtherWriters(subject: Subject): boolean {
  const { pod, namespace, workload, view } = subject;
  const { initContainers = [], containers = [], securityContext } = pod.spec;
  const mounting = [...initContainers, ...containers].filter(({ volumeMounts }) => volumeMounts?.length);
  const users = new Set(mounting.map((each) => each.securityContext?.runAsUser ?? securityContext?.runAsUser));
  const others = walkedVolumes(subject).flatMap(({ claimName: name }) => [
    ...view.where(APPLIED_WORKLOADS, 'claim', objectKey({ namespace, name })),
  ]);
  return users.size > 1 || others.some((each) => each.workload !== workload);
}

/** Warns of a running pod with another fsGroup. Pods of the same workload are ignored, as they are being replaced. */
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
