// A file has one SELinux label, so pods that share a volume need the same level.
import { isMultiNode, objectKey } from '../../kube/index.js';
import { byName } from '../../util.js';
import { holdersOf, PODS } from '../../view/index.js';
import { clip, describeClaim, eventsOfThisStart, inVolume, nameAll, type StoredSubject } from '../kit.js';
import { SECURITY_FIELD, type Finding, type Settings, type Subject } from './declarations.js';
import { awaitsOpenShift } from './new-disks.js';
import { hasFixedLabel, holdsLabels, isLabelledAtMount } from './selinux.js';
import { WRITER, writerOf, writersOf } from './writer.js';

const SAME_LEVEL = 'Give all pods that use the claim the same securityContext.seLinuxOptions.level.';

const MAX_CATEGORIES = 1024;

/** To the kernel, `s0:c1.c3` is `s0:c3,c2,c1`. The kubelet compares the labels of mounts as text. */
function isSameLevel(...levels: (string | undefined)[]): boolean {
  const [first, second] = levels.map((level = '') => {
    const expanded = level.replace(/c(\d+)\.c(\d+)/g, (_, from: string, to: string) =>
      Array.from({ length: Math.min(+to - +from + 1, MAX_CATEGORIES) }, (_, i) => `c${+from + i}`).join(),
    );
    return [...new Set(expanded.split(/[:,]/))].sort().join();
  });
  return first === second;
}

/** Warns if a pod of another workload already writes to the volume with another level. */
export function checkSharedLabel(subject: Subject): Finding | undefined {
  const { pod, volumes, namespace, view, workload, isStored } = subject;
  for (const backing of isStored ? [] : volumes) {
    if (backing.isPlanned || !backing.volume || !holdsLabels(backing) || hasFixedLabel(backing)) continue;
    const others = writersOf(
      objectKey({ namespace, name: backing.claimName }),
      view,
      (each) =>
        !each.isTerminating &&
        each.name !== pod.metadata?.name &&
        (workload === undefined || each.workload !== workload),
    );
    if (others.length === 0) continue;
    const { level, readOnly } = writerOf(pod);
    const index = volumes.filter(({ claimName }) => claimName !== undefined).indexOf(backing);
    if (level === undefined || readOnly.includes(index) || (level === '' && awaitsOpenShift(subject))) continue;
    const atMount = level !== '' && isLabelledAtMount(backing, subject);
    const other = others.sort(byName).find(({ nodeName = '', writer }) => {
      const { enforcesSeLinux = Boolean(level && writer.level) } = view.nodes.get(nodeName) ?? {};
      // A mount has one label on its node. A relabel changes the files for every node.
      const meets = atMount
        ? !isMultiNode(backing.volume) || pod.spec.nodeName === nodeName
        : writer.level !== undefined;
      return (
        enforcesSeLinux &&
        meets &&
        (level === '' || (atMount ? writer.level !== level : !isSameLevel(writer.level, level)))
      );
    });
    if (!other) continue;
    const outcome = atMount
      ? 'the kubelet will not mount it for this pod beside that one'
      : 'starting this pod takes the files from that one';
    return {
      id: 'ownership/selinux-conflict',
      certainty: 'likely',
      text: `pod ${clip(other.name)} uses ${describeClaim(backing)} with another SELinux level, so ${outcome}.`,
      remedy: SAME_LEVEL,
      field: SECURITY_FIELD,
      evidence: { claims: [backing.claimName ?? ''] },
    };
  }
  return undefined;
}

/** Where the label is a mount option, the kubelet refuses the second pod. */
export function refusedLabel(subject: StoredSubject<Settings>): Finding | undefined {
  const error = eventsOfThisStart(subject).find(({ message }) =>
    message.includes('conflicting SELinux labels'),
  )?.message;
  const backing =
    subject.volumes.find(({ volume }) => volume && error?.includes(`of volume ${volume.name}`)) ?? subject.volumes[0];
  if (error === undefined || !backing) return undefined;
  const others = holdersOf(subject.view, subject.namespace, backing.claimName ?? '').filter(
    ({ name, nodeName }) => nodeName === subject.pod.spec.nodeName && name !== subject.pod.metadata?.name,
  );
  return {
    id: 'ownership/selinux-conflict',
    severity: 'cause',
    text: `${describeClaim(backing)} is already mounted on its node with another SELinux label${others.length > 0 ? `, for ${nameAll('pod', others)}` : ''}.`,
    error,
    remedy: `${SAME_LEVEL} Or set seLinuxChangePolicy: Recursive in all of them.`,
    clears: 'Only when the other pod ends.',
    ...inVolume(subject, backing),
  };
}

/** Otherwise the runtime relabels the files for each pod that starts, and the pods before it lose their access. */
export function relabelledByAnother(subject: StoredSubject<Settings>): Finding | undefined {
  const { pod, volumes, namespace, view } = subject;
  const isEnforced = (nodeName = ''): boolean => view.nodes.get(nodeName)?.enforcesSeLinux === true;
  const own =
    pod.status?.phase === 'Running' && isEnforced(pod.spec.nodeName)
      ? view.get(PODS, pod.metadata?.name ?? '', namespace)
      : undefined;
  const level = own && WRITER.of(own)?.level;
  if (!own || level === undefined) return undefined;
  for (const backing of volumes.filter((each) => holdsLabels(each) && !hasFixedLabel(each))) {
    const writers = writersOf(objectKey({ namespace, name: backing.claimName }), view).sort(byName);
    const last = writers
      .filter(({ isRunning, nodeName, writer }) => isRunning && isEnforced(nodeName) && writer.level !== undefined)
      .sort((a, b) => (b.createdAt ?? 0) - (a.createdAt ?? 0))[0];
    const theirs = last?.writer.level;
    if (!last || (last.createdAt ?? 0) <= (own.createdAt ?? Infinity) || (level !== '' && isSameLevel(theirs, level)))
      continue;
    const describe = (each?: string): string => (each ? clip(each) : 'one that the runtime picked');
    return {
      id: 'ownership/selinux-conflict',
      severity: 'cause',
      certainty: 'likely',
      text: `it has probably lost its access to ${describeClaim(backing)}. Pod ${clip(last.name)} started later, and the runtime gave every file that pod's SELinux level, ${describe(theirs)}, while this pod has ${level ? clip(level) : 'another'}.`,
      remedy: SAME_LEVEL,
      ...inVolume(subject, backing),
    };
  }
  return undefined;
}
