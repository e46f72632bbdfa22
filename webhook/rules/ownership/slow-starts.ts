// What the kubelet's Events say of walks that were, or still are, slow.
import { objectKey, SLOW_RELABEL } from '../../kube/index.js';
import { EVENTS, eventsAboutPod, SLOW_WALK } from '../../view/index.js';
import { annotationField, change, CHANGE, clip, fill, kubectlName, RANK, type StoredSubject } from '../kit.js';
import { eventsOfThisStart, isSilentlySettingUp } from '../starting.js';
import { OWNERSHIP, RECORD, SECURITY_FIELD, type Finding, type Settings, type Subject } from './declarations.js';
import { walkedVolumeOf } from './slow-walks.js';
import { describeHuge, slowWalkOf, walkedVolumes } from './walked.js';

const REPORTS_WALKS_FROM = 33;
const USE_ASYNC = 'annotate the pod with stowage.dev/ownership: async';

/** Warns only while the Event exists, since the first walk under OnRootMismatch is slow too. */
export function slowDespitePolicy(subject: Subject): Finding | undefined {
  const { pod, volumes, namespace, view } = subject;
  if (!volumes.some((each) => slowWalkOf(each, subject))) return undefined;
  const statesPolicy = pod.spec.securityContext?.fsGroupChangePolicy === 'OnRootMismatch' && !RECORD.read(pod);
  const slow = walkedVolumes(subject).filter((each) => {
    const isRecent = view.where(EVENTS, walkedVolumeOf, objectKey({ namespace, name: each.volume?.name })).size > 0;
    return isRecent && (slowWalkOf(each, subject)?.hadPolicy ?? statesPolicy);
  });
  if (slow.length === 0) return undefined;
  return {
    id: 'ownership/slow-walk',
    text: `the kubelet took over 30 s to chown ${describeHuge(slow, subject)} for an earlier pod that had OnRootMismatch.`,
    remedy: `That is normal once. If it happens at every start, ${USE_ASYNC}.`,
    field: annotationField(OWNERSHIP),
  };
}

export function walkInProgress(subject: StoredSubject<Settings>): Finding | undefined {
  const { pod, volumes, namespace } = subject;
  const events = pod.spec.nodeName ? eventsAboutPod(subject) : [];
  // The relabel comes after the walk.
  if (events.some(({ message }) => SLOW_RELABEL.test(message))) {
    return {
      id: 'ownership/relabelling',
      text: 'the container runtime is giving every file of its volumes an SELinux label.',
      ...afterItFinishes('see "SELinux" in docs/rules/ownership.md', subject),
      field: SECURITY_FIELD,
    };
  }
  const walk = eventsOfThisStart(subject).find(({ reason }) => reason === SLOW_WALK);
  if (!walk) return silentWalk(subject);
  const { claimName } =
    volumes.find(({ volume }) => objectKey({ namespace, name: volume?.name }) === walkedVolumeOf(walk)) ?? {};
  const { fsGroup = '?' } = pod.spec.securityContext ?? {};
  const files = /processed (\d+) files/.exec(walk.message)?.[1];
  return {
    id: 'ownership/walking',
    text: `the kubelet is giving every file of ${claimName ? `claim ${clip(claimName)}` : 'a volume'} to group ${fsGroup}${files ? `, and has done ${files}` : ''}.`,
    ...adviceForWalk(subject),
    field: SECURITY_FIELD,
    evidence: { claims: claimName === undefined ? [] : [claimName] },
  };
}

/** A change of the template replaces the pod, and the walk would begin again. */
function afterItFinishes(later: string, { owner, namespace }: Subject): Pick<Finding, 'remedy' | 'steps'> {
  const text = `Only then, for later starts, ${later}.`;
  return {
    remedy: `Let it finish. For later starts, ${later}.`,
    steps: [
      { text: 'Let it finish.' },
      owner ? change(text, fill(CHANGE.editOwner, { namespace, owner: kubectlName(owner) })) : { text },
    ],
  };
}

function adviceForWalk(subject: Subject): Pick<Finding, 'remedy' | 'steps'> {
  const hasPolicy = subject.pod.spec.securityContext?.fsGroupChangePolicy === 'OnRootMismatch';
  return afterItFinishes(hasPolicy ? USE_ASYNC : 'set fsGroupChangePolicy to OnRootMismatch', subject);
}

/** A kubelet before 1.33 leaves no Event while it walks. */
function silentWalk(subject: StoredSubject<Settings>): Finding | undefined {
  const { pod, view } = subject;
  const walked =
    (view.nodes.get(pod.spec.nodeName ?? '')?.kubeletMinor ?? 0) < REPORTS_WALKS_FROM ? walkedVolumes(subject) : [];
  if (!pod.spec.nodeName || walked.length === 0 || !isSilentlySettingUp(subject)) return undefined;
  return {
    id: 'ownership/walking',
    certainty: 'likely',
    rank: RANK.provisionerSilent,
    text: `the kubelet is probably giving every file of ${describeHuge(walked, subject)} to group ${pod.spec.securityContext?.fsGroup ?? '?'}. Before 1.${REPORTS_WALKS_FROM} it does not report that.`,
    ...adviceForWalk(subject),
    field: SECURITY_FIELD,
    evidence: { claims: walked.map(({ claimName = '' }) => claimName) },
  };
}
